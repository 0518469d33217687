/* y[l] = the indices of the k highest elements of x[l], highest first.
 *
 * Each work-item owns a line, and keeps the best so far in a heap, whose root is the lowest.
 */
#include "ops/top_k/keys.cl"

INLINE void replace_root(global ulong *heap, int size, ulong key)
{
    long at = 0;
    for (long child = 1; child < size; at = child, child = 2 * child + 1) {
        child += child + 1 < size && heap[child + 1] < heap[child];
        if (heap[child] >= key)
            break;
        heap[at] = heap[child];
    }
    heap[at] = key;
}

kernel void top_k_plain(TOP_K_PARAMETERS, global ulong *heap, long heap_offset)
{
    if (get_global_id(0) >= lines)
        return;
    GO_TO_LINE(get_global_id(0));
    heap += heap_offset + get_global_id(0) * k;
    for (int at = 0; at < k; at++)
        heap[at] = 0;
    ulong lowest = 0;
    for (int index = 0; index < length; index++) {
        ulong key = key_at(x, x_step, index);
        if (key > lowest) {
            replace_root(heap, k, key);
            lowest = heap[0];
        }
    }
    for (int size = k - 1; size >= 0; size--) {
        y[size * y_step] = index_in(heap[0]);
        replace_root(heap, size, heap[size]);
    }
}
