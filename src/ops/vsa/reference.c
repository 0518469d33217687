/* Video sparse attention in double precision, a row at a time, and its error bound. */
#include "../common/sizes.h"
#include "vsa.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

typedef struct reference {
    const hone_problem *problem;
    hone_data *data;
    hn_vsa vsa;
    int64_t depth;
    int64_t value_depth;

    /* For each key head, once it is needed: each block's means of k, and then those of v. */
    hn_estimate **means;
    int64_t key_head_count;

    /* Of the current query block. The arrays have room for every key block. */
    int64_t query_block; /* counted through all heads */
    hn_scored_block *order;
    double *score_errors;
    hn_key_range *chosen;
    int64_t chosen_count;
    bool is_ambiguous;
    hn_estimate coarse[HN_ATTENTION_MAX_SPARSE_DEPTH];
} reference;

static int64_t real_rows(const reference *state, int sizes, int64_t block)
{
    return hn_real_rows(state->problem, state->data, sizes, block, state->vsa.block);
}

/* `block` is a batch, a head and a block. */
static void average_block(const reference *state, int operand, const int64_t *block,
                          hn_estimate *means)
{
    int64_t columns = operand == HN_ATTENTION_V ? state->value_depth : state->depth;
    int sizes = operand == HN_ATTENTION_Q ? HN_VSA_Q_SIZES : HN_VSA_KV_SIZES;
    int64_t rows = real_rows(state, sizes, block[2]);
    double share = 1 / (double)hn_max(rows, 1);
    double values[HN_ATTENTION_MAX_SPARSE_DEPTH];
    for (int64_t row = 0; row < rows; row++) {
        int64_t index[] = {block[0], block[1], block[2] * state->vsa.block + row, 0};
        hone_read_line(state->data, operand, index, HN_AXIS_COLUMN, columns, values);
        for (int64_t column = 0; column < columns; column++) {
            means[column].value += values[column] * share;
            means[column].error += fabs(values[column]) * share * 8 * HONE_EPSILON;
        }
    }
}

/* NULL if out of memory. */
static const hn_estimate *means_of_head(reference *state, int64_t batch, int64_t key_head)
{
    hn_estimate **means = &state->means[batch * state->vsa.k->shape[HN_AXIS_HEAD] + key_head];
    int64_t columns = state->depth + state->value_depth;
    if (*means)
        return *means;
    *means = calloc((size_t)(state->vsa.key_blocks * columns) + 1, sizeof **means);
    for (int64_t block = 0; *means && block < state->vsa.key_blocks; block++) {
        int64_t index[] = {batch, key_head, block};
        average_block(state, HN_ATTENTION_K, index, *means + block * columns);
        average_block(state, HN_ATTENTION_V, index, *means + block * columns + state->depth);
    }
    return *means;
}

/* Fills `order` with the blocks that are not empty, best first, and returns their number. */
static int64_t score_blocks(reference *state, const hn_estimate *query, const hn_estimate *means)
{
    double summing = (4 + sqrt((double)state->depth)) * HONE_EPSILON;
    int64_t count = 0;
    for (int64_t block = 0; block < state->vsa.key_blocks; block++) {
        const hn_estimate *key = means + block * (state->depth + state->value_depth);
        hn_estimate score = {0, 0};
        for (int64_t column = 0; column < state->depth; column++) {
            double term = query[column].value * key[column].value;
            score.value += term;
            score.error += summing * fabs(term) + query[column].error * fabs(key[column].value) +
                           key[column].error * fabs(query[column].value);
        }
        state->score_errors[block] = score.error * state->vsa.scale;
        if (real_rows(state, HN_VSA_KV_SIZES, block) > 0)
            state->order[count++] = (hn_scored_block){score.value * state->vsa.scale, block};
    }
    hn_sort_by_score(state->order, count);
    return count;
}

/* True if rounding could swap a chosen block with another. Exact ties come from equal blocks,
 * which score alike at any precision. */
static bool choice_is_ambiguous(const reference *state, int64_t count)
{
    for (const hn_scored_block *in = state->order; in < state->order + state->chosen_count; in++) {
        for (int64_t at = state->chosen_count; at < count; at++) {
            const hn_scored_block *out = &state->order[at];
            double gap = in->score - out->score;
            if (gap > 0 && gap <= state->score_errors[in->block] + state->score_errors[out->block])
                return true;
        }
    }
    return false;
}

static double rounding_of(hone_dtype dtype)
{
    if (dtype == HONE_F32)
        return HONE_EPSILON;
    return dtype == HONE_F16 ? 0x1p-11 : 0x1p-8;
}

/* What is lost when a tiny number is rounded to the type. */
static double underflow_of(hone_dtype dtype)
{
    return dtype == HONE_F16 ? 0x1p-25 : FLT_MIN;
}

/* `order` holds weights by now. They and the means of v are rounded to the type of y. */
static hn_estimate weigh_column(const reference *state, int64_t count, const hn_estimate *column)
{
    hone_dtype dtype = state->vsa.y->dtype;
    double relative = 2 * rounding_of(dtype) + (32 + 4 * sqrt((double)count)) * HONE_EPSILON;
    hn_estimate sum = {0, 2 * underflow_of(dtype)};
    double drift = 0;
    for (const hn_scored_block *block = state->order; block < state->order + count; block++) {
        hn_estimate mean = column[block->block * (state->depth + state->value_depth)];
        double weight = block->score;
        double score_error = state->score_errors[block->block];
        sum.value += weight * mean.value;
        sum.error += weight * (mean.error + fabs(mean.value) * (relative + score_error));
        sum.error += underflow_of(dtype) * fabs(mean.value);
        drift += weight * score_error;
    }
    sum.error += (drift + rounding_of(dtype)) * fabs(sum.value);
    return sum;
}

/* Steps 1 to 3 for the query block that holds a row. False if out of memory. */
static bool enter_block(reference *state, const int64_t *row)
{
    const hn_vsa *vsa = &state->vsa;
    int64_t block[] = {row[0], row[1], row[2] / vsa->block};
    int64_t number = (row[0] * vsa->y->shape[HN_AXIS_HEAD] + row[1]) * vsa->query_blocks + block[2];
    if (number == state->query_block)
        return true;
    const hn_estimate *means = means_of_head(state, row[0], row[1] / vsa->group);
    if (!means)
        return false;

    hn_estimate query[HN_ATTENTION_MAX_SPARSE_DEPTH] = {0};
    average_block(state, HN_ATTENTION_Q, block, query);
    int64_t count = score_blocks(state, query, means);
    state->query_block = number;
    state->chosen_count = hn_min(count, vsa->topk);
    state->is_ambiguous = choice_is_ambiguous(state, count);
    for (int64_t at = 0; at < state->chosen_count; at++) {
        int64_t chosen = state->order[at].block;
        state->chosen[at] =
            (hn_key_range){chosen * vsa->block, real_rows(state, HN_VSA_KV_SIZES, chosen)};
    }

    hn_scores_to_weights(state->order, count);
    for (int64_t column = 0; column < state->value_depth; column++)
        state->coarse[column] = weigh_column(state, count, means + state->depth + column);
    return true;
}

/* Steps 4 and 5. */
static void finish_row(const reference *state, const int64_t *row, hn_estimate *results)
{
    const hn_vsa *vsa = &state->vsa;
    hn_attention attention = {.q = vsa->q, .k = vsa->k, .v = vsa->v, .y = vsa->y};
    attention.shape = (hn_attention_shape){.group = (int32_t)vsa->group,
                                           .depth = (int32_t)state->depth,
                                           .value_depth = (int32_t)state->value_depth,
                                           .scale = (float)vsa->scale};
    hn_attention_row(&attention, state->data, row, state->chosen, state->chosen_count, results);

    for (int64_t column = 0; column < state->value_depth; column++) {
        int64_t index[] = {row[0], row[1], row[2], column};
        double gate = vsa->gate ? hone_read(state->data, HN_VSA_GATE, index) : 1;
        hn_estimate coarse = state->coarse[column];
        double stored = (rounding_of(vsa->y->dtype) + HONE_EPSILON) * fabs(results[column].value);
        results[column].value += gate * coarse.value;
        results[column].error += stored + underflow_of(vsa->y->dtype) + fabs(gate) * coarse.error;
        /* Either choice is right, so only a finite result can be asked for. */
        if (state->is_ambiguous)
            results[column].error = FLT_MAX;
    }
}

static bool expect_rows(reference *state)
{
    hn_estimate results[HN_ATTENTION_MAX_SPARSE_DEPTH] = {0};
    int64_t index[HONE_MAX_RANK];
    bool is_real = false;
    hone_want_lines(state->data, HN_VSA_Y, HN_AXIS_COLUMN);
    while (hone_next_output(state->data, HN_VSA_Y, index)) {
        if (index[HN_AXIS_COLUMN] == 0) {
            int64_t block = index[HN_AXIS_ROW] / state->vsa.block;
            int64_t within = index[HN_AXIS_ROW] % state->vsa.block;
            is_real = within < real_rows(state, HN_VSA_Q_SIZES, block);
            if (is_real && !enter_block(state, index))
                return false;
            if (is_real)
                finish_row(state, index, results);
        }
        hn_estimate result = is_real ? results[index[HN_AXIS_COLUMN]] : (hn_estimate){0, 0};
        hone_expect(state->data, result.value, result.error);
    }
    return true;
}

bool hn_vsa_reference(void *user, const hone_problem *problem, hone_data *data)
{
    reference state = {
        .problem = problem, .data = data, .vsa = hn_vsa_of(problem), .query_block = -1};
    size_t blocks = (size_t)state.vsa.key_blocks + 1;
    state.depth = state.vsa.k->shape[HN_AXIS_COLUMN];
    state.value_depth = state.vsa.v->shape[HN_AXIS_COLUMN];
    state.key_head_count = state.vsa.k->shape[HN_AXIS_BATCH] * state.vsa.k->shape[HN_AXIS_HEAD];
    state.means = calloc((size_t)state.key_head_count + 1, sizeof *state.means);
    state.order = calloc(blocks, sizeof *state.order);
    state.score_errors = calloc(blocks, sizeof *state.score_errors);
    state.chosen = calloc(blocks, sizeof *state.chosen);

    bool done =
        state.means && state.order && state.score_errors && state.chosen && expect_rows(&state);
    for (int64_t head = 0; state.means && head < state.key_head_count; head++)
        free(state.means[head]);
    free(state.means);
    free(state.order);
    free(state.score_errors);
    free(state.chosen);
    return done;
}
