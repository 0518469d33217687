/* y = alpha sum + beta c, for four neighbours in a row, from a column that is a multiple of 4.
 *
 * C_ACCESS   0: c is not read; 1: it is read by elements; 2: by aligned vectors
 * Y_VECTORS  whether y's rows are whole, aligned vectors */
#include "matmul/product.cl"

/* Past the edges it reads the last elements again, so that loads need not wait for a branch. */
INLINE float4 load_c4(const product *p, const matrices *at, int row, int column)
{
#if C_ACCESS == 0
    return 0.0f;
#else
    const global element *line = at->c + min(row, (int)p->m - 1) * p->c.row;
#if C_ACCESS == 2
    return load4(line + min(column, (int)p->n - 4));
#else
    int4 columns = min(column + (int4)(0, 1, 2, 3), (int)p->n - 1);
    return (float4)(load1(line + columns.x * p->c.column), load1(line + columns.y * p->c.column),
                    load1(line + columns.z * p->c.column), load1(line + columns.w * p->c.column));
#endif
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
    const float results[4] = {result.x, result.y, result.z, result.w};
#pragma unroll
    for (int i = 0; i < 4; i++)
        if (column + i < (int)p->n)
            store1(line + (column + i) * p->y.column, results[i]);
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
