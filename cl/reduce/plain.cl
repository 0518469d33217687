/* y[o] = the sum, extreme or position of the extreme of x[o, t] over all t.
 *
 * Each work-item owns one output.
 * GROUP: work-items in a group.
 */
#include "reduce/partial.cl"

kernel void reduce_plain(const global element *x, long x_offset, global result *y, long y_offset,
                         reduction problem)
{
    position output = get_global_id(0);
    if (output >= problem.outputs)
        return;
    x += x_offset + output_start(&problem, output);
    store_result(y + y_offset, &problem, output, reduce_scalars(x, &problem, 0, 1));
}
