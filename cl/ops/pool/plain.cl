/* Pooling, for any problem on any device.
 *
 * TEAM consecutive work-items own one output, and take its window's elements in turn. Each adds
 * short runs into a compensated total, so that the error does not grow with the window.
 */
#include "lib/group.cl"
#include "ops/pool/geometry.cl"

#define RUN 32
#define LARGEST_GROUP 256

INLINE float read_window(const global element *plane, const hn_pool_shape *shape,
                         const window *area, const hn_pool_reach *most, position index)
{
    coordinate width = area->width.first + peel(&index, most->width) * shape->width.dilation;
    coordinate height = area->height.first + peel(&index, most->height) * shape->height.dilation;
    coordinate depth = area->depth.first + index * shape->depth.dilation;
    bool inside = width < area->width.end && height < area->height.end && depth < area->depth.end;
    return inside ? load1(plane + input_offset(shape, depth, height, width)) : NOTHING;
}

INLINE float sum_share(const global element *plane, const hn_pool_shape *shape, const window *area,
                       const hn_pool_reach *most, position index, int team)
{
    float total = NOTHING;
    float lost = 0;
    while (index < (position)most->elements) {
        float run = MAXIMUM ? total : lost;
        for (int term = 0; term < RUN && index < (position)most->elements; term++, index += team)
            run = add_one(run, read_window(plane, shape, area, most, index));
        float raised = MAXIMUM ? run : total + run;
        lost = isfinite(raised) ? run - (raised - total) : 0;
        total = raised;
    }
    return total;
}

kernel void pool_plain(POOL_PARAMETERS, hn_pool_reach most, int team)
{
    local float exchange[TEAM_CELLS(LARGEST_GROUP)];
    position piece = get_group_id(0) * (get_local_size(0) / team) + (uint)get_local_id(0) / team;
    position member = get_local_id(0) & (team - 1);
    bool real = piece < (position)grid.pieces;
    place at = find_piece(&grid, real ? piece : 0);
    window area = find_window(&shape, at);

    const global element *plane = x + x_offset + plane_offset(&shape, at);
    float sum = real ? sum_share(plane, &shape, &area, &most, member, team) : 0;
    if (SHARED)
        sum = MAXIMUM ? team_max(sum, team, exchange) : team_sum(sum, team, exchange);
    if (real && member == 0)
        store_as(Y_TYPE, 1, y + y_offset + output_offset(&shape, at), sum * area.scale);
}
