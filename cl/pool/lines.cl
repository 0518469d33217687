/* Average pooling with contiguous columns, for CPUs.
 *
 * A piece is up to `piece_width` outputs of one row of y, and a work-item owns `span` pieces. It
 * adds the window's input rows into one padded line, and then sums along that line.
 */
#include "pool/geometry.cl"

#define LANE_NUMBERS (float8)(0, 1, 2, 3, 4, 5, 6, 7)

INLINE void add_row(float *line, const global element *from, int count)
{
    int column = 0;
    for (; column + 8 <= count; column += 8)
        vstore8(vload8(0, line + column) + load8_any(from + column), 0, line + column);
    for (; column < count; column++)
        line[column] += load1(from + column);
}

/* The line holds `length` columns of x, from `left` on, with zeros for those outside it. */
INLINE void fill_line(float *line, const global element *plane, const pool_shape *shape,
                      const window *area, coordinate left, int length)
{
    for (int column = 0; column < length; column += 8)
        vstore8((float8)0, 0, line + column);
    coordinate first = area->width.first;
    int count = min(left + length, shape->width.input) - first;
    for (coordinate depth = area->depth.first; depth < area->depth.end; depth++) {
        for (coordinate height = area->height.first; height < area->height.end; height++)
            add_row(line + (first - left), plane + input_offset(shape, depth, height, first), count);
    }
}

INLINE float8 load_every(const float *from, int stride)
{
    if (stride == 1)
        return vload8(0, from);
    if (stride == 2)
        return vload16(0, from).even;
    lanes values;
#pragma unroll
    for (int lane = 0; lane < 8; lane++)
        values.of[lane] = from[lane * stride];
    return values.all;
}

/* The divisors of eight outputs, the first of whose windows starts at `left`. */
INLINE float8 find_divisors(const pool_shape *shape, const window *area, coordinate left)
{
    if (shape->fixed_divisor != 0)
        return shape->fixed_divisor;
    const pool_axis *axis = &shape->width;
    coordinate margin = shape->count_padding ? axis->padding : 0;
    float8 starts = LANE_NUMBERS * (float)axis->stride;
    float8 stops = min(starts + (float)axis->window, (float)(axis->input + margin - left));
    return (stops - max(starts, (float)(-margin - left))) * area->depth.size * area->height.size;
}

INLINE void average_piece(global element *y, const global element *x, const pool_shape *shape,
                          place at, int outputs)
{
    float line[LINE_LENGTH + 16];
    int stride = shape->width.stride;
    window area = find_window(shape, at);
    coordinate left = window_start(&shape->width, at.width);
    int length = ((outputs + 7) & ~7) * stride + shape->width.window;
    fill_line(line, x + plane_offset(shape, at), shape, &area, left, length);

    global element *to = y + output_offset(shape, at);
    for (int output = 0; output < outputs; output += 8) {
        lanes sums = {0};
        for (int column = 0; column < shape->width.window; column++)
            sums.all += load_every(line + output * stride + column, stride);
        sums.all /= find_divisors(shape, &area, left + output * stride);
        if (output + 8 <= outputs) {
            store8_any(to + output, sums.all);
            continue;
        }
        for (int lane = 0; lane < outputs - output; lane++)
            store1(to + output + lane, sums.of[lane]);
    }
}

kernel void pool_lines(POOL_PARAMETERS, long span, long piece_width)
{
    long first = get_global_id(0) * span;
    for (long piece = first; piece < min(first + span, grid.pieces); piece++) {
        place at = find_piece(&grid, piece);
        at.width *= piece_width;
        int outputs = min(piece_width, shape.width.output - (long)at.width);
        average_piece(y + y_offset, x + x_offset, &shape, at, outputs);
    }
}
