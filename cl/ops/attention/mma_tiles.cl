/* The tiles of k and v in local memory, for mma.cl.
 *
 * A tile keeps its tensor's order: its lines are keys, or columns if the tensor is transposed. Each
 * line is followed by 16 unused bytes, which puts eight lines' pieces in different banks. */
#include "lib/matrix.cl"
#include "ops/attention/problem.cl"

#define PITCH(line_elements) ((line_elements) + 8)
#define TILE_ELEMENTS(layout, depth)                                                               \
    ((layout) == HN_LAYOUT_TRANSPOSED ? (depth)*PITCH(GROUP_KEYS) : GROUP_KEYS * PITCH(depth))

/* The part of a tile that exists in a tensor. Zeros fill the rest. */
typedef struct {
    const global ushort *start;
    long line_stride;
    long element_stride;
    int lines;
    int elements;
    bool is_whole; /* a constant: whether lines end with a whole piece */
} tile_source;

INLINE void copy_piece(local ushort *target, const global ushort *source, long stride, int count,
                       bool contiguous)
{
    if (contiguous) {
        copy_async(target, source, 2 * count);
        return;
    }
    for (int i = 0; i < 8; i++)
        target[i] = i < count ? source[i * stride] : 0;
}

/* Up to 256 columns, from `first`. Neighbouring work-items take the 16-byte pieces of a line. */
INLINE void copy_columns(local ushort *tile, int lines, int elements, int first, tile_source source,
                         bool contiguous)
{
    uint across = elements <= 32 ? 4 : elements <= 64 ? 8 : elements <= 128 ? 16 : 32;
    uint down = GROUP_ITEMS / across;
    int line = (uint)get_local_id(0) / across;
    int column = first + (uint)get_local_id(0) % across * 8;
    if (first + across * 8 > elements && column >= elements)
        return;

    int count = source.is_whole ? (column < source.elements ? 8 : 0)
                                : clamp(source.elements - column, 0, 8);
    const global ushort *from = source.start + line * source.line_stride;
    from += contiguous ? column : column * source.element_stride;
    local ushort *to = tile + line * PITCH(elements) + column;
    /* Intel's compiler would keep the address of every piece in registers. */
#if IS_DPAS
#pragma unroll 2
#else
    UNROLLED
#endif
    for (int step = 0; step < lines; step += down) {
        if (lines % down == 0 || line + step < lines)
            copy_piece(to + step * PITCH(elements), from, source.element_stride,
                       line < source.lines - step ? count : 0, contiguous);
        from += down * source.line_stride;
    }
}

INLINE void copy_lines(local ushort *tile, int lines, int elements, tile_source source,
                       bool contiguous)
{
    UNROLLED
    for (int first = 0; first < elements; first += 256)
        copy_columns(tile, lines, elements, first, source, contiguous);
}

/* Starts to copy a tile of k or v, whose real head size is `depth`. */
INLINE void copy_tile(local ushort *tile, int layout, int padded_depth, const global element *head,
                      hn_attention_strides strides, int depth, key_tile keys)
{
    if (keys.count == 0)
        return;
    const global ushort *start = (const global ushort *)head + keys.first * strides.row;
    if (layout == HN_LAYOUT_TRANSPOSED) {
        tile_source source = {start, strides.column, 1, depth, keys.count, false};
        copy_lines(tile, padded_depth, GROUP_KEYS, source, true);
    } else {
        tile_source source = {start,          strides.row,
                              strides.column, keys.count,
                              depth,          MATRIX_UNIT != UNIT_MMA && layout == HN_LAYOUT_ROWS};
        copy_lines(tile, GROUP_KEYS, padded_depth, source, layout != HN_LAYOUT_SCATTERED);
    }
}

/* Loads a right operand: 16 terms from `term`, for 16 results from `result`. */
INLINE void load_right_operand(warp_exchange exchange, uint *words, const local ushort *tile,
                               int line_elements, bool along_k, int result, int term)
{
    operand_form form = {false, along_k};
    int pitch = PITCH(line_elements);
    int corner = along_k ? result * pitch + term : term * pitch + result;
#pragma unroll
    for (int step = 0; step < operand_loads(form); step++) {
        int2 at = place_of_operand_load(form, step);
        load_operand_part(exchange, form, step, tile + at.y * pitch + at.x + corner, words);
    }
}
