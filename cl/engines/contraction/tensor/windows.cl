/* Fills tiles from an operand of windows whose channels are whole, aligned pieces of 16 bytes.
 * Asynchronous copies take the pieces, and write the padding too.
 *
 * GATHERING_ITEMS work-items share a tile. Each has the same piece of every so-manyth row, so it
 * finds its pixels once for a tile, and one tap for a slice. With KEEPS_WINDOWS, the first-level
 * cache keeps the pixels for the next taps. */
#include "engines/contraction/tensor/tiling.cl"
#include "lib/ptx/mma.cl"

#define WINDOWS_ARE_A (WINDOWED == WINDOWED_A)
#define WINDOW_ROWS (WINDOWS_ARE_A ? TILE_M : TILE_N)
#define ROW_PIECES (TILE_K / 8)
#define ROWS_AT_ONCE (GATHERING_ITEMS / ROW_PIECES)
#define ITEM_ROWS ((WINDOW_ROWS + ROWS_AT_ONCE - 1) / ROWS_AT_ONCE)
#define BEYOND_ANY_IMAGE (1u << 30)

typedef struct {
    const global element *images;
    uint item;
    int k, k_end;
    image_place tap; /* at k. It is found a slice ahead, since that is a long chain of steps. */
    image_place pixels[ITEM_ROWS];
} window_reader;

INLINE void find_tap(window_reader *reader, const tiling *p)
{
    reader->tap = place_of_tap(&p->windows, reader->k);
    reader->tap.along[0] = reader->k < reader->k_end ? reader->tap.along[0] : BEYOND_ANY_IMAGE;
}

/* Terms from `k_end` on are zeros. Rows past the last repeat it, and reach no output. */
INLINE void find_windows(window_reader *reader, const tiling *p, const global void *images,
                         tile_place place, int k_start, int k_end)
{
    uint item = (uint)get_local_id(0) % GATHERING_ITEMS;
    uint first = (WINDOWS_ARE_A ? place.row : place.column) + item / ROW_PIECES;
    uint last = (WINDOWS_ARE_A ? p->m : p->n) - 1;
#if HAS_PTX
    /* Or its offset would be added again for each piece. */
    __asm__("" : "+l"(images));
#endif
    reader->images = (const global element *)images;
    reader->item = item;
    reader->k = k_start + item % ROW_PIECES * 8;
    reader->k_end = k_end;
    find_tap(reader, p);
    UNROLLED
    for (uint i = 0; i < ITEM_ROWS; i++)
        reader->pixels[i] = place_of_pixel(&p->windows, min(first + i * ROWS_AT_ONCE, last));
}

#if ROWS_AT_ONCE % 8 != 0
#error "the swizzle repeats only every eight rows"
#endif

INLINE void gather_slice(window_reader *reader, const tiling *p, local uchar *stage)
{
    uint row = reader->item / ROW_PIECES, column = reader->item % ROW_PIECES * 8;
    local uchar *target =
        stage + (WINDOWS_ARE_A ? 0 : A_BYTES) + swizzled(row, 2 * column, 2 * TILE_K);
    image_place tap = reader->tap;
    reader->k += TILE_K;
    find_tap(reader, p);
    UNROLLED
    for (uint i = 0; i < ITEM_ROWS; i++, target += 2 * TILE_K * ROWS_AT_ONCE) {
        const global element *source = reader->images + (reader->pixels[i].offset + tap.offset);
        uint bytes = is_in_image(&p->windows, reader->pixels[i], tap) ? 16 : 0;
        if (WINDOW_ROWS % ROWS_AT_ONCE != 0 && row + i * ROWS_AT_ONCE >= WINDOW_ROWS)
            continue;
        if (KEEPS_WINDOWS)
            copy_async_cached(target, source, bytes);
        else
            copy_async(target, source, bytes);
    }
}
