/* The product for a of few rows, where the time is that of reading b once. For any GPU.
 *
 * A work-group owns a strip of columns, for one part of k. A work-item owns four of them, in all
 * ROWS rows, for one slice of the terms. It reads b straight into registers in blocks of four
 * columns by DEPTH terms, and the slices are added at the end.
 *
 * ACROSS  work-items across the strip
 * GROUP   work-items in all
 * DEPTH   terms in a block
 * SPLIT   parts of k */
#define QUADS ROWS

#include "lib/without_subgroups.cl"

#include "engines/contraction/finish.cl"
#include "engines/contraction/members.cl"
#include "engines/contraction/store_quads.cl"

#define SLICES (GROUP / ACROSS)
#define ROWS_AT_ONCE (ROWS < 4 ? ROWS : 4)

/* The terms in a 16-byte vector. Where b's lines run along k, slices take turns by vectors. */
#define RUN (16 / bytes_of(B_TYPE))
#define RUNS (DEPTH / RUN)

/* Neighbouring work-items read neighbouring addresses. */
INLINE int my_slice(void)
{
    uint item = get_local_id(0);
    return B_K_INNER ? item % SLICES : item / ACROSS;
}

INLINE int my_quad(void)
{
    uint item = get_local_id(0);
    return B_K_INNER ? item / SLICES : item % ACROSS;
}

/* A run of terms, of which `count` exist. One of four leaves the upper half unused. */
INLINE float8 load_run(loader how, cursor from, int count)
{
    return RUN == 8 ? load_octet(how, from, count)
                    : (float8)(load_quad(how, from, count), (float4)0.0f);
}

INLINE float term_of(float8 run, int term)
{
    return lane_of(term < 4 ? run.lo : run.hi, term % 4);
}

/* Gives four columns for each term of a run. `columns` of them exist, and `count` of the terms. */
INLINE void load_block(cursor b, int columns, int count, bool whole, float4 *block)
{
    bool streams = B_ACCESS == ACCESS_ALIGNED && whole;
#if B_K_INNER
    float8 runs[4];
#pragma unroll
    for (int i = 0; i < 4; i++) {
        cursor line = moved(b, min(i, columns - 1), 0);
        runs[i] = streams ? stream_b(line, RUN) : load_run(B_LOADER, line, count);
    }
#pragma unroll
    for (int k = 0; k < RUN; k++)
        block[k] = (float4)(term_of(runs[0], k), term_of(runs[1], k), term_of(runs[2], k),
                            term_of(runs[3], k));
#else
#pragma unroll
    for (int k = 0; k < RUN; k++)
        block[k] = streams ? stream_b(moved(b, 0, k), 4).lo
                           : load_quad(B_LOADER, moved(b, 0, k), k < count ? columns : 0);
#endif
}

/* `left` terms exist from `a` and `b` on. With `whole`, a constant, the step needs no tests. */
INLINE void add_step(const product *p, cursor a, cursor b, int columns, int left, bool whole,
                     float4 *totals)
{
    float4 blocks[RUNS][RUN];
#pragma unroll
    for (int run = 0; run < RUNS; run++) {
        int k = run * RUN * SLICES;
        load_block(moved(b, 0, k), columns, whole ? RUN : left - k, whole, blocks[run]);
    }
#pragma unroll
    for (int i = 0; i < RUNS * ROWS; i++) {
        int row = i % ROWS;
        int k = i / ROWS * RUN * SLICES;
        float8 terms =
            load_run(A_LOADER, moved(a, min(row, (int)p->m - 1), k), whole ? RUN : left - k);
#pragma unroll
        for (int term = 0; term < RUN; term++)
            totals[row] += term_of(terms, term) * blocks[i / ROWS][term];
    }
}

INLINE void accumulate(const product *p, const matrices *at, tile_task task, int column,
                       float4 *totals)
{
    int first = task.k_start + my_slice() * RUN;
    cursor a = moved(at->a, 0, first);
    cursor b = moved(at->b, column, first);
    int columns = (int)p->n - column;
    int left = task.depth;
    for (; left >= SLICES * DEPTH; left -= SLICES * DEPTH) {
        add_step(p, a, b, columns, left, true, totals);
        a = moved(a, 0, SLICES * DEPTH);
        b = moved(b, 0, SLICES * DEPTH);
    }
    left -= my_slice() * RUN;
    if (left > 0)
        add_step(p, a, b, columns, left, false, totals);
}

/* Adds the slices of a few rows as a tree, four at a time. The first slice gets the totals. */
INLINE void add_slices(local float4 *exchange, float4 *totals)
{
    local float4 *mine = exchange + get_local_id(0);
    int slice_stride = B_K_INNER ? 1 : ACROSS;
#pragma unroll
    for (int alive = SLICES; alive > 1; alive /= 4) {
        int reach = max(alive / 4, 1);
        if (my_slice() >= reach && my_slice() < alive) {
#pragma unroll
            for (int row = 0; row < ROWS_AT_ONCE; row++)
                mine[row * GROUP] = totals[row];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        if (my_slice() < reach) {
#pragma unroll
            for (int i = 0; i < 3 * ROWS_AT_ONCE; i++) {
                int row = i % ROWS_AT_ONCE;
                int distance = (1 + i / ROWS_AT_ONCE) * reach;
                if (distance < alive)
                    totals[row] += mine[row * GROUP + distance * slice_stride];
            }
        }
    }
    if (ROWS > ROWS_AT_ONCE)
        barrier(CLK_LOCAL_MEM_FENCE);
}

INLINE void multiply_tile(const product *p, const matrices *at, tile_task task,
                          local float4 *exchange)
{
    int column = task.column + 4 * my_quad();

    float4 totals[ROWS];
    int2 places[ROWS];
#pragma unroll
    for (int row = 0; row < ROWS; row++) {
        totals[row] = 0.0f;
        places[row] = (int2)(row, column);
    }
    if (column < (int)p->n)
        accumulate(p, at, task, column, totals);
#pragma unroll
    for (int row = 0; row < ROWS; row += ROWS_AT_ONCE)
        add_slices(exchange, totals + row);
    if (my_slice() == 0)
        store_quads(p, at, places, totals);
}

#define MULTIPLY(i) multiply_tile(&p, &at, task, exchange)

KERNEL_OF(GROUP) void matmul_skinny(PRODUCT_PARAMETERS MEMBER_PARAMETERS)
{
    local float4 exchange[ROWS_AT_ONCE * GROUP];
    tile_task task = task_at(&p, get_group_id(0), ROWS, 4 * ACROSS, 1);
    MULTIPLY_TILE(4 * ACROSS, exchange)
}
