/* Pooling with contiguous columns, for CPUs.
 *
 * A piece is up to `piece_width` outputs of one row of y, and a work-item owns `span` pieces. It
 * adds the window's input rows into one padded line, and then sums along that line.
 */
#include "ops/pool/cpu.cl"

#define LANE_NUMBERS (float8)(0, 1, 2, 3, 4, 5, 6, 7)

/* PoCL's vload8 and vstore8 work element by element. */
typedef float8 loose_float8 __attribute__((aligned(4)));
typedef float16 loose_float16 __attribute__((aligned(4)));

/* Sums `count` vectors of columns over the window's rows, or one column if `count` is 0. */
INLINE void sum_columns(float *to, const global element *column, const hn_pool_shape *shape,
                        const window *area, int count)
{
    floats sums[WIDEST] = {(floats)NOTHING, (floats)NOTHING, (floats)NOTHING, (floats)NOTHING};
    float sum = NOTHING;
    for (coordinate depth = area->depth.first; depth < area->depth.end; depth++) {
#pragma unroll 1
        for (coordinate height = area->height.first; height < area->height.end; height++)
            add_vectors(sums, &sum, column + input_offset(shape, depth, height, 0), count);
    }
#pragma unroll
    for (int vector = 0; vector < count; vector++)
        ((loose_float8 *)to)[vector] = sums[vector];
    if (count == 0)
        *to = sum;
}

/* The line holds `length` columns of x, from `left` on, with NOTHING for those outside it. */
INLINE void fill_line(float *line, const global element *plane, const hn_pool_shape *shape,
                      const window *area, coordinate left, int length)
{
    int column = area->width.first - left;
    int end = min((long)length, shape->width.input - left);
    for (int zero = 0; zero < column; zero += 8)
        *(loose_float8 *)(line + zero) = NOTHING;
    for (; column + 8 * WIDEST <= end; column += 8 * WIDEST)
        sum_columns(line + column, plane + (left + column), shape, area, WIDEST);
    for (; column + 8 <= end; column += 8)
        sum_columns(line + column, plane + (left + column), shape, area, 1);
    for (; column < end; column++)
        sum_columns(line + column, plane + (left + column), shape, area, 0);
    for (; column < length; column += 8)
        *(loose_float8 *)(line + column) = NOTHING;
}

INLINE float8 load_every(const float *from, int stride)
{
    if (stride == 1)
        return *(const loose_float8 *)from;
    if (stride == 2)
        return (*(const loose_float16 *)from).even;
    lanes values;
#pragma unroll
    for (int lane = 0; lane < 8; lane++)
        values.of[lane] = from[lane * stride];
    return values.all;
}

/* The divisors of eight outputs, the first of whose windows starts at `left`. */
INLINE float8 find_divisors(const hn_pool_shape *shape, const window *area, coordinate left)
{
    if (shape->fixed_divisor != 0)
        return shape->fixed_divisor;
    const hn_pool_axis *axis = &shape->width;
    coordinate before = shape->count_padding ? axis->padding : 0;
    coordinate after = shape->count_padding ? axis->padding_end : 0;
    float8 starts = LANE_NUMBERS * (float)axis->stride;
    float8 stops = starts + (float)axis->window;
    float8 first = (float)(-before - left);
    float8 end = (float)(axis->input + after - left);
    float8 widths = (stops < end ? stops : end) - (starts > first ? starts : first);
    return widths * (area->depth.size * area->height.size);
}

INLINE void average_piece(global element *y, const global element *x, const hn_pool_shape *shape,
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
        lanes sums = {(floats)NOTHING};
#pragma unroll 1
        for (int column = 0; column < shape->width.window; column++)
            sums.all = add_vector(sums.all, load_every(line + output * stride + column, stride));
        if (!MAXIMUM)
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
