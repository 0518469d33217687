/* Turns each pair (u, v) of columns by an angle t, into scale (u cos t - v sin t, u sin t + v cos
 * t). For pair i, t is the token's position times frequency i.
 *
 * A work-item owns VECTOR neighbouring pairs of one token, in HEADS heads, which share the sines
 * and cosines. Past `dims`, it owns VECTOR columns and copies them. HEADS and GROUP act on the
 * host.
 */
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

kernel void rope(const global element_of(X_TYPE) * x, long x_offset, const global int *places,
                 long places_offset, const global float *frequencies, long frequencies_offset,
                 global element_of(Y_TYPE) * y, long y_offset, hn_rope_shape shape)
{
    if (get_global_id(0) >= shape.items)
        return;
    position batch = get_global_id(0);
    position pair = peel(&batch, shape.parts) * VECTOR;
    position token = peel(&batch, shape.tokens);
    position head = peel(&batch, shape.blocks) * shape.block_heads;
    position last_head = min(head + shape.block_heads, (position)shape.heads);
    position pairs = shape.dims / 2;

    position column = pair >= pairs ? pair + pairs : IS_PAIRS ? 2 * pair : pair;
    position x_step = VECTOR > 1 ? 1 : shape.x_strides[3],
             y_step = VECTOR > 1 ? 1 : shape.y_strides[3];
    x += x_offset + batch * shape.x_strides[0] + token * shape.x_strides[2] + column * x_step;
    y += y_offset + batch * shape.y_strides[0] + token * shape.y_strides[2] + column * y_step;
    if (pair >= pairs) {
        for (; head < last_head; head++)
            store_as(Y_TYPE, VECTOR, y + head * shape.y_strides[1],
                     load_as(X_TYPE, VECTOR, x + head * shape.x_strides[1]));
        return;
    }

    lanes frequency;
#pragma unroll
    for (int lane = 0; lane < VECTOR; lane++)
        frequency.of[lane] =
            HAS_FREQUENCIES
                ? frequencies[frequencies_offset + (pair + lane) * shape.frequency_stride]
                : default_frequency(&shape, pair + lane);
    floats angle = half_turns(places[places_offset + batch * shape.position_strides[0] +
                                     token * shape.position_strides[1]],
                              frequency.all);
    floats cosine, sine = sine_and_cosine(angle, &cosine) * shape.scale;
    cosine *= shape.scale;

    position apart = IS_PAIRS ? VECTOR : pairs;
    for (; head < last_head; head++) {
        const global element_of(X_TYPE) *from = x + head * shape.x_strides[1];
        global element_of(Y_TYPE) *to = y + head * shape.y_strides[1];
        floats low = load_as(X_TYPE, VECTOR, from),
               high = load_as(X_TYPE, VECTOR, from + apart * x_step);
        turn(&low, &high, cosine, sine);
        store_as(Y_TYPE, VECTOR, to, low);
        store_as(Y_TYPE, VECTOR, to + apart * y_step, high);
    }
}
