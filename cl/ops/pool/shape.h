/* What the host passes to the pooling kernels by value. Include hn_divisor's header first. */
#ifndef HN_POOL_SHAPE_H
#define HN_POOL_SHAPE_H

typedef struct hn_pool_axis {
    int64_t input, output, window, stride, dilation, padding, padding_end;
    int64_t x_step, y_step;
} hn_pool_axis;

typedef struct hn_pool_shape {
    hn_pool_axis depth, height, width;
    int64_t batches, x_batch, y_batch;
    int64_t channels, x_channel, y_channel;
    float fixed_divisor; /* 0 if there is none */
    int32_t count_padding;
} hn_pool_shape;

/* How a kernel cuts the output into pieces. */
typedef struct hn_pool_grid {
    hn_divisor channels, width, height, depth;
    int64_t pieces;
} hn_pool_grid;

/* The largest part of a window that can lie inside x. */
typedef struct hn_pool_reach {
    hn_divisor width, height;
    int64_t elements;
} hn_pool_reach;

#endif
