/* select_blocks as ranks.cl describes it, with a row in the registers of one sub-group.
 *
 * A lane owns every SUBGROUP_SIZE-th score, up to PER_LANE of them.
 */
#include "ops/vsa/ranks.cl"

/* How many of the lower lanes vote yes, and how many of all. */
INLINE int2 count_votes(bool yes, lane_exchange exchange)
{
    lane_mask votes = subgroup_ballot(exchange, yes);
    lane_mask lower_lanes = ((lane_mask)1 << get_local_id(0)) - 1;
    return (int2)(popcount(votes & lower_lanes), popcount(votes));
}

INLINE int own_place(int turn)
{
    return turn * SUBGROUP_SIZE + (int)get_local_id(0);
}

INLINE void read_ranks(const score_row *row, uint ranks[PER_LANE])
{
    /* With no branch between them, the loads are all in flight at once. */
    UNROLLED
    for (int turn = 0; turn < PER_LANE; turn++) {
        uint rank = rank_of(row->scores[min(own_place(turn), row->length - 1) * row->step.s0]);
        ranks[turn] = own_place(turn) < row->length ? rank : LEFT_OUT;
    }
    if (!row->sizes)
        return;
    UNROLLED
    for (int turn = 0; turn < PER_LANE; turn++)
        ranks[turn] = is_empty(row, min(own_place(turn), row->length - 1)) ? LEFT_OUT : ranks[turn];
}

INLINE void write_weights(const score_row *row, const uint ranks[PER_LANE], lane_exchange exchange)
{
    uint best = LEFT_OUT;
    UNROLLED
    for (int turn = 0; turn < PER_LANE; turn++)
        best = max(best, ranks[turn]);
    float highest = lanes_max(exchange, fmax(score_of(best), -FLT_MAX), SUBGROUP_SIZE, 1);

    float weights[PER_LANE];
    float total = 0;
    UNROLLED
    for (int turn = 0; turn < PER_LANE; turn++) {
        weights[turn] = decay(score_of(ranks[turn]) - highest);
        total += weights[turn];
    }
    total = lanes_sum(exchange, total, SUBGROUP_SIZE, 1);

    float scale = total == 0 ? 0 : 1 / total;
    UNROLLED
    for (int turn = 0; turn < PER_LANE; turn++) {
        if (own_place(turn) < row->length)
            store1(row->weights + own_place(turn) * row->step.s3, weights[turn] * scale);
    }
}

/* Gives a rank that at least topk reach and at most topk exceed, or LEFT_OUT if too few are left
 * in. `above` receives the number that exceed it. */
INLINE uint find_threshold(const uint ranks[PER_LANE], int topk, int *above, lane_exchange exchange)
{
    uint threshold = LEFT_OUT;
    *above = 0;
#pragma unroll 1
    for (uint bit = SIGN; bit != 0; bit >>= 1) {
        uint reached = 0;
        UNROLLED
        for (int turn = 0; turn < PER_LANE; turn++)
            reached += ranks[turn] >= (threshold | bit);
        int count = subgroup_sum(exchange, reached);
        *above = count <= topk ? count : *above;
        if (count == topk)
            return (threshold | bit) - 1;
        threshold |= count > topk ? bit : 0;
    }
    return threshold;
}

kernel void select_warp(SELECT_PARAMETERS)
{
    LANE_EXCHANGE(exchange, SUBGROUP_SIZE);
    score_row row = OWN_ROW;
    uint ranks[PER_LANE];
    read_ranks(&row, ranks);
    write_weights(&row, ranks, exchange);

    int above;
    uint threshold = find_threshold(ranks, topk, &above, exchange);
    int wanted_ties = threshold == LEFT_OUT ? 0 : topk - above;
    int listed = 0;
    UNROLLED
    for (int turn = 0; turn < PER_LANE; turn++) {
        bool is_tied = ranks[turn] == threshold;
        int2 ties = count_votes(is_tied, exchange);
        bool is_chosen = ranks[turn] > threshold || (is_tied && ties.x < wanted_ties);
        int2 chosen = count_votes(is_chosen, exchange);
        if (is_chosen)
            row.blocks[(listed + chosen.x) * row.step.s2] = own_place(turn);
        wanted_ties -= ties.y;
        listed += chosen.y;
    }
    end_list(&row, listed, topk);
}
