/* The variant for any GPU, and for f32 on those with tensor cores: cl/ops/attention/tiled.cl. */
#include "../common/launch.h"
#include "../common/sizes.h"
#include "tiling.h"

#include <string.h>

extern const char hn_cl_ops_attention_tiled[];

enum { GROUP, LANES, ITEM_ROWS, ITEM_KEYS, KNOB_COUNT };
enum { CHUNK = 32 };                               /* columns of the keys in a stage */
enum { FEW_VALUES = 16 };                          /* of a tile, for each work-item */
enum { MOST_SUMS = 128, MOST_STAGED_FLOATS = 32 }; /* in each work-item's registers */

static const hone_knob knob_list[] = {
    HONE_KNOB("GROUP", 128, 64, 128, 256),
    HONE_KNOB("LANES", 16, 8, 16),
    HONE_KNOB("ITEM_ROWS", 4, 2, 4, 8),
    HONE_KNOB("ITEM_KEYS", 4, 2, 4, 8),
    HONE_END,
};

typedef struct tile_sizes {
    int32_t rows, keys, depth, value_depth, stage_keys;
} tile_sizes;

static int32_t round_up(int32_t value, int32_t multiple)
{
    return (int32_t)hone_ceil_div(value, multiple) * multiple;
}

static tile_sizes sizes_of(const hn_attention_shape *shape, const int32_t *knobs)
{
    tile_sizes sizes = {
        .rows = knobs[GROUP] / knobs[LANES] * knobs[ITEM_ROWS],
        .keys = knobs[LANES] * knobs[ITEM_KEYS],
        .depth = round_up(hn_attention_padded(shape->depth), CHUNK),
        .value_depth = round_up(hn_attention_padded(shape->value_depth), 4 * knobs[LANES]),
    };
    sizes.stage_keys = sizes.keys;
    while (sizes.stage_keys * sizes.value_depth > sizes.keys * CHUNK)
        sizes.stage_keys /= 2;
    return sizes;
}

static int64_t local_bytes(tile_sizes sizes, const int32_t *knobs)
{
    return (int64_t)sizeof(float) *
           (sizes.rows * (sizes.depth + 4 + sizes.keys + 4 + knobs[LANES]) +
            sizes.keys * (CHUNK + 4));
}

/* On a device with few registers. Wide heads and small blocks spill with any tile that takes them.
 */
static bool spills_needlessly(const hn_attention_shape *shape, tile_sizes sizes,
                              const int32_t *knobs)
{
    const bool has_choice = hn_max(sizes.depth, sizes.value_depth) <= 128 && shape->block % 32 == 0;
    return knobs[ITEM_ROWS] > 2 ||
           (has_choice && sizes.keys * sizes.value_depth > FEW_VALUES * knobs[GROUP]);
}

/* Why the knobs do not suit the problem or the device, or NULL. */
static const char *refusal(const hn_attention_shape *shape, const hone_device_info *device,
                           const int32_t *knobs)
{
    tile_sizes sizes = sizes_of(shape, knobs);
    int32_t item_columns = sizes.value_depth / knobs[LANES];
    int64_t sums = knobs[ITEM_ROWS] * (item_columns + hn_max(item_columns, knobs[ITEM_KEYS]));
    if (device->kind == HONE_DEVICE_CPU)
        return "for GPUs";
    if (shape->block % sizes.rows != 0)
        return "the tile of queries does not divide the block";
    if (knobs[GROUP] > hn_fit_group(device, knobs[GROUP]) ||
        local_bytes(sizes, knobs) > device->declared_local_bytes)
        return "the tiles do not fit the device";
    if (hn_has_few_registers(device) && spills_needlessly(shape, sizes, knobs))
        return "the tiles do not fit in so few registers";
    if (sums > MOST_SUMS || sizes.keys * CHUNK > MOST_STAGED_FLOATS * knobs[GROUP])
        return "the tiles do not fit in registers";
    if (sizes.keys * CHUNK / 4 < knobs[GROUP])
        return "part of the group would have nothing to load";
    return sizes.stage_keys < 4 ? "the stage is too small for the values" : NULL;
}

static void define_alignment(hone_recipe *recipe, const char *name, const hone_tensor *tensor)
{
    hone_define(recipe, name, hn_attention_layout_of(tensor) == HN_LAYOUT_ROWS);
}

static bool describe(void *user, const hone_problem *problem, const int32_t *knobs,
                     hone_recipe *recipe)
{
    hn_attention attention = hn_attention_of(problem);
    const char *reason = refusal(&attention.shape, hone_recipe_device(recipe), knobs);
    if (reason)
        return hone_refuse(recipe, reason);
    const tile_sizes sizes = sizes_of(&attention.shape, knobs);
    hn_attention_order order;
    if (!hn_attention_make_order(recipe, &attention, 1, sizes.rows, &order))
        return false;

    hone_tensor summary;
    hn_attention_summarise(recipe, &attention, 1, sizes.rows, sizes.keys, &summary);
    hn_attention_define(recipe, &attention);
    hone_define(recipe, "FEW_REGISTERS", hn_has_few_registers(hone_recipe_device(recipe)));
    hone_define(recipe, "CHUNK", CHUNK);
    hone_define(recipe, "DEPTH", sizes.depth);
    hone_define(recipe, "VALUE_DEPTH", sizes.value_depth);
    hone_define(recipe, "STAGE_KEYS", sizes.stage_keys);
    define_alignment(recipe, "Q_ALIGNED", attention.q);
    define_alignment(recipe, "K_ALIGNED", attention.k);
    define_alignment(recipe, "V_ALIGNED", attention.v);
    define_alignment(recipe, "Y_ALIGNED", attention.y);
    hone_launch_1d(recipe, "attention_tiled", (int64_t)order.units * knobs[GROUP], knobs[GROUP]);
    hn_attention_arguments(recipe, &attention);
    hone_arg_raw(recipe, &order, sizeof order);
    return true;
}

/* From the largest to ones that fit 32 KiB of local memory at any head size, and then
 * those for devices with few registers, or wide waves. */
static const int32_t presets[][KNOB_COUNT] = {
    {128, 8, 4, 8},  {128, 16, 8, 4}, {128, 16, 4, 8}, {128, 16, 4, 4},
    {128, 16, 4, 2}, {128, 16, 2, 4}, {64, 16, 4, 2},  {64, 16, 2, 4},
    {256, 16, 2, 4}, {256, 16, 2, 2}, {128, 16, 2, 2}, {64, 16, 2, 2},
};
enum { LARGE_PRESETS = 3, USUAL_PRESETS = 8 };
enum { PRESET_COUNT = sizeof presets / sizeof presets[0] };

/* Large tiles reuse more, but are worth it only if there is one for every compute unit. */
static bool fills_device(const hn_attention_shape *shape, const hone_device_info *device,
                         const int32_t *knobs)
{
    enum { SMALL_TILE = 32 };
    int32_t rows = sizes_of(shape, knobs).rows;
    double tiles = (double)shape->batches * shape->heads * shape->queries / rows;
    return rows <= SMALL_TILE || (rows <= shape->queries && tiles >= device->compute_units);
}

static bool suggest(void *user, const hone_problem *problem, const hone_device_info *device,
                    int32_t rank, int32_t *knobs)
{
    const hn_attention_shape shape = hn_attention_of(problem).shape;
    const bool is_large = hn_holds_large_tiles(device);
    /* Those that would leave the device short of waves come in a second round. */
    for (int round = 0; round < 2; round++) {
        for (int at = is_large ? 0 : LARGE_PRESETS; at < (is_large ? USUAL_PRESETS : PRESET_COUNT);
             at++) {
            const int32_t *preset = presets[at];
            if (hn_leaves_two_waves(device, local_bytes(sizes_of(&shape, preset), preset),
                                    preset[GROUP]) == round ||
                refusal(&shape, device, preset) || !fills_device(&shape, device, preset) ||
                rank-- > 0)
                continue;
            memcpy(knobs, preset, sizeof presets[at]);
            return true;
        }
    }
    return false;
}

const hone_variant hn_attention_tiled = {
    .size = sizeof(hone_variant),
    .name = "tiled",
    .source = hn_cl_ops_attention_tiled,
    .knobs = knob_list,
    .describe = describe,
    .suggest = suggest,
};
