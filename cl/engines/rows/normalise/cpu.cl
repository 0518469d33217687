/* Normalises each line by a formula of summary.cl, for CPUs.
 *
 * A work-item is a group of its own, and owns a run of lines. It passes over them three times while
 * they are in the cache: for the centre, the sum and the results. If IS_ROWS, a vector holds
 * neighbouring elements of one line. Otherwise it holds neighbouring lines, a panel at a time.
 * PANEL acts on the host, and gives the lines in a panel.
 */
#include "engines/rows/normalise/operands.cl"

#define BATCH 4
#define MAX_PANEL 2048
#define MAX_KEPT 32768

typedef LANES_OF(float, VECTOR) lanes;
typedef enum { FOR_CENTRE, FOR_SUM } pass;

#define IS_PEAK(purpose) (IS_SOFTMAX && (purpose) == FOR_CENTRE)

INLINE position4 vector_step(const rows_problem *problem)
{
    position4 step = lane_step(problem, IS_ROWS);
    if (IS_CONTIGUOUS)
        step.xy = 1;
    return step;
}

/* Up to `count` elements. The other lanes are FILLER. */
INLINE floats load_some(const global element *from, long stride, long count)
{
    if (IS_CONTIGUOUS & (count >= VECTOR))
        return load_vector_any(from);
    LANES_OF(ELEMENT, VECTOR) some = {(elements_of(DTYPE, VECTOR))element_constant(FILLER)};
    if (count >= VECTOR) {
#pragma unroll
        for (int lane = 0; lane < VECTOR; lane++)
            some.of[lane] = from[lane * stride];
        return to_floats(DTYPE, VECTOR, some.all);
    }
#pragma unroll 1
    for (int lane = 0; lane < count; lane++)
        some.of[lane] = from[lane * stride];
    return to_floats(DTYPE, VECTOR, some.all);
}

/* The same from `skip` elements past an operand's position, prepared. */
INLINE floats read_some(operands at, long skip, position4 step, long count)
{
    lanes inputs = {load_some(at.x + skip * step.x, step.x, count)};
#ifdef EXPRESSION
    at = advanced(at, (position)skip * step);
    if (count >= VECTOR)
        return prepare(at, step, inputs.all);
#pragma unroll 1
    for (int lane = 0; lane < count; lane++)
        inputs.of[lane] = prepare_one(advanced(at, (position)lane * step), inputs.of[lane]);
#endif
    return inputs.all;
}

/* Weighs and stores up to `count` results. */
INLINE void store_some(operands at, position4 step, long count, floats values)
{
    lanes results = {count >= VECTOR ? weigh(at, step, values) : values};
    if (IS_CONTIGUOUS & (count >= VECTOR)) {
        store_any_as(Y_TYPE, VECTOR, at.y, results.all);
        return;
    }
#pragma unroll 1
    for (int lane = 0; WEIGHS && count < VECTOR && lane < count; lane++)
        results.of[lane] = weigh_one(advanced(at, (position)lane * step), results.of[lane]);
    LANES_OF(element_of(Y_TYPE), VECTOR) some = {from_floats(Y_TYPE, VECTOR, results.all)};
#pragma unroll 1
    for (int lane = 0; lane < min(count, (long)VECTOR); lane++)
        at.y[lane * (long)step.y] = some.of[lane];
}

/* What a pass takes from the first `count` lanes. */
INLINE floats terms(pass purpose, floats x, floats centre, long count)
{
    const int16 numbers = (int16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    floats distance = x - centre;
    if (HAS_MEAN && count < VECTOR)
        distance = numbers < (int)count ? distance : (floats)0;
    return purpose == FOR_CENTRE ? x : IS_SOFTMAX ? decay_lanes(distance) : distance * distance;
}

/* For scalars and vectors. A peak ignores NaN. */
#define COMBINE(purpose, a, b) (IS_PEAK(purpose) ? ((b) > (a) ? (b) : (a)) : (a) + (b))
#define NOTHING(purpose) (floats)(IS_PEAK(purpose) ? NO_CENTRE : 0)

INLINE void add_batch(pass purpose, floats *total, floats *excess, floats batch)
{
    if (IS_PEAK(purpose))
        *total = COMBINE(purpose, *total, batch);
    else
        ADD_COMPENSATED(floats, *total, *excess, batch);
}

#if IS_ROWS
/* Of a row that is short enough, later passes reuse the powers, or elements that were scattered. */
#define KEEPS_POWERS (FORMULA == ROWS_SOFTMAX && IS_SHORT)
#define KEEPS_ELEMENTS (!IS_CONTIGUOUS && IS_SHORT && HAS_CENTRE)

/* A row is one or more pieces, each along the innermost of its axes. */
INLINE long piece_length(const rows_problem *problem)
{
    return ALONG_AXES == 1 ? problem->length : problem->along.axes[0].extent.value;
}

/* Memory would idle while the sum is taken, so that pass fetches y and the next row. */
INLINE float pass_over_row(pass purpose, operands row, long to_next, const rows_problem *problem,
                           float centre, floats *kept)
{
    position4 step = vector_step(problem);
    long length = piece_length(problem);
    lanes totals = {NOTHING(purpose)};
    floats excess = 0;
    for (long first = 0; first < problem->length; first += length) {
        operands piece = advanced(row, element_offsets(problem, first));
        for (long start = 0; start < length; start += 2 * BATCH * VECTOR) {
            floats batch = NOTHING(purpose);
            for (long at = start; at < min(start + 2 * BATCH * VECTOR, length); at += VECTOR) {
                if (purpose == FOR_SUM) {
                    fetch_soon(piece.x + to_next + at * step.x);
                    fetch_soon(piece.y + at * step.y);
                }
                floats values = KEEPS_ELEMENTS && purpose == FOR_SUM
                                    ? kept[(ulong)at / VECTOR]
                                    : read_some(piece, at, step, length - at);
                values = terms(purpose, values, centre, length - at);
                if (purpose == FOR_SUM ? KEEPS_POWERS : KEEPS_ELEMENTS)
                    kept[(ulong)at / VECTOR] = values;
                batch = COMBINE(purpose, batch, values);
            }
            add_batch(purpose, &totals.all, &excess, batch);
        }
    }
#pragma unroll
    for (int lane = VECTOR - 1; lane > 0; lane--)
        totals.of[(lane - 1) / 2] = COMBINE(purpose, totals.of[(lane - 1) / 2], totals.of[lane]);
    return HAS_MEAN && purpose == FOR_CENTRE ? totals.of[0] / problem->count : totals.of[0];
}

INLINE void write_row(operands row, const rows_problem *problem, float centre, float by,
                      const floats *kept)
{
    position4 step = vector_step(problem);
    long length = piece_length(problem);
    for (long first = 0; first < problem->length; first += length) {
        operands to = advanced(row, element_offsets(problem, first));
        for (long at = 0; at < length; at += VECTOR, to = advanced(to, VECTOR * step)) {
            floats values = KEEPS_POWERS || KEEPS_ELEMENTS ? kept[(ulong)at / VECTOR]
                                                           : read_some(to, 0, step, length - at);
            store_some(to, step, length - at,
                       KEEPS_POWERS ? values * by : NORMALISE(decay_lanes, values - centre, by));
        }
    }
}

KERNEL_OF(1)
void normalise_cpu(NORMALISE_PARAMETERS, int run)
{
    floats kept[KEEPS_POWERS || KEEPS_ELEMENTS ? MAX_KEPT / VECTOR : 1];
    operands views = NORMALISE_ARGUMENTS;
    position first = get_group_id(0) * run;
    position last = min((long)first + run, problem.lines);
    for (position line = first; line < last; line++) {
        operands row = advanced(views, line_offsets(&problem, line));
        long to_next = views.x + line_offsets(&problem, min(line + 1, last - 1)).x - row.x;
        float centre = HAS_CENTRE ? pass_over_row(FOR_CENTRE, row, 0, &problem, 0, kept) : 0;
        float sum = pass_over_row(FOR_SUM, row, to_next, &problem, centre, kept);
        write_row(row, &problem, centre, normaliser(sum, &problem), kept);
    }
}
#else
typedef struct {
    operands first;
    uint width;
    floats totals[2][MAX_PANEL / VECTOR]; /* of each pass */
    floats excess[MAX_PANEL / VECTOR];
} panel;

/* Takes in `count` elements of each line. Memory would idle while the sum is taken, so that pass
 * fetches y and the next panel. */
INLINE void add_rows(pass purpose, panel *lines, const rows_problem *problem, long at, int count)
{
    position4 step = vector_step(problem);
    for (uint column = 0; column < lines->width; column += VECTOR) {
        uint vector = column / VECTOR;
        floats batch = NOTHING(purpose);
        for (int i = 0; i < count; i++) {
            operands from =
                advanced(lines->first, element_offsets(problem, at + i) + column * step);
            if (purpose == FOR_SUM) {
                fetch_soon(from.x + lines->width * step.x);
                fetch_soon(from.y);
            }
            floats values = terms(purpose, read_some(from, 0, step, lines->width - column),
                                  lines->totals[FOR_CENTRE][vector], VECTOR);
            batch = COMBINE(purpose, batch, values);
        }
        add_batch(purpose, &lines->totals[purpose][vector], &lines->excess[vector], batch);
    }
}

INLINE void pass_over_panel(pass purpose, panel *lines, const rows_problem *problem)
{
    floats *totals = lines->totals[purpose];
    for (uint vector = 0; vector * VECTOR < lines->width; vector++) {
        totals[vector] = NOTHING(purpose);
        lines->excess[vector] = 0;
    }
    for (long at = 0; (HAS_CENTRE || purpose == FOR_SUM) && at < problem->length; at += BATCH)
        add_rows(purpose, lines, problem, at, min(problem->length - at, (long)BATCH));
    for (uint vector = 0; vector * VECTOR < lines->width; vector++) {
        floats total = IS_SOFTMAX ? totals[vector] : totals[vector] / problem->count;
        totals[vector] = purpose == FOR_CENTRE ? total
                         : IS_LOG              ? log(total)
                         : IS_SOFTMAX          ? 1 / total
                                               : rsqrt(total + problem->eps);
    }
}

INLINE void write_row(const panel *lines, const rows_problem *problem, long at)
{
    position4 step = vector_step(problem);
    operands to = advanced(lines->first, element_offsets(problem, at));
    for (uint column = 0; column < lines->width;
         column += VECTOR, to = advanced(to, VECTOR * step)) {
        floats distance = read_some(to, 0, step, lines->width - column) -
                          lines->totals[FOR_CENTRE][column / VECTOR];
        store_some(to, step, lines->width - column,
                   NORMALISE(decay_lanes, distance, lines->totals[FOR_SUM][column / VECTOR]));
    }
}

/* A panel ends where the innermost of the other axes does. */
KERNEL_OF(1)
void normalise_cpu(NORMALISE_PARAMETERS, int run, int widest)
{
    panel lines;
    operands views = NORMALISE_ARGUMENTS;
    divisor inner = problem.kept.axes[0].extent;
    position first = get_group_id(0) * run;
    position last = min((long)first + run, problem.lines);
    for (; first < last; first += lines.width) {
        position inner_end = (divide(first, inner) + 1) * (position)inner.value;
        lines.first = advanced(views, line_offsets(&problem, first));
        lines.width = min(min(last, inner_end), first + widest) - first;
        pass_over_panel(FOR_CENTRE, &lines, &problem);
        pass_over_panel(FOR_SUM, &lines, &problem);
        for (long at = 0; at < problem.length; at++)
            write_row(&lines, &problem, at);
    }
}
#endif
