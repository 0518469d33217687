#include "pool.h"

enum { VECTOR_BYTES = 16 };

/* Kernels add a few of an axis's numbers, and multiples of its stride, in 32 signed bits. */
#define NARROW_AXIS (INT64_C(1) << 26)

hn_pool_axis hn_pool_read_axis(const hone_problem *problem, int32_t axis)
{
    const hn_pool_operator *op = hn_pool_operator_of(problem);
    int64_t window = hn_sliding_attr(problem, HN_POOL_KERNEL, axis, 0);
    int64_t padding = hn_sliding_attr(problem, HN_POOL_PADDING, axis, 0);
    return (hn_pool_axis){.input = hone_operand(problem, HN_POOL_X)->shape[axis],
                          .window = window,
                          .stride = hn_sliding_attr(problem, HN_POOL_STRIDE, axis, window),
                          .dilation =
                              window > 1 ? hn_sliding_attr(problem, op->dilation, axis, 1) : 1,
                          .padding = padding,
                          .padding_end = hn_sliding_attr(problem, op->padding_end, axis, padding)};
}

static hn_pool_axis unpooled_axis(int64_t extent, int64_t x_step, int64_t y_step)
{
    return (hn_pool_axis){extent, extent, 1, 1, 1, 0, 0, x_step, y_step};
}

static hn_pool_axis spatial_axis(const hone_problem *problem, const hn_pool *pool, int32_t axis)
{
    if (axis < HN_FIRST_SPATIAL_AXIS)
        return unpooled_axis(1, 0, 0);
    hn_pool_axis spatial = hn_pool_read_axis(problem, axis);
    spatial.output = pool->y->shape[axis];
    spatial.x_step = pool->x->strides[axis];
    spatial.y_step = pool->y->strides[axis];
    return spatial;
}

/* Work-items take several outputs along the height, so a problem of one axis is given a height:
 * that axis if the channels are innermost, and otherwise the channels. */
static void give_height(hn_pool *pool)
{
    hn_pool_shape *shape = &pool->shape;
    if (pool->channels_last) {
        shape->height = shape->width;
        shape->width = unpooled_axis(1, 0, 0);
    } else {
        shape->height = unpooled_axis(shape->channels, shape->x_channel, shape->y_channel);
        shape->channels = 1;
    }
}

static void find_vectors(hn_pool *pool)
{
    int32_t limit = VECTOR_BYTES / (int32_t)hone_dtype_size(pool->x->dtype);
    if (pool->channels_last) {
        pool->vector = hone_vector_width(pool->y, 1, hone_vector_width(pool->x, 1, limit));
        return;
    }
    int32_t vector = hone_vector_width(pool->x, pool->x->rank - 1, limit);
    int64_t stride = pool->shape.width.stride;
    if (vector > 1 && stride > 0 && vector % stride == 0) {
        int32_t outputs = vector / (int32_t)stride;
        pool->row_vector = vector;
        pool->y_aligned = hone_vector_width(pool->y, pool->y->rank - 1, outputs) == outputs;
    }
}

static bool axis_is_wide(const hn_pool_axis *axis)
{
    return axis->input > 16 * NARROW_AXIS || axis->window > NARROW_AXIS ||
           axis->stride > NARROW_AXIS;
}

hn_pool hn_pool_of(const hone_problem *problem)
{
    const hone_tensor *x = hone_operand(problem, HN_POOL_X);
    const hone_tensor *y = hone_operand(problem, HN_POOL_Y);
    int32_t last = x->rank - 1;
    hn_pool pool = {.x = x, .y = y, .vector = 1, .row_vector = 1};
    pool.shape = (hn_pool_shape){
        .depth = spatial_axis(problem, &pool, last - 2),
        .height = spatial_axis(problem, &pool, last - 1),
        .width = spatial_axis(problem, &pool, last),
        .batches = x->shape[0],
        .x_batch = x->strides[0],
        .y_batch = y->strides[0],
        .channels = x->shape[1],
        .x_channel = x->strides[1],
        .y_channel = y->strides[1],
    };
    pool.is_max = hn_pool_operator_of(problem)->is_max;
    if (!pool.is_max) {
        pool.shape.fixed_divisor = (float)hone_attr_int(problem, HN_POOL_DIVISOR);
        pool.shape.count_padding = (int32_t)hone_attr_int(problem, HN_POOL_COUNT_PADDING);
    }
    pool.is_dilated = pool.shape.depth.dilation > 1 || pool.shape.height.dilation > 1 ||
                      pool.shape.width.dilation > 1;
    pool.channels_last = x->shape[1] > 1 && x->strides[1] < x->strides[last];
    find_vectors(&pool);
    if (last == HN_FIRST_SPATIAL_AXIS)
        give_height(&pool);
    pool.wide = hn_is_wide(x) || hn_is_wide(y) || axis_is_wide(&pool.shape.depth) ||
                axis_is_wide(&pool.shape.height) || axis_is_wide(&pool.shape.width);
    return pool;
}

double hn_pool_window_size(const hn_pool_shape *shape)
{
    return (double)shape->depth.window * (double)shape->height.window * (double)shape->width.window;
}
