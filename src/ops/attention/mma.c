/* The variants built on cl/ops/attention/mma.cl: `mma`, and `mma_split`, which also divides the
 * keys among groups when there are too few queries to fill the device. */
#include "tiling.h"

#include "problem/builtin.h"

#include <string.h>

extern const char hn_cl_ops_attention_mma[];

enum {
    ARRAY_REGISTERS = 208, /* of 255: the rest hold addresses and operands in flight */
    MAX_SPLIT_ROWS = 64,
    SPLIT_WARPS = 4,
};

/* The kernel's knobs. Each variant fixes some of them. */
typedef struct tiling {
    int32_t warps, strips, key_tile, stages, query_registers, slices;
} tiling;

static int32_t tile_bytes(const hone_tensor *tensor, int32_t keys)
{
    const int32_t depth = hn_attention_padded((int32_t)tensor->shape[HN_AXIS_COLUMN]);
    if (hn_attention_layout_of(tensor) == HN_LAYOUT_TRANSPOSED)
        return 2 * depth * (keys + 8);
    return 2 * keys * (depth + 8);
}

static int32_t tile_rows(tiling tiles)
{
    return 16 * tiles.strips * tiles.warps / tiles.slices;
}

static int32_t heads_in_pack(const hn_attention *attention)
{
    return attention->blocks ? 1 : attention->shape.group;
}

static int64_t rows_in_pack(const hn_attention *attention)
{
    return (int64_t)attention->shape.queries * heads_in_pack(attention);
}

static const char *refusal(const hn_attention *attention, const hone_device_info *device,
                           tiling tiles)
{
    if (device->matrix_unit != HONE_MATRIX_MMA && device->matrix_unit != HONE_MATRIX_WGMMA)
        return "it needs the matrix unit of NVIDIA's compute capability 8.0";

    const int32_t depth = hn_attention_padded(attention->shape.depth);
    const int32_t value_depth = hn_attention_padded(attention->shape.value_depth);
    const int32_t query_registers = tiles.query_registers ? depth / 4 : 0;
    if (tiles.strips * (value_depth / 2 + tiles.key_tile / 2 + query_registers) > ARRAY_REGISTERS)
        return "the registers would spill";

    const int32_t keys = tiles.key_tile * tiles.slices;
    const int32_t stage_bytes = tile_bytes(attention->k, keys) + tile_bytes(attention->v, keys);
    const int32_t query_bytes = tiles.query_registers ? 0 : 2 * tile_rows(tiles) * depth;
    if (query_bytes + tiles.stages * stage_bytes >= device->declared_local_bytes)
        return "the tiles do not fit in local memory";

    const bool transposed = hn_attention_layout_of(attention->k) == HN_LAYOUT_TRANSPOSED ||
                            hn_attention_layout_of(attention->v) == HN_LAYOUT_TRANSPOSED;
    if (transposed && attention->shape.block % 8 != 0)
        return "blocks of a transposed tensor would start unaligned";
    return hn_attention_strip_refusal(attention, tile_rows(tiles));
}

static bool prepare(hone_recipe *recipe, const hn_attention *attention, tiling tiles,
                    hn_attention_order *order)
{
    const char *reason = refusal(attention, hone_recipe_device(recipe), tiles);
    if (reason)
        return hone_refuse(recipe, reason);
    hone_define(recipe, "Q_VECTORS", hn_attention_layout_of(attention->q) == HN_LAYOUT_ROWS);
    hone_define(recipe, "K_LAYOUT", hn_attention_layout_of(attention->k));
    hone_define(recipe, "V_LAYOUT", hn_attention_layout_of(attention->v));
    return hn_attention_make_order(recipe, attention, heads_in_pack(attention), tile_rows(tiles),
                                   order);
}

/* The caller adds the shares and the counters. */
static void launch_tiles(hone_recipe *recipe, const hn_attention *attention, tiling tiles,
                         const hn_attention_order *order, int64_t parts)
{
    const int64_t items = (int64_t)tiles.warps * hone_recipe_device(recipe)->subgroup_size;
    hone_launch_2d(recipe, "attention_mma", order->units * items, parts, items, 1);
    hn_attention_arguments(recipe, attention);
    hone_arg_raw(recipe, order, sizeof *order);
}

/* ---- mma ---- */

enum { WARPS, STRIPS, KEY_TILE, STAGES, QUERY_REGISTERS, WHOLE_KNOBS };

static const hone_knob whole_knobs[] = {
    HONE_KNOB("WARPS", 4, 1, 2, 4, 8),          HONE_KNOB("STRIPS", 1, 1, 2),
    HONE_KNOB("KEY_TILE", 64, 16, 32, 64, 128), HONE_KNOB("STAGES", 1, 1, 2, 3),
    HONE_KNOB("QUERY_REGISTERS", 1, 0, 1),      HONE_END,
};

static tiling whole_tiling(const int32_t *knobs)
{
    return (tiling){knobs[WARPS],  knobs[STRIPS],          knobs[KEY_TILE],
                    knobs[STAGES], knobs[QUERY_REGISTERS], 1};
}

static bool describe_whole(void *user, const hone_problem *problem, const int32_t *knobs,
                           hone_recipe *recipe)
{
    const hn_attention attention = hn_attention_of(problem);
    hn_attention_order order = {0};
    if (!prepare(recipe, &attention, whole_tiling(knobs), &order))
        return false;
    hn_attention_define_strip(recipe, &attention, false);
    launch_tiles(recipe, &attention, whole_tiling(knobs), &order, 1);
    hone_arg_tensor(recipe, NULL);
    hone_arg_tensor(recipe, NULL);
    return true;
}

/* Tall tiles pay only when they are filled, when there are enough for every multiprocessor, and
 * when long rows make local memory the limit. */
static bool suits(const hn_attention *attention, const hone_device_info *device, tiling tiles)
{
    const hn_attention_shape *shape = &attention->shape;
    const int64_t rows = tile_rows(tiles);
    const int64_t all_rows = (int64_t)shape->batches * shape->heads * shape->queries;
    if (rows > 16 && rows >= 2 * rows_in_pack(attention))
        return false;
    if (rows > 64 && (all_rows < 2 * rows * device->compute_units || shape->depth <= 64))
        return false;
    return refusal(attention, device, tiles) == NULL;
}

static bool suggest_whole(void *user, const hone_problem *problem, const hone_device_info *device,
                          int32_t rank, int32_t *knobs)
{
    static const int32_t choices[][WHOLE_KNOBS] = {
        {4, 2, 64, 1, 0}, {4, 1, 64, 2, 1}, {4, 1, 64, 1, 1}, {4, 1, 64, 1, 0},
        {4, 1, 32, 1, 1}, {2, 1, 32, 2, 1}, {1, 1, 32, 2, 1}, {1, 1, 16, 1, 1},
    };
    const hn_attention attention = hn_attention_of(problem);
    for (size_t i = 0; i < sizeof choices / sizeof choices[0]; i++)
        if (suits(&attention, device, whole_tiling(choices[i])) && rank-- == 0) {
            memcpy(knobs, choices[i], sizeof choices[i]);
            return true;
        }
    return false;
}

const hone_variant hn_attention_mma = {
    .size = sizeof(hone_variant),
    .name = "mma",
    .source = hn_cl_ops_attention_mma,
    .knobs = whole_knobs,
    .describe = describe_whole,
    .suggest = suggest_whole,
};

/* ---- mma_split ---- */

enum { SLICES, SPLIT_KEY_TILE, SPLIT_STAGES, GROUPS_PER_UNIT, FUSED };

static const hone_knob split_knobs[] = {
    HONE_KNOB("SLICES", 1, 1, 2, 4),
    HONE_KNOB("KEY_TILE", 16, 16, 32, 64),
    HONE_KNOB("STAGES", 2, 1, 2, 3, 4),
    HONE_HOST_KNOB("GROUPS_PER_UNIT", 2, 1, 2, 4),
    HONE_KNOB("FUSED", 1, 0, 1),

    HONE_END,
};

static tiling split_tiling(const int32_t *knobs)
{
    return (tiling){SPLIT_WARPS, 1, knobs[SPLIT_KEY_TILE], knobs[SPLIT_STAGES], 1, knobs[SLICES]};
}

static bool describe_split(void *user, const hone_problem *problem, const int32_t *knobs,
                           hone_recipe *recipe)
{
    const hn_attention attention = hn_attention_of(problem);
    const tiling tiles = split_tiling(knobs);
    hn_attention_order order = {0};
    if (rows_in_pack(&attention) > MAX_SPLIT_ROWS || attention.shape.keys <= 128)
        return hone_refuse(recipe, "it is for a few queries and many keys");
    if (!prepare(recipe, &attention, tiles, &order))
        return false;
    const int32_t groups = knobs[GROUPS_PER_UNIT] * hone_recipe_device(recipe)->compute_units;
    if (order.units > 4 * groups)
        return hone_refuse(recipe, "the queries alone fill the device");

    const int64_t parts =
        hn_attention_count_parts(&attention, order.units, groups, 64 * tiles.slices);
    const hone_tensor shares = hn_attention_make_shares(recipe, &attention, parts * tiles.slices);
    const hone_tensor counters = knobs[FUSED] ? hn_counters(recipe, order.units) : (hone_tensor){0};
    hn_attention_define_strip(recipe, &attention, true);
    launch_tiles(recipe, &attention, tiles, &order, parts);
    hone_arg_tensor(recipe, &shares);
    hone_arg_tensor(recipe, knobs[FUSED] ? &counters : NULL);
    if (!knobs[FUSED])
        hn_attention_merge_shares(recipe, &attention, &shares);
    return true;
}

static bool suggest_split(void *user, const hone_problem *problem, const hone_device_info *device,
                          int32_t rank, int32_t *knobs)
{
    static const int32_t choices[][FUSED] = {
        {4, 32, 3, 1}, {4, 16, 3, 2}, {4, 32, 2, 1}, {2, 64, 3, 1}, {2, 32, 3, 2},
        {1, 64, 3, 2}, {2, 16, 2, 2}, {1, 32, 2, 2}, {1, 16, 2, 2},
    };
    const hn_attention attention = hn_attention_of(problem);
    for (size_t i = 0; i < sizeof choices / sizeof choices[0]; i++) {
        const tiling tiles = split_tiling(choices[i]);
        if (tile_rows(tiles) < rows_in_pack(&attention) || refusal(&attention, device, tiles) ||
            rank-- > 0)
            continue;
        memcpy(knobs, choices[i], sizeof choices[i]);
        /* One group merges many rows more slowly than a second launch does. */
        knobs[FUSED] = rows_in_pack(&attention) <= 16;
        return true;
    }
    return false;
}

const hone_variant hn_attention_mma_split = {
    .size = sizeof(hone_variant),
    .name = "mma_split",
    .source = hn_cl_ops_attention_mma,
    .knobs = split_knobs,
    .describe = describe_split,
    .suggest = suggest_split,
};
