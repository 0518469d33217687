/* The input, state and output of a strip: 16 query rows in a warp's sums, as lib/matrix.cl lays
 * them out. wgmma lays them out as mma.sync does.
 *
 * The host defines KEY_TILE, VALUE_DEPTH (padded), Q_VECTORS and Y_VECTORS (their rows are aligned)
 * and PRESCALED (scores are scaled before the softmax; otherwise they stay bare products until one
 * fma makes them exponents). */
#include "lib/matrix.cl"
#include "ops/attention/merge.cl"
#include "ops/attention/order.cl"

#define SCORES STRIP_FLOATS(KEY_TILE)
#define WEIGHT_WORDS (SCORES / 2)
#define SUMS STRIP_FLOATS(VALUE_DEPTH)

typedef struct {
    float highest[SIDES];
    float total[SIDES]; /* of this lane's weights */
    bool rising;        /* the next tile must look for its highest score: see strip_softmax.cl */
} strip_state;

/* `strip` is the strip's first row within the tile. */
INLINE query_place place_of_side(const attention *p, query_tile tile, int strip, int side)
{
    return place_of_row(p, tile, strip + lane_row() + 8 * side);
}

INLINE strip_state empty_strip(void)
{
    strip_state state;
    state.rising = true;
    state.total[0] = state.total[SIDES - 1] = 0;
    state.highest[0] = state.highest[SIDES - 1] = LOWEST_SCORE;
    return state;
}

INLINE void clear_sums(float *sums)
{
    UNROLLED
    for (int i = 0; i < SUMS; i++)
        sums[i] = 0;
}

/* ---- Input ---- */

INLINE uint read_query_pair(const attention *p, const global q_element *row, int column)
{
#if Q_VECTORS && Q_TYPE == DTYPE
    return column < p->shape.depth ? *(const global uint *)(row + column) : 0;
#elif Q_VECTORS
    /* A load under a condition would be waited for before the next one starts. */
    float2 pair = load_as(Q_TYPE, 2, row + min(column, p->shape.depth - 2));
    return pack_pair(pair.x, pair.y) & (column < p->shape.depth ? ~0u : 0);
#else
    elements_of(Q_TYPE, 2)
        pair = {column < p->shape.depth ? row[column * p->shape.q.column] : 0,
                column + 1 < p->shape.depth ? row[(column + 1) * p->shape.q.column] : 0};
#if Q_TYPE == DTYPE
    return as_uint(pair);
#else
    return pack_pair(pair.x, pair.y);
#endif
#endif
}

typedef vector_of(uint, OPERAND_WORDS) query_operand;

/* A lane's share of 16 columns of a strip's queries, as the left operand of a product. Rows beyond
 * the last repeat it, and are never stored. */
INLINE query_operand read_query_operand(const attention *p, query_tile tile, int strip, int step)
{
    const global q_element *rows[SIDES];
    UNROLLED
    for (int side = 0; side < SIDES; side++) {
        query_place place = place_of_side(p, tile, strip, side);
        rows[side] = query_row(p, tile.batch, place.head, min(place.query, p->shape.queries - 1));
    }
    LANES_OF(uint, OPERAND_WORDS) words;
    UNROLLED
    for (int i = 0; i < OPERAND_WORDS; i++)
        words.of[i] = read_query_pair(p, rows[side_of(2 * i)], 16 * step + left_term_of(2 * i));
    return words.all;
}

/* ---- Output ---- */

#if Y_TYPE == F32 || !IS_MMA_SYNC

#if IS_MMA_SYNC
#define STORED 2
#elif Y_TYPE == F32 || RUN == 4
#define STORED 4
#else
#define STORED 8
#endif

/* A lane's run, or a quad's pairs of f32, are wide enough as they are. */
INLINE void store_results(warp_exchange exchange, const attention *p, query_tile tile, int strip,
                          const float *factor, const float *sums)
{
    global y_element *rows[SIDES];
    int ends[SIDES];
    UNROLLED
    for (int side = 0; side < SIDES; side++) {
        query_place place = place_of_side(p, tile, strip, side);
        rows[side] = output_row(p, tile.batch, place.head, place.query);
        ends[side] = place.query < p->shape.queries ? p->shape.value_depth : 0;
    }
    UNROLLED
    for (int i = 0; i < SUMS; i += STORED) {
        global y_element *row = rows[side_of(i)];
        floats_of(STORED) all = PASTE(vload, STORED)(0, sums + i) * factor[side_of(i)];
        LANES_OF(float, STORED) run = {all};
        int column = first_lane_column() + column_of(i), count = ends[side_of(i)] - column;
        if (Y_VECTORS && count > 0)
            store_as(Y_TYPE, STORED, row + first_lane_column() + column_of(i), all);
#if !Y_VECTORS
        UNROLLED
        for (int j = 0; j < STORED; j++)
            if (j < count)
                store_as(Y_TYPE, 1, row + (column + j) * p->shape.y.column, run.of[j]);
#endif
    }
}

#else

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
INLINE void store_results(warp_exchange exchange, const attention *p, query_tile tile, int strip,
                          const float *factor, const float *sums)
{
    query_place place = place_of_side(p, tile, strip, lane_index() % 2);
    global ushort *row = (global ushort *)output_row(p, tile.batch, place.head, place.query);
    UNROLLED
    for (int column = 0; column < VALUE_DEPTH; column += 16) {
        const float *eight = sums + column / 2;
        uint words[4];
        UNROLLED
        for (int i = 0; i < 4; i++)
            words[i] = as_uint(
                from_floats(Y_TYPE, 2, (float2)(eight[2 * i], eight[2 * i + 1]) * factor[i % 2]));
        quad_transpose(exchange, words);
        if (place.query < p->shape.queries)
            store_eight(p, row, column + lane_index() / 2 % 2 * 8, words);
    }
}

#endif

INLINE void store_strip(warp_exchange exchange, const attention *p, query_tile tile, int strip,
                        strip_state state, const float *sums)
{
    float factor[SIDES];
    UNROLLED
    for (int side = 0; side < SIDES; side++) {
        query_place place = place_of_side(p, tile, strip, side);
        factor[side] = normaliser(p, place.head, place.query, state.highest[side] * NATURAL_UNITS,
                                  row_sum(exchange, state.total[side]));
    }
    store_results(exchange, p, tile, strip, factor, sums);
}

#if SPLIT
/* In place of store_strip, for one of the parts that merge.cl joins. Only for mma.sync. */
INLINE void store_shares(warp_exchange exchange, const attention *p, query_tile tile, int strip,
                         strip_state state, const float *sums, global float *shares, int part,
                         int parts)
{
    float2 totals = {row_sum(exchange, state.total[0]), row_sum(exchange, state.total[1])};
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
#endif
