/* Index arithmetic. src/ops/common/index.h makes the `divisor` and `walk` that kernels take.
 *
 * A `position` counts work or elements from a view's start. It has 32 bits, and stays below 2^31,
 * unless the variant defines WIDE as 1. A walk has four views, or eight if WALK_VIEWS says so, and
 * `positions` has a lane for each.
 */
#include "lib/types.cl"
#include "lib/walk.h"

#ifndef WALK_VIEWS
#define WALK_VIEWS 4
#endif

#if defined(WIDE) && WIDE
#define POSITION ulong
#else
#define POSITION uint
#endif

typedef POSITION position;
typedef PASTE(POSITION, 4) position4;
typedef PASTE(POSITION, WALK_VIEWS) positions;
typedef hn_divisor divisor;
#if WALK_VIEWS == 4
typedef hn_walk walk;
#else
typedef WALK_OF(WALK_VIEWS) walk;
#endif

INLINE position divide(position dividend, divisor by)
{
#if defined(WIDE) && WIDE
    if (dividend >> 31)
        return dividend / by.value;
#endif
    return (mul_hi((uint)dividend, by.multiplier) + (uint)dividend) >> by.shift;
}

/* Takes the innermost coordinate off a flat position, and leaves the position of the rest. */
INLINE position peel(position *rest, divisor extent)
{
    position whole = *rest;
    *rest = divide(whole, extent);
    return whole - *rest * (position)extent.value;
}

/* One step along an axis, in each view. */
INLINE positions walk_step(const walk *path, int axis)
{
    const long *strides = path->axes[axis].strides;
    position4 low = (position4)(strides[0], strides[1], strides[2], strides[3]);
#if WALK_VIEWS == 8
    return (positions)(low, (position4)(strides[4], strides[5], strides[6], strides[7]));
#else
    return low;
#endif
}

/* Each view's offset at a flat position, counted over the axes from `first` to `rank` - 1. Give a
 * constant `first`. A constant `rank` makes shorter code than path->rank. */
INLINE positions walk_offsets(const walk *path, int first, int rank, position at)
{
    positions offsets = 0;
    /* Unrolled, so that a GPU reads the struct in place instead of copying it to memory. */
#pragma unroll
    for (int axis = first; axis < WALK_AXES; axis++) {
        if (axis >= rank)
            break;
        position coordinate = axis == rank - 1 ? at : peel(&at, path->axes[axis].extent);
        offsets += coordinate * walk_step(path, axis);
    }
    return offsets;
}
