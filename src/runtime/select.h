/* Chooses what serves a problem, as a policy says. */
#ifndef HN_SELECT_H
#define HN_SELECT_H

#include "internal.h"
#include "memo.h"

typedef struct hn_selection {
    hone_origin origin;
    double median_us;
    hone_recipe recipe;
} hn_selection;

/* Appends the nodes to the executable. A hit allocates nothing and takes no lock. */
hone_status hn_select(const hn_policy *policy, const hone_problem *problem,
                      hn_executable *executable, hn_selection *selection);
/* The same for a named variant. `knobs` may be NULL. */
hone_status hn_select_variant(const hn_policy *policy, const hone_problem *problem,
                              const char *name, const char *knobs, hn_executable *executable,
                              hn_selection *selection);

#endif
