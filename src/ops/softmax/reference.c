/* softmax's right answers, and inputs that make mistakes show. */
#include "softmax.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

enum { FEWEST_PLANTED_ELEMENTS = 32, MOST_PLANTED_LINES = 2048 };

/* Roundings in the sum: some for each level of merging, and some for the exponentials. Each unit of
 * distance from the peak adds more, since an exponential magnifies the error of its argument. */
#define FIXED_ROUNDINGS 32.0
#define ROUNDINGS_PER_LEVEL 3.0
#define ROUNDINGS_PER_DISTANCE 3.0
#define INPUT_RANGE 4.0

typedef struct line_summary {
    double peak;
    double sum;
    double roundings;
} line_summary;

static line_summary summarise(const double *line, int64_t length)
{
    line_summary all = {.peak = -INFINITY};
    for (int64_t i = 0; i < length; i++)
        all.peak = line[i] > all.peak ? line[i] : all.peak;
    for (int64_t i = 0; i < length; i++)
        all.sum += exp(line[i] - all.peak);
    all.roundings = FIXED_ROUNDINGS + ROUNDINGS_PER_LEVEL * log2((double)length);
    return all;
}

static void expect_element(hone_data *data, bool is_log, double x, const line_summary *all)
{
    double distance = all->peak - x;
    double value = is_log ? -distance - log(all->sum) : exp(-distance) / all->sum;
    double error = (all->roundings + ROUNDINGS_PER_DISTANCE * distance) * HONE_EPSILON;
    /* Devices may flush what is below FLT_MIN. */
    double allowed = is_log ? error : error * value + FLT_MIN;
    hone_expect(data, value, isfinite(allowed) ? allowed : 0);
}

bool hn_softmax_reference(void *user, const hone_problem *problem, hone_data *data)
{
    const hone_tensor *x = hone_operand(problem, SOFTMAX_X);
    int32_t axis = hn_softmax_axis(problem);
    int64_t length = x->rank > 0 ? x->shape[axis] : 1;
    if (hone_element_count(x) == 0)
        return true;
    double *line = malloc((size_t)length * sizeof *line);
    if (!line)
        return false;

    int64_t index[HONE_MAX_RANK] = {0};
    line_summary all = {0};
    if (length > 1)
        hone_want_lines(data, SOFTMAX_Y, axis);
    for (int64_t at = 0; hone_next_output(data, SOFTMAX_Y, index); at = (at + 1) % length) {
        if (length == 1)
            line[0] = hone_read(data, SOFTMAX_X, index);
        else if (at == 0)
            hone_read_line(data, SOFTMAX_X, index, axis, length, line);
        if (at == 0)
            all = summarise(line, length);
        expect_element(data, hn_softmax_is_log(user), line[at], &all);
    }
    free(line);
    return true;
}

/* A line's first and last elements each get a good share of its sum, so that a kernel that leaves
 * one out gets the whole line wrong. The other elements keep enough that they count too. */
void hn_softmax_generate(void *user, const hone_problem *problem, hone_data *data, uint64_t seed)
{
    const hone_tensor *x = hone_operand(problem, SOFTMAX_X);
    int32_t axis = hn_softmax_axis(problem);
    hone_fill_uniform(data, SOFTMAX_X, -INPUT_RANGE, INPUT_RANGE);
    if (x->rank == 0 || x->shape[axis] < FEWEST_PLANTED_ELEMENTS)
        return;

    int64_t lines = hone_element_count(x) / x->shape[axis];
    double heavy = log((double)x->shape[axis]) + 1;
    for (int64_t turn = 0; turn < hn_min(lines, MOST_PLANTED_LINES); turn++) {
        int64_t index[HONE_MAX_RANK] = {0};
        hn_locate(x, ~(1U << axis), hn_from_both_ends(turn, lines), index);
        hone_write(data, SOFTMAX_X, index, heavy);
        index[axis] = x->shape[axis] - 1;
        hone_write(data, SOFTMAX_X, index, heavy + 0.5);
    }
}

void hn_softmax_example(void *user, hone_problem *problem, uint64_t seed)
{
    static const hone_dtype types[] = {HONE_F32, HONE_F16, HONE_BF16};
    int64_t shape[HONE_MAX_RANK];
    int32_t long_axis;
    int32_t rank = hn_draw_shape(&seed, shape, &long_axis);
    hone_set_operand(problem, SOFTMAX_X, types[hone_draw(&seed, 0, 2)], rank, shape);
    int64_t axis = hone_draw(&seed, 0, 2) ? long_axis : hone_draw(&seed, -rank, rank - 1);
    hone_set_attr(problem, hone_int("axis", axis));
}
