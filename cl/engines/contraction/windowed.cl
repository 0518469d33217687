/* Finding a term of an operand of windows: see windowed.h. It lies where its pixel's place and its
 * tap's add up to, or else in the padding.
 *
 * WINDOW_AXES counts the spatial axes. With TAPS_OUTER, a tap's channels are neighbours along k,
 * and otherwise a channel's taps are. */
#include "lib/index.cl"

#include "engines/contraction/windowed.h"

#ifdef WINDOWED
/* Unsigned, so that what lies before an edge wraps around, and is seen to be outside. */
typedef struct {
    uint offset;
    uint along[WINDOW_AXES];
} image_place;

INLINE image_place place_of_pixel(const hn_windows *windows, uint pixel)
{
    image_place found = {0};
    position rest = pixel;
#pragma unroll
    for (int at = 0; at < WINDOW_AXES; at++) {
        const hn_windows_axis *axis = &windows->axes[at];
        found.along[at] = (uint)peel(&rest, axis->outputs) * axis->stride - axis->padding;
        found.offset += found.along[at] * axis->step;
    }
    found.offset += (uint)rest * windows->image_step;
    return found;
}

INLINE image_place place_of_tap(const hn_windows *windows, uint k)
{
    image_place found = {0};
    position rest = k;
    uint channel = TAPS_OUTER ? peel(&rest, windows->channels) : 0;
#pragma unroll
    for (int at = 0; at < WINDOW_AXES; at++) {
        const hn_windows_axis *axis = &windows->axes[at];
        bool is_last = TAPS_OUTER && at == WINDOW_AXES - 1;
        found.along[at] = (uint)(is_last ? rest : peel(&rest, axis->taps)) * axis->dilation;
        found.offset += found.along[at] * axis->step;
    }
    found.offset += (TAPS_OUTER ? channel : (uint)rest) * windows->channel_step;
    return found;
}

INLINE bool is_in_image(const hn_windows *windows, image_place pixel, image_place tap)
{
    bool is_inside = true;
#pragma unroll
    for (int at = 0; at < WINDOW_AXES; at++)
        is_inside &= pixel.along[at] + tap.along[at] < (uint)windows->axes[at].input;
    return is_inside;
}
#endif
