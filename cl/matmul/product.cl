/* What every matmul kernel is told, and how it finds its batch, its part of k and its tile. */
#include "lib/types.cl"

#define BATCH_AXES 6

/* These two mirror src/ops/matmul/launch.c. Strides are in elements. */
typedef struct {
    long row;
    long column;
    long batch[BATCH_AXES];
} matrix_strides;

typedef struct {
    long m, n, k;
    long batches;
    long parts;
    long part_depth;
    float alpha, beta;
    long batch_rank;
    long batch_shape[BATCH_AXES]; /* innermost first */
    matrix_strides a, b, c, y;
} product;

/* c is null if it is not read. `sums` is null unless k is split, and then takes the place of y. */
#define MATMUL_PARAMETERS                                                                          \
    const product p, const global element *a, long a_offset, const global element *b,              \
        long b_offset, const global element *c, long c_offset, global element *y, long y_offset,   \
        global float *sums, long sums_offset

/* The first elements of one batch. */
typedef struct {
    const global element *a;
    const global element *b;
    const global element *c;
    global element *y;
    global float *sums; /* of one part */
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

INLINE void step_along_batch_axis(const product *p, int axis, long steps, matrices *at)
{
    at->a += steps * p->a.batch[axis];
    at->b += steps * p->b.batch[axis];
    at->c += steps * p->c.batch[axis];
    at->y += steps * p->y.batch[axis];
}

INLINE matrices matrices_of_batch(const product *p, matrices at, long batch, long part)
{
    at.sums += part * sums_part_stride(p) + batch * p->m * sums_row_stride(p);
    if (p->batch_rank <= 1) {
        step_along_batch_axis(p, 0, batch, &at);
        return at;
    }
#pragma unroll
    for (int axis = 0; axis < BATCH_AXES; axis++)
        step_along_batch_axis(p, axis, take_coordinate(&batch, p->batch_shape[axis]), &at);
    return at;
}

/* For use in a kernel that has MATMUL_PARAMETERS. */
#define MATRICES_OF(batch, part)                                                                   \
    matrices_of_batch(                                                                             \
        &p,                                                                                        \
        (matrices){a + a_offset, b + b_offset, c + c_offset, y + y_offset, sums + sums_offset},    \
        batch, part)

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

/* y = alpha sum + beta c, for one element. */
INLINE void finish_element(const product *p, const matrices *at, long row, long column, float sum)
{
    float result = p->alpha * sum;
    if (p->beta != 0)
        result += p->beta * load1(at->c + row * p->c.row + column * p->c.column);
    store1(at->y + row * p->y.row + column * p->y.column, result);
}
