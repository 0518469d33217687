#include "calls.h"

#include <hone/extend.h>

#include <ctype.h>

static bool is_float(node *tensor)
{
    return tensor->type == GGML_TYPE_F32 || tensor->type == GGML_TYPE_F16 ||
           tensor->type == GGML_TYPE_BF16;
}

/* ---- Maps ---- */

static bool copy(gh_translator *self, const hone_tensor *x, const hone_tensor *y)
{
    return x->dtype != HONE_U8 && y->dtype != HONE_U8 && gh_map(self, "a", x, NULL, 0, 0, y);
}

static bool unary(gh_translator *self, node *op, const char *expression, float s, float t)
{
    const hone_tensor x = gh_view(&self->values, op->src[0]), y = gh_view(&self->values, op);
    return expression && is_float(op) && gh_map(self, expression, &x, NULL, s, t, &y);
}

static bool binary(gh_translator *self, node *op, const char *expression)
{
    hone_tensor a = gh_view(&self->values, op->src[0]), b = gh_view(&self->values, op->src[1]),
                y = gh_view(&self->values, op);
    gh_tile(&b, &a, &y);
    return is_float(op) && is_float(op->src[1]) && gh_map(self, expression, &a, &b, 0, 0, &y);
}

static bool activation(gh_translator *self, node *op)
{
    static const char *const expressions[GGML_UNARY_OP_COUNT] = {
        [GGML_UNARY_OP_ABS] = "abs(a)",
        [GGML_UNARY_OP_SGN] = "(a > 0) - (a < 0)",
        [GGML_UNARY_OP_NEG] = "-a",
        [GGML_UNARY_OP_STEP] = "a > 0",
        [GGML_UNARY_OP_TANH] = "tanh(a)",
        [GGML_UNARY_OP_RELU] = "relu(a)",
        [GGML_UNARY_OP_SIGMOID] = "sigmoid(a)",
        [GGML_UNARY_OP_GELU] = "gelu_tanh(a)",
        [GGML_UNARY_OP_GELU_ERF] = "gelu(a)",
        [GGML_UNARY_OP_GELU_QUICK] = "a * sigmoid(1.702 * a)",
        [GGML_UNARY_OP_SILU] = "silu(a)",
        [GGML_UNARY_OP_HARDSWISH] = "a * min(1, relu((a + 3) / 6))",
        [GGML_UNARY_OP_HARDSIGMOID] = "min(1, relu((a + 3) / 6))",
        [GGML_UNARY_OP_EXP] = "exp(a)",
        [GGML_UNARY_OP_SOFTPLUS] = "a > 20 ? a : log(1 + exp(a))",
        [GGML_UNARY_OP_FLOOR] = "floor(a)",
        [GGML_UNARY_OP_CEIL] = "-floor(-a)"};
    return unary(self, op, expressions[ggml_get_unary_op(op)], 0, 0);
}

/* A scalar must be finite. */
static bool clamp(gh_translator *self, node *op)
{
    const float low = real_of(op, 0), high = real_of(op, 1);
    if (high == INFINITY)
        return unary(self, op, "max(a, s)", low, 0);
    if (low == -INFINITY)
        return unary(self, op, "min(a, s)", high, 0);
    return unary(self, op, "max(min(a, t), s)", low, high);
}

static bool gated_unit(gh_translator *self, node *op)
{
    static const char *const expressions[GGML_GLU_OP_COUNT] = {
        [GGML_GLU_OP_REGLU] = "relu(a) * b",
        [GGML_GLU_OP_GEGLU] = "gelu_tanh(a) * b",
        [GGML_GLU_OP_GEGLU_ERF] = "gelu(a) * b",
        [GGML_GLU_OP_GEGLU_QUICK] = "a * sigmoid(1.702 * a) * b",
        [GGML_GLU_OP_SWIGLU] = "silu(a) * b",
        [GGML_GLU_OP_SWIGLU_OAI] = "min(a, t) * sigmoid(s * min(a, t)) * (max(min(b, t), -t) + 1)",
        [GGML_GLU_OP_SWIGLU_CLAMP] = "silu(min(a, t)) * max(min(b, t), -t)"};
    const char *expression = expressions[ggml_get_glu_op(op)];
    hone_tensor gate = gh_view(&self->values, op->src[0]),
                up = gh_view(&self->values, op->src[op->src[1] != NULL]);
    const hone_tensor y = gh_view(&self->values, op);
    if (!op->src[1]) {
        const int64_t half = op->ne[0], is_swapped = op->op_params[1] != 0;
        gate = hone_slice(&gate, -1, is_swapped * half, half);
        up = hone_slice(&up, -1, !is_swapped * half, half);
    }
    return expression && gh_map(self, expression, &gate, &up, real_of(op, 2), real_of(op, 3), &y);
}

/* The shapes may differ. Elements go in their order. */
static bool duplicate(gh_translator *self, node *op)
{
    hone_tensor x = gh_view(&self->values, op->src[0]), y = gh_view(&self->values, op);
    if (ggml_are_same_shape(op, op->src[0]))
        return copy(self, &x, &y);
    if (ggml_is_contiguous(op))
        y = gh_reshape(y, &x);
    else if (ggml_is_contiguous(op->src[0]))
        x = gh_reshape(x, &y);
    else
        return false;
    return copy(self, &x, &y);
}

static bool repeat(gh_translator *self, node *op)
{
    hone_tensor x = gh_view(&self->values, op->src[0]), y = gh_view(&self->values, op), spread;
    gh_tile(&x, NULL, &y);
    return hone_broadcast(&x, y.rank, y.shape, &spread) && copy(self, &spread, &y);
}

static bool concatenate(gh_translator *self, node *op)
{
    const int axis = op->op_params[0];
    const hone_tensor y = gh_view_at_rank(self, op, 4);
    int64_t start = 0;
    for (int part = 0; part < 2; start += op->src[part++]->ne[axis]) {
        const hone_tensor x = gh_view_at_rank(self, op->src[part], 4),
                          place = hone_slice(&y, -1 - axis, start, op->src[part]->ne[axis]);
        if (!copy(self, &x, &place))
            return false;
    }
    return true;
}

/* ---- Rows ---- */

static bool norm(gh_translator *self, node *op, const char *name)
{
    const hone_tensor x = gh_view(&self->values, op->src[0]), y = gh_view(&self->values, op);
    return gh_call(self, name, &y, OPERANDS(&x, NULL, NULL, &y),
                   ATTRS(hone_real("eps", real_of(op, 0))));
}

static bool reduce_rows(gh_translator *self, node *op, const char *name)
{
    const hone_tensor x = gh_view(&self->values, op->src[0]), y = gh_view(&self->values, op);
    return gh_call(self, name, &y, OPERANDS(&x, &y), ATTRS(hone_int("axis", -1)));
}

/* ggml's may have rows to spare. */
static hone_tensor view_mask(gh_translator *self, node *mask, int64_t rows)
{
    const hone_tensor all = gh_view(&self->values, mask);
    return hone_slice(&all, -2, 0, rows);
}

static bool softmax(gh_translator *self, node *op)
{
    const float scale = real_of(op, 0), slopes = real_of(op, 1);
    if (slopes != 0 || op->src[2])
        return false;
    hone_tensor x = gh_view(&self->values, op->src[0]), y = gh_view(&self->values, op), mask = {0};
    if (op->src[1]) {
        mask = view_mask(self, op->src[1], op->ne[1]);
        gh_tile(&mask, &x, &y);
    }
    if (op->src[1] || scale != 1) {
        const hone_tensor scores = gh_temporary_like(&self->values, &x);
        if (!gh_map(self, op->src[1] ? "a * s + b" : "a * s", &x, op->src[1] ? &mask : NULL, scale,
                    0, &scores))
            return false;
        x = scores;
    }
    return gh_call(self, "softmax", &y, OPERANDS(&x, &y), ATTRS(hone_int("axis", -1)));
}

static bool sort(gh_translator *self, node *op, bool is_ascending)
{
    const hone_tensor x = gh_view(&self->values, op->src[0]), y = gh_view(&self->values, op),
                      keys = is_ascending ? gh_temporary_like(&self->values, &x) : x;
    return is_float(op->src[0]) && (!is_ascending || gh_map(self, "-a", &x, NULL, 0, 0, &keys)) &&
           gh_call(self, "top_k", &y, OPERANDS(&keys, &y), ATTRS(hone_int("k", op->ne[0])));
}

/* ---- Indices ---- */

typedef struct format {
    char name[16];
} format;

/* Hone refuses the names that it does not know. */
static format format_of(node *weights)
{
    format lower = {{0}};
    const char *name = ggml_is_quantized(weights->type) ? ggml_type_name(weights->type) : "none";
    for (size_t at = 0; name[at] && at + 1 < sizeof lower.name; at++)
        lower.name[at] = (char)tolower(name[at]);
    return lower;
}

static bool gather(gh_translator *self, node *table, node *indices, const hone_tensor *y)
{
    const format weights = format_of(table);
    const hone_tensor x = gh_view(&self->values, table),
                      rows = gh_view_at_rank(self, indices, y->rank - 1);
    return gh_call(self, "gather", y, OPERANDS(&x, &rows, y),
                   ATTRS(hone_choice("format", weights.name)));
}

static bool get_rows(gh_translator *self, node *op)
{
    const hone_tensor y = gh_view(&self->values, op);
    return gather(self, op->src[0], op->src[1], &y);
}

static bool add_by_index(gh_translator *self, node *op)
{
    const hone_tensor x = gh_view(&self->values, op->src[0]), y = gh_view(&self->values, op),
                      biases = gh_temporary_like(&self->values, &y);
    return gather(self, op->src[1], op->src[2], &biases) &&
           gh_map(self, "a + b", &x, &biases, 0, 0, &y);
}

static bool set_rows(gh_translator *self, node *op)
{
    const hone_tensor x = gh_view(&self->values, op->src[0]), y = gh_view(&self->values, op),
                      rows = gh_view_at_rank(self, op->src[1], y.rank - 1);
    return gh_call(self, "scatter", &y, OPERANDS(&x, &rows, &y), NO_ATTRS);
}

/* ---- Products ---- */

/* As ggml's CPU back end does, it rounds the activations to suit the weights, unless told not to.
 */
static hone_attr precision_of(node *op)
{
    const enum ggml_type weights = op->src[0]->type;
    const enum ggml_prec least = ggml_prec_get_src(op, 1);
    if (weights == GGML_TYPE_F32 || least == GGML_PREC_F32 ||
        (weights == GGML_TYPE_F16 && least == GGML_PREC_BF16))
        return hone_choice("precision", "exact");
    const bool takes_bytes = least == GGML_PREC_UNDEFINED || least >= GGML_PREC_Q8;
    return hone_choice("precision", ggml_is_quantized(weights) && takes_bytes ? "int8" : "half");
}

static bool product(gh_translator *self, node *op)
{
    hone_tensor w = gh_view(&self->values, op->src[0]), a = gh_view(&self->values, op->src[1]),
                y = gh_view(&self->values, op);
    /* Neighbouring matrices of `a` may share their weights, as query heads share keys. */
    for (int axis = 3; axis >= 2; axis--) {
        const int64_t sharers = op->ne[axis] / op->src[0]->ne[axis];
        if (sharers == 1 || sharers == op->ne[axis])
            continue;
        gh_split(&w, axis, 1);
        gh_split(&a, axis, sharers);
        gh_split(&y, axis, sharers);
    }
    if (!ggml_is_quantized(op->src[0]->type)) {
        const hone_tensor b = hone_transpose(&w, -2, -1);
        return gh_call(self, "matmul", &y, OPERANDS(&a, &b, NULL, &y), ATTRS(precision_of(op)));
    }
    const format weights = format_of(op->src[0]);
    return gh_call(self, "quantized_matmul", &y, OPERANDS(&a, &w, &y),
                   ATTRS(hone_choice("format", weights.name), precision_of(op)));
}

static bool product_by_index(gh_translator *self, node *op)
{
    const format weights = format_of(op->src[0]);
    const hone_tensor w = gh_view(&self->values, op->src[0]),
                      a = gh_view(&self->values, op->src[1]), y = gh_view(&self->values, op),
                      experts = gh_view_at_rank(self, op->src[2], 2);
    return gh_call(self, "indexed_matmul", &y, OPERANDS(&a, &w, &experts, &y),
                   ATTRS(hone_choice("format", weights.name), precision_of(op)));
}

static bool attention(gh_translator *self, node *op)
{
    enum { Q, K, V, MASK, SINKS, KEY_ROWS };
    const float scale = real_of(op, 0), slopes = real_of(op, 1), softcap = real_of(op, 2);
    if (slopes != 0 || op->src[KEY_ROWS])
        return false;
    const hone_tensor q = gh_view_at_rank(self, op->src[Q], 4),
                      k = gh_view_at_rank(self, op->src[K], 4),
                      v = gh_view_at_rank(self, op->src[V], 4), y = gh_view_by_heads(self, op),
                      mask = op->src[MASK] ? view_mask(self, op->src[MASK], op->src[Q]->ne[1]) : y,
                      sinks = op->src[SINKS] ? gh_view_at_rank(self, op->src[SINKS], 1) : y;
    return gh_call(self, "attention", &y,
                   OPERANDS(&q, &k, &v, op->src[MASK] ? &mask : NULL, &y, NULL,
                            op->src[SINKS] ? &sinks : NULL),
                   ATTRS(hone_real("scale", scale), hone_real("softcap", softcap),
                         hone_choice("precision", "half")));
}

/* ---- Images ---- */

/* ggml gives the width first. */
static hone_attr pair_of(node *op, const char *name, int first)
{
    return hone_ints(name, 2, (int64_t[]){op->op_params[first + 1], op->op_params[first]});
}

static bool convolve(gh_translator *self, node *op)
{
    const hone_tensor w = gh_view_at_rank(self, op->src[0], 4),
                      x = gh_view_at_rank(self, op->src[1], 4), y = gh_view_at_rank(self, op, 4);
    return gh_call(self, "conv", &y, OPERANDS(&x, &w, NULL, &y),
                   ATTRS(pair_of(op, "stride", 0), pair_of(op, "padding", 2),
                         pair_of(op, "dilation", 4),
                         hone_int("groups", op->op == GGML_OP_CONV_2D_DW ? op->ne[2] : 1)));
}

static bool pool(gh_translator *self, node *op)
{
    const hone_tensor x = gh_view_at_rank(self, op->src[0], 4), y = gh_view_at_rank(self, op, 4);
    return gh_call(
        self, op->op_params[0] == GGML_OP_POOL_MAX ? "max_pool" : "avg_pool", &y, OPERANDS(&x, &y),
        ATTRS(pair_of(op, "kernel", 1), pair_of(op, "stride", 3), pair_of(op, "padding", 5)));
}

static bool fits(const gh_device *device, node *op)
{
    for (int input = 0; input < GGML_MAX_SRC; input++)
        if (op->src[input] && ggml_nbytes(op->src[input]) > device->max_buffer_bytes)
            return false;
    return ggml_nbytes(op) <= device->max_buffer_bytes;
}

bool gh_translate(gh_translator *self, const struct ggml_tensor *op)
{
    if (ggml_op_is_empty(op->op) || ggml_is_empty(op))
        return true;
    if (!fits(self->device, op))
        return false;
    switch (op->op) {
    case GGML_OP_ADD:
        return binary(self, op, "a + b");
    case GGML_OP_SUB:
        return binary(self, op, "a - b");
    case GGML_OP_MUL:
        return binary(self, op, "a * b");
    case GGML_OP_DIV:
        return binary(self, op, "a / b");
    case GGML_OP_SQR:
        return unary(self, op, "a * a", 0, 0);
    case GGML_OP_SQRT:
        return unary(self, op, "sqrt(a)", 0, 0);
    case GGML_OP_LOG:
        return unary(self, op, "log(a)", 0, 0);
    case GGML_OP_SIN:
        return unary(self, op, "sin(a)", 0, 0);
    case GGML_OP_COS:
        return unary(self, op, "cos(a)", 0, 0);
    case GGML_OP_SCALE:
        return unary(self, op, "a * s + t", real_of(op, 0), real_of(op, 1));
    case GGML_OP_LEAKY_RELU:
        return unary(self, op, "a > 0 ? a : a * s", real_of(op, 0), 0);
    case GGML_OP_CLAMP:
        return clamp(self, op);
    case GGML_OP_UNARY:
        return activation(self, op);
    case GGML_OP_GLU:
        return gated_unit(self, op);
    case GGML_OP_CPY:
    case GGML_OP_CONT:
    case GGML_OP_DUP:
        return duplicate(self, op);
    case GGML_OP_REPEAT:
        return repeat(self, op);
    case GGML_OP_CONCAT:
        return concatenate(self, op);
    case GGML_OP_NORM:
        return norm(self, op, "layer_norm");
    case GGML_OP_RMS_NORM:
        return norm(self, op, "rms_norm");
    case GGML_OP_SUM_ROWS:
        return reduce_rows(self, op, "sum");
    case GGML_OP_MEAN:
        return reduce_rows(self, op, "mean");
    case GGML_OP_SOFT_MAX:
        return softmax(self, op);
    case GGML_OP_ARGSORT:
        return sort(self, op, op->op_params[0] == GGML_SORT_ORDER_ASC);
    case GGML_OP_TOP_K:
        return sort(self, op, false);
    case GGML_OP_GET_ROWS:
        return get_rows(self, op);
    case GGML_OP_SET_ROWS:
        return set_rows(self, op);
    case GGML_OP_ADD_ID:
        return add_by_index(self, op);
    case GGML_OP_ROPE:
        return gh_rope(self, op);
    case GGML_OP_MUL_MAT:
        return product(self, op);
    case GGML_OP_MUL_MAT_ID:
        return product_by_index(self, op);
    case GGML_OP_FLASH_ATTN_EXT:
        return attention(self, op);
    case GGML_OP_CONV_2D:
    case GGML_OP_CONV_2D_DW:
        return convolve(self, op);
    case GGML_OP_POOL_2D:
        return pool(self, op);
    default:
        return false;
    }
}
