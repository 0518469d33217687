/* Copies a view of a 16-bit type with its channels last, and zeros after them. A work-item writes
 * eight channels. */
#include "ops/conv/grid.cl"

kernel void conv_pad(hn_conv_grid grid, hn_conv_steps steps, int channels,
                     const global element *from, long from_offset, global element *to,
                     long to_offset)
{
    if (get_global_id(0) >= grid.pieces)
        return;
    place at = find_piece(&grid, true);
    at.channel *= 8;
    from += from_offset + offset_of(&steps, at);
    uint bits[8];
#pragma unroll
    for (int lane = 0; lane < 8; lane++)
        bits[lane] = at.channel + lane < channels ? from[lane * steps.channel] : 0;
    ((global uint4 *)(to + to_offset))[get_global_id(0)] =
        (uint4)(bits[0], bits[2], bits[4], bits[6]) | (uint4)(bits[1], bits[3], bits[5], bits[7])
                                                          << 16;
}
