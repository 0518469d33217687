/* The product for any GPU: see tiled.cl. `tiled` multiplies floats, and `tiled_half` pairs of f16.
 */
#include "launch.h"
#include "ops/common/launch.h"
#include "tile_model.h"

extern const char hn_cl_engines_contraction_tiled[];

enum { ITEM_M, ITEM_N, GROUP_M, GROUP_N, TILE_K, SPLIT };
enum { PADDING_FLOATS = 64, MOST_STAGED_FLOATS = 32, FEW_FLOATS = 48 };

static const hone_knob knob_list[] = {
    [ITEM_M] = HONE_KNOB("ITEM_M", 4, 4, 8),
    [ITEM_N] = HONE_KNOB("ITEM_N", 4, 4, 8),
    [GROUP_M] = HONE_KNOB("GROUP_M", 8, 4, 8, 16),
    [GROUP_N] = HONE_KNOB("GROUP_N", 8, 8, 16),
    [TILE_K] = HONE_KNOB("TILE_K", 16, 8, 16, 32),
    [SPLIT] = PRODUCT_SPLIT_KNOB,
    HONE_END,
};

static const hn_starting_point starting_points[] = {
    {{8, 8, 16, 8, 16}, 0.76}, {{8, 8, 16, 16, 8}, 0.75}, {{4, 4, 16, 16, 32}, 0.62},
    {{8, 4, 8, 16, 16}, 0.61}, {{4, 4, 8, 8, 16}, 0.45},
};

enum { STARTING_POINTS = sizeof starting_points / sizeof starting_points[0] };

static hn_tiling tiling_of(const int32_t *knobs)
{
    return (hn_tiling){
        .m = knobs[ITEM_M] * knobs[GROUP_M],
        .n = knobs[ITEM_N] * knobs[GROUP_N],
        .k = knobs[TILE_K],
        .group = knobs[GROUP_M] * knobs[GROUP_N],
    };
}

static int64_t local_bytes(hn_tiling tiling)
{
    return 2 * ((tiling.m + tiling.n) * tiling.k + PADDING_FLOATS) * 4;
}

static bool describe(void *in_pairs, const hone_problem *problem, const int32_t *knobs,
                     hone_recipe *recipe)
{
    const hone_device_info *device = hone_recipe_device(recipe);
    hn_product product;
    hn_product_analyse(problem, &product);
    hn_tiling tiling = tiling_of(knobs);
    if (in_pairs && (!device->half_arithmetic || device->kind == HONE_DEVICE_CPU ||
                     hn_half_type(product.a.tensor->dtype, product.b.tensor->dtype,
                                  product.precision) != HONE_F16))
        return hone_refuse(recipe,
                           "it needs a GPU with half arithmetic, and operands that may be f16");
    if (!hn_product_can_tile(recipe, &product, tiling.m, tiling.n, knobs[SPLIT]))
        return false;
    int32_t step_floats = (tiling.m + tiling.n) * tiling.k;
    int32_t item_floats = knobs[ITEM_M] * knobs[ITEM_N] + step_floats / tiling.group;
    if (step_floats > MOST_STAGED_FLOATS * tiling.group ||
        (hn_has_few_registers(device) && item_floats > (in_pairs ? FEW_FLOATS / 2 : FEW_FLOATS)))
        return hone_refuse(recipe, "a step does not fit in registers");
    if (local_bytes(tiling) > device->declared_local_bytes)
        return hone_refuse(recipe, "the tiles do not fit in local memory");

    tiling.k *= in_pairs ? 2 : 1;
    hone_define(recipe, "HALF_PAIRS", in_pairs != NULL);
    hn_define_loaders(recipe, &product, ACCESS_ALIGNED);
    hn_product_launch_tiles(recipe, &product, "matmul_tiled", &tiling, knobs[SPLIT]);
    return true;
}

static bool suggest(void *user, const hone_problem *problem, const hone_device_info *device,
                    int32_t rank, int32_t *knobs)
{
    static const hn_tile_model model = {starting_points, STARTING_POINTS, SPLIT, tiling_of};
    if (device->kind == HONE_DEVICE_CPU || !hn_suggest_tiling(&model, problem, device, rank, knobs))
        return false;
    /* Intel's compiler gives the smaller register tiles twice the lanes, and so half the room. */
    if (hn_has_few_registers(device) && knobs[ITEM_N] == 4)
        knobs[TILE_K] /= 2;
    while (knobs[TILE_K] > 8 &&
           !hn_leaves_two_waves(device, local_bytes(tiling_of(knobs)), tiling_of(knobs).group))
        knobs[TILE_K] /= 2;
    return true;
}

#define TILED_VARIANT(suffix, in_pairs)                                                            \
    const hone_variant hn_product_tiled##suffix = {                                                \
        .size = sizeof(hone_variant),                                                              \
        .name = "tiled" #suffix,                                                                   \
        .source = hn_cl_engines_contraction_tiled,                                                 \
        .knobs = knob_list,                                                                        \
        .describe = describe,                                                                      \
        .suggest = suggest,                                                                        \
        .user = (in_pairs),                                                                        \
    }

TILED_VARIANT(, NULL);
TILED_VARIANT(_half, "pairs");
