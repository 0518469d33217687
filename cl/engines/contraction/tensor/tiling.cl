/* What the tensor-core kernels know of a problem, and the order in which they walk its tiles. */
#include "engines/contraction/epilogue.cl"
#include "engines/contraction/loader.cl"
#include "lib/index.cl"
#include "lib/ptx/common.cl"

#include "engines/contraction/tensor/tiling.h"

/* With SPLITS_K the sums are only those of one part of k. Unless the kernel joins the parts itself,
 * it leaves that to matmul_finish. */
#define LEAVES_PARTS (SPLITS_K && !JOINS_PARTS)

typedef hn_tensor_tiling tiling;

/* The tensor cores multiply DTYPE. An operand has that type and aligned lines by the time that the
 * product starts, unless it is DIRECT: then its loader fills the tiles. */
#if A_DIRECT
typedef element_of(A_TYPE) a_element;
#else
typedef element a_element;
#endif
#if B_DIRECT
typedef element_of(B_TYPE) b_element;
#else
typedef element b_element;
#endif

#define TILING_PARAMETERS tiling p, MATRIX_PARAMETERS(a_element, b_element)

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

INLINE long batch_offset(hn_tensor_strides of, tile_place place)
{
    return place.outer_batch * of.outer_batch + place.inner_batch * of.inner_batch;
}

#define MOVE_TO_BATCH(name, NAME) out.name += batch_offset(p->name, place);
INLINE outputs outputs_of_batch(const tiling *p, outputs out, tile_place place)
{
    MOVE_TO_BATCH(y, Y)
    FOR_EXTRAS(MOVE_TO_BATCH)
    IF_EXPERTS(MOVE_TO_BATCH(experts, EXPERTS) choose_expert(&out, p->expert_count);)
    return out;
}

/* In elements. `first` has the outputs of batch 0. */
INLINE long operand_offset(const tiling *p, bool is_a, outputs first, tile_place place)
{
#ifdef EXPERTS
    first.experts += batch_offset(p->experts, place);
    if (!is_a)
        return choose_expert(&first, p->expert_count) * p->expert_stride;
#endif
    return batch_offset(is_a ? p->a : p->b, place);
}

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

#define A_FORM form_of(A_K_INNER, TILE_M, TILE_K)
#define B_FORM form_of(B_K_INNER, TILE_N, TILE_K)
#define A_BYTES (2 * TILE_M * TILE_K)
#define B_BYTES (2 * TILE_N * TILE_K)
#define SLICE_BYTES (A_BYTES + B_BYTES)

INLINE uint byte_in_tile(tile_form form, uint row, uint column)
{
    uint row_bytes = 2 * form.width;
    uint panel = column / form.width;
    return panel * panel_bytes(form) + swizzled(row, 2 * (column % form.width), row_bytes);
}

INLINE uint pieces_in_row(tile_form form)
{
    return form.panels * form.width / 8;
}

/* Eight terms of a line as DTYPE, of which `count` exist. */
INLINE uint4 load_piece(loader how, cursor from, int count)
{
    return as_uint4(from_float8(load_octet(how, from, count)));
}

/* Fills a tile through a loader, with zeros outside the operand. `left` has the rows of a or the
 * columns of b from the corner on, and the terms of k. A constant number of `items` share the work.
 */
INLINE void load_tile(loader how, tile_form form, cursor corner, int2 left, local uchar *tile,
                      uint item, uint items)
{
    int2 extent = form.along_k ? left.yx : left;
    /* Windows that are not gathered are read term by term, in code that builds slowly. */
#ifdef WINDOWED
#pragma unroll 1
#else
#pragma unroll 8
#endif
    for (uint first = 0; first < form.rows * pieces_in_row(form); first += items) {
        int row = (first + item) / pieces_in_row(form);
        int column = (first + item) % pieces_in_row(form) * 8;
        bool is_inside = form.rows * pieces_in_row(form) % items == 0 || row < (int)form.rows;
        cursor from = form.along_k ? moved(corner, row, column) : moved(corner, column, row);
        uint4 piece = load_piece(how, from, is_inside && row < extent.y ? extent.x - column : 0);
        if (is_inside)
            *(local uint4 *)(tile + byte_in_tile(form, row, column)) = piece;
    }
}

INLINE cursor first_of_matrix(loader how, const global void *matrix, const tiling *p)
{
    return how.is_a ? first_of_operand(how, p, matrix, p->a.row, p->a.column)
                    : first_of_operand(how, p, matrix, p->b.column, p->b.row);
}
