/* Zeroes the padded rows of y. A group owns one block. */
#include "lib/index.cl"
#include "ops/vsa/sizes.cl"

/* The path goes over the blocks, in y and sizes. */
kernel void zero_padding(global element *y, long y_offset, const global int *sizes,
                         long sizes_offset, long row_stride, long column_stride, int block,
                         divisor columns, walk path)
{
    position4 at = walk_offsets(&path, 0, 3, get_group_id(0));
    position first = real_rows(sizes, sizes_offset + at.s1, block) * columns.value;
    for (position cell = first + get_local_id(0); cell < block * columns.value;
         cell += get_local_size(0)) {
        position row = cell;
        position column = peel(&row, columns);
        y[y_offset + at.s0 + row * row_stride + column * column_stride] = 0;
    }
}
