/* f16 and bf16 to float and back, rounding to nearest. Both are held as ushort, since few devices
 * have arithmetic on them. half_to_float8 is half_to_float on 8, and so on. */
#include "lib/basics.cl"

/* A CPU's own f16 conversions. PoCL's vstore_half_rte does without them, and is slow. */
#if defined(__clang__) && (defined(__F16C__) || defined(__aarch64__))
#define CPU_CONVERTS 1
#else
#define CPU_CONVERTS 0
#endif

#if CPU_CONVERTS
INLINE float8 half_to_float8(ushort8 bits)
{
#if __has_builtin(__builtin_ia32_vcvtph2ps256)
    return __builtin_ia32_vcvtph2ps256(as_short8(bits));
#else
    /* ARM has no such builtin, and Clang 22 dropped it. */
    typedef _Float16 halves __attribute__((ext_vector_type(8)));
    return __builtin_convertvector(__builtin_astype(bits, halves), float8);
#endif
}

INLINE ushort8 float_to_half8(float8 values)
{
#ifdef __F16C__
    return as_ushort8(__builtin_ia32_vcvtps2ph256(values, 0));
#else
    typedef _Float16 halves __attribute__((ext_vector_type(8)));
    return __builtin_astype(__builtin_convertvector(values, halves), ushort8);
#endif
}
#endif

INLINE float half_to_float(ushort bits)
{
#if HAS_PTX
    float value;
    __asm__("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
#elif CPU_CONVERTS
    return half_to_float8((ushort8)bits).s0;
#else
    return vload_half(0, (const private half *)&bits);
#endif
}

INLINE ushort float_to_half(float value)
{
    ushort bits;
#if HAS_PTX
    __asm__("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
#elif CPU_CONVERTS
    bits = float_to_half8((float8)value).s0;
#else
    vstore_half_rte(value, 0, (private half *)&bits);
#endif
    return bits;
}

INLINE float bfloat_to_float(ushort bits)
{
    return as_float((uint)bits << 16);
}

/* To nearest, ties to even. Works on a uint or a vector of them, made from floats' bits. */
#define ROUND_TO_BFLOAT(bits)                                                                      \
    (((bits)&0x7FFFFFFFu) > 0x7F800000u ? ((bits) >> 16) | 0x40u                                   \
                                        : ((bits) + 0x7FFFu + (((bits) >> 16) & 1u)) >> 16)

INLINE ushort float_to_bfloat(float value)
{
#if HAS_PTX && HONE_NVIDIA_SM >= 80
    ushort bits;
    __asm__("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
#else
    return (ushort)ROUND_TO_BFLOAT(as_uint(value));
#endif
}

/* Each of these defines NAME_to_floatN and float_to_NAMEN. */
#define BY_HALVES(NAME, N, HALF_N)                                                                 \
    INLINE float##N NAME##_to_float##N(ushort##N bits)                                             \
    {                                                                                              \
        return (float##N)(NAME##_to_float##HALF_N(bits.lo), NAME##_to_float##HALF_N(bits.hi));     \
    }                                                                                              \
    INLINE ushort##N float_to_##NAME##N(float##N values)                                           \
    {                                                                                              \
        return (ushort##N)(float_to_##NAME##HALF_N(values.lo),                                     \
                           float_to_##NAME##HALF_N(values.hi));                                    \
    }
#define HALVES_BY_LIBRARY(N)                                                                       \
    INLINE float##N half_to_float##N(ushort##N bits)                                               \
    {                                                                                              \
        return vload_half##N(0, (const private half *)&bits);                                      \
    }                                                                                              \
    INLINE ushort##N float_to_half##N(float##N values)                                             \
    {                                                                                              \
        ushort##N bits;                                                                            \
        vstore_half##N##_rte(values, 0, (private half *)&bits);                                    \
        return bits;                                                                               \
    }
#define BFLOATS_BY_SHIFTS(N)                                                                       \
    INLINE float##N bfloat_to_float##N(ushort##N bits)                                             \
    {                                                                                              \
        return as_float##N(convert_uint##N(bits) << 16);                                           \
    }                                                                                              \
    INLINE ushort##N float_to_bfloat##N(float##N values)                                           \
    {                                                                                              \
        return convert_ushort##N(ROUND_TO_BFLOAT(as_uint##N(values)));                             \
    }

/* Two elements in a word, the first in its low half. */

INLINE float2 unpack_halves(uint pair)
{
    return (float2)(half_to_float((ushort)pair), half_to_float((ushort)(pair >> 16)));
}

INLINE float2 unpack_bfloats(uint pair)
{
    return (float2)(as_float(pair << 16), as_float(pair & 0xFFFF0000u));
}

INLINE uint pack_halves(float first, float second)
{
#if HAS_PTX && HONE_NVIDIA_SM >= 80
    uint pair;
    __asm__("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(second), "f"(first));
    return pair;
#else
    return float_to_half(first) | (uint)float_to_half(second) << 16;
#endif
}

INLINE uint pack_bfloats(float first, float second)
{
#if HAS_PTX && HONE_NVIDIA_SM >= 80
    uint pair;
    __asm__("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(second), "f"(first));
    return pair;
#else
    return float_to_bfloat(first) | (uint)float_to_bfloat(second) << 16;
#endif
}

#if HAS_PTX
#define BY_PAIRS(NAME, unpack_two, pack_two)                                                       \
    INLINE float2 NAME##_to_float2(ushort2 bits)                                                   \
    {                                                                                              \
        return unpack_two(as_uint(bits));                                                          \
    }                                                                                              \
    INLINE ushort2 float_to_##NAME##2(float2 values)                                               \
    {                                                                                              \
        return as_ushort2(pack_two(values.x, values.y));                                           \
    }                                                                                              \
    BY_HALVES(NAME, 4, 2)                                                                          \
    BY_HALVES(NAME, 8, 4)                                                                          \
    BY_HALVES(NAME, 16, 8)

BY_PAIRS(half, unpack_halves, pack_halves)
BY_PAIRS(bfloat, unpack_bfloats, pack_bfloats)
#else
BFLOATS_BY_SHIFTS(2)
BFLOATS_BY_SHIFTS(4)
BFLOATS_BY_SHIFTS(8)
BFLOATS_BY_SHIFTS(16)
#endif

#if CPU_CONVERTS
INLINE float4 half_to_float4(ushort4 bits)
{
    return half_to_float8((ushort8)(bits, bits)).lo;
}

INLINE ushort4 float_to_half4(float4 values)
{
    return float_to_half8((float8)(values, values)).lo;
}

BY_HALVES(half, 2, )
BY_HALVES(half, 16, 8)
#elif !HAS_PTX
HALVES_BY_LIBRARY(2)
HALVES_BY_LIBRARY(4)
HALVES_BY_LIBRARY(8)
HALVES_BY_LIBRARY(16)
#endif
