/* Turns a checked problem into the description that variants and kernels work from. */
#include "attention.h"
#include "ops/common/sizes.h"

#include <math.h>

static hn_attention_strides strides_of(const hone_tensor *tensor)
{
    int64_t strides[4] = {0};
    for (int32_t axis = 0; tensor && axis < tensor->rank; axis++)
        if (tensor->shape[axis] > 1)
            strides[axis + 4 - tensor->rank] = tensor->strides[axis];
    return (hn_attention_strides){strides[0], strides[1], strides[2], strides[3]};
}

static float scale_of(const hone_problem *problem, int32_t depth)
{
    if (hone_has_attr(problem, HN_ATTENTION_SCALE))
        return (float)hone_attr_real(problem, HN_ATTENTION_SCALE);
    return depth > 0 ? (float)(1 / sqrt(depth)) : 1;
}

static int32_t diagonal_of(const hn_attention_shape *shape)
{
    if (shape->causal == HONE_CAUSAL_NONE)
        return shape->keys;
    return shape->causal == HONE_CAUSAL_TOP_LEFT ? 0 : shape->keys - shape->queries;
}

hn_attention hn_attention_of(const hone_problem *problem)
{
    hn_attention attention = {
        .q = hone_operand(problem, HN_ATTENTION_Q),
        .k = hone_operand(problem, HN_ATTENTION_K),
        .v = hone_operand(problem, HN_ATTENTION_V),
    };
    hn_attention_shape *shape = &attention.shape;

    const hone_tensor *mask_or_blocks = hone_operand(problem, HN_ATTENTION_MASK);
    if (mask_or_blocks && mask_or_blocks->dtype == HONE_I32) {
        attention.blocks = mask_or_blocks;
        attention.sizes = hone_operand(problem, HN_ATTENTION_SIZES);
        shape->block = (int32_t)hone_attr_int(problem, HN_ATTENTION_BLOCK);
        shape->topk = (int32_t)attention.blocks->shape[HN_AXIS_COLUMN];
    } else {
        attention.mask = mask_or_blocks;
        shape->causal = (int32_t)hone_attr_int(problem, HN_ATTENTION_CAUSAL);
        attention.lengths = hone_operand(problem, HN_ATTENTION_LENGTHS);
        attention.sinks = hone_operand(problem, HN_ATTENTION_SINKS);
        attention.precision = (hone_precision)hone_attr_int(problem, HN_ATTENTION_PRECISION);
        shape->window =
            (int32_t)hn_min(hone_attr_int(problem, HN_ATTENTION_WINDOW), HN_ATTENTION_MAX_COUNT);
        shape->softcap = (float)hone_attr_real(problem, HN_ATTENTION_SOFTCAP);
    }

    attention.y_operand = attention.blocks ? HN_ATTENTION_SPARSE_Y : HN_ATTENTION_DENSE_Y;
    attention.y = hone_operand(problem, attention.y_operand);

    shape->q = strides_of(attention.q);
    shape->k = strides_of(attention.k);
    shape->v = strides_of(attention.v);
    shape->y = strides_of(attention.y);
    shape->mask = strides_of(attention.mask);
    shape->blocks = strides_of(attention.blocks);
    shape->sizes_stride = strides_of(attention.blocks ? attention.sizes : attention.lengths).column;
    shape->sinks.head = strides_of(attention.sinks).column;
    shape->query_step = 1;

    const int64_t key_heads = attention.k->shape[HN_AXIS_HEAD];
    shape->batches = (int32_t)attention.q->shape[HN_AXIS_BATCH];
    shape->heads = (int32_t)attention.q->shape[HN_AXIS_HEAD];
    shape->group = shape->heads > 0 ? (int32_t)(shape->heads / key_heads) : 1;
    shape->queries = (int32_t)attention.q->shape[HN_AXIS_ROW];
    shape->keys = (int32_t)attention.k->shape[HN_AXIS_ROW];
    shape->depth = (int32_t)attention.q->shape[HN_AXIS_COLUMN];
    shape->value_depth = (int32_t)attention.v->shape[HN_AXIS_COLUMN];
    shape->diagonal = diagonal_of(shape);
    shape->scale = scale_of(problem, shape->depth);
    return attention;
}

hn_attention_layout hn_attention_layout_of(const hone_tensor *tensor)
{
    const int64_t piece = 16 / (int64_t)hone_dtype_size(tensor->dtype);
    const hn_attention_strides strides = strides_of(tensor);
    if (tensor->offset % piece != 0 || strides.batch % piece != 0 || strides.head % piece != 0)
        return HN_LAYOUT_SCATTERED;
    if (strides.column == 1 && strides.row % piece == 0 &&
        tensor->shape[HN_AXIS_COLUMN] % piece == 0)
        return HN_LAYOUT_ROWS;
    if (strides.row == 1 && strides.column % piece == 0)
        return HN_LAYOUT_TRANSPOSED;
    return HN_LAYOUT_SCATTERED;
}

int32_t hn_attention_mask_width(const hn_attention *attention)
{
    const hn_attention_strides *strides = &attention->shape.mask;
    if (strides->column != 1)
        return 0;
    const int64_t starts = attention->mask->offset | strides->batch | strides->head | strides->row;
    /* Where all rows are one, a warp's loads of pairs merge, and need no exchange afterwards. */
    if (hone_dtype_size(attention->mask->dtype) == 2 && strides->row != 0 &&
        (starts | attention->shape.keys) % 8 == 0)
        return 8;
    return starts % 2 ? 1 : 2;
}

int32_t hn_attention_padded(int32_t depth)
{
    return depth > 16 ? (int32_t)hone_ceil_div(depth, 16) * 16 : 16;
}

bool hn_attention_may_narrow(const hn_attention *attention)
{
    const hone_dtype q = attention->q->dtype, k = attention->k->dtype;
    return k != HONE_F32 &&
           (q == k || (q == HONE_F32 && attention->precision != HONE_PRECISION_EXACT));
}

bool hn_attention_wants_summary(const hn_attention *attention)
{
    const hn_attention_shape *shape = &attention->shape;
    return attention->mask && shape->mask.head == 0 && shape->mask.row != 0 && shape->heads >= 4 &&
           shape->queries > 64 && shape->keys > 256;
}

void hn_attention_define(hone_recipe *recipe, const hn_attention *attention)
{
    hone_define(recipe, "DTYPE", attention->k->dtype);
    hone_define(recipe, "Q_TYPE", attention->q->dtype);
    hone_define(recipe, "Y_TYPE", attention->y->dtype);
    hone_define(recipe, "MASK_DTYPE", attention->mask ? attention->mask->dtype : 0);
    hone_define(recipe, "SPARSE", attention->blocks != NULL);
    hone_define(recipe, "LENGTHS", attention->lengths != NULL);
    hone_define(recipe, "WINDOWED", attention->shape.window > 0);
    hone_define(recipe, "CAPPED", attention->shape.softcap > 0);
    hone_define(recipe, "SINKS", attention->sinks != NULL);
    hone_define(recipe, "SUMMARISED", attention->summary != NULL);
}

void hn_attention_arguments(hone_recipe *recipe, const hn_attention *attention)
{
    hone_arg_tensor(recipe, attention->q);
    hone_arg_tensor(recipe, attention->k);
    hone_arg_tensor(recipe, attention->v);
    hone_arg_tensor(recipe, attention->y);
    hone_arg_tensor(recipe, attention->mask);
    if (attention->blocks) {
        hone_arg_tensor(recipe, attention->blocks);
        hone_arg_tensor(recipe, attention->sizes);
    }
    const hone_tensor *optional[] = {attention->lengths, attention->summary, attention->sinks};
    for (int i = 0; i < 3; i++)
        if (optional[i])
            hone_arg_tensor(recipe, optional[i]);
    hone_arg_raw(recipe, &attention->shape, sizeof attention->shape);
}
