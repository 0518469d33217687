/* Tuning on behalf of a lookup, one key at a time. */
#ifndef HN_POLICY_H
#define HN_POLICY_H

#include "internal.h"
#include "memo.h"

/* Tunes on this thread, and updates the memo. */
hone_status hn_tune_memo(const hn_policy *policy, hn_memo *memo, const hone_problem *problem);

#endif
