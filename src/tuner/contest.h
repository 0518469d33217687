/* One search for one key's winner. contest.c runs it, and the files named below do its parts. */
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
    hn_executable *executable; /* owned; only the fastest few keep theirs */
} hn_record;

/* The variants that compete, as the search sees them. */
typedef struct hn_field {
    size_t count;
    const hn_variant *variants[HN_MAX_VARIANTS];
    hn_space spaces[HN_MAX_VARIANTS];
    hn_candidate defaults[HN_MAX_VARIANTS]; /* a baseline's space holds only this */
} hn_field;

typedef struct hn_contest {
    hn_tuner *tuner;
    const hn_tune_request *request;
    hn_lab *lab;
    char *problem_text;
    hone_work work;

    hn_field field;
    hn_search *search;
    hn_candidate default_candidate; /* of no variant if there is none */
    hn_candidate incumbent;         /* what serves now, and so wins a near tie */

    hn_record *records;
    size_t record_count;
    size_t record_capacity;
    size_t trials;
    char failures[HN_MAX_VARIANTS][HN_REASON_BYTES]; /* each variant's first */

    double budget;
    double uncounted; /* seconds in callbacks, and in tuning other keys */
    double claimed_at;
    double check_seconds;
    size_t checks;
    double sample_overhead;    /* seconds that a timed run costs beyond its own time */
    double first_run_overhead; /* the most that a first run, which may compile, has cost so */
} hn_contest;

/* ---- contest.c ---- */

/* `stored` is what the cache has on the key, or NULL. The caller holds the claim. */
hone_status hn_run_contest(hn_tuner *tuner, const hn_tune_request *request, const hn_entry *stored,
                           double *seconds);

/* ---- field.c: who competes, and from where ---- */

/* Makes the search, tells it the stored trials, and queues its starting points. */
hone_status hn_field_open(hn_contest *contest, const hn_entry *stored);
hn_candidate hn_field_candidate(const hn_field *field, const hn_point *point);
/* Tells the search a time, INFINITY for a failure. Candidates outside the field are ignored. */
hone_status hn_field_observe(hn_contest *contest, const hn_candidate *candidate, double time);

/* ---- ledger.c: the records, the clock, and all that goes to the cache ---- */

enum { HN_CLAIM_SECONDS = 30 };

double hn_spent(const hn_contest *contest);
/* Renews the claim and reports progress. */
hone_status hn_tick(hn_contest *contest);

/* Adds a copy, and tells the search. It takes the executable, even on failure. */
hone_status hn_add_record(hn_contest *contest, const hn_record *record);
void hn_drop_executable(hn_contest *contest, hn_record *record);
/* The fastest that passed, of one variant or (NULL) of all. NULL if none has. */
const hn_record *hn_leader(const hn_contest *contest, const hn_variant *variant);
bool hn_is_timed(const hn_record *record);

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

/* ---- trial.c: timing and checking one candidate ---- */

typedef struct hn_build_result {
    hn_candidate candidate;
    hone_status status;
    bool banned;
    hn_executable *executable; /* owned; NULL unless it was built */
    char reason[HN_REASON_BYTES];
} hn_build_result;

/* Takes the executable. A failure of the candidate is recorded, and is not an error. */
hone_status hn_run_trial(hn_contest *contest, const hn_build_result *built);
/* These save any failure of the candidate, and change its record's status to say so. */
hone_status hn_time_record(hn_contest *contest, hn_record *record, int count, double *times);
hone_status hn_check_record(hn_contest *contest, hn_record *record);

/* ---- finals.c ---- */

/* How long the finals would take, were they held now. */
double hn_finals_seconds(const hn_contest *contest, double build_seconds);
/* Times the fastest few again, interleaved, and stores the winner. */
hone_status hn_run_finals(hn_contest *contest);

#endif
