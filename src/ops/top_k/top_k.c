/* y = the indices of the k highest values along x's last axis, highest first. */
#include "ops/common/axes.h"
#include "ops/common/sizes.h"
#include "problem/builtin.h"
#include "variants.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

static const hone_operand_def operands[] = {HN_VALUES("x", 0, HONE_FLOAT_TYPES),
                                            HONE_OUTPUT("y", HONE_TYPE(HONE_I32)), HONE_END};
static const hone_attr_def attrs[] = {
    HONE_ATTR("k", HONE_ATTR_INT, HONE_ATTR_REQUIRED | HONE_ATTR_KEY_ROUNDED, 0), HONE_END};

static hone_status check(void *user, hone_problem *problem)
{
    hone_tensor y = *hone_operand(problem, X);
    int64_t k = hone_attr_int(problem, K);
    if (y.rank == 0 || y.shape[y.rank - 1] > INT32_MAX)
        return hone_reject(problem, "x is %s; it must have a last axis, of under 2^31",
                           hone_shape_text(&y).text);
    if (k < 0 || k > y.shape[y.rank - 1])
        return hone_reject(problem,
                           "k is %" PRId64 " and x is %s; it must be from 0 to x's last extent", k,
                           hone_shape_text(&y).text);
    y.shape[y.rank - 1] = k;
    y = hone_dense(NULL, HONE_I32, y.rank, y.shape);
    return hone_expect_output(problem, Y, &y);
}

/* As many comparisons as the reference's sort makes, so that its sample stays affordable. */
static void count_work(void *user, const hone_problem *problem, hone_work *work)
{
    const hone_tensor *x = hone_operand(problem, X);
    work->operations = (double)hone_element_count(x) * log2((double)x->shape[x->rank - 1] + 1);
}

typedef struct entry {
    double value;
    int64_t index;
} entry;

static int compare_entries(const void *one, const void *other)
{
    const entry *a = one, *b = other;
    if (!isnan(a->value) != !isnan(b->value))
        return isnan(a->value) ? -1 : 1;
    return a->value > b->value ? -1 : a->value < b->value ? 1 : a->index < b->index ? -1 : 1;
}

/* Leaves the line's best k at the start of `best`, which has room for more. */
static void select_best(const hone_data *data, const hone_tensor *x, int64_t *index, int64_t k,
                        entry *best, int64_t room)
{
    int32_t last = x->rank - 1;
    int64_t count = 0;
    for (index[last] = 0; index[last] < x->shape[last]; index[last]++) {
        best[count++] = (entry){hone_read(data, X, index), index[last]};
        if (count == room || index[last] == x->shape[last] - 1) {
            qsort(best, (size_t)count, sizeof *best, compare_entries);
            count = k;
        }
    }
}

static bool reference(void *user, const hone_problem *problem, hone_data *data)
{
    const hone_tensor *x = hone_operand(problem, X);
    int64_t k = hone_attr_int(problem, K), room = k + k / 4 + 256;
    entry *best = calloc((size_t)room, sizeof *best);
    if (!best)
        return false;
    hone_want_lines(data, Y, x->rank - 1);
    int64_t index[HONE_MAX_RANK];
    while (hone_next_output(data, Y, index)) {
        int64_t place = index[x->rank - 1];
        if (place == 0)
            select_best(data, x, index, k, best, room);
        hone_expect(data, (double)best[place].index, 0);
    }
    free(best);
    return true;
}

/* By turns, a line's highest value comes last, comes first, is in both places, or is NaN. */
static void generate(void *user, const hone_problem *problem, hone_data *data, uint64_t seed)
{
    enum { MOST_PLANTED_LINES = 2048 };
    const hone_tensor *x = hone_operand(problem, X);
    int32_t last = x->rank - 1;
    int64_t lines = hone_element_count(x) / hn_max(x->shape[last], 1);
    for (int64_t turn = 0; turn < hn_min(lines, MOST_PLANTED_LINES); turn++) {
        int64_t index[HONE_MAX_RANK] = {0};
        hn_locate(x, ~(1U << last), hn_from_both_ends(turn, lines), index);
        if (turn % 4 == 1 || turn % 4 == 2)
            hone_write(data, X, index, 2);
        index[last] = x->shape[last] - 1;
        if (turn % 4 != 1)
            hone_write(data, X, index, turn % 4 == 3 ? NAN : 2);
    }
}

static void example(void *user, hone_problem *problem, uint64_t seed)
{
    int64_t shape[] = {hone_draw(&seed, 1, 2), hone_draw(&seed, 1, 4),
                       hone_draw(&seed, 1, 12 << hone_draw(&seed, 0, 7))};
    int32_t rank = (int32_t)hone_draw(&seed, 1, 3);
    hone_set_operand(problem, X, (hone_dtype)hone_draw(&seed, HONE_F32, HONE_BF16), rank,
                     shape + 3 - rank);
    hone_set_attr(
        problem, hone_int("k", hone_draw(&seed, 1,
                                         hone_draw(&seed, 0, 1) ? shape[2] : hn_min(shape[2], 8))));
}

const hone_operator hn_op_top_k = {
    .size = sizeof(hone_operator),
    .name = "top_k",
    .operands = operands,
    .attrs = attrs,
    .variants = hn_top_k_variants,
    .check = check,
    .reference = reference,
    .bucket = hn_top_k_bucket,
    .work = count_work,
    .generate = generate,
    .example = example,
};

hone_status hone_top_k(hone_runtime *runtime, const hone_tensor *x, int64_t k, const hone_tensor *y,
                       HN_QUEUE_PARAMETERS)
{
    const hone_tensor *tensors[] = {x, y};
    return HN_RUN("top_k", tensors, (hone_attr[]){hone_int("k", k)}, 1);
}
