/* What every kernel starts from. */

/* Compilers print a count of warnings: here, of vectors wider than the CPU, of rolled loops, and of
 * conditions on macros. */
#if defined(__clang__) && (!HONE_NVIDIA_SM || defined(HONE_EMULATED))
#pragma clang diagnostic ignored "-Wunknown-warning-option"
#pragma clang diagnostic ignored "-Wpsabi"
#pragma clang diagnostic ignored "-Wpass-failed"
#pragma clang diagnostic ignored "-Wconstant-logical-operand"
#endif

/* For headers that the host includes too. Macros, since some drivers declare these names. */
#define int32_t int
#define uint32_t uint
#define int64_t long
#define uint64_t ulong

#define INLINE static inline __attribute__((always_inline))
#define KERNEL_OF(group) kernel __attribute__((reqd_work_group_size(group, 1, 1)))
#define PASTE_(a, b) a##b
#define PASTE(a, b) PASTE_(a, b)

/* A vector of N, which is 1, 2, 4, 8 or 16. A vector of 1 is the scalar. It makes the names of
 * conversions too: vector_of(convert_float, N). */
#define vector_of(scalar, N) PASTE(scalar, PASTE(WIDTH_, N))
#define floats_of(N) vector_of(float, N)
#define WIDTH_1
#define WIDTH_2 2
#define WIDTH_4 4
#define WIDTH_8 8
#define WIDTH_16 16

/* A vector whose lanes can also be named by number. */
#define LANES_OF(scalar, N)                                                                        \
    union {                                                                                        \
        vector_of(scalar, N) all;                                                                  \
        scalar of[N];                                                                              \
    }

/* Real NVIDIA hardware, as opposed to a test that poses as it. */
#if HONE_NVIDIA_SM && !defined(HONE_EMULATED)
#define HAS_PTX 1
#else
#define HAS_PTX 0
#endif

/* On AMD's GPUs it also tells whether the chip has the instruction. */
#ifdef __has_builtin
#define HAS_BUILTIN __has_builtin
#else
#define HAS_BUILTIN(name) 0
#endif

/* Asks a CPU to start reading a cache line. The address need not be valid. OpenCL's own prefetch
 * does nothing on PoCL. */
#if defined(__clang__) && (defined(__x86_64__) || defined(__aarch64__))
#define fetch_soon(address) __builtin_prefetch((const void *)(size_t)(address), 0, 2)
#else
#define fetch_soon(address)
#endif

/* 2^x. Intel's CPU runtime can give NaN far below 0, where a row of hidden scores lies. */
INLINE float exp2_or_zero(float x)
{
    return x < -200 ? 0 : exp2(x);
}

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
