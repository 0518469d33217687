/* The functions that expressions call.
 *
 * hn_define_expression puts the macro EXPRESSION(T) before the source. It is the body of a function
 * that has the expression's names in scope, and T is float or a vector of floats:
 *
 *     INLINE float4 epilogue(float4 x, float4 d, float e) { EXPRESSION(float4); }
 *
 * src/base/expression_evaluate.c states the error that each function may have.
 */
#include "lib/basics.cl"

#define TRUTH(T, condition) ((condition) ? (T)1 : (T)0)

#define LANE_BY_LANE(name, N, HALF_N)                                                              \
    INLINE float##N name##_float##N(float##N x)                                                    \
    {                                                                                              \
        return (float##N)(name##_float##HALF_N(x.lo), name##_float##HALF_N(x.hi));                 \
    }

/* fast_exp2_T is within two units in the last place, but 0 below -126 and infinite above 127. */
#if HAS_PTX
INLINE float fast_exp2_float(float x)
{
    float power;
    __asm__("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(x));
    return power;
}

INLINE float reciprocal_float(float x)
{
    float inverse;
    __asm__("rcp.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(x));
    return inverse;
}

#define quotient_float rounded_quotient
#define PRIMITIVES(N, HALF_N)                                                                      \
    LANE_BY_LANE(fast_exp2, N, HALF_N)                                                             \
    LANE_BY_LANE(reciprocal, N, HALF_N)                                                            \
    INLINE float##N quotient_float##N(float##N a, float##N b)                                      \
    {                                                                                              \
        return (float##N)(quotient_float##HALF_N(a.lo, b.lo), quotient_float##HALF_N(a.hi, b.hi)); \
    }
#else
/* A CPU's library takes several times as long. Adding 1.5 x 2^23 rounds to a whole number, and
 * leaves it in the low bits. */
#define PRIMITIVES(N, HALF_N)                                                                      \
    INLINE float##N fast_exp2_float##N(float##N x)                                                 \
    {                                                                                              \
        if (!HONE_CPU)                                                                             \
            return exp2(x);                                                                        \
        const float rounder = 0x1.8p23f + 127;                                                     \
        x = x < -127 ? (float##N)(-127) : x > 128 ? (float##N)128 : x;                             \
        float##N rounded = x + rounder;                                                            \
        float##N rest = x - (rounded - rounder);                                                   \
        float##N series = rest * 0.000153533807f + 0.00133988812f;                                 \
        series = (series * rest + 0.00961843735f) * rest + 0.0555033245f;                          \
        series = ((series * rest + 0.240226479f) * rest + 0.693147203f) * rest + 1;                \
        return series * as_float##N(as_uint##N(rounded) << 23);                                    \
    }                                                                                              \
    INLINE float##N reciprocal_float##N(float##N x)                                                \
    {                                                                                              \
        return 1 / x;                                                                              \
    }                                                                                              \
    INLINE float##N quotient_float##N(float##N a, float##N b)                                      \
    {                                                                                              \
        return a / b;                                                                              \
    }

PRIMITIVES(, )
#endif

/* On PoCL 3.1, one huge lane spoils the others in a vector's sin and cos. */
#define sin_float sin
#define cos_float cos
#define WIDER(N, HALF_N)                                                                           \
    PRIMITIVES(N, HALF_N)                                                                          \
    LANE_BY_LANE(sin, N, HALF_N)                                                                   \
    LANE_BY_LANE(cos, N, HALF_N)

WIDER(2, )
WIDER(4, 2)
WIDER(8, 4)
WIDER(16, 8)

/* ceil_div goes through the remainder, which is exact where a device's division is not.
 * gelu's polynomial is a fit of log2 of the normal distribution's tail, which it gives to 4e-8.
 * It falls without end, so large inputs need no special case. */
#define FUNCTIONS(T)                                                                               \
    INLINE T min_##T(T a, T b)                                                                     \
    {                                                                                              \
        return a < b || a != a ? a : b;                                                            \
    }                                                                                              \
    INLINE T max_##T(T a, T b)                                                                     \
    {                                                                                              \
        return a > b || a != a ? a : b;                                                            \
    }                                                                                              \
    INLINE T relu_##T(T x)                                                                         \
    {                                                                                              \
        return x < 0 ? (T)0 : x;                                                                   \
    }                                                                                              \
    INLINE T remainder_##T(T a, T b)                                                               \
    {                                                                                              \
        T rest = fmod(a, b);                                                                       \
        return (rest < 0 && b > 0) || (rest > 0 && b < 0) ? rest + b : rest;                       \
    }                                                                                              \
    INLINE T ceil_div_##T(T a, T b)                                                                \
    {                                                                                              \
        T rest = fmod(a, b);                                                                       \
        T whole = rint((a - rest) / b) + TRUTH(T, (rest < 0 && b < 0) || (rest > 0 && b > 0));     \
        return rest == rest && fabs(b) < INFINITY ? whole : a / b;                                 \
    }                                                                                              \
    INLINE T sigmoid_##T(T x)                                                                      \
    {                                                                                              \
        return reciprocal_##T(1 + fast_exp2_##T(x * -M_LOG2E_F));                                  \
    }                                                                                              \
    INLINE T silu_##T(T x)                                                                         \
    {                                                                                              \
        return x * sigmoid_##T(x);                                                                 \
    }                                                                                              \
    INLINE T gelu_tanh_##T(T x)                                                                    \
    {                                                                                              \
        return x * reciprocal_##T(1 + fast_exp2_##T(x * (x * x * -0.102943240f - 2.30220819f)));   \
    }                                                                                              \
    INLINE T gelu_##T(T x)                                                                         \
    {                                                                                              \
        T t = fabs(x);                                                                             \
        T series = (t * -2.05022831e-6f + 3.00659421e-5f) * t - 1.42454988e-4f;                    \
        series = ((series * t - 2.40919725e-4f) * t + 7.19629323e-3f) * t - 5.25850145e-2f;        \
        T tail = fast_exp2_##T(((series * t - 0.459180686f) * t - 1.15110798f) * t - 1);           \
        return x * (x < 0 ? tail : 1 - tail);                                                      \
    }

FUNCTIONS(float)
FUNCTIONS(float2)
FUNCTIONS(float4)
FUNCTIONS(float8)
FUNCTIONS(float16)
