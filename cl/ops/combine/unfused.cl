/* y = sparse + gate coarse in three passes, to compare the fused kernels with.
 *
 * In each, a work-item owns one vector. Temporaries are dense, in y's order. The product is kept as
 * float, so that the result is rounded once, as in the fused kernels.
 */
#include "lib/index.cl"

#if GATED
typedef float addend;
#define load_addend(from) (*(const global floats *)(from))
#else
typedef element addend;
#define load_addend load_vector
#endif

/* The offsets of this work-item's vector in y, sparse, coarse and gate. */
INLINE position4 locate(const walk *path)
{
    return walk_offsets(path, 0, path->rank, get_global_id(0) * VECTOR);
}

kernel void combine_expand(global element *expanded, long expanded_offset,
                           const global element *coarse, long coarse_offset, long elements,
                           walk path)
{
    long at = get_global_id(0) * VECTOR;
    if (at >= elements)
        return;
    floats values = load_vector(coarse + coarse_offset + locate(&path).s2);
    store_vector(expanded + expanded_offset + at, values);
}

kernel void combine_multiply(global float *product, long product_offset,
                             const global element *expanded, long expanded_offset,
                             const global element *gate, long gate_offset, long elements, walk path)
{
    long at = get_global_id(0) * VECTOR;
    if (at >= elements)
        return;
    floats values = load_vector(expanded + expanded_offset + at);
    values *= load_vector(gate + gate_offset + locate(&path).s3);
    *(global floats *)(product + product_offset + at) = values;
}

kernel void combine_add(global element *y, long y_offset, const global element *sparse,
                        long sparse_offset, const global addend *term, long term_offset,
                        long elements, walk path)
{
    long at = get_global_id(0) * VECTOR;
    if (at >= elements)
        return;
    position4 offsets = locate(&path);
    floats values = load_vector(sparse + sparse_offset + offsets.s1);
    store_vector(y + y_offset + offsets.s0, values + load_addend(term + term_offset + at));
}
