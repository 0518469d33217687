/* Copies a view with its channels last, and zeros after them. A work-item writes eight channels. */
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
    LANES_OF(ELEMENT, 8) piece;
#pragma unroll
    for (int lane = 0; lane < 8; lane++)
        piece.of[lane] = at.channel + lane < channels ? from[lane * steps.channel] : 0;
    write_packed(DTYPE, 8, to + to_offset + 8 * get_global_id(0), as_packed(DTYPE, 8, piece.all));
}
