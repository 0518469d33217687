/* Accesses to data that a kernel touches once. They ask the cache to drop these lines first, so
 * that a stream does not push out everything else. Where there is no such hint, they are plain.
 *
 * The variant defines VECTOR, and STREAM as 0 (no hints), 1 (on loads) or 2 (on stores too).
 */
#include "lib/types.cl"

/* A vector whose elements can be named by number. */
typedef union {
    floats all;
    float of[VECTOR];
} lanes;

#if HAS_PTX && VECTOR == (DTYPE == F32 ? 4 : 8)
#define HAS_HINTS 1
#else
#define HAS_HINTS 0
#endif

#ifndef STREAM
#define STREAM 0
#endif

#if STREAM >= 1
#define LOAD_HINT ".cs"
#else
#define LOAD_HINT ""
#endif

#if HAS_HINTS
/* A vector as it lies in memory. */
typedef uint4 stored_vector;

INLINE floats widen(stored_vector bits)
{
    return PASTE(to_float, VECTOR)(PASTE(as_, PASTE(ELEMENT, VECTOR))(bits));
}
#else
typedef PASTE(element, VECTOR) stored_vector;
#define widen PASTE(to_float, VECTOR)
#endif

INLINE floats load_once(const global element *from)
{
#if HAS_HINTS && STREAM >= 1
    uint a, b, c, d;
    __asm__("ld.global" LOAD_HINT ".v4.b32 {%0, %1, %2, %3}, [%4];"
            : "=r"(a), "=r"(b), "=r"(c), "=r"(d)
            : "l"(from));
    return widen((uint4)(a, b, c, d));
#else
    return load_vector(from);
#endif
}

/* Zeros, unless `wanted`. On NVIDIA there is no branch, so that many of these can be in flight. */
INLINE stored_vector read_once_if(bool wanted, const global element *from)
{
#if HAS_HINTS
    uint a = 0, b = 0, c = 0, d = 0;
    __asm__("{ .reg .pred wanted; setp.ne.b32 wanted, %5, 0;"
                     "  @wanted ld.global" LOAD_HINT ".v4.b32 {%0, %1, %2, %3}, [%4]; }"
                     : "+r"(a), "+r"(b), "+r"(c), "+r"(d)
                     : "l"(from), "r"((int)wanted));
    return (uint4)(a, b, c, d);
#else
    return wanted ? *(const global stored_vector *)from : (stored_vector)0;
#endif
}

INLINE void store_once(global element *to, floats values)
{
#if HAS_HINTS && STREAM >= 2
    uint4 words = as_uint4(PASTE(from_float, VECTOR)(values));
    __asm__ volatile("st.global.cs.v4.b32 [%0], {%1, %2, %3, %4};"
                     :
                     : "l"(to), "r"(words.x), "r"(words.y), "r"(words.z), "r"(words.w)
                     : "memory");
#else
    store_vector(to, values);
#endif
}
