/* Cases that come from elsewhere than a workload file. */
#ifndef HN_WARM_CASES_H
#define HN_WARM_CASES_H

#include "common/workload.h"
#include "private.h"

/* Appends the case of a problem as the cache stores it. */
bool warm_read_problem(hn_workload *workload, hone_runtime *runtime, const char *name,
                       const char *problem, hn_fault *fault);

bool warm_read_built_in(hn_workload *workload, hone_runtime *runtime, const hn_filter *filter,
                        hn_fault *fault);

/* Appends the misses of the runtime's device, the most frequent first. Those that it cannot read,
 * such as a plugin's that is not loaded, are named on standard error and left. With `resumes`,
 * those whose search was cut short follow. */
bool warm_read_misses(hn_workload *workload, hone_runtime *runtime, const char *cache_path,
                      bool resumes, hn_fault *fault);

/* The same for the problems that the cache has tuned on this model of device, whose kernel, bucket
 * or driver has changed since. */
bool warm_read_stale(hn_workload *workload, hone_runtime *runtime, const char *cache_path,
                     hn_fault *fault);

bool warm_case_problem(const hone_runtime *runtime, const hn_case *item, hone_problem *problem,
                       hn_fault *fault);

/* The problem as the cache stores it, and the case's data files. The caller frees it. */
char *warm_problem_text(const hn_case *item, const hone_problem *problem);

#endif
