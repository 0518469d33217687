/* y[l] = the indices of the k highest elements of x[l], highest first, for long lines.
 *
 * A group owns CHUNK slots of `depth` elements each, and keeps its best k as a run. It sorts the
 * slots by their highest keys, and then the elements of the first k slots. Each later launch
 * merges `fan` runs into one: a work-item owns a key, and finds its place by a binary search of the
 * other runs. The launch that leaves one run writes y instead. DEPTH and FAN act on
 * the host.
 */
#include "ops/top_k/keys.cl"

/* Runs that each stand for `span` elements lie min(k, span) apart. */
INLINE int run_length(int length, int k, long span, int run)
{
    return clamp(length - run * span, 0L, min((long)k, span));
}

/* A bitonic sort, with a barrier on either side. */
INLINE void sort_keys(local ulong *keys)
{
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int size = 2; size <= CHUNK; size *= 2) {
        for (int gap = size / 2; gap > 0; gap /= 2) {
            for (int pair = get_local_id(0); pair < CHUNK / 2; pair += GROUP) {
                int low = 2 * pair - (pair & (gap - 1));
                ulong first = keys[low], second = keys[low + gap];
                if ((first < second) == !(low & size)) {
                    keys[low] = second;
                    keys[low + gap] = first;
                }
            }
            barrier(CLK_LOCAL_MEM_FENCE);
        }
    }
}

KERNEL_OF(GROUP)
void top_k_sort(TOP_K_PARAMETERS, divisor runs, int depth, global ulong *sorted, long sorted_offset)
{
    local ulong keys[CHUNK];
    position line = get_group_id(0);
    int run = peel(&line, runs);
    long span = CHUNK * depth, start = run * span;
    GO_TO_LINE(line);
    for (int slot = get_local_id(0); slot < CHUNK; slot += GROUP) {
        ulong highest = 0;
#pragma unroll 4
        for (long index = start + slot; index < min(start + span, (long)length); index += CHUNK)
            highest = max(highest, key_at(x, x_step, index));
        keys[slot] = highest;
    }
    sort_keys(keys);

#if IS_DEEP
    ulong reread[CHUNK / GROUP];
    for (int i = 0; i < CHUNK / GROUP; i++) {
        int at = i * GROUP + get_local_id(0);
        long index = start + (uint)index_in(keys[at / depth]) % CHUNK + at % depth * CHUNK;
        reread[i] = keys[at / depth] && index < length ? key_at(x, x_step, index) : 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = 0; i < CHUNK / GROUP; i++)
        keys[i * GROUP + get_local_id(0)] = reread[i];
    sort_keys(keys);
#endif

    for (int at = get_local_id(0); at < run_length(length, k, span, run); at += GROUP) {
        if (runs.value == 1)
            y[at * y_step] = index_in(keys[at]);
        else
            sorted[sorted_offset + get_group_id(0) * min((long)k, span) + at] = keys[at];
    }
}

INLINE int count_higher(const global ulong *run, int length, ulong key)
{
    int low = 0;
    while (length > 0) {
        bool is_higher = run[low + length / 2] > key;
        low += is_higher ? length / 2 + 1 : 0;
        length = is_higher ? (length - 1) / 2 : length / 2;
    }
    return low;
}

kernel void top_k_merge(TOP_K_PARAMETERS, divisor runs, divisor pitch, long span, int fan,
                        const global ulong *sorted, long sorted_offset, global ulong *merged,
                        long merged_offset)
{
    position line = get_global_id(0);
    int rank = peel(&line, pitch);
    int run = peel(&line, runs);
    if (line >= lines || rank >= run_length(length, k, span, run))
        return;
    sorted += sorted_offset + line * runs.value * pitch.value;
    ulong key = sorted[run * pitch.value + rank];
    int first = run / fan * fan;
    for (int other = first; other < min(first + fan, (int)runs.value) && rank < k; other++)
        if (other != run)
            rank +=
                count_higher(sorted + other * pitch.value, run_length(length, k, span, other), key);
    if (rank >= k)
        return;

    GO_TO_LINE(line);
    long merged_runs = ((int)runs.value + fan - 1) / fan;
    if (merged_runs == 1)
        y[rank * y_step] = index_in(key);
    else
        merged[merged_offset + (line * merged_runs + run / fan) * min((long)k, span * fan) + rank] =
            key;
}
