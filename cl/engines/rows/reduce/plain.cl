/* y[o] = the sum, extreme or position of the extreme of x[o, t] over all t.
 *
 * Each work-item owns one output.
 * GROUP: work-items in a group.
 */
#include "engines/rows/reduce/partial.cl"

kernel void reduce_plain(REDUCE_PARAMETERS)
{
    position output = get_global_id(0);
    if (output >= problem.lines)
        return;
    x += x_offset + line_offsets(&problem, output).x;
    store_result(y + y_offset, &problem, output, reduce_scalars(x, &problem, 0, 1));
}
