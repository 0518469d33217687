/* Half-precision products on Hopper's wgmma: see tensor/wgmma.cl. */
#include "wgmma.h"

#include "pack.h"
#include "tensor_map.h"

extern const char hn_cl_engines_contraction_tensor_wgmma[];

enum { LOADER_WARPS = 2 };

static const hone_knob knob_list[] = {
    [TILE_M] = HONE_KNOB("TILE_M", 64, 16, 32, 64, 128),
    [TILE_N] = HONE_KNOB("TILE_N", 64, 16, 32, 64, 96, 112, 128, 144, 160, 192, 208, 224, 256),
    [SLICES] = HONE_KNOB("SLICES", 1, 1, 2, 4),
    [TRANSPOSED] = HONE_KNOB("TRANSPOSED", 0, 0, 1),
    [SPLIT] = HONE_HOST_KNOB("SPLIT", 1, WGMMA_SPLITS),
    [SPARE_STAGES] = HONE_HOST_KNOB("SPARE_STAGES", 0, 0, 1),
    [STREAMED] = HONE_HOST_KNOB("STREAMED", 0, 0, 1, 2, 3),
    [BAND_ROWS] = HONE_HOST_KNOB("BAND_ROWS", 1024, 128, 256, 512, 1024, 2048),
    [FUSED] = HONE_KNOB("FUSED", 0, 0, 1),
    [DIRECT] = TENSOR_DIRECT_KNOB,
    HONE_END,
};

/* The box is one panel of a slice. */
static hn_tensor_map map_of_operand(hn_lines lines, int32_t tile_extent)
{
    if (lines.along_k)
        return hn_make_tensor_map(lines, tile_extent, TILE_K);
    return hn_make_tensor_map(lines, TILE_K, PANEL_WIDTH(tile_extent));
}

/* The box is one strip. */
static hn_tensor_map map_of_y(const hn_product *product, const int32_t *knobs)
{
    int32_t strip_width = PANEL_WIDTH(knobs[TILE_N]);
    hn_lines rows = {false, product->m, product->n, product->y.strides.row};
    hn_lines columns = {false, product->n, product->m, product->y.strides.column};
    return knobs[TRANSPOSED] ? hn_make_tensor_map(columns, strip_width, WARP_ROWS)
                             : hn_make_tensor_map(rows, WARP_ROWS, strip_width);
}

static void add_maps(hone_recipe *recipe, const hn_product *product, const int32_t *knobs)
{
    const hn_tensor_map maps[] = {
        map_of_operand(hn_lines_of_a(product), knobs[TILE_M]),
        map_of_operand(hn_lines_of_b(product), knobs[TILE_N]),
        map_of_y(product, knobs),
    };
    hone_arg_raw(recipe, maps, sizeof maps);
}

/* For each part of k: as few groups as finish in the same number of turns. */
static int64_t groups_to_launch(int64_t tiles, int64_t parts, int32_t units)
{
    int64_t turns = hone_ceil_div(tiles, units > parts ? units / parts : 1);
    return hone_ceil_div(tiles, turns);
}

/* See `habits` in the kernel. */
static int32_t staying_operands(const hn_product *product, const int32_t *knobs,
                                const hn_wgmma_shape *shape, const hn_split *split)
{
    int64_t slices = hone_ceil_div(product->k, TILE_K);
    int64_t stages = slices / knobs[SLICES] + slices % knobs[SLICES];
    if (knobs[DIRECT] || product->batches > 1 || split->parts > 1 || shape->stages % stages != 0)
        return 0;
    return (product->m <= knobs[TILE_M] ? A_STAYS : 0) |
           (product->n <= knobs[TILE_N] ? B_STAYS : 0);
}

/* As tensor/fused_split.cl lays it out. Returns the counters. */
static hone_tensor add_meeting_places(hone_recipe *recipe, const hn_product *product,
                                      const int32_t *knobs, const hn_wgmma_shape *shape,
                                      hn_split *split)
{
    int64_t strips =
        hn_product_tiles(product, knobs[TILE_M], knobs[TILE_N]) * shape->consumer_warps;
    const int64_t extents[] = {strips, split->parts, WARP_ROWS, knobs[TILE_N]};
    split->sums = hone_scratch(recipe, HONE_F32, 4, extents);
    return hn_counters(recipe, strips);
}

static bool describe(void *user, const hone_problem *problem, const int32_t *knobs,
                     hone_recipe *recipe)
{
    const hone_device_info *device = hone_recipe_device(recipe);
    if (device->matrix_unit != HONE_MATRIX_WGMMA)
        return hone_refuse(recipe, "the device has no wgmma");
    hn_product product;
    hn_wgmma_shape shape;
    hn_product_analyse(problem, &product);
    const char *refusal = hn_tensor_refusal(&product);
    if (refusal || (refusal = hn_wgmma_apply(knobs, &product, &shape)))
        return hone_refuse(recipe, refusal);
    if (!hn_product_can_tile(recipe, &product, knobs[TILE_M], knobs[TILE_N], knobs[SPLIT]))
        return false;
    hn_packed packed;
    if (!hn_pack_operands(recipe, &product, MATRIX_ALIGNED_STARTS, knobs[DIRECT], &packed))
        return false;

    hn_split split = hn_product_cut(&product, knobs[SPLIT], TILE_K);
    bool joins_parts = knobs[FUSED] && split.parts > 1;
    hone_tensor counters = {0};
    if (joins_parts)
        counters = add_meeting_places(recipe, &product, knobs, &shape, &split);
    else
        hn_product_add_sums(recipe, &product, &split);
    hn_tiles tiles = {knobs[TILE_M], knobs[TILE_N], TILE_K, knobs[BAND_ROWS]};
    if (shape.shares_registers && knobs[DIRECT] && !packed.gathers)
        return hone_refuse(recipe, "the loaders would have too few registers");
    int64_t items =
        TENSOR_LANES * (shape.consumer_warps +
                        (shape.shares_registers || knobs[DIRECT] ? WARPGROUP_WARPS : LOADER_WARPS));
    int64_t groups = groups_to_launch(hn_product_tiles(&product, tiles.m, tiles.n), split.parts,
                                      device->compute_units);
    hone_define(recipe, "SHARES_REGISTERS", shape.shares_registers);
    if (packed.gathers)
        hone_define(recipe, "KEEPS_WINDOWS",
                    !(knobs[STREAMED] & (product.a.has_windows ? STREAMED_A : STREAMED_B)));
    hone_define(recipe, "STAGES", shape.stages);
    hone_define(recipe, "STRIP_SLOTS", shape.strip_slots);
    hone_launch_2d(recipe, "matmul_wgmma", groups * items, split.parts, items, 1);
    add_maps(recipe, &product, knobs);
    hone_arg_int(recipe, knobs[STREAMED] | staying_operands(&product, knobs, &shape, &split));
    hn_tensor_arguments(recipe, &product, tiles, &split);
    hone_arg_tensor(recipe, joins_parts ? &counters : NULL);
    if (!joins_parts)
        hn_product_finish(recipe, &product, &split);
    return true;
}

const hone_variant hn_product_wgmma = {
    .size = sizeof(hone_variant),
    .name = "wgmma",
    .source = hn_cl_engines_contraction_tensor_wgmma,
    .knobs = knob_list,
    .describe = describe,
    .suggest = hn_wgmma_suggest,
    .flags = HONE_VARIANT_SM90A,
};
