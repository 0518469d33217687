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

#if HAS_PTX && HONE_NVIDIA_SM >= 80
#define LOAD_ONCE(shape)                                                                           \
    "{ .reg .b64 policy; createpolicy.fractional.L2::evict_first.b64 policy, 1.0;\n"               \
    "ld.global.nc.L1::no_allocate.L2::cache_hint.L2::256B." shape ", policy; }"

/* Reads a run of b. The cache gives its lines up first, so b does not push out everything else. */
INLINE float8 stream_run(const global element *from)
{
    uint x, y, z, w;
    __asm__(LOAD_ONCE("v4.b32 {%0, %1, %2, %3}, [%4]")
            : "=r"(x), "=r"(y), "=r"(z), "=r"(w)
            : "l"(from));
#if DTYPE == F32
    return (float8)(as_float4((uint4)(x, y, z, w)), (float4)0.0f);
#else
    return (float8)(unpack_pair(x), unpack_pair(y), unpack_pair(z), unpack_pair(w));
#endif
}

INLINE float4 stream_quad(const global element *from)
{
#if DTYPE == F32
    return stream_run(from).lo;
#else
    uint x, y;
    __asm__(LOAD_ONCE("v2.b32 {%0, %1}, [%2]") : "=r"(x), "=r"(y) : "l"(from));
    return (float4)(unpack_pair(x), unpack_pair(y));
#endif
}
#else
#define stream_run vector_run
#define stream_quad load4
#endif

/* A run of four leaves the upper half unused. */
INLINE float8 vector_run(const global element *from)
{
    return RUN == 8 ? load8(from) : (float8)(load4(from), (float4)0.0f);
}

/* Reads a run of terms, of which `count` exist. */
INLINE float8 load_run(int access, const global element *from, long stride, int count)
{
    if (access == BY_VECTORS)
        return count > 0 ? vector_run(from) : 0.0f;
    float4 upper = RUN == 8 ? load_quad(access, from + 4 * stride, stride, count - 4) : 0.0f;
    return (float8)(load_quad(access, from, stride, count), upper);
}

INLINE float term_of(float8 run, int term)
{
    return lane_of(term < 4 ? run.lo : run.hi, term % 4);
}

/* Gives four columns for each term of a run. `columns` of them exist, and `count` of the terms. */
INLINE void load_block(const product *p, const global element *b, int columns, int count,
                       bool whole, float4 *block)
{
    bool streams = B_ACCESS == BY_VECTORS ? whole : false;
#if B_K_INNER
    float8 runs[4];
#pragma unroll
    for (int i = 0; i < 4; i++) {
        const global element *line = b + min(i, columns - 1) * p->b.column;
        runs[i] = streams ? stream_run(line) : load_run(B_ACCESS, line, p->b.row, count);
    }
#pragma unroll
    for (int k = 0; k < RUN; k++)
        block[k] = (float4)(term_of(runs[0], k), term_of(runs[1], k), term_of(runs[2], k),
                            term_of(runs[3], k));
#else
#pragma unroll
    for (int k = 0; k < RUN; k++) {
        const global element *line = b + k * p->b.row;
        block[k] =
            streams ? stream_quad(line) : load_quad(B_ACCESS, line, 1, k < count ? columns : 0);
    }
#endif
}

/* `left` terms exist from `a` and `b` on. With `whole`, a constant, the step needs no tests. */
INLINE void add_step(const product *p, const global element *a, const global element *b,
                     int columns, int left, bool whole, float4 *totals)
{
    long a_stride = stride_along_line(A_ACCESS, p->a.column);
    long b_stride = B_K_INNER ? stride_along_line(B_ACCESS, p->b.row) : p->b.row;
    float4 blocks[RUNS][RUN];
#pragma unroll
    for (int run = 0; run < RUNS; run++) {
        int k = run * RUN * SLICES;
        load_block(p, b + k * b_stride, columns, whole ? RUN : left - k, whole, blocks[run]);
    }
#pragma unroll
    for (int i = 0; i < RUNS * ROWS; i++) {
        int row = i % ROWS;
        int k = i / ROWS * RUN * SLICES;
        const global element *line = a + min(row, (int)p->m - 1) * p->a.row;
        float8 terms = load_run(A_ACCESS, line + k * a_stride, a_stride, whole ? RUN : left - k);
#pragma unroll
        for (int term = 0; term < RUN; term++)
            totals[row] += term_of(terms, term) * blocks[i / ROWS][term];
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
