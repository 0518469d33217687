/* The variants built on cl/attention/mma.cl: `mma`, and `mma_split`, which also divides the keys
 * among groups when there are too few queries to fill the device. */
#include "tiling.h"

#include <string.h>

extern const char hn_cl_attention_mma[];

enum {
    WARPS,
    STRIPS,
    KEY_TILE,
    STAGES,
    QUERY_REGISTERS,
    SHARED_KNOBS,
    GROUPS_PER_UNIT = SHARED_KNOBS
};

enum {
    ARRAY_REGISTERS = 208, /* of 255: the rest hold addresses and operands in flight */
    MAX_SPLIT_ROWS = 64,
};

static int32_t tile_bytes(const hone_tensor *tensor, int32_t keys)
{
    const int32_t depth = hn_attention_padded((int32_t)tensor->shape[HN_AXIS_COLUMN]);
    if (hn_attention_layout_of(tensor) == HN_LAYOUT_TRANSPOSED)
        return 2 * depth * (keys + 8);
    return 2 * keys * (depth + 8);
}

static int32_t tile_rows(const int32_t *knobs)
{
    return 16 * knobs[STRIPS] * knobs[WARPS];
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
                           const int32_t *knobs)
{
    if (device->nvidia_sm < 80)
        return "it needs compute capability 8.0";

    const int32_t depth = hn_attention_padded(attention->shape.depth);
    const int32_t value_depth = hn_attention_padded(attention->shape.value_depth);
    const int32_t query_registers = knobs[QUERY_REGISTERS] ? depth / 4 : 0;
    if (knobs[STRIPS] * (value_depth / 2 + knobs[KEY_TILE] / 2 + query_registers) > ARRAY_REGISTERS)
        return "the registers would spill";

    const int32_t query_bytes = knobs[QUERY_REGISTERS] ? 16 : 2 * tile_rows(knobs) * depth;
    const int32_t stage_bytes =
        tile_bytes(attention->k, knobs[KEY_TILE]) + tile_bytes(attention->v, knobs[KEY_TILE]);
    if (query_bytes + knobs[STAGES] * stage_bytes > device->declared_local_bytes)
        return "the tiles do not fit in local memory";

    const bool transposed = hn_attention_layout_of(attention->k) == HN_LAYOUT_TRANSPOSED ||
                            hn_attention_layout_of(attention->v) == HN_LAYOUT_TRANSPOSED;
    if (transposed && attention->shape.block % 8 != 0)
        return "blocks of a transposed tensor would start unaligned";
    return hn_attention_strip_refusal(attention, tile_rows(knobs));
}

/* With `shares`, the keys are divided into its second extent of parts. */
static void launch_tiles(hone_recipe *recipe, const hn_attention *attention, const int32_t *knobs,
                         const hn_attention_order *order, const hone_tensor *shares)
{
    const int64_t items = 32 * (int64_t)knobs[WARPS];
    hn_attention_define_strip(recipe, attention, shares != NULL);
    hone_define(recipe, "Q_VECTORS", hn_attention_layout_of(attention->q) == HN_LAYOUT_ROWS);
    hone_define(recipe, "K_LAYOUT", hn_attention_layout_of(attention->k));
    hone_define(recipe, "V_LAYOUT", hn_attention_layout_of(attention->v));

    hone_launch_2d(recipe, "attention_mma", order->units * items, shares ? shares->shape[1] : 1,
                   items, 1);
    hn_attention_arguments(recipe, attention);
    hone_arg_raw(recipe, order, sizeof *order);
    hone_arg_tensor(recipe, shares);
}

static bool prepare(hone_recipe *recipe, const hn_attention *attention, const int32_t *knobs,
                    hn_attention_order *order)
{
    const char *reason = refusal(attention, hone_recipe_device(recipe), knobs);
    if (reason)
        return hone_refuse(recipe, reason);
    return hn_attention_make_order(recipe, attention, heads_in_pack(attention), tile_rows(knobs),
                                   order);
}

/* ---- mma ---- */

static const hone_knob whole_knobs[] = {
    HONE_KNOB("WARPS", 4, 1, 2, 4, 8),          HONE_KNOB("STRIPS", 1, 1, 2),
    HONE_KNOB("KEY_TILE", 64, 16, 32, 64, 128), HONE_KNOB("STAGES", 1, 1, 2, 3),
    HONE_KNOB("QUERY_REGISTERS", 1, 0, 1),      HONE_END,
};

static bool describe_whole(void *user, const hone_problem *problem, const int32_t *knobs,
                           hone_recipe *recipe)
{
    (void)user;
    const hn_attention attention = hn_attention_of(problem);
    hn_attention_order order = {0};
    if (!prepare(recipe, &attention, knobs, &order))
        return false;
    launch_tiles(recipe, &attention, knobs, &order, NULL);
    return true;
}

/* Tall tiles pay only when they are filled, and when there are enough for every multiprocessor. */
static bool suits(const hn_attention *attention, const hone_device_info *device,
                  const int32_t *knobs)
{
    const int32_t rows = tile_rows(knobs);
    const int64_t all_rows =
        (int64_t)attention->shape.batches * attention->shape.heads * attention->shape.queries;
    if (rows > 16 && rows >= 2 * rows_in_pack(attention))
        return false;
    if (rows > 64 && all_rows < 2 * (int64_t)rows * device->compute_units)
        return false;
    return refusal(attention, device, knobs) == NULL;
}

static bool suggest_whole(void *user, const hone_problem *problem, const hone_device_info *device,
                          int32_t rank, int32_t *knobs)
{
    (void)user;
    static const int32_t choices[][SHARED_KNOBS] = {
        {4, 2, 64, 2, 1}, {4, 2, 64, 1, 0}, {4, 1, 64, 2, 1}, {4, 1, 64, 1, 1}, {4, 1, 64, 1, 0},
        {4, 1, 32, 1, 1}, {2, 1, 32, 2, 1}, {1, 1, 32, 2, 1}, {1, 1, 16, 1, 1},
    };
    const hn_attention attention = hn_attention_of(problem);
    for (size_t i = 0; i < sizeof choices / sizeof choices[0]; i++)
        if (suits(&attention, device, choices[i]) && rank-- == 0) {
            memcpy(knobs, choices[i], sizeof choices[i]);
            return true;
        }
    return false;
}

const hone_variant hn_attention_mma = {
    .size = sizeof(hone_variant),
    .name = "mma",
    .source = hn_cl_attention_mma,
    .knobs = whole_knobs,
    .describe = describe_whole,
    .suggest = suggest_whole,
};

/* ---- mma_split ---- */

static const hone_knob split_knobs[] = {
    HONE_KNOB("WARPS", 1, 1, 2, 4),
    HONE_KNOB("STRIPS", 1, 1),
    HONE_KNOB("KEY_TILE", 32, 16, 32, 64),
    HONE_KNOB("STAGES", 3, 2, 3, 4),
    HONE_KNOB("QUERY_REGISTERS", 1, 1),
    HONE_HOST_KNOB("GROUPS_PER_UNIT", 4, 1, 2, 3, 4, 6, 8, 12, 16),
    HONE_END,
};

static bool describe_split(void *user, const hone_problem *problem, const int32_t *knobs,
                           hone_recipe *recipe)
{
    (void)user;
    const hn_attention attention = hn_attention_of(problem);
    hn_attention_order order = {0};
    if (attention.blocks || rows_in_pack(&attention) > MAX_SPLIT_ROWS)
        return hone_refuse(recipe, "it is for a few dense queries");
    if (!prepare(recipe, &attention, knobs, &order))
        return false;
    const int32_t groups = knobs[GROUPS_PER_UNIT] * hone_recipe_device(recipe)->compute_units;
    const int64_t parts = hn_attention_count_parts(&attention, &order, groups, 64);
    if (parts < 2)
        return hone_refuse(recipe, "there is nothing to gain by dividing the keys");

    const hone_tensor shares = hn_attention_make_shares(recipe, &attention, parts);
    launch_tiles(recipe, &attention, knobs, &order, &shares);
    hn_attention_merge_shares(recipe, &attention, &shares);
    return true;
}

static bool suggest_split(void *user, const hone_problem *problem, const hone_device_info *device,
                          int32_t rank, int32_t *knobs)
{
    (void)user;
    (void)device;
    static const int32_t choices[][3] = {{32, 3, 4}, {16, 3, 8}, {32, 2, 4}, {16, 2, 4}};
    if (rank >= (int32_t)(sizeof choices / sizeof choices[0]))
        return false;

    const hn_attention attention = hn_attention_of(problem);
    const int64_t rows = rows_in_pack(&attention);
    knobs[WARPS] = rows <= 16 ? 1 : rows <= 32 ? 2 : 4;
    knobs[KEY_TILE] = choices[rank][0];
    knobs[STAGES] = choices[rank][1];
    knobs[GROUPS_PER_UNIT] = choices[rank][2];
    return true;
}

const hone_variant hn_attention_mma_split = {
    .size = sizeof(hone_variant),
    .name = "mma_split",
    .source = hn_cl_attention_mma,
    .knobs = split_knobs,
    .describe = describe_split,
    .suggest = suggest_split,
};
