/* Attention as problem.cl defines it, for any problem on any device.
 *
 * A work-item owns one row of y. It scores a tile of keys, rescales its sums if the highest score
 * rose (the online softmax), and adds the tile's weighted values. It has no knobs. */
#include "ops/attention/problem.cl"

#define KEY_TILE 64

static float product(const attention *p, const global q_element *query, const global element *key)
{
    float sum = 0;
    for (int column = 0; column < p->shape.depth; column++)
        sum += load_as(Q_TYPE, 1, query + column * p->shape.q.column) *
               load1(key + column * p->shape.k.column);
    return sum;
}

/* Returns the highest score. */
static float score_tile(const attention *p, int batch, int head, int row, key_tile tile,
                        float *scores)
{
    const global q_element *query = query_row(p, batch, head, row);
    const global element *keys = keys_of(p, batch, head);
    float highest = LOWEST_SCORE;
    for (int i = 0; i < tile.count; i++) {
        int key = tile.first + i;
        scores[i] = score_of(p, product(p, query, keys + key * p->shape.k.row));
        if (MASK_DTYPE)
            scores[i] =
                masked(scores[i], mask_row(p, batch, head, row), key * p->shape.mask.column);
        highest = fmax(highest, scores[i]);
    }
    return highest;
}

/* Turns scores into weights, and returns their sum. */
static float weigh_tile(key_tile tile, float *scores, float highest)
{
    float total = 0;
    for (int i = 0; i < tile.count; i++) {
        scores[i] = exp(scores[i] - highest);
        total += scores[i];
    }
    return total;
}

static float weighted_sum(const attention *p, const global element *column, key_tile tile,
                          const float *weights)
{
    float sum = 0;
    for (int i = 0; i < tile.count; i++)
        sum += weights[i] * load1(column + (tile.first + i) * p->shape.v.row);
    return sum;
}

static void attend_row(const attention *p, int batch, int head, int row)
{
    const global element *values = values_of(p, batch, head);
    float sums[HN_ATTENTION_MAX_VALUE_DEPTH];
    float weights[KEY_TILE];
    float highest = LOWEST_SCORE;
    float total = 0;
    for (int column = 0; column < p->shape.value_depth; column++)
        sums[column] = 0;

    key_walk walk = walk_keys(p, batch, head, row, row, 0, 1);
    key_tile tile = next_key_tile(p, &walk, KEY_TILE);
    for (; tile.count > 0; tile = next_key_tile(p, &walk, KEY_TILE)) {
        float raised = fmax(highest, score_tile(p, batch, head, row, tile, weights));
        float factor = exp(highest - raised);
        highest = raised;
        total = total * factor + weigh_tile(tile, weights, highest);
        for (int column = 0; column < p->shape.value_depth; column++)
            sums[column] = sums[column] * factor +
                           weighted_sum(p, values + column * p->shape.v.column, tile, weights);
    }

    global y_element *output = output_row(p, batch, head, row);
    float factor = normaliser(p, head, row, highest, total);
    for (int column = 0; column < p->shape.value_depth; column++)
        store_as(Y_TYPE, 1, output + column * p->shape.y.column, sums[column] * factor);
}

kernel void attention_plain(ATTENTION_PARAMETERS)
{
    attention problem = ATTENTION_FROM_PARAMETERS;
    long pair = get_global_id(0) / shape.queries;
    int row = get_global_id(0) % shape.queries;
    if (pair >= (long)shape.batches * shape.heads)
        return;
    enter_batch(&problem, pair / shape.heads);
    attend_row(&problem, pair / shape.heads, pair % shape.heads, row);
}
