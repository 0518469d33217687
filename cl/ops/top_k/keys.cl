/* top_k compares keys, which hold an element's value above its index. They differ, and the higher
 * key belongs first: NaN is highest, and among equal values the lowest index is.
 *
 * The path leads through the lines, in x and y.
 */
#include "lib/index.cl"

#define TOP_K_PARAMETERS                                                                           \
    const global element *x, long x_offset, global int *y, long y_offset, long lines, int length,  \
        int k, long x_step, long y_step, walk path

/* Moves x and y to a line. */
#define GO_TO_LINE(line)                                                                           \
    position4 offsets = walk_offsets(&path, 0, path.rank, line);                                   \
    x += x_offset + offsets.x;                                                                     \
    y += y_offset + offsets.y

/* No key is 0. */
INLINE ulong key_at(const global element *x, long step, int index)
{
    uint bits = as_uint(load1(x + index * step));
    uint magnitude = bits & 0x7FFFFFFFu;
    uint order = magnitude > 0x7F800000u ? UINT_MAX
                 : bits >> 31            ? 0x80000000u - magnitude
                                         : 0x80000000u + magnitude;
    return upsample(order, ~(uint)index);
}

INLINE int index_in(ulong key)
{
    return ~(uint)key;
}
