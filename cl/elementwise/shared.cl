/* y = a + b c, with transposed inputs turned in local memory. It needs no alignment.
 *
 * A group of SIDE x LINES work-items owns a tile of SIDE x SIDE elements. It reads each input
 * with neighbouring work-items along the axis on which that input is contiguous.
 */
#include "elementwise/tile.cl"

#define TURNS (SIDE / LINES)
#define PITCH (SIDE + 1) /* so that a column lies in different banks */

/* Reads this work-item's share of an input: of the transposed tile, if the input is TURNED. */
INLINE void read_share(int access, const global element *from, position right, position down,
                       const tile *area, element share[TURNS])
{
#pragma unroll
    for (int turn = 0; turn < TURNS; turn++) {
        int along = get_local_id(0) % SIDE;
        int across = get_local_id(0) / SIDE + turn * LINES;
        int row = access == TURNED ? along : across;
        int column = access == TURNED ? across : along;
        bool inside = row < area->rows && column < area->columns;
        share[turn] = inside ? from[row * down + column * right] : 0;
    }
}

INLINE void turn_share(element share[TURNS], local element *exchange)
{
    int along = get_local_id(0) % SIDE;
    int across = get_local_id(0) / SIDE;
#pragma unroll
    for (int turn = 0; turn < TURNS; turn++)
        exchange[along * PITCH + across + turn * LINES] = share[turn];
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
    for (int turn = 0; turn < TURNS; turn++)
        share[turn] = exchange[(across + turn * LINES) * PITCH + along];
    barrier(CLK_LOCAL_MEM_FENCE);
}

kernel void elementwise_shared(TERM_PARAMETERS, divisor tile_columns, divisor tile_rows, walk path)
{
    local element exchange[SIDE * PITCH];
    terms views = TERM_ARGUMENTS;
    tile area = find_tile(&path, tile_columns, tile_rows, SIDE);

    element a_share[TURNS];
    element b_share[TURNS];
    element c_share[TURNS];
    read_share(A_ACCESS, views.a + area.corner.s1, area.right.s1, area.down.s1, &area, a_share);
    read_share(B_ACCESS, views.b + area.corner.s2, area.right.s2, area.down.s2, &area, b_share);
    if (GATED)
        read_share(C_ACCESS, views.c + area.corner.s3, area.right.s3, area.down.s3, &area, c_share);
    if (A_ACCESS == TURNED)
        turn_share(a_share, exchange);
    if (B_ACCESS == TURNED)
        turn_share(b_share, exchange);
    if (C_ACCESS == TURNED)
        turn_share(c_share, exchange);

#pragma unroll
    for (int turn = 0; turn < TURNS; turn++) {
        int column = get_local_id(0) % SIDE;
        int row = get_local_id(0) / SIDE + turn * LINES;
        float gate = GATED ? to_float1(c_share[turn]) : 1;
        float result = to_float1(a_share[turn]) + to_float1(b_share[turn]) * gate;
        if (row < area.rows && column < area.columns)
            store1(views.y + tile_offsets(&area, row, column).s0, result);
    }
}
