/* y = alpha a b + beta c for a of few rows, where the time is that of reading b once. For any GPU.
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

#include "matmul/finish.cl"
#include "matmul/quads.cl"
#include "matmul/store_quads.cl"

#define SLICES (GROUP / ACROSS)
#define ROWS_AT_ONCE (ROWS < 4 ? ROWS : 4)

/* The terms in a 16-byte vector. Where b's lines run along k, slices take turns by vectors. */
#define RUN (DTYPE == F32 ? 4 : 8)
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

/* Reads a run of terms, of which `count` exist. */
INLINE void load_run(int access, const global element *from, long stride, int count, float *terms)
{
    float4 quads[2];
    if (sizeof(element) == 2 && access == BY_VECTORS) {
        float8 vector = count > 0 ? load8(from) : 0.0f;
        quads[0] = vector.lo;
        quads[1] = vector.hi;
    } else {
#pragma unroll
        for (int i = 0; i < RUN / 4; i++)
            quads[i] = load_quad(access, from + 4 * i * stride, stride, count - 4 * i);
    }
#pragma unroll
    for (int i = 0; i < RUN; i++)
        terms[i] = lane_of(quads[i / 4], i % 4);
}

/* Gives four columns for each term of a run. */
INLINE void load_block(const product *p, const global element *b, int columns, int count,
                       float4 *block)
{
#if B_K_INNER
    float lines[4][RUN];
#pragma unroll
    for (int i = 0; i < 4; i++)
        load_run(B_ACCESS, b + min(i, columns - 1) * p->b.column, p->b.row, count, lines[i]);
#pragma unroll
    for (int k = 0; k < RUN; k++)
        block[k] = (float4)(lines[0][k], lines[1][k], lines[2][k], lines[3][k]);
#else
#pragma unroll
    for (int k = 0; k < RUN; k++) {
        int readable = B_ACCESS == BY_VECTORS ? 4 : columns;
        block[k] = load_quad(B_ACCESS, b + k * p->b.row, 1, k < count ? readable : 0);
    }
#endif
}

/* `left` terms exist from `a` and `b` on. With `whole`, a constant, the step needs no tests. */
INLINE void add_step(const product *p, const global element *a, const global element *b, int columns,
                     int left, bool whole, float4 *totals)
{
    long a_stride = stride_along_line(A_ACCESS, p->a.column);
    long b_stride = B_K_INNER ? stride_along_line(B_ACCESS, p->b.row) : p->b.row;
    float4 blocks[RUNS][RUN];
#pragma unroll
    for (int run = 0; run < RUNS; run++) {
        int k = run * RUN * SLICES;
        load_block(p, b + k * b_stride, columns, whole ? RUN : left - k, blocks[run]);
    }
#pragma unroll
    for (int i = 0; i < RUNS * ROWS; i++) {
        int row = i % ROWS;
        int k = i / ROWS * RUN * SLICES;
        const global element *line = a + min(row, (int)p->m - 1) * p->a.row;
        float terms[RUN];
        load_run(A_ACCESS, line + k * a_stride, a_stride, whole ? RUN : left - k, terms);
#pragma unroll
        for (int term = 0; term < RUN; term++)
            totals[row] += terms[term] * blocks[i / ROWS][term];
    }
}

INLINE void accumulate(const product *p, const matrices *at, tile_task task, int column,
                       float4 *totals)
{
    int first = task.k_start + my_slice() * RUN;
    const global element *a = at->a + first * p->a.column;
    const global element *b = at->b + first * p->b.row + column * p->b.column;
    int columns = (int)p->n - column;
    int left = task.depth;
    for (; left >= SLICES * DEPTH; left -= SLICES * DEPTH) {
        add_step(p, a, b, columns, left, true, totals);
        a += SLICES * DEPTH * p->a.column;
        b += SLICES * DEPTH * p->b.row;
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

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void matmul_skinny(MATMUL_PARAMETERS)
{
    local float4 exchange[ROWS_AT_ONCE * GROUP];
    tile_task task = task_at(&p, get_group_id(0), ROWS, 4 * ACROSS, 1);
    matrices at = MATRICES_OF(task.batch, task.part);
    int column = task.column + 4 * my_quad();

    float4 totals[ROWS];
    int2 places[ROWS];
#pragma unroll
    for (int row = 0; row < ROWS; row++) {
        totals[row] = 0.0f;
        places[row] = (int2)(row, column);
    }
    if (column < (int)p.n)
        accumulate(&p, &at, task, column, totals);
#pragma unroll
    for (int row = 0; row < ROWS; row += ROWS_AT_ONCE)
        add_slices(exchange, totals + row);
    if (my_slice() == 0)
        store_quads(&p, &at, places, totals);
}
