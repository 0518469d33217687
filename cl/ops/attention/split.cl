/* Attention as problem.cl defines it, for a few dense queries, on any device.
 *
 * A group takes ROWS rows of a pack and one share of the keys, and merge.cl joins the shares. In
 * each tile a work-item first scores one key for all the rows. It then adds up eight columns of the
 * values, over every TEAMS-th key.
 *
 *   GROUP  work-items in a group, and keys in a tile
 *   ROWS   queries that share each read of k and v */
#define SPLIT 1
#define FUSED 0
#define PRESCALED 1

#include "lib/without_subgroups.cl"

#include "lib/group.cl"
#include "ops/attention/merge.cl"
#include "ops/attention/order.cl"

#define TEAM                                                                                       \
    (VALUE_DEPTH <= 32    ? 4                                                                      \
     : VALUE_DEPTH <= 64  ? 8                                                                      \
     : VALUE_DEPTH <= 128 ? 16                                                                     \
     : VALUE_DEPTH <= 256 ? 32                                                                     \
                          : 64)
#define TEAMS (GROUP / TEAM)

/* AMD's and Intel's compilers would start so many loads that they spill. */
#if HONE_NVIDIA_SM || HONE_CPU
#define LOADS_TOGETHER _Pragma("unroll 8")
#else
#define LOADS_TOGETHER _Pragma("unroll 2")
#endif

typedef struct {
    float8 queries[ROWS][DEPTH / 8];
    float8 sums[GROUP];
    float weights[ROWS][GROUP];
    float exchange[TEAM_CELLS(GROUP)];
} shared_memory;

typedef struct {
    float8 sums[ROWS];
    float highest[ROWS];
    float total[ROWS]; /* of this work-item's keys */
} running_sums;

/* Rows beyond the last repeat it, and are never stored. */
INLINE query_place real_place(const attention *p, query_tile tile, int row)
{
    query_place place = place_of_row(p, tile, row);
    place.query = min(place.query, p->shape.queries - 1);
    return place;
}

/* Zeros stand in for columns from `depth` on. */
INLINE float8 gather_eight(const global element *row, long stride, int column, int depth)
{
    float values[8];
#pragma unroll
    for (int i = 0; i < 8; i++)
        values[i] = column + i < depth ? load1(row + (column + i) * stride) : 0;
    return vload8(0, values);
}

INLINE float8 read_eight(const global element *row, long stride, int column, int depth)
{
#if !VECTORS
    return gather_eight(row, stride, column, depth);
#elif DTYPE == F32
    float4 low = column < depth ? load4(row + column) : 0;
    float4 high = column + 4 < depth ? load4(row + column + 4) : 0;
    return (float8)(low, high);
#else
    return column < depth ? load8(row + column) : 0;
#endif
}

INLINE void read_queries(const attention *p, local shared_memory *memory, query_tile tile)
{
    for (int piece = get_local_id(0); piece < ROWS * DEPTH / 8; piece += GROUP) {
        int row = piece / (DEPTH / 8);
        int step = piece % (DEPTH / 8);
        query_place place = real_place(p, tile, row);
        const global q_element *from = query_row(p, tile.batch, place.head, place.query);
        memory->queries[row][step] =
            (float8)(read_query_quad(p, from, 8 * step, p->shape.depth, false),
                     read_query_quad(p, from, 8 * step + 4, p->shape.depth, false));
    }
}

INLINE float sum_of_eight(float8 values)
{
    return dot(values.lo + values.hi, (float4)1);
}

INLINE void score_key(const attention *p, const local shared_memory *memory, query_tile tile,
                      key_tile keys, float *scores)
{
    int key = keys.first + min((int)get_local_id(0), keys.count - 1);
    const global element *key_row = keys_of(p, tile.batch, tile.head) + key * p->shape.k.row;
    float8 products[ROWS];
#pragma unroll
    for (int row = 0; row < ROWS; row++)
        products[row] = 0;
    LOADS_TOGETHER
    for (int step = 0; step < DEPTH / 8; step++) {
        float8 piece = read_eight(key_row, p->shape.k.column, 8 * step, p->shape.depth);
#pragma unroll
        for (int row = 0; row < ROWS; row++)
            products[row] += memory->queries[row][step] * piece;
    }

#pragma unroll
    for (int row = 0; row < ROWS; row++) {
        query_place place = real_place(p, tile, row);
        scores[row] = score_of(p, sum_of_eight(products[row]));
        if (MASK_DTYPE)
            scores[row] = masked(scores[row], mask_row(p, tile.batch, place.head, place.query),
                                 key * p->shape.mask.column);
        if (!sees_key(p, keys, place.query, get_local_id(0)))
            scores[row] = -INFINITY;
    }
}

INLINE void weigh_key(local shared_memory *memory, running_sums *running, const float *scores)
{
#pragma unroll
    for (int row = 0; row < ROWS; row++) {
        float peak = team_max(scores[row], GROUP, memory->exchange);
        float raised = fmax(running->highest[row], peak);
        float factor = exp(running->highest[row] - raised);
        float weight = exp(scores[row] - raised);
        running->highest[row] = raised;
        running->total[row] = running->total[row] * factor + weight;
        running->sums[row] *= factor;
        memory->weights[row][get_local_id(0)] = weight;
    }
}

INLINE void add_values(const attention *p, const local shared_memory *memory, query_tile tile,
                       key_tile keys, running_sums *running)
{
    const global element *values = values_of(p, tile.batch, tile.head);
    int column = get_local_id(0) % TEAM * 8;
    LOADS_TOGETHER
    for (int step = 0; step < TEAM; step++) {
        int key = step * TEAMS + get_local_id(0) / TEAM;
        float8 piece = read_eight(values + (keys.first + key) * p->shape.v.row, p->shape.v.column,
                                  column, key < keys.count ? p->shape.value_depth : 0);
#pragma unroll
        for (int row = 0; row < ROWS; row++)
            running->sums[row] += memory->weights[row][key] * piece;
    }
}

INLINE void store_share(const attention *p, local shared_memory *memory, global float *shares,
                        query_tile tile, int row, const running_sums *running)
{
    int item = get_local_id(0);
    float total = team_sum(running->total[row], GROUP, memory->exchange);
    memory->sums[item] = running->sums[row];
    barrier(CLK_LOCAL_MEM_FENCE);

    query_place place = place_of_row(p, tile, row);
    if (item < VALUE_DEPTH / 8 && place.query < p->shape.queries) {
        global float *share = share_of(p, shares, tile.batch, place.head, place.query,
                                       get_group_id(1), get_num_groups(1));
        float8 sum = 0;
        for (int team = 0; team < TEAMS; team++)
            sum += memory->sums[team * TEAM + item];
        vstore8(sum, item, share + HN_SHARE_HEADER);
        if (item == 0)
            write_share_pair(share, running->highest[row], total);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
}

KERNEL_OF(GROUP)
void attention_split(ATTENTION_PARAMETERS, hn_attention_order order, global float *shares,
                     long shares_offset)
{
    local shared_memory memory;
    attention problem = ATTENTION_FROM_PARAMETERS;
    const attention *p = &problem;
    query_tile tile = query_tile_of(p, order, get_group_id(0), ROWS);
    enter_batch(&problem, tile.batch);
    key_walk walk = walk_keys_of(p, tile, ROWS, GROUP);
    keep_share(&walk, get_group_id(1), get_num_groups(1), GROUP);

    running_sums running;
#pragma unroll
    for (int row = 0; row < ROWS; row++) {
        running.sums[row] = 0;
        running.highest[row] = LOWEST_SCORE;
        running.total[row] = 0;
    }
    read_queries(p, &memory, tile);
    barrier(CLK_LOCAL_MEM_FENCE);

    key_tile keys = next_key_tile(p, &walk, GROUP);
    for (; keys.count > 0; keys = next_key_tile(p, &walk, GROUP)) {
        float scores[ROWS];
        score_key(p, &memory, tile, keys, scores);
        weigh_key(&memory, &running, scores);
        barrier(CLK_LOCAL_MEM_FENCE);
        add_values(p, &memory, tile, keys, &running);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
#pragma unroll
    for (int row = 0; row < ROWS; row++)
        store_share(p, &memory, shares + shares_offset, tile, row, &running);
}
