/* Tunes a key, and ranks the candidates that may serve it. Thread-safe; the runtime lets one thread
 * tune at a time, but tuning re-enters through the resolver for operator steps. */
#ifndef HN_TUNER_H
#define HN_TUNER_H

#include "base/log.h"
#include "problem/key.h"
#include "program_cache.h"
#include "verify/harness.h"

#include <hone/cache.h>

typedef struct hn_tuner hn_tuner;

/* It borrows all of these. */
hone_status hn_tuner_create(const hn_device *device, struct hn_store *store,
                            hn_program_cache *programs, hn_log *log, uint32_t seed,
                            hn_tuner **tuner);
void hn_tuner_destroy(hn_tuner *tuner);
uint64_t hn_tuner_trials(const hn_tuner *tuner);

enum { HN_MAX_RANKED = 48 };

typedef struct hn_ranked {
    hn_candidate candidate;
    double median_us;        /* 0 unless it was measured for this key */
    uint64_t examined_build; /* the program with which it won on this device and driver, or 0 */
    bool is_refitted; /* only the variant counts: it takes its own suggestion for each problem */
} hn_ranked;

/* Candidates that passed the check and that this process recognises, best first, with the best of
 * every variant among them. The first that accepts a problem serves it. */
typedef struct hn_ranking {
    int count;
    hone_effort effort; /* of the best finished search that is still current; 0 if there is none,
                           or if a new variant or driver has reopened it */
    bool background;    /* that search ran under load */
    bool is_cut_short;
    double search_seconds; /* of its budget that this call of hn_tune used; 0 if it did nothing */
    hn_ranked entries[HN_MAX_RANKED];
} hn_ranking;

/* The key's own results, on this driver or an older one. It measures nothing. */
void hn_rank_exact(hn_tuner *tuner, const hone_problem *problem, const hn_key *key,
                   hn_ranking *ranking);
/* True if the key's best result is for a built-in kernel that has changed or gone since. It may lie
 * under another driver, or under the key that the problem had then. */
bool hn_is_stale(hn_tuner *tuner, const hone_problem *problem, const hn_key *key);
/* For a stale key: the earlier release's variant and knobs, if they still exist. */
void hn_rank_stale(hn_tuner *tuner, const hone_problem *problem, const hn_key *key,
                   hn_ranking *ranking);
/* For a miss: the winners of the nearest buckets that accept the problem, or else a winner from a
 * device of the same architecture. No library variants. */
void hn_rank_nearest(hn_tuner *tuner, const hone_problem *problem, const hn_key *key,
                     hn_ranking *ranking);
/* Why a key that looks tuned has no winner here, as a clause; empty if nothing is known. */
hone_short_text hn_explain_miss(hn_tuner *tuner, const hone_problem *problem, const hn_key *key);

/* The check before first use, of the executable's nodes from `first` on. It runs once for each
 * program, device and driver, and after that takes no lock. HONE_ERROR_NO_CANDIDATE if it failed.
 */
hone_status hn_admit(hn_tuner *tuner, const hone_problem *problem, const hn_executable *executable,
                     int first, const hn_resolver *resolver);

/* The set's program, which the tuner keeps. NULL if it could not be linked. */
hn_linked *hn_get_linked(hn_tuner *tuner, const hn_kernel_set *set);
/* Whether the candidate should run in the program's chains. If so, that is built. With no verdict
 * yet and no `may_try`, it should not. */
bool hn_admit_to_chain(hn_tuner *tuner, const hn_chain_trial *trial, bool may_try);
/* A candidate that may be chained, in place of one of the `unfit` variant that may not. If that is
 * NULL, the call's own may be, but has more groups than the device runs at once. The result's
 * variant is NULL if there is none. Without `may_build`, only one that has run here before will do.
 */
hn_candidate hn_find_stand_in(hn_tuner *tuner, const hone_problem *problem, const hn_variant *unfit,
                              bool may_build);

typedef struct hn_tune_request {
    const hone_problem *problem;
    const hn_key *key;
    hone_effort effort;
    double budget_seconds; /* 0: the effort's */
    bool background;
    bool force;   /* measure afresh, and lift bans */
    bool reopen;  /* resume even if the key has had this effort */
    bool resumes; /* a search that was cut short, if this one has more time */
    bool no_wait; /* HONE_ERROR_TIMEOUT if another process is tuning the key */
    const hn_variant *only_variant;
    hn_resolver resolver;
    hn_data_source source;
    hn_turn_keeper keeper; /* told of all work on the device */
    /* Called between trials and while waiting for another process. It may block; that time is not
     * counted. Returning false gives HONE_ERROR_CANCELLED. */
    hone_progress_function progress;
    void *progress_user;
} hn_tune_request;

/* Searches, or resumes, and stores the trials; does nothing if the key has had this effort. Gives
 * the key's ranking afterwards.
 * HONE_ERROR_MEMORY: private buffers do not fit, and nothing was stored.
 * HONE_ERROR_NO_CANDIDATE: nothing passed, and the message has the reasons. */
hone_status hn_tune(hn_tuner *tuner, const hn_tune_request *request, hn_ranking *ranking);

/* In seconds, for one key; INFINITY for exhaustive effort. */
double hn_effort_budget(hone_effort effort, hone_device_kind kind);

typedef enum hn_stage { HN_STAGE_BUILD, HN_STAGE_RUN, HN_STAGE_EXAMINE } hn_stage;

/* Lets another process see which candidates are in the driver's hands, so that it can blame the
 * right one for a crash or a hang. It replaces the cache's marks, and is called on any thread. */
typedef struct hn_watch {
    void (*notify)(void *user, hn_stage stage, bool begins, const hn_key *key,
                   const hone_cache_trial *trial);
    void *user;
} hn_watch;

/* Called on a build thread before its build, so that another process may do the compiling. */
typedef struct hn_prebuilder {
    void (*prebuild)(void *user, const hone_problem *problem, const hn_candidate *candidate);
    void *user;
} hn_prebuilder;

/* Call these while nothing is being tuned. */
void hn_tuner_set_watch(hn_tuner *tuner, hn_watch watch);
void hn_tuner_set_prebuilder(hn_tuner *tuner, hn_prebuilder prebuilder);
/* The most builds at once; 1 builds on the tuning thread, and 0 suits the device. */
void hn_tuner_set_build_threads(hn_tuner *tuner, int threads);

#endif
