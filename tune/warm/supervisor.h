/* Deals the plan's tasks out to workers until each has a result. */
#ifndef HN_WARM_SUPERVISOR_H
#define HN_WARM_SUPERVISOR_H

#include "post.h"

/* Returns HN_CLI_CONTINUE, or an exit status once the reason is printed. No worker outlives it. */
int warm_supervise(const warm_options *options, warm_plan *plan, warm_totals *totals);

#endif
