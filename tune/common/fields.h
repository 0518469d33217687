/* The parts of the workload reader that fill in a case, at one point of its sweep. */
#ifndef HN_COMMON_FIELDS_H
#define HN_COMMON_FIELDS_H

#include "sweep.h"
#include "workload.h"

/* A list of at most HONE_MAX_RANK whole numbers, none below `least`. */
bool hn_read_integers(const hn_sweep *sweep, const cJSON *json, int64_t least, int64_t *values,
                      int32_t *count, hn_fault *fault);

bool hn_read_dtype(const hn_sweep *sweep, const cJSON *json, hone_dtype *dtype, hn_fault *fault);

/* `json` may be NULL. */
bool hn_read_attrs(hn_case *item, const hn_sweep *sweep, const cJSON *json, hn_fault *fault);

/* After the attributes. Infers the outputs, and has the operator check the whole call. */
bool hn_read_tensors(hn_case *item, hone_runtime *runtime, const hn_sweep *sweep, const cJSON *json,
                     hn_fault *fault);

#endif
