/* y[o] = the sum, extreme or position of the extreme of x[o, t] over all t, for CPUs.
 *
 * A work-item is a group of its own, and streams through one unbroken share of the terms for a run
 * of outputs. Where the terms run along memory, a vector holds neighbouring terms. Where the
 * outputs do, it holds neighbouring outputs, and a panel of running results stays in the
 * first-level cache. PANEL and TASKS act on the host, and give the outputs of a work-item and the
 * number of shares.
 */
#define CELLS 1
#include "engines/rows/reduce/bundle.cl"
#include "engines/rows/reduce/split.cl"

#define BATCH 4
#define MAX_PANEL 4096
#define AHEAD 1024 /* elements: the hardware fetches ahead too, but not across pages */

/* Shares are saved as tiles of one output. */
INLINE void deliver(global result *y, const rows_problem *problem, global uint *partials,
                    position output, partial total)
{
    position cell = output * get_num_groups(1) + get_group_id(1);
    if (get_num_groups(1) == 1)
        store_result(y, problem, output, total);
    else
        save_partial(partials, cell, total);
}

#if IS_ROWS
/* Terms `at` to `end`, which are `stride` apart from `from` on. It is 1 unless VECTOR is. */
INLINE void add_line(bundle *vectors, tally *loose, const global element *from, position stride,
                     position at, position end)
{
    for (; at + BATCH * VECTOR <= end; at += BATCH * VECTOR) {
        bundle batch = load_bundle(from, at);
#pragma unroll
        for (int i = 1; i < BATCH; i++)
            extend_bundle(&batch, load_bundle(from + i * VECTOR * stride, at + i * VECTOR));
#pragma unroll
        for (int i = 0; i < BATCH; i++)
            fetch_soon(from + AHEAD + i * VECTOR * stride);
        add_to_bundle(vectors, batch);
        from += BATCH * VECTOR * stride;
    }
    for (; at + VECTOR <= end; at += VECTOR) {
        add_to_bundle(vectors, load_bundle(from, at));
        from += VECTOR * stride;
    }

    partial rest = no_terms();
    for (; at < end; at++)
        rest = extend(rest, term(*from++, at));
    add_to_tally(loose, rest);
}

INLINE partial merge_lanes(const bundle *vectors)
{
    partial lanes[VECTOR];
#pragma unroll
    for (int lane = 0; lane < VECTOR; lane++)
        lanes[lane] = bundle_lane(vectors, lane, lane);
#pragma unroll
    for (int lane = VECTOR - 1; lane > 0; lane--)
        lanes[(lane - 1) / 2] = merge(lanes[(lane - 1) / 2], lanes[lane]);
    return lanes[0];
}

INLINE partial reduce_share(const global element *x, const rows_problem *problem, position begin,
                            position end)
{
    divisor line = problem->along.axes[0].extent;
    position stride = VECTOR > 1 ? 1 : problem->along.axes[0].strides[0];
    bundle vectors = empty_bundle();
    tally loose = empty_tally();
    for (position at = begin; at < end;) {
        position stop =
            ALONG_AXES != 1 ? min(end, (divide(at, line) + 1) * (position)line.value) : end;
        add_line(&vectors, &loose, x + element_offsets(problem, at).x, stride, at, stop);
        at = stop;
    }
    return merge(merge_lanes(&vectors), loose.total);
}

KERNEL_OF(1)
void reduce_cpu(REDUCE_PARAMETERS, long share, int run, SPLIT_PARAMETERS)
{
    position begin = get_group_id(1) * share;
    position end = min((long)begin + share, problem.length);
    position first = get_group_id(0) * run;
    position last = min((long)first + run, problem.lines);
    for (position output = first; output < last; output++) {
        const global element *row = x + x_offset + line_offsets(&problem, output).x;
        partial total = reduce_share(row, &problem, begin, end);
        deliver(y + y_offset, &problem, partials + partials_offset, output, total);
    }
}
#else
/* A ragged panel's last vector overlaps the one before it, or the panel before this one. */
INLINE int vector_column(int vector, int width)
{
    return min(vector * VECTOR, width - VECTOR);
}

INLINE void add_rows(bundle *panel, int width, const global element *x, const rows_problem *problem,
                     position at, const int count, long ahead)
{
    position stride = VECTOR > 1 ? 1 : problem->kept.axes[0].strides[0];
    const global element *rows[BATCH];
#pragma unroll
    for (int i = 0; i < count; i++)
        rows[i] = x + element_offsets(problem, at + i).x;

    for (int vector = 0; vector * VECTOR < width; vector++) {
        long offset = vector_column(vector, width) * (long)stride;
        bundle batch = load_bundle(rows[0] + offset, at);
#pragma unroll
        for (int i = 1; i < count; i++)
            extend_bundle(&batch, load_bundle(rows[i] + offset, at + i));
#pragma unroll
        for (int i = 0; i < count; i++)
            fetch_soon(rows[i] + offset + ahead);
        add_to_bundle(&panel[vector], batch);
    }
}

INLINE void reduce_panel(bundle *panel, int width, const global element *x,
                         const rows_problem *problem, position begin, position end)
{
    for (int vector = 0; vector * VECTOR < width; vector++)
        panel[vector] = empty_bundle();
    long ahead = max(AHEAD / width, BATCH) * problem->along.axes[0].strides[0];
    position at = begin;
    for (; at + BATCH <= end; at += BATCH)
        add_rows(panel, width, x, problem, at, BATCH, ahead);
    for (; at < end; at++)
        add_rows(panel, width, x, problem, at, 1, ahead);
}

/* A panel ends where the innermost kept axis does. */
KERNEL_OF(1)
void reduce_cpu(REDUCE_PARAMETERS, long share, int run, int widest, SPLIT_PARAMETERS)
{
    bundle panel[MAX_PANEL / VECTOR];
    divisor line = problem.kept.axes[0].extent;
    position begin = get_group_id(1) * share;
    position end = min((long)begin + share, problem.length);
    position first = get_group_id(0) * run;
    position last = min((long)first + run, problem.lines);
    while (first < last) {
        position line_start = divide(first, line) * (position)line.value;
        position stop = min(min(last, first + widest), line_start + (position)line.value);
        /* A sliver at the start of a line reads on past its end instead. */
        int width = max(stop, line_start + VECTOR) - first;
        const global element *columns = x + x_offset + line_offsets(&problem, first).x;
        reduce_panel(panel, width, columns, &problem, begin, end);

        for (int column = 0; column < stop - first; column++) {
            int vector = column / VECTOR;
            partial total = bundle_lane(&panel[vector], column - vector_column(vector, width), 0);
            deliver(y + y_offset, &problem, partials + partials_offset, first + column, total);
        }
        first = stop;
    }
}
#endif
