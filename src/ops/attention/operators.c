/* The `attention` and `block_sparse_attention` operators: checks, buckets and work. */
#include "attention.h"
#include "base/error.h"
#include "ops/common/views.h"
#include "ops/matmul/dot.h"
#include "problem/builtin.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

static const double SMALLEST_CAP = 1e-12;

static hone_status check_extents(const hone_problem *problem, const char *name,
                                 const hone_tensor *tensor, int most_columns)
{
    if (tensor->rank != 4)
        return hone_reject(problem, "%s is %s; it must be [batch, heads, length, head size]", name,
                           hone_shape_text(tensor).text);
    if (tensor->shape[HN_AXIS_COLUMN] > most_columns)
        return hone_reject(problem, "%s is %s; its last extent must be at most %d", name,
                           hone_shape_text(tensor).text, most_columns);
    for (int axis = 0; axis < HN_AXIS_COLUMN; axis++)
        if (tensor->shape[axis] > HN_ATTENTION_MAX_COUNT)
            return hone_reject(problem, "%s is %s; no extent may exceed %d", name,
                               hone_shape_text(tensor).text, HN_ATTENTION_MAX_COUNT);
    return HONE_OK;
}

/* Only the dense operator lets q have its own type. */
static hone_status check_each_input(const hone_problem *problem, bool is_dense)
{
    static const char *const names[] = {"q", "k", "v"};
    static const int dense_limits[] = {HN_ATTENTION_MAX_DEPTH, HN_ATTENTION_MAX_DEPTH,
                                       HN_ATTENTION_MAX_VALUE_DEPTH};
    const int first = is_dense ? HN_ATTENTION_K : HN_ATTENTION_Q;
    const hone_dtype dtype = hone_operand(problem, first)->dtype;
    for (int operand = HN_ATTENTION_Q; operand <= HN_ATTENTION_V; operand++) {
        const hone_tensor *tensor = hone_operand(problem, operand);
        if (operand > first && tensor->dtype != dtype)
            return hone_reject(problem, "%s is %s and %s is %s; they must have one type",
                               names[first], hone_dtype_name(dtype), names[operand],
                               hone_dtype_name(tensor->dtype));
        HN_TRY(check_extents(problem, names[operand], tensor,
                             is_dense ? dense_limits[operand] : HN_ATTENTION_MAX_SPARSE_DEPTH));
    }
    return HONE_OK;
}

/* The rule that q and k break, or NULL. */
static const char *query_key_mismatch(const int64_t *q, const int64_t *k)
{
    if (q[HN_AXIS_BATCH] != k[HN_AXIS_BATCH])
        return "their batch extents must be equal";
    if (q[HN_AXIS_COLUMN] != k[HN_AXIS_COLUMN])
        return "their last extents must be equal";
    if (q[HN_AXIS_HEAD] > 0 && (k[HN_AXIS_HEAD] == 0 || q[HN_AXIS_HEAD] % k[HN_AXIS_HEAD] != 0))
        return "k's heads must divide q's";
    return NULL;
}

static hone_status check_tensors(hone_problem *problem, int y_operand, bool is_dense)
{
    HN_TRY(check_each_input(problem, is_dense));
    const hone_tensor *q = hone_operand(problem, HN_ATTENTION_Q);
    const hone_tensor *k = hone_operand(problem, HN_ATTENTION_K);
    const hone_tensor *v = hone_operand(problem, HN_ATTENTION_V);
    const char *rule = query_key_mismatch(q->shape, k->shape);
    if (rule)
        return hone_reject(problem, "q is %s and k is %s; %s", hone_shape_text(q).text,
                           hone_shape_text(k).text, rule);
    for (int axis = 0; axis < HN_AXIS_COLUMN; axis++)
        if (k->shape[axis] != v->shape[axis])
            return hone_reject(problem, "k is %s and v is %s; only their last extents may differ",
                               hone_shape_text(k).text, hone_shape_text(v).text);

    const int64_t shape[] = {q->shape[0], q->shape[1], q->shape[2], v->shape[3]};
    const hone_tensor y = hone_dense(
        NULL, is_dense ? hn_output_type(problem, y_operand, q->dtype) : q->dtype, 4, shape);
    return hone_expect_output(problem, y_operand, &y);
}

hone_status hn_attention_check_tensors(hone_problem *problem, int y_operand)
{
    return check_tensors(problem, y_operand, false);
}

static hone_status check_shared(hone_problem *problem, int y_operand)
{
    const double scale = hone_attr_real(problem, HN_ATTENTION_SCALE);
    if (!(fabs(scale) <= FLT_MAX))
        return hone_reject(problem, "scale is %g; it must be finite in f32", scale);
    return check_tensors(problem, y_operand, y_operand == HN_ATTENTION_DENSE_Y);
}

static hone_status check_list(const hone_problem *problem, int operand, const char *name, int axis)
{
    const hone_tensor *list = hone_operand(problem, operand);
    const int64_t count = hone_operand(problem, HN_ATTENTION_Q)->shape[axis];
    if (list && (list->rank != 1 || list->shape[0] != count))
        return hone_reject(problem, "%s is %s; it must be [%" PRId64 "], one for each %s", name,
                           hone_shape_text(list).text, count,
                           axis == HN_AXIS_HEAD ? "head of q" : "batch");
    return HONE_OK;
}

/* Users' variants were written before any of these. */
static void protect_variants(hone_problem *problem)
{
    const hone_tensor *q = hone_operand(problem, HN_ATTENTION_Q),
                      *v = hone_operand(problem, HN_ATTENTION_V),
                      *mask = hone_operand(problem, HN_ATTENTION_MASK);
    const bool is_mixed = v->dtype != q->dtype ||
                          hn_output_type(problem, HN_ATTENTION_DENSE_Y, q->dtype) != q->dtype ||
                          (mask && mask->dtype != q->dtype && mask->dtype != HONE_F32);
    if (is_mixed || q->shape[HN_AXIS_COLUMN] > HN_ATTENTION_MAX_SPARSE_DEPTH ||
        v->shape[HN_AXIS_COLUMN] > HN_ATTENTION_MAX_SPARSE_DEPTH ||
        hone_operand(problem, HN_ATTENTION_LENGTHS) || hone_operand(problem, HN_ATTENTION_SINKS) ||
        hone_attr_int(problem, HN_ATTENTION_WINDOW) ||
        hone_attr_real(problem, HN_ATTENTION_SOFTCAP) != 0)
        hn_require_variant_flags(problem, HN_VARIANT_BUILTIN);
}

static hone_status check_dense(void *user, hone_problem *problem)
{
    HN_TRY(check_shared(problem, HN_ATTENTION_DENSE_Y));
    HN_TRY(check_list(problem, HN_ATTENTION_LENGTHS, "kv_lengths", HN_AXIS_BATCH));
    HN_TRY(check_list(problem, HN_ATTENTION_SINKS, "sinks", HN_AXIS_HEAD));
    const int64_t window = hone_attr_int(problem, HN_ATTENTION_WINDOW);
    if (window < 0 ||
        (window > 0 && hone_attr_int(problem, HN_ATTENTION_CAUSAL) == HONE_CAUSAL_NONE))
        return hone_reject(problem,
                           "window is %" PRId64
                           "; it must be positive and go with causal, or be 0 for none",
                           window);
    const double softcap = hone_attr_real(problem, HN_ATTENTION_SOFTCAP);
    if (softcap != 0 && !(softcap >= SMALLEST_CAP && softcap <= 1 / SMALLEST_CAP))
        return hone_reject(problem, "softcap is %g; it must be from %g to %g, or be 0 for none",
                           softcap, SMALLEST_CAP, 1 / SMALLEST_CAP);

    const hone_tensor *mask = hone_operand(problem, HN_ATTENTION_MASK);
    hone_tensor scores = *hone_operand(problem, HN_ATTENTION_Q), view;
    scores.shape[HN_AXIS_COLUMN] = hone_operand(problem, HN_ATTENTION_K)->shape[HN_AXIS_ROW];
    if (mask && !hone_broadcast(mask, 4, scores.shape, &view))
        return hone_reject(problem, "mask is %s; it must broadcast to the scores, %s",
                           hone_shape_text(mask).text, hone_shape_text(&scores).text);
    protect_variants(problem);
    return HONE_OK;
}

static hone_status check_sparse(void *user, hone_problem *problem)
{
    const hone_status status = check_shared(problem, HN_ATTENTION_SPARSE_Y);
    if (status != HONE_OK)
        return status;

    const int64_t *q = hone_operand(problem, HN_ATTENTION_Q)->shape;
    const int64_t keys = hone_operand(problem, HN_ATTENTION_K)->shape[HN_AXIS_ROW];
    const int64_t block = hone_attr_int(problem, HN_ATTENTION_BLOCK);
    if (block < 1 || block > HN_ATTENTION_MAX_COUNT)
        return hone_reject(problem, "block is %" PRId64 "; it must be from 1 to %d", block,
                           HN_ATTENTION_MAX_COUNT);
    if (q[HN_AXIS_ROW] % block != 0 || keys % block != 0)
        return hone_reject(problem,
                           "block is %" PRId64 "; it must divide the lengths of q and k, %" PRId64
                           " and %" PRId64,
                           block, q[HN_AXIS_ROW], keys);

    const hone_tensor *blocks = hone_operand(problem, HN_ATTENTION_BLOCKS);
    if (blocks->rank != 4 || blocks->shape[0] != q[0] || blocks->shape[1] != q[1] ||
        blocks->shape[2] != q[2] / block || blocks->shape[3] > HN_ATTENTION_MAX_COUNT)
        return hone_reject(problem,
                           "blocks is %s; it must be [%" PRId64 ", %" PRId64 ", %" PRId64
                           ", topk], with topk at most %d",
                           hone_shape_text(blocks).text, q[0], q[1], q[2] / block,
                           HN_ATTENTION_MAX_COUNT);

    const hone_tensor *sizes = hone_operand(problem, HN_ATTENTION_SIZES);
    if (sizes && (sizes->rank != 1 || sizes->shape[0] != keys / block))
        return hone_reject(problem, "kv_sizes is %s; it must be [%" PRId64 "], one for each block",
                           hone_shape_text(sizes).text, keys / block);
    return HONE_OK;
}

static const char *layout_name(const hone_tensor *tensor)
{
    static const char *const names[] = {"scattered", "rows", "transposed"};
    return names[hn_attention_layout_of(tensor)];
}

/* Each field is there only if it says something, so that plainer problems keep their keys. */
static void add_extras(const hn_attention *attention, hone_bucket *bucket)
{
    const hone_dtype dtype = attention->k->dtype;
    if (attention->q->dtype != dtype) {
        hone_bucket_word(bucket, "q.type", hone_dtype_name(attention->q->dtype));
        hone_bucket_word(bucket, "precision",
                         hn_attention_may_narrow(attention) ? "half" : "exact");
    }
    if (attention->y->dtype != dtype)
        hone_bucket_word(bucket, "y.type", hone_dtype_name(attention->y->dtype));
    if (attention->shape.window)
        hone_bucket_extent(bucket, "window", hone_round_extent(attention->shape.window, 1));
    const char *const names[] = {"lengths", "softcap", "sinks", "summary"};
    const bool has[] = {attention->lengths, attention->shape.softcap > 0, attention->sinks,
                        hn_attention_wants_summary(attention)};
    for (int i = 0; i < 4; i++)
        if (has[i])
            hone_bucket_int(bucket, names[i], 1);
}

static void bucket(void *user, const hone_problem *problem, hone_bucket *bucket)
{
    const hn_attention attention = hn_attention_of(problem);
    const hn_attention_shape *shape = &attention.shape;

    hone_bucket_word(bucket, "type", hone_dtype_name(attention.k->dtype));
    hone_bucket_extent(bucket, "heads",
                       hone_round_extent((int64_t)shape->batches * shape->heads, 2));
    hone_bucket_extent(bucket, "group", hone_round_extent(shape->group, 1));
    hone_bucket_extent(bucket, "queries", hone_round_extent(shape->queries, 1));
    hone_bucket_extent(bucket, "keys", hone_round_extent(shape->keys, 1));
    hone_bucket_int(bucket, "d", hn_attention_padded(shape->depth));
    hone_bucket_int(bucket, "dv", hn_attention_padded(shape->value_depth));
    hone_bucket_word(bucket, "q", layout_name(attention.q));
    hone_bucket_word(bucket, "k", layout_name(attention.k));
    hone_bucket_word(bucket, "v", layout_name(attention.v));
    hone_bucket_word(bucket, "y", layout_name(attention.y));
    if (shape->scale <= 0)
        hone_bucket_word(bucket, "scale", "nonpositive");
    if (attention.mask) {
        hone_bucket_word(bucket, "mask", hone_dtype_name(attention.mask->dtype));
        hone_bucket_int(bucket, "mask_width", hn_attention_mask_width(&attention));
    }
    if (attention.blocks) {
        hone_bucket_extent(bucket, "topk", hone_round_extent(shape->topk, 1));
        hone_bucket_int(bucket, "sizes", attention.sizes != NULL);
    }
    add_extras(&attention, bucket);
}

/* The sum of max(0, i) over all i up to `last`. */
static double triangle(double last)
{
    return last > 0 ? last * (last + 1) / 2 : 0;
}

/* If query i sees clamp(i + diagonal + 1, 0, keys) keys. */
static double pairs_under(const hn_attention_shape *shape, double diagonal)
{
    const double last = diagonal + shape->queries;
    const double beyond_keys = triangle(last - shape->keys) - triangle(diagonal - shape->keys);
    return triangle(last) - triangle(diagonal) - beyond_keys;
}

static double visible_pairs(const hn_attention_shape *shape)
{
    if (shape->block > 0)
        return (double)shape->queries * shape->topk * shape->block;
    return pairs_under(shape, shape->diagonal) -
           (shape->window ? pairs_under(shape, (double)shape->diagonal - shape->window) : 0);
}

static void work(void *user, const hone_problem *problem, hone_work *work)
{
    const hn_attention_shape shape = hn_attention_of(problem).shape;
    const double pairs = visible_pairs(&shape) * shape.batches * shape.heads;
    work->operations = 2 * pairs * (shape.depth + shape.value_depth);
}

static const hone_variant *const dense_variants[] = {
    &hn_attention_decode,    &hn_attention_wgmma,
    &hn_attention_mma_split, &hn_attention_mma,
    &hn_attention_split,     &hn_attention_cpu,
    &hn_attention_tiled,     &hn_attention_plain,
    &hn_attention_matrix,    NULL,
};

static const hone_operand_def dense_operands[] = {
    HN_VALUES("q", 0, HONE_FLOAT_TYPES),
    HN_VALUES("k", 0, HONE_FLOAT_TYPES),
    HN_FINITE_VALUES("v", 0, HONE_FLOAT_TYPES),
    HONE_OPERAND("mask", HONE_OPERAND_IN | HONE_OPERAND_OPTIONAL,
                 HONE_FLOAT_TYPES | HONE_TYPE(HONE_U8)),
    HONE_OUTPUT("y", HONE_FLOAT_TYPES),
    HONE_OPERAND("kv_lengths", HONE_OPERAND_IN | HONE_OPERAND_OPTIONAL, HONE_TYPE(HONE_I32)),
    HN_FINITE_VALUES("sinks", HONE_OPERAND_OPTIONAL, HONE_TYPE(HONE_F32)),
    HONE_END,
};

static const char *const anchors[] = {"none", "top_left", "bottom_right", NULL};

static const hone_attr_def dense_attrs[] = {
    HONE_ATTR("scale", HONE_ATTR_REAL, HONE_ATTR_KEY_NONE, 0),
    HONE_CHOICE_ATTR("causal", anchors, 0),
    HONE_CHOICE_ATTR("precision", hn_precision_names, HONE_ATTR_KEY_NONE),
    HONE_ATTR("window", HONE_ATTR_INT, HONE_ATTR_KEY_NONE, 0),
    HONE_ATTR("softcap", HONE_ATTR_REAL, HONE_ATTR_KEY_NONE, 0),
    HONE_END,
};

const hone_operator hn_op_attention = {
    .size = sizeof(hone_operator),
    .name = "attention",
    .operands = dense_operands,
    .attrs = dense_attrs,
    .variants = dense_variants,
    .check = check_dense,
    .reference = hn_attention_reference,
    .bucket = bucket,
    .work = work,
    .generate = hn_attention_generate,
    .example = hn_attention_dense_example,
    .revision = 1,
};

static const hone_variant *const sparse_variants[] = {
    &hn_attention_wgmma,
    &hn_attention_mma,
    &hn_attention_cpu,
    &hn_attention_tiled,
    &hn_attention_plain,
    &hn_attention_matrix,
    NULL,
};

static const hone_operand_def sparse_operands[] = {
    HN_VALUES("q", 0, HONE_FLOAT_TYPES),
    HN_VALUES("k", 0, HONE_FLOAT_TYPES),
    HN_FINITE_VALUES("v", 0, HONE_FLOAT_TYPES),
    HONE_INPUT("blocks", HONE_TYPE(HONE_I32)),
    HONE_OPERAND("kv_sizes", HONE_OPERAND_IN | HONE_OPERAND_OPTIONAL, HONE_TYPE(HONE_I32)),
    HONE_OUTPUT("y", HONE_FLOAT_TYPES),
    HONE_END,
};

static const hone_attr_def sparse_attrs[] = {
    HONE_ATTR("scale", HONE_ATTR_REAL, HONE_ATTR_KEY_NONE, 0),
    HONE_ATTR("block", HONE_ATTR_INT, HONE_ATTR_REQUIRED, 0),
    HONE_END,
};

const hone_operator hn_op_block_sparse_attention = {
    .size = sizeof(hone_operator),
    .name = "block_sparse_attention",
    .operands = sparse_operands,
    .attrs = sparse_attrs,
    .variants = sparse_variants,
    .check = check_sparse,
    .reference = hn_attention_reference,
    .bucket = bucket,
    .work = work,
    .generate = hn_attention_generate,
    .example = hn_attention_sparse_example,
    .revision = 1,
};
