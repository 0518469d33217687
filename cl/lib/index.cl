/* Index arithmetic. src/ops/common/index.h makes these structs, which kernels take by value.
 *
 * A `position` counts work or elements from a view's start. It has 32 bits, and stays below 2^31,
 * unless the variant defines WIDE as 1.
 */
#include "lib/types.cl"

#if defined(WIDE) && WIDE
#define POSITION ulong
#else
#define POSITION uint
#endif

typedef POSITION position;
typedef PASTE(POSITION, 4) position4;

/* A number to divide by, with the multiplier and shift that replace the division. */
typedef struct {
    ulong value;
    uint multiplier;
    uint shift;
} divisor;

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

#define WALK_AXES 8

typedef struct {
    divisor extent;
    long strides[4];
} walk_axis;

/* The axes that up to four views share, innermost first. */
typedef struct {
    long rank;
    walk_axis axes[WALK_AXES];
} walk;

/* One step along an axis, in each view. */
INLINE position4 walk_step(const walk *path, int axis)
{
    const long *strides = path->axes[axis].strides;
    return (position4)((position)strides[0], (position)strides[1], (position)strides[2],
                       (position)strides[3]);
}

/* Each view's offset at a flat position, counted over the axes from `first` to `rank` - 1. Give a
 * constant `first`. A constant `rank` makes shorter code than path->rank. */
INLINE position4 walk_offsets(const walk *path, int first, int rank, position at)
{
    position4 offsets = 0;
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
