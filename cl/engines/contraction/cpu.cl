/* The product, from packed panels and a register tile. For CPUs.
 *
 * A work-item, alone in its group, owns a tile of y. For each step of k it packs a block of b,
 * which stays in the L2 cache, and runs strips of a over it, each from the L1 cache.
 *
 * ROWS, VECTORS   the register tile: rows by vectors
 * LANES           floats in a vector
 * TILE_K          the terms in a step
 * TILE_M, TILE_N  the largest tile */
#include "engines/contraction/cpu_pack.cl"

INLINE void multiply_panel(const float *strip, const local lanes *panel, int depth, lanes *totals)
{
#pragma unroll 4
    for (long k = 0; k < depth; k++) {
#pragma unroll
        for (int row = 0; row < ROWS; row++) {
            lanes a = strip[STRIP_AT(row, k)];
#pragma unroll
            for (int i = 0; i < VECTORS; i++)
                totals[row * VECTORS + i] += a * panel[k * VECTORS + i];
        }
    }
}

/* `stride` is in vectors. */
INLINE void add_panel(const float *strip, const local lanes *panel, int depth, bool first,
                      local lanes *sums, int stride)
{
    lanes totals[ROWS * VECTORS];
#pragma unroll
    for (int i = 0; i < ROWS * VECTORS; i++)
        totals[i] = 0.0f;
    multiply_panel(strip, panel, depth, totals);
    if (!first) {
#pragma unroll
        for (int i = 0; i < ROWS * VECTORS; i++)
            totals[i] += sums[i / VECTORS * stride + i % VECTORS];
    }
#pragma unroll
    for (int i = 0; i < ROWS * VECTORS; i++)
        sums[i / VECTORS * stride + i % VECTORS] = totals[i];
}

/* One step of a tile. */
typedef struct {
    const local float *panels;
    int columns;
    int stride; /* of the sums' rows */
    bool first;
} packed_step;

/* Meanwhile the next strip is fetched, a little with each panel. */
static void add_strip(block a, const float *strip, packed_step step, local float *sums)
{
    int count = (step.columns + PANEL - 1) / PANEL;
    int line = LINE_TERMS(A_LOADER);
    int share = (a.columns + count * line - 1) / (count * line) * line;
    for (int i = 0; i < count; i++) {
        fetch_next_strip(a, i * share, min((i + 1) * share, a.columns));
        add_panel(strip, (const local lanes *)(step.panels + i * PANEL * a.columns), a.columns,
                  step.first, (local lanes *)(sums + i * PANEL), step.stride / LANES);
    }
}

/* `tile_sums` has a row for each of the tile's, or just one strip's if there is only one step. */
kernel void matmul_cpu(PRODUCT_PARAMETERS, int tile_m, int tile_n, int tile_k,
                       local float16 *panels, local float16 *tile_sums)
{
    float slab[SLAB_STRIPS * STRIP_FLOATS] __attribute__((aligned(64)));
    tile_task task = task_at(&p, get_group_id(0), tile_m, tile_n, 1);
    matrices at = MATRICES_OF(task.batch, 0);
    int rows = min(tile_m, (int)p.m - task.row);
    int columns = min(tile_n, (int)p.n - task.column);
    for (int k = 0; k < task.depth; k += tile_k) {
        int depth = min(tile_k, task.depth - k);
        block b_block = {moved(at.b, task.column, k), depth, columns};
        packed_step step = {(local float *)panels, columns, tile_n, k == 0};
        pack_b(b_block, (local float *)panels);

        for (int row = 0; row < rows; row += ROWS) {
            block a_block = {moved(at.a, task.row + row, k), min(SLAB_STRIPS * ROWS, rows - row),
                             depth};
            int strip = row / ROWS % SLAB_STRIPS;
            if (strip == 0)
                pack_a(a_block, slab);
            local float *strip_sums = (local float *)tile_sums + (p.k > tile_k ? row * tile_n : 0);
            add_strip(a_block, slab + strip * STRIP_FLOATS, step, strip_sums);
            for (int i = 0; i < min(ROWS, rows - row) && k + depth == task.depth; i++)
                finish_row(&p, &at, task.row + row + i, task.column, columns,
                           strip_sums + i * tile_n);
        }
    }
}
