/* Random problems for any operator that has an example: that, in random layouts. */
#ifndef HN_DRAW_H
#define HN_DRAW_H

#include "problem/problem.h"

/* With `dense`, every operand is row-major or as inferred, and nothing is in place. */
hone_status hn_draw_problem(const hn_operator *op, bool dense, uint64_t *seed,
                            hone_problem *problem);

#endif
