/* Copies the operands that the tensor-core kernels cannot read in place, a then b, into lines that
 * are whole, aligned vectors, padded with zeros. A work-item writes one vector of 8 elements. */
#include "lib/index.cl"

/* It mirrors src/ops/matmul/tensor/pack.c. The strides are the source's. */
typedef struct {
    divisor line_vectors, lines, inner_batches;
    long element_stride, line_stride, inner_batch_stride, outer_batch_stride;
    int length;
    uint vectors; /* 0 if the operand is not packed */
} packing;

INLINE void pack_vector(packing how, uint vector, const global element *from, global element *to)
{
    uint rest = vector;
    int first = 8 * peel(&rest, how.line_vectors);
    from += peel(&rest, how.lines) * how.line_stride;
    from += peel(&rest, how.inner_batches) * how.inner_batch_stride;
    from += rest * how.outer_batch_stride;
    uint bits[8];
#pragma unroll
    for (int i = 0; i < 8; i++)
        bits[i] = first + i < how.length ? from[(first + i) * how.element_stride] : 0;
    uint4 low = (uint4)(bits[0], bits[2], bits[4], bits[6]);
    uint4 high = (uint4)(bits[1], bits[3], bits[5], bits[7]);
    ((global uint4 *)to)[vector] = low | high << 16;
}

kernel void matmul_pack(packing of_a, const global element *a, long a_offset, global element *new_a,
                        long new_a_offset, packing of_b, const global element *b, long b_offset,
                        global element *new_b, long new_b_offset)
{
    uint vector = get_global_id(0);
    if (vector < of_a.vectors)
        pack_vector(of_a, vector, a + a_offset, new_a + new_a_offset);
    else if (vector - of_a.vectors < of_b.vectors)
        pack_vector(of_b, vector - of_a.vectors, b + b_offset, new_b + new_b_offset);
}
