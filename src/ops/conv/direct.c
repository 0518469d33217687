/* Three variants of one kernel: see direct.cl. */
#include "conv.h"

#include "ops/common/launch.h"

extern const char hn_cl_ops_conv_direct[];

enum { TILE, MOST_VECTOR, GROUP };
enum { WIDEST_WINDOW = 16, MOST_COLUMNS = 32, MOST_SUMS = 96, PLAIN_GROUP = 128 };

static const hone_knob knob_list[] = {
    [TILE] = HONE_KNOB("TILE", 4, 1, 2, 4, 6, 8),
    [MOST_VECTOR] = HONE_HOST_KNOB("MOST_VECTOR", 4, 4, 8, 16),
    [GROUP] = HONE_HOST_KNOB("GROUP", 128, 1, 64, 128, 256),
    HONE_END,
};

static void launch(hone_recipe *recipe, const hn_conv *conv, int32_t vector, int32_t tile,
                   int32_t group)
{
    const int64_t across = conv->y.shape[AXIS_C] / vector,
                  along = hone_ceil_div(conv->y.shape[AXIS_W], tile);
    const hn_conv_grid grid = {
        hn_make_divisor(across), hn_make_divisor(along), hn_make_divisor(conv->y.shape[AXIS_H]),
        hn_make_divisor(conv->y.shape[AXIS_D]),
        conv->y.shape[AXIS_N] * across * along * conv->y.shape[AXIS_H] * conv->y.shape[AXIS_D]};
    hone_launch_1d(recipe, "conv_direct", grid.pieces,
                   hn_fit_group(hone_recipe_device(recipe), group));
    hn_conv_output_arguments(recipe, conv, vector);
    hone_arg_raw(recipe, &grid, sizeof grid);
}

/* A vector's filters read the same channels, or else one each, side by side. */
static int32_t choose_vector(const hn_conv *conv, int32_t most, bool on_cpu)
{
    if (hn_conv_is_depthwise(conv) && conv->x.strides[AXIS_C] != 1 && !on_cpu)
        return 1;
    int32_t vector = most;
    while ((hn_conv_is_depthwise(conv) ? conv->groups : conv->filters) % vector != 0)
        vector /= 2;
    return vector;
}

static bool describe_sliding(hn_conv *conv, const int32_t *knobs, hone_recipe *recipe)
{
    static const int32_t filters_last[] = {AXIS_C, AXIS_D, AXIS_H, AXIS_W, AXIS_N};
    const hn_conv_axis *width = &conv->axes[AXIS_W];
    const bool on_cpu = hn_on_cpu(recipe), is_depthwise = hn_conv_is_depthwise(conv);
    const int32_t vector = choose_vector(conv, knobs[MOST_VECTOR], on_cpu);
    if (hone_element_count(&conv->w) == 0 || !hn_conv_is_narrow(conv))
        return hone_refuse(recipe, "w is empty, or an operand needs 64-bit offsets");
    if (width->taps > WIDEST_WINDOW || width->stride > WIDEST_WINDOW ||
        knobs[TILE] * vector > MOST_SUMS ||
        (knobs[TILE] - 1) * width->stride + width->taps > MOST_COLUMNS)
        return hone_refuse(recipe, "the tile is too large to unroll");
    if (knobs[GROUP] == 1 && !on_cpu)
        return hone_refuse(recipe, "groups of one are for CPUs");

    if (vector > 1 && hone_vector_width(&conv->w, AXIS_N, vector) < vector)
        conv->w = hn_conv_copy(recipe, &conv->w, filters_last);
    /* A CPU needs its vectors more than it minds a copy. */
    if (vector > 1 && is_depthwise && conv->x.strides[AXIS_C] != 1)
        conv->x = hn_conv_copy(recipe, &conv->x, hn_channels_last);
    /* It reads a pixel again for each tap almost for free, and has no registers to keep them in. */
    const bool shares_columns = width->dilation == 1 && (is_depthwise || !on_cpu);
    hone_define(recipe, "WIDE", on_cpu);
    hone_define(recipe, "WINDOW", width->taps);
    hone_define(recipe, "STRIDE", shares_columns ? width->stride : 0);
    hone_define(recipe, "CHANNELS_LAST", hn_has_channels_last(&conv->y));
    hone_define(recipe, "X_ACCESS",
                is_depthwise ? hn_channel_access(&conv->x, vector) : ACCESS_CONSTANT);
    launch(recipe, conv, vector, knobs[TILE], knobs[GROUP]);
    return true;
}

static bool describe_depthwise(void *user, const hone_problem *problem, const int32_t *knobs,
                               hone_recipe *recipe)
{
    hn_conv conv;
    hn_conv_of(problem, &conv);
    return hn_conv_is_depthwise(&conv)
               ? describe_sliding(&conv, knobs, recipe)
               : hone_refuse(recipe, "it is for one channel and filter a group");
}

static bool describe_direct(void *user, const hone_problem *problem, const int32_t *knobs,
                            hone_recipe *recipe)
{
    hn_conv conv;
    hn_conv_of(problem, &conv);
    if (conv.filters > CONV_FEW && hn_conv_suits_tensor_cores(problem, hone_recipe_device(recipe)))
        return hone_refuse(recipe, "tensor cores are quicker");
    return !hn_conv_is_depthwise(&conv) && hn_conv_is_thin(&conv)
               ? describe_sliding(&conv, knobs, recipe)
               : hone_refuse(recipe, "it is for few channels or filters in a group");
}

/* The later ones have shorter tiles, for wide windows and long strides. */
static bool suggest(void *user, const hone_problem *problem, const hone_device_info *device,
                    int32_t rank, int32_t *knobs)
{
    const bool on_cpu = device->kind == HONE_DEVICE_CPU;
    hn_conv conv;
    hn_conv_of(problem, &conv);
    static const int32_t tiles[] = {6, 4, 2, 1};
    if (rank + !on_cpu >= 4)
        return false;
    knobs[TILE] = tiles[rank + !on_cpu];
    knobs[MOST_VECTOR] = (on_cpu ? 8 : 4) * (hn_conv_is_depthwise(&conv) ? 1 : 2);
    knobs[GROUP] = on_cpu ? 1 : 128;
    return true;
}

const hone_variant hn_conv_depthwise = {
    .size = sizeof(hone_variant),
    .name = "depthwise",
    .source = hn_cl_ops_conv_direct,
    .knobs = knob_list,
    .describe = describe_depthwise,
    .suggest = suggest,
};

const hone_variant hn_conv_direct = {
    .size = sizeof(hone_variant),
    .name = "direct",
    .source = hn_cl_ops_conv_direct,
    .knobs = knob_list,
    .describe = describe_direct,
    .suggest = suggest,
};

static bool describe_plain(void *user, const hone_problem *problem, const int32_t *knobs,
                           hone_recipe *recipe)
{
    hn_conv conv;
    hn_conv_of(problem, &conv);
    hone_define(recipe, "WIDE", 1);
    hone_define(recipe, "TILE", 1);
    hone_define(recipe, "WINDOW", 0);
    hone_define(recipe, "STRIDE", 0);
    hone_define(recipe, "CHANNELS_LAST", 0);
    hone_define(recipe, "X_ACCESS", ACCESS_CONSTANT);
    launch(recipe, &conv, 1, 1, PLAIN_GROUP);
    return true;
}

const hone_variant hn_conv_plain = {
    .size = sizeof(hone_variant),
    .name = "plain",
    .source = hn_cl_ops_conv_direct,
    .describe = describe_plain,
    .flags = HONE_VARIANT_BASELINE,
};
