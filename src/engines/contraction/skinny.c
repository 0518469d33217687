#include "launch.h"
#include "ops/common/launch.h"
#include "tile_model.h"

extern const char hn_cl_engines_contraction_skinny[];

enum { ACROSS, GROUP, DEPTH, SPLIT };
enum { ITEMS_PER_UNIT = 512, MANY_ROWS = 8, SHORT_K = 64 };

static const hone_knob knob_list[] = {
    [ACROSS] = HONE_KNOB("ACROSS", 8, 1, 2, 4, 8, 16, 32),
    [GROUP] = HONE_KNOB("GROUP", 64, 64, 128, 256, 512),
    [DEPTH] = HONE_KNOB("DEPTH", 8, 8, 16),
    [SPLIT] = PRODUCT_SPLIT_KNOB,
    HONE_END,
};

/* By AMD's and Intel's compilers. Members have no other variant. */
static bool would_spill(const hn_product *product, const hone_device_info *device,
                        const int32_t *knobs)
{
    if (product->m <= MANY_ROWS || product->members.count || !device->subgroup_size ||
        hn_holds_large_tiles(device))
        return false;
    return hn_has_few_registers(device) || product->b.tensor->dtype == HONE_F32 || knobs[DEPTH] > 8;
}

static bool describe(void *user, const hone_problem *problem, const int32_t *knobs,
                     hone_recipe *recipe)
{
    const hone_device_info *device = hone_recipe_device(recipe);
    hn_product product;
    if (device->kind == HONE_DEVICE_CPU || !hn_product_analyse_skinny(problem, &product))
        return hone_refuse(recipe, "it is for GPUs, and at most 16 rows or columns");
    int32_t rows = (int32_t)hone_round_extent(product.m, 1);
    if (rows >= MANY_ROWS && product.k <= SHORT_K)
        return hone_refuse(recipe, "adding up the slices would take longer than the terms");
    if (would_spill(&product, device, knobs))
        return hone_refuse(recipe, "the sums do not fit in registers");
    hn_tiling tiling = {
        .m = rows,
        .n = 4 * knobs[ACROSS],
        .k = knobs[GROUP] / knobs[ACROSS] * knobs[DEPTH],
        .group = knobs[GROUP],
    };
    if (!hn_product_can_tile(recipe, &product, tiling.m, tiling.n, knobs[SPLIT]))
        return false;
    if (rows > 4 && knobs[GROUP] > 256)
        return hone_refuse(recipe, "the sums do not fit in registers");
    if ((rows < 4 ? rows : 4) * knobs[GROUP] * 16 > device->declared_local_bytes)
        return hone_refuse(recipe, "the slices' sums do not fit in local memory");

    hone_define(recipe, "ROWS", rows);
    hn_define_loader(recipe, &product, PRODUCT_A, true, hn_row_access(&product.a));
    hn_define_loader(recipe, &product, PRODUCT_B, product.b.layout != MATRIX_ROW_MAJOR,
                     hn_line_access(&product.b));
    hn_product_launch_tiles(recipe, &product, "matmul_skinny", &tiling, knobs[SPLIT]);
    return true;
}

/* The fewest parts that keep enough loads in flight, while each still has a few steps. */
static int32_t split_to_fill(const hn_product *product, const hone_device_info *device,
                             const int32_t *knobs)
{
    double items = (double)hn_product_tiles(product, product->m, 4 * knobs[ACROSS]) * knobs[GROUP];
    int64_t steps = product->k / (knobs[GROUP] / knobs[ACROSS] * knobs[DEPTH]);
    int32_t parts = 1;
    while (!product->members.count && parts < 128 && steps >= 8 * parts &&
           2 * items * parts < (double)ITEMS_PER_UNIT * device->compute_units)
        parts *= 2;
    return parts;
}

static bool suggest(void *user, const hone_problem *problem, const hone_device_info *device,
                    int32_t rank, int32_t *knobs)
{
    static const int32_t along_k[][SPLIT] = {{1, 128, 8}, {1, 256, 16}, {2, 128, 8}, {1, 64, 8}};
    static const int32_t along_n[][SPLIT] = {{4, 256, 16}, {4, 512, 16}, {16, 256, 8}, {8, 128, 8}};
    hn_product product;
    if (rank >= 4 || !hn_product_analyse_skinny(problem, &product))
        return false;
    const int32_t *start = product.b.layout == MATRIX_ROW_MAJOR ? along_n[rank] : along_k[rank];
    knobs[ACROSS] = start[ACROSS];
    knobs[GROUP] = start[GROUP];
    knobs[DEPTH] = start[DEPTH];
    if (knobs[ACROSS] == 4 && hn_product_tiles(&product, product.m, 16) < device->compute_units / 2)
        knobs[ACROSS] = 2;
    while (knobs[ACROSS] < 32 && knobs[GROUP] / knobs[ACROSS] * knobs[DEPTH] > product.k)
        knobs[ACROSS] *= 2;
    knobs[SPLIT] = split_to_fill(&product, device, knobs);
    return true;
}

const hone_variant hn_product_skinny = {
    .size = sizeof(hone_variant),
    .name = "skinny",
    .source = hn_cl_engines_contraction_skinny,
    .knobs = knob_list,
    .describe = describe,
    .suggest = suggest,
};
