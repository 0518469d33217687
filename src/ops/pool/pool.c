/* avg_pool: its checks, bucket and typed call. */
#include "pool.h"
#include "../common/sizes.h"
#include "problem/builtin.h"

#include <hone/ops.h>
#include <inttypes.h>

static const hone_operand_def operands[] = {
    HN_VALUES("x", 0, HONE_FLOAT_TYPES),
    HONE_OUTPUT("y", HONE_FLOAT_TYPES),
    HONE_END,
};

/* The bucket has the window and strides, in one form however they were given. */
static const hone_attr_def attrs[] = {
    HONE_ATTR("kernel", HONE_ATTR_INTS, HONE_ATTR_REQUIRED | HONE_ATTR_KEY_NONE, 0),
    HONE_ATTR("stride", HONE_ATTR_INTS, HONE_ATTR_KEY_NONE, 0),
    HONE_ATTR("padding", HONE_ATTR_INTS, HONE_ATTR_KEY_NONE, 0),
    HONE_ATTR("ceil_mode", HONE_ATTR_BOOL, HONE_ATTR_KEY_NONE, 0),
    HONE_ATTR("count_include_pad", HONE_ATTR_BOOL, HONE_ATTR_KEY_NONE, 1),
    HONE_ATTR("divisor", HONE_ATTR_INT, HONE_ATTR_KEY_NONE, 0),
    HONE_END,
};

static hone_status check_list(const hone_problem *problem, int attr, int64_t lowest)
{
    const hone_tensor *x = hone_operand(problem, HN_POOL_X);
    const int64_t *values = NULL;
    int32_t count = hone_attr_ints(problem, attr, &values);
    if (count > 1 && count != x->rank - HN_POOL_FIRST_AXIS)
        return hone_reject(problem,
                           "%s has %d values and x is %s; it must have one, or one for each "
                           "spatial axis",
                           attrs[attr].name, count, hone_shape_text(x).text);
    for (int32_t entry = 0; entry < count; entry++) {
        if (values[entry] < lowest || values[entry] > INT32_MAX)
            return hone_reject(problem, "%s[%d] is %" PRId64 "; it must be from %" PRId64 " to %d",
                               attrs[attr].name, entry, values[entry], lowest, INT32_MAX);
    }
    return HONE_OK;
}

static hone_status check_attrs(const hone_problem *problem)
{
    const int64_t *values = NULL;
    if (hone_attr_ints(problem, HN_POOL_KERNEL, &values) == 0)
        return hone_reject(problem, "kernel is empty; it must have a value");
    if (hone_has_attr(problem, HN_POOL_DIVISOR) && hone_attr_int(problem, HN_POOL_DIVISOR) == 0)
        return hone_reject(problem, "divisor is 0; leave it out to divide by the window's size");

    hone_status status = check_list(problem, HN_POOL_KERNEL, 1);
    if (status == HONE_OK)
        status = check_list(problem, HN_POOL_STRIDE, 1);
    return status == HONE_OK ? check_list(problem, HN_POOL_PADDING, 0) : status;
}

static hone_status check_axis(const hone_problem *problem, const hn_pool_axis *axis, int32_t number)
{
    if (axis->input == 0)
        return hone_reject(problem, "x is %s; no spatial axis may be empty",
                           hone_shape_text(hone_operand(problem, HN_POOL_X)).text);
    if (axis->padding > axis->window / 2)
        return hone_reject(problem,
                           "padding is %" PRId64 " and kernel is %" PRId64
                           " on axis %d; padding must be at most half the kernel",
                           axis->padding, axis->window, number);
    if (axis->window - 2 * axis->padding > axis->input)
        return hone_reject(problem,
                           "kernel is %" PRId64 " on axis %d, where x has %" PRId64
                           " elements and padding %" PRId64 "; it must fit in the padded input",
                           axis->window, number, axis->input, axis->padding);
    return HONE_OK;
}

static int64_t output_extent(const hn_pool_axis *axis, bool ceil_mode)
{
    int64_t room = axis->input - (axis->window - 2 * axis->padding);
    int64_t steps = room / axis->stride;
    /* Ceil mode adds a partial window, unless that would start beyond the input. */
    int64_t last_start = steps * axis->stride - axis->padding;
    bool partial = room % axis->stride != 0 && axis->input - last_start > axis->stride;
    return steps + 1 + (ceil_mode && partial);
}

static hone_status check(void *user, hone_problem *problem)
{
    const hone_tensor *x = hone_operand(problem, HN_POOL_X);
    if (x->rank < 3 || x->rank > 5)
        return hone_reject(problem, "x is %s; it must be [N, C] and 1 to 3 spatial axes",
                           hone_shape_text(x).text);
    hone_status status = check_attrs(problem);
    if (status != HONE_OK)
        return status;

    hone_tensor pooled = *x;
    for (int32_t number = HN_POOL_FIRST_AXIS; number < x->rank; number++) {
        hn_pool_axis axis = hn_pool_read_axis(problem, number);
        status = check_axis(problem, &axis, number);
        if (status != HONE_OK)
            return status;
        pooled.shape[number] = output_extent(&axis, hone_attr_int(problem, HN_POOL_CEIL_MODE));
    }
    hone_tensor y = hone_dense_like(&pooled, x->dtype);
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
}

static void work(void *user, const hone_problem *problem, hone_work *work)
{
    hn_pool pool = hn_pool_of(problem);
    work->operations *= hn_pool_window_size(&pool.shape);
}

const hone_operator hn_op_avg_pool = {
    .size = sizeof(hone_operator),
    .name = "avg_pool",
    .operands = operands,
    .attrs = attrs,
    .variants = hn_pool_variants,
    .check = check,
    .reference = hn_pool_reference,
    .bucket = bucket,
    .work = work,
    .example = hn_pool_example,
};

hone_status hone_avg_pool(hone_runtime *runtime, const hone_tensor *x,
                          const hone_pool_options *options, const hone_tensor *y,
                          cl_command_queue queue, cl_uint wait_count, const cl_event *wait_list,
                          cl_event *event)
{
    if (!options)
        return hone_reject(NULL, "avg_pool: options is NULL; it must give the kernel");
    hone_pool_options given;
    const hone_status copied =
        hone_copy_sized(&given, sizeof given, options,
                        HONE_SIZE_THROUGH(hone_pool_options, exclude_padding), "hone_pool_options");
    if (copied != HONE_OK)
        return copied;

    /* The check reports an x that is missing or of another rank. */
    int32_t axes = x ? (int32_t)hn_clamp((int64_t)x->rank - HN_POOL_FIRST_AXIS, 1, 3) : 1;
    for (int32_t axis = 0; axis < axes; axis++)
        given.stride[axis] = given.stride[axis] ? given.stride[axis] : given.kernel[axis];

    const hone_tensor *tensors[] = {x, y};
    const hone_attr values[] = {hone_ints("kernel", axes, given.kernel),
                                hone_ints("stride", axes, given.stride),
                                hone_ints("padding", axes, given.padding),
                                hone_bool("ceil_mode", given.ceil_mode),
                                hone_bool("count_include_pad", !given.exclude_padding),
                                hone_int("divisor", given.divisor)};
    hone_call call = hone_make_call("avg_pool", tensors, 2, values, given.divisor ? 6 : 5);
    return hone_run(runtime, &call, queue, wait_count, wait_list, event);
}
