/* The Hopper variant: cl/ops/attention/wgmma.cl. */
#include "tiling.h"

#include "engines/contraction/tensor/tensor_map.h"
#include "problem/builtin.h"

#include <string.h>

extern const char hn_cl_ops_attention_wgmma[];

enum {
    CONSUMERS,
    KEY_TILE,
    STAGES,
    QUERY_REGISTERS,
    PING_PONG,
    SPLIT_KEYS,
    FUSED,
    PART_KEYS,
    FOLDED_HEADS,
    KNOB_COUNT
};

enum {
    ROW_BYTES = 128,
    BOOKKEEPING_BYTES = 2048,      /* mbarriers, notes and drafts of maps, and alignment */
    MULTIPROCESSOR_BYTES = 233472, /* of local memory, of which each group loses 1024 */
    MAP_BYTES = 3 * 128,
    WIDEST_PRODUCT = 256,
    MOST_FUSED_ROWS = 16, /* one group merges more rows more slowly than a second launch does */
    MOST_HEADS = 64,
    FEW_HEADS = 4,
    PARTS_AT_ONCE = 16,         /* that a merge reads together */
    KEYS_WORTH_A_LAUNCH = 1024, /* a group takes as long over these as a merge does */
};

static const hone_knob knob_list[] = {
    HONE_KNOB("CONSUMERS", 2, 1, 2, 3),
    HONE_KNOB("KEY_TILE", 128, 64, 80, 96, 128),
    HONE_KNOB("STAGES", 2, 2, 3),
    HONE_KNOB("QUERY_REGISTERS", 1, 0, 1),
    HONE_KNOB("PING_PONG", 1, 0, 1),
    HONE_KNOB("SPLIT_KEYS", 0, 0, 1),
    HONE_KNOB("FUSED", 0, 0, 1),
    HONE_HOST_KNOB("PART_KEYS", 256, 128, 256, 512),
    HONE_HOST_KNOB("FOLDED_HEADS", MOST_HEADS, FEW_HEADS, 8, MOST_HEADS),
    HONE_END,
};

static bool is_decoding(const hn_attention *attention)
{
    return attention->q->shape[HN_AXIS_ROW] == 1 && !attention->blocks &&
           attention->shape.causal != HONE_CAUSAL_TOP_LEFT;
}

static void make_heads_rows(hn_attention_strides *strides, const hn_attention_shape *folded)
{
    strides->row = strides->head;
    strides->head = folded->heads > 1 ? strides->head * folded->queries : 0;
}

/* In decoding, the query heads that share a key head become the rows of one, and read it once.
 * Fewer rows read it more often, but leave each merge less to do. */
static hn_attention fold_heads(hn_attention attention, int32_t most)
{
    hn_attention_shape *shape = &attention.shape;
    if (!is_decoding(&attention))
        return attention;
    shape->queries = most < MOST_HEADS && shape->group % most == 0 ? most : shape->group;
    shape->heads /= shape->queries;
    shape->group /= shape->queries;
    shape->query_step = 0;
    if (!shape->window) {
        shape->causal = HONE_CAUSAL_NONE;
        shape->diagonal = shape->keys;
    }
    make_heads_rows(&shape->sinks, shape);
    make_heads_rows(&shape->q, shape);
    make_heads_rows(&shape->y, shape);
    make_heads_rows(&shape->mask, shape);
    return attention;
}

static int32_t tile_rows(const int32_t *knobs)
{
    return 64 * knobs[CONSUMERS];
}

static bool has_transposed_values(const hn_attention *attention)
{
    return hn_attention_layout_of(attention->v) == HN_LAYOUT_TRANSPOSED;
}

static int64_t panel_bytes(int32_t rows, int32_t columns)
{
    return hone_ceil_div(columns, 64) * rows * ROW_BYTES;
}

/* How many tiles of queries fit beside the keys and values, if so many groups share a
 * multiprocessor: 0, or as many as are useful. */
static int32_t stages_among(const hn_attention *attention, const hone_device_info *device,
                            const int32_t *knobs, int32_t groups)
{
    const int32_t depth = attention->shape.depth;
    const int32_t value_depth = hn_attention_padded(attention->shape.value_depth);
    const int64_t value_bytes = has_transposed_values(attention)
                                    ? panel_bytes(value_depth, knobs[KEY_TILE])
                                    : panel_bytes(knobs[KEY_TILE], value_depth);
    const int64_t share = MULTIPROCESSOR_BYTES / groups;
    const int64_t limit =
        share < device->declared_local_bytes ? share : device->declared_local_bytes;
    const int64_t left = limit - BOOKKEEPING_BYTES -
                         knobs[STAGES] * (panel_bytes(knobs[KEY_TILE], depth) + value_bytes);
    const int64_t query_bytes = panel_bytes(64 * knobs[CONSUMERS], depth);
    if (left < query_bytes)
        return 0;
    return left >= 2 * query_bytes && !knobs[QUERY_REGISTERS] ? 2 : 1;
}

static int32_t groups_per_unit(const hn_attention *attention, const hone_device_info *device,
                               const int32_t *knobs)
{
    return knobs[CONSUMERS] == 1 && stages_among(attention, device, knobs, 2) > 0 ? 2 : 1;
}

static int32_t query_stages(const hn_attention *attention, const hone_device_info *device,
                            const int32_t *knobs)
{
    return stages_among(attention, device, knobs, groups_per_unit(attention, device, knobs));
}

static bool fits_registers(const hn_attention *attention, const int32_t *knobs)
{
    static const int32_t for_arrays[] = {0, 192, 216, 128};
    const int32_t queries = hn_attention_padded(attention->shape.depth) / 4;
    const int32_t sums = hn_attention_padded(attention->shape.value_depth) / 2;
    const int32_t scores_and_weights = knobs[KEY_TILE] * (attention->mask ? 4 : 3) / 4;
    return sums <= WIDEST_PRODUCT / 2 &&
           sums + scores_and_weights + knobs[QUERY_REGISTERS] * queries <=
               for_arrays[knobs[CONSUMERS]];
}

/* The copy engine takes strides below 2^40 bytes. */
static bool has_short_strides(const hn_attention_strides *strides, int32_t block)
{
    const int64_t limit = INT64_C(1) << 39;
    return strides->batch < limit && strides->head < limit && strides->column < limit &&
           strides->row < limit / (block > 0 ? block : 1);
}

static const char *layout_refusal(const hn_attention *attention)
{
    const hn_attention_shape *shape = &attention->shape;
    if (hn_attention_layout_of(attention->q) != HN_LAYOUT_ROWS ||
        hn_attention_layout_of(attention->k) != HN_LAYOUT_ROWS ||
        hn_attention_layout_of(attention->v) == HN_LAYOUT_SCATTERED)
        return "the copy engine needs aligned, contiguous rows";
    if (!has_short_strides(&shape->q, 0) || !has_short_strides(&shape->k, shape->block) ||
        !has_short_strides(&shape->v, shape->block))
        return "a stride is too long for the copy engine";
    if (has_transposed_values(attention) && attention->sizes)
        return "partial blocks of a transposed v would start unaligned";
    return NULL;
}

static const char *refusal(const hn_attention *attention, const hone_device_info *device,
                           const int32_t *knobs)
{
    if (device->matrix_unit != HONE_MATRIX_WGMMA)
        return "it needs the matrix unit of NVIDIA's compute capability 9.0";
    if (attention->shape.queries <= 32 && !is_decoding(attention))
        return "most of a warpgroup's rows would be empty";
    if (knobs[PING_PONG] && knobs[CONSUMERS] == 1)
        return "one consumer has nobody to take turns with";
    if (attention->blocks && attention->shape.block % knobs[KEY_TILE] != 0)
        return "the tile of keys does not divide the block";
    if (!fits_registers(attention, knobs))
        return "the registers would spill";
    if (query_stages(attention, device, knobs) == 0)
        return "the tiles do not fit in local memory";
    const char *reason = hn_attention_strip_refusal(attention, tile_rows(knobs));
    return reason ? reason : layout_refusal(attention);
}

/* As many parts of the keys as give each resident group one unit. */
static int64_t most_parts(const hn_attention *attention, const hone_device_info *device,
                          const int32_t *knobs)
{
    const hn_attention_shape *shape = &attention->shape;
    const int64_t tiles = hone_ceil_div(shape->queries, tile_rows(knobs));
    const int64_t units = (int64_t)shape->batches * shape->heads * tiles;
    const int32_t resident = device->compute_units * groups_per_unit(attention, device, knobs);
    if (attention->blocks || units == 0)
        return 1;
    return hn_attention_count_parts(attention, units, resident, knobs[PART_KEYS]);
}

static bool has_host_maps(const hn_attention *attention)
{
    return !attention->blocks && !attention->lengths && !has_transposed_values(attention);
}

static void add_maps(hone_recipe *recipe, const hn_attention *attention, const int32_t *knobs,
                     int64_t groups)
{
    const hn_attention_shape *shape = &attention->shape;
    if (!has_host_maps(attention)) {
        const hone_tensor room =
            hone_scratch(recipe, HONE_BYTES, 2, (int64_t[]){groups, MAP_BYTES});
        hone_arg_tensor(recipe, &room);
        return;
    }
    const hn_tensor_map maps[] = {
        hn_make_tensor_map((hn_lines){true, shape->queries, shape->depth, shape->q.row},
                           tile_rows(knobs), 64),
        hn_make_tensor_map((hn_lines){true, shape->keys, shape->depth, shape->k.row},
                           knobs[KEY_TILE], 64),
        hn_make_tensor_map((hn_lines){true, shape->keys, shape->value_depth, shape->v.row},
                           knobs[KEY_TILE], 64),
    };
    hone_arg_raw(recipe, maps, sizeof maps);
}

static bool describe(void *user, const hone_problem *problem, const int32_t *knobs,
                     hone_recipe *recipe)
{
    const hone_device_info *device = hone_recipe_device(recipe);
    hn_attention given = hn_attention_of(problem);
    hn_attention attention = fold_heads(given, knobs[FOLDED_HEADS]);
    const char *reason = refusal(&attention, device, knobs);
    if (reason)
        return hone_refuse(recipe, reason);
    hn_attention_order order;
    if (!hn_attention_make_order(recipe, &attention, 1, tile_rows(knobs), &order))
        return false;

    const int64_t parts = knobs[SPLIT_KEYS] ? most_parts(&attention, device, knobs) : 1;
    if (knobs[SPLIT_KEYS] && parts == 1)
        return hone_refuse(recipe, "a split needs many dense keys, and few tiles of queries");
    if (knobs[FUSED] && parts == 1)
        return hone_refuse(recipe, "there is no split to fuse");

    const int32_t resident = device->compute_units * groups_per_unit(&attention, device, knobs);
    /* A group describes k and v once, and that description ends at its batch's length. */
    const bool has_one_round = attention.lengths && attention.shape.batches > 1;
    const int64_t groups = has_one_round || order.units < resident ? order.units : resident;
    const int64_t items = 128 * (int64_t)(1 + knobs[CONSUMERS]);
    const hone_tensor shares =
        parts > 1 ? hn_attention_make_shares(recipe, &attention, parts) : (hone_tensor){0};
    const hone_tensor counters = knobs[FUSED] ? hn_counters(recipe, groups) : (hone_tensor){0};

    hone_tensor summary;
    if (parts == 1 && !is_decoding(&given))
        hn_attention_summarise(recipe, &attention, 1, tile_rows(knobs), knobs[KEY_TILE], &summary);
    given.summary = attention.summary;
    hn_attention_define_strip(recipe, &given, parts > 1);
    hone_define(recipe, "GROUPS_PER_UNIT", groups_per_unit(&attention, device, knobs));
    hone_define(recipe, "HOST_MAPS", has_host_maps(&attention));
    hone_define(recipe, "V_TRANSPOSED", has_transposed_values(&attention));
    hone_define(recipe, "QUERY_STAGES", query_stages(&attention, device, knobs));
    hone_launch_2d(recipe, "attention_wgmma", groups * items, parts, items, 1);
    add_maps(recipe, &attention, knobs, groups * parts);
    hn_attention_arguments(recipe, &attention);
    hone_arg_raw(recipe, &order, sizeof order);
    hone_arg_tensor(recipe, parts > 1 ? &shares : NULL);
    hone_arg_tensor(recipe, knobs[FUSED] ? &counters : NULL);
    if (parts > 1 && !knobs[FUSED])
        hn_attention_merge_shares(recipe, &attention, &shares);
    return true;
}

static bool split_pays(const hn_attention *attention, const hone_device_info *device,
                       const int32_t *knobs)
{
    const int64_t keys = hn_attention_most_keys(attention);
    const int64_t saved = keys - keys / most_parts(attention, device, knobs);
    return saved > (attention->shape.queries <= MOST_FUSED_ROWS ? 0 : KEYS_WORTH_A_LAUNCH);
}

/* Taller tiles fetch fewer keys for each row, if they are filled and there are enough of them. A
 * third consumer pays where rows are so short that the exponentials take as long as the products,
 * and where they start inside a sector, which the copy engine reads slowly. */
static int32_t best_consumers(const hn_attention *attention, const hone_device_info *device)
{
    const hn_attention_shape *shape = &attention->shape;
    const int64_t heads = (int64_t)shape->batches * shape->heads;
    const int64_t double_tiles = hone_ceil_div(shape->queries, 128);
    const int64_t triple_tiles = hone_ceil_div(shape->queries, 192);
    if (shape->queries <= 64)
        return 1;
    if (heads * double_tiles < device->compute_units)
        return split_pays(attention, device,
                          (int32_t[KNOB_COUNT]){[CONSUMERS] = 2, [PART_KEYS] = 256})
                   ? 2
                   : 1;
    const bool filled = 192 * triple_tiles * 8 <= 128 * double_tiles * 9;
    const bool plenty = heads * triple_tiles >= 3 * (int64_t)device->compute_units;
    const bool skewed = shape->k.row % 16 != 0 && shape->value_depth <= 96 &&
                        heads * triple_tiles >= 2 * (int64_t)device->compute_units;
    return !attention->mask && filled && (skewed || (shape->value_depth <= 64 && plenty)) ? 3 : 2;
}

/* Decoding for a few heads is all latency. Short parts and few rows keep the merge to one round of
 * loads. */
static void spread_decoding(const hn_attention *attention, const hone_device_info *device,
                            int32_t *knobs)
{
    const int64_t heads = (int64_t)attention->shape.batches * attention->shape.heads;
    const int32_t keys = hn_attention_most_keys(attention);
    if (heads / FEW_HEADS * PARTS_AT_ONCE > 2 * (int64_t)device->compute_units ||
        keys > 1024 * PARTS_AT_ONCE)
        return;
    knobs[FOLDED_HEADS] = FEW_HEADS;
    knobs[PART_KEYS] = keys > 256 * PARTS_AT_ONCE                  ? 512
                       : keys <= 512 || keys > 128 * PARTS_AT_ONCE ? 256
                                                                   : 128;
}

static bool suggest(void *user, const hone_problem *problem, const hone_device_info *device,
                    int32_t rank, int32_t *knobs)
{
    static const int32_t choices[][SPLIT_KEYS] = {
        {2, 128, 2, 1, 1}, {1, 128, 2, 1, 0}, {1, 64, 2, 1, 0}, {3, 128, 3, 0, 1}, {3, 96, 3, 0, 1},
        {2, 128, 2, 0, 1}, {2, 80, 2, 0, 1},  {2, 64, 2, 0, 1}, {1, 64, 2, 0, 0},
    };
    enum { CHOICES = sizeof choices / sizeof choices[0] };
    const hn_attention given = hn_attention_of(problem);
    if (is_decoding(&given))
        spread_decoding(&given, device, knobs);
    const hn_attention attention = fold_heads(given, knobs[FOLDED_HEADS]);
    const int32_t best = best_consumers(&attention, device);

    /* Once for the choices with the best number of consumers, and again for the others. */
    for (int i = 0; i < 2 * CHOICES; i++) {
        const int32_t *choice = choices[i % CHOICES];
        const bool is_lonely = choice[CONSUMERS] * groups_per_unit(&attention, device, choice) == 1;
        if ((choice[CONSUMERS] == best && !is_lonely) != (i < CHOICES) ||
            refusal(&attention, device, choice) || rank-- > 0)
            continue;
        memcpy(knobs, choice, sizeof choices[0]);
        /* The walk through a summary makes the producers wait, which a third stage hides. */
        if (hn_attention_wants_summary(&attention) && knobs[CONSUMERS] > 1) {
            knobs[STAGES] = 3;
            knobs[STAGES] -= query_stages(&attention, device, knobs) == 0;
        }
        knobs[SPLIT_KEYS] = split_pays(&attention, device, knobs);
        knobs[FUSED] = knobs[SPLIT_KEYS] && attention.shape.queries <= MOST_FUSED_ROWS;
        return true;
    }
    return false;
}

const hone_variant hn_attention_wgmma = {
    .size = sizeof(hone_variant),
    .name = "wgmma",
    .source = hn_cl_ops_attention_wgmma,
    .knobs = knob_list,
    .describe = describe,
    .suggest = suggest,
    .flags = HONE_VARIANT_SM90A,
};
