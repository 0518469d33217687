/* y[n] = x[rows[n]], or if SCATTERS, y[rows[n]] = x[n].
 *
 * The path leads through every n, in x, y and rows. `parts` work-items share a row, and take its
 * vectors in turn. PER_ITEM and GROUP act on the host, and PER_ITEM gives the parts. With FORMAT,
 * x's rows are quantised.
 */
#include "lib/index.cl"

#ifdef FORMAT
#include "lib/formats/decode.cl"
#endif

INLINE packed_of(Y_TYPE, VECTOR)
    converted(const global element_of(X_TYPE) * row, position column, long step)
{
#ifdef FORMAT
    LANES_OF(float, 4) quad = {decode_quad((raw_block){row, step}, column / 4)};
#if VECTOR == 4
    return pack(Y_TYPE, 4, quad.all);
#else
    return pack(Y_TYPE, 1, quad.of[column % 4]);
#endif
#else
    const global element_of(X_TYPE) *from = row + column * (VECTOR > 1 ? 1 : step);
#if X_TYPE == Y_TYPE
    return read_packed(X_TYPE, VECTOR, from);
#else
    return pack(Y_TYPE, VECTOR, load_as(X_TYPE, VECTOR, from));
#endif
#endif
}

/* Intel's runtime for CPUs gets offsets past 2^31 wrong here when it vectorises across work-items,
 * which it does not do to a kernel that has this hint. */
#if WIDE && HONE_CPU
#define UNVECTORISED __attribute__((vec_type_hint(float4)))
#else
#define UNVECTORISED
#endif

kernel UNVECTORISED void move_rows(const global element_of(X_TYPE) * x, long x_offset,
                                   const global element_of(ROWS_TYPE) * rows, long rows_offset,
                                   global element_of(Y_TYPE) * y, long y_offset, long items,
                                   divisor parts, long columns, long x_step, long y_step,
                                   long row_count, long row_stride, walk path)
{
    if (get_global_id(0) >= items)
        return;
    position n = get_global_id(0);
    position column = peel(&n, parts) * VECTOR;
    position4 offsets = walk_offsets(&path, 0, path.rank, n);
    long row = rows[rows_offset + offsets.z];
    bool exists = row >= 0 && row < row_count;
    if (SCATTERS && !exists)
        return;

    long to_row = exists ? row * row_stride : 0;
    x += x_offset + offsets.x + (SCATTERS ? 0 : to_row);
    y += y_offset + offsets.y + (SCATTERS ? to_row : 0);
    for (; column < columns; column += (position)parts.value * VECTOR) {
        packed_of(Y_TYPE, VECTOR) values = 0;
        if (exists)
            values = converted(x, column, x_step);
        write_packed(Y_TYPE, VECTOR, y + column * (VECTOR > 1 ? 1 : y_step), values);
    }
}
