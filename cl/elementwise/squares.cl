/* y = a + b c, with transposed inputs turned in registers.
 *
 * A group's tile has SQUARES x SQUARES squares of VECTOR x VECTOR elements, which its work-items
 * take in turn. Every view is read in whole vectors, along the axis on which it is contiguous.
 */
#include "elementwise/tile.cl"

INLINE void fetch_square(int access, const global element *from, position right, position down,
                         floats square[VECTOR])
{
    if (access != TURNED) {
#pragma unroll
        for (int row = 0; row < VECTOR; row++)
            square[row] = fetch(access, from + row * down, right);
        return;
    }

    lanes columns[VECTOR];
#pragma unroll
    for (int column = 0; column < VECTOR; column++)
        columns[column].all = fetch(HONE_CPU ? UNALIGNED : ALIGNED, from + column * right, 1);
#pragma unroll
    for (int row = 0; row < VECTOR; row++) {
        lanes values;
#pragma unroll
        for (int column = 0; column < VECTOR; column++)
            values.of[column] = columns[column].of[row];
        square[row] = values.all;
    }
}

INLINE void finish_square(terms views, const tile *area, position4 at)
{
    floats a[VECTOR];
    floats b[VECTOR];
    floats c[VECTOR];
    fetch_square(A_ACCESS, views.a + at.s1, area->right.s1, area->down.s1, a);
    fetch_square(B_ACCESS, views.b + at.s2, area->right.s2, area->down.s2, b);
    if (GATED)
        fetch_square(C_ACCESS, views.c + at.s3, area->right.s3, area->down.s3, c);
#pragma unroll
    for (int row = 0; row < VECTOR; row++) {
        floats result = GATED ? a[row] + b[row] * c[row] : a[row] + b[row];
        put(views.y + at.s0 + row * area->down.s0, area->right.s0, result);
    }
}

INLINE void finish_edge(terms views, const tile *area, int top, int left)
{
#pragma unroll 1
    for (int at = 0; at < VECTOR * VECTOR; at++) {
        int row = top + at / VECTOR;
        int column = left + at % VECTOR;
        if (row < area->rows && column < area->columns)
            finish_element(views, tile_offsets(area, row, column));
    }
}

kernel void elementwise_squares(TERM_PARAMETERS, divisor tile_columns, divisor tile_rows, walk path,
                                divisor squares)
{
    terms views = TERM_ARGUMENTS;
    uint side = squares.value;
    tile area = find_tile(&path, tile_columns, tile_rows, side * VECTOR);
    for (uint square = get_local_id(0); square < side * side; square += get_local_size(0)) {
        position row = square;
        int left = peel(&row, squares) * VECTOR;
        int top = row * VECTOR;
        if (top + VECTOR <= area.rows && left + VECTOR <= area.columns)
            finish_square(views, &area, tile_offsets(&area, top, left));
        else if (top < area.rows && left < area.columns)
            finish_edge(views, &area, top, left);
    }
}
