/* Chooses what serves a problem, as a policy says. */
#ifndef HN_LOOKUP_H
#define HN_LOOKUP_H

#include "internal.h"
#include "memo.h"

typedef struct hn_choice {
    hone_origin origin;
    double median_us;
    hone_recipe recipe;
} hn_choice;

/* Appends the nodes to the executable. A hit allocates nothing and takes no lock. */
hone_status hn_lookup(const hn_policy *policy, const hone_problem *problem,
                      hn_executable *executable, hn_choice *choice);
/* The same for a named variant. `knobs` may be NULL. */
hone_status hn_lookup_variant(const hn_policy *policy, const hone_problem *problem,
                              const char *name, const char *knobs, hn_executable *executable,
                              hn_choice *choice);

/* Tunes on this thread, and updates the memo. */
hone_status hn_tune_memo(const hn_policy *policy, hn_memo *memo, const hone_problem *problem);

#endif
