/* Normalises each line, by a formula of summary.cl.
 *
 * For lines of any length, which are read twice. The first pass keeps a running summary. The
 * second goes backwards, to start with what the cache still has. A line is cut into stretches of
 * TEAM * HOLD packets. Several groups may take those in turn, and each pass is then a launch.
 * team.cl says who owns which elements of a stretch.
 * GROUP: work-items in a group. TEAM: those that share a line. HOLD: packets that each has in
 * flight. KEEP: KiB of local memory, in which an unsplit line's first stretches wait for the second
 * pass. STREAM: 1 asks the cache not to keep what will not be read again. FILL acts on the host,
 * and gives the number of splits.
 */
#include "engines/rows/normalise/team.cl"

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
    unpack_holding(values, packets, own, stretch * STRETCH + own->member);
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
    unpack_holding(values, packets, own, stretch * STRETCH + own->member);
}

INLINE position count_stretches(const seat *own)
{
    return (own->packets + STRETCH - 1) / STRETCH;
}

/* This split's share of the team's lines. */
INLINE void measure(summary *all, const seat *own, local summary *table, local packet *kept,
                    const int kept_stretches)
{
#pragma unroll
    for (int line = 0; line < LINES; line++)
        all[line] = no_summary();
    for (position next = get_group_id(1); next < count_stretches(own); next += get_num_groups(1)) {
        holding values;
        read_first(&values, own, next, kept, kept_stretches);
        add_holding(all, &values, own, next * STRETCH + own->member, false);
    }
    if (own->has_end && get_group_id(1) == 0)
        all[0] = merge(all[0], summarise_end(own, load_end(own)));
    merge_team(all, own, table);
}

INLINE void write_results(const summary *all, const seat *own, local packet *kept,
                          const int kept_stretches)
{
    float by[LINES];
#pragma unroll
    for (int line = 0; line < LINES; line++)
        by[line] = normaliser(all[line].sum, own->problem);

    position stretches = count_stretches(own);
    for (position done = get_group_id(1); done < stretches; done += get_num_groups(1)) {
        position stretch = stretches - 1 - done;
        holding values;
        read_again(&values, own, stretch, kept, kept_stretches);
        store_holding(&values, own, stretch * STRETCH + own->member, all, by, false);
    }
    if (get_group_id(1) == 0)
        store_end(own, load_end(own), all[0]);
}

KERNEL_OF(GROUP)
void normalise_online(NORMALISE_PARAMETERS)
{
    local packet kept[KEPT_STRETCHES ? KEPT_STRETCHES * HOLD * GROUP : 1];
    local summary table[TABLE_CELLS];
    operands views = NORMALISE_ARGUMENTS;
    seat own = take_seat(views, x_offset, &problem, get_group_id(0));
    summary all[LINES];
    measure(all, &own, table, kept, KEPT_STRETCHES);
    write_results(all, &own, kept, KEPT_STRETCHES);
}

/* Scratch is [tile][split][team][line of the team]. */
INLINE position saved_at(const seat *own, position tile, int split)
{
    return (tile * get_num_groups(1) + split) * TABLE_WIDTH + own->team * LINES;
}

KERNEL_OF(GROUP)
void normalise_measure(NORMALISE_PARAMETERS, global float *saved, long saved_offset)
{
    local summary table[TABLE_CELLS];
    operands views = NORMALISE_ARGUMENTS;
    seat own = take_seat(views, x_offset, &problem, get_group_id(0));
    summary all[LINES];
    measure(all, &own, table, 0, 0);

    global summary *parts =
        (global summary *)(saved + saved_offset) + saved_at(&own, get_group_id(0), get_group_id(1));
#pragma unroll
    for (int line = 0; line < LINES; line++) {
        if (own.member == 0)
            parts[line] = all[line];
    }
}

KERNEL_OF(GROUP)
void normalise_write(NORMALISE_PARAMETERS, const global float *saved, long saved_offset)
{
    local summary table[TABLE_CELLS];
    position tile = get_num_groups(0) - 1 - get_group_id(0);
    operands views = NORMALISE_ARGUMENTS;
    seat own = take_seat(views, x_offset, &problem, tile);
    summary all[LINES];
#pragma unroll
    for (int line = 0; line < LINES; line++)
        all[line] = no_summary();
    for (int split = own.member; split < get_num_groups(1); split += TEAM) {
        const global summary *parts =
            (const global summary *)(saved + saved_offset) + saved_at(&own, tile, split);
#pragma unroll
        for (int line = 0; line < LINES; line++)
            all[line] = merge(all[line], parts[line]);
    }
    merge_team(all, &own, table);
    write_results(all, &own, 0, 0);
}
