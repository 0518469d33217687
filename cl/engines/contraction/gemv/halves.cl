/* A warp of gemv.cl on lines of a 16-bit type. A lane has four pieces of each, 32 pieces apart. */

typedef struct {
    uint4 of[LINES][4];
} line_pieces;

INLINE int term_of_piece(const warp_task *task, int piece)
{
    return task->step * GEMV_STEP + 256 * piece + 8 * lane_index();
}

/* What lies past the last line or term repeats it. */
INLINE void fetch_round(line_pieces *pieces, const product *p, cursor b, const warp_task *task,
                        int first)
{
    ulong policy = cache_policy(task->streamed);
#pragma unroll
    for (int i = 0; i < 4 * LINES; i++) {
        int k = min(term_of_piece(task, i % 4), (int)p->k - 8);
        pieces->of[i / 4][i % 4] =
            load_as_policy(policy, moved(b, min(first + i / 4, task->end - 1), k).at);
    }
}

INLINE void multiply_lines(lane_exchange exchange, const product *p, cursor b,
                           const warp_task *task, const row_share *row, local workspace *space)
{
    line_pieces next = {0};
    if (task->first < task->end)
        fetch_round(&next, p, b, task, task->first);
    share_row(exchange, row, &space->row, space->exchange);

    float8 terms[4];
#pragma unroll
    for (int piece = 0; piece < 4; piece++) {
        int quad = min(term_of_piece(task, piece), (int)p->k - 8) / 4;
        terms[piece] = (float8)(space->row.terms[quad], space->row.terms[quad + 1]);
    }

#pragma unroll 1
    for (int round = 0, first = task->first; round < task->rounds; round++, first += LINES) {
        const line_pieces pieces = next;
        if (first + LINES < task->end)
            fetch_round(&next, p, b, task, first + LINES);
        float sums[LINES] = {0};
#pragma unroll
        for (int i = 0; i < 4 * LINES; i++) {
            float8 weights = unpack(B_TYPE, 8, pieces.of[i / 4][i % 4]);
            float4 four = weights.lo * terms[i % 4].lo + weights.hi * terms[i % 4].hi;
            sums[i / 4] +=
                term_of_piece(task, i % 4) < p->k ? four.x + four.y + (four.z + four.w) : 0;
        }
        store_sums(exchange, task, first, sums, space);
    }
}
