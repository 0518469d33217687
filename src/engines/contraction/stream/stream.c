/* A few rows by quantised weights, on any GPU: see stream/stream.cl. The variant `stream`
 * multiplies floats, and `stream_int8` bytes. */
#include "lines.h"
#include "ops/common/launch.h"
#include "ops/common/matrix_unit.h"
#include "ops/common/sizes.h"

#include <string.h>

extern const char hn_cl_engines_contraction_stream_stream[];

enum { ACROSS, LINES, GROUP, STREAMED };
enum { MOST_ROWS = 16, ROWS_BESIDE_TENSOR_CORES = 4, MOST_ITEM_PIECES = 12, MOST_ITEM_SIDES = 2 };

static const hone_knob knob_list[] = {
    [ACROSS] = HONE_KNOB("ACROSS", 16, 8, 16, 32, 64, 128),
    [LINES] = HONE_KNOB("LINES", 2, 1, 2, 4, 8),
    [GROUP] = HONE_KNOB("GROUP", 128, 64, 128, 256, 512),
    [STREAMED] = STREAMED_KNOB,
    HONE_END,
};

static int32_t tile_rows(const hn_product *product)
{
    return (int32_t)hn_min(hone_round_extent(product->m, 1), 8);
}

static int32_t tile_lines(const int32_t *knobs)
{
    return knobs[GROUP] / knobs[ACROSS] * knobs[LINES];
}

static const char *refusal(const hn_product *product, const hone_device_info *device, bool int8,
                           const int32_t *knobs)
{
    int32_t sums = knobs[LINES] * tile_rows(product),
            sides = 2 * knobs[ACROSS] * tile_rows(product);
    int32_t pieces = tile_lines(knobs) * hn_line_pieces(product, 32 * knobs[ACROSS]);
    if (device->kind == HONE_DEVICE_CPU || product->m > MOST_ROWS)
        return "it is for GPUs, and at most 16 rows";
    if (int8 && (product->precision != HONE_PRECISION_INT8 || !device->integer_dot_product))
        return "it needs the precision int8, and a device with integer dot products";
    if (int8 && hn_has_mma(device) && product->m > ROWS_BESIDE_TENSOR_CORES)
        return "tensor cores are quicker for so many rows";
    if (knobs[ACROSS] > knobs[GROUP] || sums > knobs[ACROSS])
        return "the group is too small for its runs, or for its outputs";
    if (pieces > MOST_ITEM_PIECES * knobs[GROUP] || sides > MOST_ITEM_SIDES * knobs[GROUP])
        return "a step does not fit in registers";
    int64_t step_bytes = 16 * (pieces + 1) + sides * (int8 ? 24 : 72);
    if (hn_max(step_bytes, 4 * (sums + 2) * knobs[GROUP]) > device->declared_local_bytes)
        return "a step does not fit in local memory";
    return NULL;
}

static bool describe(void *int8, const hone_problem *problem, const int32_t *knobs,
                     hone_recipe *recipe)
{
    hn_product product;
    if (!hn_stream_analyse(problem, recipe, &product))
        return false;
    const char *reason = refusal(&product, hone_recipe_device(recipe), int8 != NULL, knobs);
    if (reason)
        return hone_refuse(recipe, reason);
    if (!hn_product_can_tile(recipe, &product, tile_rows(&product), tile_lines(knobs), 1))
        return false;

    hone_define(recipe, "INT8", int8 != NULL);
    hone_define(recipe, "ROWS", tile_rows(&product));
    const hn_tiling tiling = {
        .m = tile_rows(&product), .n = tile_lines(knobs), .group = knobs[GROUP]};
    hn_stream_launch(recipe, &product, "matmul_stream", &tiling,
                     &(hn_split){.parts = 1, .depth = product.k});
    hone_arg_int(recipe, knobs[STREAMED]);
    return true;
}

/* Whether few runs of the last step are idle, and every compute unit gets a tile. */
static bool fills_device(const hn_product *product, const hone_device_info *device,
                         const int32_t *knobs)
{
    int64_t runs = hone_round_extent(product->k, 1) / 32;
    return knobs[ACROSS] <= runs && hn_product_tiles(product, tile_rows(product),
                                                     tile_lines(knobs)) >= device->compute_units;
}

static bool would_spill(const hn_product *product, const hone_device_info *device,
                        const int32_t *knobs)
{
    return !hn_holds_large_tiles(device) && knobs[LINES] > (tile_rows(product) > 2 ? 1 : 2);
}

/* Those that fill the device come first. */
static bool suggest(void *int8, const hone_problem *problem, const hone_device_info *device,
                    int32_t rank, int32_t *knobs)
{
    static const int32_t choices[][STREAMED] = {
        {64, 8, 256},  {64, 4, 256}, {32, 4, 128}, {128, 8, 256}, {32, 4, 256}, {64, 8, 128},
        {128, 4, 256}, {64, 2, 256}, {32, 2, 256}, {16, 2, 128},  {16, 1, 128}, {8, 1, 64},
    };
    enum { CHOICES = sizeof choices / sizeof choices[0], GUESSES = 6 };
    hn_product product;
    hn_product_analyse(problem, &product);
    for (int i = 0; i < 2 * CHOICES && product.format && rank < GUESSES; i++) {
        const int32_t *choice = choices[i < CHOICES ? i : 2 * CHOICES - 1 - i];
        if (fills_device(&product, device, choice) != (i < CHOICES) ||
            would_spill(&product, device, choice) ||
            refusal(&product, device, int8 != NULL, choice) || rank-- > 0)
            continue;
        memcpy(knobs, choice, sizeof choices[0]);
        knobs[STREAMED] = product.m <= tile_rows(&product);
        return true;
    }
    return false;
}

#define STREAM_VARIANT(suffix, int8)                                                               \
    const hone_variant hn_product_stream##suffix = {                                               \
        .size = sizeof(hone_variant),                                                              \
        .name = "stream" #suffix,                                                                  \
        .source = hn_cl_engines_contraction_stream_stream,                                         \
        .knobs = knob_list,                                                                        \
        .describe = describe,                                                                      \
        .suggest = suggest,                                                                        \
        .user = (int8),                                                                            \
    }

STREAM_VARIANT(, NULL);
STREAM_VARIANT(_int8, "int8");
