/* The operands of quantized_matmul and indexed_matmul, and their right answers. */
#ifndef HN_MATMUL_WEIGHTS_H
#define HN_MATMUL_WEIGHTS_H

#include "dot.h"

/* Only indexed_matmul has experts. Then come y, d and e. */
enum { A, W, EXPERTS };
enum { FORMAT, PRECISION, EPILOGUE };

/* The `user` of both. */
typedef struct hn_weights_operator {
    hn_contraction_operator contraction;
    int y;
} hn_weights_operator;

static inline int hn_weights_y(const hone_problem *problem)
{
    return ((const hn_weights_operator *)hn_operator_user(problem))->y;
}

static inline hone_format hn_weights_format(const hone_problem *problem)
{
    return (hone_format)hone_attr_int(problem, FORMAT);
}

bool hn_weights_reference(void *user, const hone_problem *problem, hone_data *data);
void hn_weights_generate(void *user, const hone_problem *problem, hone_data *data, uint64_t seed);
void hn_quantized_example(void *user, hone_problem *problem, uint64_t seed);
void hn_indexed_example(void *user, hone_problem *problem, uint64_t seed);

#endif
