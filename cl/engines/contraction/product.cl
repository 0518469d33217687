/* How the portable and CPU kernels find their batch, their part of k and their tile. */
#include "engines/contraction/epilogue.cl"
#include "engines/contraction/loader.cl"
#include "engines/contraction/product.h"

typedef hn_kernel_product product;

#define PRODUCT_PARAMETERS                                                                         \
    const product p, MATRIX_PARAMETERS(element_of(A_TYPE), element_of(B_TYPE))

/* The start of one batch, and of one part's sums. */
typedef struct {
    cursor a, b;
    outputs out;
} matrices;

INLINE long sums_row_stride(const product *p)
{
    return (p->n + 3) & ~3L;
}

INLINE long sums_part_stride(const product *p)
{
    return p->batches * p->m * sums_row_stride(p);
}

/* Returns the remainder, and leaves the quotient. GPUs divide 32 bits far faster than 64. */
INLINE long take_coordinate(long *index, long extent)
{
    long whole = *index;
    *index = (whole | extent) >> 32 ? whole / extent : (uint)whole / (uint)extent;
    return whole - *index * extent;
}

#define STEP_EXTRA(name, NAME) out.name += steps * p->name.batch[axis];
INLINE matrices matrices_of_batch(const product *p, const global element_of(A_TYPE) * a,
                                  const global element_of(B_TYPE) * b, outputs out, long batch,
                                  long part)
{
    out.sums += part * sums_part_stride(p) + batch * p->m * sums_row_stride(p);
#pragma unroll
    for (int axis = 0; axis < PRODUCT_BATCH_AXES; axis++) {
        bool is_last = axis + 1 >= p->batch_rank;
        long steps = is_last ? batch : take_coordinate(&batch, p->batch_shape[axis]);
        a += steps * p->a.batch[axis];
        b += steps * p->b.batch[axis];
        STEP_EXTRA(y, Y)
        FOR_EXTRAS(STEP_EXTRA)
        IF_EXPERTS(STEP_EXTRA(experts, EXPERTS))
        if (is_last)
            break;
    }
    IF_EXPERTS(b += choose_expert(&out, p->expert_count) * p->expert_stride;)
    matrices at = {first_of_operand(A_LOADER, p, a, p->a.row, p->a.column),
                   first_of_operand(B_LOADER, p, b, p->b.column, p->b.row), out};
    return at;
}

/* For use in a kernel that has PRODUCT_PARAMETERS. */
#define MATRICES_OF(batch, part)                                                                   \
    matrices_of_batch(&p, a + a_offset, b + b_offset, OUTPUT_ARGUMENTS, batch, part)

typedef struct {
    int batch;
    int part;
    int row;
    int column;
    int k_start;
    int depth;
} tile_task;

/* Tasks go down the columns of a band of `band` rows of tiles, so that those that run together
 * share their operands in the cache; then through the bands, the parts and the batches. */
INLINE tile_task task_at(const product *p, uint index, uint tile_m, uint tile_n, uint band)
{
    uint tiles_down = ((uint)p->m + tile_m - 1) / tile_m;
    uint tiles_across = ((uint)p->n + tile_n - 1) / tile_n;
    uint layer = index / (tiles_down * tiles_across);
    uint tile = index - layer * tiles_down * tiles_across;
    uint band_top = tile / tiles_across / band * band;
    uint band_height = min(band, tiles_down - band_top);
    uint in_band = tile - band_top * tiles_across;

    tile_task task;
    task.batch = layer / (uint)p->parts;
    task.part = layer - task.batch * (uint)p->parts;
    task.row = (band_top + in_band % band_height) * tile_m;
    task.column = in_band / band_height * tile_n;
    task.k_start = task.part * (int)p->part_depth;
    task.depth = min((int)p->part_depth, (int)p->k - task.k_start);
    return task;
}

/* For a kernel that has a `p`, an `at`, a `row` and a `column`. */
#define EXTRA_AT(name, NAME)                                                                       \
    (at->out.name + row * ROW_STRIDE(p, name, NAME) + column * COLUMN_STRIDE(p, name, NAME))

DEFINE_EPILOGUE(epilogue1, 1)

#define EXTRA_ELEMENT(name, NAME) , load_as(NAME##_TYPE, 1, EXTRA_AT(name, NAME))
INLINE void finish_element(const product *p, const matrices *at, long row, long column, float sum)
{
    store_as(Y_TYPE, 1, at->out.y + row * p->y.row + column * p->y.column,
             epilogue1(ALPHA_OF(p, at->out), p->beta, sum FOR_EXTRAS(EXTRA_ELEMENT)));
}
