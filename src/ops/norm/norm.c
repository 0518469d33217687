/* rms_norm and layer_norm, over the last axis:
 *
 *     y = (x - mean) / sqrt(variance + eps) * weight + bias, where rms_norm takes the mean as 0
 */
#include "norm.h"

#include "base/error.h"
#include "ops/common/axes.h"
#include "ops/common/views.h"

#include <inttypes.h>

const hone_operand_def hn_norm_operands[] = {
    HN_VALUES("x", HONE_OPERAND_OVERWRITABLE, HONE_FLOAT_TYPES),
    HN_VALUES("weight", HONE_OPERAND_OPTIONAL, HONE_FLOAT_TYPES),
    HN_VALUES("bias", HONE_OPERAND_OPTIONAL, HONE_FLOAT_TYPES),
    HONE_OUTPUT("y", HONE_FLOAT_TYPES),
    HONE_END,
};

static const hone_attr_def attrs[] = {HN_NORM_EPS_ATTR, HONE_END};

hone_status hn_norm_check_eps(const hone_problem *problem)
{
    const double eps = hone_attr_real(problem, EPS);
    return eps < 0 ? hone_reject(problem, "eps is %g; it must not be negative", eps) : HONE_OK;
}

hone_status hn_norm_check(hone_problem *problem, int32_t axis)
{
    const hone_tensor *x = hone_operand(problem, X);
    for (int operand = WEIGHT; operand <= BIAS; operand++) {
        const hone_tensor *given = hone_operand(problem, operand);
        if (given && (given->rank != 1 || given->shape[0] != x->shape[axis]))
            return hone_reject(problem, "%s is %s and x is %s; it must be [%" PRId64 "]",
                               hn_norm_operands[operand].name, hone_shape_text(given).text,
                               hone_shape_text(x).text, x->shape[axis]);
    }
    HN_TRY(hn_norm_check_eps(problem));
    hone_tensor y = hone_dense_like(x, hn_output_type(problem, Y, x->dtype));
    return hone_expect_output(problem, Y, &y);
}

void hn_norm_view(const hone_problem *problem, int32_t axis, hn_rows *rows)
{
    rows->views[ROWS_X] = *hone_operand(problem, X);
    rows->views[ROWS_Y] = *hone_operand(problem, Y);
    rows->eps = (float)hone_attr_real(problem, EPS);
    for (int operand = WEIGHT; operand <= BIAS; operand++) {
        const hone_tensor *given = hone_operand(problem, operand);
        if (!given)
            continue;
        hone_tensor *view = &rows->views[ROWS_WEIGHT + operand - WEIGHT];
        *view = *given;
        view->rank = rows->views[ROWS_X].rank;
        for (int32_t at = 0; at < view->rank; at++) {
            view->shape[at] = rows->views[ROWS_X].shape[at];
            view->strides[at] = at == axis ? given->strides[0] : 0;
        }
    }
}

void hn_norm_example(hone_problem *problem, int32_t rank, const int64_t *shape, int32_t axis,
                     uint64_t seed)
{
    hone_dtype usual = (hone_dtype)hone_draw(&seed, HONE_F32, HONE_BF16);
    bool mixed = hone_draw(&seed, 0, 3) == 0;
    for (int operand = X; operand <= Y; operand++) {
        hone_dtype dtype = mixed ? (hone_dtype)hone_draw(&seed, HONE_F32, HONE_BF16) : usual;
        if (operand == X || (operand == Y && mixed))
            hone_set_operand(problem, operand, dtype, rank, shape);
        else if (operand != Y && hone_draw(&seed, 0, 3))
            hone_set_operand(problem, operand, dtype, 1, &shape[axis]);
    }
    hone_set_attr(problem, hone_real("eps", hone_draw(&seed, 0, 1) ? 1e-5 : 0.25));
}

static hone_status check(void *user, hone_problem *problem)
{
    int32_t rank = hone_operand(problem, X)->rank;
    return rank ? hn_norm_check(problem, rank - 1)
                : hone_reject(problem, "x is []; it must have an axis");
}

static void view(const hone_problem *problem, hn_rows *rows)
{
    int32_t last = hone_operand(problem, X)->rank - 1;
    hn_norm_view(problem, last, rows);
    rows->axes = 1U << last;
}

static void example(void *user, hone_problem *problem, uint64_t seed)
{
    int64_t shape[HONE_MAX_RANK];
    int32_t long_axis;
    int32_t rank = hn_draw_shape(&seed, shape, &long_axis);
    hn_norm_example(problem, rank, shape, rank - 1, seed);
}

#define NORM(op, formula)                                                                          \
    hone_status hone_##op(hone_runtime *runtime, const hone_tensor *x, const hone_tensor *weight,  \
                          const hone_tensor *bias, double eps, const hone_tensor *y,               \
                          HN_QUEUE_PARAMETERS)                                                     \
    {                                                                                              \
        const hone_tensor *tensors[] = {x, weight, bias, y};                                       \
        return HN_RUN(#op, tensors, (hone_attr[]){hone_real("eps", eps)}, 1);                      \
    }                                                                                              \
    const hone_operator hn_op_##op = {.size = sizeof(hone_operator),                               \
                                      .name = #op,                                                 \
                                      .operands = hn_norm_operands,                                \
                                      .attrs = attrs,                                              \
                                      .variants = hn_normalise_variants,                           \
                                      .check = check,                                              \
                                      .reference = hn_norm_reference,                              \
                                      .bucket = hn_normalise_bucket,                               \
                                      .generate = hn_norm_generate,                                \
                                      .example = example,                                          \
                                      .user = (void *)&(const hn_rows_operator){formula, view}}

NORM(rms_norm, ROWS_RMS);
NORM(layer_norm, ROWS_STANDARDISE);
