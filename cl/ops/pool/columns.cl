/* Pooling over a small window, for aligned rows of contiguous columns.
 *
 * A work-item owns one vector of columns in each row of a window, and so the OUTPUTS neighbouring
 * outputs whose strides lie in it. It reads the few columns on either side of its vector singly. It
 * sums down the columns first, and then across them.
 */
#include "ops/pool/geometry.cl"

#define LEFT PADDING_WIDTH
#define OVERHANG (WINDOW_WIDTH - STRIDE_WIDTH - LEFT)
#define RIGHT (OVERHANG > 0 ? OVERHANG : 0)
#define COLUMNS (LEFT + VECTOR + RIGHT)

/* `start` is the vector's first column. */
INLINE void add_row(const global element *row, bool row_inside, const hn_pool_axis *width,
                    coordinate start, float sums[COLUMNS])
{
    bool has_middle = row_inside & lies_inside(start, width);
    lanes middle = {widen(load_packet(row + start, has_middle, 0, false))};
#pragma unroll
    for (int column = -LEFT; column < VECTOR + RIGHT; column++) {
        bool is_middle = column >= 0 && column < VECTOR;
        bool inside = is_middle ? has_middle : row_inside & lies_inside(start + column, width);
        float term = is_middle ? middle.of[column] : to_float1(inside ? row[start + column] : 0);
        sums[LEFT + column] = add_one(sums[LEFT + column], MAXIMUM && !inside ? NOTHING : term);
    }
}

INLINE void write_outputs(global element *y, const hn_pool_shape *shape, place at,
                          const float sums[COLUMNS])
{
    global element *to = y + output_offset(shape, at);
    union {
        floats_of(OUTPUTS) all;
        float of[OUTPUTS];
    } averages;
#pragma unroll
    for (int output = 0; output < OUTPUTS; output++, at.width++) {
        float sum = sums[output * STRIDE_WIDTH];
#pragma unroll
        for (int column = 1; column < WINDOW_WIDTH; column++)
            sum = add_one(sum, sums[output * STRIDE_WIDTH + column]);
        averages.of[output] = sum * find_window(shape, at).scale;
        if (!Y_ALIGNED && at.width < (position)shape->width.output)
            store1(to + output * (position)shape->width.y_step, averages.of[output]);
    }
    if (Y_ALIGNED)
        store_as(DTYPE, OUTPUTS, to, averages.all);
}

kernel void pool_columns(POOL_PARAMETERS)
{
    position piece = get_global_id(0);
    if (piece >= (position)grid.pieces)
        return;
    place at = find_piece(&grid, piece);
    coordinate start = at.width * VECTOR;
    at.width *= OUTPUTS;

    const global element *plane = x + x_offset + plane_offset(&shape, at);
    float sums[COLUMNS];
#pragma unroll
    for (int column = 0; column < COLUMNS; column++)
        sums[column] = NOTHING;
#pragma unroll
    for (int row = 0; row < WINDOW_DEPTH * WINDOW_HEIGHT; row++) {
        coordinate depth = window_start(&shape.depth, at.depth) + row / WINDOW_HEIGHT;
        coordinate height = window_start(&shape.height, at.height) + row % WINDOW_HEIGHT;
        bool inside = lies_inside(depth, &shape.depth) & lies_inside(height, &shape.height);
        add_row(plane + input_offset(&shape, depth, height, 0), inside, &shape.width, start, sums);
    }
    write_outputs(y + y_offset, &shape, at, sums);
}
