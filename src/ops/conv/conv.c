#include "conv.h"

#include "base/error.h"
#include "ops/common/call.h"
#include "ops/common/sizes.h"
#include "ops/common/views.h"
#include "ops/matmul/dot.h"

#include <inttypes.h>

static const hone_operand_def operands[] = {
    [CONV_X] = HN_VALUES("x", 0, HONE_FLOAT_TYPES),
    [CONV_W] = HN_FINITE_VALUES("w", 0, HONE_FLOAT_TYPES),
    [CONV_BIAS] = HN_VALUES("bias", HONE_OPERAND_OPTIONAL, HONE_FLOAT_TYPES),
    [CONV_Y] = HONE_OUTPUT("y", HONE_FLOAT_TYPES),
    [CONV_D] = HN_EXTRA("d"),
    [CONV_E] = HN_EXTRA("e"),
    HONE_END,
};

/* The bucket has the lists, in one form however they were given. */
static const hone_attr_def attrs[] = {
    [CONV_STRIDE] = HONE_ATTR("stride", HONE_ATTR_INTS, HONE_ATTR_KEY_NONE, 0),
    [CONV_PADDING] = HONE_ATTR("padding", HONE_ATTR_INTS, HONE_ATTR_KEY_NONE, 0),
    [CONV_PADDING_END] = HONE_ATTR("padding_end", HONE_ATTR_INTS, HONE_ATTR_KEY_NONE, 0),
    [CONV_DILATION] = HONE_ATTR("dilation", HONE_ATTR_INTS, HONE_ATTR_KEY_NONE, 0),
    [CONV_GROUPS] = HONE_ATTR("groups", HONE_ATTR_INT, HONE_ATTR_KEY_NONE, 1),
    [CONV_EPILOGUE] = HN_EXPRESSION_ATTR("epilogue", hn_epilogue_names, 0),
    HONE_END,
};

static hone_status check_channels(const hone_problem *problem)
{
    const hone_tensor *x = hone_operand(problem, CONV_X), *w = hone_operand(problem, CONV_W),
                      *bias = hone_operand(problem, CONV_BIAS);
    const int64_t groups = hone_attr_int(problem, CONV_GROUPS);
    if (w->rank != x->rank)
        return hone_reject(problem, "x is %s and w is %s; they must have as many axes",
                           hone_shape_text(x).text, hone_shape_text(w).text);
    if (groups < 1 || x->shape[1] % groups != 0 || w->shape[0] % groups != 0)
        return hone_reject(problem,
                           "groups is %" PRId64 "; it must divide x's %" PRId64
                           " channels and w's %" PRId64 " filters",
                           groups, x->shape[1], w->shape[0]);
    if (w->shape[1] != x->shape[1] / groups)
        return hone_reject(
            problem,
            "x is %s and w is %s; with groups %" PRId64 ", w's second extent must be %" PRId64,
            hone_shape_text(x).text, hone_shape_text(w).text, groups, x->shape[1] / groups);
    if (bias && (bias->rank != 1 || bias->shape[0] != w->shape[0]))
        return hone_reject(problem,
                           "bias is %s; it must be [%" PRId64 "], as w has so many filters",
                           hone_shape_text(bias).text, w->shape[0]);
    return HONE_OK;
}

static hone_status find_output(const hone_problem *problem, int32_t number, int64_t *extent)
{
    const hn_conv_axis axis = hn_conv_read_axis(problem, number);
    if (axis.taps < 1 || axis.taps > INT32_MAX)
        return hone_reject(problem, "w is %s; each spatial extent must be from 1 to %d",
                           hone_shape_text(hone_operand(problem, CONV_W)).text, INT32_MAX);
    const int64_t span = hn_window_span(axis.taps, axis.dilation);
    if (span - axis.padding - axis.padding_end > axis.input)
        return hone_reject(problem,
                           "w spans %" PRId64 " on axis %d, where x has %" PRId64
                           " elements and padding of %" PRId64 " and %" PRId64
                           "; it must fit in the padded input",
                           span, number, axis.input, axis.padding, axis.padding_end);
    *extent = (axis.input - (span - axis.padding - axis.padding_end)) / axis.stride + 1;
    return HONE_OK;
}

static hone_status check(void *user, hone_problem *problem)
{
    HN_TRY(hn_check_images(problem));
    HN_TRY(check_channels(problem));
    for (int attr = CONV_STRIDE; attr <= CONV_DILATION; attr++)
        HN_TRY(hn_check_sliding_attr(problem, attr, attrs[attr].name,
                                     attr == CONV_STRIDE || attr == CONV_DILATION));
    hone_tensor y = *hone_operand(problem, CONV_X);
    y.shape[AXIS_C] = hone_operand(problem, CONV_W)->shape[0];
    for (int32_t axis = HN_FIRST_SPATIAL_AXIS; axis < y.rank; axis++)
        HN_TRY(find_output(problem, axis, &y.shape[axis]));
    y = hone_dense_like(&y, hn_output_type(problem, CONV_Y, y.dtype));
    HN_TRY(hone_expect_output(problem, CONV_Y, &y));
    return hn_check_epilogue(problem, CONV_EPILOGUE, CONV_Y, &y);
}

/* Direct kernels are built for a small window's very size. */
static int64_t round_if_large(int64_t extent)
{
    return extent <= 16 ? extent : hone_round_extent(extent, 1);
}

/* The convolution's own kernels work on vectors of channels. */
static void bucket_vectors(const hn_conv *conv, hone_bucket *bucket)
{
    enum { WIDEST = 16 };
    static const char *const names[] = {"x.vector", "w.vector", "bias.vector",
                                        "y.vector", "d.vector", "e.vector"};
    const bool is_depthwise = hn_conv_is_depthwise(conv);
    const int64_t filters = is_depthwise ? conv->groups : conv->filters;
    hone_bucket_int(bucket, is_depthwise ? "depthwise" : "vector",
                    hn_min(filters & -filters, WIDEST));
    hone_bucket_word(bucket, "y.channels", hn_has_channels_last(&conv->y) ? "last" : "first");
    for (int at = 0; at < CONV_OPERANDS; at++) {
        const hone_tensor *view = &conv->views[at];
        if (view->dtype && view->strides[AXIS_C] <= 1)
            hone_bucket_int(bucket, names[at],
                            view->strides[AXIS_C] * hone_vector_width(view, AXIS_C, WIDEST));
    }
}

static void bucket(void *user, const hone_problem *problem, hone_bucket *bucket)
{
    static const char *const names[][2] = {
        [AXIS_D] = {"kd", "sd"}, [AXIS_H] = {"kh", "sh"}, [AXIS_W] = {"kw", "sw"}};
    hn_conv conv;
    hn_product product;
    hn_conv_of(problem, &conv);
    hn_product_analyse(problem, &product);
    hn_product_bucket(user, problem, bucket);
    hone_bucket_word(bucket, "windows", product.a.has_windows ? "a" : "b");
    hone_bucket_word(bucket, "order",
                     product.refusal                ? "other"
                     : product.windowing.taps_outer ? "taps"
                                                    : "channels");
    hone_bucket_word(bucket, "channels", hn_has_channels_last(&conv.x) ? "last" : "first");
    hone_bucket_int(bucket, "axes", product.windowing.axes);
    if (hn_conv_is_thin(&conv) || hn_conv_allows_winograd(&conv))
        bucket_vectors(&conv, bucket);
    int dilated = 0;
    for (int axis = AXIS_D; axis < CONV_RANK; axis++) {
        dilated = 2 * dilated + (conv.axes[axis].dilation > 1);
        if (conv.axes[axis].taps == 1 && conv.axes[axis].stride == 1)
            continue;
        hone_bucket_int(bucket, names[axis][0], round_if_large(conv.axes[axis].taps));
        hone_bucket_int(bucket, names[axis][1], round_if_large(conv.axes[axis].stride));
    }
    if (dilated)
        hone_bucket_int(bucket, "dilated", dilated);
    if (hn_conv_is_pointwise(&conv))
        hone_bucket_int(bucket, "pointwise", 1);
}

static void count_work(void *user, const hone_problem *problem, hone_work *work)
{
    hn_conv conv;
    hn_conv_of(problem, &conv);
    work->operations *= 2 * (double)conv.channels * (double)conv.taps;
}

static const hn_contraction_operator contraction = {hn_conv_view};
static const hone_variant *const variants[] = {
    &hn_conv_depthwise, &hn_conv_product,    &hn_conv_reordered,
    &hn_conv_direct,    HN_WINDOW_VARIANTS,  &hn_conv_winograd,
    &hn_conv_plain,     HN_UNTRIED_VARIANTS, NULL};

const hone_operator hn_op_conv = {
    .size = sizeof(hone_operator),
    .name = "conv",
    .operands = operands,
    .attrs = attrs,
    .variants = variants,
    .check = check,
    .reference = hn_conv_reference,
    .bucket = bucket,
    .work = count_work,
    .example = hn_conv_example,
    .user = (void *)&contraction,
};

hone_status hone_conv(hone_runtime *runtime, const hone_tensor *x, const hone_tensor *w,
                      const hone_tensor *bias, const hone_conv_options *options,
                      const hone_tensor *y, HN_QUEUE_PARAMETERS)
{
    hone_conv_options given;
    HN_TRY(hone_copy_sized(&given, sizeof given, options, HONE_SIZE_THROUGH(hone_conv_options, e),
                           "hone_conv_options"));
    const int32_t axes = hn_spatial_axes(x);
    for (int32_t axis = 0; axis < axes; axis++) {
        given.stride[axis] += given.stride[axis] == 0;
        given.dilation[axis] += given.dilation[axis] == 0;
    }
    const hone_tensor *tensors[] = {x, w, bias, y, given.d, given.e};
    const hone_attr values[] = {
        hone_ints("stride", axes, given.stride),
        hone_ints("padding", axes, given.padding),
        hone_ints("padding_end", axes, given.padding_end ? given.padding_end : given.padding),
        hone_ints("dilation", axes, given.dilation),
        hone_int("groups", given.groups ? given.groups : 1),
        hone_text("epilogue", given.epilogue)};
    return HN_RUN("conv", tensors, values, given.epilogue ? CONV_EPILOGUE + 1 : CONV_EPILOGUE);
}
