/* Ends a reduction whose terms may be split over work-groups.
 *
 * Group (tile, split) has partial results for the `width` outputs from tile * width on. With one
 * split they are the answer. Otherwise they go to scratch, as [tile][split][width], and are merged
 * in a fixed order: by the tile's last group where there are counters, or else by reduce_finish.
 * The including file defines CELLS, the size of the group's table.
 */
#include "engines/rows/reduce/partial.cl"
#include "lib/counters.cl"

#define FINISH_BATCH 8
#define LAST_GROUP_MERGES (HAS_COUNTERS && !HONE_CPU)
#define SPLIT_PARAMETERS                                                                           \
    global uint *partials, long partials_offset, global uint *counters, long counters_offset

typedef struct {
    global result *y;
    global uint *partials;
    global uint *counter;
    int width;
    int splits;
} destination;

INLINE void save_partial(global uint *partials, position cell, partial value)
{
    partial_words parts = {value};
#pragma unroll
    for (int word = 0; word < PARTIAL_WORDS; word++)
        hand_over(partials + cell * PARTIAL_WORDS + word, parts.words[word]);
}

INLINE partial saved_partial(global uint *partials, position cell)
{
    partial_words parts;
#pragma unroll
    for (int word = 0; word < PARTIAL_WORDS; word++)
        parts.words[word] = take_over(partials + cell * PARTIAL_WORDS + word);
    return parts.whole;
}

INLINE destination tile_destination(global result *y, global uint *partials, global uint *counters,
                                    int width, int splits)
{
    position tile = get_group_id(0);
    destination to = {y, partials + tile * splits * width * PARTIAL_WORDS, counters + tile, width,
                      splits};
    return to;
}

INLINE void store_tile(const destination *to, const rows_problem *problem, local partial *table)
{
    position first = get_group_id(0) * to->width;
    int count = min((position)to->width, (position)problem->lines - first);
    for (int column = get_local_id(0); column < count; column += GROUP)
        store_result(to->y, problem, first + column, table[column]);
}

/* Merges the saved results from `first` on, `step` apart. */
INLINE partial merge_saved(const destination *to, int first, int step)
{
    int count = to->splits * to->width;
    partial merged = no_terms();
    for (int start = first; start < count; start += FINISH_BATCH * step) {
        partial batch[FINISH_BATCH];
#pragma unroll
        for (int i = 0; i < FINISH_BATCH; i++) {
            int cell = start + i * step;
            batch[i] = cell < count ? saved_partial(to->partials, cell) : no_terms();
        }
#pragma unroll
        for (int i = 1; i < FINISH_BATCH; i++)
            batch[0] = merge(batch[0], batch[i]);
        merged = merge(merged, batch[0]);
    }
    return merged;
}

/* Leaves the tile's answers in the table. With no rows it does nothing, but for a barrier. */
INLINE void merge_splits(const destination *to, int rows, local partial *table)
{
    int cells = rows * to->width;
    for (int cell = get_local_id(0); cell < cells; cell += GROUP)
        table[cell] = merge_saved(to, cell, cells);
    merge_rows(table, rows, to->width);
}

INLINE int finishing_rows(const destination *to)
{
    return clamp(GROUP / to->width, 1, (to->splits + FINISH_BATCH - 1) / FINISH_BATCH);
}

/* The whole group calls it, with its results in the table's first row. */
INLINE void deliver_tile(const destination *to, const rows_problem *problem, local partial *table,
                         local int *verdict)
{
    bool has_answers = to->splits == 1;
    if (!has_answers) {
        for (int column = get_local_id(0); column < to->width; column += GROUP)
            save_partial(to->partials, get_group_id(1) * to->width + column, table[column]);
#if LAST_GROUP_MERGES
        has_answers = group_arrives_last(to->counter, to->splits, verdict);
        merge_splits(to, has_answers ? finishing_rows(to) : 0, table);
#endif
    }
    if (has_answers)
        store_tile(to, problem, table);
}

#if !LAST_GROUP_MERGES
/* One group for each tile. */
KERNEL_OF(GROUP)
void reduce_finish(REDUCE_PARAMETERS, int width, int splits, global uint *partials,
                   long partials_offset)
{
    local partial table[CELLS];
    destination to = tile_destination(y + y_offset, partials + partials_offset, 0, width, splits);
    merge_splits(&to, finishing_rows(&to), table);
    store_tile(&to, &problem, table);
}
#endif
