/* The attributes of fused_projection, and its right answers. */
#ifndef HN_MATMUL_PROJECTION_H
#define HN_MATMUL_PROJECTION_H

#include "dot.h"

/* Each member has a format. */
enum {
    PROJECT_FORMAT,
    PROJECT_PRECISION = HN_MEMBERS,
    PROJECT_EPILOGUE,
    PROJECT_NORM,
    PROJECT_EPS,
    PROJECT_GATED
};

static inline int hn_projection_count(const hone_problem *problem)
{
    int count = 1;
    while (count < HN_MEMBERS && hone_operand(problem, hn_of_member(count, PROJECT_W)))
        count++;
    return count;
}

static inline bool hn_projection_is_gated(const hone_problem *problem)
{
    return hone_attr_int(problem, PROJECT_GATED) != 0;
}

static inline hone_format hn_projection_format(const hone_problem *problem, int member)
{
    return (hone_format)hone_attr_int(problem, PROJECT_FORMAT + member);
}

bool hn_projection_reference(void *user, const hone_problem *problem, hone_data *data);
void hn_projection_generate(void *user, const hone_problem *problem, hone_data *data,
                            uint64_t seed);
void hn_projection_example(void *user, hone_problem *problem, uint64_t seed);

#endif
