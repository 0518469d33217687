/* What a contest writes to the cache and the log, and tells a watching process. */
#ifndef HN_TRIAL_LOG_H
#define HN_TRIAL_LOG_H

#include "contest.h"

void hn_save_record(hn_contest *contest, const hn_record *record, const char *reason);
void hn_save_winner(hn_contest *contest, const hn_record *winner);
void hn_note_failure(hn_contest *contest, const hn_candidate *candidate, const char *reason);
/* Sets the error to each variant's reason. */
hone_status hn_explain_no_winner(const hn_contest *contest);

/* These three may be called on any thread. Marking is false for a banned candidate. */
bool hn_mark(const hn_contest *contest, const hn_candidate *candidate);
void hn_unmark(const hn_contest *contest, const hn_candidate *candidate);
void hn_notify(const hn_contest *contest, const hn_candidate *candidate, hn_stage stage,
               bool begins);

#endif
