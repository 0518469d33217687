/*
 * Builds in parallel on drivers that compile only one program at a time in a process. A scout is
 * another process that builds a candidate first, after which the worker's own build finds it in
 * the driver's disk cache.
 */
#ifndef HN_WARM_SCOUTS_H
#define HN_WARM_SCOUTS_H

#include "options.h"

typedef struct warm_scouts warm_scouts;

/* Routes the runtime's threaded builds through scouts, which start when first needed. NULL where
 * they would not help. */
warm_scouts *warm_hire_scouts(const warm_options *options, hone_runtime *runtime);
/* These accept NULL. */
int warm_scout_count(const warm_scouts *scouts);
void warm_dismiss_scouts(warm_scouts *scouts);

/* In a scout: builds what a worker asks for. A failure is for the worker's own build to report. */
void warm_scout_build(hone_runtime *runtime, const hone_problem *problem, const char *variant,
                      const char *knobs);

#endif
