/* The state and the output of a strip: 16 query rows in a warp's accumulators.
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

typedef struct {
    float highest[2];
    float total[2]; /* of this lane's weights */
    bool rising;    /* the next tile must look for its highest score: see strip_softmax.cl */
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
