/* y[l, i] = exp(x[l, i] - max x[l]) / sum exp(x[l] - max x[l]), or its logarithm.
 *
 * For lines of any length, which are read twice. The first pass keeps a running peak and sum. The
 * second goes backwards, to start with what the cache still has. A line is cut into stretches of
 * TEAM * HOLD packets. Several groups may take those in turn, and each pass is then a launch.
 * team.cl says who owns which elements of a stretch.
 * GROUP: work-items in a group. TEAM: those that share a line. HOLD: packets that each has in
 * flight. KEEP: KiB of local memory, in which an unsplit line's first stretches wait for the second
 * pass. STREAM: 1 asks the cache not to keep what will not be read again. FILL acts on the host,
 * and gives the number of splits.
 */
#include "softmax/team.cl"

#define STRETCH (TEAM * HOLD)
#define KEPT_STRETCHES (KEEP * 1024 / (GROUP * HOLD * 16))

/* A work-item reads back only its own packets, so no barrier is needed. */
INLINE local packet *kept_packet(local packet *kept, position stretch, int i)
{
    return kept + (stretch * HOLD + i) * GROUP + get_local_id(0);
}

INLINE void read_first(holding *values, const seat *own, position stretch, local packet *kept,
                       const int kept_stretches)
{
    packet packets[HOLD];
    if (stretch < kept_stretches) {
        load_packets(packets, own, stretch * STRETCH + own->member, STREAM);
#pragma unroll
        for (int i = 0; i < HOLD; i++)
            *kept_packet(kept, stretch, i) = packets[i];
    } else {
        load_packets(packets, own, stretch * STRETCH + own->member, false);
    }
    unpack_holding(values, packets);
}

INLINE void read_again(holding *values, const seat *own, position stretch, local packet *kept,
                       const int kept_stretches)
{
    packet packets[HOLD];
    if (stretch < kept_stretches) {
#pragma unroll
        for (int i = 0; i < HOLD; i++)
            packets[i] = *kept_packet(kept, stretch, i);
    } else {
        load_packets(packets, own, stretch * STRETCH + own->member, STREAM);
    }
    unpack_holding(values, packets);
}

INLINE position count_stretches(const seat *own)
{
    return (own->packets + STRETCH - 1) / STRETCH;
}

INLINE void add_holding(spread *spreads, holding *values)
{
    float peaks[LINES];
    float sums[LINES];
#pragma unroll
    for (int line = 0; line < LINES; line++)
        peaks[line] = spreads[line].peak;
    raise_peaks(peaks, values);
    sum_powers(sums, values, peaks);
#pragma unroll
    for (int line = 0; line < LINES; line++)
        spreads[line] = make_spread(peaks[line], sum_from(spreads[line], peaks[line]) + sums[line]);
}

/* This split's share of the team's lines. */
INLINE void measure(spread *spreads, const seat *own, local spread *table, local packet *kept,
                    const int kept_stretches)
{
#pragma unroll
    for (int line = 0; line < LINES; line++)
        spreads[line] = no_spread();
    for (position next = get_group_id(1); next < count_stretches(own); next += get_num_groups(1)) {
        holding values;
        read_first(&values, own, next, kept, kept_stretches);
        add_holding(spreads, &values);
    }
    if (own->has_end && get_group_id(1) == 0) {
        float end = load_end(own);
        float peak = fmax(end, NO_PEAK);
        spreads[0] = merge(spreads[0], make_spread(peak, decay(end - peak)));
    }
    merge_team(spreads, own, table);
}

INLINE void write_results(const spread *spreads, const seat *own, local packet *kept,
                          const int kept_stretches)
{
    float by[LINES];
#pragma unroll
    for (int line = 0; line < LINES; line++)
        by[line] = normaliser(spreads[line].sum);

    position stretches = count_stretches(own);
    for (position done = get_group_id(1); done < stretches; done += get_num_groups(1)) {
        position stretch = stretches - 1 - done;
        holding values;
        read_again(&values, own, stretch, kept, kept_stretches);
#pragma unroll
        for (int i = 0; i < HOLD * VECTOR; i++) {
            int line = LINE_OF(i % VECTOR);
            float *value = &values.of[i / VECTOR][i % VECTOR];
            *value = normalise(*value, spreads[line].peak, by[line]);
        }
        store_holding(&values, own, stretch * STRETCH + own->member);
    }
    if (own->has_end && get_group_id(1) == 0)
        store1(own->y + own->end_at, normalise(load_end(own), spreads[0].peak, by[0]));
}

KERNEL_OF(GROUP)
void softmax_online(const global element *x, long x_offset, global element *y, long y_offset,
                    softmax_problem problem)
{
    local packet kept[KEPT_STRETCHES ? KEPT_STRETCHES * HOLD * GROUP : 1];
    local spread table[TABLE_CELLS];
    seat own = take_seat(x, x_offset, y, y_offset, &problem, get_group_id(0));
    spread spreads[LINES];
    measure(spreads, &own, table, kept, KEPT_STRETCHES);
    write_results(spreads, &own, kept, KEPT_STRETCHES);
}

/* Scratch is [tile][split][team][line of the team]. */
INLINE position saved_at(const seat *own, position tile, int split)
{
    return (tile * get_num_groups(1) + split) * TABLE_WIDTH + own->team * LINES;
}

KERNEL_OF(GROUP)
void softmax_measure(const global element *x, long x_offset, global element *y, long y_offset,
                     softmax_problem problem, global spread *saved, long saved_offset)
{
    local spread table[TABLE_CELLS];
    seat own = take_seat(x, x_offset, y, y_offset, &problem, get_group_id(0));
    spread spreads[LINES];
    measure(spreads, &own, table, 0, 0);

    saved += saved_offset + saved_at(&own, get_group_id(0), get_group_id(1));
#pragma unroll
    for (int line = 0; line < LINES; line++) {
        if (own.member == 0)
            saved[line] = spreads[line];
    }
}

KERNEL_OF(GROUP)
void softmax_write(const global element *x, long x_offset, global element *y, long y_offset,
                   softmax_problem problem, const global spread *saved, long saved_offset)
{
    local spread table[TABLE_CELLS];
    position tile = get_num_groups(0) - 1 - get_group_id(0);
    seat own = take_seat(x, x_offset, y, y_offset, &problem, tile);
    spread spreads[LINES];
#pragma unroll
    for (int line = 0; line < LINES; line++)
        spreads[line] = no_spread();
    for (int split = own.member; split < get_num_groups(1); split += TEAM) {
        const global spread *parts = saved + saved_offset + saved_at(&own, tile, split);
#pragma unroll
        for (int line = 0; line < LINES; line++)
            spreads[line] = merge(spreads[line], parts[line]);
    }
    merge_team(spreads, &own, table);
    write_results(spreads, &own, 0, 0);
}
