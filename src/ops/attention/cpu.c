/* The variant for CPUs: cl/ops/attention/cpu.cl. */
#include "../common/launch.h"
#include "../common/sizes.h"
#include "tiling.h"

extern const char hn_cl_ops_attention_cpu[];

enum { STRIP, STEP, STRIPS };
enum {
    MOST_STRIPS = 8,
    STACK_BYTES = 320 * 1024 /* for a work-item's arrays: a driver's thread may have only 512 KiB */
};

static const hone_knob knob_list[] = {
    HONE_KNOB("STRIP", 2, 1, 2, 3, 4),
    HONE_KNOB("STEP", 4, 4, 8),
    HONE_HOST_KNOB("STRIPS", 4, 1, 2, 4, MOST_STRIPS),
    HONE_END,
};

static int32_t column_count(const hn_attention_shape *shape)
{
    return hn_attention_padded(shape->depth) + hn_attention_padded(shape->value_depth);
}

static int32_t tile_keys(const hn_attention_shape *shape)
{
    return column_count(shape) <= 512 ? 64 : 16;
}

static int32_t strips_on_stack(const hn_attention_shape *shape, int32_t strip_rows)
{
    const int32_t columns = column_count(shape);
    const int32_t left =
        STACK_BYTES / (int32_t)sizeof(float) - tile_keys(shape) * (columns + strip_rows);
    return (int32_t)hn_min(left / (strip_rows * (columns + 2)), MOST_STRIPS);
}

static bool describe(void *user, const hone_problem *problem, const int32_t *knobs,
                     hone_recipe *recipe)
{
    if (!hn_on_cpu(recipe))
        return hone_refuse(recipe, "for CPUs");
    hn_attention attention = hn_attention_of(problem);
    const hn_attention_shape *shape = &attention.shape;
    const int32_t lanes = hn_cpu_lanes(recipe);
    /* There are twice as many registers as lanes, and a quarter of them hold operands. */
    if (knobs[STRIP] * knobs[STEP] > 3 * lanes / 2)
        return hone_refuse(recipe, "the sums do not fit in registers");

    const int32_t most_strips = strips_on_stack(shape, knobs[STRIP] * lanes);
    if (most_strips == 0)
        return hone_refuse(recipe, "a strip does not fit on the stack");
    int32_t rows = (int32_t)hn_min(knobs[STRIPS], most_strips) * knobs[STRIP] * lanes;
    while (shape->block % rows != 0)
        rows--;
    hn_attention_order order;
    if (!hn_attention_make_order(recipe, &attention, 1, rows, &order))
        return false;

    hone_tensor summary;
    hn_attention_summarise(recipe, &attention, 1, rows, tile_keys(shape), &summary);
    hn_attention_define(recipe, &attention);
    hone_define(recipe, "VECTOR", lanes);
    hone_define(recipe, "MOST_STRIPS", most_strips);
    hone_define(recipe, "KEYS", tile_keys(shape));
    hone_define(recipe, "DEPTH", hn_attention_padded(shape->depth));
    hone_define(recipe, "VALUE_DEPTH", hn_attention_padded(shape->value_depth));
    hone_launch_1d(recipe, "attention_cpu", order.units, 1);
    hn_attention_arguments(recipe, &attention);
    hone_arg_raw(recipe, &order, sizeof order);
    hone_arg_int(recipe, rows);
    return true;
}

/* Three vectors use the registers best, but do not divide a block. */
static bool suggest(void *user, const hone_problem *problem, const hone_device_info *device,
                    int32_t rank, int32_t *knobs)
{
    const bool is_sparse = hn_attention_of(problem).blocks != NULL;
    knobs[STRIP] = is_sparse == (rank == 0) ? 2 : 3;
    knobs[STEP] = device->float_lanes >= 16 ? 8 : 4;
    return rank <= 1;
}

const hone_variant hn_attention_cpu = {
    .size = sizeof(hone_variant),
    .name = "cpu",
    .source = hn_cl_ops_attention_cpu,
    .knobs = knob_list,
    .describe = describe,
    .suggest = suggest,
};
