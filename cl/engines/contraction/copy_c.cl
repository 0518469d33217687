/* y = c, broadcast, for a library that can only add its product to y.
 *
 * A work-item owns one element of y. There are no knobs. */
#include "engines/contraction/product.cl"

kernel void matmul_copy_c(PRODUCT_PARAMETERS)
{
    long batch = get_global_id(0);
    long column = take_coordinate(&batch, p.n);
    long row = take_coordinate(&batch, p.m);
    if (batch >= p.batches)
        return;
    matrices at = MATRICES_OF(batch, 0);
    at.out.y[row * p.y.row + column * p.y.column] = at.out.c[row * p.c.row + column * p.c.column];
}
