/* Where tuning of the wgmma variant starts: tilings ranked by a rough model of their time. */
#include "wgmma.h"

#include <math.h>
#include <string.h>

enum { GUESSES = 8 };

/* In clock cycles, and bytes a cycle. */
static const double UNIT_LOAD_RATE = 80;
static const double CACHE_RATE_FOR_EACH_UNIT = 45;
static const double STORE_RATE = 32;
static const double HAND_OVER = 240;
static const double SECOND_LAUNCH = 10000;

/* The knobs up to SPLIT. */
static const int32_t tilings[][SPLIT] = {
    {128, 256, 1}, {128, 192, 1}, {128, 128, 1}, {128, 96, 1}, {128, 64, 2},
    {64, 128, 2},  {64, 64, 2},   {64, 32, 4},   {64, 16, 4},  {32, 32, 4},
    {16, 32, 4},   {16, 64, 4},   {16, 128, 2},
};
enum { TILINGS = sizeof tilings / sizeof tilings[0], MOST_PARTS = 128 };

static double slice_cycles(const int32_t *knobs, const hn_wgmma_shape *shape, double busy_share)
{
    double columns = knobs[TILE_N];
    double bytes = (knobs[TILE_M] + columns) * TILE_K * TENSOR_ELEMENT_BYTES;
    /* A narrow product waits for a to come from local memory. */
    double multiplying = shape->consumer_warps * fmax(columns / 2, 24 + columns / 4);
    double loading = bytes / fmin(UNIT_LOAD_RATE, CACHE_RATE_FOR_EACH_UNIT / busy_share);
    return fmax(fmax(multiplying, loading), HAND_OVER / knobs[SLICES]);
}

static double estimated_cycles(const hn_matmul *product, int32_t units, const int32_t *knobs)
{
    hn_wgmma_shape shape;
    if (hn_wgmma_shape_of(knobs, &shape))
        return INFINITY;
    double tasks = (double)hn_matmul_tiles(product, knobs[TILE_M], knobs[TILE_N]) * knobs[SPLIT];
    double turns = ceil(tasks / units);
    double slices = (double)hone_ceil_div(product->k, knobs[SPLIT] * TILE_K);
    double tile_bytes = (double)knobs[TILE_M] * knobs[TILE_N] * (knobs[SPLIT] > 1 ? 8 : 2);
    double task =
        slices * slice_cycles(knobs, &shape, tasks / turns / units) + tile_bytes / STORE_RATE;
    return turns * task + (knobs[SPLIT] > 1 ? SECOND_LAUNCH : 0);
}

/* Sets the knobs to a tiling with its best split, and returns their time. */
static double try_tiling(const hn_matmul *product, int32_t units, int tiling, int32_t *knobs)
{
    memcpy(knobs, tilings[tiling], sizeof tilings[tiling]);
    double fewest = INFINITY;
    int32_t best_split = 1;
    for (knobs[SPLIT] = 1; knobs[SPLIT] <= MOST_PARTS; knobs[SPLIT] *= 2) {
        double cycles = estimated_cycles(product, units, knobs);
        best_split = cycles < fewest ? knobs[SPLIT] : best_split;
        fewest = fmin(fewest, cycles);
    }
    knobs[SPLIT] = best_split;
    return fewest;
}

/* Tiles go down columns, so those that share b run together. Those that share a may not. */
static int32_t streamed_operands(const hn_matmul *product, int32_t units, const int32_t *knobs)
{
    bool one_column = product->n <= knobs[TILE_N];
    bool one_turn = hn_matmul_tiles(product, knobs[TILE_M], knobs[TILE_N]) <= units;
    return STREAMED_B | (one_column || one_turn ? STREAMED_A : 0);
}

bool hn_wgmma_suggest(void *user, const hone_problem *problem, const hone_device_info *device,
                      int32_t rank, int32_t *knobs)
{
    hn_matmul product;
    hn_matmul_geometry(problem, &product);
    if (rank >= GUESSES || device->nvidia_sm != 90 || hn_tensor_refusal(&product))
        return false;

    double cycles[TILINGS];
    for (int i = 0; i < TILINGS; i++)
        cycles[i] = try_tiling(&product, device->compute_units, i, knobs);
    for (int32_t taken = 0;; taken++) {
        int best = 0;
        for (int i = 1; i < TILINGS; i++)
            best = cycles[i] < cycles[best] ? i : best;
        if (taken == rank) {
            try_tiling(&product, device->compute_units, best, knobs);
            knobs[STREAMED] = streamed_operands(&product, device->compute_units, knobs);
            return isfinite(cycles[best]);
        }
        cycles[best] = INFINITY;
    }
}
