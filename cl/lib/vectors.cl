/* More ways to handle vectors of VECTOR elements. */
#include "lib/packet.cl"

/* A vector whose elements can be named by number. */
typedef union {
    floats all;
    float of[VECTOR];
} lanes;

/* Zeros, unless `wanted`. NVIDIA's compiler waits for each load just before the next, to save
 * registers, unless a branch lies between the loads and their uses. */
INLINE packet read_if(bool wanted, const global element *from)
{
    return load_packet(from, wanted, 0, false);
}

INLINE floats widen(packet bits)
{
#if PACKET_BYTES == 16
    return PASTE(to_float, VECTOR)(PASTE(as_, PASTE(ELEMENT, VECTOR))(bits));
#else
    lanes values;
#pragma unroll
    for (int lane = 0; lane < VECTOR; lane++)
        values.of[lane] = to_float1(packet_element(bits, lane));
    return values.all;
#endif
}
