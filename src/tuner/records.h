/* What a contest knows of each candidate. */
#ifndef HN_RECORDS_H
#define HN_RECORDS_H

#include "contest.h"

/* Adds a copy, and tells the search. It takes the executable, even on failure. */
hone_status hn_add_record(hn_contest *contest, const hn_record *record);
void hn_drop_executable(hn_contest *contest, hn_record *record);
/* The fastest that passed, of one variant or (NULL) of all. NULL if none has. */
const hn_record *hn_leader(const hn_contest *contest, const hn_variant *variant);
bool hn_is_timed(const hn_record *record);

#endif
