/* The angles of rope, and turning pairs by them. */
#include "lib/index.cl"

#include "ops/rope/shape.h"

#define TURNS_PER_RADIAN 0x1.45f306p-3f
#define TURNS_PER_RADIAN_ERROR 0x1.b9391p-28f

typedef LANES_OF(float, VECTOR) lanes;

/* Rounding the exponent would cost several times the error of exp2. */
INLINE float default_frequency(const hn_rope_shape *shape, float pair)
{
    float exponent = pair * shape->log_step[0];
    float rest = fma(pair, shape->log_step[0], -exponent) + pair * shape->log_step[1];
    float power = exp2(exponent);
    return fma(power, rest * M_LN2_F, power);
}

/* The angle in half turns, from -1 to 1. It keeps what each product's rounding drops, since the
 * whole turns cancel. */
INLINE floats half_turns(float place, floats frequency)
{
    floats angle = place * frequency;
    floats turns = angle * TURNS_PER_RADIAN;
    floats rest = fma(angle, TURNS_PER_RADIAN, -turns) + angle * TURNS_PER_RADIAN_ERROR +
                  fma((floats)place, frequency, -angle) * TURNS_PER_RADIAN;
    return 2 * ((turns - rint(turns)) + rest);
}

/* Within half a turn, NVIDIA's fast ones are good to 2^-21. Other devices promise nothing. */
INLINE floats sine_and_cosine(floats half_turns, floats *cosine)
{
#if HAS_PTX
    lanes angles = {half_turns * M_PI_F}, sines, cosines;
#pragma unroll
    for (int lane = 0; lane < VECTOR; lane++) {
        __asm__("sin.approx.f32 %0, %1;" : "=f"(sines.of[lane]) : "f"(angles.of[lane]));
        __asm__("cos.approx.f32 %0, %1;" : "=f"(cosines.of[lane]) : "f"(angles.of[lane]));
    }
    *cosine = cosines.all;
    return sines.all;
#else
    *cosine = cospi(half_turns);
    return sinpi(half_turns);
#endif
}

/* `halves` has the two columns of a pair in different vectors, and `pairs` next to each other. */
INLINE void turn(floats *low, floats *high, floats cosine, floats sine)
{
#if IS_PAIRS && VECTOR > 1
    floats u = (floats)((*low).even, (*high).even), v = (floats)((*low).odd, (*high).odd);
#else
    floats u = *low, v = *high;
#endif
    floats first = u * cosine - v * sine, second = u * sine + v * cosine;
#if IS_PAIRS && VECTOR > 1
    (*low).even = first.lo;
    (*low).odd = second.lo;
    (*high).even = first.hi;
    (*high).odd = second.hi;
#else
    *low = first;
    *high = second;
#endif
}
