/* Timing, checking and examining one candidate. */
#ifndef HN_TRIAL_H
#define HN_TRIAL_H

#include "build_queue.h"

/* Takes the executable. A failure of the candidate is recorded, and is not an error. */
hone_status hn_run_trial(hn_contest *contest, const hn_build_result *built);
/* These save any failure of the candidate, and change its record's status to say so. */
hone_status hn_time_record(hn_contest *contest, hn_record *record, int count, double *times);
hone_status hn_check_record(hn_contest *contest, hn_record *record);
/* For a record that has passed its check. */
hone_status hn_examine_record(hn_contest *contest, hn_record *record);

#endif
