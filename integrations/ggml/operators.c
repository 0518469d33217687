#include "translate.h"

#include <ggml-impl.h>
#include <hone/extend.h>

#include <ctype.h>

typedef const struct ggml_tensor node;

#define LIST(type, ...) (type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}) / sizeof(type)
#define OPERANDS(...) LIST(const hone_tensor *, __VA_ARGS__)
#define ATTRS(...) LIST(hone_attr, __VA_ARGS__)
#define NO_ATTRS NULL, 0

/* `y` is among the operands. */
static bool call(gh_translator *self, const char *op, const hone_tensor *y,
                 const hone_tensor *const *operands, size_t operand_count, const hone_attr *attrs,
                 size_t attr_count)
{
    const hone_call made = hone_make_call(op, operands, operand_count, attrs, attr_count);
    if (self->recorder)
        return hone_run(self->device->runtime, &made, self->recorder, 0, NULL, NULL) == HONE_OK;
    size_t output = operand_count - 1;
    while (operands[output] != y)
        output--;
    return hone_infer(self->device->runtime, &made, output, &(hone_tensor){0}) == HONE_OK;
}

static float real_of(node *op, uint32_t parameter)
{
    return ggml_get_op_params_f32(op, parameter);
}

static bool is_float(node *tensor)
{
    return tensor->type == GGML_TYPE_F32 || tensor->type == GGML_TYPE_F16 ||
           tensor->type == GGML_TYPE_BF16;
}

/* ---- Views ---- */

static hone_tensor view(gh_translator *self, node *tensor)
{
    return gh_view(&self->values, tensor);
}

/* Adds or drops leading axes of 1. */
static hone_tensor with_rank(hone_tensor all, int32_t rank)
{
    hone_tensor fitted = {all.buffer, all.dtype, rank, all.offset, {0}, {0}, {0}};
    for (int32_t axis = 0; axis < rank; axis++) {
        const int32_t from = axis + all.rank - rank;
        fitted.shape[axis] = from < 0 ? 1 : all.shape[from];
        fitted.strides[axis] = from < 0 ? 0 : all.strides[from];
    }
    return hone_element_count(&fitted) == hone_element_count(&all) ? fitted : (hone_tensor){0};
}

static hone_tensor view_at_rank(gh_translator *self, node *tensor, int32_t rank)
{
    return with_rank(view(self, tensor), rank);
}

/* Makes two axes of one. It counts from the end, as ggml does, so splitting leaves the numbers of
 * the inner axes alone. */
static void split(hone_tensor *all, int ggml_axis, int64_t inner)
{
    const int32_t axis = all->rank - 1 - ggml_axis;
    if (axis < 0)
        return;
    for (int32_t at = all->rank++; at > axis; at--) {
        all->shape[at] = all->shape[at - 1];
        all->strides[at] = all->strides[at - 1];
    }
    all->shape[axis] /= inner;
    all->strides[axis] *= inner;
    all->shape[axis + 1] = inner;
}

/* ggml repeats a short axis any whole number of times. This makes that a broadcast. `x` has the
 * shape of `y`, or is NULL. */
static void tile(hone_tensor *pattern, hone_tensor *x, hone_tensor *y)
{
    for (int axis = MIN(pattern->rank, y->rank) - 1; axis >= 0; axis--) {
        const int64_t extent = pattern->shape[pattern->rank - 1 - axis];
        if (extent == 1 || extent == y->shape[y->rank - 1 - axis])
            continue;
        split(pattern, axis, extent);
        split(y, axis, extent);
        if (x)
            split(x, axis, extent);
    }
}

/* A contiguous tensor, in another shape. */
static hone_tensor reshape(hone_tensor all, const hone_tensor *like)
{
    hone_tensor dense = hone_dense(all.buffer, all.dtype, like->rank, like->shape);
    dense.offset = all.offset;
    return dense;
}

/* ---- Maps ---- */

static bool map(gh_translator *self, const char *expression, const hone_tensor *a,
                const hone_tensor *b, float s, float t, const hone_tensor *y)
{
    return call(self, "map", y, OPERANDS(a, b, NULL, NULL, NULL, NULL, y),
                ATTRS(hone_text("expression", expression), hone_real("s", s), hone_real("t", t)));
}

static bool copy(gh_translator *self, const hone_tensor *x, const hone_tensor *y)
{
    return x->dtype != HONE_U8 && y->dtype != HONE_U8 && map(self, "a", x, NULL, 0, 0, y);
}

static bool unary(gh_translator *self, node *op, const char *expression, float s, float t)
{
    const hone_tensor x = view(self, op->src[0]), y = view(self, op);
    return expression && is_float(op) && map(self, expression, &x, NULL, s, t, &y);
}

static bool binary(gh_translator *self, node *op, const char *expression)
{
    hone_tensor a = view(self, op->src[0]), b = view(self, op->src[1]), y = view(self, op);
    tile(&b, &a, &y);
    return is_float(op) && is_float(op->src[1]) && map(self, expression, &a, &b, 0, 0, &y);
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
    hone_tensor gate = view(self, op->src[0]), up = view(self, op->src[op->src[1] != NULL]);
    const hone_tensor y = view(self, op);
    if (!op->src[1]) {
        const int64_t half = op->ne[0], is_swapped = op->op_params[1] != 0;
        gate = hone_slice(&gate, -1, is_swapped * half, half);
        up = hone_slice(&up, -1, !is_swapped * half, half);
    }
    return expression && map(self, expression, &gate, &up, real_of(op, 2), real_of(op, 3), &y);
}

/* The shapes may differ. Elements go in their order. */
static bool duplicate(gh_translator *self, node *op)
{
    hone_tensor x = view(self, op->src[0]), y = view(self, op);
    if (ggml_are_same_shape(op, op->src[0]))
        return copy(self, &x, &y);
    if (ggml_is_contiguous(op))
        y = reshape(y, &x);
    else if (ggml_is_contiguous(op->src[0]))
        x = reshape(x, &y);
    else
        return false;
    return copy(self, &x, &y);
}

static bool repeat(gh_translator *self, node *op)
{
    hone_tensor x = view(self, op->src[0]), y = view(self, op), spread;
    tile(&x, NULL, &y);
    return hone_broadcast(&x, y.rank, y.shape, &spread) && copy(self, &spread, &y);
}

static bool concatenate(gh_translator *self, node *op)
{
    const int axis = op->op_params[0];
    const hone_tensor y = view_at_rank(self, op, 4);
    int64_t start = 0;
    for (int part = 0; part < 2; start += op->src[part++]->ne[axis]) {
        const hone_tensor x = view_at_rank(self, op->src[part], 4),
                          place = hone_slice(&y, -1 - axis, start, op->src[part]->ne[axis]);
        if (!copy(self, &x, &place))
            return false;
    }
    return true;
}

/* ---- Rows ---- */

static bool norm(gh_translator *self, node *op, const char *name)
{
    const hone_tensor x = view(self, op->src[0]), y = view(self, op);
    return call(self, name, &y, OPERANDS(&x, NULL, NULL, &y),
                ATTRS(hone_real("eps", real_of(op, 0))));
}

static bool reduce_rows(gh_translator *self, node *op, const char *name)
{
    const hone_tensor x = view(self, op->src[0]), y = view(self, op);
    return call(self, name, &y, OPERANDS(&x, &y), ATTRS(hone_int("axis", -1)));
}

/* ggml's may have rows to spare. */
static hone_tensor view_mask(gh_translator *self, node *mask, int64_t rows)
{
    const hone_tensor all = view(self, mask);
    return hone_slice(&all, -2, 0, rows);
}

static bool softmax(gh_translator *self, node *op)
{
    const float scale = real_of(op, 0), slopes = real_of(op, 1);
    if (slopes != 0 || op->src[2])
        return false;
    hone_tensor x = view(self, op->src[0]), y = view(self, op), mask = {0};
    if (op->src[1]) {
        mask = view_mask(self, op->src[1], op->ne[1]);
        tile(&mask, &x, &y);
    }
    if (op->src[1] || scale != 1) {
        const hone_tensor scores = gh_temporary_like(&self->values, &x);
        if (!map(self, op->src[1] ? "a * s + b" : "a * s", &x, op->src[1] ? &mask : NULL, scale, 0,
                 &scores))
            return false;
        x = scores;
    }
    return call(self, "softmax", &y, OPERANDS(&x, &y), ATTRS(hone_int("axis", -1)));
}

static bool sort(gh_translator *self, node *op, bool is_ascending)
{
    const hone_tensor x = view(self, op->src[0]), y = view(self, op),
                      keys = is_ascending ? gh_temporary_like(&self->values, &x) : x;
    return is_float(op->src[0]) && (!is_ascending || map(self, "-a", &x, NULL, 0, 0, &keys)) &&
           call(self, "top_k", &y, OPERANDS(&keys, &y), ATTRS(hone_int("k", op->ne[0])));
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
    const hone_tensor x = view(self, table), rows = view_at_rank(self, indices, y->rank - 1);
    return call(self, "gather", y, OPERANDS(&x, &rows, y),
                ATTRS(hone_choice("format", weights.name)));
}

static bool get_rows(gh_translator *self, node *op)
{
    const hone_tensor y = view(self, op);
    return gather(self, op->src[0], op->src[1], &y);
}

static bool add_by_index(gh_translator *self, node *op)
{
    const hone_tensor x = view(self, op->src[0]), y = view(self, op),
                      biases = gh_temporary_like(&self->values, &y);
    return gather(self, op->src[1], op->src[2], &biases) &&
           map(self, "a + b", &x, &biases, 0, 0, &y);
}

static bool set_rows(gh_translator *self, node *op)
{
    const hone_tensor x = view(self, op->src[0]), y = view(self, op),
                      rows = view_at_rank(self, op->src[1], y.rank - 1);
    return call(self, "scatter", &y, OPERANDS(&x, &rows, &y), NO_ATTRS);
}

/* ---- Rope ---- */

enum {
    ROPE_DIMS = 1,
    ROPE_MODE,
    ROPE_TRAINED_CONTEXT = 4,
    ROPE_BASE,
    ROPE_SLOWING,
    ROPE_EXTRAPOLATION,
    ROPE_GAIN,
    ROPE_FAST_TURNS,
    ROPE_SLOW_TURNS,
    ROPE_FIRST_COLUMN = 15
};

/* A stretched context slows the frequencies. YaRN spares the fast ones, and blends between. */
static cl_mem make_frequencies(const gh_device *device, node *op)
{
    const int dims = op->op_params[ROPE_DIMS];
    const double base = real_of(op, ROPE_BASE), slowing = real_of(op, ROPE_SLOWING);
    float blend[2], *frequencies = malloc(dims / 2 * sizeof(float));
    if (!frequencies)
        return NULL;
    ggml_rope_yarn_corr_dims(dims, op->op_params[ROPE_TRAINED_CONTEXT], (float)base,
                             real_of(op, ROPE_FAST_TURNS), real_of(op, ROPE_SLOW_TURNS),
                             ggml_rope_get_truncate(op), blend);
    for (int pair = 0; pair < dims / 2; pair++) {
        const double place = ((double)pair - blend[0]) / fmax(blend[1] - blend[0], 0.001);
        const double spared = real_of(op, ROPE_EXTRAPOLATION) * (1 - fmin(fmax(place, 0), 1));
        frequencies[pair] =
            (float)(pow(base, -2.0 * pair / dims) * (slowing + spared * (1 - slowing)));
    }
    cl_mem buffer = clCreateBuffer(device->context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR,
                                   dims / 2 * sizeof(float), frequencies, NULL);
    free(frequencies);
    return buffer;
}

/* NULL if they cannot be made. */
static const hone_tensor *find_frequencies(gh_translator *self, node *op)
{
    for (const gh_rope_table *table = self->tables; table < self->tables + GH_ROPE_TABLES; table++)
        if (table->node && table->node->src[2] == op->src[2] &&
            memcmp(table->node->op_params, op->op_params, sizeof op->op_params) == 0)
            return &table->frequencies;

    const int64_t pairs = op->op_params[ROPE_DIMS] / 2;
    gh_rope_table *table = &self->tables[self->tables_made++ % GH_ROPE_TABLES];
    if (table->buffer)
        clReleaseMemObject(table->buffer);
    table->node = op;
    table->buffer = self->recorder ? make_frequencies(self->device, op) : NULL;
    const hone_tensor whole = table->frequencies = hone_dense(table->buffer, HONE_F32, 1, &pairs);
    if (!op->src[2])
        return &table->frequencies;
    hone_tensor divisors = view_at_rank(self, op->src[2], 1);
    divisors = hone_slice(&divisors, 0, 0, pairs);
    table->frequencies = gh_temporary_like(&self->values, &whole);
    return map(self, "a / b", &whole, &divisors, 0, 0, &table->frequencies) ? &table->frequencies
                                                                            : NULL;
}

static hone_tensor view_by_heads(gh_translator *self, node *by_tokens)
{
    const hone_tensor all = view_at_rank(self, by_tokens, 4);
    return hone_transpose(&all, 1, 2);
}

static bool rope(gh_translator *self, node *op)
{
    const int mode = op->op_params[ROPE_MODE], dims = op->op_params[ROPE_DIMS];
    if ((mode != GGML_ROPE_TYPE_NORMAL && mode != GGML_ROPE_TYPE_NEOX) ||
        op->op_params[ROPE_FIRST_COLUMN] != 0)
        return false;
    /* llama.cpp asks about such a rope, to choose where its weights go. */
    if (dims == 0)
        return duplicate(self, op);
    double gain = real_of(op, ROPE_GAIN);
    if (real_of(op, ROPE_EXTRAPOLATION) != 0)
        gain *= 1 - 0.1 * logf(real_of(op, ROPE_SLOWING));
    const hone_tensor x = view_by_heads(self, op->src[0]), y = view_by_heads(self, op),
                      positions = view_at_rank(self, op->src[1], 1),
                      *frequencies = find_frequencies(self, op);
    return frequencies &&
           call(self, "rope", &y, OPERANDS(&x, &positions, frequencies, &y),
                ATTRS(hone_choice("style", mode == GGML_ROPE_TYPE_NEOX ? "halves" : "pairs"),
                      hone_int("dims", dims), hone_real("scale", gain)));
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
    hone_tensor w = view(self, op->src[0]), a = view(self, op->src[1]), y = view(self, op);
    /* Neighbouring matrices of `a` may share their weights, as query heads share keys. */
    for (int axis = 3; axis >= 2; axis--) {
        const int64_t sharers = op->ne[axis] / op->src[0]->ne[axis];
        if (sharers == 1 || sharers == op->ne[axis])
            continue;
        split(&w, axis, 1);
        split(&a, axis, sharers);
        split(&y, axis, sharers);
    }
    if (!ggml_is_quantized(op->src[0]->type)) {
        const hone_tensor b = hone_transpose(&w, -2, -1);
        return call(self, "matmul", &y, OPERANDS(&a, &b, NULL, &y), ATTRS(precision_of(op)));
    }
    const format weights = format_of(op->src[0]);
    return call(self, "quantized_matmul", &y, OPERANDS(&a, &w, &y),
                ATTRS(hone_choice("format", weights.name), precision_of(op)));
}

static bool product_by_index(gh_translator *self, node *op)
{
    const format weights = format_of(op->src[0]);
    const hone_tensor w = view(self, op->src[0]), a = view(self, op->src[1]), y = view(self, op),
                      experts = view_at_rank(self, op->src[2], 2);
    return call(self, "indexed_matmul", &y, OPERANDS(&a, &w, &experts, &y),
                ATTRS(hone_choice("format", weights.name), precision_of(op)));
}

static bool attention(gh_translator *self, node *op)
{
    enum { Q, K, V, MASK, SINKS, KEY_ROWS };
    const float scale = real_of(op, 0), slopes = real_of(op, 1), softcap = real_of(op, 2);
    if (slopes != 0 || op->src[KEY_ROWS])
        return false;
    const hone_tensor q = view_at_rank(self, op->src[Q], 4), k = view_at_rank(self, op->src[K], 4),
                      v = view_at_rank(self, op->src[V], 4), y = view_by_heads(self, op),
                      mask = op->src[MASK] ? view_mask(self, op->src[MASK], op->src[Q]->ne[1]) : y,
                      sinks = op->src[SINKS] ? view_at_rank(self, op->src[SINKS], 1) : y;
    return call(self, "attention", &y,
                OPERANDS(&q, &k, &v, op->src[MASK] ? &mask : NULL, &y, NULL,
                         op->src[SINKS] ? &sinks : NULL),
                ATTRS(hone_real("scale", scale), hone_real("softcap", softcap),
                      hone_choice("precision", "half")));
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
        return rope(self, op);
    case GGML_OP_MUL_MAT:
        return product(self, op);
    case GGML_OP_MUL_MAT_ID:
        return product_by_index(self, op);
    case GGML_OP_FLASH_ATTN_EXT:
        return attention(self, op);
    default:
        return false;
    }
}
