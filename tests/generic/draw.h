/* Random problems for any operator: its own examples, in random layouts. */
#ifndef HONE_TESTS_DRAW_H
#define HONE_TESTS_DRAW_H

#include "support/personas.h"

/* With `dense`, every operand is row-major or as inferred, and nothing is in place. */
void draw_problem(const hn_operator *op, bool dense, uint64_t *seed, hone_problem *problem);

#endif
