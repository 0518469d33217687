/* Lets a kernel for few rows run several products of one a, with a norm before them.
 *
 * The host lays the members' columns end to end, and cuts tiles from those. A group runs each
 * member that has columns in its tile. With a gate they all start at 0, so a work-item finds in y
 * what it wrote there for the member before.
 *
 * A kernel defines MULTIPLY(i), which does member i's part of a `task` with `p` and `at`, and then
 * says MULTIPLY_TILE. With no MEMBERS, that is MULTIPLY(0) for the one product. */
#include "engines/contraction/product.cl"
#include "lib/group.cl"
#include "lib/members.cl"

#ifdef MEMBERS

#define ONE_MEMBER(i)                                                                              \
    , hn_kernel_member member##i, const global element_of(B_TYPE) * b##i, long b_offset##i,        \
        global element_of(Y_TYPE) * y##i, long y_offset##i, const global D_ELEMENT *d##i,          \
        long d_offset##i
#define MEMBER_PARAMETERS                                                                          \
    , hn_kernel_norm norm, const global uchar *weight, long weight_offset,                         \
        const global uchar *bias, long bias_offset FOR_MEMBERS(ONE_MEMBER)

#ifdef D_TYPE
#define D_ELEMENT element_of(D_TYPE)
#define D_OF(i) d##i + d_offset##i,
#else
#define D_ELEMENT uchar
#define D_OF(i)
#endif

/* Its columns stop where the tile does. */
INLINE product member_of(product p, const hn_kernel_member *member, int number, int tile_end)
{
    p.n = min(member->n, tile_end - member->start);
    p.beta = number;
    p.batch_rank = 0;
    p.parts = 1;
    p.b.row = member->b_row;
    p.b.column = member->b_column;
    p.y.row = member->y_row;
    p.y.column = member->y_column;
    p.d.row = member->d_row;
    p.d.column = member->d_column;
    return p;
}

#if NORM

#ifdef GROUP
#define ITEMS GROUP
#else
#define ITEMS 1
#endif
#define BLOCK_TERMS (64 * 4 * ITEMS)

/* The mean of a row's terms, or of their squared distances from a centre. Blocks keep the rounding
 * of a long sum small. */
INLINE float mean_of(cursor row, int count, bool squares, float centre, local float *exchange)
{
    float4 total = 0;
    for (int start = 0; start < count; start += BLOCK_TERMS) {
        float4 sum = 0;
        for (int k = start + 4 * get_local_id(0); k < min(count, start + BLOCK_TERMS);
             k += 4 * ITEMS) {
            float4 terms = load_quad(A_LOADER, moved(row, 0, k), count - k) - centre;
            sum +=
                select((float4)0, squares ? terms * terms : terms, (int4)(0, 1, 2, 3) < count - k);
        }
        total += sum;
    }
    return team_sum(total.x + total.y + (total.z + total.w), ITEMS, exchange) / count;
}

INLINE row_norms measure_rows(const product *p, cursor a, const hn_kernel_norm *norm,
                              local float *exchange)
{
    LANES_OF(float, 4) means = {(float4)0}, scales = {(float4)0};
#pragma unroll
    for (int row = 0; row < (ROWS == 1 ? 1 : NORM_ROWS); row++) {
        cursor line = moved(a, min(row, (int)p->m - 1), 0);
        means.of[row] = NORM == NORM_LAYER ? mean_of(line, p->k, false, 0, exchange) : 0;
        scales.of[row] = rsqrt(mean_of(line, p->k, true, means.of[row], exchange) + norm->eps);
    }
    return (row_norms){true, means.all, scales.all, 0, 0, norm->weight_stride, norm->bias_stride};
}

#ifdef WEIGHT_TYPE
#define FIND_WEIGHT norms.weight = weight + weight_offset * bytes_of(WEIGHT_TYPE);
#else
#define FIND_WEIGHT
#endif
#ifdef BIAS_TYPE
#define FIND_BIAS norms.bias = bias + bias_offset * bytes_of(BIAS_TYPE);
#else
#define FIND_BIAS
#endif
#define MEASURE_ROWS(exchange)                                                                     \
    row_norms norms = measure_rows(&p, MATRICES_OF(0, 0).a, &norm, (local float *)(exchange));     \
    FIND_WEIGHT FIND_BIAS
#define NORMALISE(a) (a).norms = norms

#else
#define MEASURE_ROWS(exchange)
#define NORMALISE(a)
#endif

/* PoCL miscompiles barriers under a condition. There, a group also goes through the members that
 * have no columns for it. */
#if defined(GROUP) && (defined(__x86_64__) || defined(__aarch64__))
#define SKIPS_MEMBERS 0
#else
#define SKIPS_MEMBERS 1
#endif

#define MATRICES_OF_MEMBER(p, i, has_no_b)                                                         \
    matrices_of_batch(p, a + a_offset, b##i + b_offset##i,                                         \
                      (outputs){y##i + y_offset##i, D_OF(i) 0, has_no_b}, 0, 0)

/* The barrier frees local memory for the next. */
#define MULTIPLY_MEMBER(i)                                                                         \
    {                                                                                              \
        const product p = member_of(*joined, &member##i, i, tile_end);                             \
        task.column = max(tile_start - (int)member##i.start, 0);                                   \
        if (!SKIPS_MEMBERS || task.column < p.n) {                                                 \
            matrices at = MATRICES_OF_MEMBER(&p, i, !SKIPS_MEMBERS && task.column >= p.n);         \
            NORMALISE(at.a);                                                                       \
            MULTIPLY(i);                                                                           \
        }                                                                                          \
        barrier(CLK_LOCAL_MEM_FENCE);                                                              \
    }

/* `exchange` is local memory that a team of the whole group may use first. */
#define MULTIPLY_TILE(tile_n, exchange)                                                            \
    const product *joined = &p;                                                                    \
    const int tile_start = task.column, tile_end = tile_start + (tile_n);                          \
    MEASURE_ROWS(exchange)                                                                         \
    FOR_MEMBERS(MULTIPLY_MEMBER)

#else

#define MEMBER_PARAMETERS
#define MULTIPLY_TILE(tile_n, exchange)                                                            \
    matrices at = MATRICES_OF(task.batch, task.part);                                              \
    MULTIPLY(0);

#endif
