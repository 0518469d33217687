/* exp(x) for x <= 0, as softmax needs it. NaN stays NaN, and tiny results become 0. */
#include "lib/types.cl"

INLINE float decay(float x)
{
#if HAS_PTX
    float power;
    __asm__("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(x * M_LOG2E_F));
    return power;
#else
    return exp(x);
#endif
}

#if defined(VECTOR) && VECTOR > 1
/* For CPUs. The library's exp takes several times as long, for ranges that cannot occur here. */
INLINE floats decay_lanes(floats x)
{
    const float lowest = -87.5f;
    const float rounder = 0x1.8p23f + 127; /* leaves a biased exponent in the low bits */
    const float ln2_high = 0x1.62e4p-1f;
    const float ln2_low = 0x1.7f7d1cp-20f;

    floats rounded = x * M_LOG2E_F + rounder;
    floats twos = rounded - rounder;
    floats rest = (x - twos * ln2_high) - twos * ln2_low;
    floats series = rest * (1.0f / 720) + 1.0f / 120;
    series = series * rest + 1.0f / 24;
    series = series * rest + 1.0f / 6;
    series = series * rest + 0.5f;
    series = series * rest + 1;
    series = series * rest + 1;
    floats power = series * PASTE(as_float, VECTOR)(PASTE(as_uint, VECTOR)(rounded) << 23);
    return x < lowest ? (floats)0 : power;
}
#endif
