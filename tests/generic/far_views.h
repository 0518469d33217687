/* Views that reach past element 2^31, in buffers that are touched only here and there. */
#ifndef HONE_TESTS_FAR_VIEWS_H
#define HONE_TESTS_FAR_VIEWS_H

#include "support/personas.h"

/* Stretches the outermost stride of a dense problem's operands. False if none would fit. */
bool stretch_problem(const hone_problem *dense, const hone_device_info *device, hone_problem *far);

/* Runs the stretched problem on the dense one's data, and checks it as the dense one. */
void check_far_problem(persona *posing, const hn_candidate *candidate, const hone_problem *dense);

#endif
