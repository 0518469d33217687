/* y = alpha sum + beta c, for four neighbours in a row, from a column that is a multiple of 4.
 *
 * C_ACCESS   0: c is not read; 1: it is read by elements; 2: by aligned vectors
 * Y_VECTORS  whether y's rows are whole, aligned vectors */
#include "matmul/product.cl"
#include "matmul/quads.cl"

INLINE float4 load_c4(const product *p, const matrices *at, int row, int column)
{
#if C_ACCESS == 0
    return 0.0f;
#else
    int count = row < (int)p->m ? (int)p->n - column : 0;
    const global element *line = at->c + row * p->c.row;
    if (C_ACCESS == 2)
        return load_quad(BY_VECTORS, line + column, 1, count);
    return load_quad(BY_STRIDES, line + column * p->c.column, p->c.column, count);
#endif
}

INLINE float4 scale_and_add(const product *p, float4 sum, float4 c)
{
    return C_ACCESS ? p->alpha * sum + p->beta * c : p->alpha * sum;
}

INLINE void store_y4(const product *p, const matrices *at, int row, int column, float4 result)
{
    if (row >= (int)p->m || column >= (int)p->n)
        return;
    global element *line = at->y + row * p->y.row;
#if Y_VECTORS
    store4(line + column, result);
#else
#pragma unroll
    for (int i = 0; i < 4; i++)
        if (column + i < (int)p->n)
            store1(line + (column + i) * p->y.column, lane_of(result, i));
#endif
}

INLINE void finish4(const product *p, const matrices *at, int row, int column, float4 sum)
{
    store_y4(p, at, row, column, scale_and_add(p, sum, load_c4(p, at, row, column)));
}

/* One part's share of the sum, for matmul_finish. */
INLINE void store_part4(const product *p, const matrices *at, int row, int column, float4 sum)
{
    if (row < (int)p->m && column < (int)p->n)
        *(global float4 *)(at->sums + row * sums_row_stride(p) + column) = sum;
}
