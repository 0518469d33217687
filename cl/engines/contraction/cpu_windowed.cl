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

/* Evenly spaced terms are read as vectors, padding and all, wherever that stays within x. */
INLINE lanes read_pixels(const hn_windows *windows, const global element_of(B_TYPE) * image,
                         const pixel_lanes *pixels, image_place tap)
{
    LANES_OF(int, LANES) inside;
    inside.all = -1;
#pragma unroll
    for (int at = 0; at < WINDOW_AXES; at++)
        inside.all &= pixels->along[at].all + tap.along[at] < (uint)windows->axes[at].input;
    uint first = pixels->offsets.of[0] + tap.offset;
    bool is_safe = (ulong)first + pixels->spacing * LANES <= windows->span;
    LANES_OF(float, LANES) terms;
    if (pixels->spacing == 1 && is_safe) {
        terms.all = load_any_as(B_TYPE, LANES, image + first);
    } else if (pixels->spacing == 2 && is_safe) {
        terms.all = (lanes)(load_any_as(B_TYPE, LANES, image + first).even,
                            load_any_as(B_TYPE, LANES, image + first + LANES).even);
    } else {
#pragma unroll
        for (int lane = 0; lane < LANES; lane++)
            terms.of[lane] = load_as(
                B_TYPE, 1, image + ((pixels->offsets.of[lane] + tap.offset) & inside.of[lane]));
    }
    return vector_of(as_float, LANES)(vector_of(as_int, LANES)(terms.all) & inside.all);
}

INLINE void pack_b(block b, local float *panels)
{
    const hn_windows *windows = b.corner.windows;
    const global element_of(B_TYPE) *image = (const global element_of(B_TYPE) *)b.corner.at;
    image_place taps[TILE_K];
    for (int row = 0; row < b.rows; row++)
        taps[row] = place_of_tap(windows, b.corner.k + row);
    for (int column = 0; column < b.columns; column += PANEL) {
        pixel_lanes pixels[VECTORS];
        for (int i = 0; i < VECTORS; i++)
            pixels[i] = find_pixels(windows, b.corner.outer + column + i * LANES,
                                    b.columns - column - i * LANES);
        local lanes *target = (local lanes *)packed_at(panels, b.rows, 0, column);
        for (int row = 0; row < b.rows; row++)
#pragma unroll
            for (int i = 0; i < VECTORS; i++)
                target[row * VECTORS + i] = read_pixels(windows, image, &pixels[i], taps[row]);
    }
}

#endif
