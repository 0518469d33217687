/* y = a + b c, for CPUs.
 *
 * A work-item owns `span` consecutive elements of y, in memory order, and takes them a row at a
 * time, so that it works out offsets once for each row.
 */
#include "elementwise/terms.cl"

INLINE void finish_row(terms views, position4 start, position4 step, position count)
{
    terms row = {views.y + start.s0, views.a + start.s1, views.b + start.s2, views.c + start.s3};
    position column = 0;
    for (; column + VECTOR <= count; column += VECTOR) {
        position4 at =
            (position4)(column * step.s0, column * step.s1, column * step.s2, column * step.s3);
        put(row.y + at.s0, step.s0, compute_vector(row, at, step));
    }
    for (; column < count; column++)
        finish_element(row, column * step);
}

#define ROWS_AHEAD 8
#define LINE (64 / sizeof(element))
#define LONGEST_FETCHED (16 * LINE)

/* A processor's own prefetching does not follow short rows that lie apart. For each view with such
 * rows this gives the distance to a later one, and else 0. */
INLINE position4 fetch_distances(const walk *path)
{
    position length = path->axes[0].extent.value;
    if (path->rank == 1 || length > LONGEST_FETCHED)
        return 0;
    position4 apart = walk_step(path, 1);
    return (position4)(0, A_ACCESS == UNALIGNED && apart.s1 > length ? apart.s1 : 0,
                       B_ACCESS == UNALIGNED && apart.s2 > length ? apart.s2 : 0,
                       C_ACCESS == UNALIGNED && apart.s3 > length ? apart.s3 : 0) *
           ROWS_AHEAD;
}

INLINE void fetch_row(const global element *row, position distance, position length)
{
    for (position column = 0; distance && column < length; column += LINE)
        fetch_soon(row + distance + column);
}

kernel void elementwise_rows(TERM_PARAMETERS, long elements, long span, walk path)
{
    terms views = TERM_ARGUMENTS;
    position4 step = row_step(&path);
    position4 ahead = fetch_distances(&path);
    position row = get_global_id(0) * span;
    position left = min((position)span, elements - row);
    position column = peel(&row, path.axes[0].extent);
    while (left > 0) {
        position count = min(left, path.axes[0].extent.value - column);
        position4 start = walk_offsets(&path, 1, path.rank, row);
        if (ahead.s1 | ahead.s2 | ahead.s3) {
            fetch_row(views.a + start.s1, ahead.s1, count);
            fetch_row(views.b + start.s2, ahead.s2, count);
            fetch_row(views.c + start.s3, ahead.s3, count);
        }
        finish_row(views, start + column * step, step, count);
        left -= count;
        column = 0;
        row++;
    }
}
