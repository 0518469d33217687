/* Reads a vector of an operand that may be broadcast, strided or unaligned. */
#include "lib/access.h"
#include "lib/index.cl"

/* A stride, as a constant where the access tells. */
INLINE position known_stride(hn_access access, position stride)
{
    if (access == ACCESS_STRIDED || access == ACCESS_TURNED)
        return stride;
    return access == ACCESS_UNALIGNED || access == ACCESS_ALIGNED;
}

/* Defines `name(access, from, stride)`, which gives N of `scalar`. The access must be a constant.
 * `convert` is like to_floats. */
#define DEFINE_FETCH_AS(name, TYPE, N, scalar, convert)                                            \
    INLINE vector_of(scalar, N)                                                                    \
        name(hn_access access, const global element_of(TYPE) * from, position stride)              \
    {                                                                                              \
        if (access == ACCESS_ALIGNED)                                                              \
            return convert(TYPE, N, as_elements(TYPE, N, read_packed(TYPE, N, from)));             \
        if (access == ACCESS_UNALIGNED)                                                            \
            return convert(TYPE, N, read_any_as(TYPE, N, from));                                   \
        if (access == ACCESS_CONSTANT)                                                             \
            return convert(TYPE, 1, *from);                                                        \
        LANES_OF(scalar, N) read;                                                                  \
        _Pragma("unroll") for (int at = 0; at < N; at++) read.of[at] =                             \
            convert(TYPE, 1, from[at * stride]);                                                   \
        return read.all;                                                                           \
    }
#define DEFINE_FETCH(name, TYPE, N) DEFINE_FETCH_AS(name, TYPE, N, float, to_floats)
