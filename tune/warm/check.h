/* --check-device: a problem for every variant, and the report that a user can attach to a bug. */
#ifndef HN_WARM_CHECK_H
#define HN_WARM_CHECK_H

#include "plan.h"

/* Draws a problem that the variant accepts on this device, or else says in `fault` why not. */
bool warm_draw_for(const hn_operator *op, const hn_variant *variant, const hone_device_info *device,
                   uint64_t seed, hone_problem *problem, hn_fault *fault);

/* For the head of the report. The caller frees it. NULL if out of memory. */
char *warm_describe_device(const hn_session *session);

/* Writes the report, and prints its summary. Returns the status to exit with. */
int warm_write_check(const warm_plan *plan, const char *path);

#endif
