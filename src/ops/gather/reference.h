/* The operands of gather and scatter, and their right answers. */
#ifndef HN_GATHER_REFERENCE_H
#define HN_GATHER_REFERENCE_H

#include <hone/extend.h>

enum { X, ROWS, Y };

/* An operator's `user` points to the operand that `rows` indexes: the table. */
static inline int hn_table_operand(const void *user)
{
    return *(const int *)user;
}

bool hn_gather_reference(void *user, const hone_problem *problem, hone_data *data);
bool hn_scatter_reference(void *user, const hone_problem *problem, hone_data *data);
void hn_gather_generate(void *user, const hone_problem *problem, hone_data *data, uint64_t seed);
void hn_gather_example(void *user, hone_problem *problem, uint64_t seed);

#endif
