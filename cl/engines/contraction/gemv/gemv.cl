/* The product of one row and lines that run along k, where the time is that of reading b once and
 * of starting to. For NVIDIA's GPUs.
 *
 * A group stays for all of its share of the lines. A *team* is as many warps as span a line, and
 * each of its work-items keeps its own 32 terms of a in registers. So the warps stream their lines
 * without waiting for each other, and only their sums meet. With a gate, half the teams take each
 * member. Otherwise a group has one member.
 *
 * WARPS     in a group
 * LINES     that a warp multiplies while so many more are on their way
 * STREAMED  whether the cache should drop b first
 *
 * The host defines GATED, MOST_K, MOST_SUMS, CLAIMED_BYTES, and STAGE_PIECES if b is quantised. */
#define GROUP (32 * WARPS)
#define ROWS 1
#define CODE_WORDS 4
#define LOCAL_BLOCKS 1

#include "engines/contraction/gemv/row.cl"

#include "engines/contraction/gemv/plan.h"
#include "lib/streaming.cl"

typedef struct {
    shared_row row;
#ifdef FORMAT
    uint4 stages[WARPS][STAGE_PIECES];
#endif
    float sums[MOST_SUMS]; /* [member of a gate, line of the group, warp of the team] */
    float exchange[TEAM_CELLS(GROUP)];
} workspace;

/* What a warp does. */
typedef struct {
    uint step; /* its place in the team */
    int first, end;
    int rounds; /* of LINES */
    uint first_sum, team_warps;
    bool streamed;
} warp_task;

/* Adds up each of the sums over the warp, and stores them. Every trade halves those that are left.
 */
INLINE void store_sums(lane_exchange exchange, const warp_task *task, int first, float *sums,
                       local workspace *space)
{
    uint lane = lane_index();
#pragma unroll
    for (uint left = LINES / 2; left > 0; left /= 2) {
        uint distance = 32 * left / LINES;
#pragma unroll
        for (uint i = 0; i < LINES / 2; i++) {
            if (i >= left)
                continue;
            float low = sums[i], high = sums[i + left];
            sums[i] = (lane & distance ? high : low) +
                      subgroup_shuffle_xor_float(exchange, lane & distance ? low : high, distance);
        }
    }
    float total = lanes_sum(exchange, sums[0], 32 / LINES, 1);
    int line = first + lane / (32 / LINES);
    if (lane % (32 / LINES) == 0 && line < task->end)
        space->sums[task->first_sum + (line - task->first) * task->team_warps] = total;
}

#ifdef FORMAT
#define STEP GEMV_STEP
#define TEAM_ITEMS 32
#define TEAM_LINES LINES
#include "engines/contraction/stream/lines.cl"

#include "engines/contraction/gemv/quantised.cl"

#include "engines/contraction/stream/formats.cl"
#instantiate "lib/formats/blocks.cl"                                                               \
             "lib/formats/decode.cl"                                                               \
             "engines/contraction/stream/lines.cl"                                                 \
             "engines/contraction/gemv/quantised.cl"
#else
#include "engines/contraction/gemv/halves.cl"
#instantiate "engines/contraction/gemv/halves.cl"
#endif

INLINE int first_line(const hn_gemv_share *share)
{
    return ((int)get_group_id(0) - share->first_group) * share->group_lines;
}

/* A warp that has no lines still makes its rounds, where lanes talk through barriers. */
INLINE warp_task task_of_warp(const hn_gemv_plan *plan, const hn_gemv_share *share, int n,
                              uint team, uint step, uint member)
{
    warp_task task = {step};
    int start = first_line(share), skipped = team * share->team_lines;
    task.first = start + skipped;
    task.end = min(min(task.first + share->team_lines, start + share->group_lines), n);
    task.end = start < 0 ? task.first : task.end;
    task.rounds = ((HAS_PTX ? task.end - task.first : share->team_lines) + LINES - 1) / LINES;
    task.team_warps = plan->team_warps.value;
    task.first_sum = (member * share->group_lines + skipped) * task.team_warps + step;
    task.streamed = plan->streamed;
    return task;
}

/* A work-item finishes one of the group's lines. It fetches that line's extras at the start. */
#define EXTRA_FIELD(name, NAME) float name;
typedef struct {
    FOR_EXTRAS(EXTRA_FIELD)
    int column;
    bool exists;
} line_end;

#define FETCH_EXTRA(name, NAME) end.name = load_as(NAME##_TYPE, 1, EXTRA_AT(name, NAME));
INLINE line_end start_line(const product *p, const matrices *at, const hn_gemv_share *share)
{
    line_end end;
    end.column = first_line(share) + (int)get_local_id(0);
    end.exists =
        first_line(share) >= 0 && (int)get_local_id(0) < share->group_lines && end.column < p->n;
    long row = 0, column = end.exists ? end.column : 0;
    /* NVIDIA would wait for a load under a condition. Without one, Intel's compiler for CPUs cuts
     * the offset to 32 bits. */
    if (HAS_PTX || end.exists) {
        FOR_EXTRAS(FETCH_EXTRA)
    }
    return end;
}

#define EXTRA_OF_LINE(name, NAME) , end.name
INLINE float result_of_line(const product *p, const hn_gemv_plan *plan, line_end end, uint line,
                            const local workspace *space)
{
    int warps = plan->team_warps.value;
    float sum = 0;
#pragma unroll 4
    for (int step = 0; step < warps; step++)
        sum += space->sums[line * warps + step];
    return epilogue1(p->alpha, p->beta, sum FOR_EXTRAS(EXTRA_OF_LINE));
}

INLINE void finish_line(const product *p, const matrices *at, const hn_gemv_plan *plan,
                        line_end end, uint line, const local workspace *space)
{
    if (end.exists)
        store_as(Y_TYPE, 1, at->out.y + end.column * p->y.column,
                 result_of_line(p, plan, end, line, space));
}

#ifdef MEMBERS
#define ENTER_MEMBER(i)                                                                            \
    const product own = member_of(p, &member##i, i, INT_MAX);                                      \
    matrices at = MATRICES_OF_MEMBER(&own, i, false);
#else
#define ENTER_MEMBER(i)                                                                            \
    const product own = p;                                                                         \
    matrices at = MATRICES_OF(0, 0);
#endif

#define OWNS_GROUP(i) (first_line(&plan.shares[i]) >= 0 && first_line(&plan.shares[i]) < own.n)
#define MULTIPLY(i)                                                                                \
    {                                                                                              \
        ENTER_MEMBER(i)                                                                            \
        if (!HAS_PTX || OWNS_GROUP(i)) {                                                           \
            warp_task task = task_of_warp(&plan, &plan.shares[i], own.n, team, step, 0);           \
            line_end end = start_line(&own, &at, &plan.shares[i]);                                 \
            INSTANCE(multiply_lines, i)(exchange, &own, at.b, &task, &row, space);                 \
            barrier(CLK_LOCAL_MEM_FENCE);                                                          \
            finish_line(&own, &at, &plan, end, get_local_id(0), space);                            \
        }                                                                                          \
    }

KERNEL_OF(GROUP) void matmul_gemv(PRODUCT_PARAMETERS MEMBER_PARAMETERS, hn_gemv_plan plan)
{
    /* The assembler gives up registers to fit a second group, unless that could not fit anyway. */
    local union {
        workspace space;
        uchar claimed[CLAIMED_BYTES];
    } memory;
    local workspace *space = &memory.space;
    LANE_EXCHANGE(exchange, GROUP);
    row_share row;
    fetch_row(&row, p.k, a + a_offset, NORM_ARGUMENTS);
    uint team = warp_index(), step = peel(&team, plan.team_warps);
#if GATED
    /* The members have one format. A team that is left over gets no lines. */
    uint member = team % 2;
    cursor lines = first_term(B_LOADER, member ? b1 + b_offset1 : b0 + b_offset0,
                              member ? member1.b_column : member0.b_column, 1);
    warp_task task = task_of_warp(&plan, &plan.shares[0], p.n, team / 2, step, member);
    const product gate = member_of(p, &member0, 0, INT_MAX),
                  up = member_of(p, &member1, 1, INT_MAX);
    const matrices of_gate = MATRICES_OF_MEMBER(&gate, 0, false),
                   of_up = MATRICES_OF_MEMBER(&up, 1, false);
    line_end end = start_line(&gate, &of_gate, &plan.shares[0]);
    multiply_lines(exchange, &p, lines, &task, &row, space);
    barrier(CLK_LOCAL_MEM_FENCE);
#ifdef D_TYPE
    if (end.exists)
        end.d = result_of_line(&gate, &plan, end, get_local_id(0), space);
#endif
    finish_line(&up, &of_up, &plan, end, plan.shares[0].group_lines + get_local_id(0), space);
#else
    FOR_MEMBERS(MULTIPLY)
#endif
}
