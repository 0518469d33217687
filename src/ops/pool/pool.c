/* avg_pool and max_pool: their checks, bucket and typed calls. */
#include "pool.h"
#include "../common/call.h"
#include "../common/sizes.h"
#include "../common/views.h"
#include "base/error.h"

#include <hone/ops.h>
#include <inttypes.h>

static const hone_operand_def operands[] = {
    HN_VALUES("x", 0, HONE_FLOAT_TYPES),
    HONE_OUTPUT("y", HONE_FLOAT_TYPES),
    HONE_END,
};

/* The bucket has the window and strides, in one form however they were given. */
#define LIST(name, flags) HONE_ATTR(name, HONE_ATTR_INTS, HONE_ATTR_KEY_NONE | (flags), 0)
#define FIRST_ATTRS                                                                                \
    LIST("kernel", HONE_ATTR_REQUIRED), LIST("stride", 0), LIST("padding", 0),                     \
        HONE_ATTR("ceil_mode", HONE_ATTR_BOOL, HONE_ATTR_KEY_NONE, 0)

static const hone_attr_def average_attrs[] = {
    FIRST_ATTRS,
    HONE_ATTR("count_include_pad", HONE_ATTR_BOOL, HONE_ATTR_KEY_NONE, 1),
    HONE_ATTR("divisor", HONE_ATTR_INT, HONE_ATTR_KEY_NONE, 0),
    LIST("dilation", 0),
    LIST("padding_end", 0),
    HONE_END,
};
static const hone_attr_def max_attrs[] = {FIRST_ATTRS, LIST("dilation", 0), LIST("padding_end", 0),
                                          HONE_END};

static const hn_pool_operator average = {false, HN_POOL_DIVISOR + 1, HN_POOL_DIVISOR + 2};
static const hn_pool_operator maximum = {true, HN_POOL_CEIL_MODE + 1, HN_POOL_CEIL_MODE + 2};

static hone_status check_attrs(const hn_pool_operator *op, const hone_problem *problem)
{
    const int64_t *values = NULL;
    if (hone_attr_ints(problem, HN_POOL_KERNEL, &values) == 0)
        return hone_reject(problem, "kernel is empty; it must have a value");
    if (!op->is_max && hone_has_attr(problem, HN_POOL_DIVISOR) &&
        hone_attr_int(problem, HN_POOL_DIVISOR) == 0)
        return hone_reject(problem, "divisor is 0; leave it out to divide by the window's size");
    HN_TRY(hn_check_sliding_attr(problem, HN_POOL_KERNEL, "kernel", 1));
    HN_TRY(hn_check_sliding_attr(problem, HN_POOL_STRIDE, "stride", 1));
    HN_TRY(hn_check_sliding_attr(problem, HN_POOL_PADDING, "padding", 0));
    HN_TRY(hn_check_sliding_attr(problem, op->dilation, "dilation", 1));
    return hn_check_sliding_attr(problem, op->padding_end, "padding_end", 0);
}

/* PyTorch's limit, or ONNX's if both ends are given. Either way a window reaches into x. */
static hone_status check_padding(const hn_pool_operator *op, const hone_problem *problem,
                                 const hn_pool_axis *axis, int32_t number)
{
    const int64_t span = hn_window_span(axis->window, axis->dilation);
    if (!hone_has_attr(problem, op->padding_end) && axis->padding > span / 2)
        return hone_reject(
            problem,
            "padding is %" PRId64 " and kernel is %" PRId64
            " on axis %d; padding must be at most half the kernel, unless padding_end is given",
            axis->padding, span, number);
    if (axis->padding >= span || axis->padding_end >= span)
        return hone_reject(problem,
                           "padding is %" PRId64 " and padding_end is %" PRId64
                           " on axis %d; both must be less than the kernel's span, %" PRId64,
                           axis->padding, axis->padding_end, number, span);
    return HONE_OK;
}

static hone_status find_output(hone_problem *problem, const hn_pool_axis *axis, int32_t number,
                               int64_t *extent)
{
    const int64_t span = hn_window_span(axis->window, axis->dilation);
    const int64_t room = axis->input - (span - axis->padding - axis->padding_end);
    const bool rounds_up = hone_attr_int(problem, HN_POOL_CEIL_MODE);
    if (room < (rounds_up ? 1 - axis->stride : 0))
        return hone_reject(problem,
                           "kernel is %" PRId64 " on axis %d, where x has %" PRId64
                           " elements and padding %" PRId64 "; it must fit in the padded input",
                           span, number, axis->input, axis->padding);
    /* Users' variants were written before any of these. */
    if (room < 0 || axis->dilation > 1 || axis->padding_end != axis->padding ||
        axis->padding > span / 2)
        hn_require_variant_flags(problem, HN_VARIANT_BUILTIN);
    /* Ceil mode adds a partial window, unless that would start beyond the input. */
    const int64_t steps = room / axis->stride, last_start = steps * axis->stride - axis->padding;
    *extent = steps + 1 +
              (rounds_up && room % axis->stride > 0 && axis->input - last_start > axis->stride);
    return HONE_OK;
}

static hone_status check(void *user, hone_problem *problem)
{
    const hn_pool_operator *op = user;
    HN_TRY(hn_check_images(problem));
    HN_TRY(check_attrs(op, problem));
    hone_tensor y = *hone_operand(problem, HN_POOL_X);
    for (int32_t number = HN_FIRST_SPATIAL_AXIS; number < y.rank; number++) {
        const hn_pool_axis axis = hn_pool_read_axis(problem, number);
        HN_TRY(check_padding(op, problem, &axis, number));
        HN_TRY(find_output(problem, &axis, number, &y.shape[number]));
    }
    y = hone_dense_like(&y, op->is_max ? hn_output_type(problem, HN_POOL_Y, y.dtype) : y.dtype);
    return hone_expect_output(problem, HN_POOL_Y, &y);
}

static void bucket_axis(hone_bucket *bucket, const char *window, const char *stride,
                        const hn_pool_axis *axis)
{
    /* No kernel is built for the size of a window this long. */
    bool exact = axis->window <= HN_POOL_SERIAL_SUM;
    if (axis->window == 1 && axis->stride == 1)
        return;
    hone_bucket_extent(bucket, window, exact ? axis->window : hone_round_extent(axis->window, 1));
    hone_bucket_extent(bucket, stride, exact ? axis->stride : hone_round_extent(axis->stride, 1));
}

static void bucket(void *user, const hone_problem *problem, hone_bucket *bucket)
{
    hn_pool pool = hn_pool_of(problem);
    const hn_pool_shape *shape = &pool.shape;
    bool last = pool.channels_last;
    bool contiguous = last ? shape->x_channel == 1 && shape->y_channel == 1
                           : shape->width.x_step == 1 && shape->width.y_step == 1;

    hone_bucket_word(bucket, "dtype", hone_dtype_name(pool.x->dtype));
    hone_bucket_word(bucket, "channels", last ? "last" : "first");
    hone_bucket_int(bucket, "vector", contiguous ? pool.vector : 0);
    hone_bucket_extent(bucket, "outputs", hone_round_extent(hone_element_count(pool.y), 1));
    hone_bucket_extent(bucket, "inner",
                       hone_round_extent(last ? shape->channels : shape->width.output, 1));
    bucket_axis(bucket, "kd", "sd", &shape->depth);
    bucket_axis(bucket, "kh", "sh", &shape->height);
    bucket_axis(bucket, "kw", "sw", &shape->width);
    if (pool.row_vector > 1) {
        hone_bucket_int(bucket, "row_vector", pool.row_vector);
        hone_bucket_int(bucket, "y_aligned", pool.y_aligned);
        hone_bucket_int(bucket, "pw", hn_min(shape->width.padding, HN_POOL_SERIAL_SUM));
    }
    if (pool.wide)
        hone_bucket_int(bucket, "wide", 1);
    if (pool.is_dilated)
        hone_bucket_int(bucket, "dilated", 1);
    if (pool.y->dtype != pool.x->dtype)
        hone_bucket_word(bucket, "y.type", hone_dtype_name(pool.y->dtype));
}

static void work(void *user, const hone_problem *problem, hone_work *work)
{
    hn_pool pool = hn_pool_of(problem);
    work->operations *= hn_pool_window_size(&pool.shape);
}

#define POOL_OPERATOR(op, kind, attr_list)                                                         \
    {                                                                                              \
        .size = sizeof(hone_operator), .name = #op, .operands = operands, .attrs = (attr_list),    \
        .variants = hn_##op##_variants, .check = check, .reference = hn_pool_reference,            \
        .bucket = bucket, .work = work, .example = hn_pool_example, .user = (void *)&(kind)        \
    }

const hone_operator hn_op_avg_pool = POOL_OPERATOR(avg_pool, average, average_attrs);
const hone_operator hn_op_max_pool = POOL_OPERATOR(max_pool, maximum, max_attrs);

static hone_status run(hone_runtime *runtime, bool is_max, const hone_tensor *x,
                       const hone_pool_options *options, const hone_tensor *y, HN_QUEUE_PARAMETERS)
{
    const char *op = is_max ? "max_pool" : "avg_pool";
    if (!options)
        return hone_reject(NULL, "%s: options is NULL; it must give the kernel", op);
    hone_pool_options given;
    HN_TRY(hone_copy_sized(&given, sizeof given, options,
                           HONE_SIZE_THROUGH(hone_pool_options, exclude_padding),
                           "hone_pool_options"));
    const int32_t axes = hn_spatial_axes(x);
    bool is_dilated = false;
    for (int32_t axis = 0; axis < axes; axis++) {
        given.stride[axis] = given.stride[axis] ? given.stride[axis] : given.kernel[axis];
        given.dilation[axis] += given.dilation[axis] == 0;
        is_dilated |= given.dilation[axis] != 1;
    }

    const hone_tensor *tensors[] = {x, y};
    hone_attr values[HONE_MAX_ATTRS] = {
        hone_ints("kernel", axes, given.kernel), hone_ints("stride", axes, given.stride),
        hone_ints("padding", axes, given.padding), hone_bool("ceil_mode", given.ceil_mode)};
    size_t count = HN_POOL_CEIL_MODE + 1;
    if (!is_max)
        values[count++] = hone_bool("count_include_pad", !given.exclude_padding);
    if (given.divisor)
        values[count++] = hone_int("divisor", given.divisor);
    if (is_dilated)
        values[count++] = hone_ints("dilation", axes, given.dilation);
    if (given.padding_end)
        values[count++] = hone_ints("padding_end", axes, given.padding_end);
    return HN_RUN(op, tensors, values, count);
}

hone_status hone_avg_pool(hone_runtime *runtime, const hone_tensor *x,
                          const hone_pool_options *options, const hone_tensor *y,
                          HN_QUEUE_PARAMETERS)
{
    return run(runtime, false, x, options, y, HN_QUEUE_ARGUMENTS);
}

hone_status hone_max_pool(hone_runtime *runtime, const hone_tensor *x,
                          const hone_pool_options *options, const hone_tensor *y,
                          HN_QUEUE_PARAMETERS)
{
    return run(runtime, true, x, options, y, HN_QUEUE_ARGUMENTS);
}
