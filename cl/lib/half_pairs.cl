/* Arithmetic on two f16 in a word, with sums in f32. The host defines HALF_PAIRS as 1 only where
 * the device has `half_arithmetic`. */
#include "lib/basics.cl"

#if HALF_PAIRS
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

/* Each word has a term of `firsts`, and the same one of `seconds`. */
INLINE uint4 pair_up(float4 firsts, float4 seconds)
{
    half8 pairs;
    pairs.even = convert_half4(firsts);
    pairs.odd = convert_half4(seconds);
    return as_uint4(pairs);
}

INLINE float add_pair_dot(float sum, uint a, uint b)
{
    half2 x = as_half2(a), y = as_half2(b);
#if defined(__AMDGCN__) && HAS_BUILTIN(__builtin_amdgcn_fdot2)
    return __builtin_amdgcn_fdot2(x, y, sum, false);
#else
    return (float)x.hi * (float)y.hi + ((float)x.lo * (float)y.lo + sum);
#endif
}

INLINE float4 add_pair_dots(float4 sums, uint a, uint4 b)
{
    return (float4)(add_pair_dot(sums.x, a, b.x), add_pair_dot(sums.y, a, b.y),
                    add_pair_dot(sums.z, a, b.z), add_pair_dot(sums.w, a, b.w));
}
#endif
