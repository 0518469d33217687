/* Where a search starts. */
#ifndef HN_SEEDING_H
#define HN_SEEDING_H

#include "contest.h"

/* Tells the search the stored trials, and queues its starting points. `stored` may be NULL. */
hone_status hn_seed_search(hn_contest *contest, const hn_entry *stored);

#endif
