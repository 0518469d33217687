/* The competing variants, and their candidates as points of the search. */
#ifndef HN_ENTRANTS_H
#define HN_ENTRANTS_H

#include "contest.h"

/* Enters the variants that the request lets compete, and makes the search. */
hone_status hn_enter_variants(hn_contest *contest);
hn_candidate hn_entrant_at(const hn_entrants *entrants, const hn_point *point);
/* False if the candidate is outside the contest. */
bool hn_entrant_point(const hn_entrants *entrants, const hn_candidate *candidate, hn_point *point);
/* Tells the search a time, INFINITY for a failure. Candidates outside the contest are ignored. */
hone_status hn_observe(hn_contest *contest, const hn_candidate *candidate, double time);
/* Queues a starting point, if it is in the contest. */
hone_status hn_start_at(hn_contest *contest, const hn_candidate *candidate);
/* Queues the stand-in for a candidate whose kernel allows no group that large. */
hone_status hn_start_at_refit(hn_contest *contest, const hn_candidate *smaller);

#endif
