/* Attention as problem.cl defines it, in f32 arithmetic, for any GPU.
 *
 * A group owns ROWS queries, which stay in local memory. A team of LANES work-items owns ITEM_ROWS
 * of them. For each tile of keys, a lane scores every LANES-th key, and then sums every LANES-th
 * quad (four columns) of the values. Keys and values pass through one stage in local memory, a
 * part at a time, and the next part is read into registers while this one is used.
 *
 *   GROUP      work-items in a group
 *   LANES      work-items that share a row
 *   ITEM_ROWS  queries for each work-item
 *   ITEM_KEYS  keys of a tile for each work-item
 *
 * A stage holds CHUNK columns of the keys, or STAGE_KEYS rows of the values. The host makes DEPTH a
 * multiple of CHUNK, and VALUE_DEPTH one of 4 LANES. */
#include "lib/decay.cl"
#include "ops/attention/order.cl"

#define TEAMS (GROUP / LANES)
#define ROWS (TEAMS * ITEM_ROWS)
#define KEYS (LANES * ITEM_KEYS)
#define ITEM_QUADS (VALUE_DEPTH / 4 / LANES)
#define STAGE_QUADS (KEYS * CHUNK / 4)
#define UNROLL (FEW_REGISTERS ? 1 : ITEM_ROWS * ITEM_KEYS > 16 ? 2 : 4)
#define PIECES ((STAGE_QUADS + GROUP - 1) / GROUP)

/* The spare quad in a row puts neighbouring rows in different banks. */
#define KEY_PITCH (CHUNK / 4 + 1)

typedef struct {
    float4 queries[ROWS][DEPTH / 4 + 1];
    float4 stage[KEYS * KEY_PITCH];
    float4 weights[ROWS][KEYS / 4 + 1];
    float4 exchange[ROWS][LANES / 4];
} shared_memory;

typedef struct {
    float4 sums[ITEM_ROWS][ITEM_QUADS];
    float highest[ITEM_ROWS];
    float total[ITEM_ROWS]; /* of this lane's keys */
} running_sums;

/* Rows of k or v. */
typedef struct {
    const global element *first;
    long row_stride, column_stride;
    int columns;
    bool aligned;
} matrix;

typedef packed_of(DTYPE, 4) stored_quad;

INLINE uint own_lane(void)
{
    return (uint)get_local_id(0) % LANES;
}

INLINE uint own_row(int row)
{
    return (uint)get_local_id(0) / LANES + row * TEAMS;
}

/* ---- Moving tiles ---- */

/* Zeros stand in for a row that is not real, and for columns beyond the last. */
INLINE stored_quad read_quad(matrix from, int row, int column, bool is_real)
{
    const global element *line = from.first + row * from.row_stride;
    int columns = is_real ? from.columns : 0;
    if (from.aligned)
        return column < columns ? read_packed(DTYPE, 4, line + column) : (stored_quad)0;

    element values[4];
#pragma unroll
    for (int at = 0; at < 4; at++)
        values[at] = column + at < columns ? line[(column + at) * from.column_stride] : 0;
    return as_packed(DTYPE, 4, (element4)(values[0], values[1], values[2], values[3]));
}

INLINE float4 widen_quad(stored_quad bits)
{
    return unpack(DTYPE, 4, bits);
}

/* Where a work-item's piece lies in rows of `quads` quads: at the sum of the two places. Where the
 * group covers whole rows, the second is a constant, which saves many registers. */
INLINE int2 first_place(int quads)
{
    uint piece = GROUP % quads == 0 ? get_local_id(0) : 0;
    return (int2)(piece / quads, piece % quads);
}

INLINE int2 further_place(int quads, int turn)
{
    uint piece = turn * GROUP + (GROUP % quads == 0 ? 0 : (uint)get_local_id(0));
    return (int2)(piece / quads, piece % quads);
}

/* Reads this work-item's pieces of `rows` rows, of which the first `keys.count` are real. */
INLINE void read_part(matrix from, key_tile keys, int column, int rows, int quads,
                      stored_quad pieces[PIECES])
{
    int2 first = first_place(quads);
    int real_rows = min(rows, keys.count) - first.x;
    from.first += (keys.first + first.x) * from.row_stride;
#pragma unroll
    for (int turn = 0; turn < PIECES; turn++) {
        int2 place = further_place(quads, turn);
        pieces[turn] =
            read_quad(from, place.x, column + 4 * (first.y + place.y), place.x < real_rows);
    }
}

INLINE void write_part(local float4 *stage, int rows, int quads, int pitch,
                       const stored_quad pieces[PIECES])
{
#pragma unroll
    for (int turn = 0; turn < PIECES; turn++) {
        int2 place = first_place(quads) + further_place(quads, turn);
        if ((turn + 1) * GROUP <= rows * quads || place.x < rows)
            stage[place.x * pitch + place.y] = widen_quad(pieces[turn]);
    }
}

INLINE void read_keys(matrix k, key_tile keys, int column, stored_quad pieces[PIECES])
{
    read_part(k, keys, column, KEYS, CHUNK / 4, pieces);
}

INLINE void read_values(matrix v, key_tile keys, int skipped, stored_quad pieces[PIECES])
{
    key_tile rest = {keys.first + skipped, keys.count - skipped};
    read_part(v, rest, 0, STAGE_KEYS, VALUE_DEPTH / 4, pieces);
}

INLINE void stage_queries(const attention *p, local shared_memory *memory, query_tile tile)
{
#pragma unroll 4
    for (uint piece = get_local_id(0); piece < ROWS * DEPTH / 4; piece += GROUP) {
        uint row = piece / (DEPTH / 4);
        uint quad = piece % (DEPTH / 4);
        int query = tile.first_row + row;
        memory->queries[row][quad] =
            read_query_quad(p, query_row(p, tile.batch, tile.head, query), 4 * quad,
                            query < p->shape.queries ? p->shape.depth : 0, Q_ALIGNED);
    }
}

/* ---- Scores ---- */

INLINE float add_products(float sum, float4 a, float4 b)
{
    return mad(a.w, b.w, mad(a.z, b.z, mad(a.y, b.y, mad(a.x, b.x, sum))));
}

INLINE void score_chunk(const local shared_memory *memory, int column,
                        float scores[ITEM_ROWS][ITEM_KEYS])
{
#pragma unroll UNROLL
    for (int quad = 0; quad < CHUNK / 4; quad++) {
        float4 queries[ITEM_ROWS];
#pragma unroll
        for (int row = 0; row < ITEM_ROWS; row++)
            queries[row] = memory->queries[own_row(row)][column / 4 + quad];
#pragma unroll
        for (int key = 0; key < ITEM_KEYS; key++) {
            float4 columns = memory->stage[(own_lane() + key * LANES) * KEY_PITCH + quad];
#pragma unroll
            for (int row = 0; row < ITEM_ROWS; row++)
                scores[row][key] = add_products(scores[row][key], queries[row], columns);
        }
    }
}

/* Scales and masks the scores, and leaves each lane's highest in the exchange. */
INLINE void finish_scores(const attention *p, local shared_memory *memory, query_tile tile,
                          key_tile keys, float scores[ITEM_ROWS][ITEM_KEYS])
{
#pragma unroll
    for (int row = 0; row < ITEM_ROWS; row++) {
        int query = min(tile.first_row + (int)own_row(row), p->shape.queries - 1);
        float highest = LOWEST_SCORE;
#pragma unroll
        for (int key = 0; key < ITEM_KEYS; key++) {
            int place = own_lane() + key * LANES;
            float score = score_of(p, scores[row][key]);
            if (MASK_DTYPE && !keys.is_unmasked)
                score = masked(score, mask_row(p, tile.batch, tile.head, query),
                               (keys.first + min(place, keys.count - 1)) * p->shape.mask.column);
            scores[row][key] = sees_key(p, keys, query, place) ? score : -INFINITY;
            highest = fmax(highest, scores[row][key]);
        }
        ((local float *)memory->exchange[own_row(row)])[own_lane()] = highest;
    }
}

INLINE void weigh_scores(local shared_memory *memory, running_sums *running,
                         float scores[ITEM_ROWS][ITEM_KEYS])
{
#pragma unroll
    for (int row = 0; row < ITEM_ROWS; row++) {
        float4 peaks = running->highest[row];
#pragma unroll
        for (int quad = 0; quad < LANES / 4; quad++)
            peaks = fmax(peaks, memory->exchange[own_row(row)][quad]);
        float raised = fmax(fmax(peaks.x, peaks.y), fmax(peaks.z, peaks.w));
        float factor = decay(running->highest[row] - raised);
        running->highest[row] = raised;
        running->total[row] *= factor;
#pragma unroll
        for (int quad = 0; quad < ITEM_QUADS; quad++)
            running->sums[row][quad] *= factor;
#pragma unroll
        for (int key = 0; key < ITEM_KEYS; key++) {
            float weight = decay(scores[row][key] - raised);
            running->total[row] += weight;
            ((local float *)memory->weights[own_row(row)])[own_lane() + key * LANES] = weight;
        }
    }
}

/* ---- Values ---- */

INLINE void add_values(const local shared_memory *memory, int skipped,
                       float4 sums[ITEM_ROWS][ITEM_QUADS])
{
#pragma unroll UNROLL
    for (int key = 0; key < STAGE_KEYS; key += 4) {
        float4 weights[ITEM_ROWS];
#pragma unroll
        for (int row = 0; row < ITEM_ROWS; row++)
            weights[row] = memory->weights[own_row(row)][(uint)(skipped + key) / 4];
#pragma unroll
        for (int quad = 0; quad < ITEM_QUADS; quad++) {
            const local float4 *column =
                memory->stage + key * (VALUE_DEPTH / 4) + quad * LANES + own_lane();
            float4 values[4];
#pragma unroll
            for (int at = 0; at < 4; at++)
                values[at] = column[at * (VALUE_DEPTH / 4)];
#pragma unroll
            for (int row = 0; row < ITEM_ROWS; row++) {
                sums[row][quad] += weights[row].x * values[0];
                sums[row][quad] += weights[row].y * values[1];
                sums[row][quad] += weights[row].z * values[2];
                sums[row][quad] += weights[row].w * values[3];
            }
        }
    }
}

INLINE void write_quad(const attention *p, global y_element *line, int column, float4 quad)
{
#if Y_ALIGNED
    if (column < p->shape.value_depth)
        store_as(Y_TYPE, 4, line + column, quad);
#else
    float values[] = {quad.x, quad.y, quad.z, quad.w};
#pragma unroll
    for (int at = 0; at < 4; at++) {
        if (column + at < p->shape.value_depth)
            store_as(Y_TYPE, 1, line + (column + at) * p->shape.y.column, values[at]);
    }
#endif
}

INLINE void write_rows(const attention *p, local shared_memory *memory, query_tile tile,
                       const running_sums *running)
{
#pragma unroll
    for (int row = 0; row < ITEM_ROWS; row++)
        ((local float *)memory->exchange[own_row(row)])[own_lane()] = running->total[row];
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
    for (int row = 0; row < ITEM_ROWS; row++) {
        float4 totals = 0;
#pragma unroll
        for (int quad = 0; quad < LANES / 4; quad++)
            totals += memory->exchange[own_row(row)][quad];
        int query = tile.first_row + own_row(row);
        float scale = normaliser(p, tile.head, query, running->highest[row],
                                 totals.x + totals.y + totals.z + totals.w);
        global y_element *line = output_row(p, tile.batch, tile.head, query);
#pragma unroll
        for (int quad = 0; quad < ITEM_QUADS; quad++) {
            if (query < p->shape.queries)
                write_quad(p, line, 4 * (quad * LANES + own_lane()),
                           running->sums[row][quad] * scale);
        }
    }
}

/* ---- The loop ---- */

/* `pieces` holds the first part of the keys before, and the first part of the values after. */
INLINE void score_tile(local shared_memory *memory, matrix k, matrix v, key_tile keys,
                       stored_quad pieces[PIECES], float scores[ITEM_ROWS][ITEM_KEYS])
{
#pragma unroll 1
    for (int column = 0; column < DEPTH; column += CHUNK) {
        write_part(memory->stage, KEYS, CHUNK / 4, KEY_PITCH, pieces);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (column + CHUNK < DEPTH)
            read_keys(k, keys, column + CHUNK, pieces);
        else
            read_values(v, keys, 0, pieces);
        score_chunk(memory, column, scores);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}

/* `pieces` holds the first part of the values before, and that of the next keys after. */
INLINE void sum_tile(local shared_memory *memory, matrix k, matrix v, key_tile keys, key_tile next,
                     stored_quad pieces[PIECES], running_sums *running)
{
    /* Each tile is summed apart, so that the error of a long row stays small. */
    float4 sums[ITEM_ROWS][ITEM_QUADS] = {0};
#pragma unroll 1
    for (int skipped = 0; skipped < KEYS; skipped += STAGE_KEYS) {
        write_part(memory->stage, STAGE_KEYS, VALUE_DEPTH / 4, VALUE_DEPTH / 4, pieces);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (skipped + STAGE_KEYS < KEYS)
            read_values(v, keys, skipped + STAGE_KEYS, pieces);
        else
            read_keys(k, next, 0, pieces);
        add_values(memory, skipped, sums);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
#pragma unroll
    for (int at = 0; at < ITEM_ROWS * ITEM_QUADS; at++)
        running->sums[at / ITEM_QUADS][at % ITEM_QUADS] += sums[at / ITEM_QUADS][at % ITEM_QUADS];
}

KERNEL_OF(GROUP)
void attention_tiled(ATTENTION_PARAMETERS, hn_attention_order order)
{
    local shared_memory memory;
    attention problem = ATTENTION_FROM_PARAMETERS;
    const attention *p = &problem;
    query_tile tile = query_tile_of(p, order, get_group_id(0), ROWS);
    matrix key_rows = {keys_of(p, tile.batch, tile.head), shape.k.row, shape.k.column, shape.depth,
                       K_ALIGNED};
    matrix value_rows = {values_of(p, tile.batch, tile.head), shape.v.row, shape.v.column,
                         shape.value_depth, V_ALIGNED};

    running_sums running = {0};
#pragma unroll
    for (int row = 0; row < ITEM_ROWS; row++)
        running.highest[row] = LOWEST_SCORE;

    enter_batch(&problem, tile.batch);
    key_walk walk = walk_keys_of(p, tile, ROWS, KEYS);
    key_tile keys = next_key_tile(p, &walk, KEYS);
    stored_quad pieces[PIECES];
    read_keys(key_rows, keys, 0, pieces);
    stage_queries(p, &memory, tile);

    while (keys.count > 0) {
        key_tile next = next_key_tile(p, &walk, KEYS);
        float scores[ITEM_ROWS][ITEM_KEYS] = {0};
        score_tile(&memory, key_rows, value_rows, keys, pieces, scores);
        finish_scores(p, &memory, tile, keys, scores);
        barrier(CLK_LOCAL_MEM_FENCE);
        weigh_scores(&memory, &running, scores);
        sum_tile(&memory, key_rows, value_rows, keys, next, pieces, &running);
        keys = next;
    }
    write_rows(p, &memory, tile, &running);
}
