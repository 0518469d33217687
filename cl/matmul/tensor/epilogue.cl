/* y = alpha sum + beta c, for a strip of 16 rows by STRIP_WIDTH columns that one warp holds as
 * tensor-core accumulators. A strip passes through local memory, so that y gets whole rows.
 *
 * C_ACCESS  0: c is not read, 1: by elements, 2: its rows are aligned vectors
 * Y_VECTORS whether y's rows are whole, aligned 16-byte vectors */
#include "lib/ptx/lanes.cl"
#include "matmul/tensor/tiling.cl"

#define STRIP_ROW_BYTES (2 * STRIP_WIDTH)
#define STRIP_BYTES (16 * STRIP_ROW_BYTES)
#define STRIP_PAIRS (STRIP_WIDTH / 4)

/* A quad of lanes reads 32 columns of a row of c at once, and then shares them out. */
#define C_VECTORS (C_ACCESS == 2 && STRIP_WIDTH >= 32 && !LEAVES_PARTS)

/* Pair i of a lane belongs to the 8 x 8 matrix at row 8 (i % 2) and column 8 (i / 2) of the strip.
 */
INLINE int2 place_of_pair(int i)
{
    uint lane = lane_index();
    return (int2)(lane % 4 * 2 + i / 2 * 8, lane / 4 + i % 2 * 8);
}

/* Past the edges it reads the last elements again, and the results are never stored. */
INLINE void load_c(const tiling *p, const global element *c, int2 corner, uint *words)
{
#if C_VECTORS
    uint lane = lane_index();
    UNROLLED
    for (int i = 0; i < STRIP_PAIRS / 4; i++) {
        int row = min(corner.y + (int)lane / 4 + i % 2 * 8, p->m - 1);
        int column = min(corner.x + (int)lane % 4 * 8 + i / 2 * 32, p->n - 8);
        uint4 vector = *(const global uint4 *)(c + row * p->c.row + column);
        words[4 * i] = vector.x;
        words[4 * i + 1] = vector.y;
        words[4 * i + 2] = vector.z;
        words[4 * i + 3] = vector.w;
    }
#elif C_ACCESS
    UNROLLED
    for (int i = 0; i < STRIP_PAIRS; i++) {
        int2 at = corner + place_of_pair(i);
        const global element *line = c + min(at.y, p->m - 1) * p->c.row;
        uint first = line[min(at.x, p->n - 1) * p->c.column];
        uint second = line[min(at.x + 1, p->n - 1) * p->c.column];
        words[i] = first | second << 16;
    }
#endif
}

INLINE void finish_strip(warp_exchange exchange, const tiling *p, const float *sums, uint *c_words,
                         uint *pairs)
{
    UNROLLED
    for (int i = 0; C_VECTORS && i < STRIP_PAIRS; i += 4)
        quad_transpose(exchange, c_words + i);
    UNROLLED
    for (int i = 0; i < STRIP_PAIRS; i++) {
        float2 result = p->alpha * (float2)(sums[2 * i], sums[2 * i + 1]);
        int word = C_VECTORS ? i / 8 * 8 + i % 2 * 4 + i / 2 % 4 : i;
        if (C_ACCESS)
            result += p->beta * unpack_pair(c_words[word]);
        pairs[i] = pack_pair(result.x, result.y);
    }
}

#define ACCESS_WIDTH (Y_VECTORS ? 8 : 1)
#define LANES_IN_ROW (STRIP_WIDTH / ACCESS_WIDTH < 32 ? STRIP_WIDTH / ACCESS_WIDTH : 32)

/* One column of accesses, from the row `down` of the strip to the last that is inside y. */
INLINE void store_staged_column(const tiling *p, global element *target, int down, int across,
                                int rows, const local uchar *strip)
{
    UNROLLED
    for (int skipped = 0; skipped < 16; skipped += 32 / LANES_IN_ROW) {
        const local uchar *source = strip + swizzled(down + skipped, 2 * across, STRIP_ROW_BYTES);
#if Y_VECTORS
        uint4 vector = *(const local uint4 *)source;
        if (down + skipped < rows)
            *(global uint4 *)target = vector;
#else
        element bits = *(const local element *)source;
        if (down + skipped < rows)
            *target = bits;
#endif
        target += 32 / LANES_IN_ROW * p->y.row;
    }
}

INLINE void store_staged_strip(const tiling *p, global element *y, int2 corner,
                               const local uchar *strip)
{
    int down = lane_index() / LANES_IN_ROW;
    global element *line = y + (corner.y + down) * p->y.row;
#pragma unroll 1
    for (int first = 0; first < STRIP_WIDTH; first += LANES_IN_ROW * ACCESS_WIDTH) {
        int across = first + lane_index() % LANES_IN_ROW * ACCESS_WIDTH;
        int column = corner.x + across;
        int rows = column < p->n ? p->m - corner.y : 0;
        store_staged_column(p, line + column * (Y_VECTORS ? 1 : p->y.column), down, across, rows,
                            strip);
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
INLINE void store_partial_sums(const tiling *p, global float *matrix, int2 corner, int width,
                               const float *sums)
{
    UNROLLED
    for (int i = 0; i < width / 4; i++) {
        int2 at = corner + place_of_pair(i);
        if (at.y < p->m && at.x < parts_pitch(p))
            *(global float2 *)(matrix + at.y * parts_pitch(p) + at.x) =
                (float2)(sums[2 * i], sums[2 * i + 1]);
    }
}
