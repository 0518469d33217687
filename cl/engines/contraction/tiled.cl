/* The product, through double-buffered tiles in local memory. For any GPU.
 *
 * A work-group owns a tile of y, for one part of k. A work-item owns blocks of 4 x 4 that are
 * spread evenly over the tile, so that neighbours read neighbouring vectors. While one step is
 * multiplied, the next is on its way to registers, and from there to the other buffer.
 *
 * ITEM_M, ITEM_N    the rows and columns that a work-item owns
 * GROUP_M, GROUP_N  work-items down and across a tile
 * TILE_K            the terms in a step
 * SPLIT             parts of k
 *
 * With HALF_PAIRS, each float of a tile is really two neighbours along k, in f16. */
#define QUADS (ITEM_M * ITEM_N / 4)

#include "engines/contraction/finish.cl"
#include "engines/contraction/store_quads.cl"
#include "lib/half_pairs.cl"

#define TILE_M (ITEM_M * GROUP_M)
#define TILE_N (ITEM_N * GROUP_N)
#define GROUP (GROUP_M * GROUP_N)
#define CELL_TERMS (1 + HALF_PAIRS)
#define STEP_TERMS (TILE_K * CELL_TERMS)
#define BAND (1024 / TILE_M)
#define QUADS_M (ITEM_M / 4)
#define QUADS_N (ITEM_N / 4)

/* Local tiles have a line for each k. A gap after every fourth line spreads the writes of a
 * transposed quad over the banks. */
#define GAP (128 / TILE_K)
#define LINE_AT(outer, k) ((k) * (outer) + (k) / 4 * GAP)
#define A_FLOATS LINE_AT(TILE_M, TILE_K)
#define BUFFER_FLOATS (A_FLOATS + LINE_AT(TILE_N, TILE_K))
#define MOST_PASSES (((TILE_M > TILE_N ? TILE_M : TILE_N) * TILE_K / 4 + GROUP - 1) / GROUP)

/* Both are constants. */
typedef struct {
    int outer; /* of the tile */
    loader how;
} tile_format;

#define A_FORMAT ((tile_format){TILE_M, A_LOADER})
#define B_FORMAT ((tile_format){TILE_N, B_LOADER})

/* A place in a tile, as (outer, k). Work-items take the quads in the order of global memory. */
INLINE int2 place_of_load(tile_format format, int pass)
{
    uint quads_in_line = (format.how.k_inner ? TILE_K : format.outer) / 4;
    int line = (uint)get_local_id(0) / quads_in_line + pass * (GROUP / quads_in_line);
    int along = (uint)get_local_id(0) % quads_in_line * 4;
    return format.how.k_inner ? (int2)(line, along) : (int2)(along, line);
}

/* The narrower tile needs fewer passes, and perhaps not every work-item. */
INLINE bool takes_part(tile_format format, int pass)
{
    int quads_left = format.outer * TILE_K / 4 - pass * GROUP;
    return quads_left >= GROUP || (quads_left > 0 && (int)get_local_id(0) < quads_left);
}

typedef struct {
    cursor corner;
    int outer_left;
} operand_tile;

/* Past the outer edge, whole lines and vectors repeat the last one, and are never stored. */
INLINE void aim_loads(tile_format format, operand_tile tile, cursor *sources)
{
#pragma unroll
    for (int pass = 0; pass < MOST_PASSES; pass++) {
        int2 place = place_of_load(format, pass);
        if (format.how.k_inner || format.how.access == ACCESS_ALIGNED)
            place.x = min(place.x, tile.outer_left - (format.how.k_inner ? 1 : 4));
        sources[pass] = without_windows(moved(tile.corner, place.x, place.y * CELL_TERMS));
    }
}

/* The quad that lies `further` along k than a pass's place. `depth` terms of the step exist. Give a
 * constant STEP_TERMS where all do, and no test remains. */
INLINE float4 load_of_pass(tile_format format, operand_tile tile, cursor from, int pass,
                           int further, int depth)
{
    int2 place = place_of_load(format, pass);
    int k = place.y * CELL_TERMS + further, count = 4;
    if (!format.how.k_inner && format.how.access != ACCESS_ALIGNED)
        count = tile.outer_left - place.x;
    if (depth < STEP_TERMS)
        count = format.how.k_inner ? depth - k : k < depth ? count : 0;
    return load_quad(format.how, moved(from, 0, further), takes_part(format, pass) ? count : 0);
}

INLINE void load_step(tile_format format, operand_tile tile, const cursor *sources, int k,
                      int depth, float4 *quads)
{
#pragma unroll
    for (int pass = 0; pass < MOST_PASSES; pass++) {
        cursor from = with_windows_of(moved(sources[pass], 0, k), tile.corner);
        quads[pass] = load_of_pass(format, tile, from, pass, 0, depth);
#if HALF_PAIRS
        float8 both = (float8)(quads[pass], load_of_pass(format, tile, from, pass,
                                                         format.how.k_inner ? 4 : 1, depth));
        quads[pass] = as_float4(format.how.k_inner ? pair_up(both.even, both.odd)
                                                   : pair_up(both.lo, both.hi));
#endif
    }
}

INLINE void move_loads(cursor *sources)
{
#pragma unroll
    for (int pass = 0; pass < MOST_PASSES; pass++)
        sources[pass] = moved(sources[pass], 0, STEP_TERMS);
}

INLINE void write_step(tile_format format, const float4 *quads, local float *tile)
{
#pragma unroll
    for (int pass = 0; pass < MOST_PASSES; pass++) {
        if (!takes_part(format, pass))
            continue;
        int2 place = place_of_load(format, pass);
        local float *target = tile + LINE_AT(format.outer, (uint)place.y) + place.x;
        if (!format.how.k_inner) {
            *(local float4 *)target = quads[pass];
            continue;
        }
#pragma unroll
        for (int i = 0; i < 4; i++)
            target[i * format.outer] = lane_of(quads[pass], i);
    }
}

/* The corner of a work-item's first block. Each 32 work-items form a patch of 4 x 8 in which pairs
 * share their reads, which halves the cost of a vector read on NVIDIA and harms no one else. */
INLINE int2 first_place(void)
{
    uint item = get_local_id(0);
    uint patch = item / 32;
    uint down = patch / (GROUP_N / 8) * 4 + item / 16 % 2 * 2 + item % 2;
    uint across = patch % (GROUP_N / 8) * 8 + item / 2 % 8;
    return (int2)(4 * down, 4 * across);
}

typedef struct {
    float4 a[QUADS_M];
    float4 b[QUADS_N];
} factors;

INLINE void read_factors(const local float *buffer, int k, factors *read)
{
    const local float *a = buffer + LINE_AT(TILE_M, k) + first_place().x;
    const local float *b = buffer + A_FLOATS + LINE_AT(TILE_N, k) + first_place().y;
#pragma unroll
    for (int i = 0; i < QUADS_M; i++)
        read->a[i] = *(const local float4 *)(a + i * 4 * GROUP_M);
#pragma unroll
    for (int i = 0; i < QUADS_N; i++)
        read->b[i] = *(const local float4 *)(b + i * 4 * GROUP_N);
}

INLINE void add_products(float4 *sums, float a, float4 b)
{
#if HALF_PAIRS
    *sums = add_pair_dots(*sums, as_uint(a), as_uint4(b));
#else
    *sums += a * b;
#endif
}

INLINE void multiply(const factors *read, float4 *totals)
{
#pragma unroll
    for (int row = 0; row < ITEM_M; row++) {
        float a = lane_of(read->a[row / 4], row % 4);
#pragma unroll
        for (int quad = 0; quad < QUADS_N; quad++)
            add_products(&totals[row * QUADS_N + quad], a, read->b[quad]);
    }
}

/* Multiplies all of a buffer but its last term, whose factors it leaves in `ready`. Factors are
 * read one term ahead, and across the barrier, so the arithmetic never waits for them. */
INLINE void multiply_buffer(const local float *buffer, factors *ready, float4 *totals)
{
#pragma unroll
    for (int k = 1; k < TILE_K; k++) {
        factors next;
        read_factors(buffer, k, &next);
        multiply(ready, totals);
        *ready = next;
    }
}

/* The last step, which alone may be ragged, goes first: the loop then has no test for it. */
INLINE void accumulate(operand_tile a, operand_tile b, int depth, local float *buffers,
                       float4 *totals)
{
    cursor a_sources[MOST_PASSES];
    cursor b_sources[MOST_PASSES];
    float4 a_quads[MOST_PASSES];
    float4 b_quads[MOST_PASSES];
    int whole = (depth - 1) / STEP_TERMS * STEP_TERMS;
    aim_loads(A_FORMAT, a, a_sources);
    aim_loads(B_FORMAT, b, b_sources);
    load_step(A_FORMAT, a, a_sources, whole, depth - whole, a_quads);
    load_step(B_FORMAT, b, b_sources, whole, depth - whole, b_quads);
    write_step(A_FORMAT, a_quads, buffers);
    write_step(B_FORMAT, b_quads, buffers + A_FLOATS);
    barrier(CLK_LOCAL_MEM_FENCE);

    int current = 0;
    factors ready;
    read_factors(buffers, 0, &ready);
    for (int left = whole; left >= 0; left -= STEP_TERMS) {
        if (left > 0) {
            load_step(A_FORMAT, a, a_sources, 0, STEP_TERMS, a_quads);
            load_step(B_FORMAT, b, b_sources, 0, STEP_TERMS, b_quads);
        }
        move_loads(a_sources);
        move_loads(b_sources);
        multiply_buffer(buffers + current, &ready, totals);

        current = BUFFER_FLOATS - current;
        write_step(A_FORMAT, a_quads, buffers + current);
        write_step(B_FORMAT, b_quads, buffers + current + A_FLOATS);
        barrier(CLK_LOCAL_MEM_FENCE);
        factors last = ready;
        read_factors(buffers + current, 0, &ready);
        multiply(&last, totals);
    }
}

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void matmul_tiled(PRODUCT_PARAMETERS)
{
    local float4 buffers[2 * BUFFER_FLOATS / 4];
    tile_task task = task_at(&p, get_group_id(0), TILE_M, TILE_N, BAND);
    matrices at = MATRICES_OF(task.batch, task.part);
    operand_tile a_tile = {moved(at.a, task.row, task.k_start), (int)p.m - task.row};
    operand_tile b_tile = {moved(at.b, task.column, task.k_start), (int)p.n - task.column};

    float4 totals[QUADS];
#pragma unroll
    for (int i = 0; i < QUADS; i++)
        totals[i] = 0.0f;
    accumulate(a_tile, b_tile, task.depth, (local float *)buffers, totals);

    int2 places[QUADS];
#pragma unroll
    for (int i = 0; i < QUADS; i++) {
        int row = i / QUADS_N;
        int2 in_tile = (int2)(row / 4 * 4 * GROUP_M + row % 4, i % QUADS_N * 4 * GROUP_N);
        places[i] = (int2)(task.row, task.column) + first_place() + in_tile;
    }
    store_quads(&p, &at, places, totals);
}
