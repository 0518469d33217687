/* Packs an operand of windows for cpu_pack.cl. Finding a pixel or a tap takes divisions, so each is
 * found once for a block, and not for every term. */

#if WINDOWED == WINDOWED_A

typedef lanes loose_lanes __attribute__((aligned(4)));

/* A run is a tap's channels, where they are neighbours along k. */
INLINE void pack_a(block a, float *strip)
{
    const hn_windows *windows = a.corner.windows;
    const global element_of(A_TYPE) *image = (const global element_of(A_TYPE) *)a.corner.at;
    image_place pixels[ROWS];
    for (int row = 0; row < ROWS; row++)
        pixels[row] = place_of_pixel(windows, a.corner.outer + min(row, a.rows - 1));
    for (int k = 0, run = 1; k < a.columns; k += run) {
        position rest = a.corner.k + k;
        image_place tap = place_of_tap(windows, rest);
        if (TAPS_OUTER)
            run =
                min((int)(windows->channels.value - peel(&rest, windows->channels)), a.columns - k);
        int whole = windows->channel_step == 1 ? run / LANES * LANES : 0;
        for (int row = 0; row < ROWS; row++) {
            bool is_inside = is_in_image(windows, pixels[row], tap);
            const global element_of(A_TYPE) *from = image + (pixels[row].offset + tap.offset);
            float *to = strip + STRIP_AT(row, k);
            for (int i = 0; i < whole; i += LANES)
                *(loose_lanes *)(to + i) = is_inside ? load_any_as(A_TYPE, LANES, from + i) : 0.0f;
            for (int i = whole; i < run; i++)
                to[i] = is_inside ? load_as(A_TYPE, 1, from + i * windows->channel_step) : 0.0f;
        }
    }
}

#else

/* Of a vector's pixels. Those past the last are in the padding. */
typedef struct {
    LANES_OF(uint, LANES) offsets, along[WINDOW_AXES];
    int spacing; /* of the offsets, if it is even and 1 or 2; or else 0 */
} pixel_lanes;

INLINE pixel_lanes find_pixels(const hn_windows *windows, int first, int count)
{
    pixel_lanes found;
    for (int lane = 0; lane < LANES; lane++) {
        image_place pixel = place_of_pixel(windows, first + lane);
        found.offsets.of[lane] = pixel.offset;
        for (int at = 0; at < WINDOW_AXES; at++)
            found.along[at].of[lane] = lane < count ? pixel.along[at] : 1U << 31;
    }
    uint spacing = count > 1 ? found.offsets.of[1] - found.offsets.of[0] : 1;
    for (int lane = 2; lane < min(count, LANES); lane++)
        spacing = found.offsets.of[lane] - found.offsets.of[lane - 1] == spacing ? spacing : 0;
    found.spacing = spacing <= 2 ? spacing : 0;
    return found;
}

/* One vector of each row of a panel. With a `spacing`, a constant, it reads padding and all. */
INLINE void pack_pixels(const global element_of(B_TYPE) * image, const pixel_lanes *pixels,
                        int spacing, const image_place *taps, int rows, image_place extents,
                        local lanes *target)
{
    for (int row = 0; row < rows; row++) {
        LANES_OF(int, LANES) inside;
        inside.all = -1;
#pragma unroll
        for (int at = 0; at < WINDOW_AXES; at++)
            inside.all &= pixels->along[at].all + taps[row].along[at] < extents.along[at];
        const global element_of(B_TYPE) *first = image + (pixels->offsets.of[0] + taps[row].offset);
        LANES_OF(float, LANES) terms;
        if (spacing) {
            fetch_soon(first + 4 * spacing * LANES);
            terms.all = load_any_as(B_TYPE, LANES, first);
        }
        if (spacing == 2)
            terms.all = (lanes)(terms.all.even, load_any_as(B_TYPE, LANES, first + LANES).even);
#pragma unroll
        for (int lane = 0; !spacing && lane < LANES; lane++)
            terms.of[lane] =
                load_as(B_TYPE, 1,
                        image + ((pixels->offsets.of[lane] + taps[row].offset) & inside.of[lane]));
        target[row * VECTORS] =
            vector_of(as_float, LANES)(vector_of(as_int, LANES)(terms.all) & inside.all);
    }
}

INLINE void pack_b(block b, local float *panels)
{
    const hn_windows *windows = b.corner.windows;
    const global element_of(B_TYPE) *image = (const global element_of(B_TYPE) *)b.corner.at;
    image_place taps[TILE_K], extents;
    for (int at = 0; at < WINDOW_AXES; at++)
        extents.along[at] = windows->axes[at].input;
    uint nearest = UINT_MAX, farthest = 0;
    for (int row = 0; row < b.rows; row++) {
        taps[row] = place_of_tap(windows, b.corner.k + row);
        nearest = min(nearest, taps[row].offset);
        farthest = max(farthest, taps[row].offset);
    }
    for (int column = 0; column < (b.columns + PANEL - 1) / PANEL * PANEL; column += LANES) {
        pixel_lanes pixels = find_pixels(windows, b.corner.outer + column, b.columns - column);
        local lanes *target = (local lanes *)packed_at(panels, b.rows, 0, column);
        /* Vectors must stay within x. */
        long first = (uint)(pixels.offsets.of[0] + nearest);
        int spacing = first + (farthest - nearest) + pixels.spacing * LANES <= windows->span
                          ? pixels.spacing
                          : 0;
        if (spacing == 1)
            pack_pixels(image, &pixels, 1, taps, b.rows, extents, target);
        else if (spacing == 2)
            pack_pixels(image, &pixels, 2, taps, b.rows, extents, target);
        else
            pack_pixels(image, &pixels, 0, taps, b.rows, extents, target);
    }
}

#endif
