/* The norms' right answers, and inputs that make mistakes show. They work on the operator's own
 * view, in which the axes of a line are the last ones. */
#include "norm.h"

#include "base/element.h"
#include "ops/common/axes.h"
#include "problem/tensor.h"

#include <math.h>

enum { MOST_PLANTED_LINES = 2048 };

/* Roundings in a sum: some in a row, and some for each level of merging. */
#define FIXED_ROUNDINGS 24.0
#define ROUNDINGS_PER_LEVEL 2.0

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

static double element(const lines *all, int view, int64_t flat, double absent)
{
    hone_dtype dtype = all->rows.views[view].dtype;
    return dtype ? hn_load_element(all->memory[view], dtype, position_in(all, view, flat)) : absent;
}

typedef struct moments {
    int64_t line;
    double mean;
    double mean_error;
    double scale;
    double roundings;
} moments;

static moments measure(const lines *all, int64_t line, double eps)
{
    int64_t length = all->rows.length;
    moments found = {.line = line,
                     .roundings = FIXED_ROUNDINGS + ROUNDINGS_PER_LEVEL * log2((double)length)};
    /* Welford's method, to read the line once. */
    double mean = 0, squares = 0, magnitude = 0;
    for (int64_t at = 0; at < length; at++) {
        double x = element(all, ROWS_X, line * length + at, 0);
        double distance = x - mean;
        mean += all->rows.formula == ROWS_STANDARDISE ? distance / (double)(at + 1) : 0;
        squares += distance * (x - mean);
        magnitude += fabs(x);
    }
    found.mean = mean;
    if (all->rows.formula == ROWS_STANDARDISE)
        found.mean_error = found.roundings * HONE_EPSILON * magnitude / (double)length;
    found.scale = 1 / sqrt(squares / (double)length + eps);
    return found;
}

bool hn_norm_reference(void *user, const hone_problem *problem, hone_data *data)
{
    const hone_tensor *y = hone_operand(problem, Y);
    lines all;
    view_lines(problem, data, &all);
    hone_want_lines(data, Y, -1);
    moments line = {.line = -1};
    int64_t index[HONE_MAX_RANK];
    while (hone_next_output(data, Y, index)) {
        int64_t flat = 0;
        for (int32_t axis = 0; axis < y->rank; axis++)
            flat = flat * y->shape[axis] + index[axis];
        if (flat / all.rows.length != line.line)
            line = measure(&all, flat / all.rows.length, hone_attr_real(problem, EPS));

        double normal = (element(&all, ROWS_X, flat, 0) - line.mean) * line.scale;
        double weight = element(&all, ROWS_WEIGHT, flat, 1);
        double value = normal * weight + element(&all, ROWS_BIAS, flat, 0);
        /* An error in the mean shifts the result, and changes the variance too. */
        double error = line.mean_error * line.scale * (1 + fabs(normal)) +
                       line.roundings * HONE_EPSILON * fabs(normal);
        error = error * fabs(weight) + HONE_EPSILON * fabs(value);
        hone_expect(data, value, isfinite(error) ? error : 0);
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
