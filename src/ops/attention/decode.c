/* The variant for a few rows on tensor cores: cl/ops/attention/decode.cl. */
#include "tiling.h"

#include "ops/common/matrix_unit.h"
#include "ops/common/sizes.h"
#include "problem/builtin.h"

#include <string.h>

extern const char hn_cl_ops_attention_decode[];

enum { WARPS, KEY_TILE, PART_KEYS };
enum {
    LANES = 32,
    MOST_ROWS = 8,
    GROUP_REGISTERS = 64 * 1024,
    OTHER_REGISTERS = 56,
    PARTS_AT_ONCE = 16,             /* that a merge reads together */
    BYTES_WORTH_A_MERGE = 128 << 10 /* a group takes as long to read these */
};

static const hone_knob knob_list[] = {
    [WARPS] = HONE_KNOB("WARPS", 4, 4, 8, 16),
    [KEY_TILE] = HONE_KNOB("KEY_TILE", 16, 16, 32, 64),
    [PART_KEYS] = HONE_HOST_KNOB("PART_KEYS", 256, 64, 128, 256, 512, 1024, 2048),
    HONE_END,
};

static int64_t count_packs(const hn_attention_shape *shape)
{
    return (int64_t)shape->batches * (shape->heads / shape->group);
}

/* As the bucket rounds them. */
static int64_t most_rows(const hn_attention_shape *shape)
{
    return hone_round_extent(shape->group, 1) * hone_round_extent(shape->queries, 1);
}

static const char *refusal(const hn_attention *attention, const hone_device_info *device,
                           const int32_t *knobs)
{
    const hn_attention_shape *shape = &attention->shape;
    if (!hn_has_mma(device))
        return "it needs the matrix unit of NVIDIA's compute capability 8.0";
    if (most_rows(shape) > MOST_ROWS || count_packs(shape) > device->compute_units)
        return "it is for a few queries of a few heads";
    if (shape->keys == 0 || shape->depth == 0 || hone_element_count(attention->y) == 0)
        return "an operand is empty";
    if (hn_attention_layout_of(attention->q) != HN_LAYOUT_ROWS ||
        hn_attention_layout_of(attention->k) != HN_LAYOUT_ROWS ||
        hn_attention_layout_of(attention->v) != HN_LAYOUT_ROWS)
        return "it needs aligned, contiguous rows";

    const int64_t depth = hone_ceil_div(shape->depth, 32) * 32,
                  value_depth = hone_ceil_div(shape->value_depth, 64) * 64;
    const int64_t arrays =
        depth / 8 + value_depth / 4 + knobs[KEY_TILE] * (depth + value_depth + 32) / 64;
    if (arrays + OTHER_REGISTERS > hn_min(GROUP_REGISTERS / (LANES * knobs[WARPS]), 255))
        return "the registers would spill";
    if (4 * most_rows(shape) * knobs[WARPS] * (HN_SHARE_HEADER + value_depth) >=
        device->declared_local_bytes)
        return "the warps' sums do not fit in local memory";
    return hn_attention_strip_refusal(attention, MOST_ROWS);
}

static bool describe(void *user, const hone_problem *problem, const int32_t *knobs,
                     hone_recipe *recipe)
{
    const hone_device_info *device = hone_recipe_device(recipe);
    const hn_attention attention = hn_attention_of(problem);
    const hn_attention_shape *shape = &attention.shape;
    const char *reason = refusal(&attention, device, knobs);
    if (reason)
        return hone_refuse(recipe, reason);

    const int64_t packs = count_packs(shape), items = LANES * knobs[WARPS];
    const int64_t parts =
        hn_attention_count_parts(&attention, packs, device->compute_units, knobs[PART_KEYS]);
    const hone_tensor shares =
        parts > 1 ? hn_attention_make_shares(recipe, &attention, parts) : (hone_tensor){0};
    const hone_tensor counters = parts > 1 ? hn_counters(recipe, packs) : (hone_tensor){0};
    hn_attention_define(recipe, &attention);
    hone_define(recipe, "DEPTH", hn_attention_padded(shape->depth));
    hone_define(recipe, "VALUE_DEPTH", hn_attention_padded(shape->value_depth));
    hone_define(recipe, "MOST_ROWS", most_rows(shape));
    hone_launch(recipe, "attention_decode", 3,
                (int64_t[]){parts * items, shape->heads / shape->group, shape->batches},
                (int64_t[]){items, 1, 1});
    hn_attention_arguments(recipe, &attention);
    hone_arg_tensor(recipe, parts > 1 ? &shares : NULL);
    hone_arg_tensor(recipe, parts > 1 ? &counters : NULL);
    return true;
}

/* One part, or else as many as a merge reads at once. */
static int32_t part_keys(const hn_attention *attention)
{
    const hn_attention_shape *shape = &attention->shape;
    const int64_t keys = hone_round_extent(hn_attention_most_keys(attention), 1);
    const bool is_short = 2 * keys * (shape->depth + shape->value_depth) <= BYTES_WORTH_A_MERGE;
    return (int32_t)hn_clamp(is_short ? keys : keys / PARTS_AT_ONCE, 64, is_short ? 2048 : 512);
}

static bool suggest(void *user, const hone_problem *problem, const hone_device_info *device,
                    int32_t rank, int32_t *knobs)
{
    static const int32_t choices[][PART_KEYS] = {{16, 16}, {8, 16}, {8, 32}, {4, 32}, {4, 16}};
    const hn_attention attention = hn_attention_of(problem);
    for (size_t i = 0; i < sizeof choices / sizeof choices[0]; i++) {
        if (refusal(&attention, device, choices[i]) || rank-- > 0)
            continue;
        memcpy(knobs, choices[i], sizeof choices[i]);
        knobs[PART_KEYS] = part_keys(&attention);
        return true;
    }
    return false;
}

const hone_variant hn_attention_decode = {
    .size = sizeof(hone_variant),
    .name = "mma_decode",
    .source = hn_cl_ops_attention_decode,
    .knobs = knob_list,
    .describe = describe,
    .suggest = suggest,
};
