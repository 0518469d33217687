/* A problem's relatives: the same operator, attributes, types and layouts, at other sizes.
 *
 * Nothing here knows an operator. Axes of equal extent change together, since they often must
 * agree, and the operator's own check throws out a change that makes no sense.
 */
#ifndef HN_RESHAPE_H
#define HN_RESHAPE_H

#include "problem/problem.h"

/* Says which relatives will do. */
typedef struct hn_shape_filter {
    bool (*accepts)(const void *user, const hone_problem *problem);
    const void *user;
} hn_shape_filter;

/* Operations, and a few for each byte: roughly what the reference and the copies cost. */
double hn_problem_size(const hone_problem *problem);

/* Each changes the problem as far as the filter allows. False means not at all. */

/* Halves the longest extents until the size is within the limit. */
bool hn_shrink(hone_problem *problem, double size, const hn_shape_filter *filter);
/* Gives it shorter extents, which end part of the way through a tile. */
bool hn_make_ragged(hone_problem *problem, const hn_shape_filter *filter);
/* Draws each extent from the upper half of its range. */
void hn_make_random(hone_problem *problem, uint64_t *seed, const hn_shape_filter *filter);
/* Rounds its extents up to whole tiles, while the size stays within the limit. */
bool hn_make_round(hone_problem *problem, double size, const hn_shape_filter *filter);

#endif
