/* Kernels for tests/device/test_lanes.c. A work-item reads one value, and writes a row of results.
 */
#include "lib/counters.cl"
#include "lib/group.cl"

#define LARGEST_GROUP 1024

kernel void shuffle_and_vote(const global int *values, global int *results, int unused)
{
    LANE_EXCHANGE(exchange, LARGEST_GROUP);
    int value = values[get_global_id(0)];
    global int *row = results + get_global_id(0) * RESULTS;
    row[0] = lane_index();
    row[1] = subgroup_shuffle(exchange, value, value % SUBGROUP_SIZE);
    row[2] = subgroup_shuffle_xor(exchange, value, 5 % SUBGROUP_SIZE);
    ulong votes = subgroup_ballot(exchange, value % 2);
    row[3] = votes;
    row[8] = votes >> 32;
    row[4] = subgroup_sum(exchange, value);
    row[5] = subgroup_any(exchange, get_global_id(0) == 0);
    row[6] = subgroup_any(exchange, value < 0);
    row[7] = lanes_sum(exchange, value, min(SUBGROUP_SIZE, 4), max(SUBGROUP_SIZE / 8, 1));
}

typedef struct {
    float value;
    int place;
} peak;

INLINE peak higher_peak(peak a, peak b)
{
    return a.value > b.value || (a.value == b.value && a.place < b.place) ? a : b;
}

DEFINE_TEAM_REDUCE(team_peak, peak, higher_peak)

kernel void reduce_teams(const global int *values, global int *results, int team)
{
    local float cells[TEAM_CELLS(LARGEST_GROUP)];
    local peak peaks[TEAM_CELLS(LARGEST_GROUP)];
    int value = values[get_global_id(0)];
    global int *row = results + get_global_id(0) * RESULTS;
    row[0] = team_sum(value, team, cells);
    row[1] = team_max(value, team, cells);
    row[2] = isnan(team_max(get_global_id(0) == 1 ? NAN : value, team, cells));
    row[3] = team_peak((peak){value, get_global_id(0)}, team, peaks).place;
}

#if HAS_COUNTERS
/* Row 0 is the counter, how many groups were last, and their sums. Place 3 of each row is handed
 * on.
 */
kernel void merge_in_last_group(const global int *values, global uint *results, int round)
{
    local int verdict;
    hand_over(results + get_global_id(0) * RESULTS + 3, values[get_global_id(0)] + round);
    if (!group_arrives_last(results, get_num_groups(0), &verdict))
        return;
    uint sum = 0;
    for (uint item = get_local_id(0); item < get_global_size(0); item += get_local_size(0))
        sum += take_over(results + item * RESULTS + 3);
    atomic_add(results + 1, get_local_id(0) == 0);
    atomic_add(results + 2, sum);
}
#endif
