/* Normalises each line, by a formula of summary.cl.
 *
 * A team holds its lines in registers, so each element is read once. A softmax has one exponential
 * for each: a member takes it from its own peak, and rescales once the team has merged. team.cl
 * says who owns which elements.
 * GROUP: work-items in a group. HOLD: packets that each holds; the team's size follows from it.
 * STREAM: 1 asks the cache not to keep x.
 */
#include "engines/rows/normalise/team.cl"

KERNEL_OF(GROUP)
void normalise_held(NORMALISE_PARAMETERS)
{
    local summary table[TABLE_CELLS];
    operands views = NORMALISE_ARGUMENTS;
    seat own = take_seat(views, x_offset, &problem, get_group_id(0));
    packet packets[HOLD];
    holding values;
    load_packets(packets, &own, own.member, STREAM);
    float end = load_end(&own);
    unpack_holding(&values, packets, &own, own.member);

    summary own_part[LINES], all[LINES];
#pragma unroll
    for (int line = 0; line < LINES; line++)
        own_part[line] = HAS_ENDS ? summarise_end(&own, end) : no_summary();
    add_holding(own_part, &values, &own, own.member, !HAS_ENDS);
#pragma unroll
    for (int line = 0; line < LINES; line++)
        all[line] = own_part[line];
    merge_team(all, &own, table);

    float by[LINES];
#pragma unroll
    for (int line = 0; line < LINES; line++) {
        by[line] = normaliser(all[line].sum, &problem);
        if (FORMULA == ROWS_SOFTMAX && TEAM > 1)
            by[line] *= decay(own_part[line].centre - all[line].centre);
    }
    store_holding(&values, &own, own.member, all, by, FORMULA == ROWS_SOFTMAX);
    store_end(&own, end, all[0]);
}
