/* y[l, i] = exp(x[l, i] - max x[l]) / sum exp(x[l] - max x[l]), or its logarithm, for CPUs.
 *
 * A work-item is a group of its own, and owns a run of lines. It passes over them three times while
 * they are in the cache: for the peak, the sum and the results. If IS_ROWS, a vector holds
 * neighbouring elements of one line. Otherwise it holds neighbouring lines, a panel at a time.
 * PANEL acts on the host, and gives the lines in a panel.
 */
#include "softmax/spread.cl"

#define BATCH 4
#define MAX_PANEL 2048
#define MAX_KEPT 32768

typedef union {
    floats all;
    float of[VECTOR];
} lanes;

typedef PASTE(element, VECTOR) elements;

typedef union {
    elements all;
    element of[VECTOR];
} element_lanes;

/* Keeps `peak` if x is NaN. */
INLINE floats higher(floats peak, floats x)
{
    return x > peak ? x : peak;
}

INLINE floats normalise_lanes(floats x, floats peak, floats by)
{
    return IS_LOG ? (x - peak) - by : decay_lanes(x - peak) * by;
}

INLINE floats gather(const global element *from, long stride)
{
    element_lanes some;
#pragma unroll
    for (int lane = 0; lane < VECTOR; lane++)
        some.of[lane] = from[lane * stride];
    return PASTE(to_float, VECTOR)(some.all);
}

/* Up to `count` elements. The other lanes are -inf. */
INLINE floats load_some(const global element *from, long stride, long count)
{
    if (IS_CONTIGUOUS & (count >= VECTOR))
        return load_vector_any(from);
    if (count >= VECTOR)
        return gather(from, stride);
    element_lanes some = {(elements)element_constant(-INFINITY)};
#pragma unroll 1
    for (int lane = 0; lane < min(count, (long)VECTOR); lane++)
        some.of[lane] = from[lane * stride];
    return PASTE(to_float, VECTOR)(some.all);
}

INLINE void store_some(global element *to, long stride, long count, floats values)
{
    if (IS_CONTIGUOUS & (count >= VECTOR)) {
        store_vector_any(to, values);
        return;
    }
    element_lanes some = {PASTE(from_float, VECTOR)(values)};
#pragma unroll 1
    for (int lane = 0; lane < min(count, (long)VECTOR); lane++)
        to[lane * stride] = some.of[lane];
}

#if IS_ROWS
#define X_STRIDE (IS_CONTIGUOUS ? 1 : problem->x_stride)
#define Y_STRIDE (IS_CONTIGUOUS ? 1 : problem->y_stride)
/* Of a row that is short enough, later passes reuse the powers, or elements that were scattered. */
#define KEEPS_POWERS (IS_LOG ? 0 : IS_SHORT)
#define KEEPS_ELEMENTS (IS_CONTIGUOUS ? 0 : IS_SHORT)

INLINE floats load_row(const global element *x, const softmax_problem *problem, long at)
{
    return load_some(x + at * X_STRIDE, X_STRIDE, problem->length - at);
}

INLINE floats reload_row(const global element *x, const softmax_problem *problem, long at,
                         const floats *kept)
{
    return KEEPS_ELEMENTS ? kept[(ulong)at / VECTOR] : load_row(x, problem, at);
}

INLINE float row_peak(const global element *x, const softmax_problem *problem, floats *kept)
{
    lanes peaks = {(floats)NO_PEAK};
    for (long at = 0; at < problem->length; at += VECTOR) {
        floats values = load_row(x, problem, at);
        if (KEEPS_ELEMENTS)
            kept[(ulong)at / VECTOR] = values;
        peaks.all = higher(peaks.all, values);
    }
    float peak = NO_PEAK;
#pragma unroll
    for (int lane = 0; lane < VECTOR; lane++)
        peak = peaks.of[lane] > peak ? peaks.of[lane] : peak;
    return peak;
}

/* Memory would idle during this pass, so it fetches the next row. */
INLINE float row_sum(const global element *x, const global element *next, global element *y,
                     const softmax_problem *problem, float peak, floats *kept)
{
    lanes sums = {(floats)0};
    floats excess = 0;
    for (long start = 0; start < problem->length; start += 2 * BATCH * VECTOR) {
        long end = min(start + 2 * BATCH * VECTOR, problem->length);
        floats batch = 0;
        for (long at = start; at < end; at += VECTOR) {
            fetch_soon(next + at * X_STRIDE);
            fetch_soon(y + at * Y_STRIDE);
            floats power = decay_lanes(reload_row(x, problem, at, kept) - peak);
            if (KEEPS_POWERS)
                kept[(ulong)at / VECTOR] = power;
            batch += power;
        }
        ADD_COMPENSATED(floats, sums.all, excess, batch);
    }
#pragma unroll
    for (int lane = VECTOR - 1; lane > 0; lane--)
        sums.of[(lane - 1) / 2] += sums.of[lane];
    return sums.of[0];
}

KERNEL_OF(1)
void softmax_cpu(const global element *x, long x_offset, global element *y, long y_offset,
                 softmax_problem whole, int run)
{
    floats kept[KEEPS_POWERS | KEEPS_ELEMENTS ? MAX_KEPT / VECTOR : 1];
    const softmax_problem *problem = &whole;
    position first = get_group_id(0) * run;
    position last = min((long)first + run, problem->lines);
    for (position line = first; line < last; line++) {
        position4 offsets = line_offsets(problem, line);
        const global element *from = x + x_offset + offsets.x;
        const global element *next =
            x + x_offset + line_offsets(problem, min(line + 1, last - 1)).x;
        global element *to = y + y_offset + offsets.y;

        float peak = row_peak(from, problem, kept);
        float by = normaliser(row_sum(from, next, to, problem, peak, kept));
        for (long at = 0; at < problem->length; at += VECTOR) {
            floats results = KEEPS_POWERS
                                 ? kept[(ulong)at / VECTOR] * by
                                 : normalise_lanes(reload_row(from, problem, at, kept), peak, by);
            store_some(to + at * Y_STRIDE, Y_STRIDE, problem->length - at, results);
        }
    }
}
#else
#define X_STRIDE (IS_CONTIGUOUS ? 1 : problem->others.axes[0].strides[0])
#define Y_STRIDE (IS_CONTIGUOUS ? 1 : problem->others.axes[0].strides[1])

typedef struct {
    const global element *x;
    global element *y;
    uint width;
    floats peaks[MAX_PANEL / VECTOR];
    floats sums[MAX_PANEL / VECTOR];
    floats excess[MAX_PANEL / VECTOR];
} panel;

INLINE floats load_panel(const panel *lines, const softmax_problem *problem, long at, uint column)
{
    const global element *from = lines->x + at * problem->x_stride + column * X_STRIDE;
    return load_some(from, X_STRIDE, lines->width - column);
}

/* These take in `count` elements of each line. */
INLINE void raise_peaks(panel *lines, const softmax_problem *problem, long at, const int count)
{
    for (uint column = 0; column < lines->width; column += VECTOR) {
        floats peak = lines->peaks[column / VECTOR];
        for (int i = 0; i < count; i++)
            peak = higher(peak, load_panel(lines, problem, at + i, column));
        lines->peaks[column / VECTOR] = peak;
    }
}

/* Memory would idle during this pass, so it fetches y and the next panel. */
INLINE void sum_rows(panel *lines, const softmax_problem *problem, long at, const int count)
{
    for (uint column = 0; column < lines->width; column += VECTOR) {
        uint vector = column / VECTOR;
        floats batch = 0;
        for (int i = 0; i < count; i++) {
            fetch_soon(lines->x + (at + i) * problem->x_stride +
                       (lines->width + column) * X_STRIDE);
            fetch_soon(lines->y + (at + i) * problem->y_stride + column * Y_STRIDE);
            batch += decay_lanes(load_panel(lines, problem, at + i, column) - lines->peaks[vector]);
        }
        ADD_COMPENSATED(floats, lines->sums[vector], lines->excess[vector], batch);
    }
}

INLINE void write_row(const panel *lines, const softmax_problem *problem, long at)
{
    for (uint column = 0; column < lines->width; column += VECTOR) {
        floats results =
            normalise_lanes(load_panel(lines, problem, at, column), lines->peaks[column / VECTOR],
                            lines->sums[column / VECTOR]);
        store_some(lines->y + at * problem->y_stride + column * Y_STRIDE, Y_STRIDE,
                   lines->width - column, results);
    }
}

INLINE void softmax_panel(panel *lines, const softmax_problem *problem)
{
    for (uint vector = 0; vector * VECTOR < lines->width; vector++) {
        lines->peaks[vector] = NO_PEAK;
        lines->sums[vector] = 0;
        lines->excess[vector] = 0;
    }
    for (long at = 0; at < problem->length; at += BATCH)
        raise_peaks(lines, problem, at, min(problem->length - at, (long)BATCH));
    for (long at = 0; at < problem->length; at += BATCH)
        sum_rows(lines, problem, at, min(problem->length - at, (long)BATCH));
    for (uint vector = 0; vector * VECTOR < lines->width; vector++)
        lines->sums[vector] = IS_LOG ? log(lines->sums[vector]) : 1 / lines->sums[vector];
    for (long at = 0; at < problem->length; at++)
        write_row(lines, problem, at);
}

/* A panel ends where the innermost of the other axes does. */
KERNEL_OF(1)
void softmax_cpu(const global element *x, long x_offset, global element *y, long y_offset,
                 softmax_problem problem, int run, int widest)
{
    panel lines;
    divisor inner = problem.others.axes[0].extent;
    position first = get_group_id(0) * run;
    position last = min((long)first + run, problem.lines);
    for (; first < last; first += lines.width) {
        position4 offsets = line_offsets(&problem, first);
        position inner_end = (divide(first, inner) + 1) * (position)inner.value;
        lines.x = x + x_offset + offsets.x;
        lines.y = y + y_offset + offsets.y;
        lines.width = min(min(last, inner_end), first + widest) - first;
        softmax_panel(&lines, &problem);
    }
}
#endif
