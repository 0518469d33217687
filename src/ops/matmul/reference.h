#ifndef HN_MATMUL_REFERENCE_H
#define HN_MATMUL_REFERENCE_H

#include <hone/extend.h>

bool hn_matmul_reference(void *user, const hone_problem *problem, hone_data *data);
void hn_matmul_example(void *user, hone_problem *problem, uint64_t seed);

#endif
