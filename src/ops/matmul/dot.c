#include "dot.h"

#include "base/element.h"
#include "base/error.h"
#include "ops/common/views.h"

#include <math.h>

static int64_t extent_from_end(const hone_tensor *tensor, int32_t from_end)
{
    return from_end <= tensor->rank ? tensor->shape[tensor->rank - from_end] : 1;
}

bool hn_broadcast_batches(const hone_tensor *a, const hone_tensor *b, hone_tensor *y)
{
    y->rank = a->rank > b->rank ? a->rank : b->rank;
    for (int32_t from_end = 3; from_end <= y->rank; from_end++) {
        int64_t of_a = extent_from_end(a, from_end), of_b = extent_from_end(b, from_end);
        if (of_a != of_b && of_a != 1 && of_b != 1)
            return false;
        y->shape[y->rank - from_end] = of_a == 1 ? of_b : of_a;
    }
    return true;
}

hone_status hn_check_epilogue(const hone_problem *problem, int attr, int y_operand,
                              const hone_tensor *y)
{
    const hn_expression *epilogue = hn_attr_expression(problem, attr);
    for (int name = 1; hn_epilogue_names[name]; name++) {
        bool is_given = hone_operand(problem, y_operand + name) != NULL;
        HN_TRY(hn_check_extra(problem, y_operand + name, hn_epilogue_names[name], y));
        if (is_given && !epilogue)
            return hone_reject(problem, "%s is given, but there is no epilogue to read it",
                               hn_epilogue_names[name]);
        if (!is_given && epilogue && hn_expression_uses(epilogue, name))
            return hn_reject_missing_name(problem, attr, name);
    }
    return HONE_OK;
}

hone_status hn_precision_attr(const char *op, hone_precision precision, hone_attr *attr)
{
    if ((unsigned)precision > HONE_PRECISION_INT8)
        return hone_reject(NULL, "%s: precision is %d; it must be a hone_precision", op,
                           (int)precision);
    *attr = hone_choice("precision", hn_precision_names[precision]);
    return HONE_OK;
}

void hn_add_terms(const double *row, const double *column, int64_t count, hn_dot *dot)
{
    hn_dot running = *dot;
    for (int64_t i = 0; i < count; i++) {
        double term = row[i] * column[i];
        running.sum += term;
        running.magnitudes += fabs(term);
        running.peak = fabs(running.sum) > running.peak ? fabs(running.sum) : running.peak;
    }
    running.terms += (double)count;
    *dot = running;
}

void hn_add_error(double error, hn_dot *dot)
{
    dot->narrowing += error;
    dot->narrowing_squares += error * error;
}

void hn_add_narrowing(hone_dtype half, const double *narrowed, const double *other, int64_t count,
                      hn_dot *dot)
{
    double relative = hn_rounding_error(half, 1), least = hn_rounding_error(half, 0);
    for (int64_t i = 0; i < count; i++)
        hn_add_error((fabs(narrowed[i]) * relative + least) * fabs(other[i]), dot);
}

/* k roundings of a running sum wander by about sqrt(k) of them. Tensor cores truncate after every
 * few terms instead, and those errors all point one way. Narrowed inputs round either way, so their
 * worst case, which would hide a dropped tile, is allowed only for short sums. */
double hn_dot_error(const hn_dot *dot, bool on_tensor_cores)
{
    double of_peak = 2 * sqrt(dot->terms) + (on_tensor_cores ? dot->terms / 4 : 0);
    return HONE_EPSILON * (8 * dot->magnitudes + of_peak * dot->peak) +
           fmin(1.01 * dot->narrowing, 5 * sqrt(dot->narrowing_squares) + fabs(dot->drift));
}

void hn_expect_epilogue(const hone_problem *problem, hone_data *data, const hn_expression *epilogue,
                        int y_operand, const int64_t *index, hn_bounded x)
{
    hn_bounded values[3] = {{x.value, isfinite(x.value) ? x.error : 0}};
    for (int name = 1; hn_epilogue_names[name]; name++)
        if (hone_operand(problem, y_operand + name))
            values[name].value =
                hn_read_broadcast(problem, data, y_operand + name, y_operand, index);
    hn_bounded y = epilogue ? hn_evaluate(epilogue, values) : values[0];
    hone_expect(data, y.value, y.error);
}

void hn_draw_extra(hone_problem *problem, int extra, hone_dtype dtype, int64_t m, int64_t n,
                   uint64_t *seed)
{
    int64_t rows = hone_draw(seed, 0, 1) ? m : 1;
    hone_set_operand(problem, extra, dtype, 2, (int64_t[]){rows, hone_draw(seed, 0, 3) ? n : 1});
}

void hn_draw_epilogue(hone_problem *problem, int y_operand, const hone_dtype *dtypes, int64_t m,
                      int64_t n, uint64_t *seed)
{
    static const char *const epilogues[] = {"relu(x)", "gelu(x + d)", "silu(x) * d - e"};
    if (hone_draw(seed, 0, 2) != 0)
        return;
    int64_t extras = hone_draw(seed, 0, 2);
    hone_set_attr(problem, hone_text("epilogue", epilogues[extras]));
    for (int extra = 0; extra < extras; extra++)
        hn_draw_extra(problem, y_operand + 1 + extra, dtypes[extra], m, n, seed);
}
