/* y = epilogue(the convolution of x with w, plus bias).
 *
 *     conv.c        the definition and the typed call
 *     geometry.c    the problem in three spatial axes, and as a product for the contraction engine
 *     steps.c       variants that call other operators: 1 x 1 as matmul, and copies that suit
 * others direct.c      variants that sum each window as it is: depthwise, few channels, and plain
 *     winograd.c    the variant for 3 x 3
 */
#ifndef HN_CONV_H
#define HN_CONV_H

#include "engines/contraction/contraction.h"
#include "ops/common/sliding.h"

#include "../../../cl/ops/conv/shape.h"

enum { CONV_X, CONV_W, CONV_BIAS, CONV_Y, CONV_D, CONV_E, CONV_OPERANDS };
enum { CONV_STRIDE, CONV_PADDING, CONV_PADDING_END, CONV_DILATION, CONV_GROUPS, CONV_EPILOGUE };
enum { AXIS_N, AXIS_C, AXIS_D, AXIS_H, AXIS_W, CONV_RANK };
enum { CONV_FEW = 4 };

typedef struct hn_conv {
    /* All have five axes. The bias, d and e have y's shape, or no type if they are not read. */
    union {
        hone_tensor views[CONV_OPERANDS];
        struct {
            hone_tensor x, w, bias, y, d, e;
        };
    };
    hn_conv_axis axes[CONV_RANK]; /* the spatial ones */
    int64_t groups;
    int64_t channels, filters; /* in one group */
    int64_t taps;
    const hn_expression *epilogue; /* may be NULL */
} hn_conv;

/* An axis of x as the problem has it. Without `output`. */
hn_conv_axis hn_conv_read_axis(const hone_problem *problem, int32_t axis);
void hn_conv_of(const hone_problem *problem, hn_conv *conv);
/* Whether its channels lie closer together than its pixels. */
bool hn_has_channels_last(const hone_tensor *view);
/* Whether the operands and their coordinates fit 32 bits. */
bool hn_conv_is_narrow(const hn_conv *conv);
static inline bool hn_conv_is_depthwise(const hn_conv *conv)
{
    return conv->channels == 1 && conv->filters == 1;
}
/* Whether a group has too few channels or filters to fill a product's tiles. */
static inline bool hn_conv_is_thin(const hn_conv *conv)
{
    return conv->channels <= CONV_FEW || conv->filters <= CONV_FEW;
}
/* Whether each pixel of y is that of x times a matrix. */
bool hn_conv_is_pointwise(const hn_conv *conv);
/* Whether its attributes and types allow Winograd's method, whose errors are larger. */
bool hn_conv_allows_winograd(const hn_conv *conv);

/* x, y or an extra as [N, groups, pixels, channels in a group]. False if no view can be that. */
bool hn_conv_matrices(const hn_conv *conv, const hone_tensor *view, hone_tensor *matrices);
/* w as [groups, taps and channels, filters in a group], or false. */
bool hn_conv_filters(const hn_conv *conv, bool taps_outer, hone_tensor *filters);
void hn_conv_view(const hone_problem *problem, hn_product *product);
/* Whether the device's tensor cores can take the windows as they are, in whole vectors. */
bool hn_conv_suits_tensor_cores(const hone_problem *problem, const hone_device_info *device);

/* For kernels that include output.cl: its defines, for `vector` channels, and its arguments. */
void hn_conv_output_arguments(hone_recipe *recipe, const hn_conv *conv, int32_t vector);
/* How `vector` channels of a view can be read. */
hn_access hn_channel_access(const hone_tensor *view, int32_t vector);

bool hn_conv_reference(void *user, const hone_problem *problem, hone_data *data);
void hn_conv_example(void *user, hone_problem *problem, uint64_t seed);

extern const hone_variant hn_conv_product, hn_conv_reordered, hn_conv_depthwise, hn_conv_direct,
    hn_conv_winograd, hn_conv_plain;

/* A step that copies a view into scratch, whose axes lie in this order, the outermost first. */
hone_tensor hn_conv_copy(hone_recipe *recipe, const hone_tensor *view, const int32_t *order);
extern const int32_t hn_channels_last[];

#endif
