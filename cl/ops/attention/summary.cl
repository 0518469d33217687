/* Summarises a mask that all heads share, before the launch that uses it: an entry for each tile of
 * queries and tile of keys, with the bits of problem.cl. Tiles that the mask hides are then
 * skipped, and those that it leaves alone do not read it. A work-group makes one entry. */
#include "lib/streaming.cl"
#include "ops/attention/problem.cl"

#if SUMMARISED

#define BIASES (MASK_WIDTH == 8 ? 8 : 1) /* in a load */

/* A tile of queries has `rows` rows, of which `pack` belong to each query. */
kernel void attention_summarise(ATTENTION_PARAMETERS, int rows, int pack)
{
    local int found;
    const attention problem = ATTENTION_FROM_PARAMETERS;
    const uint across = SUMMARY_KEYS / BIASES;
    int tile = get_group_id(1), batch = get_group_id(2);
    int first = tile * rows / pack, last = min(((tile + 1) * rows - 1) / pack, shape.queries - 1);
    if (get_local_id(0) == 0)
        found = 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    bool shows = false, changes = false;
#pragma unroll 8
    for (uint i = get_local_id(0); i < (last - first + 1) * across; i += (uint)get_local_size(0)) {
        int key = min((int)(get_group_id(0) * across + i % across) * BIASES, shape.keys - BIASES);
        const global mask_element *from =
            mask_row(&problem, batch, 0, first + i / across) + key * shape.mask.column;
#if MASK_WIDTH == 8
        float8 biases = unpack(MASK_TYPE, 8, load_as_policy(cache_policy(true), from));
        shows |= any(biases != -INFINITY);
        changes |= any(biases != 0);
#else
        shows |= read_mask(from, 0) != -INFINITY;
        changes |= read_mask(from, 0) != 0;
#endif
    }
    if (shows | changes)
        atomic_or(&found, shows * SHOWS_SOME | changes * CHANGES_SOME);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0)
        summary[summary_offset + row_offset(shape.blocks, batch, 0, tile) + get_group_id(0)] =
            found;
}

#endif
