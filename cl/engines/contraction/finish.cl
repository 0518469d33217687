/* Adds the parts of a split k in a fixed order, and applies the epilogue.
 *
 * A team owns four neighbours in a row. Its members lie along the group's second dimension and take
 * the parts in turn, because a few outputs with many parts are all latency. */
#include "engines/contraction/quad_epilogue.cl"

/* Past the last part it reads that one again: a load under a condition would be waited for before
 * the next one starts. */
INLINE float4 add_own_parts(const product *p, const global float4 *parts)
{
    int team = get_local_size(1);
    int count = p->parts;
    long part_stride = sums_part_stride(p) / 4;
    float4 sum = 0.0f;
    for (int first = get_local_id(1); first < count; first += FINISH_PARTS_AT_ONCE * team) {
        float4 loaded[FINISH_PARTS_AT_ONCE];
#pragma unroll
        for (int i = 0; i < FINISH_PARTS_AT_ONCE; i++)
            loaded[i] = parts[min(first + i * team, count - 1) * part_stride];
#pragma unroll
        for (int i = 0; i < FINISH_PARTS_AT_ONCE; i++)
            sum += first + i * team < count ? loaded[i] : 0.0f;
    }
    return sum;
}

kernel void matmul_finish(PRODUCT_PARAMETERS)
{
    local float4 shares[FINISH_GROUP];
    long quad = min((long)get_global_id(0), sums_part_stride(&p) / 4 - 1);
    int width = get_local_size(0);
    local float4 *mine = shares + get_local_id(1) * width + get_local_id(0);
    float4 sum = add_own_parts(&p, (const global float4 *)(sums + sums_offset) + quad);
    *mine = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(1) > 0 || quad != get_global_id(0))
        return;

    for (int member = 1; member < (int)get_local_size(1); member++)
        sum += mine[member * width];
    long batch = quad;
    int column = 4 * take_coordinate(&batch, sums_row_stride(&p) / 4);
    int row = take_coordinate(&batch, p.m);
    matrices at = MATRICES_OF(batch, 0);
    finish4(&p, &at, row, column, sum);
}
