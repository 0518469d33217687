/* Copies the operands that the tensor-core kernels cannot read in place, a then b, into lines of
 * DTYPE that are whole, aligned vectors, padded with zeros. A work-item writes 8 elements. */
#include "engines/contraction/tensor/tiling.cl"

INLINE void pack_vector(loader how, hn_packing copy, uint vector, const global void *from,
                        global element *to)
{
    uint batch = vector;
    int first = 8 * peel(&batch, copy.line_vectors);
    int line = peel(&batch, copy.lines);
    long offset = peel(&batch, copy.inner_batches) * copy.inner_batch_stride;
    offset += batch * copy.outer_batch_stride;
    cursor at = first_term(how, (const global uchar *)from + offset * term_bytes(how),
                           copy.outer_stride, copy.k_stride);
    at = how.k_inner ? moved(at, line, first) : moved(at, first, line);
    ((global uint4 *)to)[vector] = load_piece(how, at, copy.length - first);
}

kernel void matmul_pack(hn_packing of_a, const global element_of(A_TYPE) * a, long a_offset,
                        global element *new_a, long new_a_offset, hn_packing of_b,
                        const global element_of(B_TYPE) * b, long b_offset, global element *new_b,
                        long new_b_offset)
{
    uint vector = get_global_id(0);
    if (vector < of_a.vectors)
        pack_vector(A_LOADER, of_a, vector, a + a_offset, new_a + new_a_offset);
    else if (vector - of_a.vectors < of_b.vectors)
        pack_vector(B_LOADER, of_b, vector - of_a.vectors, b + b_offset, new_b + new_b_offset);
}
