/* More ways to handle vectors of VECTOR elements. */
#include "lib/types.cl"

typedef LANES_OF(float, VECTOR) lanes;

/* A stored_vector is as it lies in memory, until `widen` makes floats of it. read_if gives zeros
 * unless `wanted`. On NVIDIA it has no branch, so that many reads can be in flight. */
#if HAS_PTX && VECTOR == (DTYPE == F32 ? 4 : 8)
typedef uint4 stored_vector;

INLINE floats widen(stored_vector bits)
{
    return PASTE(to_float, VECTOR)(PASTE(as_, PASTE(ELEMENT, VECTOR))(bits));
}

INLINE stored_vector read_if(bool wanted, const global element *from)
{
    uint a = 0, b = 0, c = 0, d = 0;
    __asm__("{ .reg .pred wanted; setp.ne.b32 wanted, %5, 0;"
            "  @wanted ld.global.v4.b32 {%0, %1, %2, %3}, [%4]; }"
            : "+r"(a), "+r"(b), "+r"(c), "+r"(d)
            : "l"(from), "r"((int)wanted));
    return (uint4)(a, b, c, d);
}
#else
typedef PASTE(element, VECTOR) stored_vector;
#define widen PASTE(to_float, VECTOR)

INLINE stored_vector read_if(bool wanted, const global element *from)
{
    return wanted ? *(const global stored_vector *)from : (stored_vector)0;
}
#endif

INLINE element read_one_if(bool wanted, const global element *from)
{
    return wanted ? *from : 0;
}
