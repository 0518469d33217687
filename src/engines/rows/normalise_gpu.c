/* The variants that normalise lines on a GPU. Each kernel's file explains its knobs. */
#include "ops/common/launch.h"
#include "rows.h"

extern const char hn_cl_engines_rows_normalise_held[], hn_cl_engines_rows_normalise_online[];

enum {
    KIB = 1024,
    UNALIGNED_TEAMS = 32,
    CACHE_LINE = 128,
    SECTOR = 32,                /* the part of a cache line that is fetched on its own */
    MOST_HELD_BY_ITEM = 96,     /* floats: any more would leave registers */
    MOST_HELD_BY_GROUP = 49152, /* the same */
    MOST_SERIAL_STEPS = 64,     /* of a running sum, whose error grows with each */
    MOST_SPLITS = 32768
};

enum { GROUP, HOLD, STREAM, TEAM, KEEP, FILL };

#define GROUP_KNOB HONE_KNOB("GROUP", 256, 32, 64, 128, 256, 512, 1024)
#define STREAM_KNOB HONE_KNOB("STREAM", 0, 0, 1)

static const hone_knob held_knobs[] = {
    GROUP_KNOB, HONE_KNOB("HOLD", 4, 1, 2, 3, 4, 6, 8, 12, 16, 24), STREAM_KNOB, HONE_END};
static const hone_knob online_knobs[] = {
    GROUP_KNOB,
    HONE_KNOB("HOLD", 4, 2, 4, 8),
    STREAM_KNOB,
    HONE_KNOB("TEAM", 256, 4, 8, 16, 32, 64, 128, 256, 512, 1024),
    HONE_KNOB("KEEP", 0, 0, 32, 96, 192),
    HONE_HOST_KNOB("FILL", 1024, 0, 512, 1024, 2048),
    HONE_END};

static int64_t packets_in(const hn_rows *rows, int64_t length)
{
    return rows->is_rows ? hone_ceil_div(length, rows->vector) : length;
}

static int64_t lines_of_team(const hn_rows *rows)
{
    return rows->is_rows ? 1 : rows->vector;
}

/* Of a `summary`, as in cl/engines/rows/normalise/summary.cl. */
static int64_t summary_floats(const hn_rows *rows)
{
    return rows->formula == ROWS_STANDARDISE ? 3 : 2;
}

/* Each element at a row's ends needs a member of its own. */
static int64_t smallest_team(const hn_rows *rows)
{
    return rows->has_ends ? 2 * rows->vector : 1;
}

static int64_t table_bytes(const hn_rows *rows, const int32_t *knobs)
{
    return knobs[GROUP] * lines_of_team(rows) * summary_floats(rows) * (int64_t)sizeof(float);
}

/* As in cl/engines/rows/normalise/team.cl. */
static bool seat_teams(hone_recipe *recipe, const hn_rows *rows, const int32_t *knobs, int64_t team)
{
    const hone_device_info *device = hone_recipe_device(recipe);
    if (device->kind == HONE_DEVICE_CPU)
        return hone_refuse(recipe, "it is for GPUs");
    if (knobs[STREAM] && !device->nvidia_sm)
        return hone_refuse(recipe, "STREAM is for NVIDIA GPUs");
    if (team > knobs[GROUP] || team < smallest_team(rows))
        return hone_refuse(recipe, "the team does not suit the group or the line");
    if (team > 1 && table_bytes(rows, knobs) > device->declared_local_bytes)
        return hone_refuse(recipe, "the group's sums do not fit in local memory");

    hn_rows_define(recipe, rows, rows->vector);
    hone_define(recipe, "IS_ROWS", rows->is_rows);
    hone_define(recipe, "HAS_ENDS", rows->has_ends);
    return true;
}

static int64_t tile_width(const hn_rows *rows, int64_t group, int64_t team)
{
    return group / team * lines_of_team(rows);
}

static int64_t team_that_holds(const hn_rows *rows, int64_t hold)
{
    int64_t members = hone_ceil_div(packets_in(rows, rows->longest), hold);
    return hn_max(hn_power_of_two_above(members), smallest_team(rows));
}

static bool describe_held(void *user, const hone_problem *problem, const int32_t *knobs,
                          hone_recipe *recipe)
{
    hn_rows rows;
    hn_rows_analyse(problem, &rows);
    int64_t team = team_that_holds(&rows, knobs[HOLD]);
    int64_t held = (int64_t)knobs[HOLD] * rows.vector;
    const int64_t share = hn_has_few_registers(hone_recipe_device(recipe)) ? 3 : 1;
    if (held > MOST_HELD_BY_ITEM / share || held * knobs[GROUP] > MOST_HELD_BY_GROUP)
        return hone_refuse(recipe, "the lines do not fit in registers");
    if (knobs[HOLD] > 1 && 2 * team * knobs[HOLD] >= 3 * packets_in(&rows, rows.longest))
        return hone_refuse(recipe, "a third of what the team holds would be empty");
    if (!rows.is_rows && knobs[GROUP] / team * hn_rows_packet_bytes(&rows) < CACHE_LINE / 2)
        return hone_refuse(recipe, "a group would read too few neighbouring lines");
    if (!seat_teams(recipe, &rows, knobs, team))
        return false;

    int64_t tiles = hone_ceil_div(rows.lines, tile_width(&rows, knobs[GROUP], team));
    hone_define(recipe, "TEAM", team);
    hn_rows_launch(recipe, "normalise_held", &rows, tiles, 1, knobs[GROUP]);
    return true;
}

/* Where groups share cache lines, the hint would make each fetch its own copy. */
static bool is_worth_streaming(const hn_rows *rows, const hone_device_info *device)
{
    return hn_rows_is_worth_streaming(rows, device) &&
           hn_rows_packet_bytes(rows) == ROWS_PACKET_BYTES && !rows->has_ends;
}

static int64_t largest_group(const hone_device_info *device)
{
    return hn_min(hn_power_of_two_above(device->max_group + 1) / 2, 1024);
}

/* Teams that a group should have, so that it reads whole cache lines. Narrow packets are not
 * aligned to those, and need a longer run. */
static int64_t teams_side_by_side(const hn_rows *rows)
{
    if (rows->is_rows)
        return rows->contiguous ? 1 : SECTOR / hn_rows_packet_bytes(rows);
    return hn_rows_packet_bytes(rows) == ROWS_PACKET_BYTES ? CACHE_LINE / ROWS_PACKET_BYTES
                                                           : UNALIGNED_TEAMS;
}

/* The packets of each member of the nearest team that wastes nothing. `hold` is a power of two. */
static int64_t fitting_hold(const hn_rows *rows, int64_t hold)
{
    int64_t packets = packets_in(rows, rows->longest);
    int64_t fewest = hn_max(smallest_team(rows), rows->is_rows ? 2 : 1);
    while (hold > 1 && hold * fewest > hn_power_of_two_above(packets))
        hold /= 2;
    return packets % 3 == 0 && hold >= 4 ? hold / 4 * 3 : hold;
}

/* A small problem is all latency, so it is spread thin. Then more is held, while that lets the
 * group stay small or is the only way to fit. */
static int64_t usual_hold(const hn_rows *rows, const hone_device_info *device)
{
    enum { BUSY_UNIT_BYTES = 16 * KIB, USUAL_FLOATS = 16, ROOMY_FLOATS = 32, ROOMY_GROUP = 256 };
    bool is_busy = hn_rows_bytes_in_bucket(rows) > (double)device->compute_units * BUSY_UNIT_BYTES;
    int64_t hold = is_busy ? hn_min(USUAL_FLOATS / rows->vector, 8) : 1;
    if (!rows->is_rows)
        hold = hn_max(hold, 4);
    for (; hold < 32; hold *= 2) {
        int64_t group = team_that_holds(rows, fitting_hold(rows, hold)) * teams_side_by_side(rows);
        bool has_room = hold * rows->vector < (rows->is_rows ? ROOMY_FLOATS : 2 * ROOMY_FLOATS);
        if (group <= (has_room ? ROOMY_GROUP : largest_group(device)))
            break;
    }
    return hold;
}

static bool suggest_held(void *user, const hone_problem *problem, const hone_device_info *device,
                         int32_t rank, int32_t *knobs)
{
    static const struct {
        int32_t quarters; /* of the usual hold */
        int32_t smallest_group;
        bool flips_stream;
    } guesses[] = {{4, 128, false}, {4, 128, true},  {2, 128, false}, {8, 128, false},
                   {4, 256, false}, {1, 128, false}, {4, 32, false}};
    if (rank >= (int32_t)(sizeof guesses / sizeof *guesses))
        return false;

    hn_rows rows;
    hn_rows_analyse(problem, &rows);
    int64_t hold =
        fitting_hold(&rows, hn_max(usual_hold(&rows, device) * guesses[rank].quarters / 4, 1));
    int64_t group = team_that_holds(&rows, hold) * teams_side_by_side(&rows);
    knobs[GROUP] = (int32_t)hn_clamp(group, guesses[rank].smallest_group, largest_group(device));
    knobs[HOLD] = (int32_t)hold;
    knobs[STREAM] = is_worth_streaming(&rows, device) != guesses[rank].flips_stream;
    return true;
}

/* A member merges its share of them one after another. */
static int64_t most_splits(const int32_t *knobs)
{
    return hn_min(MOST_SPLITS, (int64_t)MOST_SERIAL_STEPS * knobs[TEAM]);
}

/* Splits each tile until a compute unit has FILL work-items, and no running sum is too long. */
static int64_t count_splits(const hone_device_info *device, const int32_t *knobs, int64_t tiles,
                            int64_t stretches)
{
    int64_t groups = (int64_t)device->compute_units * knobs[FILL] / knobs[GROUP];
    int64_t steps = hone_ceil_div(stretches, hn_clamp(groups / tiles, 1, most_splits(knobs)));
    return hone_ceil_div(stretches, hn_min(steps, MOST_SERIAL_STEPS));
}

static int64_t most_packets(const int32_t *knobs)
{
    return most_splits(knobs) * MOST_SERIAL_STEPS * knobs[TEAM] * knobs[HOLD];
}

static bool can_keep(const hn_rows *rows, const int32_t *knobs, const hone_device_info *device)
{
    int64_t bytes = (int64_t)knobs[KEEP] * KIB;
    return hn_rows_packet_bytes(rows) == ROWS_PACKET_BYTES &&
           bytes >= (int64_t)knobs[GROUP] * knobs[HOLD] * ROWS_PACKET_BYTES &&
           bytes + table_bytes(rows, knobs) <= device->declared_local_bytes;
}

static bool describe_online(void *user, const hone_problem *problem, const int32_t *knobs,
                            hone_recipe *recipe)
{
    hn_rows rows;
    hn_rows_analyse(problem, &rows);
    if (knobs[TEAM] > packets_in(&rows, rows.longest))
        return hone_refuse(recipe, "TEAM is larger than the line");
    if (!seat_teams(recipe, &rows, knobs, knobs[TEAM]))
        return false;

    int64_t width = tile_width(&rows, knobs[GROUP], knobs[TEAM]);
    int64_t tiles = hone_ceil_div(rows.lines, width);
    int64_t stretches =
        hone_ceil_div(packets_in(&rows, rows.length), (int64_t)knobs[TEAM] * knobs[HOLD]);
    int64_t splits = count_splits(hone_recipe_device(recipe), knobs, tiles, stretches);
    if (splits > most_splits(knobs))
        return hone_refuse(recipe, "the line is too long for the team");
    if (knobs[KEEP] && !can_keep(&rows, knobs, hone_recipe_device(recipe)))
        return hone_refuse(recipe, "KEEP needs whole packets, and room for a stretch and the sums");
    if (knobs[KEEP] && (knobs[FILL] || splits > 1))
        return hone_refuse(recipe, "KEEP is for lines that are not split");
    if (splits == 1) {
        hn_rows_launch(recipe, "normalise_online", &rows, tiles, 1, knobs[GROUP]);
        return true;
    }

    hone_tensor saved =
        hone_scratch(recipe, HONE_F32, 4, (int64_t[]){tiles, splits, width, summary_floats(&rows)});
    hn_rows_launch(recipe, "normalise_measure", &rows, tiles, splits, knobs[GROUP]);
    hone_arg_tensor(recipe, &saved);
    hn_rows_launch(recipe, "normalise_write", &rows, tiles, splits, knobs[GROUP]);
    hone_arg_tensor(recipe, &saved);
    return true;
}

/* Few large groups, each with whole lines, leave the least between the passes for the cache to
 * hold. A handful of lines is split instead. */
static bool suggest_online(void *user, const hone_problem *problem, const hone_device_info *device,
                           int32_t rank, int32_t *knobs)
{
    static const struct {
        int32_t group;
        int32_t keep;
    } guesses[] = {{512, 96}, {1024, 192}, {1024, 0}, {256, 32}, {256, 0}, {64, 0}};
    enum { GUESSES = sizeof guesses / sizeof *guesses, SPLIT_COLUMNS = 2, SPLIT_ROWS = 4 };
    if (rank >= GUESSES)
        return false;

    hn_rows rows;
    hn_rows_analyse(problem, &rows);
    int64_t lines = hn_power_of_two_above(rows.lines);
    int64_t teams = hn_clamp(lines / lines_of_team(&rows), 1, teams_side_by_side(&rows));
    bool is_handful = 4 * lines / (teams * lines_of_team(&rows)) < device->compute_units;
    int32_t first = rows.is_rows ? SPLIT_ROWS : SPLIT_COLUMNS;
    bool is_short =
        rows.is_rows && packets_in(&rows, rows.longest) * ROWS_PACKET_BYTES <= 128 * KIB;
    int32_t turn = (rank + (is_handful ? first : !is_short)) % GUESSES;
    int64_t fitting = hn_power_of_two_above(packets_in(&rows, rows.longest)) / 2;

    knobs[GROUP] = guesses[turn].group;
    knobs[KEEP] = guesses[turn].keep;
    if (knobs[KEEP] && !hn_leaves_two_waves(device, (knobs[KEEP] + 1) * KIB, knobs[GROUP]))
        knobs[KEEP] = 0;
    knobs[TEAM] = (int32_t)hn_max(hn_min(knobs[GROUP] / teams, fitting), 4);
    knobs[HOLD] = hn_rows_packet_bytes(&rows) < ROWS_PACKET_BYTES ? 8 : 16 / rows.vector;
    while (knobs[TEAM] < knobs[GROUP] && most_packets(knobs) < packets_in(&rows, rows.longest))
        knobs[TEAM] *= 2;
    knobs[STREAM] = device->nvidia_sm && hn_rows_packet_bytes(&rows) == ROWS_PACKET_BYTES;
    knobs[FILL] = knobs[KEEP] || (knobs[GROUP] == 1024 && !is_handful) ? 0 : 1024;
    return true;
}

const hone_variant hn_normalise_held = {
    .size = sizeof(hone_variant),
    .name = "held",
    .source = hn_cl_engines_rows_normalise_held,
    .knobs = held_knobs,
    .describe = describe_held,
    .suggest = suggest_held,
};

const hone_variant hn_normalise_online = {
    .size = sizeof(hone_variant),
    .name = "online",
    .source = hn_cl_engines_rows_normalise_online,
    .knobs = online_knobs,
    .describe = describe_online,
    .suggest = suggest_online,
};
