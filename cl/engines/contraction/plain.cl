/* The product, for any problem.
 *
 * A work-item owns one element of y, and sums its terms in blocks. There are no knobs. */
#include "engines/contraction/product.cl"

#define BLOCK 1024

kernel void matmul_plain(PRODUCT_PARAMETERS)
{
    long batch = get_global_id(0);
    long column = take_coordinate(&batch, p.n);
    long row = take_coordinate(&batch, p.m);
    if (batch >= p.batches)
        return;

    matrices at = MATRICES_OF(batch, 0);
    float sum = 0.0f;
    for (long start = 0; start < p.k; start += BLOCK) {
        float block_sum = 0.0f;
        for (long i = start; i < min(start + BLOCK, p.k); i++)
            block_sum += load_term(A_LOADER, moved(at.a, row, i)) *
                         load_term(B_LOADER, moved(at.b, column, i));
        sum += block_sum;
    }
    finish_element(&p, &at, row, column, sum);
}
