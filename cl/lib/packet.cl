/* VECTOR elements that move in one access of at most 16 bytes, and stay packed in registers. */
#include "lib/types.cl"

#define PACKET_BYTES (VECTOR * (DTYPE == F16 || DTYPE == BF16 ? 2 : 4))

#if PACKET_BYTES == 2
typedef ushort packet_bits;
#define PACKET_PTX "b16 %0, [%1]"
#define PACKET_WORDS(bits) "=h"(bits)
#elif PACKET_BYTES == 4
typedef uint packet_bits;
#define PACKET_PTX "b32 %0, [%1]"
#define PACKET_WORDS(bits) "=r"(bits)
#elif PACKET_BYTES == 8
typedef uint2 packet_bits;
#define PACKET_PTX "v2.b32 {%0, %1}, [%2]"
#define PACKET_WORDS(bits) "=r"(bits.x), "=r"(bits.y)
#else
typedef uint4 packet_bits;
#define PACKET_PTX "v4.b32 {%0, %1, %2, %3}, [%4]"
#define PACKET_WORDS(bits) "=r"(bits.x), "=r"(bits.y), "=r"(bits.z), "=r"(bits.w)
#endif

typedef union {
    packet_bits bits;
    element at[VECTOR];
} packet;

INLINE packet packet_of(element value)
{
    packet all;
#pragma unroll
    for (int lane = 0; lane < VECTOR; lane++)
        all.at[lane] = value;
    return all;
}

/* The address must be aligned to the whole packet. */
INLINE packet load_packet(const global element *from)
{
    packet loaded;
    loaded.bits = *(const global packet_bits *)from;
    return loaded;
}

/* For data that will not be read again: the cache gives it up first, and so keeps the rest. */
INLINE packet load_packet_once(const global element *from)
{
#if HAS_PTX
    packet_bits bits;
#if STREAM == 2
    __asm__ volatile("{ .reg .b64 p; createpolicy.fractional.L2::evict_first.b64 p, 1.0; ld.global.L1::no_allocate.L2::cache_hint." PACKET_PTX ", p; }" : PACKET_WORDS(bits) : "l"(from));
#elif STREAM == 3
    __asm__ volatile("ld.global.L1::no_allocate.L2::256B." PACKET_PTX ";" : PACKET_WORDS(bits) : "l"(from));
#else
    __asm__ volatile("ld.global.cs." PACKET_PTX ";" : PACKET_WORDS(bits) : "l"(from));
#endif
    packet loaded;
    loaded.bits = bits;
    return loaded;
#else
    return load_packet(from);
#endif
}

INLINE void store_packet(global element *to, packet values)
{
    *(global packet_bits *)to = values.bits;
}

/* How many elements lie between an offset into a buffer and the next aligned packet. */
INLINE int elements_before_packet(long offset)
{
    return (int)-offset & (VECTOR - 1);
}
