#include "conv.h"

#include "ops/common/matrix_unit.h"
#include "ops/common/views.h"

#include <string.h>

/* Kernels add a few of an axis's numbers in 32 bits. */
#define NARROW_AXIS (INT64_C(1) << 29)

hn_conv_axis hn_conv_read_axis(const hone_problem *problem, int32_t axis)
{
    const int64_t padding = hn_sliding_attr(problem, CONV_PADDING, axis, 0);
    return (hn_conv_axis){.input = hone_operand(problem, CONV_X)->shape[axis],
                          .taps = hone_operand(problem, CONV_W)->shape[axis],
                          .stride = hn_sliding_attr(problem, CONV_STRIDE, axis, 1),
                          .dilation = hn_sliding_attr(problem, CONV_DILATION, axis, 1),
                          .padding = padding,
                          .padding_end = hn_sliding_attr(problem, CONV_PADDING_END, axis, padding)};
}

/* The missing spatial axes come first. */
static hone_tensor with_five_axes(const hone_tensor *view)
{
    hone_tensor wide = *view;
    wide.rank = CONV_RANK;
    for (int32_t axis = AXIS_D; axis < CONV_RANK; axis++) {
        const int32_t from = axis - (CONV_RANK - view->rank);
        wide.shape[axis] = from < AXIS_D ? 1 : view->shape[from];
        wide.strides[axis] = from < AXIS_D ? 0 : view->strides[from];
    }
    return wide;
}

void hn_conv_of(const hone_problem *problem, hn_conv *conv)
{
    const hone_tensor *y = hone_operand(problem, CONV_Y), *bias = hone_operand(problem, CONV_BIAS);
    conv->x = with_five_axes(hone_operand(problem, CONV_X));
    conv->w = with_five_axes(hone_operand(problem, CONV_W));
    conv->y = with_five_axes(y);
    conv->epilogue = hn_attr_expression(problem, CONV_EPILOGUE);
    conv->bias = conv->d = conv->e = (hone_tensor){0};
    if (bias)
        conv->bias = hone_strided(bias->buffer, bias->dtype, CONV_RANK, conv->y.shape,
                                  (int64_t[]){0, bias->strides[0], 0, 0, 0}, bias->offset);
    for (int extra = CONV_D; extra <= CONV_E; extra++) {
        hone_tensor spread;
        if (conv->epilogue && hn_expression_uses(conv->epilogue, extra - CONV_Y) &&
            hone_broadcast(hone_operand(problem, extra), y->rank, y->shape, &spread))
            conv->views[extra] = with_five_axes(&spread);
    }
    conv->groups = hone_attr_int(problem, CONV_GROUPS);
    conv->channels = conv->w.shape[AXIS_C];
    conv->filters = conv->w.shape[AXIS_N] / conv->groups;
    conv->taps = 1;
    for (int32_t axis = AXIS_D; axis < CONV_RANK; axis++) {
        const int32_t from = axis - (CONV_RANK - y->rank);
        hn_conv_axis *own = &conv->axes[axis];
        *own =
            from < AXIS_D ? (hn_conv_axis){1, 1, 1, 1, 1, 0, 0} : hn_conv_read_axis(problem, from);
        own->output = conv->y.shape[axis];
        own->dilation = own->taps > 1 ? own->dilation : 1;
        /* An empty w may have more taps than can be counted. */
        conv->taps *= hone_element_count(&conv->w) > 0 ? own->taps : 1;
    }
}

bool hn_has_channels_last(const hone_tensor *view)
{
    for (int32_t axis = AXIS_W; axis >= AXIS_D; axis--)
        if (view->shape[axis] > 1)
            return view->shape[AXIS_C] > 1 && view->strides[AXIS_C] < view->strides[axis];
    return true;
}

bool hn_conv_is_narrow(const hn_conv *conv)
{
    bool is_narrow = true;
    for (int operand = 0; operand < CONV_OPERANDS; operand++)
        is_narrow &= !conv->views[operand].dtype || !hn_is_wide(&conv->views[operand]);
    for (const hn_conv_axis *axis = conv->axes + AXIS_D; axis < conv->axes + CONV_RANK; axis++)
        is_narrow &= axis->input < NARROW_AXIS - axis->padding - axis->padding_end &&
                     axis->stride < NARROW_AXIS / 64;
    return is_narrow;
}

bool hn_conv_is_pointwise(const hn_conv *conv)
{
    bool is_pointwise = true;
    for (const hn_conv_axis *axis = conv->axes + AXIS_D; axis < conv->axes + CONV_RANK; axis++)
        is_pointwise &= axis->taps == 1 && axis->stride == 1 && axis->output == axis->input;
    return is_pointwise;
}

bool hn_conv_allows_winograd(const hn_conv *conv)
{
    enum { FEWEST_CHANNELS = 8 };
    bool allows = conv->x.dtype == HONE_F32 && conv->w.dtype == HONE_F32 && conv->groups == 1 &&
                  conv->channels >= FEWEST_CHANNELS && conv->axes[AXIS_D].input == 1 &&
                  conv->axes[AXIS_D].output == 1 && conv->axes[AXIS_D].taps == 1 &&
                  conv->axes[AXIS_D].padding == 0;
    for (const hn_conv_axis *axis = conv->axes + AXIS_H; axis < conv->axes + CONV_RANK; axis++)
        allows &= axis->taps == 3 && axis->stride == 1 && axis->dilation == 1;
    return allows;
}

/* ---- As a product ---- */

/* Makes one axis of several, listed from the innermost. */
static bool merge(const hone_tensor *view, const int32_t *axes, int count, int64_t *extent,
                  int64_t *stride)
{
    bool merges = true;
    *extent = 1;
    *stride = 0;
    for (const int32_t *axis = axes; axis < axes + count; axis++) {
        if (view->shape[*axis] == 1)
            continue;
        *stride = *extent == 1 ? view->strides[*axis] : *stride;
        merges &= (uint64_t)view->strides[*axis] == (uint64_t)*stride * (uint64_t)*extent;
        *extent = (int64_t)((uint64_t)*extent * (uint64_t)view->shape[*axis]);
    }
    return merges;
}

/* With `images`, those of all images are one matrix. */
static bool view_matrices(const hn_conv *conv, const hone_tensor *view, bool images,
                          hone_tensor *matrices)
{
    const int64_t width = view->shape[AXIS_C] / conv->groups, step = view->strides[AXIS_C];
    *matrices = (hone_tensor){view->buffer,
                              view->dtype,
                              4,
                              view->offset,
                              {images ? 1 : view->shape[AXIS_N], conv->groups, 0, width},
                              {view->strides[AXIS_N], conv->groups > 1 ? width * step : 0, 0, step},
                              {0}};
    return merge(view, (int32_t[]){AXIS_W, AXIS_H, AXIS_D, AXIS_N}, 3 + images, &matrices->shape[2],
                 &matrices->strides[2]);
}

bool hn_conv_matrices(const hn_conv *conv, const hone_tensor *view, hone_tensor *matrices)
{
    return view_matrices(conv, view, false, matrices);
}

bool hn_conv_filters(const hn_conv *conv, bool taps_outer, hone_tensor *filters)
{
    static const int32_t axes[] = {AXIS_C, AXIS_W, AXIS_H, AXIS_D, AXIS_C};
    const int64_t step = conv->w.strides[AXIS_N];
    *filters = (hone_tensor){conv->w.buffer,
                             conv->w.dtype,
                             3,
                             conv->w.offset,
                             {conv->groups, 0, conv->filters},
                             {conv->groups > 1 ? conv->filters * step : 0, 0, step},
                             {0}};
    return merge(&conv->w, axes + !taps_outer, 4, &filters->shape[1], &filters->strides[1]);
}

static bool view_outputs(const hn_conv *conv, bool images, hn_product *product)
{
    static const int operands[] = {
        [PRODUCT_Y] = CONV_Y, [PRODUCT_C] = CONV_BIAS, [PRODUCT_D] = CONV_D, [PRODUCT_E] = CONV_E};
    bool merges = true;
    for (int at = PRODUCT_Y; at <= PRODUCT_E; at++) {
        const hone_tensor *view = &conv->views[operands[at]];
        product->matrices[at].tensor = view->dtype ? &product->views[at] : NULL;
        merges &= !view->dtype || view_matrices(conv, view, images, &product->views[at]);
    }
    return merges;
}

static void describe_windows(const hn_conv *conv, bool images, hn_windowing *windowing)
{
    hone_tensor batch = conv->x;
    batch.offset = 0;
    batch.shape[AXIS_N] = images ? batch.shape[AXIS_N] : 1;
    batch.shape[AXIS_C] = conv->channels;
    windowing->windows = (hn_windows){
        .channels = hn_make_divisor(conv->channels),
        .channel_step = (int32_t)batch.strides[AXIS_C],
        .image_step = (int32_t)batch.strides[AXIS_N],
        .span = (int32_t)(hone_buffer_bytes(&batch) / hone_dtype_size(batch.dtype)),
    };
    for (int32_t at = 0; at < HN_SPATIAL_AXES; at++) {
        const hn_conv_axis *axis = &conv->axes[AXIS_W - at];
        windowing->windows.axes[at] =
            (hn_windows_axis){.outputs = hn_make_divisor(axis->output),
                              .taps = hn_make_divisor(axis->taps),
                              .input = (int32_t)axis->input,
                              .stride = (int32_t)axis->stride,
                              .dilation = (int32_t)axis->dilation,
                              .padding = (int32_t)axis->padding,
                              .step = (int32_t)batch.strides[AXIS_W - at]};
    }
}

static bool has_aligned_channels(const hn_conv *conv)
{
    const int32_t vector = PRODUCT_VECTOR_BYTES / (int32_t)hone_dtype_size(conv->x.dtype);
    return conv->channels % vector == 0 && hone_vector_width(&conv->x, AXIS_C, vector) == vector;
}

/* Where a row of a window lies in one piece, as a vision transformer's patches do, its pixels can
 * count as the channels of one. */
static hn_conv with_rows_as_pixels(hn_conv conv)
{
    const hn_conv_axis width = conv.axes[AXIS_W];
    if (conv.groups > 1 || conv.x.strides[AXIS_W] != conv.channels || width.dilation > 1 ||
        width.padding > 0 || width.padding_end > 0)
        return conv;
    conv.x.shape[AXIS_C] = conv.channels *= width.taps;
    conv.x.shape[AXIS_W] = width.output;
    conv.x.strides[AXIS_W] *= width.stride;
    conv.axes[AXIS_W] = (hn_conv_axis){
        .input = width.output, .output = width.output, .taps = 1, .stride = 1, .dilation = 1};
    return conv;
}

void hn_conv_view(const hone_problem *problem, hn_product *product)
{
    hn_conv conv;
    hn_conv_of(problem, &conv);
    hone_tensor *a = &product->views[PRODUCT_A], *b = &product->views[PRODUCT_B];
    hn_windowing *windowing = &product->windowing;
    const bool images = view_outputs(&conv, true, product), is_last = hn_has_channels_last(&conv.x);
    if (!images && !view_outputs(&conv, false, product))
        product->refusal = "the pixels of y, d or e do not lie evenly";
    /* k follows w, and x too where w allows. */
    windowing->taps_outer = hn_conv_filters(&conv, is_last, b) ? is_last : !is_last;
    if (!hn_conv_filters(&conv, windowing->taps_outer, b))
        product->refusal = "a filter's terms do not lie evenly";
    if (!hn_conv_is_narrow(&conv))
        product->refusal = "an operand needs 64-bit offsets";

    const bool along_k = is_last && windowing->taps_outer;
    const hn_conv walked = along_k && !product->refusal && !has_aligned_channels(&conv)
                               ? with_rows_as_pixels(conv)
                               : conv;
    windowing->axes = hone_operand(problem, CONV_X)->rank - HN_FIRST_SPATIAL_AXIS;
    windowing->layout = along_k ? MATRIX_ROW_MAJOR : MATRIX_COLUMN_MAJOR;
    windowing->is_aligned = along_k && has_aligned_channels(&walked);
    describe_windows(&walked, images, windowing);

    view_matrices(&conv, &conv.x, images, a);
    a->shape[2] = product->views[PRODUCT_Y].shape[2];
    a->shape[3] = b->shape[1];
    a->strides[2] = a->strides[3] = 0;
    product->a.tensor = a;
    product->b.tensor = b;
    product->alpha = product->beta = 1;
    product->precision = HONE_PRECISION_EXACT;
    product->epilogue = conv.epilogue;
}

bool hn_conv_suits_tensor_cores(const hone_problem *problem, const hone_device_info *device)
{
    hn_product product;
    hn_product_analyse(problem, &product);
    return hn_has_mma(device) && !product.refusal && product.windowing.is_aligned &&
           hn_half_type(product.a.tensor->dtype, product.b.tensor->dtype, product.precision);
}

/* ---- For the convolution's own kernels ---- */

hn_access hn_channel_access(const hone_tensor *view, int32_t vector)
{
    if (vector == 1 || view->strides[AXIS_C] > 1)
        return ACCESS_STRIDED;
    if (view->strides[AXIS_C] == 0)
        return ACCESS_CONSTANT;
    return hone_vector_width(view, AXIS_C, vector) == vector ? ACCESS_ALIGNED : ACCESS_UNALIGNED;
}

void hn_conv_output_arguments(hone_recipe *recipe, const hn_conv *conv, int32_t vector)
{
    static const char *const macros[CONV_OPERANDS][2] = {
        {"X_TYPE", NULL},       {"W_TYPE", NULL},       {"C_TYPE", "C_ACCESS"},
        {"Y_TYPE", "Y_ACCESS"}, {"D_TYPE", "D_ACCESS"}, {"E_TYPE", "E_ACCESS"}};
    hn_conv_shape shape = {.depth = conv->axes[AXIS_D],
                           .height = conv->axes[AXIS_H],
                           .width = conv->axes[AXIS_W],
                           .channels = conv->channels,
                           .filters = hn_make_divisor(conv->filters)};
    hn_conv_steps *const steps[] = {&shape.x, &shape.w, &shape.c, &shape.y, &shape.d, &shape.e};
    for (int operand = 0; operand < CONV_OPERANDS; operand++)
        memcpy(steps[operand], conv->views[operand].strides, sizeof(hn_conv_steps));
    hone_arg_raw(recipe, &shape, sizeof shape);
    hone_define(recipe, "VECTOR", vector);
    if (conv->epilogue)
        hn_define_expression(recipe, conv->epilogue);
    for (int operand = 0; operand < CONV_OPERANDS; operand++) {
        const hone_tensor *view = &conv->views[operand];
        if (!view->dtype)
            continue;
        hone_define(recipe, macros[operand][0], view->dtype);
        if (operand >= CONV_BIAS)
            hone_define(recipe, macros[operand][1], hn_channel_access(view, vector));
        hone_arg_tensor(recipe, view);
    }
}
