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

kernel void elementwise_rows(TERM_PARAMETERS, long elements, long span, walk path)
{
    terms views = TERM_ARGUMENTS;
    position4 step = row_step(&path);
    position row = get_global_id(0) * span;
    position left = min((position)span, elements - row);
    position column = peel(&row, path.axes[0].extent);
    while (left > 0) {
        position count = min(left, path.axes[0].extent.value - column);
        finish_row(views, walk_offsets(&path, 1, path.rank, row) + column * step, step, count);
        left -= count;
        column = 0;
        row++;
    }
}
