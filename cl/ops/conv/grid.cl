/* Which piece of a tensor a work-item takes. */
#include "lib/index.cl"

#include "ops/conv/shape.h"

/* Along a spatial axis. It is negative in the leading padding. */
#if WIDE
typedef long coordinate;
#else
typedef int coordinate;
#endif

typedef struct {
    position batch, channel;
    coordinate depth, height, width;
} place;

/* Neighbouring work-items take neighbouring channels, or else neighbouring columns. */
INLINE place find_piece(const hn_conv_grid *grid, bool channels_last)
{
    position piece = get_global_id(0);
    place found;
    if (channels_last)
        found.channel = peel(&piece, grid->channels);
    found.width = peel(&piece, grid->width);
    found.height = peel(&piece, grid->height);
    found.depth = peel(&piece, grid->depth);
    if (!channels_last)
        found.channel = peel(&piece, grid->channels);
    found.batch = piece;
    return found;
}

INLINE position offset_of(const hn_conv_steps *steps, place at)
{
    return at.batch * (position)steps->batch + at.channel * (position)steps->channel +
           at.depth * (position)steps->depth + at.height * (position)steps->height +
           at.width * (position)steps->width;
}
