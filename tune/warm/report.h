/* The results, mostly on standard output. All return false when out of memory. */
#ifndef HN_WARM_REPORT_H
#define HN_WARM_REPORT_H

#include "post.h"

/* The cases that were to be tuned. */
bool warm_print_cases(const warm_plan *plan, FILE *stream);
bool warm_print_table(const warm_plan *plan, const warm_totals *totals, double seconds);
bool warm_print_json(const warm_plan *plan, const warm_totals *totals, double seconds);

#endif
