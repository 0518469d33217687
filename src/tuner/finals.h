/* Choosing a contest's winner among its fastest candidates. */
#ifndef HN_FINALS_H
#define HN_FINALS_H

#include "contest.h"

/* How long the finals would take, were they held now. */
double hn_finals_seconds(const hn_contest *contest, double build_seconds);
/* Times the fastest few again, interleaved, and stores the winner. */
hone_status hn_run_finals(hn_contest *contest);

#endif
