/* Joins the shares of a split over keys:
 *
 *   y = sum of w[s] sums[s] / sum of w[s] total[s], with w[s] = exp(highest[s] - the highest of all)
 *
 * A work-item owns one element of y. A share is a header and then VALUE_DEPTH sums, and a row's
 * shares are consecutive. `highest` is in natural units with PRESCALED, and else in powers of two. */
#include "attention/problem.cl"

#define POWERS_OF_TWO (PRESCALED ? M_LOG2E_F : 1.0f)
#define SHARE_HEADER 4
#define SHARE_FLOATS (SHARE_HEADER + VALUE_DEPTH)

/* For the kernel that makes the shares, whose second dimension counts them. */
INLINE global float *share_of(const attention *p, global float *shares, int batch,
                                          int head, int query)
{
    long row = ((long)batch * p->shape.heads + head) * p->shape.queries + query;
    return shares + (row * get_num_groups(1) + get_group_id(1)) * SHARE_FLOATS;
}

INLINE void describe_share(global float *share, float highest, float total)
{
    *(global float2 *)share = (float2)(highest, total);
}

#if SPLIT

#define BATCH 16

typedef struct {
    float highest, total, sum;
} merged_shares;

/* Reads a whole batch before using any of it, because this kernel's time is all latency. */
INLINE void merge_batch(merged_shares *merged, const global float *shares, int count,
                                    int column)
{
    float2 headers[BATCH];
    float sums[BATCH];
    float raised = merged->highest;
#pragma unroll
    for (int i = 0; i < BATCH; i++) {
        const global float *share = shares + min(i, count - 1) * SHARE_FLOATS;
        headers[i] = *(const global float2 *)share;
        sums[i] = share[SHARE_HEADER + column];
        raised = fmax(raised, headers[i].x);
    }

    float factor = exp2((merged->highest - raised) * POWERS_OF_TWO);
    merged->highest = raised;
    merged->total *= factor;
    merged->sum *= factor;
#pragma unroll
    for (int i = 0; i < BATCH; i++) {
        float weight = i < count ? exp2((headers[i].x - raised) * POWERS_OF_TWO) : 0;
        merged->total += weight * headers[i].y;
        merged->sum += i < count ? weight * sums[i] : 0;
    }
}

kernel void attention_merge(ATTENTION_PARAMETERS, const global float *shares, long shares_offset,
                            int parts)
{
    const attention problem = ATTENTION_FROM_PARAMETERS;
    uint row = get_global_id(0) / VALUE_DEPTH;
    int column = get_global_id(0) % VALUE_DEPTH;
    uint pair = row / shape.queries;
    uint batch = pair / shape.heads;
    if (batch >= shape.batches || column >= shape.value_depth)
        return;

    merged_shares merged = {LOWEST_SCORE, 0, 0};
    shares += shares_offset + (long)row * parts * SHARE_FLOATS;
    for (int part = 0; part < parts; part += BATCH)
        merge_batch(&merged, shares + part * SHARE_FLOATS, parts - part, column);

    global element *output = output_row(&problem, batch, pair % shape.heads, row % shape.queries);
    store1(output + column * shape.y.column, merged.sum * normaliser(merged.total));
}

#endif
