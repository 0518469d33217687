/* Half-precision products on a matrix unit, as the variants `mma` and `matrix`: see tensor/mma.cl.
 */
#include "ops/common/matrix_unit.h"
#include "pack.h"
#include "tiling.h"

#include <string.h>

extern const char hn_cl_engines_contraction_tensor_mma[];

enum { TILE_M, TILE_N, TILE_K, WARPS_M, WARPS_N, STAGES, SPLIT, DIRECT };
enum { FRAGMENT = 16, MOST_ITEMS = 256, ARRAY_REGISTERS = 208, BAND_ROWS = 1024 };

static const hone_knob knob_list[] = {
    [TILE_M] = HONE_KNOB("TILE_M", 64, 16, 32, 64, 128, 256),
    [TILE_N] = HONE_KNOB("TILE_N", 64, 32, 64, 128, 256),
    [TILE_K] = HONE_KNOB("TILE_K", 32, 32, 64),
    [WARPS_M] = HONE_KNOB("WARPS_M", 2, 1, 2, 4),
    [WARPS_N] = HONE_KNOB("WARPS_N", 2, 1, 2, 4),
    [STAGES] = HONE_KNOB("STAGES", 3, 2, 3, 4, 6, 8),
    [SPLIT] = HONE_HOST_KNOB("SPLIT", 1, 1, 2, 4, 8, 16, 32),
    [DIRECT] = TENSOR_DIRECT_KNOB,
    HONE_END,
};

static int64_t stage_bytes(const int32_t *knobs)
{
    return TENSOR_ELEMENT_BYTES * (knobs[TILE_M] + knobs[TILE_N]) * knobs[TILE_K];
}

static int32_t group_items(const int32_t *knobs, const hone_device_info *device)
{
    return hn_matrix_lanes(device) * knobs[WARPS_M] * knobs[WARPS_N];
}

static int32_t item_sums(const int32_t *knobs, const hone_device_info *device)
{
    return knobs[TILE_M] * knobs[TILE_N] / group_items(knobs, device);
}

/* Without asynchronous copies: the sums, the operands and a slice. */
static int64_t held_registers(const int32_t *knobs, const hone_device_info *device)
{
    int32_t operands = (knobs[TILE_M] / knobs[WARPS_M] + knobs[TILE_N] / knobs[WARPS_N]) / FRAGMENT;
    return item_sums(knobs, device) + operands * hn_operand_words(device) +
           stage_bytes(knobs) / 4 / group_items(knobs, device);
}

static const char *knob_refusal(const int32_t *knobs, const hone_device_info *device)
{
    int32_t warp_m = knobs[TILE_M] / knobs[WARPS_M];
    int32_t warp_n = knobs[TILE_N] / knobs[WARPS_N];
    int32_t warps = knobs[WARPS_M] * knobs[WARPS_N];
    int64_t ring_bytes = knobs[STAGES] * stage_bytes(knobs);
    if (warp_m < FRAGMENT || warp_n < FRAGMENT || 2 * warp_n < hn_matrix_lanes(device))
        return "a warp's share is smaller than one fragment, or has too little for each lane";
    if (warp_m > 64 || warp_n > 64 || group_items(knobs, device) > MOST_ITEMS)
        return "the sums would not fit in registers";
    if (group_items(knobs, device) < 32)
        return "the group is too small to copy a line at once";
    if (!hn_has_mma(device) &&
        (knobs[STAGES] > 2 || held_registers(knobs, device) > ARRAY_REGISTERS))
        return "without asynchronous copies there are two stages, and a slice must fit in "
               "registers";
    if (ring_bytes > device->declared_local_bytes)
        return "the stages do not fit in local memory";
    if (ring_bytes < warps * FRAGMENT * warp_n * TENSOR_ELEMENT_BYTES)
        return "the epilogue's strips do not fit in the stages";
    return NULL;
}

static bool describe(void *is_matrix, const hone_problem *problem, const int32_t *knobs,
                     hone_recipe *recipe)
{
    const hone_device_info *device = hone_recipe_device(recipe);
    hn_product product;
    hn_product_analyse(problem, &product);
    const char *refusal = hn_unit_refusal(device, is_matrix != NULL, hn_tensor_type(&product));
    if (refusal || (refusal = hn_tensor_refusal(&product)) ||
        (refusal = knob_refusal(knobs, device)))
        return hone_refuse(recipe, refusal);
    if (!hn_product_can_tile(recipe, &product, knobs[TILE_M], knobs[TILE_N], knobs[SPLIT]))
        return false;

    hn_packed packed;
    if (!hn_pack_operands(recipe, &product, MATRIX_WHOLE_VECTORS, knobs[DIRECT], &packed))
        return false;
    int64_t items = group_items(knobs, device);
    if (packed.gathers && items < knobs[TILE_K])
        return hone_refuse(recipe, "the group must gather eight windows at once");
    hn_define_matrix_unit(recipe);
    hn_split split = hn_product_split(recipe, &product, knobs[SPLIT], knobs[TILE_K]);
    hn_tiles tiles = {knobs[TILE_M], knobs[TILE_N], knobs[TILE_K], BAND_ROWS};
    int64_t groups = hn_product_tiles(&product, tiles.m, tiles.n);
    hone_launch_2d(recipe, "matmul_mma", groups * items, split.parts, items, 1);
    hn_tensor_arguments(recipe, &product, tiles, &split);
    hn_product_finish(recipe, &product, &split);
    return true;
}

/* From the largest tile, which moves the fewest bytes, to the smallest. */
static const int32_t shapes[][SPLIT] = {
    {128, 256, 64, 2, 4, 3}, {128, 128, 64, 2, 2, 3}, {128, 64, 64, 2, 2, 4}, {64, 64, 64, 2, 2, 6},
    {32, 64, 64, 2, 2, 6},   {32, 32, 64, 2, 2, 8},   {16, 32, 64, 1, 2, 8},
};
/* For a y of few columns, where tall tiles read b the fewest times. */
static const int32_t tall_shape[SPLIT] = {256, 32, 32, 4, 1, 4};
enum { SHAPES = sizeof shapes / sizeof shapes[0], DEEP_K = 1024, FEW_SUMS = 64, FEW_ITEMS = 64 };

/* Whether most of the device gets a tile, and most of a tile is inside y. */
static bool fills_device(const hn_product *product, const int32_t *shape, int32_t units)
{
    return 4 * hn_product_tiles(product, shape[TILE_M], shape[TILE_N]) >= 3 * (int64_t)units &&
           shape[TILE_M] < 2 * product->m && shape[TILE_N] < 2 * product->n;
}

static void fit_local_memory(int32_t *knobs, const hone_device_info *device)
{
    if (3 * stage_bytes(knobs) > device->declared_local_bytes)
        knobs[TILE_K] = 32;
    while (knobs[STAGES] > 2 && knobs[STAGES] * stage_bytes(knobs) > device->declared_local_bytes)
        knobs[STAGES] -= knobs[STAGES] > 4 ? 2 : 1;
}

static void split_to_fill(const hn_product *product, int32_t units, int32_t *knobs)
{
    int64_t tiles = hn_product_tiles(product, knobs[TILE_M], knobs[TILE_N]);
    while (knobs[SPLIT] < 32 && tiles <= units / (2 * knobs[SPLIT]) &&
           product->k >= 2 * knobs[SPLIT] * DEEP_K)
        knobs[SPLIT] *= 2;
}

/* The largest tile that fills the device, and then its neighbours. */
static bool suggest(void *user, const hone_problem *problem, const hone_device_info *device,
                    int32_t rank, int32_t *knobs)
{
    hn_product product;
    hn_product_analyse(problem, &product);
    if (rank > 2 || hn_tensor_refusal(&product))
        return false;
    /* The largest tile needs three stages of half its depth, which 48 KiB cannot hold. */
    int best = 3 * stage_bytes(shapes[0]) / 2 <= device->declared_local_bytes ? 0 : 1;
    while (best < SHAPES - 1 && !fills_device(&product, shapes[best], device->compute_units))
        best++;
    int chosen = rank == 0 ? best : rank == 1 ? best + 1 : best - 1;
    chosen = chosen < 0 ? 2 : chosen == SHAPES ? SHAPES - 3 : chosen;
    bool is_tall =
        rank == 0 && product.n <= tall_shape[TILE_N] &&
        hn_product_tiles(&product, tall_shape[TILE_M], product.n) > device->compute_units &&
        product.m >= tall_shape[TILE_M];
    for (int knob = 0; knob < SPLIT; knob++)
        knobs[knob] = is_tall ? tall_shape[knob] : shapes[chosen][knob];
    knobs[DIRECT] = product.windowing.axes > 0;
    fit_local_memory(knobs, device);
    split_to_fill(&product, device->compute_units, knobs);
    return true;
}

const hone_variant hn_product_mma = {
    .size = sizeof(hone_variant),
    .name = "mma",
    .source = hn_cl_engines_contraction_tensor_mma,
    .knobs = knob_list,
    .describe = describe,
    .suggest = suggest,
};

/* More warps share a tile until each lane has few sums, so that several groups fit on a unit. */
static void share_out(const hone_device_info *device, int32_t *knobs)
{
    for (int turn = 0; turn < 2; turn++) {
        int warps = turn == 0 && knobs[TILE_M] > 2 * FRAGMENT ? WARPS_M : WARPS_N;
        int32_t items = group_items(knobs, device);
        if ((item_sums(knobs, device) > FEW_SUMS || items < FEW_ITEMS) && knobs[warps] < 4 &&
            2 * items <= MOST_ITEMS)
            knobs[warps] *= 2;
    }
}

/* By AMD's and Intel's compilers. */
static bool would_spill(const hn_product *product, const hone_device_info *device,
                        const int32_t *knobs)
{
    bool has_extras = product->c.tensor || product->epilogue;
    if (item_sums(knobs, device) > FEW_SUMS || group_items(knobs, device) < FEW_ITEMS)
        return true;
    if (hn_has_dpas(device))
        return has_extras && knobs[TILE_M] > FRAGMENT * knobs[WARPS_M];
    return device->matrix_unit == HONE_MATRIX_WMMA_11 &&
           (!hn_lines_of_a(product).along_k || product->y.alignment != MATRIX_WHOLE_VECTORS) &&
           item_sums(knobs, device) == FEW_SUMS;
}

/* Two tiles, from the largest that fills the device. */
static bool suggest_matrix(void *user, const hone_problem *problem, const hone_device_info *device,
                           int32_t rank, int32_t *knobs)
{
    static const int32_t choices[][SPLIT] = {{128, 128, 32, 2, 2, 2},
                                             {128, 64, 32, 2, 2, 2},
                                             {64, 64, 32, 2, 2, 2},
                                             {32, 64, 32, 2, 2, 2},
                                             {16, 128, 32, 1, 4, 2}};
    enum { CHOICES = sizeof choices / sizeof choices[0], GUESSES = 2 };
    hn_product product;
    hn_product_analyse(problem, &product);
    for (int i = 0; i < CHOICES && rank < GUESSES && !hn_tensor_refusal(&product); i++) {
        memcpy(knobs, choices[i], sizeof choices[i]);
        share_out(device, knobs);
        if ((i < CHOICES - GUESSES && !fills_device(&product, knobs, device->compute_units)) ||
            would_spill(&product, device, knobs) || knob_refusal(knobs, device) || rank-- > 0)
            continue;
        /* Weights that few tiles read are not worth a decoded copy. */
        knobs[DIRECT] =
            product.windowing.axes > 0 ||
            (product.format && (product.experts.tensor || product.m <= 2 * knobs[TILE_M]));
        split_to_fill(&product, device->compute_units, knobs);
        return true;
    }
    return false;
}

const hone_variant hn_product_matrix = {
    .size = sizeof(hone_variant),
    .name = "matrix",
    .source = hn_cl_engines_contraction_tensor_mma,
    .knobs = knob_list,
    .describe = describe,
    .suggest = suggest_matrix,
    .user = "matrix",
};
