/* The variants that reduce lines. Each kernel's file explains its knobs. */
#include "ops/common/launch.h"
#include "rows.h"

extern const char hn_cl_engines_rows_reduce_rows[], hn_cl_engines_rows_reduce_columns[],
    hn_cl_engines_rows_reduce_cpu[], hn_cl_engines_rows_reduce_shared[],
    hn_cl_engines_rows_reduce_plain[];

enum {
    BASELINE_GROUP = 64,
    MOST_SPLITS = 4096,
    MOST_UNSPLIT_STRETCHES = 4, /* ending a split takes about as long as these */
    MOST_FINISHING_STEPS = 64,  /* partial results that one work-item merges in a row */
};

static int64_t partial_bytes(const hn_rows *rows)
{
    if (hn_rows_is_arg(rows->formula))
        return rows->wide ? 16 : 8;
    return rows->views[ROWS_Y].dtype == HONE_I64 ? 8 : 4;
}

/* ---- Splits, as in cl/engines/rows/reduce/split.cl ---- */

typedef struct tiling {
    int64_t group;
    int64_t width;
    int64_t tiles;
    int64_t splits;
} tiling;

/* Ends the arguments of the first launch, and adds a second if one is needed. */
static void finish_splits(hone_recipe *recipe, const hn_rows *rows, const tiling *split)
{
    if (split->splits == 1) {
        hone_arg_tensor(recipe, NULL);
        hone_arg_tensor(recipe, NULL);
        return;
    }
    int64_t words = split->tiles * split->splits * split->width * partial_bytes(rows) / 4;
    hone_tensor partials = hone_scratch(recipe, HONE_U32, 1, &words);
    hone_arg_tensor(recipe, &partials);
    if (hone_recipe_device(recipe)->ordered_groups && !hn_on_cpu(recipe)) {
        hone_tensor counters = hn_counters(recipe, split->tiles);
        hone_arg_tensor(recipe, &counters);
        return;
    }
    hone_arg_tensor(recipe, NULL);
    hn_rows_launch(recipe, "reduce_finish", rows, split->tiles, 1, split->group);
    hone_arg_int(recipe, (int32_t)split->width);
    hone_arg_int(recipe, (int32_t)split->splits);
    hone_arg_tensor(recipe, &partials);
}

/* ---- rows and columns, for GPUs ---- */

enum { GROUP, UNROLL, STREAM, FILL, TEAM, LANES = TEAM };

#define GPU_KNOBS                                                                                  \
    HONE_KNOB("GROUP", 256, 64, 128, 256, 512, 1024), HONE_KNOB("UNROLL", 4, 2, 4, 8, 16),         \
        HONE_KNOB("STREAM", 0, 0, 1), HONE_HOST_KNOB("FILL", 1024, 0, 512, 1024, 2048, 4096)

static const hone_knob rows_knobs[] = {
    GPU_KNOBS, HONE_HOST_KNOB("TEAM", 32, 1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024), HONE_END};
static const hone_knob columns_knobs[] = {
    GPU_KNOBS, HONE_HOST_KNOB("LANES", 32, 4, 8, 16, 32, 64, 128, 256), HONE_END};

/* Splits each tile until a compute unit has FILL work-items, and then evens the splits out. */
static tiling tile_outputs(const hone_recipe *recipe, const hn_rows *rows, const int32_t *knobs,
                           int64_t width, int64_t stretches)
{
    tiling split = {knobs[GROUP], width, hone_ceil_div(rows->lines, width), 1};
    int64_t groups = (int64_t)hone_recipe_device(recipe)->compute_units * knobs[FILL] / split.group;
    if (stretches > MOST_UNSPLIT_STRETCHES && groups >= 2 * split.tiles) {
        int64_t most = hn_min(MOST_SPLITS, MOST_FINISHING_STEPS * split.group / width);
        int64_t wanted = hn_min(groups / split.tiles, most);
        split.splits = hone_ceil_div(stretches, hone_ceil_div(stretches, wanted));
    }
    return split;
}

/* NULL if there is none. */
static const char *gpu_objection(const hone_recipe *recipe, const hn_rows *rows,
                                 const int32_t *knobs, int64_t cells)
{
    const hone_device_info *device = hone_recipe_device(recipe);
    if (device->kind == HONE_DEVICE_CPU)
        return "it is for GPUs";
    if (rows->length == 0)
        return "there are no terms";
    if (knobs[STREAM] && !device->nvidia_sm)
        return "STREAM is for NVIDIA GPUs";
    if (cells * partial_bytes(rows) >= device->local_bytes)
        return "the group's results do not fit in local memory";
    return NULL;
}

static bool describe_rows(void *user, const hone_problem *problem, const int32_t *knobs,
                          hone_recipe *recipe)
{
    hn_rows rows;
    hn_rows_analyse(problem, &rows);
    if (!rows.is_rows)
        return hone_refuse(recipe, "the terms do not run along memory");
    const char *objection = gpu_objection(recipe, &rows, knobs, knobs[GROUP]);
    if (objection)
        return hone_refuse(recipe, objection);
    if (knobs[TEAM] > knobs[GROUP] ||
        knobs[TEAM] * rows.vector >= 2 * hn_power_of_two_above(rows.length))
        return hone_refuse(recipe, "TEAM is larger than the group or the row");

    int64_t stretches =
        hone_ceil_div(rows.length, (int64_t)knobs[TEAM] * knobs[UNROLL] * rows.vector);
    tiling split = tile_outputs(recipe, &rows, knobs, knobs[GROUP] / knobs[TEAM], stretches);
    hn_rows_define(recipe, &rows, rows.vector);
    hone_define(recipe, "IS_UNBROKEN", rows.contiguous && rows.along.count == 1);
    hn_rows_launch(recipe, "reduce_rows", &rows, split.tiles, split.splits, split.group);
    hone_arg_int(recipe, knobs[TEAM]);
    finish_splits(recipe, &rows, &split);
    return true;
}

/* A tile takes whole lines of the innermost axis where they fit, so that it reads without gaps. */
static int64_t lanes_for(const hn_rows *rows, int64_t most)
{
    int64_t line = rows->inner / rows->vector;
    int64_t lanes = line < most ? most / line * line : most;
    return hn_min(lanes, rows->lines / rows->vector);
}

static bool describe_columns(void *user, const hone_problem *problem, const int32_t *knobs,
                             hone_recipe *recipe)
{
    hn_rows rows;
    hn_rows_analyse(problem, &rows);
    if (rows.is_rows)
        return hone_refuse(recipe, "the outputs do not run along memory");
    const char *objection =
        gpu_objection(recipe, &rows, knobs, (int64_t)knobs[GROUP] * rows.vector);
    if (objection)
        return hone_refuse(recipe, objection);
    if (knobs[LANES] > knobs[GROUP])
        return hone_refuse(recipe, "LANES is larger than the group");

    int64_t lanes = lanes_for(&rows, knobs[LANES]);
    int64_t height = hn_min(knobs[GROUP] / lanes, rows.length);
    int64_t stretches = hone_ceil_div(rows.length, height * knobs[UNROLL]);
    tiling split = tile_outputs(recipe, &rows, knobs, lanes * rows.vector, stretches);
    hn_rows_define(recipe, &rows, rows.vector);
    hn_rows_launch(recipe, "reduce_columns", &rows, split.tiles, split.splits, split.group);
    hn_arg_divisor(recipe, lanes);
    hone_arg_int(recipe, (int32_t)height);
    finish_splits(recipe, &rows, &split);
    return true;
}

enum { CACHE_LINE = 128, USUAL_LANES = 32, LARGE_GROUP = 1024 };

/* Sets the knobs that rows and columns share. Returns how many work-items could share an output's
 * `depth` packets and still each have a full batch, or 0 if the guesses have run out. */
static int64_t guess(const hn_rows *rows, const hone_device_info *device, int32_t rank,
                     int64_t depth, int32_t *knobs)
{
    static const struct {
        int32_t group;
        int32_t bytes_in_flight;
    } guesses[] = {{256, 64}, {LARGE_GROUP, 128}, {128, 64}, {512, 64}, {256, 128}, {64, 64}};
    if (rank >= (int32_t)(sizeof guesses / sizeof *guesses))
        return 0;
    int64_t unroll = hn_min(guesses[rank].bytes_in_flight / hn_rows_packet_bytes(rows), depth);
    knobs[GROUP] = guesses[rank].group;
    knobs[UNROLL] =
        (int32_t)hn_clamp(unroll, 2, rows->is_rows || hn_has_few_registers(device) ? 8 : 16);
    knobs[STREAM] = hn_rows_is_worth_streaming(rows, device);
    return hn_clamp(depth / knobs[UNROLL], 1, knobs[GROUP]);
}

static bool suggest_rows(void *user, const hone_problem *problem, const hone_device_info *device,
                         int32_t rank, int32_t *knobs)
{
    hn_rows rows;
    hn_rows_analyse(problem, &rows);
    int64_t depth = hn_max(hn_power_of_two_above(rows.length) / rows.vector, 1);
    knobs[TEAM] = (int32_t)guess(&rows, device, rank, depth, knobs);
    return knobs[TEAM] > 0;
}

/* Narrow tiles with large groups come first, where they can fill the device without a split. */
static bool suggest_columns(void *user, const hone_problem *problem, const hone_device_info *device,
                            int32_t rank, int32_t *knobs)
{
    hn_rows rows;
    hn_rows_analyse(problem, &rows);
    int64_t narrowest = CACHE_LINE / hn_rows_packet_bytes(&rows);
    int64_t tiles = hn_power_of_two_above(rows.lines) / rows.vector / narrowest;
    bool fills_unsplit =
        rows.vector > 2 && 4 * tiles > device->compute_units && tiles <= device->compute_units;
    int32_t turn = fills_unsplit && rank < 2 ? 1 - rank : rank;

    int64_t height = guess(&rows, device, turn, hn_power_of_two_above(rows.length), knobs);
    int64_t fewest = knobs[GROUP] == LARGE_GROUP ? narrowest : USUAL_LANES;
    knobs[LANES] = (int32_t)hn_clamp(knobs[GROUP] / hn_max(height, 1), fewest, 256);
    return height > 0;
}

/* ---- cpu ---- */

enum { PANEL, TASKS };

static const hone_knob cpu_knobs[] = {HONE_HOST_KNOB("PANEL", 2048, 256, 1024, 2048, 4096),
                                      HONE_HOST_KNOB("TASKS", 4, 1, 4, 16), HONE_END};

/* The widest that fits in any innermost extent of the bucket. */
static int64_t cpu_vector(const hn_rows *rows)
{
    int64_t fits = hn_power_of_two_above(rows->inner) / 2;
    return rows->contiguous ? hn_clamp(fits, 1, ROWS_CPU_VECTOR) : 1;
}

static bool describe_cpu(void *user, const hone_problem *problem, const int32_t *knobs,
                         hone_recipe *recipe)
{
    const hone_device_info *device = hone_recipe_device(recipe);
    hn_rows rows;
    hn_rows_analyse(problem, &rows);
    if (device->kind != HONE_DEVICE_CPU)
        return hone_refuse(recipe, "it is for CPUs");
    if (rows.length == 0)
        return hone_refuse(recipe, "there are no terms");
    if (hn_rows_is_arg(rows.formula) && rows.length > INT32_MAX)
        return hone_refuse(recipe, "its positions have 32 bits");

    int64_t panel = rows.is_rows ? 1 : hn_min(knobs[PANEL], rows.inner);
    int64_t run = panel * hone_ceil_div(ROWS_CPU_TASK_ELEMENTS, panel * rows.length);
    int64_t runs = hone_ceil_div(rows.lines, run);
    int64_t wanted = hn_min((int64_t)device->compute_units * knobs[TASKS] / runs,
                            panel * rows.length / ROWS_CPU_TASK_ELEMENTS);
    int64_t share = hone_ceil_div(rows.length, hn_clamp(wanted, 1, MOST_FINISHING_STEPS));
    tiling split = {.group = 1, .width = 1, .tiles = rows.lines};
    split.splits = hone_ceil_div(rows.length, share);

    hone_define(recipe, "GROUP", 1);
    hn_rows_define(recipe, &rows, cpu_vector(&rows));
    hone_define(recipe, "IS_ROWS", rows.is_rows);
    hn_rows_launch(recipe, "reduce_cpu", &rows, runs, split.splits, 1);
    hone_arg_long(recipe, share);
    hone_arg_int(recipe, (int32_t)run);
    if (!rows.is_rows)
        hone_arg_int(recipe, (int32_t)panel);
    finish_splits(recipe, &rows, &split);
    return true;
}

/* ---- shared and plain ---- */

static const hone_knob shared_knobs[] = {HONE_KNOB("GROUP", 256, 16, 64, 256), HONE_END};

static bool describe_shared(void *user, const hone_problem *problem, const int32_t *knobs,
                            hone_recipe *recipe)
{
    hn_rows rows;
    hn_rows_analyse(problem, &rows);
    hn_rows_define(recipe, &rows, 1);
    hn_rows_launch(recipe, "reduce_shared", &rows, rows.lines, 1, knobs[GROUP]);
    return true;
}

static bool describe_plain(void *user, const hone_problem *problem, const int32_t *knobs,
                           hone_recipe *recipe)
{
    hn_rows rows;
    hn_rows_analyse(problem, &rows);
    int64_t group = hn_min(BASELINE_GROUP, hone_recipe_device(recipe)->max_items[0]);
    hone_define(recipe, "GROUP", group);
    hn_rows_define(recipe, &rows, 1);
    hn_rows_launch(recipe, "reduce_plain", &rows, hone_ceil_div(rows.lines, group), 1, group);
    return true;
}

#define VARIANT(kernel, ...)                                                                       \
    &(const hone_variant)                                                                          \
    {                                                                                              \
        .size = sizeof(hone_variant), .name = #kernel,                                             \
        .source = hn_cl_engines_rows_reduce_##kernel, .describe = describe_##kernel, __VA_ARGS__   \
    }

const hone_variant *const hn_reduce_variants[] = {
    VARIANT(rows, .knobs = rows_knobs, .suggest = suggest_rows),
    VARIANT(columns, .knobs = columns_knobs, .suggest = suggest_columns),
    VARIANT(cpu, .knobs = cpu_knobs),
    VARIANT(shared, .knobs = shared_knobs, .flags = HONE_VARIANT_BASELINE),
    VARIANT(plain, .flags = HONE_VARIANT_BASELINE),
    NULL,
};
