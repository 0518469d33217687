/* How a's one row reaches the warps of gemv.cl. The group reads it in whole lines of the cache,
 * before any of b, which would hold it up. It then normalises it, quantises it if b is quantised,
 * and leaves it in local memory. */
/* First, since the loader includes it only for a quantised b. */
#include "lib/bytes.cl"

#include "engines/contraction/members.cl"
#include "engines/contraction/stream/int8.cl"
#include "lib/ptx/common.cl"

#ifndef NORM
#define NORM NORM_NONE
#endif
#define ITEM_QUADS ((MOST_K + 4 * GROUP - 1) / (4 * GROUP))

typedef struct {
    float4 terms[ITEM_QUADS], weights[ITEM_QUADS], biases[ITEM_QUADS];
    int k;
    float eps;
} row_share;

typedef struct {
#ifdef FORMAT
    uint4 values[MOST_K / 16];
    float2 factors[MOST_K / 16]; /* of each sixteen: the scale, and the sum of the codes */
#else
    float4 terms[MOST_K / 4];
#endif
} shared_row;

INLINE int quad_of_item(int i)
{
    return i * GROUP + get_local_id(0);
}

/* Quads past the end repeat the last. */
#define FETCH_QUADS(to, TYPE, from)                                                                \
    _Pragma("unroll") for (int i = 0; i < ITEM_QUADS; i++)(to)[i] =                                \
        load_as(TYPE, 4, from + min(4 * quad_of_item(i), k - 4))

INLINE void fetch_row(row_share *row, int k, const global element_of(A_TYPE) * a, float eps,
                      const global uchar *weight, long weight_offset, const global uchar *bias,
                      long bias_offset)
{
    row->k = k;
    row->eps = eps;
    FETCH_QUADS(row->terms, A_TYPE, a);
#ifdef WEIGHT_TYPE
    FETCH_QUADS(row->weights, WEIGHT_TYPE,
                (const global element_of(WEIGHT_TYPE) *)weight + weight_offset);
#endif
#ifdef BIAS_TYPE
    FETCH_QUADS(row->biases, BIAS_TYPE, (const global element_of(BIAS_TYPE) *)bias + bias_offset);
#endif
}

#if NORM
#define NORM_ARGUMENTS norm.eps, weight, weight_offset, bias, bias_offset
#else
#define NORM_ARGUMENTS 0, 0, 0, 0, 0
#endif

/* The mean of the terms, or of their squared distances from a centre. */
INLINE float mean_of_row(const row_share *row, bool squares, float centre, local float *exchange)
{
    float4 sum = 0;
#pragma unroll
    for (int i = 0; i < ITEM_QUADS; i++) {
        float4 terms = 4 * quad_of_item(i) < row->k ? row->terms[i] - centre : 0;
        sum += squares ? terms * terms : terms;
    }
    return team_sum(sum.x + sum.y + (sum.z + sum.w), GROUP, exchange) / row->k;
}

/* As quantise does, but with four lanes to each sixteen terms. */
INLINE void store_quad_of_row(lane_exchange exchange, local shared_row *to, int index, float4 terms)
{
#ifdef FORMAT
    float4 sizes = fabs(terms);
    float peak = max_or_nan(max_or_nan(sizes.x, sizes.y), max_or_nan(sizes.z, sizes.w));
    peak = max_or_nan(lanes_max(exchange, peak, 4, 1), LEAST_PEAK);
    uint4 rounded = as_uint4(terms * (127 / peak) + ROUNDER) & 0xFFu;
    uint word = rounded.x | rounded.y << 8 | rounded.z << 16 | rounded.w << 24;
    float sum = lanes_sum(exchange, add_dot(0, 0x01010101u, word), 4, 1);
    if (index < MOST_K / 4)
        ((local uint *)to->values)[index] = word;
    if (index < MOST_K / 4 && index % 4 == 0)
        to->factors[index / 4] = (float2)(peak * (1.0f / 127), sum);
#else
    if (index < MOST_K / 4)
        to->terms[index] = terms;
#endif
}

/* The whole group calls it. */
INLINE void share_row(lane_exchange exchange, const row_share *row, local shared_row *to,
                      local float *cells)
{
    float mean = NORM == NORM_LAYER ? mean_of_row(row, false, 0, cells) : 0;
    float scale = NORM ? rsqrt(mean_of_row(row, true, mean, cells) + row->eps) : 1;
#pragma unroll
    for (int i = 0; i < ITEM_QUADS; i++) {
        float4 terms = (row->terms[i] - mean) * scale;
#ifdef WEIGHT_TYPE
        terms *= row->weights[i];
#endif
#ifdef BIAS_TYPE
        terms += row->biases[i];
#endif
        store_quad_of_row(exchange, to, quad_of_item(i), terms);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
}
