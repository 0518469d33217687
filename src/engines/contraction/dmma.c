#include "launch.h"
#include "tile_model.h"

#include <string.h>

extern const char hn_cl_engines_contraction_dmma[];

enum { WARP_M, WARPS_M, WARPS_N, SLICES, CHUNKS, STAGES, SPLIT };
enum { LANES = 32, WARP_N = 32, CHUNK = 16, THINNEST = 9, SHALLOWEST = 33 };

static const hone_knob knob_list[] = {
    [WARP_M] = HONE_KNOB("WARP_M", 32, 16, 32, 48, 64),
    [WARPS_M] = HONE_KNOB("WARPS_M", 2, 1, 2),
    [WARPS_N] = HONE_KNOB("WARPS_N", 2, 1, 2, 4),
    [SLICES] = HONE_KNOB("SLICES", 1, 1, 2, 4, 8),
    [CHUNKS] = HONE_KNOB("CHUNKS", 2, 1, 2),
    [STAGES] = HONE_KNOB("STAGES", 3, 2, 3, 4),
    [SPLIT] = PRODUCT_SPLIT_KNOB,
    HONE_END,
};

static const hn_starting_point starting_points[] = {
    {{32, 2, 2, 1, 2, 3}, 0.92}, {{48, 2, 2, 1, 2, 3}, 0.91}, {{64, 2, 2, 1, 1, 4}, 0.89},
    {{32, 2, 2, 2, 1, 4}, 0.86}, {{32, 2, 1, 2, 1, 4}, 0.78}, {{32, 1, 1, 4, 1, 4}, 0.66},
    {{16, 1, 1, 4, 1, 4}, 0.46}, {{32, 2, 2, 1, 1, 4}, 0.88}, {{16, 1, 1, 4, 1, 3}, 0.42},
};

enum { STARTING_POINTS = sizeof starting_points / sizeof starting_points[0] };

static hn_tiling tiling_of(const int32_t *knobs)
{
    return (hn_tiling){
        .m = knobs[WARP_M] * knobs[WARPS_M],
        .n = WARP_N * knobs[WARPS_N],
        .k = CHUNK * knobs[CHUNKS] * knobs[SLICES],
        .group = LANES * knobs[WARPS_M] * knobs[WARPS_N] * knobs[SLICES],
    };
}

/* The H800 and the H20 have the instructions, at a sixtieth of the rate. */
static bool has_fast_doubles(const hone_device_info *device)
{
    if (device->nvidia_sm != 90)
        return device->nvidia_sm == 80;
    const char *h20 = strstr(device->name, " H20");
    return !strstr(device->name, "H800") && (!h20 || h20[strlen(" H20")] == '0');
}

/* As tile_format in the kernel. */
typedef struct tile_format {
    int32_t outer;
    int32_t run;
    bool k_inner;
    int32_t width;
} tile_format;

static tile_format format_of(const hn_matrix *matrix, hn_matrix_layout outer_major, int32_t outer,
                             int32_t run)
{
    return (tile_format){
        .outer = outer,
        .run = run,
        .k_inner = matrix->layout == outer_major || matrix->layout == MATRIX_STRIDED,
        .width = matrix->alignment == MATRIX_WHOLE_VECTORS ? 4 : 1,
    };
}

static bool copies_evenly(tile_format format, hn_tiling tiling)
{
    int32_t pass = tiling.group * format.width;
    return pass % (format.k_inner ? tiling.k : format.outer) == 0 &&
           format.outer * tiling.k % pass == 0;
}

static int64_t tile_floats(tile_format format, hn_tiling tiling)
{
    return format.outer * tiling.k + (format.k_inner ? format.outer / format.run * 4 : tiling.k);
}

static bool define_tiles(hone_recipe *recipe, const hn_product *product, const int32_t *knobs)
{
    hn_tiling tiling = tiling_of(knobs);
    tile_format a = format_of(&product->a, MATRIX_ROW_MAJOR, tiling.m, knobs[WARP_M] % 32 ? 2 : 4);
    tile_format b = format_of(&product->b, MATRIX_COLUMN_MAJOR, tiling.n, 4);
    if (!copies_evenly(a, tiling) || !copies_evenly(b, tiling))
        return hone_refuse(recipe, "the work-group does not divide a tile");

    int64_t stages = knobs[STAGES] * (tile_floats(a, tiling) + tile_floats(b, tiling));
    int64_t sliced_sums = knobs[SLICES] > 1 ? knobs[SLICES] * tiling.m * tiling.n : 0;
    int64_t floats = stages > sliced_sums ? stages : sliced_sums;
    if (floats * 4 > hone_recipe_device(recipe)->declared_local_bytes)
        return hone_refuse(recipe, "the stages do not fit in local memory");

    hone_define(recipe, "LOCAL_FLOATS", floats);
    hn_define_loaders(recipe, product, ACCESS_ALIGNED);
    return true;
}

static bool describe(void *user, const hone_problem *problem, const int32_t *knobs,
                     hone_recipe *recipe)
{
    hn_product product;
    hn_product_analyse(problem, &product);
    if (product.a.tensor->dtype != HONE_F32 || product.b.tensor->dtype != HONE_F32 ||
        !has_fast_doubles(hone_recipe_device(recipe)))
        return hone_refuse(recipe, "it needs f32, and double-precision tensor cores");
    if (product.m < THINNEST || product.n < THINNEST || product.k < SHALLOWEST)
        return hone_refuse(recipe, "so thin a product needs bandwidth, not tensor cores");
    hn_tiling tiling = tiling_of(knobs);
    if (!hn_product_can_tile(recipe, &product, tiling.m, tiling.n, knobs[SPLIT]))
        return false;
    int32_t piece = knobs[WARP_M] * WARP_N;
    if (piece * tiling.group > 2048 * 256 || tiling.group > 512)
        return hone_refuse(recipe, "the sums do not fit in registers");
    if (!define_tiles(recipe, &product, knobs))
        return false;

    hn_product_launch_tiles(recipe, &product, "matmul_dmma", &tiling, knobs[SPLIT]);
    return true;
}

static bool suggest(void *user, const hone_problem *problem, const hone_device_info *device,
                    int32_t rank, int32_t *knobs)
{
    static const hn_tile_model model = {starting_points, STARTING_POINTS, SPLIT, tiling_of};
    return hn_suggest_tiling(&model, problem, device, rank, knobs);
}

const hone_variant hn_product_dmma = {
    .size = sizeof(hone_variant),
    .name = "dmma",
    .source = hn_cl_engines_contraction_dmma,
    .knobs = knob_list,
    .describe = describe,
    .suggest = suggest,
};
