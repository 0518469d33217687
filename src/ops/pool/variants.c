#include "../common/launch.h"
#include "../common/sizes.h"
#include "../common/views.h"
#include "pool.h"

extern const char hn_cl_ops_pool_burst[];
extern const char hn_cl_ops_pool_columns[];
extern const char hn_cl_ops_pool_lines[];
extern const char hn_cl_ops_pool_pixels[];
extern const char hn_cl_ops_pool_plain[];
extern const char hn_cl_ops_pool_window[];

/* Cuts y into pieces of this many channels, columns and rows. */
static hn_pool_grid make_grid(const hn_pool_shape *shape, int64_t channels, int64_t width,
                              int64_t height)
{
    int64_t along_channels = hone_ceil_div(shape->channels, channels);
    int64_t along_width = hone_ceil_div(shape->width.output, width);
    int64_t along_height = hone_ceil_div(shape->height.output, height);
    return (hn_pool_grid){
        .channels = hn_make_divisor(along_channels),
        .width = hn_make_divisor(along_width),
        .height = hn_make_divisor(along_height),
        .depth = hn_make_divisor(shape->depth.output),
        .pieces =
            shape->batches * along_channels * along_width * along_height * shape->depth.output,
    };
}

/* Defines what geometry.cl needs, and launches with the arguments of POOL_PARAMETERS. */
static void launch(hone_recipe *recipe, const char *kernel, const hn_pool *pool,
                   const hn_pool_grid *grid, int64_t items, int64_t group)
{
    hone_define(recipe, "DTYPE", pool->x->dtype);
    hone_define(recipe, "Y_TYPE", pool->y->dtype);
    hone_define(recipe, "MAXIMUM", pool->is_max);
    hone_define(recipe, "DILATED", pool->is_dilated);
    hone_define(recipe, "VECTOR", pool->vector);
    hone_define(recipe, "WIDE", pool->wide);
    hone_define(recipe, "CHANNELS_LAST", pool->channels_last);
    hone_launch_1d(recipe, kernel, items, group);
    hone_arg_tensor(recipe, pool->y);
    hone_arg_tensor(recipe, pool->x);
    hone_arg_raw(recipe, &pool->shape, sizeof pool->shape);
    hone_arg_raw(recipe, grid, sizeof *grid);
}

static bool is_usual(hone_recipe *recipe, const hn_pool *pool)
{
    return (!pool->is_dilated && pool->y->dtype == pool->x->dtype) ||
           hone_refuse(recipe, "only plain takes a dilation, or a y of another type");
}

static void define_window(hone_recipe *recipe, const hn_pool_shape *shape)
{
    hone_define(recipe, "WINDOW_DEPTH", shape->depth.window);
    hone_define(recipe, "WINDOW_HEIGHT", shape->height.window);
    hone_define(recipe, "WINDOW_WIDTH", shape->width.window);
}

/* ---- window and burst ---- */

enum { TILE, GROUP };
enum { MOST_UNROLLED_LOADS = 36 };

static const hone_knob window_knobs[] = {
    HONE_KNOB("TILE", 1, 1, 2, 4, 8),
    HONE_HOST_KNOB("GROUP", 128, 64, 128, 256),
    HONE_END,
};

static int64_t tile_rows(const hn_pool_shape *shape, int32_t tile)
{
    return (tile - 1) * shape->height.stride + shape->height.window;
}

/* Whether the loads of so many slices fit in registers together. */
static bool unrolls(const hn_pool *pool, const hone_device_info *device, int32_t tile,
                    int64_t slices)
{
    const bool is_short = hn_has_few_registers(device) && pool->vector > 1;
    return slices * tile_rows(&pool->shape, tile) * pool->shape.width.window <=
           MOST_UNROLLED_LOADS / (is_short ? 3 : 1);
}

static bool describe_window(void *user, const hone_problem *problem, const int32_t *knobs,
                            hone_recipe *recipe)
{
    const hone_device_info *device = hone_recipe_device(recipe);
    hn_pool pool = hn_pool_of(problem);
    const hn_pool_shape *shape = &pool.shape;
    if (!is_usual(recipe, &pool))
        return false;
    if (hn_pool_window_size(shape) > HN_POOL_SERIAL_SUM ||
        shape->width.window > MOST_UNROLLED_LOADS)
        return hone_refuse(recipe, "the window is too large");
    if (knobs[TILE] > 1 && !unrolls(&pool, device, knobs[TILE], 1))
        return hone_refuse(recipe, "the tile is too large to unroll");

    int64_t rows = tile_rows(shape, knobs[TILE]);
    bool all_unrolls = unrolls(&pool, device, knobs[TILE], shape->depth.window);
    int64_t batch = unrolls(&pool, device, knobs[TILE], 1) ? rows : 1;
    define_window(recipe, shape);
    hone_define(recipe, "STRIDE_HEIGHT", knobs[TILE] > 1 ? shape->height.stride : 1);
    hone_define(recipe, "BATCH", all_unrolls ? shape->depth.window * rows : batch);

    hn_pool_grid grid = make_grid(shape, pool.vector, 1, knobs[TILE]);
    launch(recipe, "pool_window", &pool, &grid, grid.pieces, hn_fit_group(device, knobs[GROUP]));
    return true;
}

static bool suggest_window(void *user, const hone_problem *problem, const hone_device_info *device,
                           int32_t rank, int32_t *knobs)
{
    enum { RESIDENT_ITEMS = 2048 };
    hn_pool pool = hn_pool_of(problem);
    int64_t waves =
        hone_element_count(pool.y) / pool.vector / device->compute_units / RESIDENT_ITEMS;

    /* Tiles save loads, but only pay while enough work-items are left to fill the device. */
    int32_t tile = pool.vector == 1 ? 8 : 2;
    while (tile > 1 && (tile > waves || !unrolls(&pool, device, tile, 1)))
        tile /= 2;
    knobs[TILE] = rank == 0 ? tile : (tile == 1 ? 2 : tile / 2);
    return rank <= 1;
}

static const hone_variant window = {
    .size = sizeof(hone_variant),
    .name = "window",
    .source = hn_cl_ops_pool_window,
    .knobs = window_knobs,
    .describe = describe_window,
    .suggest = suggest_window,
};

static const hone_variant burst = {
    .size = sizeof(hone_variant),
    .name = "burst",
    .source = hn_cl_ops_pool_burst,
    .knobs = window_knobs,
    .describe = describe_window,
    .suggest = suggest_window,
    .flags = HONE_VARIANT_SM90A,
};

/* ---- columns ---- */

enum { COLUMNS_GROUP };

static const hone_knob columns_knobs[] = {
    HONE_HOST_KNOB("GROUP", 256, 64, 128, 256),
    HONE_END,
};

static bool describe_columns(void *user, const hone_problem *problem, const int32_t *knobs,
                             hone_recipe *recipe)
{
    enum { MOST_ELEMENTS = 81 };
    hn_pool pool = hn_pool_of(problem);
    const hn_pool_shape *shape = &pool.shape;
    if (hn_on_cpu(recipe))
        return hone_refuse(recipe, "for GPUs");
    if (!is_usual(recipe, &pool))
        return false;
    if (pool.row_vector == 1)
        return hone_refuse(recipe, "needs aligned rows, and a stride that divides their vectors");
    if (hn_pool_window_size(shape) > MOST_ELEMENTS)
        return hone_refuse(recipe, "the window is too large");

    int64_t outputs = pool.row_vector / shape->width.stride;
    pool.vector = pool.row_vector;
    define_window(recipe, shape);
    hone_define(recipe, "STRIDE_WIDTH", shape->width.stride);
    hone_define(recipe, "PADDING_WIDTH", shape->width.padding);
    hone_define(recipe, "OUTPUTS", outputs);
    hone_define(recipe, "Y_ALIGNED", pool.y_aligned);
    hn_pool_grid grid = make_grid(shape, 1, outputs, 1);
    launch(recipe, "pool_columns", &pool, &grid, grid.pieces,
           hn_fit_group(hone_recipe_device(recipe), knobs[COLUMNS_GROUP]));
    return true;
}

static const hone_variant columns = {
    .size = sizeof(hone_variant),
    .name = "columns",
    .source = hn_cl_ops_pool_columns,
    .knobs = columns_knobs,
    .describe = describe_columns,
};

/* ---- pixels and lines ---- */

enum { SPAN };
enum { LINE_LENGTH = 2048 };

/* In outputs for each work-item. */
static const hone_knob cpu_knobs[] = {
    HONE_HOST_KNOB("SPAN", 8192, 512, 2048, 8192, 32768, 131072),
    HONE_END,
};

static bool suits_cpu(hone_recipe *recipe, const hn_pool *pool)
{
    if (!hn_on_cpu(recipe))
        return hone_refuse(recipe, "for CPUs");
    if (hn_pool_window_size(&pool->shape) > HN_POOL_SERIAL_SUM)
        return hone_refuse(recipe, "the window is too large");
    return is_usual(recipe, pool);
}

static bool describe_pixels(void *user, const hone_problem *problem, const int32_t *knobs,
                            hone_recipe *recipe)
{
    hn_pool pool = hn_pool_of(problem);
    const hn_pool_shape *shape = &pool.shape;
    if (!suits_cpu(recipe, &pool))
        return false;
    if (!pool.channels_last || shape->x_channel != 1 || shape->y_channel != 1)
        return hone_refuse(recipe, "needs contiguous channels");

    pool.vector = hn_cpu_lanes(recipe);
    pool.wide = true;
    hn_pool_grid grid = make_grid(shape, shape->channels, 1, 1);
    int64_t span = hone_ceil_div(knobs[SPAN], shape->channels);
    launch(recipe, "pool_pixels", &pool, &grid, hone_ceil_div(grid.pieces, span), 1);
    hone_arg_long(recipe, span);
    return true;
}

static const hone_variant pixels = {
    .size = sizeof(hone_variant),
    .name = "pixels",
    .source = hn_cl_ops_pool_pixels,
    .knobs = cpu_knobs,
    .describe = describe_pixels,
};

static bool describe_lines(void *user, const hone_problem *problem, const int32_t *knobs,
                           hone_recipe *recipe)
{
    enum { VECTOR = 8 };
    hn_pool pool = hn_pool_of(problem);
    const hn_pool_axis *width = &pool.shape.width;
    if (!suits_cpu(recipe, &pool))
        return false;
    if (pool.channels_last || width->x_step != 1 || (width->y_step != 1 && width->output > 1))
        return hone_refuse(recipe, "needs contiguous columns");
    int64_t piece_width = (LINE_LENGTH - width->window) / width->stride / VECTOR * VECTOR;
    if (piece_width == 0)
        return hone_refuse(recipe, "the stride is too long");

    pool.vector = VECTOR;
    pool.wide = true;
    hn_pool_grid grid = make_grid(&pool.shape, 1, piece_width, 1);
    int64_t span = hone_ceil_div(knobs[SPAN], hn_min(piece_width, width->output));
    hone_define(recipe, "LINE_LENGTH", LINE_LENGTH);
    launch(recipe, "pool_lines", &pool, &grid, hone_ceil_div(grid.pieces, span), 1);
    hone_arg_long(recipe, span);
    hone_arg_long(recipe, piece_width);
    return true;
}

static const hone_variant lines = {
    .size = sizeof(hone_variant),
    .name = "lines",
    .source = hn_cl_ops_pool_lines,
    .knobs = cpu_knobs,
    .describe = describe_lines,
};

/* ---- mean and max ---- */

static bool windows_lie_side_by_side(const hn_pool_axis *axis)
{
    return axis->padding == 0 && (axis->stride == axis->window || axis->output == 1) &&
           axis->output * axis->window <= axis->input;
}

/* Windows that lie side by side are axes of a view, which a reduction handles. */
static bool describe_reduction(void *user, const hone_problem *problem, const int32_t *knobs,
                               hone_recipe *recipe)
{
    enum { SMALLEST_WINDOW = 32 };
    hn_pool pool = hn_pool_of(problem);
    if (!is_usual(recipe, &pool))
        return false;
    if (hn_pool_window_size(&pool.shape) < SMALLEST_WINDOW)
        return hone_refuse(recipe, "the window is too small");
    if (pool.shape.fixed_divisor != 0 || !windows_lie_side_by_side(&pool.shape.depth) ||
        !windows_lie_side_by_side(&pool.shape.height) ||
        !windows_lie_side_by_side(&pool.shape.width))
        return hone_refuse(recipe, "needs whole windows side by side, and no divisor");

    hone_tensor x = *pool.x;
    hone_tensor y = *pool.y;
    int64_t reduced[3];
    int32_t count = 0;
    for (int32_t axis = HN_FIRST_SPATIAL_AXIS; axis < pool.x->rank; axis++, count++) {
        int64_t outputs = pool.y->shape[axis];
        x = hn_split_axis(&x, axis + count, outputs, hn_pool_read_axis(problem, axis).window);
        y = hn_split_axis(&y, axis + count, outputs, 1);
        reduced[count] = axis + count + 1;
    }
    const hone_tensor *tensors[] = {&x, &y};
    hone_attr axes = hone_ints("axis", count, reduced);
    hone_call call = hone_make_call(pool.is_max ? "max" : "mean", tensors, 2, &axes, 1);
    hone_step_operator(recipe, &call);
    return true;
}

static const hone_variant mean = {
    .size = sizeof(hone_variant),
    .name = "mean",
    .describe = describe_reduction,
};

static const hone_variant max = {
    .size = sizeof(hone_variant),
    .name = "max",
    .describe = describe_reduction,
};

/* ---- plain ---- */

enum { TEAM };
enum { PLAIN_GROUP = 256, TERMS_FOR_EACH_MEMBER = 8 };

static const hone_knob plain_knobs[] = {
    HONE_HOST_KNOB("TEAM", 1, 1, 4, 16, 64, 256),
    HONE_END,
};

static hn_pool_reach find_reach(const hn_pool_shape *shape)
{
    int64_t width = hn_min(shape->width.window, shape->width.input);
    int64_t height = hn_min(shape->height.window, shape->height.input);
    int64_t depth = hn_min(shape->depth.window, shape->depth.input);
    return (hn_pool_reach){hn_make_divisor(width), hn_make_divisor(height), width * height * depth};
}

static bool describe_plain(void *user, const hone_problem *problem, const int32_t *knobs,
                           hone_recipe *recipe)
{
    hn_pool pool = hn_pool_of(problem);
    int32_t group = hn_fit_group(hone_recipe_device(recipe), PLAIN_GROUP);
    int32_t team = (int32_t)hn_min(knobs[TEAM], group);
    if (team > 1 && hn_on_cpu(recipe))
        return hone_refuse(recipe, "teams are for GPUs");

    pool.vector = 1;
    pool.wide = true;
    hn_pool_grid grid = make_grid(&pool.shape, 1, 1, 1);
    hn_pool_reach reach = find_reach(&pool.shape);
    hone_define(recipe, "SHARED", !hn_on_cpu(recipe));
    launch(recipe, "pool_plain", &pool, &grid, grid.pieces * team, group);
    hone_arg_raw(recipe, &reach, sizeof reach);
    hone_arg_int(recipe, team);
    return true;
}

static bool suggest_plain(void *user, const hone_problem *problem, const hone_device_info *device,
                          int32_t rank, int32_t *knobs)
{
    hn_pool pool = hn_pool_of(problem);
    int64_t members = find_reach(&pool.shape).elements / TERMS_FOR_EACH_MEMBER;
    while (device->kind != HONE_DEVICE_CPU && 4 * knobs[TEAM] <= hn_min(members, PLAIN_GROUP))
        knobs[TEAM] *= 4;
    return rank == 0;
}

static const hone_variant plain = {
    .size = sizeof(hone_variant),
    .name = "plain",
    .source = hn_cl_ops_pool_plain,
    .knobs = plain_knobs,
    .describe = describe_plain,
    .suggest = suggest_plain,
};

#define KERNELS &pixels, &lines, &columns, &burst, &window, &plain, NULL
const hone_variant *const hn_avg_pool_variants[] = {&mean, KERNELS};
const hone_variant *const hn_max_pool_variants[] = {&max, KERNELS};
