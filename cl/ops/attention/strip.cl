/* The online softmax and the output of a strip: 16 query rows in a warp's accumulators.
 *
 * mma.sync and wgmma lay these out alike. Of each 8 columns a lane holds four values: two
 * neighbours in row lane / 4, which is its side 0, and the same two in side 1, eight rows down.
 *
 * The host defines KEY_TILE, VALUE_DEPTH (padded), Y_VECTORS (y takes 16-byte stores) and
 * PRESCALED (scores are scaled before the softmax; otherwise they stay bare products until one fma
 * makes them exponents). */
#include "lib/ptx/lanes.cl"
#include "ops/attention/merge.cl"
#include "ops/attention/order.cl"

#define SCORES (KEY_TILE / 2)
#define WEIGHT_WORDS (KEY_TILE / 4)
#define SUMS (VALUE_DEPTH / 2)

/* Weights are exp(score - highest), where `highest` need not be a row's very highest score: any
 * value will do that keeps them below this. Most tiles therefore skip the search for a maximum, and
 * the rescaling of the sums. Floating-point weights are as precise up here as near 1. */
#define WEIGHT_LIMIT (DTYPE == F16 ? 0x1p15f : 0x1p30f)

typedef struct {
    float highest[2];
    float total[2]; /* of this lane's weights */
    bool rising;    /* the last tile passed the limit, so the next may well do so too */
} strip_state;

INLINE int side_of(int i)
{
    return i / 2 % 2;
}

/* Counted from the lane's first column. */
INLINE int column_of(int i)
{
    return i / 4 * 8 + i % 2;
}

INLINE int first_lane_column(void)
{
    return lane_index() % 4 * 2;
}

/* `strip` is the strip's first row within the tile. */
INLINE query_place place_of_side(const attention *p, query_tile tile, int strip, int side)
{
    return place_of_row(p, tile, strip + lane_index() / 4 + 8 * side);
}

INLINE strip_state empty_strip(void)
{
    strip_state state = {{LOWEST_SCORE, LOWEST_SCORE}, {0, 0}, true};
    return state;
}

INLINE void clear_sums(float *sums)
{
    UNROLLED
    for (int i = 0; i < SUMS; i++)
        sums[i] = 0;
}

/* ---- Softmax ---- */

/* Brings a score to the units of `highest`: natural with PRESCALED, and else powers of two. */
INLINE float score_unit(const attention *p)
{
    return PRESCALED ? 1 : p->shape.scale * M_LOG2E_F;
}

INLINE float lane_max(const float *scores, int side)
{
    float even = scores[2 * side];
    float odd = scores[2 * side + 1];
    UNROLLED
    for (int i = 4 + 2 * side; i < SCORES; i += 4) {
        even = fmax(even, scores[i]);
        odd = fmax(odd, scores[i + 1]);
    }
    return fmax(even, odd);
}

INLINE void raise_highest(warp_exchange exchange, const attention *p, strip_state *state,
                          const float *scores, float *sums)
{
    float factor[2];
    UNROLLED
    for (int side = 0; side < 2; side++) {
        float peak = quad_max(exchange, lane_max(scores, side)) * score_unit(p);
        float raised = fmax(state->highest[side], peak);
        factor[side] = fast_exp2((state->highest[side] - raised) * POWERS_OF_TWO);
        state->highest[side] = raised;
        state->total[side] *= factor[side];
    }
    UNROLLED
    for (int i = 0; i < SUMS; i++)
        sums[i] *= factor[side_of(i)];
    state->rising = subgroup_any(exchange, fmin(factor[0], factor[1]) * WEIGHT_LIMIT < 1);
}

INLINE float weight_of(const attention *p, const strip_state *state, const float *scores, int i)
{
    float exponent = fma(scores[i], score_unit(p), -state->highest[side_of(i)]);
    return fast_exp2(exponent * POWERS_OF_TWO);
}

/* Gives the lane's sum of weights for each side. */
INLINE float2 make_weights(const attention *p, const strip_state *state, const float *scores,
                           uint *weights)
{
    float added[2];
    UNROLLED
    for (int word = 0; word < WEIGHT_WORDS; word++) {
        float first = weight_of(p, state, scores, 2 * word);
        float second = weight_of(p, state, scores, 2 * word + 1);
        weights[word] = pack_pair(first, second);
        added[word % 2] = word < 2 ? first + second : added[word % 2] + (first + second);
    }
    return (float2)(added[0], added[1]);
}

/* Each four words of `weights` are the left operand of the product with 16 keys' values. The sums
 * must hold all earlier tiles. If the weights come out too large, they are made a second time. */
INLINE void weigh_strip(warp_exchange exchange, const attention *p, strip_state *state,
                        const float *scores, uint *weights, float *sums)
{
    float2 added = 0;
    bool raise = state->rising;
    if (!raise) {
        added = make_weights(p, state, scores, weights);
        raise = subgroup_any(exchange, fmax(added.x, added.y) > WEIGHT_LIMIT);
    }
    if (raise) {
        raise_highest(exchange, p, state, scores, sums);
        added = make_weights(p, state, scores, weights);
    }
    state->total[0] += added.x;
    state->total[1] += added.y;
}

/* ---- Output ---- */

INLINE void store_eight(const attention *p, global ushort *row, int column, const uint *words)
{
#if Y_VECTORS
    if (column < p->shape.value_depth)
        *(global uint4 *)(row + column) = (uint4)(words[0], words[1], words[2], words[3]);
#else
    UNROLLED
    for (int i = 0; i < 8; i++)
        if (column + i < p->shape.value_depth)
            row[(column + i) * p->shape.y.column] = words[i / 2] >> i % 2 * 16;
#endif
}

/* Of each 16 columns, a quad's lanes trade their pairs for eight neighbours of one side. */
INLINE void store_strip(warp_exchange exchange, const attention *p, query_tile tile, int strip,
                        strip_state state, const float *sums)
{
    float factor[2];
    UNROLLED
    for (int side = 0; side < 2; side++) {
        float total = quad_sum(exchange, state.total[side]);
        factor[side] = total == 0 ? 0 : native_recip(total);
    }

    query_place place = place_of_side(p, tile, strip, lane_index() % 2);
    global ushort *row = (global ushort *)output_row(p, tile.batch, place.head, place.query);
    UNROLLED
    for (int column = 0; column < VALUE_DEPTH; column += 16) {
        const float *eight = sums + column / 2;
        uint words[4];
        UNROLLED
        for (int i = 0; i < 4; i++)
            words[i] = pack_pair(eight[2 * i] * factor[i % 2], eight[2 * i + 1] * factor[i % 2]);
        quad_transpose(exchange, words);
        if (place.query < p->shape.queries)
            store_eight(p, row, column + lane_index() / 2 % 2 * 8, words);
    }
}

#if SPLIT
/* In place of store_strip, for one of the parts that merge.cl joins. */
INLINE void store_shares(warp_exchange exchange, const attention *p, query_tile tile, int strip,
                         strip_state state, const float *sums, global float *shares, int part,
                         int parts)
{
    float2 totals = {quad_sum(exchange, state.total[0]), quad_sum(exchange, state.total[1])};
    UNROLLED
    for (int side = 0; side < 2; side++) {
        query_place place = place_of_side(p, tile, strip, side);
        if (place.query >= p->shape.queries)
            continue;
        global float *share = share_of(p, shares, tile.batch, place.head, place.query, part, parts);
        if (first_lane_column() == 0)
            write_share_pair(share, state.highest[side], side ? totals.y : totals.x);
        share += HN_SHARE_HEADER + first_lane_column();
        UNROLLED
        for (int i = 2 * side; i < SUMS; i += 4)
            write_share_pair(share + column_of(i), sums[i], sums[i + 1]);
    }
}

/* With FUSED, for the `items` work-items of the last group to finish a tile of so many `rows`. */
INLINE void merge_tile(const attention *p, query_tile tile, uint rows, uint items, uint item,
                       global float *shares, int parts)
{
    for (uint piece = item; piece < rows * ROW_PIECES; piece += items) {
        query_place place = place_of_row(p, tile, piece / ROW_PIECES);
        if (place.query >= p->shape.queries)
            return;
        merge_piece(p, shares, parts, tile.batch, place.head, place.query, piece % ROW_PIECES);
    }
}
#endif
