/* The results, on standard output. Both return false when out of memory. */
#ifndef HN_WARM_REPORT_H
#define HN_WARM_REPORT_H

#include "post.h"

bool warm_print_table(const warm_plan *plan, const warm_totals *totals, double seconds);
bool warm_print_json(const warm_plan *plan, const warm_totals *totals, double seconds);

#endif
