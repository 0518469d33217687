/* A warp of gemv.cl on quantised lines, in one format. A lane has one run of each line. */

INLINE void fetch_round(line_reader *reader, const product *p, cursor b, const warp_task *task,
                        int first)
{
    product own = *p;
    own.n = task->end;
    *reader = read_lines(&own, b, first, lane_index(), task->streamed);
    fetch_lines(reader, task->step);
}

INLINE void multiply_lines(lane_exchange exchange, const product *p, cursor b,
                           const warp_task *task, const row_share *row, local workspace *space)
{
    line_reader reader = {0};
    if (task->first < task->end)
        fetch_round(&reader, p, b, task, task->first);
    share_row(exchange, row, &space->row, space->exchange);

    uint run = 32 * task->step + lane_index(), runs = (uint)p->k / 32;
    uint4 terms[2];
    float2 factors[2];
#pragma unroll
    for (uint side = 0; side < 2; side++) {
        uint index = first_weight_of(min(run, runs - 1), side) / 16;
        float2 shared = space->row.factors[index];
        terms[side] = space->row.values[index];
        factors[side] = side_factors(shared.x, shared.y, HAS_MINIMUM, CODE_ZERO);
    }

    local line_tile *stage = (local line_tile *)space->stages[warp_index()];
#pragma unroll 1
    for (int round = 0, first = task->first; round < task->rounds; round++, first += LINES) {
        const line_reader staged = reader;
        warp_sync();
        store_lines(&reader, stage);
        warp_sync();
        if (first + LINES < task->end)
            fetch_round(&reader, p, b, task, first + LINES);
        float sums[LINES];
#pragma unroll
        for (uint line = 0; line < LINES; line++) {
            raw_block bytes = staged_line(&staged, stage, 0, line, task->step);
            float sum = 0;
#pragma unroll
            for (uint side = 0; side < 2; side++) {
                coded_weights weights = decode_run(bytes, lane_index(), side);
                sum = add_coded(sum, weights.values, weights.scale, weights.minimum, HAS_MINIMUM,
                                terms[side], factors[side]);
            }
            sums[line] = run < runs ? sum : 0;
        }
        store_sums(exchange, task, first, sums, space);
    }
}
