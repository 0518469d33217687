/* Average pooling over a small window, whose size is known when the kernel is built.
 *
 * A work-item owns VECTOR channels of TILE outputs, one below the other. It sums each input row
 * of their windows once, and adds that to every output whose window has the row.
 *
 * TILE: outputs for each work-item.
 * The loads of BATCH rows are in flight together.
 */
#include "pool/geometry.cl"

#define TILE_ROWS ((TILE - 1) * STRIDE_HEIGHT + WINDOW_HEIGHT)

typedef struct {
    coordinate depth, height, width;
} corner;

/* The tile's input rows are numbered through all of its slices. */
INLINE void read_row(const global element *plane, const pool_shape *shape, corner from, int row,
                     bool wanted, packet values[WINDOW_WIDTH])
{
    coordinate depth = from.depth + row / TILE_ROWS;
    coordinate height = from.height + row % TILE_ROWS;
    bool row_inside =
        wanted & lies_inside(depth, &shape->depth) & lies_inside(height, &shape->height);
#pragma unroll
    for (int column = 0; column < WINDOW_WIDTH; column++) {
        bool inside = row_inside & lies_inside(from.width + column, &shape->width);
        position offset = input_offset(shape, depth, height, from.width + column);
        values[column] = read_if(inside, plane + offset);
    }
}

INLINE void add_row(const packet values[WINDOW_WIDTH], int row, floats sums[TILE])
{
    floats sum = widen(values[0]);
#pragma unroll
    for (int column = 1; column < WINDOW_WIDTH; column++)
        sum += widen(values[column]);
#pragma unroll
    for (int output = 0; output < TILE; output++) {
        int within = row % TILE_ROWS - output * STRIDE_HEIGHT;
        if (within >= 0 && within < WINDOW_HEIGHT)
            sums[output] += sum;
    }
}

INLINE void read_batch(const global element *plane, const pool_shape *shape, corner from, int first,
                       bool wanted, packet values[BATCH][WINDOW_WIDTH])
{
#pragma unroll
    for (int row = 0; row < BATCH; row++)
        read_row(plane, shape, from, first + row, wanted, values[row]);
}

kernel void pool_window(POOL_PARAMETERS)
{
    position piece = get_global_id(0);
    bool is_real = piece < (position)grid.pieces;
    place at = find_piece(&grid, piece);
    at.channel *= VECTOR;
    at.height *= TILE;

    const global element *plane = x + x_offset + plane_offset(&shape, at);
    corner from = {window_start(&shape.depth, at.depth), window_start(&shape.height, at.height),
                   window_start(&shape.width, at.width)};
    packet values[BATCH][WINDOW_WIDTH];
    read_batch(plane, &shape, from, 0, is_real, values);
    /* Returning only here puts a branch between the loads and their uses: see read_if. */
    if (!is_real)
        return;

    floats sums[TILE] = {0};
#pragma unroll 1
    for (int first = 0; first < WINDOW_DEPTH * TILE_ROWS; first += BATCH) {
#pragma unroll
        for (int row = 0; row < BATCH; row++)
            add_row(values[row], BATCH == 1 ? first : row, sums);
        if (first + BATCH < WINDOW_DEPTH * TILE_ROWS)
            read_batch(plane, &shape, from, first + BATCH, true, values);
    }

#pragma unroll
    for (int output = 0; output < TILE; output++, at.height++) {
        floats average = sums[output] * find_window(&shape, at).scale;
        if (output == 0 || at.height < (position)shape.height.output)
            store_vector(y + y_offset + output_offset(&shape, at), average);
    }
}
