/* What the host passes to the convolution's own kernels. Include hn_divisor's header first. */
#ifndef HN_CONV_SHAPE_H
#define HN_CONV_SHAPE_H

typedef struct hn_conv_axis {
    int64_t input, output, taps, stride, dilation, padding, padding_end;
} hn_conv_axis;

/* A view's strides, in elements. */
typedef struct hn_conv_steps {
    int64_t batch, channel, depth, height, width;
} hn_conv_steps;

typedef struct hn_conv_shape {
    hn_conv_axis depth, height, width;
    hn_conv_steps x, w, c, y, d, e; /* c is the bias */
    int64_t channels;               /* in a group */
    hn_divisor filters;
} hn_conv_shape;

/* How a launch cuts a tensor into pieces. */
typedef struct hn_conv_grid {
    hn_divisor channels, width, height, depth;
    int64_t pieces;
} hn_conv_grid;

#endif
