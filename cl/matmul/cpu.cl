/* y = alpha a b + beta c, from packed panels and a register tile. For CPUs.
 *
 * A work-item, alone in its group, owns a tile of y. For each step of k it packs a block of b, which
 * stays in the second-level cache, and runs strips of a over it, each from the first-level cache.
 *
 * ROWS, VECTORS   the register tile: rows by vectors
 * LANES           floats in a vector
 * TILE_K          the terms in a step
 * TILE_M, TILE_N  the largest tile */
#include "matmul/cpu_pack.cl"

INLINE void multiply_panel(const float *strip, const local lanes *panel, int depth,
                           lanes totals[ROWS][VECTORS])
{
#pragma unroll 4
    for (long k = 0; k < depth; k++) {
#pragma unroll
        for (int row = 0; row < ROWS; row++) {
            lanes a = strip[row * STRIP_STRIDE + k];
#pragma unroll
            for (int i = 0; i < VECTORS; i++)
                totals[row][i] += a * panel[k * VECTORS + i];
        }
    }
}

/* `stride` is in vectors. */
INLINE void add_panel(const float *strip, const local lanes *panel, int depth, bool first,
                      local lanes *sums, int stride)
{
    lanes totals[ROWS][VECTORS];
#pragma unroll
    for (int i = 0; i < ROWS * VECTORS; i++)
        totals[i / VECTORS][i % VECTORS] = 0.0f;
    multiply_panel(strip, panel, depth, totals);
    if (!first) {
#pragma unroll
        for (int i = 0; i < ROWS * VECTORS; i++)
            totals[i / VECTORS][i % VECTORS] += sums[i / VECTORS * stride + i % VECTORS];
    }
#pragma unroll
    for (int i = 0; i < ROWS * VECTORS; i++)
        sums[i / VECTORS * stride + i % VECTORS] = totals[i / VECTORS][i % VECTORS];
}

/* Meanwhile the next strip is fetched, a little with each panel. */
static void add_strip(block a, const local float *panels, int columns, bool first, local float *sums,
                      int stride)
{
    float strip[ROWS * STRIP_STRIDE] __attribute__((aligned(64)));
    pack_a(a, strip);
    a.corner += ROWS * a.row_stride;
    int count = (columns + PANEL - 1) / PANEL;
    int share = (a.columns + count * LINE_ELEMENTS - 1) / (count * LINE_ELEMENTS) * LINE_ELEMENTS;
    for (int i = 0; i < count; i++) {
        fetch_strip(a, i * share, min((i + 1) * share, a.columns));
        add_panel(strip, (const local lanes *)(panels + i * PANEL * a.columns), a.columns, first,
                  (local lanes *)(sums + i * PANEL), stride / LANES);
    }
}

/* `tile_sums` has a row for each of the tile's, or just one strip's if there is only one step. */
kernel void matmul_cpu(MATMUL_PARAMETERS, int tile_m, int tile_n, int step, local float16 *panels,
                       local float16 *tile_sums)
{
    tile_task task = task_at(&p, get_group_id(0), tile_m, tile_n, 1);
    matrices at = MATRICES_OF(task.batch, 0);
    int rows = min(tile_m, (int)p.m - task.row);
    int columns = min(tile_n, (int)p.n - task.column);
    for (int k = 0; k < task.depth; k += step) {
        int depth = min(step, task.depth - k);
        pack_b((block){at.b + k * p.b.row + task.column * p.b.column, p.b.row, p.b.column, depth,
                       columns},
               (local float *)panels);
        for (int row = 0; row < rows; row += ROWS) {
            block strip = {at.a + (task.row + row) * p.a.row + k * p.a.column, p.a.row, p.a.column,
                           min(ROWS, rows - row), depth};
            local float *strip_sums = (local float *)tile_sums + (p.k > step ? row * tile_n : 0);
            add_strip(strip, (local float *)panels, columns, k == 0, strip_sums, tile_n);
            for (int i = 0; i < strip.rows && k + depth == task.depth; i++)
                finish_row(&p, &at, task.row + row + i, task.column, columns,
                           strip_sums + i * tile_n);
        }
    }
}
