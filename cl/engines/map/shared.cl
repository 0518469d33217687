/* y = EXPRESSION, with transposed inputs turned in local memory. It needs no alignment.
 *
 * A group of SIDE x LINES work-items owns a tile of SIDE x SIDE elements. It reads each input
 * with neighbouring work-items along the axis on which that input is contiguous.
 */
#include "engines/map/tile.cl"

#define TURNS (SIDE / LINES)
#define PITCH (SIDE + 1) /* so that a column lies in different banks */

/* This work-item's (row, column) in the tile, for an input: transposed, if that is turned. */
INLINE int2 place_of(hn_access access, int turn)
{
    int2 place = (int2)(get_local_id(0) / SIDE + turn * LINES, get_local_id(0) % SIDE);
    return access == ACCESS_TURNED ? place.yx : place;
}

INLINE bool is_inside(const tile *area, int2 place)
{
    return place.x < area->rows && place.y < area->columns;
}

INLINE void turn_share(value share[TURNS], local value *exchange)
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

/* All inputs are read before any is converted, so that the reads are in flight together. */
#define READ_SHARE(name, NAME, lane)                                                               \
    element_of(NAME##_TYPE) name##_read[TURNS];                                                    \
    _Pragma("unroll") for (int turn = 0; turn < TURNS; turn++)                                     \
    {                                                                                              \
        int2 place = place_of(NAME##_ACCESS, turn);                                                \
        const global element_of(NAME##_TYPE) *corner = views.name + area.corner.lane;              \
        name##_read[turn] = is_inside(&area, place)                                                \
                                ? corner[place.x * area.down.lane + place.y * area.right.lane]     \
                                : 0;                                                               \
    }
#define CONVERT_SHARE(name, NAME, lane)                                                            \
    value name##_share[TURNS];                                                                     \
    _Pragma("unroll") for (int turn = 0; turn < TURNS; turn++) name##_share[turn] =                \
        to_values(NAME##_TYPE, 1, name##_read[turn]);                                              \
    if (NAME##_ACCESS == ACCESS_TURNED)                                                            \
        turn_share(name##_share, exchange);
#define FROM_SHARE(name, NAME, lane) , name##_share[turn]

kernel void map_shared(MAP_PARAMETERS, divisor tile_columns, divisor tile_rows, walk path)
{
    local value exchange[SIDE * PITCH];
    operands views = MAP_ARGUMENTS;
    tile area = find_tile(&path, tile_columns, tile_rows, SIDE);
    FOR_INPUTS(READ_SHARE)
    FOR_INPUTS(CONVERT_SHARE)

#pragma unroll
    for (int turn = 0; turn < TURNS; turn++) {
        int2 place = place_of(ACCESS_UNALIGNED, turn);
        value result = apply_to_one(scalars FOR_INPUTS(FROM_SHARE));
        if (is_inside(&area, place))
            views.y[tile_offsets(&area, place.x, place.y).s0] = from_values(1, result);
    }
}
