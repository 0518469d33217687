/* y[l, i] = exp(x[l, i] - max x[l]) / sum exp(x[l] - max x[l]), or its logarithm.
 *
 * A team holds its lines in registers, so each element is read once and has one exponential: each
 * member takes it from its own peak, and rescales once the team has merged. team.cl says who owns
 * which elements.
 * GROUP: work-items in a group. HOLD: packets that each holds; the team's size follows from it.
 * STREAM: 1 asks the cache not to keep x.
 */
#include "softmax/team.cl"

/* Turns what sum_powers left, from `own_peaks`, into results. */
INLINE void finish_holding(holding *values, const float *own_peaks, const spread *spreads)
{
    float by[LINES];
#pragma unroll
    for (int line = 0; line < LINES; line++) {
        by[line] = normaliser(spreads[line].sum);
        if (!IS_LOG & (TEAM > 1))
            by[line] *= decay(own_peaks[line] - spreads[line].peak);
    }
#pragma unroll
    for (int i = 0; i < HOLD * VECTOR; i++) {
        int line = LINE_OF(i % VECTOR);
        float *value = &values->of[i / VECTOR][i % VECTOR];
        *value = IS_LOG ? normalise(*value, spreads[line].peak, by[line]) : *value * by[line];
    }
}

KERNEL_OF(GROUP)
void softmax_held(const global element *x, long x_offset, global element *y, long y_offset,
                  softmax_problem problem)
{
    local spread table[TABLE_CELLS];
    seat own = take_seat(x, x_offset, y, y_offset, &problem, get_group_id(0));
    packet packets[HOLD];
    holding values;
    load_packets(packets, &own, own.member, STREAM);
    float end = load_end(&own);
    unpack_holding(&values, packets);

    float peaks[LINES];
    float sums[LINES];
    spread spreads[LINES];
#pragma unroll
    for (int line = 0; line < LINES; line++)
        peaks[line] = fmax(NO_PEAK, end);
    raise_peaks(peaks, &values);
    sum_powers(sums, &values, peaks);
    if (HAS_ENDS)
        sums[0] += decay(end - peaks[0]);
#pragma unroll
    for (int line = 0; line < LINES; line++)
        spreads[line] = make_spread(peaks[line], sums[line]);
    merge_team(spreads, &own, table);

    finish_holding(&values, peaks, spreads);
    store_holding(&values, &own, own.member);
    if (own.has_end)
        store1(own.y + own.end_at, normalise(end, spreads[0].peak, normaliser(spreads[0].sum)));
}
