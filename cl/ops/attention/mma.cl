/* Attention as problem.cl defines it, on any matrix unit of lib/matrix.cl.
 *
 * A group owns a tile of queries, and copies each tile of k and v to local memory ahead of its use.
 * A warp owns STRIPS strips of 16 rows, whose scores and sums never leave its registers.
 *
 *   WARPS            in a group
 *   STRIPS           for a warp: two halve its reads of local memory, and double its registers
 *   KEY_TILE         keys in a tile
 *   STAGES           tiles of k, and of v, in local memory; with one, the two are copied in turns
 *   QUERY_REGISTERS  1 keeps the queries in registers, and 0 in local memory
 *
 * With SPLIT, the launch's second dimension divides the keys, and merge.cl finishes the work. It
 * fixes three of those knobs, and has these instead:
 *
 *   SLICES  warps with the same rows, each of which takes KEY_TILE keys of a wider tile
 *   FUSED   1 merges in the last group to finish, and 0 in a second launch */
#if !SPLIT
#define SLICES 1
#else
#define WARPS 4
#define STRIPS 1
#define QUERY_REGISTERS (DEPTH <= 256)
#endif
#define GROUP_ITEMS (SUBGROUP_SIZE * WARPS)
#define GROUP_KEYS (SLICES * KEY_TILE)

#include "ops/attention/merge.cl"
#include "ops/attention/mma_tiles.cl"
#include "ops/attention/strip_softmax.cl"

#define TILE_ROWS (16 * STRIPS * WARPS / SLICES)
#define DEPTH_STEPS (DEPTH / 16)
#define QUERY_PIECES (STRIPS * DEPTH_STEPS)
#define K_ELEMENTS TILE_ELEMENTS(K_LAYOUT, DEPTH)
#define V_ELEMENTS TILE_ELEMENTS(V_LAYOUT, VALUE_DEPTH)

typedef struct {
    warp_exchange exchange;
    query_tile tile;
    int first_strip;
    int slice;
    local query_operand *parked_queries; /* this work-item's, GROUP_ITEMS apart */
    query_operand queries[QUERY_PIECES];
    strip_state states[STRIPS];
    float sums[STRIPS][SUMS];
    uint weights[STRIPS][WEIGHT_WORDS];
} warp_work;

/* ---- Queries ---- */

INLINE void read_queries(const attention *p, warp_work *work, int strip)
{
    UNROLLED
    for (int step = 0; step < DEPTH_STEPS; step++) {
        query_operand piece =
            read_query_operand(p, work->tile, work->first_strip + 16 * strip, step);
        if (QUERY_REGISTERS)
            work->queries[strip * DEPTH_STEPS + step] = piece;
        else
            work->parked_queries[(strip * DEPTH_STEPS + step) * GROUP_ITEMS] = piece;
    }
}

INLINE void fetch_queries(const warp_work *work, uint *words, int strip, int step)
{
    int at = strip * DEPTH_STEPS + step;
    query_operand piece =
        QUERY_REGISTERS ? work->queries[at] : work->parked_queries[at * GROUP_ITEMS];
    LANES_OF(uint, OPERAND_WORDS) lanes = {piece};
    UNROLLED
    for (int i = 0; i < OPERAND_WORDS; i++)
        words[i] = lanes.of[i];
}

/* ---- One tile of keys ---- */

INLINE void multiply_keys(const warp_work *work, float *scores, const local ushort *tile)
{
    bool transposed = K_LAYOUT == HN_LAYOUT_TRANSPOSED;
    UNROLLED
    for (int step = 0; step < DEPTH_STEPS; step++) {
        uint left[STRIPS][OPERAND_WORDS];
        UNROLLED
        for (int strip = 0; strip < STRIPS; strip++)
            fetch_queries(work, left[strip], strip, step);
        UNROLLED
        for (int key = 0; key < KEY_TILE; key += 16) {
            uint right[OPERAND_WORDS];
            load_right_operand(work->exchange, right, tile, transposed ? GROUP_KEYS : DEPTH,
                               !transposed, work->slice * KEY_TILE + key, 16 * step);
            UNROLLED
            for (int strip = 0; strip < STRIPS; strip++)
                multiply_16x16(work->exchange, scores + strip * SCORES + STRIP_FLOATS(key),
                               left[strip], right);
        }
    }
}

/* An empty slice still starts at a key that exists. */
INLINE key_tile slice_of(key_tile keys, int slice)
{
    int count = clamp(keys.count - slice * KEY_TILE, 0, KEY_TILE);
    key_tile mine = {keys.first + (count > 0 ? slice * KEY_TILE : 0), count};
    return SLICES > 1 ? mine : keys;
}

INLINE void weigh_keys(const attention *p, warp_work *work, const local ushort *tile, key_tile keys)
{
    float scores[STRIPS * SCORES];
    UNROLLED
    for (int i = 0; i < STRIPS * SCORES; i++)
        scores[i] = 0;
    multiply_keys(work, scores, tile);

    key_tile slice = slice_of(keys, work->slice);
    UNROLLED
    for (int strip = 0; strip < STRIPS; strip++) {
        int row = work->first_strip + 16 * strip;
        if (weigh_unmasked(work->exchange, p, &work->states[strip], scores + strip * SCORES,
                           work->weights[strip], work->tile, row, slice))
            continue;
        mask_vectors mask;
        fetch_mask(p, &mask, work->tile, row, slice);
        mask_strip(work->exchange, p, scores + strip * SCORES, &mask, work->tile, row, slice);
        weigh_strip(work->exchange, p, &work->states[strip], scores + strip * SCORES,
                    work->weights[strip], work->sums[strip], work->tile, row, slice);
    }
}

INLINE void add_values(warp_work *work, const local ushort *tile)
{
    bool transposed = V_LAYOUT == HN_LAYOUT_TRANSPOSED;
    UNROLLED
    for (int key = 0; key < KEY_TILE; key += 16) {
        uint left[STRIPS][OPERAND_WORDS];
        UNROLLED
        for (int strip = 0; strip < STRIPS; strip++)
            make_left_operand(work->exchange, work->weights[strip] + STRIP_FLOATS(key) / 2,
                              left[strip]);
        UNROLLED
        for (int column = 0; column < VALUE_DEPTH; column += 16) {
            uint right[OPERAND_WORDS];
            load_right_operand(work->exchange, right, tile, transposed ? GROUP_KEYS : VALUE_DEPTH,
                               transposed, column, work->slice * KEY_TILE + key);
            UNROLLED
            for (int strip = 0; strip < STRIPS; strip++)
                multiply_16x16(work->exchange, work->sums[strip] + STRIP_FLOATS(column),
                               left[strip], right);
        }
    }
}

/* ---- The pipeline ---- */

typedef struct {
    const global element *keys, *values;
    local ushort *key_tiles, *value_tiles;
    key_walk walk;
    key_tile queue[STAGES]; /* the tile in use, and those being copied */
} pipeline;

INLINE void copy_keys(const attention *p, const pipeline *line, int stage, key_tile keys)
{
    copy_tile(line->key_tiles + stage * K_ELEMENTS, K_LAYOUT, DEPTH, line->keys, p->shape.k,
              p->shape.depth, keys);
}

INLINE void copy_values(const attention *p, const pipeline *line, int stage, key_tile keys)
{
    copy_tile(line->value_tiles + stage * V_ELEMENTS, V_LAYOUT, VALUE_DEPTH, line->values,
              p->shape.v, p->shape.value_depth, keys);
}

#if STAGES == 1

INLINE void fill_pipeline(const attention *p, pipeline *line)
{
    line->queue[0] = next_key_tile(p, &line->walk, GROUP_KEYS);
    copy_keys(p, line, 0, line->queue[0]);
    copy_commit();
}

INLINE void run_pipeline(const attention *p, pipeline *line, warp_work *work)
{
    while (line->queue[0].count > 0) {
        COPY_WAIT(0);
        barrier(CLK_LOCAL_MEM_FENCE);
        copy_values(p, line, 0, line->queue[0]);
        copy_commit();
        weigh_keys(p, work, line->key_tiles, line->queue[0]);

        COPY_WAIT(0);
        barrier(CLK_LOCAL_MEM_FENCE);
        fill_pipeline(p, line);
        add_values(work, line->value_tiles);
    }
}

#else

INLINE key_tile copy_next_tile(const attention *p, pipeline *line, int stage)
{
    key_tile keys = next_key_tile(p, &line->walk, GROUP_KEYS);
    copy_keys(p, line, stage, keys);
    copy_values(p, line, stage, keys);
    copy_commit();
    return keys;
}

INLINE void fill_pipeline(const attention *p, pipeline *line)
{
    UNROLLED
    for (int stage = 0; stage < STAGES - 1; stage++)
        line->queue[stage] = copy_next_tile(p, line, stage);
}

INLINE void run_pipeline(const attention *p, pipeline *line, warp_work *work)
{
    for (uint stage = 0; line->queue[0].count > 0; stage = (stage + 1) % STAGES) {
        COPY_WAIT(STAGES - 2);
        barrier(CLK_LOCAL_MEM_FENCE);
        line->queue[STAGES - 1] = copy_next_tile(p, line, (stage + STAGES - 1) % STAGES);
        weigh_keys(p, work, line->key_tiles + stage * K_ELEMENTS, line->queue[0]);
        add_values(work, line->value_tiles + stage * V_ELEMENTS);
        UNROLLED
        for (int i = 0; i < STAGES - 1; i++)
            line->queue[i] = line->queue[i + 1];
    }
}

#endif

MATRIX_KERNEL_OF(GROUP_ITEMS)
void attention_mma(ATTENTION_PARAMETERS, hn_attention_order order, global float *shares,
                   long shares_offset, global uint *counters, long counters_offset)
{
    WARP_EXCHANGE(exchange, GROUP_ITEMS);
    local uint4 key_tiles[STAGES * K_ELEMENTS / 8];
    local uint4 value_tiles[STAGES * V_ELEMENTS / 8];
    local query_operand parked_queries[QUERY_REGISTERS ? 1 : QUERY_PIECES * GROUP_ITEMS];
    local int verdict;
    attention problem = ATTENTION_FROM_PARAMETERS;
    const attention *p = &problem;
    query_tile tile = query_tile_of(p, order, get_group_id(0), TILE_ROWS);
    enter_batch(&problem, tile.batch);

    pipeline line;
    line.keys = keys_of(p, tile.batch, tile.head);
    line.values = values_of(p, tile.batch, tile.head);
    line.key_tiles = (local ushort *)key_tiles;
    line.value_tiles = (local ushort *)value_tiles;
    line.walk = walk_keys_of(p, tile, TILE_ROWS, GROUP_KEYS);
    if (SPLIT)
        keep_share(&line.walk, get_group_id(1), get_num_groups(1), GROUP_KEYS);
    fill_pipeline(p, &line);

    warp_work work;
    work.exchange = exchange;
    work.tile = tile;
    work.first_strip = 16 * STRIPS * (warp_index() / SLICES);
    work.slice = warp_index() % SLICES;
    work.parked_queries = parked_queries + (QUERY_REGISTERS ? 0 : get_local_id(0));
    UNROLLED
    for (int strip = 0; strip < STRIPS; strip++) {
        read_queries(p, &work, strip);
        work.states[strip] = empty_strip();
        clear_sums(work.sums[strip]);
    }

#if SPLIT
    run_pipeline(p, &line, &work);
    store_shares(exchange, p, tile, work.first_strip, work.states[0], work.sums[0],
                 shares + shares_offset, get_group_id(1) * SLICES + work.slice,
                 get_num_groups(1) * SLICES);
    global uint *counter = counters + counters_offset + get_group_id(0);
    if (FUSED && group_arrives_last(counter, get_num_groups(1), &verdict))
        merge_tile(p, tile, TILE_ROWS, GROUP_ITEMS, get_local_id(0), shares + shares_offset,
                   get_num_groups(1) * SLICES);
#else
    run_pipeline(p, &line, &work);
    UNROLLED
    for (int strip = 0; strip < STRIPS; strip++)
        store_strip(exchange, p, tile, work.first_strip + 16 * strip, work.states[strip],
                    work.sums[strip]);
#endif
}
