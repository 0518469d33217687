/* y = c, broadcast, for a library that can only add its product to y.
 *
 * A work-item owns one element of y. There are no knobs. */
#include "matmul/product.cl"

kernel void matmul_copy_c(MATMUL_PARAMETERS)
{
    long batch = get_global_id(0);
    long column = take_coordinate(&batch, p.n);
    long row = take_coordinate(&batch, p.m);
    if (batch >= p.batches)
        return;
    matrices at = MATRICES_OF(batch, 0);
    at.y[row * p.y.row + column * p.y.column] = at.c[row * p.c.row + column * p.c.column];
}
