/* matmul's operands and attributes, and its right answers. */
#ifndef HN_MATMUL_REFERENCE_H
#define HN_MATMUL_REFERENCE_H

#include "engines/contraction/contraction.h"

enum { A, B, C, Y, D, E };
enum { ALPHA, BETA, PRECISION, EPILOGUE };

bool hn_matmul_reference(void *user, const hone_problem *problem, hone_data *data);
void hn_matmul_example(void *user, hone_problem *problem, uint64_t seed);

#endif
