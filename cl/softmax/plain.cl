/* y[l, i] = exp(x[l, i] - max x[l]) / sum exp(x[l] - max x[l]), or its logarithm.
 *
 * Each work-item owns one line, and reads it three times.
 */
#include "softmax/spread.cl"

kernel void softmax_plain(const global element *x, long x_offset, global element *y, long y_offset,
                          softmax_problem problem)
{
    if (get_global_id(0) >= problem.lines)
        return;
    position4 offsets = line_offsets(&problem, get_global_id(0));
    x += x_offset + offsets.x;
    y += y_offset + offsets.y;

    float peak = NO_PEAK;
    for (long i = 0; i < problem.length; i++)
        peak = fmax(peak, load1(x + i * problem.x_stride));

    float sum = 0;
    float excess = 0;
    for (long i = 0; i < problem.length; i++)
        ADD_COMPENSATED(float, sum, excess, decay(load1(x + i * problem.x_stride) - peak));

    float by = normaliser(sum);
    for (long i = 0; i < problem.length; i++)
        store1(y + i * problem.y_stride, normalise(load1(x + i * problem.x_stride), peak, by));
}
