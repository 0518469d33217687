#include "schedule.h"

static const double FREE_SHARE = 0.3; /* of the time, for candidates that need no build */

static bool may_build_more(const hn_schedule *now)
{
    if (now->is_exhausted || now->has_levelled_off)
        return false;
    const double first_runs = now->overlaps ? 0 : now->first_run_seconds * (now->held + 1);
    if (now->seconds_left > now->build_seconds + first_runs)
        return true;
    /* An answer matters more than the budget. */
    return now->held == 0 && !now->has_leader && now->has_starts;
}

/* Free candidates fill the wait for builds, and the time too short for another. */
static bool wants_free_trial(const hn_schedule *now)
{
    const bool one_is_ready = now->held > now->running;
    if (now->found_no_free || one_is_ready || (now->running > 0 && !now->overlaps) ||
        now->seconds_left <= 0)
        return false;
    if (now->has_postponed && may_build_more(now))
        return false;
    if (now->held == 0 && !may_build_more(now) && !now->has_levelled_off)
        return true;
    return now->free_seconds < FREE_SHARE * now->seconds_spent &&
           (now->overlaps || !now->has_starts);
}

hn_action hn_next_action(const hn_schedule *now)
{
    /* Where builds would disturb timings, they go in batches. */
    const bool may_order = now->has_room && may_build_more(now);
    if (may_order && !now->is_looking && (now->overlaps || now->is_ordering))
        return HN_ORDER_BUILD;
    if (wants_free_trial(now))
        return HN_TRY_FREE;
    if (now->held > 0)
        return HN_TRY_BUILT;
    return may_order ? HN_ORDER_BUILD : HN_FINISH;
}
