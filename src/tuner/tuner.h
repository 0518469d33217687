/* Tunes a key, and ranks the candidates that may serve it. Thread-safe; the runtime lets one thread
 * tune at a time, but tuning re-enters through the resolver for operator steps. */
#ifndef HN_TUNER_H
#define HN_TUNER_H

#include "base/log.h"
#include "builder.h"
#include "problem/key.h"

typedef struct hn_tuner hn_tuner;

/* It borrows all of these. */
hone_status hn_tuner_create(const hn_device *device, struct hn_store *store, hn_builder *builder,
                            hn_log *log, uint32_t seed, hn_tuner **tuner);
void hn_tuner_destroy(hn_tuner *tuner);
uint64_t hn_tuner_trials(const hn_tuner *tuner);

enum { HN_MAX_RANKED = 48 };

typedef struct hn_ranked {
    hn_candidate candidate;
    double median_us; /* 0 unless it was measured for this key */
} hn_ranked;

/* Candidates that passed the check and that this process recognises, best first, with the best of
 * every variant among them. The first that accepts a problem serves it. */
typedef struct hn_ranking {
    int count;
    hone_effort effort; /* of the best finished search that is still current; 0 if there is none,
                           or if a new variant or driver has reopened it */
    bool background;    /* that search ran under load */
    hn_ranked entries[HN_MAX_RANKED];
} hn_ranking;

/* The key's own results, on this driver or an older one. It measures nothing. */
void hn_rank_exact(hn_tuner *tuner, const hone_problem *problem, const hn_key *key,
                   hn_ranking *ranking);
/* For a miss: the winners of the nearest buckets that accept the problem, or else a winner from a
 * device of the same architecture, checked once here. No library variants, and no timing. */
void hn_rank_nearest(hn_tuner *tuner, const hone_problem *problem, const hn_key *key,
                     const hn_resolver *resolver, hn_ranking *ranking);

typedef struct hn_tune_request {
    const hone_problem *problem;
    const hn_key *key;
    hone_effort effort;
    double budget_seconds; /* 0: the effort's */
    bool background;
    bool force;
    const hn_variant *only_variant;
    hn_resolver resolver;
    /* Called between trials and while waiting for another process. It may block; that time is not
     * counted. Returning false gives HONE_ERROR_CANCELLED. */
    hone_progress_function progress;
    void *progress_user;
} hn_tune_request;

/* Searches, or resumes, and stores the trials. Gives the key's ranking afterwards.
 * HONE_ERROR_MEMORY: private buffers do not fit, and nothing was stored.
 * HONE_ERROR_NO_CANDIDATE: nothing passed, and the message has the reasons. */
hone_status hn_tune(hn_tuner *tuner, const hn_tune_request *request, hn_ranking *ranking);

#endif
