/* Attention as problem.cl defines it, on Hopper's warpgroup products and copy engine.
 *
 * A group stays on its multiprocessor and takes one tile of queries after another. Its first
 * warpgroup only fetches. Each of the others, a consumer, owns 64 rows: it starts the scores of one
 * key tile together with the weighted values of the one before, and then makes the new weights
 * while another consumer's products run. This rhythm carries on from one tile of queries into the
 * next.
 *
 *   CONSUMERS        in a group; with one, two groups share a multiprocessor if their tiles fit
 *   KEY_TILE         keys in a tile
 *   STAGES           tiles of k, and of v, in local memory
 *   QUERY_REGISTERS  1 keeps the queries in registers, and 0 in local memory
 *   PING_PONG        1 makes the consumers start their products in turns
 *   SPLIT_KEYS       1 divides the keys along the launch's second dimension, for merge.cl to join
 *   FUSED            1 joins them in the last group to finish, and 0 in a second launch
 *
 * These act on the host:
 *
 *   PART_KEYS        the fewest keys in a part of a split
 *   FOLDED_HEADS     in decoding, the most heads that become the rows of one tile */
#include "lib/ptx/wgmma.cl"
#include "ops/attention/strip_softmax.cl"
#include "ops/attention/wgmma_producers.cl"

#define GROUP_ITEMS (128 * (1 + CONSUMERS))
#define DEPTH_STEPS (DEPTH / 16)

/* The copy engine cannot convert, so the consumers read queries of another type themselves. */
#define Q_COPIES (Q_TYPE == DTYPE)
#define WALKS_FAR (SPARSE || SUMMARISED || WINDOWED)

#if CONSUMERS == 1 && GROUPS_PER_UNIT == 1
#define ENTRY_REGISTERS 144
#define PRODUCER_REGISTERS 40
#define CONSUMER_REGISTERS 248
#elif CONSUMERS == 1
#define ENTRY_REGISTERS 128
#define PRODUCER_REGISTERS 40
#define CONSUMER_REGISTERS 216
#elif CONSUMERS == 2
#define ENTRY_REGISTERS 168
#define PRODUCER_REGISTERS (WALKS_FAR ? 40 : 24)
#define CONSUMER_REGISTERS (WALKS_FAR ? 232 : 240)
#else
#define ENTRY_REGISTERS 128
#define PRODUCER_REGISTERS 32
#define CONSUMER_REGISTERS 160
#endif

typedef struct {
    local shared_memory *memory;
    uint index; /* of this warpgroup among the consumers */
    int strip;  /* this warp's first row in the tile */
    uint round; /* query tiles before this one */
    uint count; /* key tiles scored so far */
    query_tile tile;
    tile_note note;
    mask_vectors mask;
    strip_state state;
    uint queries[4 * DEPTH_STEPS];
    float scores[SCORES];
    uint weights[WEIGHT_WORDS];
    float sums[SUMS];
} consumer;

/* ---- Turns ---- */

INLINE void await_turn(const consumer *self)
{
    if (PING_PONG)
        named_barrier_sync(1 + self->index, 256);
}

INLINE void pass_turn(const consumer *self)
{
    if (PING_PONG)
        named_barrier_arrive(self->index == CONSUMERS - 1 ? 1 : 2 + self->index, 256);
}

/* ---- Products ---- */

/* Where the 16 terms of a step start, in a tile whose rows run along the terms. */
INLINE uint step_offset(int step, uint panel_bytes)
{
    return step / 4 * panel_bytes + step % 4 * 32;
}

#if Q_COPIES

INLINE void take_queries(const attention *p, consumer *self, query_tile rows)
{
    ring tiles = ring_of(self->memory, RING_Q);
    await_tile(tiles, self->round);
    if (!QUERY_REGISTERS)
        return;

    const local uchar *tile = self->memory->queries + self->round % QUERY_STAGES * Q_BYTES;
    uint row = self->strip + lane_index() % 16;
    UNROLLED
    for (int step = 0; step < DEPTH_STEPS; step++) {
        uint offset = swizzled(row, step % 4 * 32 + lane_index() / 16 * 16, ROW_BYTES);
        load_matrices(0, self->queries + 4 * step, tile + step / 4 * Q_PANEL_BYTES + offset);
    }
}

#else

INLINE void take_queries(const attention *p, consumer *self, query_tile rows)
{
    const uint meeting = 8 + self->index; /* a named barrier that nothing else uses */
    local uchar *tile = self->memory->queries + self->round % QUERY_STAGES * Q_BYTES;
    if (!QUERY_REGISTERS)
        named_barrier_sync(meeting, 128);
    UNROLLED
    for (int step = 0; step < DEPTH_STEPS; step++) {
        LANES_OF(uint, 4) operand = {read_query_operand(p, rows, self->strip, step)};
        UNROLLED
        for (int i = 0; i < 4; i++) {
            uint byte = swizzled(self->strip + lane_index() / 4 + i % 2 * 8,
                                 step % 4 * 32 + i / 2 * 16 + lane_index() % 4 * 4, ROW_BYTES);
            if (QUERY_REGISTERS)
                self->queries[4 * step + i] = operand.of[i];
            else
                *(local uint *)(tile + step / 4 * Q_PANEL_BYTES + byte) = operand.of[i];
        }
    }
    if (QUERY_REGISTERS) {
        wgmma_pin_words(self->queries, 4 * DEPTH_STEPS);
        return;
    }
    async_proxy_fence();
    named_barrier_sync(meeting, 128);
}

#endif

INLINE key_tile noted_keys(const consumer *self)
{
    int word = self->note.count_and_flags;
    return (key_tile){self->note.first, word >> 2, SUMMARISED && word & 2};
}

/* Waits for the next keys and for this consumer's turn. The mask arrives while the products run. */
INLINE void start_scores(const attention *p, consumer *self, query_tile tile)
{
    ring tiles = ring_of(self->memory, RING_K);
    uint query_address = tile_address(ring_of(self->memory, RING_Q), self->round);
    ulong queries = wgmma_descriptor(query_address + self->index * 64 * ROW_BYTES, ROW_BYTES, 0);
    ulong keys = wgmma_descriptor(tile_address(tiles, self->count), ROW_BYTES, 0);
    await_tile(tiles, self->count);
    self->note = self->memory->notes[self->count % STAGES];
    fetch_mask(p, &self->mask, tile, self->strip, noted_keys(self));
    await_turn(self);

    wgmma_fence();
    UNROLLED
    for (int step = 0; step < DEPTH_STEPS; step++) {
        ulong right = wgmma_advance(keys, step_offset(step, K_PANEL_BYTES));
#if QUERY_REGISTERS
        WGMMA_REGISTERS(KEY_TILE, self->scores, self->queries + 4 * step, right, 0, step > 0);
#else
        ulong left = wgmma_advance(queries, step_offset(step, Q_PANEL_BYTES));
        WGMMA_SHARED(KEY_TILE, self->scores, left, 0, right, 0, step > 0);
#endif
    }
    wgmma_commit();
}

/* Adds the values of the last tile that was weighed. */
INLINE void start_sums(consumer *self)
{
    ring tiles = ring_of(self->memory, RING_V);
    uint address = tile_address(tiles, self->count - 1);
    ulong values = wgmma_descriptor(address, ROW_BYTES, V_TRANSPOSED ? 0 : V_PANEL_BYTES);
    await_tile(tiles, self->count - 1);

    wgmma_pin(self->sums, SUMS);
    wgmma_fence();
    UNROLLED
    for (int step = 0; step < KEY_TILE / 16; step++) {
        uint offset = V_TRANSPOSED ? step_offset(step, V_PANEL_BYTES) : step * 16 * ROW_BYTES;
        ulong right = wgmma_advance(values, offset);
        WGMMA_REGISTERS(VALUE_DEPTH, self->sums, self->weights + 4 * step, right, !V_TRANSPOSED, 1);
    }
    wgmma_commit();
}

INLINE bool is_last_tile(const consumer *self)
{
    return self->note.count_and_flags & 1;
}

/* After the wait for the scores. `first` tells whether they are their queries' first. */
INLINE void finish_scores(consumer *self, bool first)
{
    wgmma_pin(self->scores, SCORES);
    release_tile(ring_of(self->memory, RING_K), self->count);
    if (QUERY_REGISTERS || !Q_COPIES ? first : is_last_tile(self))
        release_tile(ring_of(self->memory, RING_Q), self->round);
}

INLINE void finish_sums(consumer *self)
{
    WGMMA_WAIT(0);
    wgmma_pin(self->sums, SUMS);
    release_tile(ring_of(self->memory, RING_V), self->count - 1);
}

/* ---- The consumer's loop ---- */

INLINE void weigh_scores(const attention *p, consumer *self)
{
    key_tile keys = noted_keys(self);
    self->count++;
    if (weigh_unmasked(0, p, &self->state, self->scores, self->weights, self->tile, self->strip,
                       keys))
        return;
#if SPARSE
    prescale(p, self->scores);
    if (keys.count < KEY_TILE) {
        hide_columns_before(self->scores, 0, KEY_TILE - keys.count);
        hide_columns_before(self->scores, 1, KEY_TILE - keys.count);
    }
#else
    mask_strip(0, p, self->scores, &self->mask, self->tile, self->strip, keys);
#endif
    weigh_strip(0, p, &self->state, self->scores, self->weights, self->sums, self->tile,
                self->strip, keys);
}

INLINE void reset_sums(const attention *p, hn_attention_order order, consumer *self)
{
    self->tile = tile_in_round(p, order, self->round);
    self->state = empty_strip();
    clear_sums(self->sums);
}

INLINE void score_first_tile(const attention *p, consumer *self)
{
    if (self->index == CONSUMERS - 1)
        pass_turn(self);
    take_queries(p, self, self->tile);
    start_scores(p, self, self->tile);
    pass_turn(self);
    WGMMA_WAIT(0);
    finish_scores(self, true);
}

/* Scores a new tile of keys, and adds the values of the one before. */
INLINE void multiply(const attention *p, consumer *self, query_tile tile, bool new_queries)
{
    start_scores(p, self, tile);
    start_sums(self);
    pass_turn(self);
    WGMMA_WAIT(1);
    finish_scores(self, new_queries);
    finish_sums(self);
}

INLINE void store_sums(const attention *p, const consumer *self, global float *shares)
{
#if SPLIT
    store_shares(0, p, self->tile, self->strip, self->state, self->sums, shares, get_group_id(1),
                 get_num_groups(1));
#else
    store_strip(0, p, self->tile, self->strip, self->state, self->sums);
#endif
}

INLINE void consume(const attention *p, hn_attention_order order, local shared_memory *memory,
                    uint warp, global float *shares)
{
    consumer self;
    self.memory = memory;
    self.index = warp / 4;
    self.strip = 16 * warp;
    self.round = 0;
    self.count = 0;
    reset_sums(p, order, &self);
    score_first_tile(p, &self);

    while (true) {
        weigh_scores(p, &self);
        if (!is_last_tile(&self)) {
            multiply(p, &self, self.tile, false);
            continue;
        }
        if (SPLIT || !has_round(order, ++self.round))
            break;
        query_tile next = tile_in_round(p, order, self.round);
        take_queries(p, &self, next);
        multiply(p, &self, next, true);
        store_sums(p, &self, shares);
        reset_sums(p, order, &self);
    }
    start_sums(&self);
    finish_sums(&self);
    store_sums(p, &self, shares);
}

#if FUSED
INLINE void merge_if_last(const attention *p, hn_attention_order order, local shared_memory *memory,
                          global float *shares, global uint *counter)
{
    const uint meeting = 1 + CONSUMERS; /* the first named barrier that the turns leave free */
    uint item = get_local_id(0) - 128;
    named_barrier_sync(meeting, 128 * CONSUMERS);
    if (item == 0)
        memory->is_last = arrives_last(counter, get_num_groups(1));
    named_barrier_sync(meeting, 128 * CONSUMERS);
    if (memory->is_last)
        merge_tile(p, tile_in_round(p, order, 0), GROUP_ROWS, 128 * CONSUMERS, item, shares,
                   get_num_groups(1));
}
#endif

/* ---- The kernel ---- */

/* There are no more groups than units, so each has a first round. With SPLIT it has no other, nor
 * with the LENGTHS of several batches. */
KERNEL_OF(GROUP_ITEMS)
void attention_wgmma(MAP_PARAMETERS, ATTENTION_PARAMETERS, hn_attention_order order,
                     global float *shares, long shares_offset, global uint *counters,
                     long counters_offset)
{
    REGISTERS_AT_ENTRY(ENTRY_REGISTERS);
    local shared_memory memory __attribute__((aligned(1024)));
    attention problem = ATTENTION_FROM_PARAMETERS;
    enter_batch(&problem, tile_in_round(&problem, order, 0).batch);
    uint warp = warp_index();
    ulong map_list;
#if HOST_MAPS
    FIRST_ARGUMENT_ADDRESS(map_list, attention_wgmma);
    if (warp < RINGS && (warp != RING_Q || Q_COPIES) && elect_one())
        tensor_map_prefetch(map_list + warp * TENSOR_MAP_BYTES);
#else
    map_list = (ulong)(maps + maps_offset);
#endif

    if (get_local_id(0) == 0) {
        init_ring(ring_of(&memory, RING_Q));
        init_ring(ring_of(&memory, RING_K));
        init_ring(ring_of(&memory, RING_V));
        mbarrier_init_fence();
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    if (warp < 4) {
        REGISTERS_SHRINK(PRODUCER_REGISTERS);
        if (warp == RING_Q && !Q_COPIES)
            prefetch_queries(&problem, order, &memory);
        else if (warp == RING_Q)
            produce(&problem, order, &memory, map_list, RING_Q);
        else if (warp == RING_K)
            produce(&problem, order, &memory, map_list, RING_K);
        else if (warp == RING_V)
            produce(&problem, order, &memory, map_list, RING_V);
    } else {
        REGISTERS_GROW(CONSUMER_REGISTERS);
        consume(&problem, order, &memory, warp - 4, shares + shares_offset);
#if FUSED
        merge_if_last(&problem, order, &memory, shares + shares_offset,
                      counters + counters_offset + get_group_id(0));
#endif
    }
}
