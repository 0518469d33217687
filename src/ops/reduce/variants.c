/* The reductions' variants. Each kernel's file explains its knobs. */
#include "reduce.h"

extern const char hn_cl_reduce_rows[];
extern const char hn_cl_reduce_columns[];
extern const char hn_cl_reduce_cpu[];
extern const char hn_cl_reduce_shared[];
extern const char hn_cl_reduce_plain[];

enum {
    BASELINE_GROUP = 64,
    MOST_SPLITS = 4096,
    MOST_UNSPLIT_STRETCHES = 4,    /* ending a split takes about as long as these */
    MOST_FINISHING_STEPS = 64,     /* partial results that one work-item merges in a row */
    MOST_STREAMED_BYTES = 1 << 28, /* beyond it, the hint costs more than the cache can save */
    OLDEST_WITH_TICKETS = 70,      /* as in cl/lib/ticket.cl */
    CPU_VECTOR = 16,
    CPU_TASK_ELEMENTS = 1 << 16
};

/* As `reduction` in cl/reduce/partial.cl. */
typedef struct kernel_problem {
    int64_t outputs;
    int64_t terms;
    float count;
    int32_t padding;
    hn_walk kept;
    hn_walk reduced;
} kernel_problem;

static void define_problem(hone_recipe *recipe, const hn_reduction *reduction)
{
    bool adds = hn_reduce_adds(reduction->operation);
    hone_define(recipe, "OPERATION", adds ? REDUCE_SUM : reduction->operation);
    hone_define(recipe, "DTYPE", reduction->x->dtype);
    hone_define(recipe, "SCATTERED", reduction->scattered);
    hone_define(recipe, "IS_FLAT", reduction->kept.count == 1);
    hone_define(recipe, "WIDE", reduction->wide);
}

static void arg_output(hone_recipe *recipe, const hn_reduction *reduction)
{
    kernel_problem problem = {.outputs = reduction->outputs,
                              .terms = reduction->terms,
                              .count = reduction->operation == REDUCE_MEAN ? (float)reduction->terms
                                                                           : 1};
    hn_walk_axes(&problem.kept, &reduction->kept);
    hn_walk_axes(&problem.reduced, &reduction->reduced);
    hone_arg_tensor(recipe, reduction->y);
    hone_arg_raw(recipe, &problem, sizeof problem);
}

static void launch(hone_recipe *recipe, const char *kernel, const hn_reduction *reduction,
                   int64_t tiles, int64_t splits, int64_t group)
{
    define_problem(recipe, reduction);
    hone_launch_2d(recipe, kernel, tiles * group, splits, group, 1);
    hone_arg_tensor(recipe, reduction->x);
    arg_output(recipe, reduction);
}

static int64_t partial_bytes(const hn_reduction *reduction)
{
    if (hn_reduce_is_arg(reduction->operation))
        return reduction->wide ? 16 : 8;
    return reduction->y->dtype == HONE_I64 ? 8 : 4;
}

/* ---- Splits, as in cl/reduce/split.cl ---- */

typedef struct tiling {
    int64_t group;
    int64_t width;
    int64_t tiles;
    int64_t splits;
} tiling;

/* Ends the arguments of the first launch, and adds a second if one is needed. */
static void finish_splits(hone_recipe *recipe, const hn_reduction *reduction, const tiling *split)
{
    if (split->splits == 1) {
        hone_arg_tensor(recipe, NULL);
        return;
    }
    int64_t bytes = split->splits * split->width * partial_bytes(reduction);
    int64_t words = split->tiles * (1 + hone_ceil_div(bytes, sizeof(int64_t)));
    hone_tensor scratch = hone_scratch(recipe, HONE_I64, 1, &words);
    hone_arg_tensor(recipe, &scratch);
    if (hone_recipe_device(recipe)->nvidia_sm >= OLDEST_WITH_TICKETS)
        return;

    hone_launch_1d(recipe, "reduce_finish", split->tiles * split->group, split->group);
    arg_output(recipe, reduction);
    hone_arg_int(recipe, (int32_t)split->width);
    hone_arg_int(recipe, (int32_t)split->splits);
    hone_arg_tensor(recipe, &scratch);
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
static tiling tile_outputs(const hone_recipe *recipe, const hn_reduction *reduction,
                           const int32_t *knobs, int64_t width, int64_t stretches)
{
    tiling split = {knobs[GROUP], width, hone_ceil_div(reduction->outputs, width), 1};
    int64_t groups = (int64_t)hone_recipe_device(recipe)->compute_units * knobs[FILL] / split.group;
    if (stretches > MOST_UNSPLIT_STRETCHES && groups >= 2 * split.tiles) {
        int64_t most = hn_min(MOST_SPLITS, MOST_FINISHING_STEPS * split.group / width);
        int64_t wanted = hn_min(groups / split.tiles, most);
        split.splits = hone_ceil_div(stretches, hone_ceil_div(stretches, wanted));
    }
    return split;
}

/* NULL if there is none. */
static const char *gpu_objection(const hone_recipe *recipe, const hn_reduction *reduction,
                                 const int32_t *knobs, int64_t cells)
{
    const hone_device_info *device = hone_recipe_device(recipe);
    if (device->kind == HONE_DEVICE_CPU)
        return "it is for GPUs";
    if (reduction->terms == 0)
        return "there are no terms";
    if (knobs[STREAM] && !device->nvidia_sm)
        return "STREAM is for NVIDIA GPUs";
    if (cells * partial_bytes(reduction) >= device->local_bytes)
        return "the group's results do not fit in local memory";
    return NULL;
}

static bool describe_rows(void *user, const hone_problem *problem, const int32_t *knobs,
                          hone_recipe *recipe)
{
    hn_reduction reduction;
    hn_reduction_init(&reduction, user, problem);
    if (!reduction.along_terms)
        return hone_refuse(recipe, "the terms do not run along memory");
    const char *objection = gpu_objection(recipe, &reduction, knobs, knobs[GROUP]);
    if (objection)
        return hone_refuse(recipe, objection);
    if (knobs[TEAM] > knobs[GROUP] ||
        knobs[TEAM] * reduction.vector >= 2 * hn_power_of_two_above(reduction.terms))
        return hone_refuse(recipe, "TEAM is larger than the group or the row");

    int64_t stretches =
        hone_ceil_div(reduction.terms, (int64_t)knobs[TEAM] * knobs[UNROLL] * reduction.vector);
    tiling split = tile_outputs(recipe, &reduction, knobs, knobs[GROUP] / knobs[TEAM], stretches);
    hone_define(recipe, "VECTOR", reduction.vector);
    hone_define(recipe, "IS_UNBROKEN", reduction.contiguous && !reduction.scattered);
    launch(recipe, "reduce_rows", &reduction, split.tiles, split.splits, split.group);
    hone_arg_int(recipe, knobs[TEAM]);
    finish_splits(recipe, &reduction, &split);
    return true;
}

/* A tile takes whole lines of the innermost axis where they fit, so that it reads without gaps. */
static int64_t lanes_for(const hn_reduction *reduction, int64_t most)
{
    int64_t line = reduction->inner / reduction->vector;
    int64_t lanes = line < most ? most / line * line : most;
    return hn_min(lanes, reduction->outputs / reduction->vector);
}

static bool describe_columns(void *user, const hone_problem *problem, const int32_t *knobs,
                             hone_recipe *recipe)
{
    hn_reduction reduction;
    hn_reduction_init(&reduction, user, problem);
    if (reduction.along_terms)
        return hone_refuse(recipe, "the outputs do not run along memory");
    const char *objection =
        gpu_objection(recipe, &reduction, knobs, (int64_t)knobs[GROUP] * reduction.vector);
    if (objection)
        return hone_refuse(recipe, objection);
    if (knobs[LANES] > knobs[GROUP])
        return hone_refuse(recipe, "LANES is larger than the group");

    int64_t lanes = lanes_for(&reduction, knobs[LANES]);
    int64_t rows = hn_min(knobs[GROUP] / lanes, reduction.terms);
    int64_t stretches = hone_ceil_div(reduction.terms, rows * knobs[UNROLL]);
    tiling split = tile_outputs(recipe, &reduction, knobs, lanes * reduction.vector, stretches);
    hone_define(recipe, "VECTOR", reduction.vector);
    launch(recipe, "reduce_columns", &reduction, split.tiles, split.splits, split.group);
    hn_arg_divisor(recipe, lanes);
    hone_arg_int(recipe, (int32_t)rows);
    finish_splits(recipe, &reduction, &split);
    return true;
}

enum { CACHE_LINE = 128, WARP = 32, LARGE_GROUP = 1024 };

static int64_t packet_bytes(const hn_reduction *reduction)
{
    return reduction->vector * (int64_t)hone_dtype_size(reduction->x->dtype);
}

static double bytes_in_bucket(const hn_reduction *reduction)
{
    return (double)hn_power_of_two_above(reduction->terms) *
           (double)hn_power_of_two_above(reduction->outputs) *
           (double)hone_dtype_size(reduction->x->dtype);
}

/* Sets the knobs that rows and columns share. Returns how many work-items could share an output's
 * `depth` packets and still each have a full batch, or 0 if the guesses have run out. */
static int64_t guess(const hn_reduction *reduction, const hone_device_info *device, int32_t rank,
                     int64_t depth, int32_t *knobs)
{
    static const struct {
        int32_t group;
        int32_t bytes_in_flight;
    } guesses[] = {{256, 64}, {LARGE_GROUP, 128}, {128, 64}, {512, 64}, {256, 128}, {64, 64}};
    if (rank >= (int32_t)(sizeof guesses / sizeof *guesses))
        return 0;
    int64_t unroll = hn_min(guesses[rank].bytes_in_flight / packet_bytes(reduction), depth);
    knobs[GROUP] = guesses[rank].group;
    knobs[UNROLL] = (int32_t)hn_clamp(unroll, 2, reduction->along_terms ? 8 : 16);
    knobs[STREAM] = device->nvidia_sm && bytes_in_bucket(reduction) <= MOST_STREAMED_BYTES;
    return hn_clamp(depth / knobs[UNROLL], 1, knobs[GROUP]);
}

static bool suggest_rows(void *user, const hone_problem *problem, const hone_device_info *device,
                         int32_t rank, int32_t *knobs)
{
    hn_reduction reduction;
    hn_reduction_init(&reduction, user, problem);
    int64_t depth = hn_max(hn_power_of_two_above(reduction.terms) / reduction.vector, 1);
    knobs[TEAM] = (int32_t)guess(&reduction, device, rank, depth, knobs);
    return knobs[TEAM] > 0;
}

/* Narrow tiles with large groups come first, where they can fill the device without a split. */
static bool suggest_columns(void *user, const hone_problem *problem, const hone_device_info *device,
                            int32_t rank, int32_t *knobs)
{
    hn_reduction reduction;
    hn_reduction_init(&reduction, user, problem);
    int64_t narrowest = CACHE_LINE / packet_bytes(&reduction);
    int64_t tiles = hn_power_of_two_above(reduction.outputs) / reduction.vector / narrowest;
    bool fills_unsplit =
        reduction.vector > 2 && 4 * tiles > device->compute_units && tiles <= device->compute_units;
    int32_t turn = fills_unsplit && rank < 2 ? 1 - rank : rank;

    int64_t rows = guess(&reduction, device, turn, hn_power_of_two_above(reduction.terms), knobs);
    int64_t fewest = knobs[GROUP] == LARGE_GROUP ? narrowest : WARP;
    knobs[LANES] = (int32_t)hn_clamp(knobs[GROUP] / hn_max(rows, 1), fewest, 256);
    return rows > 0;
}

/* ---- cpu ---- */

enum { PANEL, TASKS };

static const hone_knob cpu_knobs[] = {HONE_HOST_KNOB("PANEL", 2048, 256, 1024, 2048, 4096),
                                      HONE_HOST_KNOB("TASKS", 4, 1, 4, 16), HONE_END};

/* The widest that fits in any innermost extent of the bucket. */
static int64_t cpu_vector(const hn_reduction *reduction)
{
    int64_t fits = hn_power_of_two_above(reduction->inner) / 2;
    return reduction->contiguous ? hn_clamp(fits, 1, CPU_VECTOR) : 1;
}

static bool describe_cpu(void *user, const hone_problem *problem, const int32_t *knobs,
                         hone_recipe *recipe)
{
    const hone_device_info *device = hone_recipe_device(recipe);
    hn_reduction reduction;
    hn_reduction_init(&reduction, user, problem);
    if (device->kind != HONE_DEVICE_CPU)
        return hone_refuse(recipe, "it is for CPUs");
    if (reduction.terms == 0)
        return hone_refuse(recipe, "there are no terms");
    if (hn_reduce_is_arg(reduction.operation) && reduction.terms > INT32_MAX)
        return hone_refuse(recipe, "its positions have 32 bits");

    int64_t panel = reduction.along_terms ? 1 : hn_min(knobs[PANEL], reduction.inner);
    int64_t run = panel * hone_ceil_div(CPU_TASK_ELEMENTS, panel * reduction.terms);
    int64_t runs = hone_ceil_div(reduction.outputs, run);
    int64_t wanted = hn_min((int64_t)device->compute_units * knobs[TASKS] / runs,
                            panel * reduction.terms / CPU_TASK_ELEMENTS);
    int64_t share = hone_ceil_div(reduction.terms, hn_clamp(wanted, 1, MOST_FINISHING_STEPS));
    tiling split = {.group = 1, .width = 1, .tiles = reduction.outputs};
    split.splits = hone_ceil_div(reduction.terms, share);

    hone_define(recipe, "GROUP", 1);
    hone_define(recipe, "VECTOR", cpu_vector(&reduction));
    hone_define(recipe, "ALONG_TERMS", reduction.along_terms);
    launch(recipe, "reduce_cpu", &reduction, runs, split.splits, 1);
    hone_arg_long(recipe, share);
    hone_arg_int(recipe, (int32_t)run);
    if (!reduction.along_terms)
        hone_arg_int(recipe, (int32_t)panel);
    finish_splits(recipe, &reduction, &split);
    return true;
}

/* ---- shared and plain ---- */

static const hone_knob shared_knobs[] = {HONE_KNOB("GROUP", 256, 16, 64, 256), HONE_END};

static bool describe_shared(void *user, const hone_problem *problem, const int32_t *knobs,
                            hone_recipe *recipe)
{
    hn_reduction reduction;
    hn_reduction_init(&reduction, user, problem);
    launch(recipe, "reduce_shared", &reduction, reduction.outputs, 1, knobs[GROUP]);
    return true;
}

static bool describe_plain(void *user, const hone_problem *problem, const int32_t *knobs,
                           hone_recipe *recipe)
{
    hn_reduction reduction;
    hn_reduction_init(&reduction, user, problem);
    int64_t group = hn_min(BASELINE_GROUP, hone_recipe_device(recipe)->max_items[0]);
    hone_define(recipe, "GROUP", group);
    launch(recipe, "reduce_plain", &reduction, hone_ceil_div(reduction.outputs, group), 1, group);
    return true;
}

#define VARIANT(operation, ...)                                                                    \
    &(const hone_variant)                                                                          \
    {                                                                                              \
        .size = sizeof(hone_variant), .user = REDUCE_USER(operation), __VA_ARGS__                  \
    }

#define VARIANTS(operation)                                                                        \
    {                                                                                              \
        VARIANT(operation, .name = "rows", .source = hn_cl_reduce_rows, .knobs = rows_knobs,       \
                .describe = describe_rows, .suggest = suggest_rows),                               \
            VARIANT(operation, .name = "columns", .source = hn_cl_reduce_columns,                  \
                    .knobs = columns_knobs, .describe = describe_columns,                          \
                    .suggest = suggest_columns),                                                   \
            VARIANT(operation, .name = "cpu", .source = hn_cl_reduce_cpu, .knobs = cpu_knobs,      \
                    .describe = describe_cpu),                                                     \
            VARIANT(operation, .name = "shared", .source = hn_cl_reduce_shared,                    \
                    .knobs = shared_knobs, .describe = describe_shared,                            \
                    .flags = HONE_VARIANT_BASELINE),                                               \
            VARIANT(operation, .name = "plain", .source = hn_cl_reduce_plain,                      \
                    .describe = describe_plain, .flags = HONE_VARIANT_BASELINE),                   \
            NULL                                                                                   \
    }

const hone_variant *const hn_reduce_variants[REDUCE_OPERATIONS][REDUCE_VARIANTS + 1] = {
    VARIANTS(REDUCE_SUM), VARIANTS(REDUCE_MEAN),   VARIANTS(REDUCE_MAX),
    VARIANTS(REDUCE_MIN), VARIANTS(REDUCE_ARGMAX), VARIANTS(REDUCE_ARGMIN)};
