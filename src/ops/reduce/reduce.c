/* sum, mean, max, min, argmax and argmin: their checks, definitions and typed calls. */
#include "base/error.h"
#include "reference.h"

static hone_status check_axes(int formula, const hone_problem *problem)
{
    const hone_tensor *x = hone_operand(problem, X);
    const int64_t *axes;
    int32_t count = hone_attr_ints(problem, AXIS, &axes);
    if (count > 1 && hn_rows_is_arg(formula))
        return hone_reject(problem, "axis lists %d axes; give one, or none for the flat index",
                           (int)count);

    uint32_t seen = 0;
    for (int32_t i = 0; i < count; i++) {
        HN_TRY(hn_check_axis(problem, x, axes[i]));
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
    int formula = hn_rows_formula(user);
    HN_TRY(check_axes(formula, problem));

    const hone_tensor *x = hone_operand(problem, X);
    uint32_t mask = hn_reduced_axes(problem);
    int64_t shape[HONE_MAX_RANK];
    for (int32_t axis = 0; axis < x->rank; axis++) {
        bool is_reduced = mask >> axis & 1;
        if (is_reduced && x->shape[axis] == 0 && !hn_rows_adds(formula))
            return hone_reject(problem, "x is %s; axis %d is reduced, so it must not be empty",
                               hone_shape_text(x).text, (int)axis);
        shape[axis] = is_reduced ? 1 : x->shape[axis];
    }

    bool widens = hn_rows_is_arg(formula) || (formula == ROWS_SUM && x->dtype == HONE_I32);
    hone_tensor y = hone_dense(NULL, widens ? HONE_I64 : x->dtype, x->rank, shape);
    return hone_expect_output(problem, Y, &y);
}

static void count_work(void *user, const hone_problem *problem, hone_work *work)
{
    work->operations = (double)hone_element_count(hone_operand(problem, X));
}

static const hone_operand_def float_operands[] = {HN_VALUES("x", 0, HONE_FLOAT_TYPES),
                                                  HONE_OUTPUT("y", 0), HONE_END};
static const hone_operand_def number_operands[] = {
    HN_VALUES("x", 0, HONE_FLOAT_TYPES | HONE_TYPE(HONE_I32)), HONE_OUTPUT("y", 0), HONE_END};
static const hone_attr_def attrs[] = {HONE_ATTR("axis", HONE_ATTR_INTS, HONE_ATTR_KEY_NONE, 0),
                                      HONE_END};

static void view(const hone_problem *problem, hn_rows *rows)
{
    rows->views[ROWS_X] = *hone_operand(problem, X);
    rows->views[ROWS_Y] = *hone_operand(problem, Y);
    rows->axes = hn_reduced_axes(problem);
}

#define REDUCTION(op, formula, op_operands)                                                        \
    HN_DEFINE_CALL_OVER_AXES(op)                                                                   \
    const hone_operator hn_op_##op = {.size = sizeof(hone_operator),                               \
                                      .name = #op,                                                 \
                                      .operands = (op_operands),                                   \
                                      .attrs = attrs,                                              \
                                      .variants = hn_reduce_variants,                              \
                                      .check = check,                                              \
                                      .reference = hn_reduce_reference,                            \
                                      .bucket = hn_reduce_bucket,                                  \
                                      .work = count_work,                                          \
                                      .generate = hn_reduce_generate,                              \
                                      .example = hn_reduce_example,                                \
                                      .user = (void *)&(const hn_rows_operator){formula, view}}

REDUCTION(sum, ROWS_SUM, number_operands);
REDUCTION(mean, ROWS_MEAN, float_operands);
REDUCTION(max, ROWS_MAX, number_operands);
REDUCTION(min, ROWS_MIN, number_operands);
REDUCTION(argmax, ROWS_ARGMAX, float_operands);
REDUCTION(argmin, ROWS_ARGMIN, float_operands);
