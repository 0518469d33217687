/* y[r][c] = the sum over i and j of weights[i][j] * x[r + i][c + j], for live.py.
 *
 * y is SIZE x SIZE, the weights are TAPS x TAPS, and x has TAPS - 1 more rows and columns than y.
 * A group of GROUP_X x GROUP_Y work-items owns a tile, and each item EACH_X x EACH_Y of its
 * elements, a group's width or height apart. With STAGED the group first copies its part of x to
 * local memory, whose rows are PAD elements longer.
 */
#define TILE_X (GROUP_X * EACH_X)
#define TILE_Y (GROUP_Y * EACH_Y)
#define SPAN (SIZE + TAPS - 1)

kernel void convolve(global const float *restrict x, constant float *weights, global float *y)
{
    const int left = get_group_id(0) * TILE_X, top = get_group_id(1) * TILE_Y;
    const int column = get_local_id(0), row = get_local_id(1);
#define READ(r, c) x[min(top + (r), SPAN - 1) * SPAN + min(left + (c), SPAN - 1)]
#if STAGED
    local float tile[TILE_Y + TAPS - 1][TILE_X + TAPS - 1 + PAD];
    for (int r = row; r < TILE_Y + TAPS - 1; r += GROUP_Y)
        for (int c = column; c < TILE_X + TAPS - 1; c += GROUP_X)
            tile[r][c] = READ(r, c);
    barrier(CLK_LOCAL_MEM_FENCE);
#undef READ
#define READ(r, c) tile[r][c]
#endif

    float sums[EACH_Y][EACH_X] = {{0}};
    for (int i = 0; i < TAPS; i++)
#pragma unroll
        for (int j = 0; j < TAPS; j++)
#pragma unroll
            for (int v = 0; v < EACH_Y; v++)
#pragma unroll
                for (int u = 0; u < EACH_X; u++)
                    sums[v][u] += weights[i * TAPS + j] *
                                  READ(row + v * GROUP_Y + i, column + u * GROUP_X + j);

    for (int v = 0; v < EACH_Y; v++)
        for (int u = 0; u < EACH_X; u++) {
            const int r = top + row + v * GROUP_Y, c = left + column + u * GROUP_X;
            if (r < SIZE && c < SIZE)
                y[r * SIZE + c] = sums[v][u];
        }
}
