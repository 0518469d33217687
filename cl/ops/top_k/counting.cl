/* y[l, r] = the index of the element of x[l] that r others beat, for short lines.
 *
 * Each work-item owns an element, and counts those that beat it. GROUP acts on the host.
 */
#include "ops/top_k/keys.cl"

kernel void top_k_counting(TOP_K_PARAMETERS, divisor elements)
{
    position line = get_global_id(0);
    int index = peel(&line, elements);
    if (line >= lines)
        return;
    GO_TO_LINE(line);
    ulong own = key_at(x, x_step, index);
    int rank = 0;
#pragma unroll 8
    for (int other = 0; other < length; other++)
        rank += key_at(x, x_step, other) > own;
    if (rank < k)
        y[rank * y_step] = index;
}
