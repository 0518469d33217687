/* y = EXPRESSION, for CPUs.
 *
 * A work-item owns `span` consecutive elements of y, in memory order, and takes them a row at a
 * time, so that it works out offsets once for each row.
 */
#include "engines/map/operands.cl"

#define ROWS_AHEAD 8
#define LINE_BYTES 64
#define MOST_FETCHED_BYTES (16 * LINE_BYTES)

#define ADVANCE(name, NAME, lane) row.name += start.lane;
#define OFFSET_IN_ROW(name, NAME, lane) at.lane = column * step.lane;
INLINE void finish_row(operands row, positions start, positions step, position count)
{
    ADVANCE(y, Y, s0)
    FOR_INPUTS(ADVANCE)
    position column = 0;
    for (; column + VECTOR <= count; column += VECTOR) {
        /* Lane by lane, so that the compiler sees the constant strides. */
        positions at = 0;
        OFFSET_IN_ROW(y, Y, s0)
        FOR_INPUTS(OFFSET_IN_ROW)
        put(row.y + at.s0, step.s0, compute_vector(row, at, step));
    }
    for (; column < count; column++)
        finish_element(row, column * step);
}

/* A processor's own prefetching does not follow short rows that lie apart. */
INLINE void fetch_later_row(const global void *row, position bytes, position apart)
{
    if (bytes > MOST_FETCHED_BYTES || apart <= bytes)
        return;
    for (position at = 0; at < bytes; at += LINE_BYTES)
        fetch_soon((const global char *)row + ROWS_AHEAD * apart + at);
}

#define FETCH_LATER_ROW(name, NAME, lane)                                                          \
    if (NAME##_ACCESS == ACCESS_UNALIGNED)                                                         \
        fetch_later_row(views.name + start.lane, length * sizeof *name, down.lane * sizeof *name);

kernel void map_rows(MAP_PARAMETERS, long elements, long span, walk path)
{
    operands views = MAP_ARGUMENTS;
    positions step = row_step(&path);
    positions down = walk_step(&path, 1);
    position length = path.axes[0].extent.value;
    position row = get_global_id(0) * span;
    position left = min((position)span, elements - row);
    position column = peel(&row, path.axes[0].extent);
    while (left > 0) {
        position count = min(left, length - column);
        positions start = walk_offsets(&path, 1, path.rank, row);
        FOR_INPUTS(FETCH_LATER_ROW)
        finish_row(views, start + column * step, step, count);
        left -= count;
        column = 0;
        row++;
    }
}
