/* softmax's variants. Each kernel's file explains its knobs. */
#include "softmax.h"

extern const char hn_cl_softmax_held[];
extern const char hn_cl_softmax_online[];
extern const char hn_cl_softmax_cpu[];
extern const char hn_cl_softmax_plain[];

enum {
    PLAIN_GROUP = 64,
    CPU_VECTOR = 16,
    CPU_MOST_KEPT = 32768, /* as MAX_KEPT in cl/softmax/cpu.cl */
    CPU_TASK_ELEMENTS = 1 << 16,
    CPU_TASKS_PER_CORE = 4
};

/* As `softmax_problem` in cl/softmax/spread.cl. */
typedef struct kernel_problem {
    int64_t lines;
    int64_t length;
    int64_t x_stride;
    int64_t y_stride;
    hn_walk others;
} kernel_problem;

void hn_softmax_define(hone_recipe *recipe, const hn_softmax *softmax)
{
    hone_define(recipe, "IS_LOG", softmax->is_log);
    hone_define(recipe, "DTYPE", softmax->x->dtype);
    hone_define(recipe, "OTHER_AXES", hn_softmax_other_axes(softmax));
    hone_define(recipe, "WIDE", softmax->wide);
}

void hn_softmax_launch(hone_recipe *recipe, const char *kernel, const hn_softmax *softmax,
                       int64_t tiles, int64_t splits, int64_t group)
{
    kernel_problem problem = {.lines = softmax->lines,
                              .length = softmax->length,
                              .x_stride = softmax->axis.strides[SOFTMAX_X],
                              .y_stride = softmax->axis.strides[SOFTMAX_Y]};
    hn_walk_axes(&problem.others, &softmax->others);
    hone_launch_2d(recipe, kernel, tiles * group, splits, group, 1);
    hone_arg_tensor(recipe, softmax->x);
    hone_arg_tensor(recipe, softmax->y);
    hone_arg_raw(recipe, &problem, sizeof problem);
}

/* ---- cpu ---- */

enum { PANEL };

static const hone_knob cpu_knobs[] = {HONE_HOST_KNOB("PANEL", 512, 64, 128, 256, 512, 1024, 2048),
                                      HONE_END};

/* Where the axis along memory would leave most of a vector empty, gathers along the other. */
static void turn_if_narrow(hn_softmax *softmax)
{
    bool has_short_rows = softmax->is_rows && softmax->longest <= CPU_VECTOR &&
                          softmax->others.count == 1 && softmax->lines > CPU_VECTOR;
    bool has_few_columns =
        !softmax->is_rows && softmax->inner <= CPU_VECTOR / 2 && softmax->longest > CPU_VECTOR / 2;
    if (has_short_rows || has_few_columns) {
        softmax->is_rows = has_few_columns;
        softmax->inner = has_few_columns ? softmax->length : softmax->lines;
        softmax->contiguous = false;
    }
}

static bool describe_cpu(void *user, const hone_problem *problem, const int32_t *knobs,
                         hone_recipe *recipe)
{
    const hone_device_info *device = hone_recipe_device(recipe);
    hn_softmax softmax;
    hn_softmax_init(&softmax, user, problem);
    if (device->kind != HONE_DEVICE_CPU)
        return hone_refuse(recipe, "it is for CPUs");
    turn_if_narrow(&softmax);

    /* A row's first pass runs from the cache only if another row of the run came before it. */
    int64_t panel = softmax.is_rows ? 1 : hn_min(knobs[PANEL], softmax.inner);
    int64_t shortest = hone_ceil_div(CPU_TASK_ELEMENTS, panel * softmax.length);
    int64_t even = softmax.lines / ((int64_t)device->compute_units * CPU_TASKS_PER_CORE);
    int64_t run = panel * hn_max(shortest, softmax.is_rows ? hn_min(even, CPU_VECTOR) : 1);

    hn_softmax_define(recipe, &softmax);
    hone_define(recipe, "VECTOR", CPU_VECTOR);
    hone_define(recipe, "IS_ROWS", softmax.is_rows);
    hone_define(recipe, "IS_CONTIGUOUS", softmax.contiguous);
    hone_define(recipe, "IS_SHORT", softmax.is_rows && softmax.longest <= CPU_MOST_KEPT);
    hn_softmax_launch(recipe, "softmax_cpu", &softmax, hone_ceil_div(softmax.lines, run), 1, 1);
    hone_arg_int(recipe, (int32_t)run);
    if (!softmax.is_rows)
        hone_arg_int(recipe, (int32_t)panel);
    return true;
}

/* ---- plain ---- */

static bool describe_plain(void *user, const hone_problem *problem, const int32_t *knobs,
                           hone_recipe *recipe)
{
    hn_softmax softmax;
    hn_softmax_init(&softmax, user, problem);
    int64_t group = hn_min(PLAIN_GROUP, hone_recipe_device(recipe)->max_items[0]);
    hn_softmax_define(recipe, &softmax);
    hn_softmax_launch(recipe, "softmax_plain", &softmax, hone_ceil_div(softmax.lines, group), 1,
                      group);
    return true;
}

#define VARIANT(is_log, ...)                                                                       \
    &(const hone_variant)                                                                          \
    {                                                                                              \
        .size = sizeof(hone_variant), .user = SOFTMAX_USER(is_log), __VA_ARGS__                    \
    }

#define VARIANTS(is_log)                                                                           \
    {                                                                                              \
        VARIANT(is_log, .name = "held", .source = hn_cl_softmax_held,                              \
                .knobs = hn_softmax_held_knobs, .describe = hn_softmax_describe_held,              \
                .suggest = hn_softmax_suggest_held),                                               \
            VARIANT(is_log, .name = "online", .source = hn_cl_softmax_online,                      \
                    .knobs = hn_softmax_online_knobs, .describe = hn_softmax_describe_online,      \
                    .suggest = hn_softmax_suggest_online),                                         \
            VARIANT(is_log, .name = "cpu", .source = hn_cl_softmax_cpu, .knobs = cpu_knobs,        \
                    .describe = describe_cpu),                                                     \
            VARIANT(is_log, .name = "plain", .source = hn_cl_softmax_plain,                        \
                    .describe = describe_plain, .flags = HONE_VARIANT_BASELINE),                   \
            NULL                                                                                   \
    }

const hone_variant *const hn_softmax_variants[2][SOFTMAX_VARIANTS + 1] = {VARIANTS(false),
                                                                          VARIANTS(true)};
