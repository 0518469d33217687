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

#if HAS_PTX && defined(STREAM) && VECTOR == (DTYPE == F32 ? 4 : 8)
#define STREAM_HINTS STREAM
#else
#define STREAM_HINTS 0
#endif

INLINE floats load_once(const global element *from)
{
#if STREAM_HINTS >= 1
    uint a, b, c, d;
    __asm__("ld.global.cs.v4.b32 {%0, %1, %2, %3}, [%4];"
            : "=r"(a), "=r"(b), "=r"(c), "=r"(d)
            : "l"(from));
    return PASTE(to_float, VECTOR)(PASTE(as_, PASTE(ELEMENT, VECTOR))((uint4)(a, b, c, d)));
#else
    return load_vector(from);
#endif
}

INLINE void store_once(global element *to, floats values)
{
#if STREAM_HINTS >= 2
    uint4 words = as_uint4(PASTE(from_float, VECTOR)(values));
    __asm__ volatile("st.global.cs.v4.b32 [%0], {%1, %2, %3, %4};"
                     :
                     : "l"(to), "r"(words.x), "r"(words.y), "r"(words.z), "r"(words.w)
                     : "memory");
#else
    store_vector(to, values);
#endif
}
