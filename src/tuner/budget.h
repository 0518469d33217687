/* A contest's clock. */
#ifndef HN_BUDGET_H
#define HN_BUDGET_H

#include "contest.h"

enum { HN_CLAIM_SECONDS = 30 };

double hn_spent(const hn_contest *contest);
/* Renews the claim and reports progress. */
hone_status hn_tick(hn_contest *contest);

#endif
