/* The variants that normalise lines on a CPU, or on any device. */
#include "rows.h"

extern const char hn_cl_engines_rows_normalise_cpu[], hn_cl_engines_rows_normalise_plain[];

enum {
    PLAIN_GROUP = 64,
    CPU_MOST_KEPT = 32768, /* as MAX_KEPT in cl/engines/rows/normalise/cpu.cl */
    CPU_TASKS_PER_CORE = 4
};

/* ---- cpu ---- */

enum { PANEL };

static const hone_knob cpu_knobs[] = {HONE_HOST_KNOB("PANEL", 512, 64, 128, 256, 512, 1024, 2048),
                                      HONE_END};

/* Where the axis along memory would leave most of a vector empty, gathers along the other. */
static void turn_if_narrow(hn_rows *rows)
{
    bool has_short_rows = rows->is_rows && rows->longest <= ROWS_CPU_VECTOR &&
                          rows->kept.count == 1 && rows->lines > ROWS_CPU_VECTOR;
    bool has_few_columns =
        !rows->is_rows && rows->inner <= ROWS_CPU_VECTOR / 2 && rows->longest > ROWS_CPU_VECTOR / 2;
    if (has_short_rows || has_few_columns) {
        rows->is_rows = has_few_columns;
        rows->inner = has_few_columns ? rows->along.at[0].extent : rows->lines;
        rows->contiguous = false;
    }
}

static bool describe_cpu(void *user, const hone_problem *problem, const int32_t *knobs,
                         hone_recipe *recipe)
{
    const hone_device_info *device = hone_recipe_device(recipe);
    hn_rows rows;
    hn_rows_analyse(problem, &rows);
    if (device->kind != HONE_DEVICE_CPU)
        return hone_refuse(recipe, "it is for CPUs");
    turn_if_narrow(&rows);

    /* A row's first pass runs from the cache only if another row of the run came before it. */
    int64_t panel = rows.is_rows ? 1 : hn_min(knobs[PANEL], rows.inner);
    int64_t shortest = hone_ceil_div(ROWS_CPU_TASK_ELEMENTS, panel * rows.length);
    int64_t even = rows.lines / ((int64_t)device->compute_units * CPU_TASKS_PER_CORE);
    int64_t run = panel * hn_max(shortest, rows.is_rows ? hn_min(even, ROWS_CPU_VECTOR) : 1);

    hn_rows_define(recipe, &rows, ROWS_CPU_VECTOR);
    hone_define(recipe, "IS_ROWS", rows.is_rows);
    hone_define(recipe, "IS_CONTIGUOUS", rows.contiguous);
    hone_define(recipe, "IS_SHORT",
                rows.is_rows && rows.along.count == 1 && rows.longest <= CPU_MOST_KEPT);
    hn_rows_launch(recipe, "normalise_cpu", &rows, hone_ceil_div(rows.lines, run), 1, 1);
    hone_arg_int(recipe, (int32_t)run);
    if (!rows.is_rows)
        hone_arg_int(recipe, (int32_t)panel);
    return true;
}

/* ---- plain ---- */

static bool describe_plain(void *user, const hone_problem *problem, const int32_t *knobs,
                           hone_recipe *recipe)
{
    hn_rows rows;
    hn_rows_analyse(problem, &rows);
    int64_t group = hn_min(PLAIN_GROUP, hone_recipe_device(recipe)->max_items[0]);
    hn_rows_define(recipe, &rows, 1);
    hn_rows_launch(recipe, "normalise_plain", &rows, hone_ceil_div(rows.lines, group), 1, group);
    return true;
}

static const hone_variant cpu = {
    .size = sizeof(hone_variant),
    .name = "cpu",
    .source = hn_cl_engines_rows_normalise_cpu,
    .knobs = cpu_knobs,
    .describe = describe_cpu,
};

static const hone_variant plain = {
    .size = sizeof(hone_variant),
    .name = "plain",
    .source = hn_cl_engines_rows_normalise_plain,
    .describe = describe_plain,
    .flags = HONE_VARIANT_BASELINE,
};

const hone_variant *const hn_normalise_variants[] = {&hn_normalise_held, &hn_normalise_online, &cpu,
                                                     &plain, NULL};
