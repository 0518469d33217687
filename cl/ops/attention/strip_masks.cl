/* What hides or shifts a strip's scores: the additive mask, the causal anchor, the window and the
 * end of the keys. */
#include "ops/attention/strip.cl"

#define MASK_VECTORS (IS_MMA_SYNC && MASK_WIDTH == 8 && KEY_TILE % 32 == 0)

INLINE void hide_columns_before(float *scores, int side, int first)
{
    int lane_first = first - first_lane_column();
    UNROLLED
    for (int i = 0; i < SCORES; i++)
        if (side_of(i) == side)
            scores[i] = column_of(i) < lane_first ? -INFINITY : scores[i];
}

INLINE void hide_columns_from(float *scores, int side, int end)
{
    int lane_end = end - first_lane_column();
    UNROLLED
    for (int i = 0; i < SCORES; i++)
        if (side_of(i) == side)
            scores[i] = column_of(i) < lane_end ? scores[i] : -INFINITY;
}

/* Rows beyond the last repeat it. */
INLINE const global mask_element *mask_of_side(const attention *p, query_tile tile, int strip,
                                               int side)
{
    query_place place = place_of_side(p, tile, strip, side);
    return mask_row(p, tile.batch, place.head, min(place.query, p->shape.queries - 1));
}

/* Of each 32 keys, a lane has eight for each side, which its quad then shares out. */
typedef struct {
    uint4 of[2][MASK_VECTORS ? KEY_TILE / 32 : 1];
} mask_vectors;

/* Call it as early as the registers allow. Keys beyond the last get any value. */
INLINE void fetch_mask(const attention *p, mask_vectors *mask, query_tile tile, int strip,
                       key_tile keys)
{
#if MASK_VECTORS
    if (keys.is_unmasked)
        return;
    int first = (keys.first & -8) + 4 * first_lane_column();
    UNROLLED
    for (int side = 0; side < 2; side++) {
        const global mask_element *row = mask_of_side(p, tile, strip, side);
        UNROLLED
        for (int i = 0; i < KEY_TILE / 32; i++)
            mask->of[side][i] = load_early(row + min(first + 32 * i, p->shape.keys - 8));
    }
#endif
}

INLINE void add_fetched_mask(warp_exchange exchange, const mask_vectors *mask, float *scores)
{
#if MASK_VECTORS
    UNROLLED
    for (int i = 0; i < KEY_TILE / 16; i++) {
        int side = i % 2;
        uint4 vector = mask->of[side][i / 2];
        uint words[4] = {vector.x, vector.y, vector.z, vector.w};
        quad_transpose(exchange, words);
        UNROLLED
        for (int word = 0; word < 4; word++) {
            float2 pair = unpack(MASK_TYPE, 2, words[word]);
            scores[i / 2 * 16 + 4 * word + 2 * side] += pair.x;
            scores[i / 2 * 16 + 4 * word + 2 * side + 1] += pair.y;
        }
    }
#endif
}

/* The mask's keys are contiguous. Columns beyond the tile's keys get the last one's value, because
 * a load under a condition would be waited for before the next one starts. */
INLINE void add_mask(const global mask_element *row, float *scores, int side, key_tile keys)
{
    row += keys.first;
    if (MASK_WIDTH >= 2 && keys.count == KEY_TILE) {
        UNROLLED
        for (int i = 0; i < SCORES; i += 2) {
            if (side_of(i) != side)
                continue;
            float2 pair = read_biases(2, row + first_lane_column() + column_of(i));
            scores[i] += pair.x;
            scores[i + 1] += pair.y;
        }
        return;
    }
    uint last = max(keys.count - 1, 0);
    UNROLLED
    for (int i = 0; i < SCORES; i++)
        if (side_of(i) == side)
            scores[i] += read_mask(row, min((uint)(first_lane_column() + column_of(i)), last));
}

INLINE void prescale(const attention *p, float *scores)
{
    UNROLLED
    for (int i = 0; i < SCORES; i++)
        scores[i] = PRESCALED ? score_of(p, scores[i]) : scores[i];
}

/* Makes products into scores, for a tile whose keys start in column 0. */
INLINE void mask_strip(warp_exchange exchange, const attention *p, float *scores,
                       const mask_vectors *fetched, query_tile tile, int strip, key_tile keys)
{
    prescale(p, scores);
    if (MASK_DTYPE && !keys.is_unmasked) {
        add_fetched_mask(exchange, fetched, scores);
#if MASK_DTYPE && !MASK_VECTORS
        UNROLLED
        for (int side = 0; side < SIDES; side++)
            add_mask(mask_of_side(p, tile, strip, side), scores, side, keys);
#endif
    }

    if (expired_keys(p, keys, place_of_row(p, tile, strip + 15).query) > 0) {
        UNROLLED
        for (int side = 0; side < SIDES; side++)
            hide_columns_before(scores, side,
                                expired_keys(p, keys, place_of_side(p, tile, strip, side).query));
    }
    if (visible_keys(p, keys, place_of_row(p, tile, strip).query) == KEY_TILE)
        return;
    UNROLLED
    for (int side = 0; side < SIDES; side++) {
        int query = place_of_side(p, tile, strip, side).query;
        hide_columns_from(scores, side, visible_keys(p, keys, query));
    }
}

/* A NaN or infinite product plus a mask of -infinity is NaN, but the key must stay hidden. Testing
 * each mask as it is added would slow every tile, so this reads it again if a score is NaN. */
INLINE void hide_masked_nan(warp_exchange exchange, const attention *p, float *scores,
                            query_tile tile, int strip, key_tile keys)
{
#if MASK_DTYPE
    bool has_nan = false;
    UNROLLED
    for (int i = 0; i < SCORES; i += 2)
        has_nan |= isunordered(scores[i], scores[i + 1]);
    if (!subgroup_any(exchange, has_nan))
        return;

    const global mask_element *rows[2] = {mask_of_side(p, tile, strip, 0) + keys.first,
                                          mask_of_side(p, tile, strip, 1) + keys.first};
    UNROLLED
    for (int i = 0; i < SCORES; i++) {
        uint column = min(first_lane_column() + column_of(i), max(keys.count - 1, 0));
        scores[i] = read_mask(rows[side_of(i)], column) == -INFINITY ? -INFINITY : scores[i];
    }
#endif
}
