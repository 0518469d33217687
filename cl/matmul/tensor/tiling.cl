/* What the tensor-core kernels know of a problem, and the order in which they walk its tiles. */
#include "lib/index.cl"
#include "lib/ptx/common.cl"

/* With SPLITS_K the sums are only those of one part of k. Unless the kernel joins the parts itself,
 * it leaves that to matmul_finish. */
#define LEAVES_PARTS (SPLITS_K && !JOINS_PARTS)

/* These two mirror src/ops/matmul/tensor/tiling.c. They are small, and hold no plain divisors,
 * because all that a kernel reads and computes before its first load adds to its latency. */

typedef struct {
    long outer_batch;
    long inner_batch;
    long row;
    long column;
} strides;

typedef struct {
    int m, n, k;
    float alpha, beta;
    int steps; /* of TILE_K, in one part of k */
    int tiles; /* in all batches */
    int full_bands;
    divisor inner_batches, batch_tiles, band_tiles, band_height, last_band_height;
    strides a, b, c, y;
} tiling;

/* c is null if it is not read. `parts` is null unless k is split, and then takes the place of y. */
#define TILING_PARAMETERS                                                                          \
    tiling p, const global element *a, long a_offset, const global element *b, long b_offset,      \
        const global element *c, long c_offset, global element *y, long y_offset,                  \
        global float *parts, long parts_offset

typedef struct {
    uint outer_batch;
    uint inner_batch;
    int row;
    int column;
} tile_place;

/* Tiles go down the columns of a band of rows, so that those that run together share their operands
 * in the cache. */
INLINE tile_place place_of_tile(const tiling *p, uint tile)
{
    tile_place place;
    uint in_batch = peel(&tile, p->batch_tiles);
    place.inner_batch = peel(&tile, p->inner_batches);
    place.outer_batch = tile;
    uint band = in_batch;
    uint across = peel(&band, p->band_tiles);
    uint down = peel(&across, band < p->full_bands ? p->band_height : p->last_band_height);
    place.row = TILE_M * (band * (uint)p->band_height.value + down);
    place.column = TILE_N * across;
    return place;
}

INLINE long batch_offset(strides of, tile_place place)
{
    return place.outer_batch * of.outer_batch + place.inner_batch * of.inner_batch;
}

/* A tile is stored as panels of swizzled rows: this is their width, for rows of so many elements.
 */
#define PANEL_WIDTH(elements) ((elements) % 64 == 0 ? 64 : (elements) % 32 == 0 ? 32 : 16)

/* How an operand's tile of `extent` rows of a, or columns of b, lies in local memory: as it does in
 * global memory, cut into panels. */
typedef struct {
    bool along_k; /* whether its rows run along k */
    uint rows;
    uint width; /* of a panel, in elements */
    uint panels;
} tile_form;

INLINE tile_form form_of(bool along_k, uint extent, uint depth)
{
    uint length = along_k ? depth : extent;
    uint width = PANEL_WIDTH(length);
    return (tile_form){along_k, along_k ? extent : depth, width, length / width};
}

INLINE uint panel_bytes(tile_form form)
{
    return 2 * form.rows * form.width;
}

#define A_FORM form_of(A_ALONG_K, TILE_M, TILE_K)
#define B_FORM form_of(B_ALONG_K, TILE_N, TILE_K)
#define A_BYTES (2 * TILE_M * TILE_K)
#define B_BYTES (2 * TILE_N * TILE_K)
#define SLICE_BYTES (A_BYTES + B_BYTES)
