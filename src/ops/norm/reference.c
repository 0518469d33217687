/* The right answers of the norms and of fused_norm, and inputs that make mistakes show. They work
 * on the operator's own view. */
#include "norm.h"

#include "base/element.h"
#include "engines/rows/line.h"
#include "ops/common/axes.h"
#include "problem/tensor.h"

#include <math.h>
#include <string.h>

enum { MOST_PLANTED_LINES = 2048 };

typedef struct lines {
    hn_rows rows;
    const void *memory[ROWS_VIEWS];
} lines;

static void view_lines(const hone_problem *problem, const hone_data *data, lines *all)
{
    static const int operands[ROWS_VIEWS] = {X, Y, WEIGHT, BIAS};
    hn_rows_analyse(problem, &all->rows);
    for (int view = 0; view < ROWS_VIEWS; view++) {
        all->memory[view] = hone_host_memory(data, operands[view]);
        all->rows.views[view].offset = 0;
    }
}

/* At a row-major position. */
static int64_t position_in(const lines *all, int view, int64_t flat)
{
    int64_t index[HONE_MAX_RANK];
    hn_locate(&all->rows.views[view], ~0U, flat, index);
    return hn_position(&all->rows.views[view], index);
}

static double element(const lines *all, int view, const int64_t *index, double absent)
{
    const hone_tensor *tensor = &all->rows.views[view];
    return tensor->dtype
               ? hn_load_element(all->memory[view], tensor->dtype, hn_position(tensor, index))
               : absent;
}

static hn_bounded evaluate(const lines *all, const int64_t *index, bool after, hn_bounded x)
{
    const float *scalars = all->rows.scalars;
    const double others[] = {element(all, ROWS_WEIGHT, index, 0),
                             element(all, ROWS_BIAS, index, 0),
                             scalars[0],
                             scalars[1],
                             scalars[2],
                             after};
    hn_bounded values[7] = {x};
    for (int name = 1; name < 7; name++)
        values[name].value = others[name - 1];
    return hn_evaluate(all->rows.expression, values);
}

static hn_bounded input_at(const lines *all, const int64_t *index)
{
    const hn_bounded x = {element(all, ROWS_X, index, 0), 0};
    return all->rows.expression ? evaluate(all, index, false, x) : x;
}

static hn_bounded output_at(const lines *all, const int64_t *index, hn_bounded normal)
{
    if (all->rows.expression)
        return evaluate(all, index, true, normal);
    const double weight = element(all, ROWS_WEIGHT, index, 1);
    const double value = normal.value * weight + element(all, ROWS_BIAS, index, 0);
    const double error = normal.error * fabs(weight) + HONE_EPSILON * fabs(value);
    return (hn_bounded){value, isfinite(error) ? error : 0};
}

bool hn_norm_reference(void *user, const hone_problem *problem, hone_data *data)
{
    const hone_tensor *y = hone_operand(problem, Y);
    lines all;
    view_lines(problem, data, &all);
    const hone_tensor *view = &all.rows.views[ROWS_X];
    const uint32_t axes = all.rows.axes;
    hone_want_lines(data, Y, axes & (axes - 1) ? -1 : __builtin_ctz(axes));
    hn_line_summary line;
    int64_t index[HONE_MAX_RANK], summarised[HONE_MAX_RANK] = {-1};
    while (hone_next_output(data, Y, index)) {
        int64_t flat = 0, place[HONE_MAX_RANK] = {0}, member[HONE_MAX_RANK];
        for (int32_t axis = 0; axis < y->rank; axis++)
            flat = flat * y->shape[axis] + index[axis];
        hn_locate(view, ~0U, flat, place);
        memcpy(member, place, sizeof member);
        hn_locate(view, axes, 0, member);
        if (memcmp(member, summarised, sizeof member) != 0) {
            memcpy(summarised, member, sizeof member);
            line = hn_start_line(all.rows.formula, hone_attr_real(problem, EPS));
            for (int64_t at = 0; at < all.rows.length; at++) {
                hn_locate(view, axes, at, member);
                hn_add_to_line(&line, input_at(&all, member));
            }
        }
        const hn_bounded result =
            output_at(&all, place, hn_normalised(&line, input_at(&all, place)));
        hone_expect(data, isinf(result.error) ? 0 : result.value, result.error);
    }
    return true;
}

/* Lines are off centre, and their first and last elements each hold a good share of the variance,
 * so that a kernel that leaves one out gets the whole line wrong. */
void hn_norm_generate(void *user, const hone_problem *problem, hone_data *data, uint64_t seed)
{
    lines all;
    view_lines(problem, data, &all);
    hone_fill_uniform(data, X, -1, 3);
    int64_t length = all.rows.length;
    double heavy = fmin(sqrt((double)length), 1024);
    for (int64_t turn = 0; length > 2 && turn < hn_min(all.rows.lines, MOST_PLANTED_LINES);
         turn++) {
        int64_t first = hn_from_both_ends(turn, all.rows.lines) * length;
        double share = (double)hone_draw(&seed, 50, 100) / 100;
        hn_store_element(hone_host_memory(data, X), all.rows.dtype,
                         position_in(&all, ROWS_X, first), heavy * share);
        hn_store_element(hone_host_memory(data, X), all.rows.dtype,
                         position_in(&all, ROWS_X, first + length - 1), -heavy / share);
    }
}
