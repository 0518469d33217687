/* Pooling with contiguous channels, for CPUs.
 *
 * A work-item owns all channels of `span` consecutive pixels of y. For each, it goes through the
 * window with a few vectors of channels at a time in registers.
 */
#include "ops/pool/cpu.cl"

/* Averages `count` vectors of channels, or one channel if `count` is 0. */
INLINE void average_channels(global element *to, const global element *plane,
                             const hn_pool_shape *shape, const window *area, int count)
{
    floats sums[WIDEST] = {(floats)NOTHING, (floats)NOTHING, (floats)NOTHING, (floats)NOTHING};
    float sum = NOTHING;
    for (coordinate depth = area->depth.first; depth < area->depth.end; depth++) {
        for (coordinate height = area->height.first; height < area->height.end; height++) {
#pragma unroll 1
            for (coordinate width = area->width.first; width < area->width.end; width++)
                add_vectors(sums, &sum, plane + input_offset(shape, depth, height, width), count);
        }
    }
#pragma unroll
    for (int vector = 0; vector < count; vector++)
        store_vector_any(to + vector * VECTOR, sums[vector] * area->scale);
    if (count == 0)
        store1(to, sum * area->scale);
}

INLINE void average_pixel(global element *y, const global element *x, const hn_pool_shape *shape,
                          place at)
{
    window area = find_window(shape, at);
    const global element *plane = x + plane_offset(shape, at);
    global element *to = y + output_offset(shape, at);
    long channel = 0;
    for (; channel + WIDEST * VECTOR <= shape->channels; channel += WIDEST * VECTOR)
        average_channels(to + channel, plane + channel, shape, &area, WIDEST);
    for (; channel + VECTOR <= shape->channels; channel += VECTOR)
        average_channels(to + channel, plane + channel, shape, &area, 1);
    for (; channel < shape->channels; channel++)
        average_channels(to + channel, plane + channel, shape, &area, 0);
}

kernel void pool_pixels(POOL_PARAMETERS, long span)
{
    long first = get_global_id(0) * span;
    for (long piece = first; piece < min(first + span, grid.pieces); piece++)
        average_pixel(y + y_offset, x + x_offset, &shape, find_piece(&grid, piece));
}
