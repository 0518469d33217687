/* y[o] = the sum, extreme or position of the extreme of x[t, o], where o runs along memory.
 *
 * A group is `rows` rows of `lanes` work-items, and owns lanes * VECTOR neighbouring outputs: a
 * packet for each lane. The terms are cut into stretches of rows * UNROLL, which the splits take in
 * turn. `lanes` need not be a power of two, so a narrow tensor is still read without gaps.
 * GROUP: work-items in a group. UNROLL: packets that each has in flight. STREAM: 1 asks the cache
 * not to keep x. LANES and FILL act on the host, and give the lanes and the splits.
 */
#define CELLS (GROUP * VECTOR)
#include "engines/rows/reduce/split.cl"
#include "lib/packet.cl"

INLINE void add_rows(tally *running, const global element *x, const rows_problem *problem, int row,
                     int rows)
{
    position terms = problem->length;
    position stretch = rows * UNROLL;
    position step = stretch * get_num_groups(1);
    for (position start = get_group_id(1) * stretch + row; start < terms; start += step) {
        packet packets[UNROLL];
#pragma unroll
        for (int i = 0; i < UNROLL; i++) {
            const global element *from = x + element_offsets(problem, start + i * rows).x;
            packets[i] = load_packet(from, start + i * rows < terms, NEUTRAL_ELEMENT, STREAM);
        }

#pragma unroll
        for (int lane = 0; lane < VECTOR; lane++) {
            partial batch = term(packet_element(packets[0], lane), start);
#pragma unroll
            for (int i = 1; i < UNROLL; i++)
                batch = extend(batch, term(packet_element(packets[i], lane), start + i * rows));
            add_to_tally(&running[lane], batch);
        }
    }
}

KERNEL_OF(GROUP)
void reduce_columns(REDUCE_PARAMETERS, divisor lanes, int rows, SPLIT_PARAMETERS)
{
    local partial table[CELLS];
    local int verdict;
    int width = lanes.value * VECTOR;
    position row = get_local_id(0);
    position output = get_group_id(0) * width + peel(&row, lanes) * VECTOR;
    destination to = tile_destination(y + y_offset, partials + partials_offset,
                                      counters + counters_offset, width, get_num_groups(1));

    tally running[VECTOR];
#pragma unroll
    for (int lane = 0; lane < VECTOR; lane++)
        running[lane] = empty_tally();
    if (output < problem.lines && row < rows)
        add_rows(running, x + x_offset + line_offsets(&problem, output).x, &problem, row, rows);

#pragma unroll
    for (int lane = 0; lane < VECTOR; lane++)
        table[get_local_id(0) * VECTOR + lane] = running[lane].total;
    merge_rows(table, rows, width);
    deliver_tile(&to, &problem, table, &verdict);
}
