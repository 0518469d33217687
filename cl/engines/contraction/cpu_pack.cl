/* Copies of a and b as floats, in the order that the register tile reads them. */
#include "engines/contraction/cpu_rows.cl"

#define PANEL (LANES * VECTORS)

/* Part of an operand. */
typedef struct {
    cursor corner;
    int rows;
    int columns;
} block;

/* A block of b becomes panels of PANEL columns, each with its rows one after the other. */
INLINE local float *packed_at(local float *panels, int depth, uint row, uint column)
{
    return panels + (column / PANEL * depth + row) * PANEL + column % PANEL;
}

/* Fills the last panel with zeros. */
INLINE void pack_elements(block b, int first_row, int first_column, local float *panels)
{
    int padded = (b.columns + PANEL - 1) / PANEL * PANEL;
    for (int row = first_row; row < b.rows; row++)
        for (int column = first_column; column < padded; column++)
            *packed_at(panels, b.rows, row, column) =
                column < b.columns ? load_term(B_LOADER, moved(b.corner, column, row)) : 0.0f;
}

INLINE void pack_rows(block b, local float *panels)
{
    const int rows_ahead = 4;
    int whole = b.columns / PANEL * PANEL;
    for (int row = 0; row < b.rows; row++) {
        for (int column = 0; column < whole; column += PANEL) {
            local lanes *target = (local lanes *)packed_at(panels, b.rows, row, column);
#pragma unroll
            for (int i = 0; i < PANEL; i += LINE_TERMS(B_LOADER))
                prefetch_term(moved(b.corner, column + i, row + rows_ahead));
#pragma unroll
            for (int i = 0; i < VECTORS; i++)
                target[i] = load_lanes(B_LOADER, moved(b.corner, column + i * LANES, row));
        }
    }
    pack_elements(b, 0, whole, panels);
}

/* Transposes the two 4 x 4 matrices that lie side by side. */
INLINE void transpose_halves(float8 *lines)
{
    float8 low01 = (float8)(lines[0].s01, lines[1].s01, lines[0].s45, lines[1].s45);
    float8 high01 = (float8)(lines[0].s23, lines[1].s23, lines[0].s67, lines[1].s67);
    float8 low23 = (float8)(lines[2].s01, lines[3].s01, lines[2].s45, lines[3].s45);
    float8 high23 = (float8)(lines[2].s23, lines[3].s23, lines[2].s67, lines[3].s67);
    lines[0] = (float8)(low01.s02, low23.s02, low01.s46, low23.s46);
    lines[1] = (float8)(low01.s13, low23.s13, low01.s57, low23.s57);
    lines[2] = (float8)(high01.s02, high23.s02, high01.s46, high23.s46);
    lines[3] = (float8)(high01.s13, high23.s13, high01.s57, high23.s57);
}

/* Eight columns at a time, four rows deep. */
INLINE void pack_columns(block b, local float *panels)
{
    int whole_rows = b.rows / 4 * 4;
    int whole_columns = b.columns / 8 * 8;
    for (int column = 0; column < whole_columns; column += 8) {
        for (int row = 0; row < whole_rows; row += 4) {
            cursor from = moved(b.corner, column, row);
            float8 lines[4];
#pragma unroll
            for (int i = 0; i < 4; i++)
                lines[i] = (float8)(load_terms(B_LOADER, 4, moved(from, i, 0)),
                                    load_terms(B_LOADER, 4, moved(from, i + 4, 0)));
            prefetch_term(moved(from, 8 + row / 4 % 4, 0));
            prefetch_term(moved(from, 12 + row / 4 % 4, 0));
            transpose_halves(lines);
#pragma unroll
            for (int i = 0; i < 4; i++)
                *(local float8 *)packed_at(panels, b.rows, row + i, column) = lines[i];
        }
    }
    pack_elements(b, whole_rows, 0, panels);
    pack_elements(b, 0, whole_columns, panels);
}

#if WINDOWED != WINDOWED_B
INLINE void pack_b(block b, local float *panels)
{
    if (!B_K_INNER)
        pack_rows(b, panels);
    else if (B_ACCESS != ACCESS_STRIDED)
        pack_columns(b, panels);
    else
        pack_elements(b, 0, 0, panels);
}
#endif

/* a is packed a slab at a time, as strips of ROWS rows. Rows past its edge repeat the last one, and
 * their results are not stored. */
#if A_K_INNER

/* A strip keeps its rows, at a stride that spreads them over the cache's sets. */
#define SLAB_STRIPS 1
#define STRIP_FLOATS (ROWS * (TILE_K + 16))
#define STRIP_AT(row, k) ((row) * (TILE_K + 16) + (k))

#if WINDOWED != WINDOWED_A
INLINE void pack_a(block a, float *strip)
{
    int whole = A_ACCESS != ACCESS_STRIDED ? a.columns / LANES * LANES : 0;
    for (int row = 0; row < ROWS; row++) {
        cursor line = moved(a.corner, min(row, a.rows - 1), 0);
        for (int k = 0; k < whole; k += LANES)
            *(lanes *)(strip + STRIP_AT(row, k)) = load_lanes(A_LOADER, moved(line, 0, k));
        for (int k = whole; k < a.columns; k++)
            strip[STRIP_AT(row, k)] = load_term(A_LOADER, moved(line, 0, k));
    }
}
#endif

/* Asks for the columns from `first` up to `end` of the strip below. */
INLINE void fetch_next_strip(block a, int first, int end)
{
    for (int k = first; k < end; k += LINE_TERMS(A_LOADER))
#pragma unroll
        for (int row = ROWS; row < 2 * ROWS; row++)
            prefetch_term(moved(a.corner, row, k));
}

#else

/* A strip keeps its columns, padded to eight. A slab is tall enough to use whole cache lines. */
#define SLAB_STRIPS 8
#define STRIP_FLOATS (8 * (TILE_K + 2))
#define STRIP_AT(row, k) (8 * (k) + (row))

INLINE void pack_a(block a, float *slab)
{
    const int columns_ahead = 8;
    for (int k = 0; k < a.columns; k++) {
        float *target = slab + STRIP_AT(0, k);
        int row = 0;
        for (; row + 8 <= a.rows; row += ROWS, target += STRIP_FLOATS) {
            prefetch_term(moved(a.corner, row, k + columns_ahead));
            *(float8 *)target = load_terms(A_LOADER, 8, moved(a.corner, row, k));
        }
        for (; row < a.rows; row += ROWS, target += STRIP_FLOATS)
#pragma unroll
            for (int i = 0; i < ROWS; i++)
                target[i] = load_term(A_LOADER, moved(a.corner, min(row + i, a.rows - 1), k));
    }
}

INLINE void fetch_next_strip(block a, int first, int end)
{
}

#endif

#ifdef WINDOWED
#include "engines/contraction/cpu_windowed.cl"
#endif
