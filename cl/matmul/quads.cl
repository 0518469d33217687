/* Reads of four neighbours along a line of an operand. */
#include "lib/types.cl"

/* As hn_matrix_access. */
#define BY_VECTORS 0
#define BY_ELEMENTS 1
#define BY_STRIDES 2

INLINE long stride_along_line(int access, long stride)
{
    return access == BY_STRIDES ? stride : 1;
}

/* Those from `count` on are not read, and are zero. With vectors that is all of them, or none. */
INLINE float4 load_quad(int access, const global element *from, long stride, int count)
{
    if (access == BY_VECTORS)
        return count > 0 ? load4(from) : 0.0f;
    long step = stride_along_line(access, stride);
    float4 quad;
    quad.x = count > 0 ? load1(from) : 0.0f;
    quad.y = count > 1 ? load1(from + step) : 0.0f;
    quad.z = count > 2 ? load1(from + 2 * step) : 0.0f;
    quad.w = count > 3 ? load1(from + 3 * step) : 0.0f;
    return quad;
}

INLINE float lane_of(float4 quad, int lane)
{
    return lane == 0 ? quad.x : lane == 1 ? quad.y : lane == 2 ? quad.z : quad.w;
}
