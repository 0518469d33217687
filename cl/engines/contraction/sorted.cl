/* Around a product in which many single rows share a few experts: sorts the rows by expert into
 * tiles of `tile_rows`, so that each tile is an ordinary batch, and puts the results back.
 *
 * A row's *slot* is its place among the tiles. Which row of an expert gets which slot is left to
 * chance, since no row's arithmetic depends on it. */
#include "engines/contraction/quad_epilogue.cl"

/* One group does it all. Spare tiles get the expert -1, and so do spare slots as their row. `next`
 * has an int for each expert. */
kernel void matmul_sort(PRODUCT_PARAMETERS, int tiles, int tile_rows, global int *tile_experts,
                        long tile_experts_offset, global int *slot_rows, long slot_rows_offset,
                        global int *row_slots, long row_slots_offset, local int *next)
{
    int item = get_local_id(0), items = get_local_size(0);
    for (int expert = item; expert < p.expert_count; expert += items)
        next[expert] = 0;
    for (int tile = item; tile < tiles; tile += items)
        tile_experts[tile_experts_offset + tile] = -1;
    for (int slot = item; slot < tiles * tile_rows; slot += items)
        slot_rows[slot_rows_offset + slot] = -1;
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);

    for (int row = item; row < p.batches; row += items) {
        outputs out = MATRICES_OF(row, 0).out;
        if (!out.has_no_b)
            atomic_inc(next + *out.experts);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    for (int expert = 0, tile = 0; item == 0 && expert < p.expert_count; expert++) {
        int count = next[expert];
        next[expert] = tile * tile_rows;
        for (; count > 0; count -= tile_rows)
            tile_experts[tile_experts_offset + tile++] = expert;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    for (int row = item; row < p.batches; row += items) {
        outputs out = MATRICES_OF(row, 0).out;
        int slot = out.has_no_b ? -1 : atomic_inc(next + *out.experts);
        row_slots[row_slots_offset + row] = slot;
        if (slot >= 0)
            slot_rows[slot_rows_offset + slot] = row;
    }
}

/* In both of these, a work-item moves four elements, and sorted rows are padded to eight. */

kernel void matmul_fill_slots(PRODUCT_PARAMETERS, int slots, const global int *slot_rows,
                              long slot_rows_offset, global element_of(A_TYPE) * sorted,
                              long sorted_offset)
{
    long slot = get_global_id(0);
    int k = 4 * take_coordinate(&slot, (p.k + 7) / 8 * 2);
    if (slot >= slots)
        return;
    int row = slot_rows[slot_rows_offset + slot];
    cursor from = moved(MATRICES_OF(max(row, 0), 0).a, 0, k);
    store_as(A_TYPE, 4, sorted + sorted_offset + 4 * get_global_id(0),
             load_quad(A_LOADER, from, row < 0 ? 0 : (int)p.k - k));
}

kernel void matmul_empty_slots(PRODUCT_PARAMETERS, const global int *row_slots,
                               long row_slots_offset, const global float *sorted,
                               long sorted_offset)
{
    long row = get_global_id(0), pitch = (p.n + 7) / 8 * 8;
    int column = 4 * take_coordinate(&row, pitch / 4);
    if (row >= p.batches)
        return;
    int slot = row_slots[row_slots_offset + row];
    matrices at = MATRICES_OF(row, 0);
    finish4(&p, &at, 0, column,
            slot < 0 ? 0.0f : load_as(F32, 4, sorted + sorted_offset + slot * pitch + column));
}
