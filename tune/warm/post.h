/* A place for one worker, and what its supervisor knows of it. */
#ifndef HN_WARM_POST_H
#define HN_WARM_POST_H

#include "plan.h"
#include "process.h"

enum { WARM_MAX_SUSPECTS = 24 };

typedef struct warm_totals {
    uint64_t trials;
    uint64_t source_builds;
} warm_totals;

/* A candidate that the worker's driver is building or running. */
typedef struct warm_suspect {
    warm_message message;
    double seconds;
} warm_suspect;

typedef struct warm_post {
    const warm_options *options;
    const warm_device *device;
    const char *timing_lock;
    warm_totals *totals; /* of all posts */

    hn_child process;
    warm_totals counted;    /* of this process, and already in the totals */
    warm_task *task;        /* NULL when idle */
    uint64_t trials_before; /* this task */
    double task_seconds;
    double best_us;
    warm_suspect suspects[WARM_MAX_SUSPECTS];
    int suspect_count;
} warm_post;

/* Each of these may leave the post idle, with its task either finished or pending again. */

/* Starts a worker if there is none. */
void warm_post_assign(warm_post *post, warm_task *task);
/* Call it when its process has news. */
void warm_post_listen(warm_post *post);
/* Kills the worker if a candidate has now had too long. */
void warm_post_pass_time(warm_post *post, double seconds);

void warm_post_dismiss(warm_post *post, double grace_seconds);

#endif
