/* Where tuning of the wgmma variant starts: tilings ranked by a rough model of their time. */
#include "wgmma.h"

#include <math.h>
#include <string.h>

enum { GUESSES = 6, SECTOR_ELEMENTS = 32 / TENSOR_ELEMENT_BYTES };

/* In clock cycles, and bytes a cycle, for one compute unit. */
static const double LOAD_RATE = 72;
static const double MEMORY_RATE = 18; /* its share, when all units read together */
static const double STORE_RATE = 48;
static const double SCATTERED_STORE_RATE = 24;
static const double PIXEL_GATHERING = 2.5;
static const double TILE_START = 200;
static const double SECOND_LAUNCH = 10000;
static const double MEETING = 3000;

/* The knobs before SPLIT. Of equal ones, the first wins. */
static const int32_t tilings[][SPLIT] = {
    {128, 256, 1, 0}, {128, 192, 1, 0}, {128, 192, 1, 1}, {128, 160, 1, 0}, {128, 160, 1, 1},
    {128, 128, 1, 0}, {128, 96, 1, 0},  {128, 96, 1, 1},  {128, 64, 1, 0},  {64, 128, 1, 0},
    {64, 96, 2, 0},   {64, 96, 2, 1},   {64, 64, 2, 0},   {64, 32, 2, 0},   {32, 32, 4, 0},
    {64, 16, 2, 0},   {16, 32, 2, 0},   {16, 64, 2, 0},   {16, 128, 1, 0},  {128, 256, 1, 1},
    {128, 224, 1, 0}, {128, 224, 1, 1}, {128, 208, 1, 0}, {128, 208, 1, 1}, {128, 144, 1, 0},
    {128, 144, 1, 1}, {128, 112, 1, 0}, {128, 112, 1, 1}, {64, 256, 1, 0},  {64, 256, 1, 1},
    {64, 192, 1, 0},  {64, 192, 1, 1},
};
enum { TILINGS = sizeof tilings / sizeof tilings[0] };

/* The two overlap, but not quite. */
static double overlapped(double one, double other)
{
    return fmax(one, other) + fmin(one, other) / 16;
}

static double slice_cycles(const hn_product *product, const int32_t *knobs,
                           const hn_wgmma_shape *shape)
{
    double columns = knobs[TILE_N];
    double bytes = (knobs[TILE_M] + columns) * TILE_K * TENSOR_ELEMENT_BYTES;
    /* A narrow product waits for a to come from local memory. */
    double multiplying = shape->consumer_warps * fmax(columns / 2, 16 + columns / 4);
    double pixels = product->a.has_windows ? knobs[TILE_M] : product->b.has_windows ? columns : 0;
    return overlapped(multiplying, fmax(bytes / LOAD_RATE, pixels * PIXEL_GATHERING));
}

static double task_cycles(const hn_product *product, const int32_t *knobs,
                          const hn_wgmma_shape *shape)
{
    double slices = (double)hone_ceil_div(product->k, knobs[SPLIT] * TILE_K);
    double outputs = (double)knobs[TILE_M] * knobs[TILE_N];
    double bytes = outputs * (knobs[SPLIT] > 1 ? sizeof(float) : TENSOR_ELEMENT_BYTES);
    bool scattered = knobs[SPLIT] > 1 || knobs[TRANSPOSED] || knobs[TILE_N] % 32;
    return TILE_START + slices * slice_cycles(product, knobs, shape) +
           bytes / (scattered ? SCATTERED_STORE_RATE : STORE_RATE);
}

/* Lines that start inside a sector come as slowly from the cache as from memory, at every read. */
static double operand_elements(const hn_product *product, const hn_matrix *matrix, hn_lines lines,
                               int64_t reads)
{
    if (matrix->has_windows)
        return product->windowing.windows.span;
    bool is_packed = matrix->alignment == MATRIX_UNALIGNED;
    bool is_skewed = !is_packed && lines.pitch % SECTOR_ELEMENTS != 0;
    return (double)lines.count * (double)lines.length * (is_skewed ? (double)reads : 1);
}

static double memory_bytes(const hn_product *product, const int32_t *knobs)
{
    int64_t across = hone_ceil_div(product->n, knobs[TILE_N]);
    int64_t down = hone_ceil_div(product->m, knobs[TILE_M]);
    double elements = operand_elements(product, &product->a, hn_lines_of_a(product), across) +
                      operand_elements(product, &product->b, hn_lines_of_b(product), down);
    return (double)product->batches * elements * TENSOR_ELEMENT_BYTES;
}

/* For the last group to read all parts of its tile. */
static double fused_cycles(const int32_t *knobs)
{
    double rows = fmax(knobs[TILE_M], WARPGROUP_ROWS); /* fewer warps are no quicker */
    double bytes = (double)knobs[SPLIT] * rows * knobs[TILE_N] * sizeof(float);
    return knobs[TILE_N] > WIDEST_FUSED ? INFINITY : MEETING + bytes / STORE_RATE;
}

/* Tiles go down columns, so those that share b run together. Those that share a may not. */
static void choose_order(const hn_product *product, bool one_turn, int32_t *knobs)
{
    /* The next tap's pixels are still in the nearest cache, unless a tap takes several slices. */
    if (product->windowing.axes)
        knobs[STREAMED] =
            product->windowing.windows.channels.value > TILE_K ? STREAMED_A | STREAMED_B : 0;
    else if (product->n <= knobs[TILE_N])
        knobs[STREAMED] = STREAMED_A;
    else
        knobs[STREAMED] = one_turn ? STREAMED_A | STREAMED_B : STREAMED_B;
    knobs[BAND_ROWS] = knobs[TILE_M] <= WARPGROUP_ROWS ? 256 : 1024;
}

/* Sets the knobs to a tiling with its best split, and returns their time. */
static double try_tiling(hn_product product, int32_t units, int tiling, int32_t *knobs)
{
    hn_wgmma_shape shape;
    memcpy(knobs, tilings[tiling], sizeof tilings[tiling]);
    knobs[FUSED] = 0;
    if (hn_wgmma_apply(knobs, &product, &shape))
        return INFINITY;

    double tiles = (double)hn_product_tiles(&product, knobs[TILE_M], knobs[TILE_N]);
    double reading = memory_bytes(&product, knobs) / (MEMORY_RATE * units);
    static const int32_t splits[] = {WGMMA_SPLITS};
    double fewest = INFINITY;
    int32_t best_split = 1;
    for (size_t i = 0; i < sizeof splits / sizeof splits[0]; i++) {
        knobs[SPLIT] = splits[i];
        if (i > 0 && tiles * splits[i] > units)
            break;
        double turns = ceil(tiles / floor((double)units / knobs[SPLIT]));
        double cycles = overlapped(turns * task_cycles(&product, knobs, &shape), reading) +
                        (i > 0 ? fmin(fused_cycles(knobs), SECOND_LAUNCH) : 0);
        best_split = cycles < fewest ? knobs[SPLIT] : best_split;
        fewest = fmin(fewest, cycles);
    }
    knobs[SPLIT] = best_split;
    knobs[FUSED] = best_split > 1 && fused_cycles(knobs) < SECOND_LAUNCH;
    choose_order(&product, tiles * best_split <= units, knobs);
    return fewest;
}

static int fastest(const double *cycles)
{
    int best = 0;
    for (int i = 1; i < TILINGS; i++)
        best = cycles[i] < cycles[best] ? i : best;
    return best;
}

bool hn_wgmma_suggest(void *user, const hone_problem *problem, const hone_device_info *device,
                      int32_t rank, int32_t *knobs)
{
    hn_product product;
    hn_product_analyse(problem, &product);
    if (rank >= GUESSES || device->matrix_unit != HONE_MATRIX_WGMMA || hn_tensor_refusal(&product))
        return false;

    double cycles[TILINGS];
    knobs[DIRECT] = product.windowing.axes > 0;
    for (int i = 0; i < TILINGS; i++)
        cycles[i] = try_tiling(product, device->compute_units, i, knobs);
    for (int32_t passed = 0; passed < rank; passed++)
        cycles[fastest(cycles)] = INFINITY;
    return isfinite(try_tiling(product, device->compute_units, fastest(cycles), knobs));
}
