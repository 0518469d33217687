/* The reductions' operands and attribute, and their right answers. */
#ifndef HN_REDUCE_REFERENCE_H
#define HN_REDUCE_REFERENCE_H

#include "engines/rows/rows.h"
#include "ops/common/axes.h"

enum { X, Y };
enum { AXIS };

/* A bit for each reduced axis of x. */
uint32_t hn_reduced_axes(const hone_problem *problem);

bool hn_reduce_reference(void *user, const hone_problem *problem, hone_data *data);
void hn_reduce_generate(void *user, const hone_problem *problem, hone_data *data, uint64_t seed);
void hn_reduce_example(void *user, hone_problem *problem, uint64_t seed);

#endif
