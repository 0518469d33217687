/* The work of a group of stream.cl, in one format. */
#include "engines/contraction/stream/int8.cl"
#include "lib/group.cl"

#define SIDES (ROWS * 2 * ACROSS) /* of a, in a step */
#define ITEM_SIDES ((SIDES + GROUP - 1) / GROUP)
#define SIDE_PIECES (INT8 ? 1 : 4)

/* At the end, so many work-items add up each output. */
#define ADDERS (ACROSS / (LINES * ROWS))

typedef union {
    struct {
        line_tile lines;
        uint4 terms[SIDE_PIECES][SIDES];
        float2 factors[SIDES]; /* the scale, and what the code of zero or the minimum is owed */
    } step;
    struct {
        float sums[ROWS * TEAM_LINES][ACROSS + ADDERS];
        float exchange[TEAM_CELLS(GROUP)];
    } end;
} workspace;

INLINE bool has_side(uint i)
{
    return (i + 1) * GROUP <= SIDES || i * GROUP + get_local_id(0) < SIDES;
}

/* Sides are in the order [row, side, run]. Those past an edge repeat the last. */
INLINE void fetch_terms(const product *p, cursor a, int rows, uint step, float16 *terms)
{
#pragma unroll
    for (uint i = 0; i < ITEM_SIDES; i++) {
        uint index = i * GROUP + get_local_id(0);
        int k = step * STEP + first_weight_of(index % ACROSS, index / ACROSS % 2);
        int row = index / (2 * ACROSS);
        if (has_side(i))
            terms[i] = load_sixteen(moved(a, min(row, rows - 1), min(k, (int)p->k - 16)));
    }
}

INLINE void store_side(local workspace *space, uint index, float16 terms)
{
#if INT8
    coded_terms coded = quantise(terms);
    int sum = add_dots(0, 0x01010101u, coded.values);
    space->step.terms[0][index] = coded.values;
    space->step.factors[index] = side_factors(coded.scale, sum, HAS_MINIMUM, CODE_ZERO);
#else
    float4 quads[4] = {terms.lo.lo, terms.lo.hi, terms.hi.lo, terms.hi.hi};
#pragma unroll
    for (int i = 0; i < 4; i++)
        space->step.terms[i][index] = as_uint4(quads[i]);
    float4 sum = quads[0] + quads[1] + (quads[2] + quads[3]);
    if (HAS_MINIMUM)
        space->step.factors[index] = (float2)(1, sum.x + sum.y + (sum.z + sum.w));
#endif
}

INLINE float add_side(float sum, coded_weights weights, const local workspace *space, uint index)
{
#if INT8
    return add_coded(sum, weights.values, weights.scale, weights.minimum, HAS_MINIMUM,
                     space->step.terms[0][index], space->step.factors[index]);
#else
    uint words[4] = {weights.values.x, weights.values.y, weights.values.z, weights.values.w};
    float dot = 0;
#pragma unroll
    for (int i = 0; i < 4; i++) {
        float4 b = bytes_to_floats(words[i], CODE_ZERO), a = as_float4(space->step.terms[i][index]);
        dot = mad(a.w, b.w, mad(a.z, b.z, mad(a.y, b.y, mad(a.x, b.x, dot))));
    }
    sum += weights.scale * dot;
    return HAS_MINIMUM ? sum - weights.minimum * space->step.factors[index].y : sum;
#endif
}

INLINE void multiply_step(const line_reader *reader, const local workspace *space, uint step,
                          float sums[LINES][ROWS])
{
    uint run = (uint)get_local_id(0) % ACROSS, first = (uint)get_local_id(0) / ACROSS * LINES;
#pragma unroll
    for (uint i = 0; i < 2 * LINES; i++) {
        uint line = i / 2, side = i % 2;
        raw_block bytes = staged_line(reader, &space->step.lines, first, line, step);
        coded_weights weights = decode_run(bytes, run, side);
#pragma unroll
        for (uint row = 0; row < ROWS; row++)
            sums[line][row] =
                add_side(sums[line][row], weights, space, (2 * row + side) * ACROSS + run);
    }
}

/* Returns the sum for output number `item / ADDERS`, in the order [row, line]. */
INLINE float add_runs(local workspace *space, float sums[LINES][ROWS])
{
    uint item = get_local_id(0);
#pragma unroll
    for (uint i = 0; i < LINES * ROWS; i++)
        space->end.sums[i / LINES * TEAM_LINES + item / ACROSS * LINES + i % LINES][item % ACROSS] =
            sums[i % LINES][i / LINES];
    barrier(CLK_LOCAL_MEM_FENCE);
    float sum = 0;
#pragma unroll
    for (uint i = 0; i < ACROSS; i += ADDERS)
        sum += space->end.sums[item / ADDERS][i + item % ADDERS];
    return team_sum(sum, ADDERS, space->end.exchange);
}

INLINE void multiply_tile(const product *p, const matrices *at, tile_task task,
                          local workspace *space, int streamed)
{
    uint item = get_local_id(0), steps = steps_of(task, at).y;
    cursor first_row = moved(at->a, task.row, 0);
    int rows = (int)p->m - task.row;

    float16 terms[ITEM_SIDES];
    float totals[LINES][ROWS] = {{0}};
    line_reader reader = read_lines(p, at->b, task.column, item, streamed);
    if (steps > 0) {
        fetch_terms(p, first_row, rows, 0, terms);
        fetch_lines(&reader, 0);
    }
#pragma unroll 1
    for (uint step = 0; step < steps; step++) {
#pragma unroll
        for (uint i = 0; i < ITEM_SIDES; i++)
            if (has_side(i))
                store_side(space, i * GROUP + item, terms[i]);
        store_lines(&reader, &space->step.lines);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (step + 1 < steps) {
            fetch_lines(&reader, step + 1);
            fetch_terms(p, first_row, rows, step + 1, terms);
        }
        if (step * ACROSS + item % ACROSS < (uint)p->k / 32)
            multiply_step(&reader, space, step, totals);
        barrier(CLK_LOCAL_MEM_FENCE);
    }

    float sum = add_runs(space, totals);
    int row = item / ADDERS / TEAM_LINES, column = task.column + item / ADDERS % TEAM_LINES;
    if (item % ADDERS == 0 && row < rows && column < (int)p->n)
        finish_element(p, at, task.row + row, column, sum);
}
