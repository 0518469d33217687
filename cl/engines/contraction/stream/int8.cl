/* Quantises sixteen terms of a, for integer dot products with a side of b. */
#include "lib/bytes.cl"
#include "lib/subgroup.cl"

typedef struct {
    uint4 values; /* signed bytes */
    float scale;
} coded_terms;

#define LEAST_PEAK 0x1p-100f
#define ROUNDER 0x1.8p23f /* a sum with it has the nearest integer in its low bits */

/* NaN and infinity live on in the scale. */
INLINE coded_terms quantise(float16 terms)
{
    LANES_OF(float, 16) sizes = {fabs(terms)};
    float peak = LEAST_PEAK;
#pragma unroll
    for (int i = 0; i < 16; i++)
        peak = max_or_nan(peak, sizes.of[i]);
    uint16 rounded = as_uint16(terms * (127 / peak) + ROUNDER) & 0xFFu;
    uint8 pairs = rounded.even | rounded.odd << 8;
    return (coded_terms){pairs.even | pairs.odd << 16, peak * (1.0f / 127)};
}

INLINE int add_dots(int sum, uint4 weights, uint4 terms)
{
    sum = add_dot(add_dot(sum, weights.x, terms.x), weights.y, terms.y);
    return add_dot(add_dot(sum, weights.z, terms.z), weights.w, terms.w);
}

/* The scale of a side of a, and what b's minimum or its code of zero is owed for the sum of codes.
 */
INLINE float2 side_factors(float scale, int sum, bool has_minimum, int zero)
{
    return (float2)(scale, has_minimum ? scale * sum : as_float(-zero * sum));
}

/* Adds the product of a side of b and one of a. */
INLINE float add_coded(float sum, uint4 weights, float scale, float minimum, bool has_minimum,
                       uint4 terms, float2 factors)
{
    sum += scale * factors.x * add_dots(has_minimum ? 0 : as_int(factors.y), weights, terms);
    return has_minimum ? sum - minimum * factors.y : sum;
}

INLINE float16 load_sixteen(cursor from)
{
    return (float16)(load_octet(A_LOADER, from, 8), load_octet(A_LOADER, moved(from, 0, 8), 8));
}
