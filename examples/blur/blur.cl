/* A box blur of a grey image, whose edges repeat.
 *
 * A group copies its tile and a border into local memory. Each work-item then owns ROWS pixels of
 * one column, and slides the window down them.
 */
kernel void blur(global const uchar *x, global uchar *y, int height, int width)
{
    enum { SIDE = 2 * RADIUS + 1, WIDE = TILE_X + SIDE - 1, HIGH = TILE_Y * ROWS + SIDE - 1 };
    local uchar tile[HIGH][WIDE];
    int left = get_group_id(0) * TILE_X;
    int top = get_group_id(1) * TILE_Y * ROWS;
    for (int row = get_local_id(1); row < HIGH; row += TILE_Y)
        for (int column = get_local_id(0); column < WIDE; column += TILE_X)
            tile[row][column] = x[clamp(top + row - RADIUS, 0, height - 1) * width +
                                  clamp(left + column - RADIUS, 0, width - 1)];
    barrier(CLK_LOCAL_MEM_FENCE);

    int column = get_local_id(0);
    int first = get_local_id(1) * ROWS;
    int sum = 0;
    for (int row = first; row < first + ROWS + SIDE - 1; row++) {
        int done = row - SIDE + 1;
        for (int across = column; across < column + SIDE; across++)
            sum += tile[row][across] - (done > first ? tile[done - 1][across] : 0);
        if (done >= first && top + done < height && left + column < width)
            y[(top + done) * width + left + column] = sum / (SIDE * SIDE);
    }
}
