/* y = EXPRESSION, with transposed inputs turned in registers.
 *
 * A group's tile has SQUARES x SQUARES squares of VECTOR x VECTOR elements, which its work-items
 * take in turn. Every view is read in whole vectors, along the axis on which it is contiguous.
 */
#include "engines/map/tile.cl"

INLINE void transpose(lanes square[VECTOR])
{
#pragma unroll
    for (int row = 0; row < VECTOR; row++) {
#pragma unroll
        for (int column = 0; column < row; column++) {
            value kept = square[row].of[column];
            square[row].of[column] = square[column].of[row];
            square[column].of[row] = kept;
        }
    }
}

#define FETCH_SQUARE(name, NAME, lane)                                                             \
    lanes name##_square[VECTOR];                                                                   \
    _Pragma("unroll") for (int line = 0; line < VECTOR; line++) name##_square[line].all =          \
        NAME##_ACCESS == ACCESS_TURNED                                                             \
            ? fetch_##name(HONE_CPU ? ACCESS_UNALIGNED : ACCESS_ALIGNED,                           \
                           views.name + at.lane + line * area->right.lane, 1)                      \
            : fetch_##name(NAME##_ACCESS, views.name + at.lane + line * area->down.lane,           \
                           area->right.lane);                                                      \
    if (NAME##_ACCESS == ACCESS_TURNED)                                                            \
        transpose(name##_square);
#define FROM_SQUARE(name, NAME, lane) , name##_square[row].all

INLINE void finish_square(operands views, const tile *area, positions at)
{
    FOR_INPUTS(FETCH_SQUARE)
#pragma unroll
    for (int row = 0; row < VECTOR; row++)
        put(views.y + at.s0 + row * area->down.s0, area->right.s0,
            apply(views.scalars FOR_INPUTS(FROM_SQUARE)));
}

INLINE void finish_edge(operands views, const tile *area, int top, int left)
{
#pragma unroll 1
    for (int at = 0; at < VECTOR * VECTOR; at++) {
        int row = top + at / VECTOR;
        int column = left + at % VECTOR;
        if (row < area->rows && column < area->columns)
            finish_element(views, tile_offsets(area, row, column));
    }
}

kernel void map_squares(MAP_PARAMETERS, divisor tile_columns, divisor tile_rows, walk path,
                        divisor squares)
{
    operands views = MAP_ARGUMENTS;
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
