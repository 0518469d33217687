/* y = alpha (the parts of a split k, added in order) + beta c.
 *
 * A work-item owns four neighbours in a row. */
#include "matmul/epilogue.cl"

/* Loads that are in flight together. */
#define PARTS_AT_ONCE 8

kernel void matmul_finish(MATMUL_PARAMETERS)
{
    long batch = get_global_id(0);
    int column = 4 * take_coordinate(&batch, sums_row_stride(&p) / 4);
    int row = take_coordinate(&batch, p.m);
    if (batch >= p.batches)
        return;

    const global float4 *parts = (const global float4 *)(sums + sums_offset) + get_global_id(0);
    long part_stride = sums_part_stride(&p) / 4;
    float4 sum = 0.0f;
    for (int first = 0; first < (int)p.parts; first += PARTS_AT_ONCE) {
        float4 loaded[PARTS_AT_ONCE];
#pragma unroll
        for (int i = 0; i < PARTS_AT_ONCE; i++)
            loaded[i] = first + i < (int)p.parts ? parts[(first + i) * part_stride] : 0.0f;
#pragma unroll
        for (int i = 0; i < PARTS_AT_ONCE; i++)
            sum += loaded[i];
    }
    matrices at = MATRICES_OF(batch, 0);
    finish4(&p, &at, row, column, sum);
}
