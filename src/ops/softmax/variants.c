/* softmax's variants. Each kernel's file explains its knobs. */
#include "softmax.h"

extern const char hn_cl_softmax_held[];
extern const char hn_cl_softmax_online[];
extern const char hn_cl_softmax_cpu[];
extern const char hn_cl_softmax_plain[];

enum {
    PLAIN_GROUP = 64,
    WARP = 32,
    SPREAD_BYTES = 8,
    SECTOR_BYTES = 32,          /* the least that a GPU's memory moves */
    MOST_HELD_BY_ITEM = 96,     /* floats: any more would leave registers */
    MOST_HELD_BY_GROUP = 49152, /* the same */
    MOST_SERIAL_STEPS = 64,     /* of a running sum, whose error grows with each */
    MOST_SPLITS = 32768,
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

static void define_problem(hone_recipe *recipe, const hn_softmax *softmax)
{
    hone_define(recipe, "IS_LOG", softmax->is_log);
    hone_define(recipe, "DTYPE", softmax->x->dtype);
    hone_define(recipe, "OTHER_AXES", hn_softmax_other_axes(softmax));
    hone_define(recipe, "WIDE", softmax->wide);
}

static void launch(hone_recipe *recipe, const char *kernel, const hn_softmax *softmax,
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

/* ---- held and online, for GPUs ---- */

enum { GROUP, HOLD, STREAM, TEAM, FILL };

#define GROUP_KNOB HONE_KNOB("GROUP", 256, 32, 64, 128, 256, 512, 1024)
#define STREAM_KNOB HONE_KNOB("STREAM", 0, 0, 1, 2)

static const hone_knob held_knobs[] = {
    GROUP_KNOB, HONE_KNOB("HOLD", 4, 1, 2, 3, 4, 6, 8, 12, 16, 24), STREAM_KNOB, HONE_END};
static const hone_knob online_knobs[] = {
    GROUP_KNOB,
    HONE_KNOB("HOLD", 4, 2, 4, 8),
    STREAM_KNOB,
    HONE_KNOB("TEAM", 256, 4, 8, 16, 32, 64, 128, 256, 512, 1024),
    HONE_HOST_KNOB("FILL", 1024, 0, 512, 1024, 2048),
    HONE_END};

static int64_t packets_in(const hn_softmax *softmax, int64_t length)
{
    return softmax->is_rows ? hone_ceil_div(length, softmax->vector) : length;
}

static int64_t lines_of_team(const hn_softmax *softmax)
{
    return softmax->is_rows ? 1 : softmax->vector;
}

static int64_t packet_bytes(const hn_softmax *softmax)
{
    return softmax->vector * (int64_t)hone_dtype_size(softmax->x->dtype);
}

/* Each element at a row's ends needs a member of its own. */
static int64_t smallest_team(const hn_softmax *softmax)
{
    return softmax->has_ends ? 2 * softmax->vector : 1;
}

/* As in cl/softmax/team.cl. */
static bool seat_teams(hone_recipe *recipe, const hn_softmax *softmax, const int32_t *knobs,
                       int64_t team)
{
    const hone_device_info *device = hone_recipe_device(recipe);
    int64_t table_bytes = team > 1 ? knobs[GROUP] * lines_of_team(softmax) * SPREAD_BYTES : 0;
    if (device->kind == HONE_DEVICE_CPU)
        return hone_refuse(recipe, "it is for GPUs");
    if (knobs[STREAM] && !device->nvidia_sm)
        return hone_refuse(recipe, "STREAM is for NVIDIA GPUs");
    if (team > knobs[GROUP] || team < smallest_team(softmax))
        return hone_refuse(recipe, "the team does not suit the group or the line");
    if (table_bytes > device->local_bytes)
        return hone_refuse(recipe, "the group's sums do not fit in local memory");

    define_problem(recipe, softmax);
    hone_define(recipe, "VECTOR", softmax->vector);
    hone_define(recipe, "IS_ROWS", softmax->is_rows);
    hone_define(recipe, "HAS_ENDS", softmax->has_ends);
    return true;
}

static int64_t tile_width(const hn_softmax *softmax, int64_t group, int64_t team)
{
    return group / team * lines_of_team(softmax);
}

static int64_t team_that_holds(const hn_softmax *softmax, int64_t hold)
{
    int64_t members = hone_ceil_div(packets_in(softmax, softmax->longest), hold);
    return hn_max(hn_power_of_two_above(members), smallest_team(softmax));
}

static bool describe_held(void *user, const hone_problem *problem, const int32_t *knobs,
                          hone_recipe *recipe)
{
    hn_softmax softmax;
    hn_softmax_init(&softmax, user, problem);
    int64_t team = team_that_holds(&softmax, knobs[HOLD]);
    int64_t held = (int64_t)knobs[HOLD] * softmax.vector;
    if (held > MOST_HELD_BY_ITEM || held * knobs[GROUP] > MOST_HELD_BY_GROUP)
        return hone_refuse(recipe, "the lines do not fit in registers");
    if (knobs[HOLD] > 1 && 2 * team * knobs[HOLD] >= 3 * packets_in(&softmax, softmax.longest))
        return hone_refuse(recipe, "a third of what the team holds would be empty");
    if (!softmax.is_rows && knobs[GROUP] / team * packet_bytes(&softmax) < SECTOR_BYTES)
        return hone_refuse(recipe, "a group would read too few neighbouring lines");
    if (!seat_teams(recipe, &softmax, knobs, team))
        return false;

    int64_t tiles = hone_ceil_div(softmax.lines, tile_width(&softmax, knobs[GROUP], team));
    hone_define(recipe, "TEAM", team);
    launch(recipe, "softmax_held", &softmax, tiles, 1, knobs[GROUP]);
    return true;
}

/* Holds more while there is work for every compute unit, and less when latency is all. */
static bool suggest_held(void *user, const hone_problem *problem, const hone_device_info *device,
                         int32_t rank, int32_t *knobs)
{
    static const int32_t busy_holds[] = {4, 8, 2, 16};
    static const int32_t idle_holds[] = {1, 2, 4, 8};
    enum { GUESSES = 4, BUSY_ITEMS = 1024, USUAL_GROUP = 128, LINE_BYTES = 128 };
    if (rank >= 2 * GUESSES)
        return false;

    hn_softmax softmax;
    hn_softmax_init(&softmax, user, problem);
    int64_t packets = packets_in(&softmax, softmax.longest);
    double all_packets = (double)packets * (double)hn_power_of_two_above(softmax.lines) /
                         (double)lines_of_team(&softmax);
    bool is_busy = all_packets > (double)device->compute_units * BUSY_ITEMS;
    int64_t hold = is_busy ? busy_holds[rank % GUESSES] : idle_holds[rank % GUESSES];
    if (is_busy && packet_bytes(&softmax) < 16)
        hold = hn_min(2 * hold, 16);
    while (hold > 1 && hold * smallest_team(&softmax) > hn_power_of_two_above(packets))
        hold /= 2;
    if (packets % 3 == 0 && hold >= 4)
        hold = hold / 4 * 3;
    if (packets <= 4 && !softmax.is_rows)
        hold = packets;

    int64_t team = team_that_holds(&softmax, hold);
    int64_t teams = softmax.is_rows ? 1 : LINE_BYTES / packet_bytes(&softmax);
    int64_t group = hn_clamp(team * teams, USUAL_GROUP, hn_min(device->max_group, 1024));
    knobs[GROUP] = (int32_t)hn_power_of_two_above(group + 1) / 2;
    knobs[HOLD] = (int32_t)hold;
    knobs[STREAM] = rank < GUESSES && device->nvidia_sm;
    return true;
}

/* Splits each tile until a compute unit has FILL work-items, and no running sum is too long. */
static int64_t count_splits(const hone_device_info *device, const int32_t *knobs, int64_t tiles,
                            int64_t stretches)
{
    int64_t groups = (int64_t)device->compute_units * knobs[FILL] / knobs[GROUP];
    int64_t steps = hone_ceil_div(stretches, hn_max(groups / tiles, 1));
    return hone_ceil_div(stretches, hn_min(steps, MOST_SERIAL_STEPS));
}

static bool describe_online(void *user, const hone_problem *problem, const int32_t *knobs,
                            hone_recipe *recipe)
{
    hn_softmax softmax;
    hn_softmax_init(&softmax, user, problem);
    if (knobs[TEAM] > packets_in(&softmax, softmax.longest))
        return hone_refuse(recipe, "TEAM is larger than the line");
    if (!seat_teams(recipe, &softmax, knobs, knobs[TEAM]))
        return false;

    int64_t width = tile_width(&softmax, knobs[GROUP], knobs[TEAM]);
    int64_t tiles = hone_ceil_div(softmax.lines, width);
    int64_t stretches =
        hone_ceil_div(packets_in(&softmax, softmax.length), (int64_t)knobs[TEAM] * knobs[HOLD]);
    int64_t splits = count_splits(hone_recipe_device(recipe), knobs, tiles, stretches);
    if (splits > hn_min(MOST_SPLITS, (int64_t)MOST_SERIAL_STEPS * knobs[TEAM]))
        return hone_refuse(recipe, "the line is too long for the team");
    if (splits == 1) {
        launch(recipe, "softmax_online", &softmax, tiles, 1, knobs[GROUP]);
        return true;
    }

    /* A spread has the size of an i64. */
    hone_tensor saved = hone_scratch(recipe, HONE_I64, 3, (int64_t[]){tiles, splits, width});
    launch(recipe, "softmax_measure", &softmax, tiles, splits, knobs[GROUP]);
    hone_arg_tensor(recipe, &saved);
    launch(recipe, "softmax_write", &softmax, tiles, splits, knobs[GROUP]);
    hone_arg_tensor(recipe, &saved);
    return true;
}

static bool suggest_online(void *user, const hone_problem *problem, const hone_device_info *device,
                           int32_t rank, int32_t *knobs)
{
    static const int32_t groups[] = {256, 512, 64};
    enum { GUESSES = 3, LINE_BYTES = 256 };
    if (rank >= GUESSES)
        return false;

    hn_softmax softmax;
    hn_softmax_init(&softmax, user, problem);
    int64_t teams = LINE_BYTES / packet_bytes(&softmax);
    teams = softmax.is_rows ? 1 : hn_min(teams, hn_power_of_two_above(softmax.lines));
    int64_t fitting = hn_power_of_two_above(packets_in(&softmax, softmax.longest)) / 2;
    knobs[GROUP] = groups[rank];
    knobs[TEAM] = (int32_t)hn_max(hn_min(knobs[GROUP] / hn_min(teams, WARP), fitting), 4);
    knobs[HOLD] = packet_bytes(&softmax) < 16 ? 8 : 4;
    knobs[STREAM] = device->nvidia_sm ? 2 : 0;
    return true;
}

/* ---- cpu ---- */

enum { PANEL };

static const hone_knob cpu_knobs[] = {HONE_HOST_KNOB("PANEL", 512, 64, 128, 256, 512, 1024, 2048),
                                      HONE_END};

static bool describe_cpu(void *user, const hone_problem *problem, const int32_t *knobs,
                         hone_recipe *recipe)
{
    const hone_device_info *device = hone_recipe_device(recipe);
    hn_softmax softmax;
    hn_softmax_init(&softmax, user, problem);
    if (device->kind != HONE_DEVICE_CPU)
        return hone_refuse(recipe, "it is for CPUs");

    /* A row's first pass runs from the cache only if another row of the run came before it. */
    int64_t panel = softmax.is_rows ? 1 : hn_min(knobs[PANEL], softmax.inner);
    int64_t shortest = hone_ceil_div(CPU_TASK_ELEMENTS, panel * softmax.length);
    int64_t even = softmax.lines / ((int64_t)device->compute_units * CPU_TASKS_PER_CORE);
    int64_t run = panel * hn_max(shortest, softmax.is_rows ? hn_min(even, CPU_VECTOR) : 1);

    define_problem(recipe, &softmax);
    hone_define(recipe, "VECTOR", CPU_VECTOR);
    hone_define(recipe, "IS_ROWS", softmax.is_rows);
    hone_define(recipe, "IS_CONTIGUOUS", softmax.contiguous);
    hone_define(recipe, "IS_SHORT", softmax.is_rows && softmax.longest <= CPU_MOST_KEPT);
    launch(recipe, "softmax_cpu", &softmax, hone_ceil_div(softmax.lines, run), 1, 1);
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
    define_problem(recipe, &softmax);
    launch(recipe, "softmax_plain", &softmax, hone_ceil_div(softmax.lines, group), 1, group);
    return true;
}

#define VARIANT(is_log, ...)                                                                       \
    &(const hone_variant)                                                                          \
    {                                                                                              \
        .size = sizeof(hone_variant), .user = SOFTMAX_USER(is_log), __VA_ARGS__                    \
    }

#define VARIANTS(is_log)                                                                           \
    {                                                                                              \
        VARIANT(is_log, .name = "held", .source = hn_cl_softmax_held, .knobs = held_knobs,         \
                .describe = describe_held, .suggest = suggest_held),                               \
            VARIANT(is_log, .name = "online", .source = hn_cl_softmax_online,                      \
                    .knobs = online_knobs, .describe = describe_online,                            \
                    .suggest = suggest_online),                                                    \
            VARIANT(is_log, .name = "cpu", .source = hn_cl_softmax_cpu, .knobs = cpu_knobs,        \
                    .describe = describe_cpu),                                                     \
            VARIANT(is_log, .name = "plain", .source = hn_cl_softmax_plain,                        \
                    .describe = describe_plain, .flags = HONE_VARIANT_BASELINE),                   \
            NULL                                                                                   \
    }

const hone_variant *const hn_softmax_variants[2][SOFTMAX_VARIANTS + 1] = {VARIANTS(false),
                                                                          VARIANTS(true)};
