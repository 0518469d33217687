/* Builds candidates for a contest, several at once. Only the tuning thread calls these. */
#ifndef HN_BUILD_QUEUE_H
#define HN_BUILD_QUEUE_H

#include "contest.h"
#include "os/thread.h"

enum { HN_MAX_BUILD_THREADS = 16 };

typedef struct hn_build_result {
    hn_candidate candidate;
    hone_status status;
    bool banned;
    int32_t group_limit;       /* of its kernels, if that is why it failed */
    hn_executable *executable; /* owned; NULL unless it was built */
    char reason[HN_REASON_BYTES];
} hn_build_result;

typedef struct hn_build_job {
    struct hn_build_queue *owner;
    enum { HN_JOB_EMPTY, HN_JOB_RUNNING, HN_JOB_DONE } state; /* under the owner's lock */
    bool has_thread;
    hn_thread thread;
    size_t ticket;
    double ordered_at;
    hn_build_result result;
} hn_build_job;

typedef struct hn_build_queue {
    hn_contest *contest;
    int threads;
    int held; /* ordered, and not yet taken */
    size_t tickets;
    hn_build_job jobs[HN_MAX_BUILD_THREADS];

    hn_mutex lock; /* of the rest */
    hn_condition one_done;
    int running;
    size_t finished;
    double last_finished_at;
    double latency_seconds; /* summed over the finished, from order to finish */
    double longest_seconds; /* of those */
    double busy_seconds;    /* while any was running */
} hn_build_queue;

void hn_build_queue_init(hn_build_queue *builds, hn_contest *contest, int threads);
/* Waits for those that are running, and discards all that were not taken. */
void hn_build_queue_destroy(hn_build_queue *builds);

/* Few are allowed at first, until it shows whether the driver really builds them side by side. */
bool hn_build_queue_have_room(hn_build_queue *builds);
/* How long a build that was ordered now would take to finish. */
double hn_build_queue_expected_seconds(hn_build_queue *builds);
/* The most that one has taken, finished or not. Those in a driver's cache hide it from the mean. */
double hn_build_queue_longest_seconds(hn_build_queue *builds);
/* How often one finishes. */
double hn_build_queue_pace_seconds(hn_build_queue *builds);
int hn_build_queue_running(hn_build_queue *builds);

void hn_build_queue_order(hn_build_queue *builds, const hn_candidate *candidate);
void hn_build_queue_wait_for_all(hn_build_queue *builds);
/* Waits for any one to finish, or, if `in_order`, for the earliest. `held` must not be 0. */
void hn_build_queue_take(hn_build_queue *builds, bool in_order, hn_build_result *result);

/* On this thread. The time that it takes to tune an operator step is not counted. */
void hn_build_here(hn_contest *contest, const hn_candidate *candidate, hn_build_result *result);
void hn_discard_build(hn_contest *contest, const hn_build_result *result);

#endif
