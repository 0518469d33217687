/* The variants built on cl/ops/attention/mma.cl: `mma`, `matrix`, and `mma_split`, which also
 * divides the keys among groups when there are too few queries to fill the device. */
#include "tiling.h"

#include "ops/common/matrix_unit.h"
#include "ops/common/sizes.h"
#include "problem/builtin.h"

#include <string.h>

extern const char hn_cl_ops_attention_mma[];

enum {
    ARRAY_REGISTERS = 208, /* of 255: the rest hold addresses and operands in flight */
    MOST_LAUNCHES = 8,
    MAX_SPLIT_ROWS = 64,
    SPLIT_WARPS = 4,
    MOST_FUSED_SHARES = 256,
    WIDEST_HEAD = 256, /* whose queries, or whose sums, a warp can hold */
};

/* The kernel's knobs. Each variant fixes some of them. */
typedef struct tiling {
    int32_t warps, strips, key_tile, stages, query_registers, slices;
    bool is_matrix;
} tiling;

static int32_t tile_bytes(const hone_tensor *tensor, int32_t depth, int32_t keys)
{
    if (hn_attention_layout_of(tensor) == HN_LAYOUT_TRANSPOSED)
        return 2 * depth * (keys + 8);
    return 2 * keys * (depth + 8);
}

/* Wider values take several launches, each of which finds the weights anew. */
static int32_t columns_at_once(const hn_attention *attention, const hone_device_info *device)
{
    const int32_t columns = hn_attention_padded(attention->shape.value_depth);
    /* Intel's compiler keeps a lane's sums in registers only up to 64. */
    const int32_t widest = hn_has_dpas(device) ? 4 * hn_matrix_lanes(device) : WIDEST_HEAD;
    return hn_attention_padded((int32_t)hone_ceil_div(columns, hone_ceil_div(columns, widest)));
}

/* The problem for up to `count` columns of v and y, from `first` on. `views` is room for those two.
 */
static hn_attention some_columns(hn_attention attention, int32_t first, int32_t count,
                                 hone_tensor *views)
{
    if (attention.shape.value_depth <= count)
        return attention;
    attention.shape.value_depth = (int32_t)hn_min(count, attention.shape.value_depth - first);
    views[0] = hone_slice(attention.v, HN_AXIS_COLUMN, first, attention.shape.value_depth);
    views[1] = hone_slice(attention.y, HN_AXIS_COLUMN, first, attention.shape.value_depth);
    attention.v = &views[0];
    attention.y = &views[1];
    return attention;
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
    const char *reason = hn_unit_refusal(device, tiles.is_matrix, attention->k->dtype);
    if (reason)
        return reason;
    const int32_t lanes = hn_matrix_lanes(device), items = tiles.warps * lanes;
    if (items < 32 || items > device->max_group)
        return "the group is too small to copy a line at once, or too large for the device";

    const int32_t depth = hn_attention_padded(attention->shape.depth);
    const int32_t value_depth = columns_at_once(attention, device);
    if (attention->shape.value_depth > MOST_LAUNCHES * value_depth)
        return "the values are too wide";
    const int32_t query_words = tiles.strips * depth / 16 * hn_operand_words(device);
    if (tiles.strips * (value_depth + tiles.key_tile) * 16 / lanes +
            (tiles.query_registers ? query_words : 0) >
        ARRAY_REGISTERS)
        return "the registers would spill";

    const int32_t keys = tiles.key_tile * tiles.slices;
    const int32_t stage_bytes =
        tile_bytes(attention->k, depth, keys) + tile_bytes(attention->v, value_depth, keys);
    const int32_t query_bytes = tiles.query_registers ? 0 : 4 * query_words * items;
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
    hn_define_matrix_unit(recipe);
    hone_define(recipe, "K_LAYOUT", hn_attention_layout_of(attention->k));
    hone_define(recipe, "V_LAYOUT", hn_attention_layout_of(attention->v));
    return hn_attention_make_order(recipe, attention, heads_in_pack(attention), tile_rows(tiles),
                                   order);
}

/* With `parts` of 0, the keys are not split. */
static void launch_tiles(hone_recipe *recipe, const hn_attention *whole, tiling tiles,
                         const hn_attention_order *order, int64_t parts, bool fused)
{
    const hone_device_info *device = hone_recipe_device(recipe);
    const int64_t items = (int64_t)tiles.warps * hn_matrix_lanes(device);
    hn_attention widest = *whole;
    widest.shape.value_depth = columns_at_once(whole, device);
    hn_attention_define_strip(recipe, &widest, parts > 0);
    const hone_tensor shares = parts > 0
                                   ? hn_attention_make_shares(recipe, &widest, parts * tiles.slices)
                                   : (hone_tensor){0};
    const hone_tensor counters = fused ? hn_counters(recipe, order->units) : (hone_tensor){0};

    for (int32_t first = 0; first < whole->shape.value_depth; first += widest.shape.value_depth) {
        hone_tensor views[2];
        const hn_attention attention = some_columns(*whole, first, widest.shape.value_depth, views);
        hone_launch_2d(recipe, "attention_mma", order->units * items, hn_max(parts, 1), items, 1);
        hn_attention_arguments(recipe, &attention);
        hone_arg_raw(recipe, order, sizeof *order);
        hone_arg_tensor(recipe, parts > 0 ? &shares : NULL);
        hone_arg_tensor(recipe, fused ? &counters : NULL);
        if (parts > 0 && !fused)
            hn_attention_merge_shares(recipe, &attention, &shares);
    }
}

/* ---- mma and matrix ---- */

enum { WARPS, STRIPS, KEY_TILE, STAGES, QUERY_REGISTERS, WHOLE_KNOBS };

static const hone_knob whole_knobs[] = {
    HONE_KNOB("WARPS", 4, 1, 2, 4, 8),          HONE_KNOB("STRIPS", 1, 1, 2),
    HONE_KNOB("KEY_TILE", 64, 16, 32, 64, 128), HONE_KNOB("STAGES", 1, 1, 2, 3),
    HONE_KNOB("QUERY_REGISTERS", 1, 0, 1),      HONE_END,
};

static tiling whole_tiling(const int32_t *knobs, bool is_matrix)
{
    return (tiling){knobs[WARPS],  knobs[STRIPS],          knobs[KEY_TILE],
                    knobs[STAGES], knobs[QUERY_REGISTERS], 1,
                    is_matrix};
}

static bool describe_whole(void *is_matrix, const hone_problem *problem, const int32_t *knobs,
                           hone_recipe *recipe)
{
    hn_attention attention = hn_attention_of(problem);
    const tiling tiles = whole_tiling(knobs, is_matrix != NULL);
    hn_attention_order order = {0};
    if (!prepare(recipe, &attention, tiles, &order))
        return false;
    hone_tensor summary;
    hn_attention_summarise(recipe, &attention, heads_in_pack(&attention), tile_rows(tiles),
                           tiles.key_tile, &summary);
    launch_tiles(recipe, &attention, tiles, &order, 0, false);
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
        {4, 2, 64, 1, 0}, {4, 1, 64, 2, 1}, {4, 1, 64, 1, 1}, {4, 1, 64, 1, 0}, {4, 1, 32, 1, 1},
        {2, 1, 32, 2, 1}, {1, 1, 32, 2, 1}, {1, 1, 16, 1, 1}, {4, 1, 32, 2, 0}, {1, 1, 16, 1, 0},
    };
    const hn_attention attention = hn_attention_of(problem);
    for (size_t i = 0; i < sizeof choices / sizeof choices[0]; i++)
        if (suits(&attention, device, whole_tiling(choices[i], false)) && rank-- == 0) {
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

static const hone_knob matrix_knobs[] = {
    HONE_KNOB("WARPS", 4, 1, 2, 4, 8),     HONE_KNOB("STRIPS", 1, 1, 2),
    HONE_KNOB("KEY_TILE", 16, 16, 32, 64), HONE_KNOB("STAGES", 2, 1, 2),
    HONE_KNOB("QUERY_REGISTERS", 0, 0, 1), HONE_END,
};

/* With one stage, Intel's compiler would keep the address of every load in a register. */
static bool suggest_matrix(void *user, const hone_problem *problem, const hone_device_info *device,
                           int32_t rank, int32_t *knobs)
{
    static const int32_t choices[][WHOLE_KNOBS] = {
        {4, 1, 64, 1, 1}, {4, 1, 32, 1, 1}, {4, 1, 32, 1, 0}, {8, 1, 16, 2, 0},
        {4, 1, 16, 2, 0}, {4, 1, 16, 1, 0}, {2, 1, 16, 1, 0},
    };
    enum {
        CHOICES = sizeof choices / sizeof choices[0],
        FOR_WMMA_11 = 2,
        FOR_DPAS = 3,
        SMALL_HEAD = 64
    };
    const hn_attention attention = hn_attention_of(problem);
    const bool is_large = hn_max(attention.shape.depth, attention.shape.value_depth) > SMALL_HEAD;
    const int first = hn_has_dpas(device)                          ? FOR_DPAS
                      : device->matrix_unit == HONE_MATRIX_WMMA_11 ? FOR_WMMA_11
                                                                   : is_large;
    for (int i = first; i < CHOICES && rank == 0; i++)
        if (!refusal(&attention, device, whole_tiling(choices[i], true))) {
            memcpy(knobs, choices[i], sizeof choices[i]);
            return true;
        }
    return false;
}

const hone_variant hn_attention_matrix = {
    .size = sizeof(hone_variant),
    .name = "matrix",
    .source = hn_cl_ops_attention_mma,
    .knobs = matrix_knobs,
    .describe = describe_whole,
    .suggest = suggest_matrix,
    .user = "matrix",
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

static tiling split_tiling(const hn_attention *attention, const int32_t *knobs)
{
    return (tiling){SPLIT_WARPS,
                    1,
                    knobs[SPLIT_KEY_TILE],
                    knobs[SPLIT_STAGES],
                    attention->shape.depth <= WIDEST_HEAD,
                    knobs[SLICES],
                    false};
}

static bool describe_split(void *user, const hone_problem *problem, const int32_t *knobs,
                           hone_recipe *recipe)
{
    const hn_attention attention = hn_attention_of(problem);
    const tiling tiles = split_tiling(&attention, knobs);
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
    launch_tiles(recipe, &attention, tiles, &order, parts, knobs[FUSED]);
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
        const tiling tiles = split_tiling(&attention, choices[i]);
        if (tile_rows(tiles) < rows_in_pack(&attention) || refusal(&attention, device, tiles) ||
            rank-- > 0)
            continue;
        memcpy(knobs, choices[i], sizeof choices[i]);
        /* One group merges many shares more slowly than a second launch does. */
        const int64_t packs =
            (int64_t)attention.shape.batches * attention.shape.heads / attention.shape.group;
        const int64_t parts = hn_attention_count_parts(
            &attention, hn_max(packs, 1), knobs[GROUPS_PER_UNIT] * device->compute_units,
            64 * tiles.slices);
        knobs[FUSED] = rows_in_pack(&attention) <= 16 &&
                       rows_in_pack(&attention) * parts * tiles.slices <= MOST_FUSED_SHARES;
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
