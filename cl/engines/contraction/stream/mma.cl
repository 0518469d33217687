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

/* A work-item moves quads of one row of a, this many terms apart. */
#define QUAD_GAP (4 * TEAM_ITEMS / TILE_M)
#define ITEM_QUADS (STEP / QUAD_GAP)

/* A row of a has a spare piece after every 64 terms, and an odd number of half lines of the banks.
 */
#define PIECE_OF(k) ((k) / 8 + (k) / 64)
#define ROW_PIECES (PIECE_OF(STEP) | 4)

typedef struct {
    line_tile lines;
    uint4 terms[TILE_M][ROW_PIECES];
} workspace;

INLINE uint own_row(void)
{
    return (uint)get_local_id(0) / (QUAD_GAP / 4);
}

INLINE uint own_first_term(void)
{
    return (uint)get_local_id(0) % (QUAD_GAP / 4) * 4;
}

/* Terms past k repeat the last four, and meet weights of zero. */
INLINE void fetch_terms(const product *p, cursor row, uint step, float4 *quads)
{
    int first = step * STEP + own_first_term();
    row = moved(row, 0, first);
    UNROLLED
    for (int i = 0; i < ITEM_QUADS; i++) {
        int k = BLOCK_WEIGHTS == STEP ? i * QUAD_GAP : min(i * QUAD_GAP, (int)p->k - 4 - first);
        quads[i] = load_quad(A_LOADER, moved(row, 0, k), 4);
    }
}

INLINE void store_terms(local workspace *space, const float4 *quads)
{
    uint k = own_first_term();
    local uint2 *to = (local uint2 *)(space->terms[own_row()] + PIECE_OF(k)) + k / 4 % 2;
    UNROLLED
    for (uint i = 0; i < ITEM_QUADS; i++)
        to[i * QUAD_GAP / 4 + i * QUAD_GAP / 64 * 2] =
            (uint2)(pack_pair(quads[i].x, quads[i].y), pack_pair(quads[i].z, quads[i].w));
}

INLINE void multiply_slice(warp_exchange exchange, const local workspace *space, uint slice,
                           uint weights[STRIPS][16], float *sums)
{
    uint lane = lane_index();
    UNROLLED
    for (uint row = 0; row < TILE_M; row += 8) {
        const local uint4 *own = space->terms[lane / 4] + PIECE_OF(first_term_of(0, lane)) +
                                 row * ROW_PIECES + PIECE_OF(first_term_of(slice, 0));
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
    tile_task task = task_of_group(&p, TILE_M, SPLITS_K);
    matrices at = MATRICES_OF(task.batch, 0);
    uint2 steps = steps_of(task, &at);
    uint first_line = (uint)get_local_id(0) / 32 * 16 * STRIPS;
    cursor row = moved(at.a, min(task.row + own_row(), (uint)p.m - 1), 0);

    float4 quads[ITEM_QUADS];
    float totals[TILE_SUMS];
    clear_sums(totals);
    line_reader reader = read_lines(&p, at.b, task.column, get_local_id(0), streamed);
    if (steps.x < steps.y) {
        fetch_lines(&reader, steps.x);
        fetch_terms(&p, row, steps.x, quads);
    }
#pragma unroll 1
    for (uint step = steps.x; step < steps.y; step++) {
        store_lines(&reader, &space.lines);
        store_terms(&space, quads);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (step + 1 < steps.y) {
            fetch_lines(&reader, step + 1);
            fetch_terms(&p, row, step + 1, quads);
        }
        strip_side sides[STRIPS][2];
        UNROLLED
        for (uint slice = 0; slice < STEP / 64; slice++) {
            uint weights[STRIPS][16];
            UNROLLED
            for (uint strip = 0; strip < STRIPS; strip++) {
                if (slice % 2 == 0)
                    decode_sides(&p, &reader, &space.lines, first_line, strip, step, slice,
                                 sides[strip]);
                make_operands(&sides[strip][slice % 2], weights[strip]);
            }
            multiply_slice(exchange, &space, slice, weights, totals);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    finish_tile(exchange, &p, &at, task, task.column + first_line, sums + sums_offset,
                counters + counters_offset, totals);
}
