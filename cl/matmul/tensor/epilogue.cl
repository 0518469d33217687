/* y = alpha sum + beta c, for a strip of 16 rows by STRIP_WIDTH columns that one warp holds as
 * tensor-core accumulators. A strip passes through local memory, so that y gets whole rows.
 *
 * C_ACCESS  0: c is not read, 1: by elements, 2: its rows are aligned vectors
 * Y_VECTORS whether y's rows are whole, aligned 16-byte vectors
 * SPLITS_K  whether the sums are only those of one part of k, which matmul_finish completes */
#include "matmul/tensor/tiling.cl"

#define STRIP_ROW_BYTES (2 * STRIP_WIDTH)
#define STRIP_BYTES (16 * STRIP_ROW_BYTES)
#define STRIP_SUMS (STRIP_WIDTH / 2)
#define STRIP_PAIRS (STRIP_WIDTH / 4)

/* Past the edges it reads the last elements again, and the results are never stored. */
INLINE uint load_c_pair(const tiling *p, const global element *c, int row, int column)
{
    const global element *line = c + min(row, p->m - 1) * p->c.row;
#if C_ACCESS == 2
    return *(const global uint *)(line + min(column, p->n - 2));
#else
    uint first = line[min(column, p->n - 1) * p->c.column];
    uint second = line[min(column + 1, p->n - 1) * p->c.column];
    return first | second << 16;
#endif
}

/* Pair i belongs to the 8 x 8 matrix at row 8 (i % 2) and column 8 (i / 2) of the strip. */
INLINE void finish_strip(const tiling *p, const global element *c, int row, int column,
                         const float *sums, uint *pairs)
{
#if C_ACCESS
    uint lane = lane_index();
    UNROLLED
    for (int i = 0; i < STRIP_PAIRS; i++)
        pairs[i] = load_c_pair(p, c, row + lane / 4 + i % 2 * 8, column + lane % 4 * 2 + i / 2 * 8);
#endif
    UNROLLED
    for (int i = 0; i < STRIP_PAIRS; i++) {
        float2 result = p->alpha * (float2)(sums[2 * i], sums[2 * i + 1]);
#if C_ACCESS
        result += p->beta * unpack_pair(pairs[i]);
#endif
        pairs[i] = pack_pair(result.x, result.y);
    }
}

/* Asks for the lines of c under 16 rows of a tile, long before they are read. */
INLINE void prefetch_c(const tiling *p, const global element *c, int row, int column, int width)
{
#if C_ACCESS && !SPLITS_K
    uint lane = lane_index();
    const global element *line = c + min(row + (int)lane % 16, p->m - 1) * p->c.row;
    for (int i = lane / 16 * 64; i < width; i += 128)
        prefetch_to_l2(line + min(column + i, p->n - 1) * p->c.column);
#endif
}

INLINE void store_staged_strip(const tiling *p, global element *y, int row, int column,
                               const local uchar *strip)
{
    const int per_access = Y_VECTORS ? 8 : 1;
    const int per_row = STRIP_WIDTH / per_access;
#if Y_VECTORS
    UNROLLED
#else
#pragma unroll 4
#endif
    for (int pass = 0; pass < 16 * per_row / 32; pass++) {
        uint access = pass * 32 + lane_index();
        int down = access / per_row;
        int across = access % per_row * per_access;
        const local uchar *source = strip + swizzled(down, 2 * across, STRIP_ROW_BYTES);
        global element *line = y + (row + down) * p->y.row;
        if (row + down >= p->m || column + across >= p->n)
            continue;
#if Y_VECTORS
        *(global uint4 *)(line + column + across) = *(const local uint4 *)source;
#else
        line[(column + across) * p->y.column] = *(const local ushort *)source;
#endif
    }
}

INLINE long parts_pitch(const tiling *p)
{
    return (p->n + 3) / 4 * 4;
}

/* `parts` is [parts of k, batches, m, pitch]. */
INLINE global float *matrix_of_part(const tiling *p, global float *parts, tile_place place)
{
    long batches = divide(p->tiles, p->batch_tiles);
    long batch = place.outer_batch * p->inner_batches.value + place.inner_batch;
    return parts + (get_group_id(1) * batches + batch) * p->m * parts_pitch(p);
}

/* For 16 rows by `width` columns. */
INLINE void store_partial_sums(const tiling *p, global float *matrix, int row, int column,
                               int width, const float *sums)
{
    row += lane_index() / 4;
    column += lane_index() % 4 * 2;
    UNROLLED
    for (int i = 0; i < width / 4; i++) {
        int2 at = (int2)(column + i / 2 * 8, row + i % 2 * 8);
        if (at.y < p->m && at.x < parts_pitch(p))
            *(global float2 *)(matrix + at.y * parts_pitch(p) + at.x) =
                (float2)(sums[2 * i], sums[2 * i + 1]);
    }
}
