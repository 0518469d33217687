/* A problem's inputs in host memory. extend.h has the functions that read and write them. */
#ifndef HN_DATA_H
#define HN_DATA_H

#include "problem/problem.h"

/* Each operand lies between two bands of this many poisoned bytes, at least. */
enum { HN_GUARD_BYTES = 4096 };

/* Seeded random inputs, changed by the operator's generator. Gaps in a view are poisoned. */
hone_status hn_data_create(const hone_problem *problem, uint64_t seed, hone_data **data);
/* With no band before the operands, so that an offset of 0 stays 0. */
hone_status hn_data_create_unoffset(const hone_problem *problem, uint64_t seed, hone_data **data);
void hn_data_destroy(hone_data *data);

/* The problem, with each offset moved to just past the guard band, keeping its alignment. */
const hone_problem *hn_data_problem(const hone_data *data);

typedef enum hn_hardship {
    HN_ORDINARY,
    HN_LARGE,
    HN_NEGATIVE, /* and large */
    HN_POSITIVE, /* and close together, compared with their size */
    HN_INFINITIES,
    HN_NANS,
    HN_HARDSHIPS
} hn_hardship;

/* Changes the inputs whose operands allow it. */
void hn_data_harden(hone_data *data, hn_hardship hardship);
/* Surrounds the inputs with huge numbers of this sign, in place of NaN, which `fmax` passes over.
 */
void hn_data_surround(hone_data *data, int sign);
/* Scales how much of a large output the reference computes. */
void hn_data_set_effort(hone_data *data, double share);

/* For tests: checks every output element, however long the reference takes. */
void hn_data_check_whole(hone_data *data);

/* Puts the user's own data in a trial's inputs. */
typedef struct hn_data_source {
    hone_status (*fill)(void *user, hone_data *data); /* may be NULL */
    void *user;
} hn_data_source;

/* Sets a whole input from its elements in row-major order. */
void hn_data_set(hone_data *data, int operand, const void *elements, hone_dtype dtype);
/* The same from a view of host memory, of the input's shape. */
void hn_data_set_view(hone_data *data, int operand, const void *memory, const hone_tensor *view);
/* HONE_ERROR_ARGUMENT if an input with HONE_OPERAND_REAL_DATA has not been set. */
hone_status hn_data_is_complete(const hone_data *data);
/* Gives all of an operand's elements in row-major order, converted to `dtype`. An output's are
 * those that hn_harness_verify last read; an input's are as they were before any run, even in
 * place. */
void hn_data_get(const hone_data *data, int operand, void *elements, hone_dtype dtype);

#endif
