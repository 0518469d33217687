/* select_blocks by sorting, in double precision, and its inputs for trials and tests. */
#include "vsa.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static int by_block(const void *first, const void *second)
{
    const hn_scored_block *a = first;
    const hn_scored_block *b = second;
    return (a->block > b->block) - (a->block < b->block);
}

static int by_score(const void *first, const void *second)
{
    double a = ((const hn_scored_block *)first)->score;
    double b = ((const hn_scored_block *)second)->score;
    if (!isnan(a) != !isnan(b))
        return isnan(a) ? -1 : 1;
    if (a > b || a < b)
        return a > b ? -1 : 1;
    return by_block(first, second);
}

void hn_sort_by_score(hn_scored_block *blocks, int64_t count)
{
    qsort(blocks, (size_t)count, sizeof *blocks, by_score);
}

void hn_scores_to_weights(hn_scored_block *blocks, int64_t count)
{
    double highest = -DBL_MAX;
    for (int64_t at = 0; at < count; at++)
        highest = fmax(highest, blocks[at].score);
    double total = 0;
    for (int64_t at = 0; at < count; at++)
        total += exp(blocks[at].score - highest);
    for (int64_t at = 0; at < count; at++)
        blocks[at].score = total == 0 ? 0 : exp(blocks[at].score - highest) / total;
}

/* Reads the row that `index` lies in, without its empty blocks. Returns how many are left. */
static int64_t read_row(const hone_problem *problem, const hone_data *data, const int64_t *index,
                        hn_scored_block *row)
{
    const hone_tensor *scores = hone_operand(problem, HN_SELECT_SCORES);
    int64_t place[HONE_MAX_RANK];
    memcpy(place, index, sizeof place);
    int64_t count = 0;
    for (int64_t block = 0; block < scores->shape[scores->rank - 1]; block++) {
        place[scores->rank - 1] = block;
        if (hn_real_rows(problem, data, HN_SELECT_SIZES, block, 1) > 0)
            row[count++] = (hn_scored_block){hone_read(data, HN_SELECT_SCORES, place), block};
    }
    return count;
}

static void expect_blocks(const hone_problem *problem, hone_data *data, hn_scored_block *row)
{
    const hone_tensor *blocks = hone_operand(problem, HN_SELECT_BLOCKS);
    int32_t last = blocks->rank - 1;
    int64_t index[HONE_MAX_RANK] = {0};
    int64_t count = 0;
    hone_want_lines(data, HN_SELECT_BLOCKS, last);
    while (hone_next_output(data, HN_SELECT_BLOCKS, index)) {
        if (index[last] == 0) {
            count = read_row(problem, data, index, row);
            hn_sort_by_score(row, count);
            count = count < blocks->shape[last] ? count : blocks->shape[last];
            qsort(row, (size_t)count, sizeof *row, by_block);
        }
        hone_expect(data, index[last] < count ? (double)row[index[last]].block : -1, 0);
    }
}

static void expect_weights(const hone_problem *problem, hone_data *data, hn_scored_block *row)
{
    int32_t last = hone_operand(problem, HN_SELECT_WEIGHTS)->rank - 1;
    int64_t index[HONE_MAX_RANK] = {0};
    int64_t count = 0;
    int64_t next = 0;
    hone_want_lines(data, HN_SELECT_WEIGHTS, last);
    while (hone_next_output(data, HN_SELECT_WEIGHTS, index)) {
        if (index[last] == 0) {
            count = read_row(problem, data, index, row);
            hn_scores_to_weights(row, count);
            next = 0;
        }
        bool is_left_in = next < count && row[next].block == index[last];
        /* A NaN score spoils its whole row. */
        double weight = is_left_in ? row[next++].score : (count > 0 ? 0 * row[0].score : 0);
        double exponent = weight > 0 ? -log(weight) : 0;
        double roundings = 24 + 4 * exponent + 2 * sqrt((double)count);
        hone_expect(data, weight, roundings * HONE_EPSILON * weight + FLT_MIN);
    }
}

bool hn_select_reference(void *user, const hone_problem *problem, hone_data *data)
{
    const hone_tensor *scores = hone_operand(problem, HN_SELECT_SCORES);
    hn_scored_block *row = calloc((size_t)scores->shape[scores->rank - 1] + 1, sizeof *row);
    if (!row)
        return false;
    expect_blocks(problem, data, row);
    expect_weights(problem, data, row);
    free(row);
    return true;
}

/* The first and the last row get few distinct scores, so that their lists end in ties. */
void hn_select_generate(void *user, const hone_problem *problem, hone_data *data, uint64_t seed)
{
    const hone_tensor *scores = hone_operand(problem, HN_SELECT_SCORES);
    hn_generate_sizes(problem, data, HN_SELECT_SIZES, 1, &seed);
    if (hone_element_count(scores) == 0)
        return;

    int32_t last = scores->rank - 1;
    int64_t first_row[HONE_MAX_RANK] = {0};
    int64_t last_row[HONE_MAX_RANK];
    for (int32_t axis = 0; axis < last; axis++)
        last_row[axis] = scores->shape[axis] - 1;
    for (int64_t block = 0; block < scores->shape[last]; block++) {
        first_row[last] = last_row[last] = block;
        hone_write(data, HN_SELECT_SCORES, first_row, (double)hone_draw(&seed, -2, 2));
        hone_write(data, HN_SELECT_SCORES, last_row, (double)hone_draw(&seed, 95, 99));
    }
}

void hn_select_example(void *user, hone_problem *problem, uint64_t seed)
{
    int64_t shape[] = {hone_draw(&seed, 1, 2), 3, 0};
    shape[2] = hone_draw(&seed, 1, 200);
    hone_set_operand(problem, HN_SELECT_SCORES, HONE_F32, 3, shape);
    if (hone_draw(&seed, 0, 1))
        hone_set_operand(problem, HN_SELECT_SIZES, HONE_I32, 1, &shape[2]);
    hone_set_attr(problem, hone_int("topk", hone_draw(&seed, 1, shape[2] + 2)));
    hone_dtype dtype = (hone_dtype)hone_draw(&seed, HONE_F32, HONE_BF16);
    hone_set_attr(problem, hone_choice("weight_type", hone_dtype_name(dtype)));
}
