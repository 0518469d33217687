/* fused_norm: a norm or a softmax with the maps around it, as graphs make them.
 *
 * Its expression is applied to x with `after` 0, and again to the normalised result with `after` 1.
 * Lines lie along `axis`, or with `groups` are those of group_norm. */
#include "norm.h"

#include "base/error.h"
#include "ops/common/axes.h"
#include "ops/common/fused.h"
#include "ops/common/views.h"

enum { FORMULA = EPS + 1, AXIS, GROUPS, EXPRESSION, S };

const char *const hn_fused_norm_names[] = {"x", "d", "e", "s", "t", "u", "after", NULL};
/* In the order of cl/engines/rows/problem.h. */
static const char *const formulas[] = {"softmax", "log_softmax", "rms_norm", "layer_norm", NULL};

static const hone_operand_def operands[] = {
    HN_VALUES("x", HONE_OPERAND_OVERWRITABLE, HONE_FLOAT_TYPES),
    HN_VALUES("d", HONE_OPERAND_OPTIONAL | HONE_OPERAND_OVERWRITABLE, HONE_FLOAT_TYPES),
    HN_VALUES("e", HONE_OPERAND_OPTIONAL | HONE_OPERAND_OVERWRITABLE, HONE_FLOAT_TYPES),
    HONE_OUTPUT("y", HONE_FLOAT_TYPES),
    HONE_END,
};

static const hone_attr_def attrs[] = {
    HN_NORM_EPS_ATTR,
    HONE_CHOICE_ATTR("formula", formulas, 0),
    HONE_ATTR("axis", HONE_ATTR_INT, HONE_ATTR_KEY_NONE, -1),
    HONE_ATTR("groups", HONE_ATTR_INT, HONE_ATTR_KEY_NONE, 0),
    HN_EXPRESSION_ATTR("expression", hn_fused_norm_names, HONE_ATTR_REQUIRED),
    HONE_ATTR("s", HONE_ATTR_REAL, HONE_ATTR_KEY_NONE, 0),
    HONE_ATTR("t", HONE_ATTR_REAL, HONE_ATTR_KEY_NONE, 0),
    HONE_ATTR("u", HONE_ATTR_REAL, HONE_ATTR_KEY_NONE, 0),
    HONE_END,
};

static hone_status check(void *user, hone_problem *problem)
{
    const hone_tensor *x = hone_operand(problem, X);
    HN_TRY(hone_has_attr(problem, GROUPS)
               ? hn_check_groups(problem, hone_attr_int(problem, GROUPS))
               : hn_check_axis(problem, x, hone_attr_int(problem, AXIS)));
    HN_TRY(hn_norm_check_eps(problem));
    hone_tensor y = hone_dense_like(x, hn_output_type(problem, Y, x->dtype));
    for (int extra = WEIGHT; extra <= BIAS; extra++) {
        HN_TRY(hn_check_extra(problem, extra, operands[extra].name, &y));
        if (!hone_operand(problem, extra) &&
            hn_expression_uses(hn_attr_expression(problem, EXPRESSION), extra))
            return hn_reject_missing_name(problem, EXPRESSION, extra);
    }
    return hone_expect_output(problem, Y, &y);
}

static void view(const hone_problem *problem, hn_rows *rows)
{
    const hone_tensor *x = hone_operand(problem, X);
    rows->views[ROWS_X] = *x;
    rows->views[ROWS_Y] = *hone_operand(problem, Y);
    for (int extra = WEIGHT; extra <= BIAS; extra++)
        if (hone_operand(problem, extra))
            hone_broadcast(hone_operand(problem, extra), x->rank, x->shape,
                           &rows->views[ROWS_WEIGHT + extra - WEIGHT]);
    rows->eps = (float)hone_attr_real(problem, EPS);
    rows->formula = ROWS_SOFTMAX + (int)hone_attr_int(problem, FORMULA);
    rows->expression = hn_attr_expression(problem, EXPRESSION);
    for (int scalar = 0; scalar < 4; scalar++)
        rows->scalars[scalar] = scalar < 3 ? (float)hone_attr_real(problem, S + scalar) : 0;
    if (hone_has_attr(problem, GROUPS))
        hn_view_groups(rows, hone_attr_int(problem, GROUPS));
    else
        rows->axes = 1U << hn_axis_from_start(x, hone_attr_int(problem, AXIS));
}

static void example(void *user, hone_problem *problem, uint64_t seed)
{
    static const char *const expressions[] = {"after ? silu(x) : x * s", "after ? x : x * s + d",
                                              "after ? x * d + e : tanh(x) + e"};
    int64_t shape[HONE_MAX_RANK];
    int32_t long_axis;
    const int32_t rank = hn_draw_shape(&seed, shape, &long_axis);
    const int64_t extras = hone_draw(&seed, 0, 2);
    const hone_dtype usual = (hone_dtype)hone_draw(&seed, HONE_F32, HONE_BF16);
    for (int operand = X; operand <= extras; operand++) {
        int32_t own_rank = operand == X ? rank : (int32_t)hone_draw(&seed, 0, rank);
        hone_set_operand(problem, operand, hone_draw(&seed, 0, 3) ? usual : HONE_F32, own_rank,
                         shape + rank - own_rank);
    }
    hone_set_attr(problem, hone_choice("formula", formulas[hone_draw(&seed, 0, 3)]));
    hone_set_attr(problem, hone_text("expression", expressions[extras]));
    hone_set_attr(problem, hone_real("s", 0.75));
    hone_set_attr(problem,
                  rank > 1 && rank < HONE_MAX_RANK && shape[1] % 2 == 0 && !hone_draw(&seed, 0, 3)
                      ? hone_int("groups", 2)
                      : hone_int("axis", long_axis));
}

const hone_operator hn_op_fused_norm = {
    .size = sizeof(hone_operator),
    .name = "fused_norm",
    .operands = operands,
    .attrs = attrs,
    .variants = hn_normalise_variants,
    .check = check,
    .reference = hn_norm_reference,
    .bucket = hn_normalise_bucket,
    .generate = hn_norm_generate,
    .example = example,
    .user = (void *)&(const hn_rows_operator){ROWS_SOFTMAX, view},
};
