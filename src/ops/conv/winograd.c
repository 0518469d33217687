/* 3 x 3 by Winograd's method: see winograd.cl. */
#include "conv.h"

#include "ops/common/launch.h"

extern const char hn_cl_ops_conv_winograd[];

enum { CHANNELS };
enum { POINTS = 16, GROUP = 128, SCRATCH_FACTOR = 4 };

static const hone_knob knob_list[] = {
    [CHANNELS] = HONE_HOST_KNOB("CHANNELS", 4, 1, 4, 8),
    HONE_END,
};

/* [points, rows, columns], with the rows innermost if `is_turned`. */
static hone_tensor add_planes(hone_recipe *recipe, int64_t rows, int64_t columns, bool is_turned)
{
    const hone_tensor planes =
        hone_scratch(recipe, HONE_F32, 3,
                     (int64_t[]){POINTS, is_turned ? columns : rows, is_turned ? rows : columns});
    return is_turned ? hone_transpose(&planes, 1, 2) : planes;
}

/* A work-item takes a vector of the planes' columns, in one of their rows. */
static void transform(hone_recipe *recipe, const char *kernel, const hn_conv *conv, int32_t vector,
                      int64_t width, int64_t height, const hone_tensor *planes)
{
    const int64_t across = planes->shape[2] / vector;
    const hn_conv_grid grid = {hn_make_divisor(across), hn_make_divisor(width),
                               hn_make_divisor(height), hn_make_divisor(1),
                               planes->shape[1] * across};
    hone_launch_1d(recipe, kernel, grid.pieces, hn_fit_group(hone_recipe_device(recipe), GROUP));
    hn_conv_output_arguments(recipe, conv, vector);
    hone_arg_raw(recipe, &grid, sizeof grid);
    hone_arg_tensor(recipe, planes);
    for (int axis = 0; axis < 3; axis++)
        hone_arg_int(recipe, (int32_t)planes->strides[axis]);
}

static bool describe(void *user, const hone_problem *problem, const int32_t *knobs,
                     hone_recipe *recipe)
{
    hn_conv conv;
    hn_conv_of(problem, &conv);
    if (!hn_conv_allows_winograd(&conv) || !hn_conv_is_narrow(&conv))
        return hone_refuse(recipe, "it is for 3 x 3 in f32, with no stride, dilation or groups");
    const int64_t width = hone_ceil_div(conv.y.shape[AXIS_W], 2),
                  height = hone_ceil_div(conv.y.shape[AXIS_H], 2),
                  tiles = conv.y.shape[AXIS_N] * width * height;
    const double floats = POINTS * ((double)tiles * (double)(conv.channels + conv.filters) +
                                    (double)conv.channels * (double)conv.filters);
    double bytes = 0;
    for (int at = CONV_X; at <= CONV_Y; at += at == CONV_W ? 2 : 1)
        bytes += (double)hone_element_count(&conv.views[at]) *
                 (double)hone_dtype_size(conv.views[at].dtype);
    if (floats * sizeof(float) > SCRATCH_FACTOR * bytes || floats > INT32_MAX)
        return hone_refuse(recipe, "its scratch would be too large");

    const bool is_last = hn_has_channels_last(&conv.x);
    const int32_t vector = knobs[CHANNELS];
    if (vector > 1 && (conv.channels % vector != 0 || conv.filters % vector != 0))
        return hone_refuse(recipe, "the channels are not whole vectors");
    const bool is_turned = !is_last && vector == 1;
    const hone_tensor x = add_planes(recipe, tiles, conv.channels, is_turned),
                      w = add_planes(recipe, conv.filters, conv.channels, false),
                      y = add_planes(recipe, tiles, conv.filters, is_turned),
                      turned_w = hone_transpose(&w, 1, 2);
    hone_define(recipe, "CHANNELS_LAST", is_last);
    hone_define(recipe, "X_ACCESS", hn_channel_access(&conv.x, vector));
    hone_define(recipe, "W_ACCESS", hn_channel_access(&conv.w, vector));
    transform(recipe, "winograd_filters", &conv, vector, 1, 1, &w);
    transform(recipe, "winograd_inputs", &conv, vector, width, height, &x);
    const hone_tensor *operands[] = {&x, &turned_w, NULL, &y};
    const hone_call call = hone_make_call("matmul", operands, 4, NULL, 0);
    hone_step_operator(recipe, &call);
    transform(recipe, "winograd_outputs", &conv, vector, width, height, &y);
    return true;
}

static bool suggest(void *user, const hone_problem *problem, const hone_device_info *device,
                    int32_t rank, int32_t *knobs)
{
    static const int32_t vectors[] = {8, 4, 1};
    hn_conv conv;
    hn_conv_of(problem, &conv);
    if (device->kind != HONE_DEVICE_CPU)
        rank += hn_has_channels_last(&conv.x) ? 1 : 2;
    knobs[CHANNELS] = vectors[rank % 3];
    return rank < 3;
}

const hone_variant hn_conv_winograd = {
    .size = sizeof(hone_variant),
    .name = "winograd",
    .source = hn_cl_ops_conv_winograd,
    .knobs = knob_list,
    .describe = describe,
    .suggest = suggest,
};
