/* VECTOR elements that move in one access of at most 16 bytes, and stay packed in registers. */
#include "lib/types.cl"

#define ELEMENT_BYTES (DTYPE == F16 || DTYPE == BF16 ? 2 : 4)
#define PACKET_BYTES (VECTOR * ELEMENT_BYTES)

/* The words beyond PACKET_BYTES are unused. */
typedef uint4 packet;

#if PACKET_BYTES == 2
#define PACKET_TYPE "u16"
#define PACKET_REGISTERS "%0"
#elif PACKET_BYTES == 4
#define PACKET_TYPE "b32"
#define PACKET_REGISTERS "%0"
#elif PACKET_BYTES == 8
#define PACKET_TYPE "v2.b32"
#define PACKET_REGISTERS "{%0, %1}"
#else
#define PACKET_TYPE "v4.b32"
#define PACKET_REGISTERS "{%0, %1, %2, %3}"
#endif

/* Give a constant lane. */
INLINE element packet_element(packet all, int lane)
{
    int at = lane * ELEMENT_BYTES / 4;
    uint word = at == 0 ? all.x : at == 1 ? all.y : at == 2 ? all.z : all.w;
#if ELEMENT_BYTES == 2
    return (element)(word >> lane % 2 * 16);
#else
    return PASTE(as_, ELEMENT)(word);
#endif
}

INLINE floats widen(packet all)
{
#if PACKET_BYTES == 16
    return unpack(DTYPE, VECTOR, all);
#else
    LANES_OF(float, VECTOR) values;
#pragma unroll
    for (int lane = 0; lane < VECTOR; lane++)
        values.of[lane] = to_float1(packet_element(all, lane));
    return values.all;
#endif
}

INLINE packet packet_of(element value)
{
#if ELEMENT_BYTES == 2
    return (packet)(value * 0x10001u);
#else
    return (packet)as_uint(value);
#endif
}

/* With a branch round it instead, compilers wait for one load before they start the next. */
#define PREDICATED_LOAD(instruction)                                                               \
    __asm__ volatile("{ .reg .pred p; setp.ne.u32 p, %5, 0; " instruction PACKET_TYPE              \
                     " " PACKET_REGISTERS ", [%4]; }"                                              \
                     : "+r"(x), "+r"(y), "+r"(z), "+r"(w)                                          \
                     : "l"(from), "r"((uint)wanted))

/* Reads an aligned packet if it is wanted, and otherwise gives `filler` in every lane. `once` asks
 * the cache to give these lines up first, so that a stream does not push out everything else. */
INLINE packet load_packet(const global element *from, bool wanted, element filler, bool once)
{
    packet loaded = packet_of(filler);
#if HAS_PTX
    uint x = loaded.x;
    uint y = loaded.y;
    uint z = loaded.z;
    uint w = loaded.w;
    if (once)
        PREDICATED_LOAD("@p ld.global.cs.");
    else
        PREDICATED_LOAD("@p ld.global.");
    loaded = (packet)(x, y, z, w);
#elif PACKET_BYTES == 2
    if (wanted)
        loaded.x = *from;
#elif PACKET_BYTES == 4
    if (wanted)
        loaded.x = *(const global uint *)from;
#elif PACKET_BYTES == 8
    if (wanted)
        loaded.xy = *(const global uint2 *)from;
#else
    if (wanted)
        loaded = *(const global uint4 *)from;
#endif
    return loaded;
}

/* How many elements lie between an offset into a buffer and the next aligned packet. */
INLINE int elements_before_packet(long offset)
{
    return (int)-offset & (VECTOR - 1);
}
