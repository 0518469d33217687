/* Convolution that sums each window as it is.
 *
 * A work-item owns VECTOR filters of TILE neighbouring pixels in a row of y. The filters all read
 * the same channels of x, if X_ACCESS is constant, and otherwise one channel each.
 *
 * WINDOW is the taps across, or 0 if that is left to run time. STRIDE is the stride across if the
 * pixels are to share the columns that they read, which needs no dilation; and otherwise 0. */
#include "ops/conv/output.cl"

INLINE floats read_column(const hn_conv_shape *shape, const global element_of(X_TYPE) * row,
                          coordinate column, bool may_overhang)
{
    return !may_overhang || lies_inside(column, &shape->width)
               ? fetch_x(X_ACCESS, row + column * (position)shape->x.width, shape->x.channel)
               : 0.0f;
}

INLINE void add_row(const hn_conv_shape *shape, const global element_of(X_TYPE) * row,
                    const global element_of(W_TYPE) * taps, coordinate left, bool may_overhang,
                    floats sums[TILE])
{
#if STRIDE
    floats weights[WINDOW];
#pragma unroll
    for (int tap = 0; tap < WINDOW; tap++)
        weights[tap] = load_as(W_TYPE, VECTOR, taps + tap * (position)shape->w.width);
#pragma unroll
    for (int column = 0; column < (TILE - 1) * STRIDE + WINDOW; column++) {
        floats values = read_column(shape, row, left + column, may_overhang);
#pragma unroll
        for (int pixel = 0; pixel < TILE; pixel++)
            if (column >= pixel * STRIDE && column - pixel * STRIDE < WINDOW)
                sums[pixel] += values * weights[column - pixel * STRIDE];
    }
#else
    for (coordinate tap = 0; tap < (WINDOW ? WINDOW : shape->width.taps); tap++) {
        floats weights = load_as(W_TYPE, VECTOR, taps + tap * (position)shape->w.width);
        coordinate column = left + tap * (coordinate)shape->width.dilation;
#pragma unroll
        for (int pixel = 0; pixel < TILE; pixel++)
            sums[pixel] += read_column(shape, row, column + pixel * (coordinate)shape->width.stride,
                                       may_overhang) *
                           weights;
    }
#endif
}

INLINE coordinate input_of(const hn_conv_axis *axis, coordinate output, coordinate tap)
{
    return output * (coordinate)axis->stride - (coordinate)axis->padding +
           tap * (coordinate)axis->dilation;
}

kernel void conv_direct(CONV_PARAMETERS)
{
    if (get_global_id(0) >= grid.pieces)
        return;
    place at = find_piece(&grid, CHANNELS_LAST);
    at.channel *= VECTOR;
    at.width *= TILE;

    floats sums[TILE];
#pragma unroll
    for (int pixel = 0; pixel < TILE; pixel++)
        sums[pixel] = 0;
    position first_channel = divide(at.channel, shape.filters) * (position)shape.channels;
    coordinate left = input_of(&shape.width, at.width, 0);
    /* On a GPU a second copy of the loop would only make neighbours wait for each other. */
    bool may_overhang =
        !HONE_CPU || !WINDOW || left < 0 ||
        input_of(&shape.width, at.width + TILE - 1, WINDOW - 1) >= shape.width.input;
    place tap = {at.channel, 0, 0, 0, 0};
    for (tap.channel = 0; tap.channel < (position)shape.channels; tap.channel++) {
        for (tap.depth = 0; tap.depth < (coordinate)shape.depth.taps; tap.depth++) {
#pragma unroll 1
            for (tap.height = 0; tap.height < (coordinate)shape.height.taps; tap.height++) {
                place row = {at.batch, first_channel + tap.channel,
                             input_of(&shape.depth, at.depth, tap.depth),
                             input_of(&shape.height, at.height, tap.height), 0};
                if (!lies_inside(row.depth, &shape.depth) ||
                    !lies_inside(row.height, &shape.height))
                    continue;
                const global element_of(X_TYPE) *pixels = x + x_offset + offset_of(&shape.x, row);
                const global element_of(W_TYPE) *taps = w + w_offset + offset_of(&shape.w, tap);
                if (may_overhang)
                    add_row(&shape, pixels, taps, left, true, sums);
                else
                    add_row(&shape, pixels, taps, left, false, sums);
            }
        }
    }
#pragma unroll
    for (int pixel = 0; pixel < TILE; pixel++, at.width++)
        if (at.width < (coordinate)shape.width.output)
            finish_pixel(&shape, CONV_OUTPUTS, at, sums[pixel]);
}
