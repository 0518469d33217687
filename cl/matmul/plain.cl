/* y = alpha a b + beta c, for any problem.
 *
 * A work-item owns one element of y, and sums its terms in blocks. There are no knobs. */
#include "matmul/product.cl"

#define BLOCK 1024

kernel void matmul_plain(MATMUL_PARAMETERS)
{
    long batch = get_global_id(0);
    long column = take_coordinate(&batch, p.n);
    long row = take_coordinate(&batch, p.m);
    if (batch >= p.batches)
        return;

    matrices at = MATRICES_OF(batch, 0);
    const global element *a_row = at.a + row * p.a.row;
    const global element *b_column = at.b + column * p.b.column;
    float sum = 0.0f;
    for (long start = 0; start < p.k; start += BLOCK) {
        float block_sum = 0.0f;
        for (long i = start; i < min(start + BLOCK, p.k); i++)
            block_sum += load1(a_row + i * p.a.column) * load1(b_column + i * p.b.row);
        sum += block_sum;
    }
    finish_element(&p, &at, row, column, sum);
}
