/* The portable variant for decoding: cl/ops/attention/split.cl. */
#include "ops/common/launch.h"
#include "tiling.h"

extern const char hn_cl_ops_attention_split[];

enum { GROUP, ROWS, GROUPS_PER_UNIT };
enum { MAX_ROWS_IN_PACK = 16 };

static const hone_knob knob_list[] = {
    HONE_KNOB("GROUP", 128, 32, 64, 128, 256),
    HONE_KNOB("ROWS", 1, 1, 2, 4, 8),
    HONE_HOST_KNOB("GROUPS_PER_UNIT", 8, 1, 2, 4, 8, 16, 32),
    HONE_END,
};

static int64_t rows_in_pack(const hn_attention *attention)
{
    return (int64_t)attention->shape.queries * attention->shape.group;
}

static bool has_rows(const hone_tensor *tensor)
{
    return hn_attention_layout_of(tensor) == HN_LAYOUT_ROWS;
}

static bool describe(void *user, const hone_problem *problem, const int32_t *knobs,
                     hone_recipe *recipe)
{
    const hone_device_info *device = hone_recipe_device(recipe);
    const hn_attention attention = hn_attention_of(problem);
    const hn_attention_shape *shape = &attention.shape;
    const int32_t depth = hn_attention_padded(shape->depth);
    if (rows_in_pack(&attention) > MAX_ROWS_IN_PACK)
        return hone_refuse(recipe, "it is for a few queries");
    if (4 * (knobs[ROWS] * (depth + knobs[GROUP]) + 9 * knobs[GROUP]) > device->local_bytes)
        return hone_refuse(recipe, "the tiles do not fit in local memory");
    if (hn_attention_padded(shape->value_depth) > 8 * knobs[GROUP])
        return hone_refuse(recipe, "the group is too small for a row of the values");
    hn_attention_order order;
    if (!hn_attention_make_order(recipe, &attention, shape->group, knobs[ROWS], &order))
        return false;

    const int32_t groups = knobs[GROUPS_PER_UNIT] * device->compute_units;
    const int64_t parts = hn_attention_count_parts(&attention, order.units, groups, knobs[GROUP]);
    const hone_tensor shares = hn_attention_make_shares(recipe, &attention, parts);

    hn_attention_define(recipe, &attention);
    hone_define(recipe, "DEPTH", depth);
    hone_define(recipe, "VALUE_DEPTH", hn_attention_padded(shape->value_depth));
    hone_define(recipe, "VECTORS", has_rows(attention.k) && has_rows(attention.v));
    hone_launch_2d(recipe, "attention_split", (int64_t)order.units * knobs[GROUP], parts,
                   knobs[GROUP], 1);
    hn_attention_arguments(recipe, &attention);
    hone_arg_raw(recipe, &order, sizeof order);
    hone_arg_tensor(recipe, &shares);
    hn_attention_merge_shares(recipe, &attention, &shares);
    return true;
}

static bool suggest(void *user, const hone_problem *problem, const hone_device_info *device,
                    int32_t rank, int32_t *knobs)
{
    const hn_attention attention = hn_attention_of(problem);
    const int32_t most_rows = hn_has_few_registers(device) ? 2 : 8;
    while (knobs[ROWS] < most_rows && knobs[ROWS] < rows_in_pack(&attention))
        knobs[ROWS] *= 2;
    knobs[GROUP] = (device->kind == HONE_DEVICE_CPU ? 64 : 128) >> rank;
    return knobs[GROUP] >= 32;
}

const hone_variant hn_attention_split = {
    .size = sizeof(hone_variant),
    .name = "split",
    .source = hn_cl_ops_attention_split,
    .knobs = knob_list,
    .describe = describe,
    .suggest = suggest,
};
