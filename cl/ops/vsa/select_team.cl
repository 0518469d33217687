/* select_blocks as ranks.cl describes it, for rows of any length.
 *
 * Each of a group's TEAM work-items counts in its own run of the row. A TEAM of 1 reads the scores
 * where they are; a larger one keeps their ranks in local memory.
 */
#include "ops/vsa/ranks.cl"

typedef struct {
    score_row of;
    local uint *ranks;
    local float *exchange;
} team_row;

typedef struct {
    int first, end;
} run;

INLINE uint read_rank(const score_row *row, int at)
{
    uint rank = rank_of(row->scores[at * row->step.s0]);
    return is_empty(row, at) ? LEFT_OUT : rank;
}

INLINE uint rank_at(const team_row *row, int at)
{
    return TEAM == 1 ? read_rank(&row->of, at) : row->ranks[at];
}

INLINE float score_at(const team_row *row, int at)
{
    return score_of(rank_at(row, at));
}

INLINE void write_weights(const team_row *row)
{
    float highest = -FLT_MAX;
    for (int at = get_local_id(0); at < row->of.length; at += TEAM)
        highest = fmax(highest, score_at(row, at));
    highest = team_max(highest, TEAM, row->exchange);

    float total = 0;
    for (int at = get_local_id(0); at < row->of.length; at += TEAM)
        total += decay(score_at(row, at) - highest);
    total = team_sum(total, TEAM, row->exchange);

    float scale = total == 0 ? 0 : 1 / total;
    for (int at = get_local_id(0); at < row->of.length; at += TEAM)
        store1(row->of.weights + at * row->of.step.s3, decay(score_at(row, at) - highest) * scale);
}

INLINE int count_from(const team_row *row, run own, uint lowest)
{
    int count = 0;
    for (int at = own.first; at < own.end; at++)
        count += rank_at(row, at) >= lowest;
    return count;
}

/* A rank that at least topk reach and at most topk exceed, or LEFT_OUT if too few are left in. */
INLINE uint find_threshold(const team_row *row, run own, int topk)
{
    uint threshold = LEFT_OUT;
    for (uint bit = SIGN; bit != 0; bit >>= 1) {
        int count = team_sum(count_from(row, own, threshold | bit), TEAM, row->exchange);
        if (count >= topk)
            threshold |= bit;
        if (count == topk)
            break;
    }
    return threshold;
}

/* The sum of the lower work-items' counts, and of all. */
INLINE int2 scan_counts(const team_row *row, int count)
{
    int2 sums = (int2)(0, count);
#if TEAM > 1
    row->exchange[get_local_id(0)] = as_float(count);
    barrier(CLK_LOCAL_MEM_FENCE);
    sums.y = 0;
    for (int member = 0; member < TEAM; member++) {
        sums.x = member == get_local_id(0) ? sums.y : sums.x;
        sums.y += as_int(row->exchange[member]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    return sums;
}

INLINE void write_blocks(const team_row *row, run own, uint threshold, int topk)
{
    int own_above = threshold == UINT_MAX ? 0 : count_from(row, own, threshold + 1);
    int2 above = scan_counts(row, own_above);
    int2 tied = scan_counts(row, count_from(row, own, threshold) - own_above);
    int wanted_ties = threshold == LEFT_OUT ? 0 : topk - above.y;

    int ties = tied.x;
    int slot = above.x + min(ties, wanted_ties);
    for (int at = own.first; at < own.end; at++) {
        uint rank = rank_at(row, at);
        if (rank > threshold || (rank == threshold && ties++ < wanted_ties))
            row->of.blocks[slot++ * row->of.step.s2] = at;
    }
    end_list(&row->of, above.y + wanted_ties, topk);
}

kernel void select_team(SELECT_PARAMETERS, local uint *ranks)
{
    local float exchange[TEAM];
    team_row row = {OWN_ROW, ranks, exchange};
#if TEAM > 1
    for (int at = get_local_id(0); at < row.of.length; at += TEAM)
        ranks[at] = read_rank(&row.of, at);
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    write_weights(&row);

    /* Runs of odd length start in different banks. */
    int run_length = (row.of.length + TEAM - 1) / TEAM | 1;
    run own = {get_local_id(0) * run_length, 0};
    own.end = min(own.first + run_length, row.of.length);
    write_blocks(&row, own, find_threshold(&row, own, topk), topk);
}
