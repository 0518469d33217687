/* y[block] = the mean of the block's real rows of x, or 0 if it has none.
 *
 * A unit is VECTOR columns of one block. SPLIT work-items share a unit, take its rows in turn, and
 * add their sums in local memory. Neighbouring work-items have neighbouring units.
 */
#include "lib/index.cl"
#include "lib/packet.cl"
#include "ops/vsa/sizes.cl"

#define LARGEST_GROUP 256
#define RUN 8 /* rows in flight */

INLINE floats sum_rows(const global element *column, long row_stride, int row, int rows)
{
    floats total = 0;
    for (; row < rows; row += RUN * SPLIT) {
        packet values[RUN];
#pragma unroll
        for (int turn = 0; turn < RUN; turn++) {
            int at = row + turn * SPLIT;
            values[turn] = load_packet(column + at * row_stride, at < rows, 0, false);
        }
        floats sum = 0;
#pragma unroll
        for (int turn = 0; turn < RUN; turn++)
            sum += widen(values[turn]);
        total += sum;
    }
    return total;
}

/* The path's views are x, y and sizes, and its innermost axis counts vectors. */
kernel void block_mean(global element_of(Y_TYPE) *restrict y, long y_offset,
                       const global element *restrict x, long x_offset,
                       const global int *restrict sizes, long sizes_offset, long row_stride,
                       int block, long units, walk path)
{
    uint group_units = get_local_size(0) / SPLIT;
    uint part = SPLIT == 1 ? 0 : (uint)get_local_id(0) / group_units;
    position unit = get_group_id(0) * group_units + get_local_id(0) - part * group_units;
    bool real = unit < (position)units;
    position4 at = walk_offsets(&path, 0, 4, unit);
    int rows = real ? real_rows(sizes, sizes_offset + at.s2, block) : 0;
    floats sum = sum_rows(x + x_offset + at.s0, row_stride, part, rows);

#if SPLIT > 1
    local floats exchange[LARGEST_GROUP];
    exchange[get_local_id(0)] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int other = 1; other < SPLIT && part == 0; other++)
        sum += exchange[get_local_id(0) + other * group_units];
#endif
    if (real && part == 0)
        store_as(Y_TYPE, VECTOR, y + y_offset + at.s1, sum * (1.0f / max(rows, 1)));
}
