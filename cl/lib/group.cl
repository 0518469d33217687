/* Reductions across a team: consecutive work-items of a one-dimensional group, a power of two in
 * number. A group is a whole number of teams, and may be just one. */
#include "lib/subgroup.cl"
#include "lib/types.cl"

/* Defines `type name(value, team, exchange)`. It combines the values of each team of `team` with
 * `type merge(type, type)`, in a fixed order, and gives the result to all its members. The type and
 * the merge are as for DEFINE_SUBGROUP_REDUCE. The whole group must call it. `exchange` is
 * `local type[TEAM_CELLS(work-items in the group)]`, and is free afterwards. */
#if HAS_SHUFFLES

#define TEAM_CELLS(items) (((items) + SUBGROUP_SIZE - 1) / SUBGROUP_SIZE)

#define DEFINE_TEAM_REDUCE(name, type, merge)                                                      \
    DEFINE_SUBGROUP_REDUCE(name##_of_lanes, type, merge)                                           \
    INLINE type name(type value, int team, local type *exchange)                                   \
    {                                                                                              \
        value = name##_of_lanes(0, value, min(team, SUBGROUP_SIZE), 1);                            \
        if (team <= SUBGROUP_SIZE)                                                                 \
            return value;                                                                          \
        int item = get_local_id(0);                                                                \
        int parts = team / SUBGROUP_SIZE;                                                          \
        int lanes = min(parts, SUBGROUP_SIZE);                                                     \
        if (lane_index() == 0)                                                                     \
            exchange[item / SUBGROUP_SIZE] = value;                                                \
        barrier(CLK_LOCAL_MEM_FENCE);                                                              \
        const local type *own = exchange + (item & -team) / SUBGROUP_SIZE + (item & (lanes - 1));  \
        value = own[0];                                                                            \
        for (int part = SUBGROUP_SIZE; part < parts; part += SUBGROUP_SIZE)                        \
            value = merge(value, own[part]);                                                       \
        value = name##_of_lanes(0, value, lanes, 1);                                               \
        barrier(CLK_LOCAL_MEM_FENCE);                                                              \
        return value;                                                                              \
    }

#else

#define TEAM_CELLS(items) (items)

/* A tree would need fewer barriers, but PoCL 7 miscompiles it when `team` is not a constant. */
#define DEFINE_TEAM_REDUCE(name, type, merge)                                                      \
    INLINE type name(type value, int team, local type *exchange)                                   \
    {                                                                                              \
        int item = get_local_id(0);                                                                \
        for (int mask = team / 2; mask > 0; mask /= 2) {                                           \
            exchange[item] = value;                                                                \
            barrier(CLK_LOCAL_MEM_FENCE);                                                          \
            value = merge(value, exchange[item ^ mask]);                                           \
            barrier(CLK_LOCAL_MEM_FENCE);                                                          \
        }                                                                                          \
        return value;                                                                              \
    }

#endif

DEFINE_TEAM_REDUCE(team_sum, float, add_floats)
DEFINE_TEAM_REDUCE(team_max, float, max_or_nan)
