/* 3 x 3 convolution by Winograd's F(2 x 2, 3 x 3), which takes 16 products for a tile of 2 x 2
 * pixels in place of 36.
 *
 * Each filter's channel and each tile's 4 x 4 inputs become 16 points. For each point, a matrix
 * product sums over the channels. The 16 sums then become the tile. An output depends only on its
 * own window, which is not so with larger tiles.
 *
 * A work-item transforms VECTOR channels. Each transform goes down the columns, and then across. */
#include "ops/conv/output.cl"

#define PLANE_PARAMETERS                                                                           \
    global float *planes, long planes_offset, int point_step, int row_step, int column_step

DEFINE_EXTRA(w, W)

#define POINT(row, column, point)                                                                  \
    (planes + planes_offset + ((point)*point_step + (row)*row_step + (column)*column_step))

/* In place, on a line whose elements are `step` apart. */
INLINE void transform_taps(floats *line, int step)
{
    floats ends = line[0] + line[2 * step], middle = line[step];
    line[3 * step] = line[2 * step];
    line[step] = 0.5f * (ends + middle);
    line[2 * step] = 0.5f * (ends - middle);
}

INLINE void transform_inputs(floats *line, int step)
{
    floats second = line[step], third = line[2 * step];
    line[0] -= third;
    line[step] = second + third;
    line[2 * step] = third - second;
    line[3 * step] = second - line[3 * step];
}

INLINE void transform_sums(floats *line, int step)
{
    line[0] += line[step] + line[2 * step];
    line[step] -= line[2 * step] + line[3 * step];
}

#define TRANSFORM(transform, square, columns, rows)                                                \
    _Pragma("unroll") for (int line = 0; line < columns; line++) transform(square + line, 4);      \
    _Pragma("unroll") for (int line = 0; line < rows; line++) transform(square + 4 * line, 1)

kernel void winograd_filters(CONV_PARAMETERS, PLANE_PARAMETERS)
{
    if (get_global_id(0) >= grid.pieces)
        return;
    place at = find_piece(&grid, true);
    at.channel *= VECTOR;
    floats square[16];
#pragma unroll
    for (int tap = 0; tap < 9; tap++) {
        place own = {at.batch, at.channel, 0, tap / 3, tap % 3};
        square[tap / 3 * 4 + tap % 3] =
            fetch_w(W_ACCESS, w + w_offset + offset_of(&shape.w, own), shape.w.channel);
    }
    TRANSFORM(transform_taps, square, 3, 4);
#pragma unroll
    for (int point = 0; point < 16; point++)
        store_as(F32, VECTOR, POINT(at.batch, at.channel, point), square[point]);
}

/* Returns the tile's number, and leaves its first output in `at`. */
INLINE int find_tile(const hn_conv_grid *grid, place *at)
{
    *at = find_piece(grid, CHANNELS_LAST);
    int tile =
        (at->batch * (int)grid->height.value + at->height) * (int)grid->width.value + at->width;
    at->channel *= VECTOR;
    at->height *= 2;
    at->width *= 2;
    return tile;
}

kernel void winograd_inputs(CONV_PARAMETERS, PLANE_PARAMETERS)
{
    if (get_global_id(0) >= grid.pieces)
        return;
    place at;
    int tile = find_tile(&grid, &at);
    floats square[16];
#pragma unroll
    for (int point = 0; point < 16; point++) {
        place own = {at.batch, at.channel, 0, at.height + point / 4 - (int)shape.height.padding,
                     at.width + point % 4 - (int)shape.width.padding};
        square[point] =
            lies_inside(own.height, &shape.height) && lies_inside(own.width, &shape.width)
                ? fetch_x(X_ACCESS, x + x_offset + offset_of(&shape.x, own), shape.x.channel)
                : 0.0f;
    }
    TRANSFORM(transform_inputs, square, 4, 4);
#pragma unroll
    for (int point = 0; point < 16; point++)
        store_as(F32, VECTOR, POINT(tile, at.channel, point), square[point]);
}

kernel void winograd_outputs(CONV_PARAMETERS, PLANE_PARAMETERS)
{
    if (get_global_id(0) >= grid.pieces)
        return;
    place at;
    int tile = find_tile(&grid, &at);
    floats square[16];
#pragma unroll
    for (int point = 0; point < 16; point++)
        square[point] = load_as(F32, VECTOR, POINT(tile, at.channel, point));
    TRANSFORM(transform_sums, square, 4, 2);
#pragma unroll
    for (int pixel = 0; pixel < 4; pixel++) {
        place own = {at.batch, at.channel, 0, at.height + pixel / 2, at.width + pixel % 2};
        if (own.height < (int)shape.height.output && own.width < (int)shape.width.output)
            finish_pixel(&shape, CONV_OUTPUTS, own, square[pixel / 2 * 4 + pixel % 2]);
    }
}
