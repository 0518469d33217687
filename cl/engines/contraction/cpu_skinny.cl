/* The product for a of few rows, reading b once, in order and unpacked. For CPUs.
 *
 * A work-item, alone in its group, owns a strip of columns in all rows.
 *
 * LANES   floats in a vector
 * LINES   contiguous lines of b that are read side by side
 * TILE_N  the widest strip */
#include "engines/contraction/cpu_rows.cl"
#include "engines/contraction/members.cl"

#if B_K_INNER

/* The dot products of ROWS rows and LINES columns, column by column. */
INLINE void multiply_lines(const cursor *rows, const cursor *columns, int depth, float *dots)
{
    lanes totals[ROWS * LINES];
#pragma unroll
    for (int i = 0; i < ROWS * LINES; i++)
        totals[i] = 0.0f;
    long k = 0;
    for (; k + LANES <= depth; k += LANES) {
#pragma unroll
        for (int i = 0; i < ROWS * LINES; i++)
            totals[i] += load_lanes(A_LOADER, moved(rows[i % ROWS], 0, k)) *
                         load_lanes(B_LOADER, moved(columns[i / ROWS], 0, k));
    }
#pragma unroll
    for (int i = 0; i < ROWS * LINES; i++)
        dots[i] = add_lanes(totals[i]);
    for (; k < depth; k++)
        for (int i = 0; i < ROWS * LINES; i++)
            dots[i] += load_term(A_LOADER, moved(rows[i % ROWS], 0, k)) *
                       load_term(B_LOADER, moved(columns[i / ROWS], 0, k));
}

/* Lines past an edge repeat the last one, into the margin of `sums`. */
INLINE void multiply_strip(const product *p, cursor a, cursor b, int width, local float *sums,
                           int stride)
{
    for (int column = 0; column < width; column += LINES) {
        for (int row = 0; row < p->m; row += ROWS) {
            cursor rows[ROWS];
            cursor columns[LINES];
#pragma unroll
            for (int i = 0; i < ROWS; i++)
                rows[i] = moved(a, min(row + i, (int)p->m - 1), 0);
#pragma unroll
            for (int i = 0; i < LINES; i++)
                columns[i] = moved(b, min(column + i, width - 1), 0);
            float dots[ROWS * LINES];
            multiply_lines(rows, columns, p->k, dots);
            for (int i = 0; i < min(ROWS, (int)p->m - row) * LINES; i++)
                sums[(row + i / LINES) * stride + column + i % LINES] =
                    dots[i % LINES * ROWS + i / LINES];
        }
    }
}

#else

#define MOST_ROWS 16

/* Adds LINES rows of b, times each row's factors, to the first `width` columns. */
INLINE void add_lines(const product *p, const float *factors, cursor b, int width,
                      local float *sums, int stride)
{
    const int rows = ROWS == 1 ? 1 : p->m;
    for (int column = 0; column < width; column += LANES) {
        lanes lines[LINES];
#pragma unroll
        for (int i = 0; i < LINES; i++)
            lines[i] = load_lanes(B_LOADER, moved(b, column, i));
        for (int row = 0; row < rows; row++) {
            lanes total = factors[row * LINES] * lines[0];
#pragma unroll
            for (int i = 1; i < LINES; i++)
                total += factors[row * LINES + i] * lines[i];
            *(local lanes *)(sums + row * stride + column) += total;
        }
    }
}

INLINE void add_elements(const product *p, cursor a, cursor b, int first_k, int first_column,
                         int width, local float *sums, int stride)
{
    for (int k = first_k; k < p->k && first_column < width; k++) {
        for (int row = 0; row < p->m; row++) {
            float factor = load_term(A_LOADER, moved(a, row, k));
            for (int column = first_column; column < width; column++)
                sums[row * stride + column] += factor * load_term(B_LOADER, moved(b, column, k));
        }
    }
}

INLINE void multiply_strip(const product *p, cursor a, cursor b, int width, local float *sums,
                           int stride)
{
    for (int i = 0; i < p->m * stride; i++)
        sums[i] = 0.0f;
    int whole_width = width / LANES * LANES;
    int whole_depth = p->k / LINES * LINES;
    for (int k = 0; k < whole_depth; k += LINES) {
        float factors[MOST_ROWS * LINES];
        for (int i = 0; i < p->m * LINES; i++)
            factors[i] = load_term(A_LOADER, moved(a, i / LINES, k + i % LINES));
        add_lines(p, factors, moved(b, 0, k), whole_width, sums, stride);
    }
    add_elements(p, a, b, whole_depth, 0, whole_width, sums, stride);
    add_elements(p, a, b, 0, whole_width, width, sums, stride);
}

#endif

INLINE void multiply_tile(const product *p, const matrices *at, int column, int width,
                          local float *sums, int stride)
{
    multiply_strip(p, at->a, moved(at->b, column, 0), width, sums, stride);
    for (int row = 0; row < p->m; row++)
        finish_row(p, at, row, column, width, sums + row * stride);
}

#define MULTIPLY(i)                                                                                \
    multiply_tile(&p, &at, task.column, min(tile_n, (int)p.n - task.column),                       \
                  (local float *)strip_sums, stride)

/* `tile_n` is a multiple of 16, and `strip_sums` has m rows of `stride` floats. */
kernel void matmul_cpu_skinny(PRODUCT_PARAMETERS MEMBER_PARAMETERS, int tile_n, int stride,
                              local float16 *strip_sums)
{
    tile_task task = task_at(&p, get_group_id(0), p.m, tile_n, 1);
    MULTIPLY_TILE(tile_n, strip_sums)
}
