/* y[o] = the sum, extreme or position of the extreme of x[o, t] over all t.
 *
 * Each work-group owns one output. Its work-items take the terms in turn, and then merge their
 * results through local memory.
 * GROUP: work-items in a group.
 */
#include "engines/rows/reduce/partial.cl"

KERNEL_OF(GROUP)
void reduce_shared(REDUCE_PARAMETERS)
{
    local partial table[GROUP];
    int item = get_local_id(0);
    position output = get_group_id(0);

    x += x_offset + line_offsets(&problem, output).x;
    table[item] = reduce_scalars(x, &problem, item, GROUP);
    merge_rows(table, GROUP, 1);
    if (item == 0)
        store_result(y + y_offset, &problem, output, table[0]);
}
