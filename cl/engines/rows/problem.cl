/* Where the rows engine's lines and their elements lie, as offsets in x, y, weight and bias.
 *
 * KEPT_AXES and ALONG_AXES are the ranks of the two walks, or 0 to read them from the problem.
 */
#include "lib/group.cl"
#include "lib/index.cl"

#include "engines/rows/problem.h"

typedef hn_rows_problem rows_problem;

INLINE position4 line_offsets(const rows_problem *problem, position line)
{
    return walk_offsets(&problem->kept, 0, KEPT_AXES ? KEPT_AXES : problem->kept.rank, line);
}

/* From the line's start. */
INLINE position4 element_offsets(const rows_problem *problem, position at)
{
    return walk_offsets(&problem->along, 0, ALONG_AXES ? ALONG_AXES : problem->along.rank, at);
}
