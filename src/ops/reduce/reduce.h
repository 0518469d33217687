/* Reductions: what the operators' definitions and their variants share. */
#ifndef HN_REDUCE_H
#define HN_REDUCE_H

#include "../common/axes.h"
#include "../common/sizes.h"

enum { REDUCE_X, REDUCE_Y };
enum { REDUCE_AXIS };

/* As OPERATION in cl/reduce/partial.cl. */
typedef enum hn_reduce_operation {
    REDUCE_SUM,
    REDUCE_MEAN,
    REDUCE_MAX,
    REDUCE_MIN,
    REDUCE_ARGMAX,
    REDUCE_ARGMIN,
    REDUCE_OPERATIONS
} hn_reduce_operation;

/* The `user` of an operator and of its variants points to its entry. */
extern const hn_reduce_operation hn_reduce_operations[REDUCE_OPERATIONS];
#define REDUCE_USER(operation) ((void *)&hn_reduce_operations[operation])

static inline hn_reduce_operation hn_reduce_operation_of(const void *user)
{
    return *(const hn_reduce_operation *)user;
}

static inline bool hn_reduce_is_arg(hn_reduce_operation operation)
{
    return operation == REDUCE_ARGMAX || operation == REDUCE_ARGMIN;
}

static inline bool hn_reduce_adds(hn_reduce_operation operation)
{
    return operation == REDUCE_SUM || operation == REDUCE_MEAN;
}

/* A problem with its axes collapsed. */
typedef struct hn_reduction {
    hn_reduce_operation operation;
    const hone_tensor *x;
    const hone_tensor *y;
    hn_axes kept;
    hn_axes reduced;
    int64_t outputs;
    int64_t terms;    /* of each output */
    int64_t inner;    /* the extent of the axis that runs along memory */
    bool along_terms; /* that axis is reduced */
    bool contiguous;  /* its stride is 1 */
    bool scattered;   /* the terms need more than one stride */
    bool wide;
    int32_t vector; /* elements in the widest aligned load */
} hn_reduction;

/* layout.c. The problem has been checked. */

/* A bit for each reduced axis of x. */
uint32_t hn_reduced_axes(const hone_problem *problem);
void hn_reduction_init(hn_reduction *reduction, const void *user, const hone_problem *problem);
void hn_reduce_bucket(void *user, const hone_problem *problem, hone_bucket *bucket);

/* reference.c */

bool hn_reduce_reference(void *user, const hone_problem *problem, hone_data *data);
void hn_reduce_generate(void *user, const hone_problem *problem, hone_data *data, uint64_t seed);
void hn_reduce_example(void *user, hone_problem *problem, uint64_t seed);

/* variants.c: each operation's list. */

enum { REDUCE_VARIANTS = 5 };
extern const hone_variant *const hn_reduce_variants[REDUCE_OPERATIONS][REDUCE_VARIANTS + 1];

#endif
