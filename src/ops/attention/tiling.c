#include "tiling.h"

#include "../common/sizes.h"
#include "ops/common/launch.h"

enum {
    MAX_PARTS = 64, /* so that scratch stays in proportion to the output */
    MERGE_GROUP = 32,
    SUMMARY_GROUP = 256,
};

/* Where all tiles are equally long, one pack after another is best. */
static int64_t packs_in_section(const hn_attention *attention, const hone_device_info *device,
                                int32_t pack, int64_t packs)
{
    const hn_attention_shape *shape = &attention->shape;
    if (!shape->causal && !hn_attention_wants_summary(attention))
        return 1;
    const int64_t key_head_bytes = 2 * (int64_t)shape->keys * (shape->depth + shape->value_depth);
    const int64_t most = (1 + hn_last_cache_bytes(device) / key_head_bytes) * (shape->group / pack);
    return hone_ceil_div(packs, hone_ceil_div(packs, most));
}

bool hn_attention_make_order(hone_recipe *recipe, const hn_attention *attention, int32_t pack,
                             int32_t rows, hn_attention_order *order)
{
    const hone_device_info *device = hone_recipe_device(recipe);
    const hn_attention_shape *shape = &attention->shape;
    const int64_t heads = (int64_t)shape->batches * shape->heads;
    if (heads * shape->queries > HN_ATTENTION_MAX_COUNT)
        return hone_refuse(recipe, "there are too many queries");
    if (shape->keys == 0 || shape->depth == 0 || hone_element_count(attention->y) == 0)
        return hone_refuse(recipe, "an operand is empty");

    hone_define(recipe, "PACKED", pack > 1);
    order->tiles = (int32_t)hone_ceil_div((int64_t)shape->queries * pack, rows);
    order->packs = (int32_t)(heads / pack);
    order->section = (int32_t)packs_in_section(attention, device, pack, order->packs);
    order->units = order->tiles * order->packs;
    return true;
}

void hn_attention_summarise(hone_recipe *recipe, hn_attention *attention, int32_t pack,
                            int32_t rows, int32_t width, hone_tensor *summary)
{
    hn_attention_shape *shape = &attention->shape;
    if (!hn_attention_wants_summary(attention))
        return;
    const int64_t extents[] = {shape->mask.batch ? shape->batches : 1,
                               hone_ceil_div((int64_t)shape->queries * pack, rows),
                               hone_ceil_div(shape->keys, 8 * (int64_t)width) * 8};
    *summary = hone_scratch(recipe, HONE_BYTES, 3, extents);
    attention->summary = summary;
    shape->blocks.batch = shape->mask.batch ? extents[1] * extents[2] : 0;
    shape->blocks.row = extents[2];

    const int64_t group =
        hn_on_cpu(recipe) ? 1 : hn_fit_group(hone_recipe_device(recipe), SUMMARY_GROUP);
    hone_define(recipe, "SUMMARY_KEYS", width);
    hone_define(recipe, "MASK_WIDTH", hn_attention_mask_width(attention));
    hone_launch(recipe, "attention_summarise", 3,
                (int64_t[]){hone_ceil_div(shape->keys, width) * group, extents[1], extents[0]},
                (int64_t[]){group, 1, 1});
    hn_attention_arguments(recipe, attention);
    hone_arg_int(recipe, rows);
    hone_arg_int(recipe, pack);
}

int64_t hn_attention_count_parts(const hn_attention *attention, int64_t units, int64_t groups,
                                 int32_t least_keys)
{
    const int64_t parts = hn_min(groups / units, hn_attention_most_keys(attention) / least_keys);
    return hn_clamp(parts, 1, MAX_PARTS);
}

hone_tensor hn_attention_make_shares(hone_recipe *recipe, const hn_attention *attention,
                                     int64_t parts)
{
    const hn_attention_shape *shape = &attention->shape;
    const int64_t extents[] = {(int64_t)shape->batches * shape->heads * shape->queries, parts,
                               HN_SHARE_HEADER + hn_attention_padded(shape->value_depth)};
    return hone_scratch(recipe, HONE_F32, 3, extents);
}

void hn_attention_merge_shares(hone_recipe *recipe, const hn_attention *attention,
                               const hone_tensor *shares)
{
    const int32_t limit = hone_recipe_device(recipe)->max_group;
    const int64_t pieces = shares->shape[0] * (shares->shape[2] - HN_SHARE_HEADER) / 4;
    hone_launch_1d(recipe, "attention_merge", pieces, hn_min(MERGE_GROUP, limit));
    hn_attention_arguments(recipe, attention);
    hone_arg_tensor(recipe, shares);
    hone_arg_int(recipe, (int32_t)shares->shape[1]);
}

const char *hn_attention_strip_refusal(const hn_attention *attention, int32_t rows)
{
    const hn_attention_shape *shape = &attention->shape;
    if (!hn_attention_may_narrow(attention))
        return "tensor cores would narrow an input";
    if (attention->mask && shape->mask.column != 1)
        return "the mask's keys are not contiguous";
    if (attention->blocks && shape->block % rows != 0)
        return "the tile of queries does not divide the block";
    return NULL;
}

void hn_attention_define_strip(hone_recipe *recipe, const hn_attention *attention, bool split)
{
    hn_attention_define(recipe, attention);
    hone_define(recipe, "DEPTH", hn_attention_padded(attention->shape.depth));
    hone_define(recipe, "VALUE_DEPTH", hn_attention_padded(attention->shape.value_depth));
    hone_define(recipe, "PRESCALED",
                attention->mask || attention->shape.scale <= 0 || attention->shape.softcap > 0);
    hone_define(recipe, "SPLIT", split);
    hone_define(recipe, "MASK_WIDTH", hn_attention_mask_width(attention));
    hone_define(recipe, "Q_VECTORS", hn_attention_layout_of(attention->q) == HN_LAYOUT_ROWS);
    hone_define(recipe, "Y_VECTORS", hn_attention_layout_of(attention->y) == HN_LAYOUT_ROWS);
}
