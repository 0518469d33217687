/* What the pooling kernels share: y = the sum of x over a window, divided by the window's size;
 * or with MAXIMUM, its largest element. "Sum" stands for either below.
 *
 * Every problem has three spatial axes here; the missing ones have extent 1. CHANNELS_LAST says
 * whether neighbouring work-items take neighbouring channels or neighbouring columns.
 */
#include "lib/index.cl"
#include "lib/packet.cl"

#define hn_divisor divisor
#include "ops/pool/shape.h"

typedef LANES_OF(float, VECTOR) lanes;

/* Along a spatial axis. It is negative in the leading padding. */
#if WIDE
typedef long coordinate;
#else
typedef int coordinate;
#endif

#define POOL_PARAMETERS                                                                            \
    global element_of(Y_TYPE) *restrict y, long y_offset, const global element *restrict x,        \
        long x_offset, hn_pool_shape shape, hn_pool_grid grid

/* The sum of nothing, and a sum with one more term. NaN wins. */
#if MAXIMUM
#define NOTHING (-INFINITY)
#define ADD(sum, term) (term > sum || term != term ? term : sum)
#else
#define NOTHING 0.0f
#define ADD(sum, term) (sum + term)
#endif

INLINE float add_one(float sum, float term)
{
    return ADD(sum, term);
}

INLINE floats add_vector(floats sum, floats term)
{
    return ADD(sum, term);
}

typedef struct {
    position batch, channel, depth, height, width;
} place;

/* A window along one axis. */
typedef struct {
    coordinate first, end; /* of its part inside x */
    float size;            /* its share of the divisor */
} range;

INLINE place find_piece(const hn_pool_grid *grid, position piece)
{
    place found;
    if (CHANNELS_LAST)
        found.channel = peel(&piece, grid->channels);
    found.width = peel(&piece, grid->width);
    found.height = peel(&piece, grid->height);
    found.depth = peel(&piece, grid->depth);
    if (!CHANNELS_LAST)
        found.channel = peel(&piece, grid->channels);
    found.batch = piece;
    return found;
}

INLINE coordinate window_start(const hn_pool_axis *axis, position output)
{
    return (coordinate)output * (coordinate)axis->stride - (coordinate)axis->padding;
}

INLINE bool lies_inside(coordinate at, const hn_pool_axis *axis)
{
    return (position)at < (position)axis->input;
}

/* In ceil mode a window may reach beyond the padding, and that part is never counted. */
INLINE range find_range(const hn_pool_axis *axis, position output, int count_padding)
{
    coordinate start = window_start(axis, output);
    coordinate step = DILATED ? axis->dilation : 1;
    coordinate stop = min(start + ((coordinate)axis->window - 1) * step + 1,
                          (coordinate)axis->input + (coordinate)axis->padding_end);
    range found = {max(start, (coordinate)0), min(stop, (coordinate)axis->input), 0};
    found.first += (step - (found.first - start) % step) % step;
    found.size = ((count_padding ? stop - start : found.end - found.first) + step - 1) / step;
    return found;
}

typedef struct {
    range depth, height, width;
    float scale; /* of the sum */
} window;

INLINE float reciprocal(float count)
{
#if HAS_PTX
    /* Within one unit in the last place. The exact form branches, for ranges that no count has. */
    __asm__("rcp.approx.ftz.f32 %0, %0;" : "+f"(count));
    return count;
#else
    return 1 / count;
#endif
}

INLINE window find_window(const hn_pool_shape *shape, place at)
{
    window found;
    found.depth = find_range(&shape->depth, at.depth, shape->count_padding);
    found.height = find_range(&shape->height, at.height, shape->count_padding);
    found.width = find_range(&shape->width, at.width, shape->count_padding);
    float size = found.depth.size * found.height.size * found.width.size;
    found.scale = MAXIMUM ? 1 : reciprocal(shape->fixed_divisor != 0 ? shape->fixed_divisor : size);
    return found;
}

INLINE position plane_offset(const hn_pool_shape *shape, place at)
{
    return at.batch * (position)shape->x_batch + at.channel * (position)shape->x_channel;
}

/* From the start of a plane. */
INLINE position input_offset(const hn_pool_shape *shape, coordinate depth, coordinate height,
                             coordinate width)
{
    return depth * (position)shape->depth.x_step + height * (position)shape->height.x_step +
           width * (position)shape->width.x_step;
}

INLINE position output_offset(const hn_pool_shape *shape, place at)
{
    return at.batch * (position)shape->y_batch + at.channel * (position)shape->y_channel +
           at.depth * (position)shape->depth.y_step + at.height * (position)shape->height.y_step +
           at.width * (position)shape->width.y_step;
}
