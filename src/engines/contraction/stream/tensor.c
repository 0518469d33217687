/* Quantised weights, decoded into the tensor cores' operands: see stream/mma.cl and wgmma.cl. */
#include "../tensor/tiling.h"
#include "lines.h"
#include "ops/common/matrix_unit.h"
#include "ops/common/sizes.h"

#include <math.h>
#include <string.h>

extern const char hn_cl_engines_contraction_stream_mma[], hn_cl_engines_contraction_stream_wgmma[];

/* Both variants' knobs start alike. */
enum { TILE_M, SPLIT, STREAMED, WARPS, STRIPS, STEP };
enum { STRIP_LINES = 16, PIECE_BYTES = 16, MOST_PARTS = 16 };

#define SPLIT_KNOB HONE_HOST_KNOB("SPLIT", 1, 1, 2, 3, 4, 6, 8, 12, MOST_PARTS)

typedef struct tiling {
    int32_t rows, warps, strips, step;
} tiling;

static int32_t tile_lines(tiling tiles)
{
    return STRIP_LINES * tiles.strips * tiles.warps;
}

static int32_t lane_sums(tiling tiles)
{
    return tiles.strips * tiles.rows / 2;
}

static bool analyse(const hone_problem *problem, hone_recipe *recipe, tiling tiles, int32_t parts,
                    hn_product *product)
{
    if (!hn_stream_analyse(problem, recipe, product))
        return false;
    if (!hn_tensor_type(product))
        return hone_refuse(recipe, "tensor cores would round the inputs");
    hone_define(recipe, "DTYPE", hn_tensor_type(product));
    return hn_product_can_tile(recipe, product, tiles.rows, tile_lines(tiles), parts);
}

/* With the scratch that tensor/fused_split.cl lays out. Gives the counters. */
static hn_split split_k(hone_recipe *recipe, const hn_product *product, tiling tiles, int32_t parts,
                        hone_tensor *counters)
{
    hn_split split = {.depth = hone_ceil_div(product->k, parts * tiles.step) * tiles.step};
    split.parts = hone_ceil_div(product->k, split.depth);
    hone_define(recipe, "SPLITS_K", parts > 1);
    if (parts == 1)
        return split;
    if (split.parts == 1)
        hone_refuse(recipe, "k is too short to split");
    int64_t warps = hn_product_tiles(product, tiles.rows, tile_lines(tiles)) * tiles.warps;
    const int64_t extents[] = {warps, split.parts, lane_sums(tiles), TENSOR_LANES};
    split.sums = hone_scratch(recipe, HONE_F32, 4, extents);
    *counters = hn_counters(recipe, warps);
    return split;
}

/* The most parts that give no more than so many groups, and leave each part a few steps. */
static int32_t split_to_fill(const hn_product *product, tiling tiles, int64_t groups)
{
    static const hone_knob knob = SPLIT_KNOB;
    int64_t count = hn_product_tiles(product, tiles.rows, tile_lines(tiles));
    int at = knob.count - 1;
    while (at > 0 &&
           (count * knob.values[at] > groups || 2 * knob.values[at] * tiles.step > product->k))
        at--;
    return knob.values[at];
}

/* ---- mma.sync ---- */

enum { MOST_ROWS = 256, ROWS_BESIDE_WGMMA = 64, MOST_STAGED_WORDS = 100 };

static const hone_knob mma_knobs[] = {
    [TILE_M] = HONE_KNOB("TILE_M", 16, 8, 16, 32, 64),
    [SPLIT] = SPLIT_KNOB,
    [STREAMED] = STREAMED_KNOB,
    [WARPS] = HONE_KNOB("WARPS", 4, 2, 4, 8),
    [STRIPS] = HONE_KNOB("STRIPS", 1, 1, 2),
    [STEP] = HONE_KNOB("STEP", 256, 256, 512),
    HONE_END,
};

static tiling mma_tiling(const int32_t *knobs)
{
    return (tiling){knobs[TILE_M], knobs[WARPS], knobs[STRIPS], knobs[STEP]};
}

static const char *mma_refusal(const hn_product *product, const hone_device_info *device,
                               tiling tiles)
{
    int32_t pieces = tile_lines(tiles) * hn_line_pieces(product, tiles.step);
    int32_t terms = tiles.rows * tiles.step;
    if (!hn_has_mma(device))
        return "the device has no mma.sync";
    if (product->m > (device->matrix_unit == HONE_MATRIX_WGMMA ? ROWS_BESIDE_WGMMA : MOST_ROWS))
        return "it is for tens of rows";
    if (tiles.rows > hn_max(hone_round_extent(product->m, 1), 8))
        return "most of the tile would be empty";
    if (4 * pieces + terms > MOST_STAGED_WORDS * TENSOR_LANES * tiles.warps)
        return "a step does not fit in registers";
    if (PIECE_BYTES * (pieces + 1 + 4 * tiles.rows) + terms * 9 / 4 > device->declared_local_bytes)
        return "a step does not fit in local memory";
    return NULL;
}

static bool describe_mma(void *user, const hone_problem *problem, const int32_t *knobs,
                         hone_recipe *recipe)
{
    hn_product product;
    tiling tiles = mma_tiling(knobs);
    if (!analyse(problem, recipe, tiles, knobs[SPLIT], &product))
        return false;
    const char *reason = mma_refusal(&product, hone_recipe_device(recipe), tiles);
    if (reason)
        return hone_refuse(recipe, reason);

    hone_tensor counters;
    hn_split split = split_k(recipe, &product, tiles, knobs[SPLIT], &counters);
    const hn_tiling tile = {
        .m = tiles.rows, .n = tile_lines(tiles), .group = TENSOR_LANES * tiles.warps};
    hn_stream_launch(recipe, &product, "matmul_stream_mma", &tile, &split);
    hone_arg_int(recipe, knobs[STREAMED]);
    hone_arg_tensor(recipe, split.parts > 1 ? &counters : NULL);
    return true;
}

static bool suggest_mma(void *user, const hone_problem *problem, const hone_device_info *device,
                        int32_t rank, int32_t *knobs)
{
    /* The tallest tile, warps, strips, step, and the groups that a compute unit should get. */
    static const int32_t choices[][5] = {
        {16, 8, 1, 256, 2}, {16, 4, 2, 256, 3}, {16, 4, 1, 256, 4}, {16, 8, 1, 512, 1},
        {64, 8, 1, 256, 1}, {32, 8, 1, 256, 2}, {32, 4, 1, 256, 3}, {8, 4, 1, 256, 4},
    };
    enum { CHOICES = sizeof choices / sizeof choices[0] };
    hn_product product;
    hn_product_analyse(problem, &product);
    int32_t rows = (int32_t)hn_clamp(hone_round_extent(product.m, 1), 8, 64);
    /* First those that take all rows at once. */
    for (int i = 0; i < 2 * CHOICES && product.format; i++) {
        const int32_t *choice = choices[i % CHOICES];
        tiling tiles = {(int32_t)hn_min(choice[0], rows), choice[1], choice[2], choice[3]};
        if ((tiles.rows == rows) != (i < CHOICES) || mma_refusal(&product, device, tiles) ||
            rank-- > 0)
            continue;
        int32_t parts = split_to_fill(&product, tiles, (int64_t)choice[4] * device->compute_units);
        const int32_t chosen[] = {tiles.rows,  parts,        product.m <= tiles.rows,
                                  tiles.warps, tiles.strips, tiles.step};
        memcpy(knobs, chosen, sizeof chosen);
        return true;
    }
    return false;
}

const hone_variant hn_product_stream_mma = {
    .size = sizeof(hone_variant),
    .name = "stream_mma",
    .source = hn_cl_engines_contraction_stream_mma,
    .knobs = mma_knobs,
    .describe = describe_mma,
    .suggest = suggest_mma,
};

/* ---- wgmma ---- */

enum { CONSUMER_WARPS = 8, WGMMA_STEP = 256, SLICE_TERMS = 64, PACK_GROUP = 256 };
enum { LOCAL_BYTES = 225 * 1024, MOST_STAGES = 12, TALLEST_IN_168_REGISTERS = 64 };

static const hone_knob wgmma_knobs[] = {
    [TILE_M] = HONE_KNOB("TILE_M", 16, 16, 32, 64, 96, 128, 160, 192, 224, 256),
    [SPLIT] = SPLIT_KNOB,
    [STREAMED] = STREAMED_KNOB,
    HONE_END,
};

static tiling wgmma_tiling(int32_t rows)
{
    return (tiling){rows, CONSUMER_WARPS, 1, WGMMA_STEP};
}

static bool describe_wgmma(void *user, const hone_problem *problem, const int32_t *knobs,
                           hone_recipe *recipe)
{
    const hone_device_info *device = hone_recipe_device(recipe);
    if (device->matrix_unit != HONE_MATRIX_WGMMA)
        return hone_refuse(recipe, "the device has no wgmma");
    hn_product product;
    tiling tiles = wgmma_tiling(knobs[TILE_M]);
    if (!analyse(problem, recipe, tiles, knobs[SPLIT], &product))
        return false;
    if (tiles.rows > hn_max(hone_round_extent(product.m, 1), 16))
        return hone_refuse(recipe, "most of the tile would be empty");

    hone_tensor counters;
    hn_split split = split_k(recipe, &product, tiles, knobs[SPLIT], &counters);
    const int64_t extents[] = {product.batches, hone_ceil_div(product.m, tiles.rows) * tiles.rows,
                               hone_ceil_div(product.k, WGMMA_STEP) * WGMMA_STEP};
    hone_tensor packed = hone_scratch(recipe, hn_tensor_type(&product), 3, extents);
    hone_launch_1d(recipe, "matmul_pack_slices", hone_element_count(&packed) / 16, PACK_GROUP);
    hn_product_arguments(recipe, &product, &split);
    hone_arg_tensor(recipe, &packed);

    int32_t line_bytes =
        PIECE_BYTES * (tile_lines(tiles) * hn_line_pieces(&product, WGMMA_STEP) + CONSUMER_WARPS);
    int32_t stages = (LOCAL_BYTES - line_bytes) / (TENSOR_ELEMENT_BYTES * SLICE_TERMS * tiles.rows);
    bool shares_registers = tiles.rows > TALLEST_IN_168_REGISTERS;
    int64_t items = TENSOR_LANES * (CONSUMER_WARPS + (shares_registers ? 4 : 1));
    int64_t tasks = hn_product_tiles(&product, tiles.rows, tile_lines(tiles)) * split.parts;
    int64_t turns = shares_registers ? hone_ceil_div(tasks, device->compute_units) : 1;
    hone_define(recipe, "STAGES", hn_min(stages, shares_registers ? MOST_STAGES : 8));
    hone_define(recipe, "SHARES_REGISTERS", shares_registers);
    hone_launch_1d(recipe, "matmul_stream_wgmma", hone_ceil_div(tasks, hn_max(turns, 1)) * items,
                   items);
    hn_product_arguments(recipe, &product, &split);
    hone_arg_int(recipe, knobs[STREAMED]);
    hone_arg_tensor(recipe, split.parts > 1 ? &counters : NULL);
    hone_arg_tensor(recipe, &packed);
    hone_arg_int(recipe, (int32_t)tasks);
    return true;
}

/* In the time that one row of a tile takes for a step. Decoding adds that of about 128 more. */
static double wgmma_time(const hn_product *product, int32_t units, int32_t rows, int32_t parts)
{
    const double decoding = 128, storing = 2;
    double tasks = (double)hn_product_tiles(product, rows, STRIP_LINES * CONSUMER_WARPS) * parts;
    double steps = (double)hone_ceil_div(product->k, parts * WGMMA_STEP);
    return ceil(tasks / units) * (steps * (decoding + rows) + storing * rows * parts);
}

static bool suggest_wgmma(void *user, const hone_problem *problem, const hone_device_info *device,
                          int32_t rank, int32_t *knobs)
{
    enum { GUESSES = 4 };
    const hone_knob *heights = &wgmma_knobs[TILE_M];
    hn_product product;
    hn_product_analyse(problem, &product);
    if (rank >= GUESSES || !product.format || device->matrix_unit != HONE_MATRIX_WGMMA)
        return false;

    double times[HONE_MAX_KNOB_VALUES] = {0};
    int32_t parts[HONE_MAX_KNOB_VALUES] = {0};
    for (int i = 0; i < heights->count; i++) {
        int32_t rows = heights->values[i];
        parts[i] = split_to_fill(&product, wgmma_tiling(rows), device->compute_units);
        times[i] = rows > hn_max(hone_round_extent(product.m, 1), 16)
                       ? INFINITY
                       : wgmma_time(&product, device->compute_units, rows, parts[i]);
    }
    int best = 0;
    for (int32_t passed = 0; passed <= rank; passed++) {
        if (passed > 0)
            times[best] = INFINITY;
        for (int i = 0; i < heights->count; i++)
            best = times[i] < times[best] ? i : best;
    }
    knobs[TILE_M] = heights->values[best];
    knobs[SPLIT] = parts[best];
    knobs[STREAMED] = product.m <= knobs[TILE_M];
    return isfinite(times[best]);
}

const hone_variant hn_product_stream_wgmma = {
    .size = sizeof(hone_variant),
    .name = "stream_wgmma",
    .source = hn_cl_engines_contraction_stream_wgmma,
    .knobs = wgmma_knobs,
    .describe = describe_wgmma,
    .suggest = suggest_wgmma,
    .flags = HONE_VARIANT_SM90A,
};
