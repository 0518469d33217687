/* Element types, and loads and stores that convert to and from float.
 *
 * A variant defines DTYPE as its hone_dtype. `element` is then the type in memory, with f16 and
 * bf16 held as ushort, since few devices have arithmetic on them. load8(p) reads 8 elements from an
 * address aligned to all 8, in one access; load8_any(p) asks only for an element's alignment.
 */

/* Compilers print a count of warnings: here, of vectors wider than the CPU and of rolled loops. */
#if defined(__clang__) && (!HONE_NVIDIA_SM || defined(HONE_EMULATE_PTX))
#pragma clang diagnostic ignored "-Wunknown-warning-option"
#pragma clang diagnostic ignored "-Wpsabi"
#pragma clang diagnostic ignored "-Wpass-failed"
#endif

/* As hone_dtype. */
#define F32 1
#define F16 2
#define BF16 3
#define I32 4
#define I64 5

#define INLINE static inline __attribute__((always_inline))
#define KERNEL_OF(group) kernel __attribute__((reqd_work_group_size(group, 1, 1)))
#define PASTE_(a, b) a##b
#define PASTE(a, b) PASTE_(a, b)

/* Real NVIDIA hardware, as opposed to a test that poses as it. */
#if HONE_NVIDIA_SM && !defined(HONE_EMULATE_PTX)
#define HAS_PTX 1
#else
#define HAS_PTX 0
#endif

/* An x86 CPU's own f16 conversions. PoCL's vstore_half_rte does without them, and is slow. */
#if defined(__clang__) && defined(__F16C__)
#define HAS_F16C 1
#else
#define HAS_F16C 0
#endif

/* Asks a CPU to start reading a cache line. The address need not be valid. OpenCL's own prefetch
 * does nothing on PoCL. */
#if defined(__clang__) && (defined(__x86_64__) || defined(__aarch64__))
#define fetch_soon(address) __builtin_prefetch((const void *)(size_t)(address), 0, 2)
#else
#define fetch_soon(address)
#endif

/* Of a power of two. */
INLINE int log2_of(int value)
{
    return 31 - clz(value);
}

/* OpenCL allows a division to be 2.5 units off, and NVIDIA's is. */
INLINE float rounded_quotient(float dividend, float by)
{
#if HAS_PTX
    float quotient;
    __asm__("div.rn.f32 %0, %1, %2;" : "=f"(quotient) : "f"(dividend), "f"(by));
    return quotient;
#else
    return dividend / by;
#endif
}

INLINE float half_to_float(ushort bits)
{
#if HAS_PTX
    float value;
    __asm__("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
#elif HAS_F16C
    return __builtin_ia32_vcvtph2ps((short8)bits)[0];
#else
    return vload_half(0, (const private half *)&bits);
#endif
}

INLINE ushort float_to_half(float value)
{
    ushort bits;
#if HAS_PTX
    __asm__("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
#elif HAS_F16C
    bits = __builtin_ia32_vcvtps2ph((float4)value, 0)[0];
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

#ifdef DTYPE

#if DTYPE == F32
#define ELEMENT float
#elif DTYPE == I32
#define ELEMENT int
#else
#define ELEMENT ushort
#endif

typedef ELEMENT element;
typedef ELEMENT element1;
typedef PASTE(ELEMENT, 2) element2;
typedef PASTE(ELEMENT, 4) element4;
typedef PASTE(ELEMENT, 8) element8;
typedef PASTE(ELEMENT, 16) element16;
typedef float float1;

INLINE float to_float1(element bits)
{
#if DTYPE == F16
    return half_to_float(bits);
#elif DTYPE == BF16
    return bfloat_to_float(bits);
#else
    return (float)bits;
#endif
}

INLINE element from_float1(float value)
{
#if DTYPE == F16
    return float_to_half(value);
#elif DTYPE == BF16
    return float_to_bfloat(value);
#else
    return (element)value;
#endif
}

/* For zero and the infinities. Unlike from_float1, it is worked out by the compiler. */
INLINE element element_constant(float value)
{
#if DTYPE == F16
    return value == 0 ? 0 : value > 0 ? 0x7C00 : 0xFC00;
#elif DTYPE == BF16
    return as_uint(value) >> 16;
#else
    return (element)value;
#endif
}

#if DTYPE == F16 || DTYPE == BF16
/* Two elements in a word, the first in its low half. */
INLINE float2 unpack_pair(uint pair)
{
#if DTYPE == BF16
    return (float2)(as_float(pair << 16), as_float(pair & 0xFFFF0000u));
#else
    return (float2)(half_to_float((ushort)pair), half_to_float((ushort)(pair >> 16)));
#endif
}

INLINE uint pack_pair(float first, float second)
{
    uint pair;
#if HAS_PTX && HONE_NVIDIA_SM >= 80 && DTYPE == F16
    __asm__("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(second), "f"(first));
#elif HAS_PTX && HONE_NVIDIA_SM >= 80
    __asm__("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(second), "f"(first));
#else
    pair = from_float1(first) | (uint)from_float1(second) << 16;
#endif
    return pair;
}
#endif

/* CONVERSIONS(N, HALF_N) defines to_floatN and from_floatN. */
#if DTYPE == F32 || DTYPE == I32
#define CONVERSIONS(N, HALF_N)                                                                     \
    INLINE float##N to_float##N(element##N bits)                                                   \
    {                                                                                              \
        return convert_float##N(bits);                                                             \
    }                                                                                              \
    INLINE element##N from_float##N(float##N values)                                               \
    {                                                                                              \
        return PASTE(convert_, PASTE(ELEMENT, N))(values);                                         \
    }
#elif HAS_PTX || (HAS_F16C && DTYPE == F16)
#define CONVERSIONS(N, HALF_N)                                                                     \
    INLINE float##N to_float##N(element##N bits)                                                   \
    {                                                                                              \
        return (float##N)(to_float##HALF_N(bits.lo), to_float##HALF_N(bits.hi));                   \
    }                                                                                              \
    INLINE element##N from_float##N(float##N values)                                               \
    {                                                                                              \
        return (element##N)(from_float##HALF_N(values.lo), from_float##HALF_N(values.hi));         \
    }
#elif DTYPE == F16
#define CONVERSIONS(N, HALF_N)                                                                     \
    INLINE float##N to_float##N(element##N bits)                                                   \
    {                                                                                              \
        return vload_half##N(0, (const private half *)&bits);                                      \
    }                                                                                              \
    INLINE element##N from_float##N(float##N values)                                               \
    {                                                                                              \
        element##N bits;                                                                           \
        vstore_half##N##_rte(values, 0, (private half *)&bits);                                    \
        return bits;                                                                               \
    }
#else
#define CONVERSIONS(N, HALF_N)                                                                     \
    INLINE float##N to_float##N(element##N bits)                                                   \
    {                                                                                              \
        return as_float##N(convert_uint##N(bits) << 16);                                           \
    }                                                                                              \
    INLINE element##N from_float##N(float##N values)                                               \
    {                                                                                              \
        return convert_ushort##N(ROUND_TO_BFLOAT(as_uint##N(values)));                             \
    }
#endif

#if HAS_PTX && (DTYPE == F16 || DTYPE == BF16)
INLINE float2 to_float2(element2 bits)
{
    return unpack_pair(as_uint(bits));
}

INLINE element2 from_float2(float2 values)
{
    return as_ushort2(pack_pair(values.x, values.y));
}

/* Compilers split an access to a vector of ushort, but keep one to a vector of words whole. */
#define UNIT2 uint
#define UNIT4 uint2
#define UNIT8 uint4
#define UNIT16 uint8
#else
CONVERSIONS(2, 1)
#define UNIT2 PASTE(ELEMENT, 2)
#define UNIT4 PASTE(ELEMENT, 4)
#define UNIT8 PASTE(ELEMENT, 8)
#define UNIT16 PASTE(ELEMENT, 16)
#endif
#if HAS_F16C && DTYPE == F16
INLINE float8 to_float8(element8 bits)
{
    return __builtin_ia32_vcvtph2ps256(as_short8(bits));
}

INLINE element8 from_float8(float8 values)
{
    return as_ushort8(__builtin_ia32_vcvtps2ph256(values, 0));
}

INLINE float4 to_float4(element4 bits)
{
    return to_float8((element8)(bits, bits)).lo;
}

INLINE element4 from_float4(float4 values)
{
    return from_float8((float8)(values, values)).lo;
}
#else
CONVERSIONS(4, 2)
CONVERSIONS(8, 4)
#endif
CONVERSIONS(16, 8)

INLINE float load1(const global element *from)
{
    return to_float1(*from);
}

INLINE void store1(global element *to, float value)
{
    *to = from_float1(value);
}

#define load1_any load1
#define store1_any store1

/* read_any(8, p) and write_any(8, p, bits) move elements as they are, as vload8 and vstore8 do.
 * PoCL's work element by element, and the compiler often fails to put the pieces together. */
#if HONE_CPU && defined(__clang__)
typedef element2 unaligned2 __attribute__((aligned(sizeof(element))));
typedef element4 unaligned4 __attribute__((aligned(sizeof(element))));
typedef element8 unaligned8 __attribute__((aligned(sizeof(element))));
typedef element16 unaligned16 __attribute__((aligned(sizeof(element))));
#define read_any(N, from) (*(const global PASTE(unaligned, N) *)(from))
#define write_any(N, to, bits) (*(global PASTE(unaligned, N) *)(to) = (bits))
#else
#define read_any(N, from) PASTE(vload, N)(0, from)
#define write_any(N, to, bits) PASTE(vstore, N)(bits, 0, to)
#endif

#define ACCESSES(N)                                                                                \
    INLINE float##N load##N(const global element *from)                                            \
    {                                                                                              \
        return to_float##N(PASTE(as_, PASTE(ELEMENT, N))(*(const global UNIT##N *)from));          \
    }                                                                                              \
    INLINE void store##N(global element *to, float##N values)                                      \
    {                                                                                              \
        *(global UNIT##N *)to = PASTE(as_, UNIT##N)(from_float##N(values));                        \
    }                                                                                              \
    INLINE float##N load##N##_any(const global element *from)                                      \
    {                                                                                              \
        return to_float##N(read_any(N, from));                                                     \
    }                                                                                              \
    INLINE void store##N##_any(global element *to, float##N values)                                \
    {                                                                                              \
        write_any(N, to, from_float##N(values));                                                   \
    }

ACCESSES(2)
ACCESSES(4)
ACCESSES(8)
ACCESSES(16)

/* With VECTOR defined as 1, 2, 4, 8 or 16: the same at that width. */
#ifdef VECTOR
typedef PASTE(float, VECTOR) floats;
#define load_vector PASTE(load, VECTOR)
#define store_vector PASTE(store, VECTOR)
#define load_vector_any PASTE(load_vector, _any)
#define store_vector_any PASTE(store_vector, _any)
#endif

#endif
