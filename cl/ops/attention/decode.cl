/* Attention as problem.cl defines it, for up to eight rows of a pack, on the tensor cores of
 * compute capability 8.0 and later.
 *
 * Such a call is mostly latency. So k and v go straight from memory into the operands of mma.sync,
 * which works because the order of the columns matters to neither product. A group takes a share of
 * one pack's keys, and its warps take turns at them. The warps meet in local memory. If there are
 * several shares, the last group to finish merges them.
 *
 *   WARPS     in a group
 *   KEY_TILE  keys that a warp takes at once */
#define SPLIT 1
#define FUSED 1
#define PRESCALED 1
#define PACKED 1

#include "lib/bytes.cl"
#include "lib/matrix.cl"
#include "ops/attention/merge.cl"
#include "ops/attention/order.cl"

#define ROWS 8
#define GROUP_ITEMS (32 * WARPS)
#define LANE_KEYS (KEY_TILE / 4)
#define K_PIECES ((DEPTH + 31) / 32)
#define V_PIECES ((VALUE_DEPTH + 63) / 64)
#define LOCAL_PIECES (1 + 16 * V_PIECES) /* a share's header, and its sums */

/* A lane works for row lane / 4, with keys 2 (lane % 4) and the next of every eight. */
typedef struct {
    uint4 queries[K_PIECES];
    uint4 keys[KEY_TILE / 8][K_PIECES]; /* key lane / 4 of each eight, columns from 8 (lane % 4) */
    uint4 values[LANE_KEYS][V_PIECES];  /* its own keys, columns from 8 (lane / 4) */
    mask_element mask[LANE_KEYS];
    float sums[V_PIECES][2][8]; /* of each 64 columns, those from 16 (lane % 4) */
    float highest, total;
} lane_work;

typedef struct {
    const global element *keys, *values;
    const global mask_element *mask;
} lane_sources;

/* Eight columns of a query as they lie, and as the tensor cores take them. */
#if Q_TYPE == F32
typedef float8 query_piece;
#define read_query_piece(from) (float8)(load_as(F32, 4, from), load_as(F32, 4, (from) + 4))
#define narrowed(piece) as_uint4(from_float8(piece))
#else
typedef uint4 query_piece;
#define read_query_piece(from) (*(const global uint4 *)(from))
#define narrowed(piece) (piece)
#endif

INLINE int place_of_key(int i)
{
    return i / 2 * 8 + lane_index() % 4 * 2 + i % 2;
}

/* This warp's part of the group's next tile. An empty one still starts at a key that exists. */
INLINE key_tile slice_of(key_tile keys)
{
    int skipped = warp_index() * KEY_TILE, count = clamp(keys.count - skipped, 0, KEY_TILE);
    return (key_tile){keys.first + (count > 0 ? skipped : 0), count};
}

/* Keys and columns past the last repeat it. */
INLINE int key_at(key_tile keys, int place)
{
    return keys.first + max(min(place, keys.count - 1), 0);
}

INLINE int column_of_keys(int piece)
{
    return 32 * piece + 8 * (lane_index() % 4);
}

/* All bits, unless the piece lies past the depth. */
INLINE uint real_columns(const attention *p, int piece)
{
    return piece < K_PIECES - 1 || column_of_keys(piece) < p->shape.depth ? ~0u : 0;
}

INLINE int real_column(const attention *p, int piece)
{
    return piece < K_PIECES - 1 ? column_of_keys(piece)
                                : min(column_of_keys(piece), p->shape.depth - 8);
}

INLINE void fetch_keys(const attention *p, const lane_sources *from, key_tile keys, lane_work *work)
{
    UNROLLED
    for (int i = 0; MASK_DTYPE && i < LANE_KEYS; i++)
        work->mask[i] = from->mask[key_at(keys, place_of_key(i))];
    UNROLLED
    for (int block = 0; block < KEY_TILE / 8; block++) {
        const global element *row =
            from->keys + key_at(keys, 8 * block + lane_index() / 4) * p->shape.k.row;
        UNROLLED
        for (int piece = 0; piece < K_PIECES; piece++)
            work->keys[block][piece] = load_early(row + real_column(p, piece));
    }
}

INLINE void fetch_values(const attention *p, const lane_sources *from, key_tile keys,
                         lane_work *work)
{
    UNROLLED
    for (int i = 0; i < LANE_KEYS; i++) {
        const global element *row = from->values + key_at(keys, place_of_key(i)) * p->shape.v.row;
        UNROLLED
        for (int piece = 0; piece < V_PIECES; piece++) {
            int column = 64 * piece + lane_index() / 4 * 8;
            work->values[i][piece] = load_early(
                row + (piece < V_PIECES - 1 ? column : min(column, p->shape.value_depth - 8)));
        }
    }
}

/* The lower eight rows of the tensor cores' tile stay empty. */
INLINE void add_product(warp_exchange exchange, float *first, float *second, uint2 left,
                        uint2 right)
{
    float results[4] = {*first, *second, 0, 0};
    uint operand[4] = {left.x, 0, left.y, 0};
    mma_16x8x16(exchange, results, operand, right.x, right.y);
    *first = results[0];
    *second = results[1];
}

INLINE void score_keys(warp_exchange exchange, const attention *p, const lane_work *work,
                       key_tile keys, int query, float *scores)
{
    UNROLLED
    for (int block = 0; block < KEY_TILE / 8; block++) {
        float *pair = scores + 2 * block;
        pair[0] = pair[1] = 0;
        UNROLLED
        for (int piece = 0; piece < K_PIECES; piece++) {
            uint4 left = work->queries[piece],
                  right = work->keys[block][piece] & real_columns(p, piece);
            add_product(exchange, pair, pair + 1, left.xy, right.xy);
            add_product(exchange, pair, pair + 1, left.zw, right.zw);
        }
    }
    UNROLLED
    for (int i = 0; i < LANE_KEYS; i++) {
        float bias = MASK_DTYPE ? bias_of(work->mask[i]) : 0;
        bool is_seen = bias != -INFINITY && sees_key(p, keys, query, place_of_key(i));
        scores[i] = is_seen ? score_of(p, scores[i]) + bias : -INFINITY;
    }
}

/* Turns the scores into weights. */
INLINE void weigh_keys(warp_exchange exchange, lane_work *work, float *scores)
{
    float raised = work->highest;
    UNROLLED
    for (int i = 0; i < LANE_KEYS; i++)
        raised = fmax(raised, scores[i]);
    raised = row_max(exchange, raised);
    float factor = decay(work->highest - raised);
    work->highest = raised;
    work->total *= factor;
    UNROLLED
    for (int i = 0; i < LANE_KEYS; i++)
        work->total += scores[i] = decay(scores[i] - raised);
    UNROLLED
    for (int i = 0; i < 16 * V_PIECES; i++)
        work->sums[i / 16][i / 8 % 2][i % 8] *= factor;
}

/* One column of two keys. */
INLINE uint column_of_pair(uint4 first, uint4 second, int column)
{
    uint2 firsts = column < 4 ? first.xy : first.zw, seconds = column < 4 ? second.xy : second.zw;
    return join_halves(column & 2 ? firsts.y : firsts.x, column & 2 ? seconds.y : seconds.x,
                       column % 2);
}

INLINE void add_values(warp_exchange exchange, lane_work *work, key_tile keys, const float *weights)
{
    if (keys.count < KEY_TILE) {
        UNROLLED
        for (int i = 0; i < LANE_KEYS * V_PIECES; i++)
            work->values[i / V_PIECES][i % V_PIECES] &=
                place_of_key(i / V_PIECES) < keys.count ? ~0u : 0;
    }
    UNROLLED
    for (int key = 0; key < LANE_KEYS; key += 4) {
        uint2 left = {pack_pair(weights[key], weights[key + 1]),
                      pack_pair(weights[key + 2], weights[key + 3])};
        UNROLLED
        for (int i = 0; i < 8 * V_PIECES; i++) {
            int piece = i / 8, column = i % 8;
            uint2 right = {
                column_of_pair(work->values[key][piece], work->values[key + 1][piece], column),
                column_of_pair(work->values[key + 2][piece], work->values[key + 3][piece], column)};
            add_product(exchange, &work->sums[piece][0][column], &work->sums[piece][1][column],
                        left, right);
        }
    }
}

INLINE void attend(warp_exchange exchange, const attention *p, query_tile tile, key_walk walk,
                   lane_work *work)
{
    query_place place = place_of_row(p, tile, lane_index() / 4);
    place.query = min(place.query, p->shape.queries - 1);
    const lane_sources from = {p->k + row_offset(p->shape.k, tile.batch, get_group_id(1), 0),
                               p->v + row_offset(p->shape.v, tile.batch, get_group_id(1), 0),
                               mask_row(p, tile.batch, place.head, place.query)};
    const global q_element *query = query_row(p, tile.batch, place.head, place.query);
    query_piece queries[K_PIECES];
    UNROLLED
    for (int piece = 0; piece < K_PIECES; piece++)
        queries[piece] = read_query_piece(query + real_column(p, piece));
    key_tile keys = next_key_tile(p, &walk, WARPS * KEY_TILE);
    if (keys.count > 0) {
        fetch_keys(p, &from, slice_of(keys), work);
        fetch_values(p, &from, slice_of(keys), work);
    }
    UNROLLED
    for (int piece = 0; piece < K_PIECES; piece++)
        work->queries[piece] = narrowed(queries[piece]) & real_columns(p, piece);

#pragma unroll 1
    while (keys.count > 0) {
        key_tile slice = slice_of(keys);
        float scores[LANE_KEYS];
        keys = next_key_tile(p, &walk, WARPS * KEY_TILE);
        score_keys(exchange, p, work, slice, place.query, scores);
        if (keys.count > 0)
            fetch_keys(p, &from, slice_of(keys), work);
        weigh_keys(exchange, work, scores);
        add_values(exchange, work, slice, scores);
        if (keys.count > 0)
            fetch_values(p, &from, slice_of(keys), work);
    }
}

INLINE void leave_share(warp_exchange exchange, const lane_work *work, bool is_real,
                        local float4 *share)
{
    float total = row_sum(exchange, work->total);
    if (!is_real)
        return;
    if (lane_index() % 4 == 0)
        share[0] = (float4)(work->highest, total, 0, 0);
    UNROLLED
    for (int i = 0; i < 4 * V_PIECES; i++) {
        const float *four = work->sums[i / 4][i / 2 % 2] + i % 2 * 4;
        share[1 + i / 4 * 16 + lane_index() % 4 * 4 + i % 4] =
            (float4)(four[0], four[1], four[2], four[3]);
    }
}

INLINE merged_shares merge_warps(local float4 shares[WARPS][LOCAL_PIECES], int piece)
{
    merged_shares merged = {(float4)0, LOWEST_SCORE, 0};
#pragma unroll
    for (int warp = 0; warp < WARPS; warp++)
        merged.highest = fmax(merged.highest, shares[warp][0].x);
#pragma unroll
    for (int warp = 0; warp < WARPS; warp++) {
        float weight = decay(shares[warp][0].x - merged.highest);
        merged.total += weight * shares[warp][0].y;
        merged.sums += weight * shares[warp][1 + piece];
    }
    return merged;
}

/* The launch's dimensions are the shares, the key heads and the batches. */
KERNEL_OF(GROUP_ITEMS)
void attention_decode(ATTENTION_PARAMETERS, global float *shares, long shares_offset,
                      global uint *counters, long counters_offset)
{
    WARP_EXCHANGE(exchange, GROUP_ITEMS);
    local float4 of_warps[MOST_ROWS][WARPS][LOCAL_PIECES];
    local int verdict;
    attention problem = ATTENTION_FROM_PARAMETERS;
    const attention *p = &problem;
    const query_tile tile = {get_group_id(2), (int)get_group_id(1) * shape.group, 0};
    const int part = get_group_id(0), parts = get_num_groups(0), rows = shape.group * shape.queries;
    enter_batch(&problem, tile.batch);
    key_walk walk = walk_keys(p, tile.batch, tile.head, 0, shape.queries - 1, 0, KEY_TILE);
    if (parts > 1)
        keep_share(&walk, part, parts, KEY_TILE);

    lane_work work = {.highest = LOWEST_SCORE};
    attend(exchange, p, tile, walk, &work);
    leave_share(exchange, &work, lane_index() / 4 < rows,
                of_warps[lane_index() / 4 % MOST_ROWS][warp_index()]);
    barrier(CLK_LOCAL_MEM_FENCE);

    shares += shares_offset;
#pragma unroll 1
    for (uint at = get_local_id(0); at < rows * ROW_PIECES; at += GROUP_ITEMS) {
        query_place place = place_of_row(p, tile, at / ROW_PIECES);
        merged_shares merged = merge_warps(of_warps[at / ROW_PIECES], at % ROW_PIECES);
        if (parts == 1) {
            store_piece(p, tile.batch, place.head, place.query, at % ROW_PIECES, merged);
            continue;
        }
        global float *share = share_of(p, shares, tile.batch, place.head, place.query, part, parts);
        if (at % ROW_PIECES == 0)
            write_share_pair(share, merged.highest, merged.total);
        hand_over4((global float4 *)(share + HN_SHARE_HEADER) + at % ROW_PIECES, merged.sums);
    }
    global uint *counter =
        counters + counters_offset + tile.batch * get_num_groups(1) + get_group_id(1);
    if (parts > 1 && group_arrives_last(counter, parts, &verdict))
        merge_tile(p, tile, rows, GROUP_ITEMS, get_local_id(0), shares, parts);
}
