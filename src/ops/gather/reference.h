/* The operands of gather and scatter, and their right answers. */
#ifndef HN_GATHER_REFERENCE_H
#define HN_GATHER_REFERENCE_H

#include "ops/common/formats.h"
#include "problem/builtin.h"

enum { X, ROWS, Y };
enum { FORMAT };

/* An operator's `user` points to the operand that `rows` indexes: the table. */
static inline int hn_table_operand(const void *user)
{
    return *(const int *)user;
}

static inline hone_format hn_gather_format(const hone_problem *problem)
{
    bool gathers = hn_table_operand(hn_operator_user(problem)) == X;
    return gathers ? (hone_format)hone_attr_int(problem, FORMAT) : HONE_FORMAT_NONE;
}

bool hn_gather_reference(void *user, const hone_problem *problem, hone_data *data);
bool hn_scatter_reference(void *user, const hone_problem *problem, hone_data *data);
void hn_gather_generate(void *user, const hone_problem *problem, hone_data *data, uint64_t seed);
void hn_gather_example(void *user, hone_problem *problem, uint64_t seed);

#endif
