/* A problem's inputs in host memory. extend.h has the functions that read and write them. */
#ifndef HN_DATA_H
#define HN_DATA_H

#include "problem/problem.h"

/* Each operand lies between two bands of this many poisoned bytes, at least. */
enum { HN_GUARD_BYTES = 4096 };

/* Seeded random inputs, changed by the operator's generator. Gaps in a view are poisoned. */
hone_status hn_data_create(const hone_problem *problem, uint64_t seed, hone_data **data);
void hn_data_destroy(hone_data *data);

/* The problem, with each offset moved to just past the guard band, keeping its alignment. */
const hone_problem *hn_data_problem(const hone_data *data);

/* For tests: checks every output element, however long the reference takes. */
void hn_data_check_whole(hone_data *data);

/* Sets a whole input from its elements in row-major order. */
void hn_data_set(hone_data *data, int operand, const void *elements, hone_dtype dtype);
/* Gives all of an operand's elements in row-major order, converted to `dtype`. An output's are
 * those that hn_harness_verify last read; an input's are as they were before any run, even in
 * place. */
void hn_data_get(const hone_data *data, int operand, void *elements, hone_dtype dtype);

#endif
