/* Quantises sixteen terms of a, for integer dot products with a side of b. */
#include "lib/bytes.cl"
#include "lib/subgroup.cl"

typedef struct {
    uint4 values; /* signed bytes */
    float scale;
} coded_terms;

/* NaN and infinity live on in the scale. */
INLINE coded_terms quantise(float16 terms)
{
    LANES_OF(float, 16) sizes = {fabs(terms)};
    float peak = 0x1p-100f;
#pragma unroll
    for (int i = 0; i < 16; i++)
        peak = max_or_nan(peak, sizes.of[i]);
    /* The sum leaves the nearest integer in the low bits. */
    uint16 rounded = as_uint16(terms * (127 / peak) + 0x1.8p23f) & 0xFFu;
    uint8 pairs = rounded.even | rounded.odd << 8;
    return (coded_terms){pairs.even | pairs.odd << 16, peak * (1.0f / 127)};
}

INLINE int add_dots(int sum, uint4 weights, uint4 terms)
{
    sum = add_dot(add_dot(sum, weights.x, terms.x), weights.y, terms.y);
    return add_dot(add_dot(sum, weights.z, terms.z), weights.w, terms.w);
}

INLINE float16 load_sixteen(cursor from)
{
    return (float16)(load_octet(A_LOADER, from, 8), load_octet(A_LOADER, moved(from, 0, 8), 8));
}
