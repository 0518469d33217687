/* Turns each pair (u, v) of columns by an angle t, into scale (u cos t - v sin t, u sin t + v cos
 * t). For pair i, t is the token's position times frequency i.
 *
 * A work-item owns VECTOR neighbouring pairs of one token, in HEADS heads, which share the sines
 * and cosines. Past `dims`, it owns VECTOR columns and copies them. HEADS and GROUP act on the
 * host.
 */
#include "ops/rope/angles.cl"

INLINE void turn_item(position item, const global element_of(X_TYPE) * x, long x_offset,
                      const global int *places, long places_offset, const global float *frequencies,
                      long frequencies_offset, global element_of(Y_TYPE) * y, long y_offset,
                      const hn_rope_shape *shape, bool stores)
{
    position batch = item;
    position pair = peel(&batch, shape->parts) * VECTOR;
    position token = peel(&batch, shape->tokens);
    position head = peel(&batch, shape->blocks) * shape->block_heads;
    position last_head = min(head + shape->block_heads, (position)shape->heads);
    position pairs = shape->dims / 2;

    position column = pair >= pairs ? pair + pairs : IS_PAIRS ? 2 * pair : pair;
    position x_step = VECTOR > 1 ? 1 : shape->x_strides[3],
             y_step = VECTOR > 1 ? 1 : shape->y_strides[3];
    x += x_offset + batch * shape->x_strides[0] + token * shape->x_strides[2] + column * x_step;
    y += y_offset + batch * shape->y_strides[0] + token * shape->y_strides[2] + column * y_step;
    if (pair >= pairs) {
        for (; stores && head < last_head; head++)
            store_as(Y_TYPE, VECTOR, y + head * shape->y_strides[1],
                     load_as(X_TYPE, VECTOR, x + head * shape->x_strides[1]));
        return;
    }

    /* Each head's loads start before the work on the one before it, and the first's before the
     * angles. */
    position apart = IS_PAIRS ? VECTOR : pairs;
    x += head * shape->x_strides[1];
    packed_of(X_TYPE, VECTOR) next_low = read_packed(X_TYPE, VECTOR, x),
                              next_high = read_packed(X_TYPE, VECTOR, x + apart * x_step);
    lanes frequency;
#pragma unroll
    for (int lane = 0; lane < VECTOR; lane++)
        frequency.of[lane] =
            HAS_FREQUENCIES
                ? frequencies[frequencies_offset + (pair + lane) * shape->frequency_stride]
                : default_frequency(shape, pair + lane);
    floats angle = half_turns(places[places_offset + batch * shape->position_strides[0] +
                                     token * shape->position_strides[1]],
                              frequency.all);
    floats cosine, sine = sine_and_cosine(angle, &cosine) * shape->scale;
    cosine *= shape->scale;

    /* As a do loop with this pragma, it would abort Rusticl. */
#pragma unroll 1
    for (bool more = true; more; more = head < last_head) {
        global element_of(Y_TYPE) *to = y + head * shape->y_strides[1];
        floats low = unpack(X_TYPE, VECTOR, next_low), high = unpack(X_TYPE, VECTOR, next_high);
        if (++head < last_head) {
            x += shape->x_strides[1];
            next_low = read_packed(X_TYPE, VECTOR, x);
            next_high = read_packed(X_TYPE, VECTOR, x + apart * x_step);
        }
        turn(&low, &high, cosine, sine);
        if (stores) {
            store_as(Y_TYPE, VECTOR, to, low);
            store_as(Y_TYPE, VECTOR, to + apart * y_step, high);
        }
    }
}
