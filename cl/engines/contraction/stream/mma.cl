/* The product of tens of rows and quantised lines, on mma.sync, in one launch.
 *
 * A group owns TILE_M rows and some lines, for one part of k. In each step it puts the lines' bytes
 * in local memory, beside the terms of a as DTYPE. Each warp decodes its own lines: see strip.cl.
 *
 * WARPS     in a group
 * STRIPS    of 16 lines, for each warp
 * STEP      terms in a step
 * SPLIT     parts of k, which the last warp to finish adds up
 * STREAMED  whether the cache should drop b first */
#define TEAM_ITEMS (32 * WARPS)
#define TILE_N (16 * STRIPS * WARPS)
#define TEAM_LINES TILE_N

#include "engines/contraction/stream/strip.cl"

#define ROW_QUADS (STEP / 4)
#define ITEM_QUADS (TILE_M * ROW_QUADS / TEAM_ITEMS)

/* A row of a has a spare piece after every 64 terms, and an odd number of half lines of the banks.
 */
#define PIECE_OF(k) ((k) / 8 + (k) / 64)
#define ROW_PIECES (PIECE_OF(STEP) | 4)

typedef struct {
    line_tile lines;
    uint4 terms[TILE_M][ROW_PIECES];
} workspace;

/* As (row, k). */
INLINE int2 place_of_quad(uint i)
{
    uint index = i * TEAM_ITEMS + get_local_id(0);
    return (int2)(index / ROW_QUADS, index % ROW_QUADS * 4);
}

INLINE void fetch_terms(const product *p, cursor a, int rows, uint step, float4 *quads)
{
    UNROLLED
    for (uint i = 0; i < ITEM_QUADS; i++) {
        int2 at = place_of_quad(i);
        int k = min((int)step * STEP + at.y, (int)p->k - 4);
        quads[i] = load_quad(A_LOADER, moved(a, min(at.x, rows - 1), k), 4);
    }
}

/* Past k they repeat the last four, and meet weights of zero. */
INLINE void store_terms(local workspace *space, const float4 *quads)
{
    UNROLLED
    for (uint i = 0; i < ITEM_QUADS; i++) {
        int2 at = place_of_quad(i);
        ((local uint2 *)&space->terms[at.x][PIECE_OF(at.y)])[at.y / 4 % 2] =
            (uint2)(pack_pair(quads[i].x, quads[i].y), pack_pair(quads[i].z, quads[i].w));
    }
}

INLINE void multiply_slice(warp_exchange exchange, const local workspace *space, uint slice,
                           uint weights[STRIPS][16], float *sums)
{
    uint lane = lane_index();
    UNROLLED
    for (uint row = 0; row < TILE_M; row += 8) {
        const local uint4 *own =
            &space->terms[row + lane / 4][PIECE_OF(first_term_of(slice, lane))];
        LANES_OF(uint, 8) terms = {(uint8)(own[0], own[1])};
        UNROLLED
        for (uint i = 0; i < 4 * STRIPS; i++) {
            uint strip = i % STRIPS, word = i / STRIPS;
            mma_16x8x16(exchange, sums + strip * STRIP_SUMS + row / 2, weights[strip] + 4 * word,
                        terms.of[2 * word], terms.of[2 * word + 1]);
        }
    }
}

KERNEL_OF(TEAM_ITEMS)
void matmul_stream_mma(PRODUCT_PARAMETERS, int streamed, global uint *counters,
                       long counters_offset)
{
    local workspace space;
    WARP_EXCHANGE(exchange, TEAM_ITEMS);
    tile_task task = task_at(&p, get_group_id(0), TILE_M, TILE_N, 16);
    matrices at = MATRICES_OF(task.batch, 0);
    uint2 steps = steps_of(task, &at);
    uint first_line = (uint)get_local_id(0) / 32 * 16 * STRIPS;
    cursor first_row = moved(at.a, task.row, 0);
    int rows = (int)p.m - task.row;

    float4 quads[ITEM_QUADS];
    float totals[TILE_SUMS];
    clear_sums(totals);
    line_reader reader = read_lines(&p, at.b, task.column, get_local_id(0), streamed);
    if (steps.x < steps.y) {
        fetch_lines(&reader, steps.x);
        fetch_terms(&p, first_row, rows, steps.x, quads);
    }
#pragma unroll 1
    for (uint step = steps.x; step < steps.y; step++) {
        store_lines(&reader, &space.lines);
        store_terms(&space, quads);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (step + 1 < steps.y) {
            fetch_lines(&reader, step + 1);
            fetch_terms(&p, first_row, rows, step + 1, quads);
        }
        UNROLLED
        for (uint slice = 0; slice < STEP / 64; slice++) {
            uint weights[STRIPS][16];
            UNROLLED
            for (uint strip = 0; strip < STRIPS; strip++)
                decode_slice(&p, &reader, &space.lines, first_line + 16 * strip, step, slice,
                             weights[strip]);
            multiply_slice(exchange, &space, slice, weights, totals);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    finish_tile(exchange, &p, &at, task, task.column + first_line, sums + sums_offset,
                counters + counters_offset, totals);
}
