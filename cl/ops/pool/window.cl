/* Pooling over a small window, whose size is known when the kernel is built.
 *
 * A work-item owns VECTOR channels of TILE outputs, one below the other. It sums each input row
 * of their windows once, and adds that to every output whose window has the row.
 *
 * TILE: outputs for each work-item.
 * BATCH rows are unrolled.
 */
#include "ops/pool/geometry.cl"

#define TILE_ROWS ((TILE - 1) * STRIDE_HEIGHT + WINDOW_HEIGHT)

typedef struct {
    coordinate depth, height, width;
} corner;

/* A maximum may take the edge's element again in place of padding, since its window has that too.
 */
INLINE coordinate nearest(coordinate at, const hn_pool_axis *axis)
{
    return MAXIMUM ? clamp(at, (coordinate)0, (coordinate)axis->input - 1) : at;
}

/* The tile's input rows are numbered through all of its slices. */
INLINE void read_row(const global element *plane, const hn_pool_shape *shape, corner from, int row,
                     packet values[WINDOW_WIDTH])
{
    coordinate depth = nearest(from.depth + row / TILE_ROWS, &shape->depth);
    coordinate height = nearest(from.height + row % TILE_ROWS, &shape->height);
    bool row_inside = lies_inside(depth, &shape->depth) & lies_inside(height, &shape->height);
#pragma unroll
    for (int column = 0; column < WINDOW_WIDTH; column++) {
        coordinate width = nearest(from.width + column, &shape->width);
        bool inside = MAXIMUM || row_inside & lies_inside(width, &shape->width);
        values[column] =
            load_packet(plane + input_offset(shape, depth, height, width), inside, 0, false);
    }
}

INLINE void add_row(const packet values[WINDOW_WIDTH], int row, floats sums[TILE])
{
    floats sum = widen(values[0]);
#pragma unroll
    for (int column = 1; column < WINDOW_WIDTH; column++)
        sum = add_vector(sum, widen(values[column]));
#pragma unroll
    for (int output = 0; output < TILE; output++) {
        int within = row % TILE_ROWS - output * STRIDE_HEIGHT;
        if (within >= 0 && within < WINDOW_HEIGHT)
            sums[output] = add_vector(sums[output], sum);
    }
}

INLINE void add_batch(const global element *plane, const hn_pool_shape *shape, corner from,
                      int first, floats sums[TILE])
{
    packet values[BATCH][WINDOW_WIDTH];
#pragma unroll
    for (int row = 0; row < BATCH; row++)
        read_row(plane, shape, from, first + row, values[row]);
#pragma unroll
    for (int row = 0; row < BATCH; row++)
        add_row(values[row], BATCH == 1 ? first : row, sums);
}

kernel void pool_window(POOL_PARAMETERS)
{
#ifdef AT_ENTRY
    AT_ENTRY;
#endif
    position piece = get_global_id(0);
    if (piece >= (position)grid.pieces)
        return;
    place at = find_piece(&grid, piece);
    at.channel *= VECTOR;
    at.height *= TILE;

    floats sums[TILE];
#pragma unroll
    for (int output = 0; output < TILE; output++)
        sums[output] = NOTHING;

    const global element *plane = x + x_offset + plane_offset(&shape, at);
    corner from = {window_start(&shape.depth, at.depth), window_start(&shape.height, at.height),
                   window_start(&shape.width, at.width)};
#pragma unroll 1
    for (int first = 0; first < WINDOW_DEPTH * TILE_ROWS; first += BATCH)
        add_batch(plane, &shape, from, first, sums);

#pragma unroll
    for (int output = 0; output < TILE; output++, at.height++) {
        floats average = sums[output] * find_window(&shape, at).scale;
        if (output == 0 || at.height < (position)shape.height.output)
            store_vector(y + y_offset + output_offset(&shape, at), average);
    }
}
