/* The reductions' right answers, and inputs that make mistakes show. */
#include "reference.h"

#include <math.h>
#include <string.h>

enum { CHUNK = 1024, FEWEST_PLANTED_TERMS = 32, MOST_PLANTED_OUTPUTS = 4096 };

/* Roundings allowed on top of a pairwise sum's: short serial runs, and the division of a mean. */
#define EXTRA_ROUNDINGS 12.0
/* Leaves room for a whole sum within f16's range. */
#define LARGEST_PLANT 8192.0

uint32_t hn_reduced_axes(const hone_problem *problem)
{
    int32_t rank = hone_operand(problem, X)->rank;
    const int64_t *axes;
    int32_t count = hone_attr_ints(problem, AXIS, &axes);
    uint32_t mask = count == 0 ? (1U << rank) - 1 : 0;
    for (int32_t i = 0; i < count && rank > 0; i++)
        mask |= 1U << (axes[i] < 0 ? axes[i] + rank : axes[i]);
    return mask;
}

/* Counts through the axes in `mask`, the last fastest. False once the index is back at zero. */
static bool advance(const hone_tensor *x, uint32_t mask, int64_t *index)
{
    for (int32_t axis = x->rank - 1; axis >= 0; axis--) {
        if (!(mask >> axis & 1))
            continue;
        if (++index[axis] < x->shape[axis])
            return true;
        index[axis] = 0;
    }
    return false;
}

static int64_t count_over(const hone_tensor *x, uint32_t mask)
{
    int64_t count = 1;
    for (int32_t axis = 0; axis < x->rank; axis++)
        count *= mask >> axis & 1 ? x->shape[axis] : 1;
    return count;
}

typedef struct summary {
    double sum;
    double magnitude;
    int64_t whole_sum; /* a double would round a long sum of integers more than once */
    double best;
    int64_t best_at;
    int64_t count;
} summary;

static void take_terms(summary *so_far, int formula, bool are_whole, const double *terms,
                       int64_t count)
{
    summary all = *so_far;
    double sign = formula == ROWS_MIN || formula == ROWS_ARGMIN ? -1 : 1;
    for (int64_t i = 0; i < count; i++, all.count++) {
        if (hn_rows_adds(formula)) {
            all.sum += terms[i];
            all.magnitude += fabs(terms[i]);
            all.whole_sum += are_whole ? (int64_t)terms[i] : 0;
        } else if (all.count == 0 || (!(sign * terms[i] <= sign * all.best) && !isnan(all.best))) {
            all.best = terms[i];
            all.best_at = all.count;
        }
    }
    *so_far = all;
}

/* Visits one output's terms in row-major order, a line at a time. */
static summary summarise(int formula, const hone_problem *problem, const hone_data *data,
                         int64_t *index)
{
    const hone_tensor *x = hone_operand(problem, X);
    uint32_t mask = hn_reduced_axes(problem);
    bool are_whole = x->dtype == HONE_I32;
    summary all = {0};
    double terms[CHUNK];
    if (x->rank == 0) {
        terms[0] = hone_read(data, X, index);
        take_terms(&all, formula, are_whole, terms, 1);
    }
    if (x->rank == 0 || count_over(x, mask) == 0)
        return all;

    int32_t line = 31 - __builtin_clz(mask);
    do {
        for (index[line] = 0; index[line] < x->shape[line]; index[line] += CHUNK) {
            int64_t count = hn_min(CHUNK, x->shape[line] - index[line]);
            hone_read_line(data, X, index, line, count, terms);
            take_terms(&all, formula, are_whole, terms, count);
        }
    } while (advance(x, mask & ~(1U << line), index));
    return all;
}

static void expect_sum(hone_data *data, const summary *all, double divisor)
{
    double roundings = EXTRA_ROUNDINGS + log2((double)all->count + 1);
    double allowed = roundings * HONE_EPSILON * all->magnitude / divisor;
    hone_expect(data, all->sum / divisor, isfinite(allowed) ? allowed : 0);
}

bool hn_reduce_reference(void *user, const hone_problem *problem, hone_data *data)
{
    int formula = hn_rows_formula(user);
    int64_t output[HONE_MAX_RANK] = {0};
    while (hone_next_output(data, Y, output)) {
        int64_t index[HONE_MAX_RANK];
        memcpy(index, output, sizeof index);
        summary all = summarise(formula, problem, data, index);
        if (!hn_rows_adds(formula))
            hone_expect(data, hn_rows_is_arg(formula) ? (double)all.best_at : all.best, 0);
        else if (hone_operand(problem, X)->dtype == HONE_I32)
            hone_expect(data, (double)all.whole_sum, 0);
        else
            expect_sum(data, &all, formula == ROWS_MEAN ? (double)all.count : 1);
    }
    return true;
}

typedef struct planter {
    hone_data *data;
    const hone_tensor *x;
    uint32_t mask;
    int64_t terms;
    int64_t index[HONE_MAX_RANK];
} planter;

static void plant(planter *plants, int64_t term, double value)
{
    hn_locate(plants->x, plants->mask, term, plants->index);
    hone_write(plants->data, X, plants->index, value);
}

/* As large as the rest of the sum, so neither rounding nor the allowed error can hide one. */
static void plant_ends(planter *plants)
{
    double size = fmin(sqrt((double)plants->terms), LARGEST_PLANT);
    plant(plants, 0, size);
    plant(plants, plants->terms - 1, -1.5 * size);
}

/* By turns: the extreme comes last, comes first, is tied, or lies where chance put it. */
static void plant_extreme(planter *plants, int64_t turn, double extreme, uint64_t *seed)
{
    if (turn % 4 == 0 || turn % 4 == 2)
        plant(plants, plants->terms - 1, extreme);
    if (turn % 4 == 1)
        plant(plants, 0, extreme);
    if (turn % 4 == 2)
        plant(plants, hone_draw(seed, 0, plants->terms - 2), extreme);
}

void hn_reduce_generate(void *user, const hone_problem *problem, hone_data *data, uint64_t seed)
{
    int formula = hn_rows_formula(user);
    const hone_tensor *x = hone_operand(problem, X);
    if (hone_element_count(x) == 0)
        return;
    if (x->dtype == HONE_I32)
        hone_fill_uniform(data, X, -2e9, 2e9);

    planter plants = {.data = data, .x = x, .mask = hn_reduced_axes(problem)};
    plants.terms = count_over(x, plants.mask);
    if (plants.terms < FEWEST_PLANTED_TERMS)
        return;

    double extreme = x->dtype == HONE_I32 ? INT32_MAX : 2;
    if (formula == ROWS_MIN || formula == ROWS_ARGMIN)
        extreme = -extreme;
    int64_t outputs = count_over(x, ~plants.mask);
    for (int64_t turn = 0; turn < hn_min(outputs, MOST_PLANTED_OUTPUTS); turn++) {
        hn_locate(x, ~plants.mask, hn_from_both_ends(turn, outputs), plants.index);
        if (hn_rows_adds(formula))
            plant_ends(&plants);
        else
            plant_extreme(&plants, turn, extreme, &seed);
    }
}

void hn_reduce_example(void *user, hone_problem *problem, uint64_t seed)
{
    static const hone_dtype types[] = {HONE_F32, HONE_F16, HONE_BF16, HONE_I32};
    int formula = hn_rows_formula(user);
    bool takes_integers = formula != ROWS_MEAN && !hn_rows_is_arg(formula);
    hone_dtype dtype = types[hone_draw(&seed, 0, takes_integers ? 3 : 2)];

    int64_t shape[HONE_MAX_RANK];
    int32_t long_axis;
    int32_t rank = hn_draw_shape(&seed, shape, &long_axis);
    hone_set_operand(problem, X, dtype, rank, shape);

    int64_t axes[HONE_MAX_RANK];
    int32_t count = 0;
    for (int32_t axis = 0; axis < rank; axis++) {
        if (hone_draw(&seed, 0, 3) < (axis == long_axis ? 3 : 1))
            axes[count++] = hone_draw(&seed, 0, 1) ? axis : axis - rank;
    }
    if (count > 0)
        hone_set_attr(problem, hone_ints("axis", hn_rows_is_arg(formula) ? 1 : count, axes));
}
