/* y[o] = the sum, extreme or position of the extreme of x[o, t], where t runs along memory.
 *
 * A team of work-items owns an output, and a group holds one or more teams. A row is cut into
 * stretches of team * UNROLL packets, which the splits take in turn. Neighbours in a team read
 * neighbouring packets. An unbroken row may start and end anywhere: its ends are read singly.
 * GROUP: work-items in a group. UNROLL: packets that each has in flight. STREAM: 1 asks the cache
 * not to keep x. TEAM and FILL act on the host, and give the team's size and the splits.
 */
#define CELLS GROUP
#include "engines/rows/reduce/split.cl"
#include "lib/packet.cl"

/* `count` packets, whose first element is term `head`. */
INLINE void add_packets(tally *running, const global element *x, const rows_problem *problem,
                        int head, position count, int member, int team)
{
    position stretch = team * UNROLL;
    position step = stretch * get_num_groups(1);
    for (position start = get_group_id(1) * stretch + member; start < count; start += step) {
        packet packets[UNROLL];
#pragma unroll
        for (int i = 0; i < UNROLL; i++) {
            position at = head + (start + i * team) * VECTOR;
            const global element *from = x + (IS_UNBROKEN ? at : element_offsets(problem, at).x);
            packets[i] = load_packet(from, start + i * team < count, NEUTRAL_ELEMENT, STREAM);
        }

        partial batch = no_terms();
#pragma unroll
        for (int i = 0; i < UNROLL; i++) {
            position at = head + (start + i * team) * VECTOR;
            partial within = term(packet_element(packets[i], 0), at);
#pragma unroll
            for (int lane = 1; lane < VECTOR; lane++)
                within = extend(within, term(packet_element(packets[i], lane), at + lane));
            batch = i == 0 ? within : extend(batch, within);
        }
        add_to_tally(running, batch);
    }
}

INLINE partial reduce_row(const global element *x, long start, const rows_problem *problem,
                          int member, int team)
{
    position terms = problem->length;
    int head = IS_UNBROKEN ? min((position)elements_before_packet(start), terms) : 0;
    position count = (terms - head) / VECTOR;
    tally running = empty_tally();
    add_packets(&running, x + start, problem, head, count, member, team);

    partial total = running.total;
    int loose = IS_UNBROKEN && get_group_id(1) == 0 ? terms - count * VECTOR : 0;
#pragma unroll 1
    for (int i = member; i < loose; i += team) {
        position at = i < head ? i : i + count * VECTOR;
        total = merge(total, term(x[start + at], at));
    }
    return total;
}

DEFINE_SUBGROUP_REDUCE(merge_lanes, partial, merge)

KERNEL_OF(GROUP)
void reduce_rows(REDUCE_PARAMETERS, int team, SPLIT_PARAMETERS)
{
    local partial table[CELLS];
    local int verdict;
    int teams = GROUP >> log2_of(team);
    int column = get_local_id(0) >> log2_of(team);
    int member = get_local_id(0) & (team - 1);
    position output = get_group_id(0) * teams + column;
    destination to = tile_destination(y + y_offset, partials + partials_offset,
                                      counters + counters_offset, teams, get_num_groups(1));

    partial total = no_terms();
    if (output < problem.lines)
        total = reduce_row(x, x_offset + line_offsets(&problem, output).x, &problem, member, team);

    int neighbours = HAS_SHUFFLES ? min(team, SUBGROUP_SIZE) : 1;
#if HAS_SHUFFLES
    total = merge_lanes(0, total, neighbours, 1);
    if (neighbours == team && to.splits == 1) {
        if (member == 0 && output < problem.lines)
            store_result(to.y, &problem, output, total);
        return;
    }
#endif
    if ((member & (neighbours - 1)) == 0)
        table[(member >> log2_of(neighbours)) * teams + column] = total;
    merge_rows(table, team >> log2_of(neighbours), teams);
    deliver_tile(&to, &problem, table, &verdict);
}
