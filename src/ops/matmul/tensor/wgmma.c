/* Half-precision products on Hopper's wgmma: see matmul/tensor/wgmma.cl. */
#include "wgmma.h"

#include "../variants.h"
#include "pack.h"
#include "tensor_map.h"

extern const char hn_cl_matmul_tensor_wgmma[];

enum { WARP = 32, WARP_ROWS = 16, LOADER_WARPS = 2, MOST_STAGES = 12 };
/* Of the 227 KiB, one is lost to alignment and one holds the mbarriers. */
enum { LOCAL_BYTES = 225 * 1024 };
enum { WARPGROUP_WARPS = 4, WIDEST_BESIDE_C = 128 };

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
    HONE_END,
};

static int32_t least(int32_t one, int32_t other)
{
    return one < other ? one : other;
}

static int32_t stage_bytes(const int32_t *knobs)
{
    return TENSOR_ELEMENT_BYTES * (knobs[TILE_M] + knobs[TILE_N]) * TILE_K * knobs[SLICES];
}

/* Two strips of y for each warp come first, then stages, then more strips. */
static const char *share_local_memory(const int32_t *knobs, hn_wgmma_shape *shape)
{
    int32_t strip_width = hn_panel_width(knobs[TILE_N]);
    int32_t strips = knobs[TILE_N] / strip_width;
    int32_t slot_bytes = shape->consumer_warps * WARP_ROWS * strip_width * TENSOR_ELEMENT_BYTES;
    int32_t most_stages = (LOCAL_BYTES - least(strips, 2) * slot_bytes) / stage_bytes(knobs);
    shape->stages = least(most_stages, MOST_STAGES) - knobs[SPARE_STAGES];
    int32_t ring_bytes = shape->stages * stage_bytes(knobs);
    shape->strip_slots = least(strips, (LOCAL_BYTES - ring_bytes) / slot_bytes);
    if (shape->stages < 3)
        return "too few stages fit in local memory";
    if (knobs[SPARE_STAGES] &&
        (LOCAL_BYTES - ring_bytes - stage_bytes(knobs)) / slot_bytes >= strips)
        return "the strips of y need no more room";
    if (stage_bytes(knobs) / knobs[SLICES] + slot_bytes <
        WARPGROUP_ROWS * TILE_K * TENSOR_ELEMENT_BYTES)
        return "a warpgroup would read past the end of local memory";
    return NULL;
}

const char *hn_wgmma_apply(const int32_t *knobs, hn_matmul *product, hn_wgmma_shape *shape)
{
    if (knobs[TRANSPOSED]) {
        if (!hn_matrix_has_vector_rows(&product->y) || product->c.tensor)
            return "the transposed form needs an aligned y, and no c";
        hn_matmul_transpose(product);
    }
    if (knobs[TILE_N] > 16 && knobs[TILE_N] % 32 && !hn_lines_of_b(product).along_k)
        return "b's rows would be copied in many short pieces";
    if (knobs[FUSED] && (knobs[SPLIT] == 1 || knobs[TILE_N] > WIDEST_FUSED))
        return "only a split with narrow tiles can be fused";
    shape->consumer_warps = WARPGROUP_WARPS * (int32_t)hone_ceil_div(knobs[TILE_M], WARPGROUP_ROWS);
    return share_local_memory(knobs, shape);
}

/* The box is one panel of a slice. */
static hn_tensor_map map_of_operand(hn_lines lines, int32_t tile_extent)
{
    if (lines.along_k)
        return hn_make_tensor_map(lines, tile_extent, TILE_K);
    return hn_make_tensor_map(lines, TILE_K, hn_panel_width(tile_extent));
}

/* The box is one strip. */
static hn_tensor_map map_of_y(const hn_matmul *product, const int32_t *knobs)
{
    int32_t strip_width = hn_panel_width(knobs[TILE_N]);
    hn_lines rows = {false, product->m, product->n, product->y.strides.row};
    hn_lines columns = {false, product->n, product->m, product->y.strides.column};
    return knobs[TRANSPOSED] ? hn_make_tensor_map(columns, strip_width, WARP_ROWS)
                             : hn_make_tensor_map(rows, WARP_ROWS, strip_width);
}

static void add_maps(hone_recipe *recipe, const hn_matmul *product, const int32_t *knobs)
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
static int32_t staying_operands(const hn_matmul *product, const int32_t *knobs,
                                const hn_wgmma_shape *shape, const hn_split *split)
{
    int64_t slices = hone_ceil_div(product->k, TILE_K);
    int64_t stages = slices / knobs[SLICES] + slices % knobs[SLICES];
    if (product->batches > 1 || split->parts > 1 || shape->stages % stages != 0)
        return 0;
    return (product->m <= knobs[TILE_M] ? A_STAYS : 0) |
           (product->n <= knobs[TILE_N] ? B_STAYS : 0);
}

/* As matmul/tensor/fused_split.cl lays it out. Returns the tickets. */
static hone_tensor add_meeting_places(hone_recipe *recipe, const hn_matmul *product,
                                      const int32_t *knobs, const hn_wgmma_shape *shape,
                                      hn_split *split)
{
    int64_t strips = hn_matmul_tiles(product, knobs[TILE_M], knobs[TILE_N]) * shape->consumer_warps;
    const int64_t extents[] = {strips, split->parts, WARP_ROWS, knobs[TILE_N]};
    split->sums = hone_scratch(recipe, HONE_F32, 4, extents);
    return hone_scratch(recipe, HONE_I64, 1, &strips);
}

static bool describe(void *user, const hone_problem *problem, const int32_t *knobs,
                     hone_recipe *recipe)
{
    const hone_device_info *device = hone_recipe_device(recipe);
    if (device->nvidia_sm != 90)
        return hone_refuse(recipe, "needs NVIDIA compute capability 9.0");
    hn_matmul product;
    hn_wgmma_shape shape;
    hn_matmul_geometry(problem, &product);
    const char *refusal = hn_tensor_refusal(&product);
    if (refusal || (refusal = hn_wgmma_apply(knobs, &product, &shape)))
        return hone_refuse(recipe, refusal);
    if (!hn_matmul_can_tile(recipe, &product, knobs[TILE_M], knobs[TILE_N], knobs[SPLIT]))
        return false;
    hn_packed packed;
    if (!hn_pack_operands(recipe, &product, MATRIX_ALIGNED_STARTS, &packed))
        return false;

    hn_split split = hn_matmul_cut(&product, knobs[SPLIT], TILE_K);
    bool joins_parts = knobs[FUSED] && split.parts > 1;
    hone_tensor tickets = {0};
    if (joins_parts)
        tickets = add_meeting_places(recipe, &product, knobs, &shape, &split);
    else
        hn_matmul_add_sums(recipe, &product, &split);
    hn_tiles tiles = {knobs[TILE_M], knobs[TILE_N], TILE_K, knobs[BAND_ROWS]};
    /* Two warpgroups have 168 registers a work-item, too few for a wide tile's sums and its c. */
    bool shares_registers =
        shape.consumer_warps > WARPGROUP_WARPS && product.c.tensor && tiles.n > WIDEST_BESIDE_C;
    int64_t items =
        WARP * (shape.consumer_warps + (shares_registers ? WARPGROUP_WARPS : LOADER_WARPS));
    int64_t groups = groups_to_launch(hn_matmul_tiles(&product, tiles.m, tiles.n), split.parts,
                                      device->compute_units);
    hone_define(recipe, "SHARES_REGISTERS", shares_registers);
    hone_define(recipe, "STAGES", shape.stages);
    hone_define(recipe, "STRIP_SLOTS", shape.strip_slots);
    hone_launch_2d(recipe, "matmul_wgmma", groups * items, split.parts, items, 1);
    add_maps(recipe, &product, knobs);
    hone_arg_int(recipe, knobs[STREAMED] | staying_operands(&product, knobs, &shape, &split));
    hn_tensor_arguments(recipe, &product, tiles, &split);
    hone_arg_tensor(recipe, joins_parts ? &tickets : NULL);
    if (!joins_parts)
        hn_matmul_finish(recipe, &product, &split);
    return true;
}

const hone_variant hn_matmul_wgmma = {
    .size = sizeof(hone_variant),
    .name = "wgmma",
    .source = hn_cl_matmul_tensor_wgmma,
    .knobs = knob_list,
    .describe = describe,
    .suggest = hn_wgmma_suggest,
    .flags = HONE_VARIANT_SM90A,
};
