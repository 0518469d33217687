/* Joins the shares of a split over keys:
 *
 *   y = sum of w[s] sums[s] / sum of w[s] total[s], with w[s] = exp(highest[s] - their maximum)
 *
 * A share is a header and then VALUE_DEPTH sums, and a row's shares are consecutive. `highest` is
 * in natural units with PRESCALED, and else in powers of two. A work-item merges a piece of four
 * columns: in a second launch, or with FUSED in the last of the groups that share its rows. */
#include "lib/counters.cl"
#include "ops/attention/order.cl"

#define POWERS_OF_TWO (PRESCALED ? M_LOG2E_F : 1.0f)
#define NATURAL_UNITS (PRESCALED ? 1.0f : M_LN2_F)

#if SPLIT

#define SHARE_FLOATS (HN_SHARE_HEADER + VALUE_DEPTH)
#define ROW_PIECES (VALUE_DEPTH / 4)
#define BATCH 16

/* Where a row's share for one of the parts starts. */
INLINE global float *share_of(const attention *p, global float *shares, int batch, int head,
                              int query, int part, int parts)
{
    long row = ((long)batch * p->shape.heads + head) * p->shape.queries + query;
    return shares + (row * parts + part) * SHARE_FLOATS;
}

/* The header is the pair of `highest` and `total`. */
INLINE void write_share_pair(global float *to, float first, float second)
{
#if HAS_PTX || !FUSED
    *(global float2 *)to = (float2)(first, second);
#else
    hand_over((global uint *)to, as_uint(first));
    hand_over((global uint *)to + 1, as_uint(second));
#endif
}

INLINE float4 read_share_piece(global float *from)
{
    return FUSED ? take_over4((global float4 *)from) : *(global float4 *)from;
}

typedef struct {
    float4 sums;
    float highest, total;
} merged_shares;

/* Reads a whole batch before using any of it, because merging is all latency. */
INLINE void merge_batch(merged_shares *merged, global float *shares, int count, int column)
{
    float2 headers[BATCH];
    float4 sums[BATCH];
    float raised = merged->highest;
#pragma unroll
    for (int i = 0; i < BATCH; i++) {
        global float *share = shares + min(i, count - 1) * SHARE_FLOATS;
        headers[i] = read_share_piece(share).xy;
        sums[i] = read_share_piece(share + HN_SHARE_HEADER + column);
        raised = fmax(raised, headers[i].x);
    }

    float factor = exp2_or_zero((merged->highest - raised) * POWERS_OF_TWO);
    merged->highest = raised;
    merged->total *= factor;
    merged->sums *= factor;
#pragma unroll
    for (int i = 0; i < BATCH; i++) {
        float weight = i < count ? exp2_or_zero((headers[i].x - raised) * POWERS_OF_TWO) : 0;
        merged->total += weight * headers[i].y;
        merged->sums += weight * sums[i];
    }
}

INLINE void store_piece(const attention *p, int batch, int head, int query, int piece,
                        merged_shares merged)
{
    float4 results =
        merged.sums * normaliser(p, head, query, merged.highest * NATURAL_UNITS, merged.total);
    float values[4] = {results.x, results.y, results.z, results.w};
    global y_element *output = output_row(p, batch, head, query);
#pragma unroll
    for (int i = 0; i < 4; i++)
        if (4 * piece + i < p->shape.value_depth)
            store_as(Y_TYPE, 1, output + (4 * piece + i) * p->shape.y.column, values[i]);
}

INLINE void merge_piece(const attention *p, global float *shares, int parts, int batch, int head,
                        int query, int piece)
{
    merged_shares merged = {(float4)0, LOWEST_SCORE, 0};
    for (int part = 0; part < parts; part += BATCH)
        merge_batch(&merged, share_of(p, shares, batch, head, query, part, parts), parts - part,
                    4 * piece);
    store_piece(p, batch, head, query, piece, merged);
}

/* With FUSED, for the `items` work-items of the last group to finish a tile of so many `rows`. */
INLINE void merge_tile(const attention *p, query_tile tile, uint rows, uint items, uint item,
                       global float *shares, int parts)
{
    for (uint piece = item; piece < rows * ROW_PIECES; piece += items) {
        query_place place = place_of_row(p, tile, piece / ROW_PIECES);
        if (place.query >= p->shape.queries)
            return;
        merge_piece(p, shares, parts, tile.batch, place.head, place.query, piece % ROW_PIECES);
    }
}

#if !FUSED
kernel void attention_merge(ATTENTION_PARAMETERS, global float *shares, long shares_offset,
                            int parts)
{
    const attention problem = ATTENTION_FROM_PARAMETERS;
    uint row = get_global_id(0) / ROW_PIECES;
    uint pair = row / shape.queries;
    uint batch = pair / shape.heads;
    if (batch < shape.batches)
        merge_piece(&problem, shares + shares_offset, parts, batch, pair % shape.heads,
                    row % shape.queries, get_global_id(0) % ROW_PIECES);
}
#endif

#endif
