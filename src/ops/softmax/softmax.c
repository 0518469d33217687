/* softmax and log_softmax: their check, definitions and typed calls. */
#include "softmax.h"

/* For each element: the peak, the difference, the exponential, the sum and the scaling. */
enum { OPERATIONS_PER_ELEMENT = 5 };

const bool hn_softmax_forms[2] = {false, true};

static hone_status check(void *user, hone_problem *problem)
{
    const hone_tensor *x = hone_operand(problem, SOFTMAX_X);
    hone_status status = hn_check_axis(problem, x, hone_attr_int(problem, SOFTMAX_AXIS));
    if (status != HONE_OK)
        return status;
    hone_tensor y = hone_dense(NULL, x->dtype, x->rank, x->shape);
    return hone_expect_output(problem, SOFTMAX_Y, &y);
}

static void count_work(void *user, const hone_problem *problem, hone_work *work)
{
    work->operations *= OPERATIONS_PER_ELEMENT;
}

static const hone_operand_def operands[] = {
    HONE_OPERAND("x", HONE_OPERAND_IN | HONE_OPERAND_OVERWRITABLE, HONE_FLOAT_TYPES),
    HONE_OUTPUT("y", HONE_FLOAT_TYPES), HONE_END};
static const hone_attr_def attrs[] = {HONE_ATTR("axis", HONE_ATTR_INT, HONE_ATTR_KEY_NONE, -1),
                                      HONE_END};

#define SOFTMAX(op_name, is_log)                                                                   \
    {                                                                                              \
        .size = sizeof(hone_operator), .name = (op_name), .operands = operands, .attrs = attrs,    \
        .variants = hn_softmax_variants[is_log], .check = check,                                   \
        .reference = hn_softmax_reference, .bucket = hn_softmax_bucket, .work = count_work,        \
        .generate = hn_softmax_generate, .example = hn_softmax_example,                            \
        .user = SOFTMAX_USER(is_log)                                                               \
    }

const hone_operator hn_op_softmax = SOFTMAX("softmax", false);
const hone_operator hn_op_log_softmax = SOFTMAX("log_softmax", true);

hone_status hone_softmax(hone_runtime *runtime, const hone_tensor *x, hone_axes axis,
                         const hone_tensor *y, cl_command_queue queue, cl_uint wait_count,
                         const cl_event *wait_list, cl_event *event)
{
    return hn_run_over_axes(runtime, "softmax", x, axis, y, queue, wait_count, wait_list, event);
}

hone_status hone_log_softmax(hone_runtime *runtime, const hone_tensor *x, hone_axes axis,
                             const hone_tensor *y, cl_command_queue queue, cl_uint wait_count,
                             const cl_event *wait_list, cl_event *event)
{
    return hn_run_over_axes(runtime, "log_softmax", x, axis, y, queue, wait_count, wait_list,
                            event);
}
