/* Builds candidates for a contest, several at once. Only the tuning thread calls these. */
#ifndef HN_BUILDS_H
#define HN_BUILDS_H

#include "contest.h"

#include <pthread.h>

enum { HN_MAX_BUILD_THREADS = 16 };

typedef struct hn_build_job {
    struct hn_builds *owner;
    enum { HN_JOB_EMPTY, HN_JOB_RUNNING, HN_JOB_DONE } state; /* under the owner's lock */
    bool has_thread;
    pthread_t thread;
    size_t ticket;
    double ordered_at;
    hn_build_result result;
} hn_build_job;

typedef struct hn_builds {
    hn_contest *contest;
    int threads;
    int held; /* ordered, and not yet taken */
    size_t tickets;
    hn_build_job jobs[HN_MAX_BUILD_THREADS];

    pthread_mutex_t lock; /* of the rest */
    pthread_cond_t one_done;
    int running;
    size_t finished;
    double last_finished_at;
    double latency_seconds; /* summed over the finished, from order to finish */
    double longest_seconds; /* of those */
    double busy_seconds;    /* while any was running */
} hn_builds;

void hn_builds_init(hn_builds *builds, hn_contest *contest, int threads);
/* Waits for those that are running, and discards all that were not taken. */
void hn_builds_destroy(hn_builds *builds);

/* Few are allowed at first, until it shows whether the driver really builds them side by side. */
bool hn_builds_have_room(hn_builds *builds);
/* How long a build that was ordered now would take to finish. */
double hn_builds_expected_seconds(hn_builds *builds);
/* The most that one has taken, finished or not. Those in a driver's cache hide it from the mean. */
double hn_builds_longest_seconds(hn_builds *builds);
/* How often one finishes. */
double hn_builds_pace_seconds(hn_builds *builds);
int hn_builds_running(hn_builds *builds);

void hn_builds_order(hn_builds *builds, const hn_candidate *candidate);
void hn_builds_wait_for_all(hn_builds *builds);
/* Waits for any one to finish, or, if `in_order`, for the earliest. `held` must not be 0. */
void hn_builds_take(hn_builds *builds, bool in_order, hn_build_result *result);

/* On this thread. The time that it takes to tune an operator step is not counted. */
void hn_build_here(hn_contest *contest, const hn_candidate *candidate, hn_build_result *result);
void hn_discard_build(hn_contest *contest, const hn_build_result *result);

#endif
