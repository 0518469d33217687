/* One search for one key's winner. contest.c runs it. Each of these does a part, and uses only
 * those above it:
 *
 *     entrants.h     the competing variants, as the search's points
 *     records.h      what is known of each candidate
 *     budget.h       the clock, progress, and the claim on the key
 *     trial_log.h    all that goes to the cache and the log
 *     seeding.h      where the search starts
 *     build_queue.h  building several candidates at once
 *     trial.h        timing, checking and examining one
 *     schedule.h     what to do next
 *     finals.h       choosing among the fastest
 */
#ifndef HN_CONTEST_H
#define HN_CONTEST_H

#include "search/search.h"
#include "state.h"

enum { HN_REASON_BYTES = 1536 };

/* What is known of a candidate on this very problem. */
typedef struct hn_record {
    hn_candidate candidate;
    hone_trial_status status;
    double median_us; /* 0 if it was not timed */
    int samples;
    bool is_examined;          /* it has passed the whole gate, as a winner must */
    hn_executable *executable; /* owned; only the fastest few keep theirs */
} hn_record;

/* The variants that compete, as the search sees them. */
typedef struct hn_entrants {
    size_t count;
    const hn_variant *variants[HN_MAX_VARIANTS];
    hn_space spaces[HN_MAX_VARIANTS];
    hn_candidate defaults[HN_MAX_VARIANTS]; /* a baseline's space holds only this */
} hn_entrants;

typedef struct hn_contest {
    hn_tuner *tuner;
    const hn_tune_request *request;
    hn_trial_backend *backend;
    char *problem_text;
    hone_work work;

    hn_entrants entrants;
    hn_search *search;
    hn_candidate default_candidate; /* of no variant if there is none */
    hn_candidate incumbent;         /* what serves now, and so wins a near tie */

    hn_record *records;
    size_t record_count;
    size_t record_capacity;
    size_t trials;
    bool lacked_memory; /* some run did */
    bool is_cut_short;
    char failures[HN_MAX_VARIANTS][HN_REASON_BYTES]; /* each variant's first */

    double budget;
    double uncounted; /* seconds in callbacks, and in tuning other keys */
    double claimed_at;
    double prepare_seconds;
    double check_seconds;
    size_t checks;
    double sample_overhead;    /* seconds that a timed run costs beyond its own time */
    double first_run_overhead; /* the most that a first run, which may compile, has cost so */
} hn_contest;

/* `stored` is what the cache has on the key, or NULL. The caller holds the claim. */
hone_status hn_run_contest(hn_tuner *tuner, const hn_tune_request *request, const hn_entry *stored,
                           double *seconds);

#endif
