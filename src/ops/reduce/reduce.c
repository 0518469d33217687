/* sum, mean, max, min, argmax and argmin: their checks, definitions and typed calls. */
#include "reduce.h"

const hn_reduce_operation hn_reduce_operations[REDUCE_OPERATIONS] = {
    REDUCE_SUM, REDUCE_MEAN, REDUCE_MAX, REDUCE_MIN, REDUCE_ARGMAX, REDUCE_ARGMIN};

static hone_status check_axes(hn_reduce_operation operation, const hone_problem *problem)
{
    const hone_tensor *x = hone_operand(problem, REDUCE_X);
    const int64_t *axes;
    int32_t count = hone_attr_ints(problem, REDUCE_AXIS, &axes);
    if (count > 1 && hn_reduce_is_arg(operation))
        return hone_reject(problem, "axis lists %d axes; give one, or none for the flat index",
                           (int)count);

    uint32_t seen = 0;
    for (int32_t i = 0; i < count; i++) {
        hone_status status = hn_check_axis(problem, x, axes[i]);
        if (status != HONE_OK)
            return status;
        int32_t axis = hn_axis_from_start(x, axes[i]);
        if (seen >> axis & 1)
            return hone_reject(problem, "axis lists axis %d of x twice; each may appear once",
                               (int)axis);
        seen |= 1U << axis;
    }
    return HONE_OK;
}

static hone_status check(void *user, hone_problem *problem)
{
    hn_reduce_operation operation = hn_reduce_operation_of(user);
    hone_status status = check_axes(operation, problem);
    if (status != HONE_OK)
        return status;

    const hone_tensor *x = hone_operand(problem, REDUCE_X);
    uint32_t mask = hn_reduced_axes(problem);
    int64_t shape[HONE_MAX_RANK];
    for (int32_t axis = 0; axis < x->rank; axis++) {
        bool is_reduced = mask >> axis & 1;
        if (is_reduced && x->shape[axis] == 0 && !hn_reduce_adds(operation))
            return hone_reject(problem, "x is %s; axis %d is reduced, so it must not be empty",
                               hone_shape_text(x).text, (int)axis);
        shape[axis] = is_reduced ? 1 : x->shape[axis];
    }

    bool widens = hn_reduce_is_arg(operation) || (operation == REDUCE_SUM && x->dtype == HONE_I32);
    hone_tensor y = hone_dense(NULL, widens ? HONE_I64 : x->dtype, x->rank, shape);
    return hone_expect_output(problem, REDUCE_Y, &y);
}

static void count_work(void *user, const hone_problem *problem, hone_work *work)
{
    work->operations = (double)hone_element_count(hone_operand(problem, REDUCE_X));
}

static const hone_operand_def float_operands[] = {HONE_INPUT("x", HONE_FLOAT_TYPES),
                                                  HONE_OUTPUT("y", 0), HONE_END};
static const hone_operand_def number_operands[] = {
    HONE_INPUT("x", HONE_FLOAT_TYPES | HONE_TYPE(HONE_I32)), HONE_OUTPUT("y", 0), HONE_END};
static const hone_attr_def attrs[] = {HONE_ATTR("axis", HONE_ATTR_INTS, HONE_ATTR_KEY_NONE, 0),
                                      HONE_END};

#define REDUCTION(op_name, operation, op_operands)                                                 \
    {                                                                                              \
        .size = sizeof(hone_operator), .name = (op_name), .operands = (op_operands),               \
        .attrs = attrs, .variants = hn_reduce_variants[operation], .check = check,                 \
        .reference = hn_reduce_reference, .bucket = hn_reduce_bucket, .work = count_work,          \
        .generate = hn_reduce_generate, .example = hn_reduce_example,                              \
        .user = REDUCE_USER(operation)                                                             \
    }

const hone_operator hn_op_sum = REDUCTION("sum", REDUCE_SUM, number_operands);
const hone_operator hn_op_mean = REDUCTION("mean", REDUCE_MEAN, float_operands);
const hone_operator hn_op_max = REDUCTION("max", REDUCE_MAX, number_operands);
const hone_operator hn_op_min = REDUCTION("min", REDUCE_MIN, number_operands);
const hone_operator hn_op_argmax = REDUCTION("argmax", REDUCE_ARGMAX, float_operands);
const hone_operator hn_op_argmin = REDUCTION("argmin", REDUCE_ARGMIN, float_operands);

hone_status hone_sum(hone_runtime *runtime, const hone_tensor *x, hone_axes axes,
                     const hone_tensor *y, cl_command_queue queue, cl_uint wait_count,
                     const cl_event *wait_list, cl_event *event)
{
    return hn_run_over_axes(runtime, "sum", x, axes, y, queue, wait_count, wait_list, event);
}

hone_status hone_mean(hone_runtime *runtime, const hone_tensor *x, hone_axes axes,
                      const hone_tensor *y, cl_command_queue queue, cl_uint wait_count,
                      const cl_event *wait_list, cl_event *event)
{
    return hn_run_over_axes(runtime, "mean", x, axes, y, queue, wait_count, wait_list, event);
}

hone_status hone_max(hone_runtime *runtime, const hone_tensor *x, hone_axes axes,
                     const hone_tensor *y, cl_command_queue queue, cl_uint wait_count,
                     const cl_event *wait_list, cl_event *event)
{
    return hn_run_over_axes(runtime, "max", x, axes, y, queue, wait_count, wait_list, event);
}

hone_status hone_min(hone_runtime *runtime, const hone_tensor *x, hone_axes axes,
                     const hone_tensor *y, cl_command_queue queue, cl_uint wait_count,
                     const cl_event *wait_list, cl_event *event)
{
    return hn_run_over_axes(runtime, "min", x, axes, y, queue, wait_count, wait_list, event);
}

hone_status hone_argmax(hone_runtime *runtime, const hone_tensor *x, hone_axes axis,
                        const hone_tensor *y, cl_command_queue queue, cl_uint wait_count,
                        const cl_event *wait_list, cl_event *event)
{
    return hn_run_over_axes(runtime, "argmax", x, axis, y, queue, wait_count, wait_list, event);
}

hone_status hone_argmin(hone_runtime *runtime, const hone_tensor *x, hone_axes axis,
                        const hone_tensor *y, cl_command_queue queue, cl_uint wait_count,
                        const cl_event *wait_list, cl_event *event)
{
    return hn_run_over_axes(runtime, "argmin", x, axis, y, queue, wait_count, wait_list, event);
}
