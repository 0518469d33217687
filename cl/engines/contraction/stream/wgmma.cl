/* The product of many rows and quantised lines, on Hopper's wgmma.
 *
 * A first launch writes a as DTYPE, in the very tiles that the second needs. There a group takes
 * one tile of TILE_M rows and 128 lines after another. Its last warp copies slices of a into a ring
 * of STAGES. Each of the other eight fetches its own strip of lines, and decodes one slice into
 * registers while the products of the one before run: see strip.cl.
 *
 * SPLIT     parts of k, which the last warp to finish adds up
 * STREAMED  whether the cache should drop b first */
#define STEP 256
#define STRIPS 1
#define TEAM_ITEMS 32
#define TEAM_LINES 16
#define CONSUMER_WARPS 8
#define TILE_N (16 * CONSUMER_WARPS)

#include "engines/contraction/stream/strip.cl"
#include "engines/contraction/tensor/ring.cl"
#include "lib/ptx/tensor_copy.cl"
#include "lib/ptx/warp_arrive.cl"
#include "lib/ptx/wgmma.cl"

#define ROW_BYTES 128
#define SLICE_BYTES (TILE_M * ROW_BYTES)
#define BAND (1024 / TILE_M)

/* The packed a is [batches, tiles of rows, slices, SLICE_BYTES], with k in whole steps. */
INLINE uint slices_in_row(const product *p)
{
    return ((uint)p->k + STEP - 1) / STEP * (STEP / 64);
}

INLINE long packed_slice(const product *p, uint batch, uint row, uint slice)
{
    long tile = (long)batch * (((uint)p->m + TILE_M - 1) / TILE_M) + row / TILE_M;
    return (tile * slices_in_row(p) + slice) * SLICE_BYTES;
}

/* A work-item writes a row's terms for one product. Rows past m repeat the last, and terms past k
 * meet weights of zero. */
kernel void matmul_pack_slices(PRODUCT_PARAMETERS, global element *packed, long packed_offset)
{
    long batch = get_global_id(0) / 4;
    uint word = get_global_id(0) % 4;
    uint slice = take_coordinate(&batch, slices_in_row(&p));
    int row = take_coordinate(&batch, ((uint)p.m + TILE_M - 1) / TILE_M * TILE_M);
    if (batch >= p.batches)
        return;

    cursor line = moved(MATRICES_OF(batch, 0).a, min(row, (int)p.m - 1), 0);
    LANES_OF(uint, 8) pairs;
#pragma unroll
    for (uint lane = 0; lane < 4; lane++) {
        int k = min(first_term_of(slice, lane) + 4 * word, (uint)p.k - 4);
        float4 quad = load_quad(A_LOADER, moved(line, 0, k), 4);
        pairs.of[lane] = pack_pair(quad.x, quad.y);
        pairs.of[4 + lane] = pack_pair(quad.z, quad.w);
    }
    global uchar *tile =
        (global uchar *)(packed + packed_offset) + packed_slice(&p, batch, row, slice);
    *(global uint4 *)(tile + swizzled((uint)row % TILE_M, 32 * word, ROW_BYTES)) = pairs.all.lo;
    *(global uint4 *)(tile + swizzled((uint)row % TILE_M, 32 * word + 16, ROW_BYTES)) =
        pairs.all.hi;
}

typedef struct {
    uchar slices[STAGES][SLICE_BYTES];
    line_tile lines[CONSUMER_WARPS];
    ulong filled[STAGES];
    ulong emptied[STAGES];
} workspace;

INLINE void produce(local workspace *space, const product *p, tile_task task, uint2 steps,
                    const global uchar *packed, ring_cursor *ring)
{
    packed += packed_slice(p, task.batch, task.row, 4 * steps.x);
#pragma unroll 1
    for (uint slice = 4 * steps.x; slice < 4 * steps.y; slice++, packed += SLICE_BYTES) {
        uint filled = shared_address(&space->filled[ring->stage]);
        mbarrier_wait(shared_address(&space->emptied[ring->stage]), ring->parity ^ 1);
        mbarrier_arrive_expecting(filled, SLICE_BYTES);
        bulk_load(shared_address(space->slices[ring->stage]), packed, SLICE_BYTES, filled);
        advance(ring);
    }
}

INLINE void start_products(local workspace *space, ring_cursor ring, const uint *weights,
                           float *sums)
{
    ulong terms = wgmma_descriptor(shared_address(space->slices[ring.stage]), ROW_BYTES, 0);
    mbarrier_wait(shared_address(&space->filled[ring.stage]), ring.parity);
    wgmma_fence();
    UNROLLED
    for (int word = 0; word < 4; word++)
        WGMMA_REGISTERS(TILE_M, sums, weights + 4 * word, wgmma_advance(terms, 32 * word), 0, 1);
    wgmma_commit();
}

INLINE void release_previous(local workspace *space, ring_cursor ring)
{
    mbarrier_arrive_for_warp(shared_address(&space->emptied[previous_stage(ring)]));
}

INLINE void consume(local workspace *space, const product *p, line_reader *reader, uint2 steps,
                    uint warp, ring_cursor *ring, float *sums)
{
    clear_sums(sums);
    wgmma_pin(sums, TILE_SUMS);
    if (steps.x == steps.y)
        return;
    fetch_lines(reader, steps.x);
#pragma unroll 1
    for (uint step = steps.x; step < steps.y; step++) {
        warp_sync();
        store_lines(reader, &space->lines[warp]);
        warp_sync();
        fetch_lines(reader, min(step + 1, steps.y - 1));
        strip_side sides[2];
        UNROLLED
        for (uint slice = 0; slice < 4; slice++) {
            uint weights[16];
            if (slice % 2 == 0)
                decode_sides(p, reader, &space->lines[warp], 0, 0, step, slice, sides);
            make_operands(&sides[slice % 2], weights);
            wgmma_pin_words(weights, 16);
            start_products(space, *ring, weights, sums);
            WGMMA_WAIT(1);
            if (slice > 0 || step > steps.x)
                release_previous(space, *ring);
            advance(ring);
        }
    }
    WGMMA_WAIT(0);
    wgmma_pin(sums, TILE_SUMS);
    release_previous(space, *ring);
}

KERNEL_OF(32 * (CONSUMER_WARPS + (SHARES_REGISTERS ? 4 : 1)))
void matmul_stream_wgmma(PRODUCT_PARAMETERS, int streamed, global uint *counters,
                         long counters_offset, const global element *packed, long packed_offset,
                         int tasks)
{
    local workspace space __attribute__((aligned(1024)));
    uint warp = warp_index();
    if (warp == CONSUMER_WARPS && elect_one()) {
        init_mbarriers(space.filled, 1);
        init_mbarriers(space.emptied, CONSUMER_WARPS);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    ring_cursor ring = {0, 0};
    if (warp < CONSUMER_WARPS) {
#if SHARES_REGISTERS
        REGISTERS_GROW(240);
#endif
        for (uint index = get_group_id(0); index < tasks; index += (uint)get_num_groups(0)) {
            tile_task task = task_at(&p, index, TILE_M, TILE_N, BAND);
            matrices at = MATRICES_OF(task.batch, 0);
            uint2 steps = steps_of(task, &at);
            IF_EXPERTS(steps.y = subgroup_shuffle(0, steps.y, 0);) /* to be known as uniform */
            int column = task.column + 16 * warp;
            line_reader reader = read_lines(&p, at.b, column, lane_index(), streamed);
            float totals[TILE_SUMS];
            consume(&space, &p, &reader, steps, warp, &ring, totals);
            finish_tile(0, &p, &at, task, column, sums + sums_offset, counters + counters_offset,
                        totals);
        }
    } else {
#if SHARES_REGISTERS
        REGISTERS_AT_ENTRY(168);
        REGISTERS_SHRINK(24);
#endif
        if (warp != CONSUMER_WARPS || !elect_one())
            return;
        for (uint index = get_group_id(0); index < tasks; index += (uint)get_num_groups(0)) {
            tile_task task = task_at(&p, index, TILE_M, TILE_N, BAND);
            matrices at = MATRICES_OF(task.batch, 0);
            produce(&space, &p, task, steps_of(task, &at),
                    (const global uchar *)(packed + packed_offset), &ring);
        }
    }
}
