#include "post.h"

#include "os/clock.h"
#include "progress.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_RESTARTS = 64, MAX_IDLE_RESTARTS = 2 };

static const double BUSY_PAUSE_SECONDS = 0.25;
static const double DYING_SECONDS = 5;

/* A run may take this long, plus what its work would take at a crawl. */
static const double RUN_LIMIT_SECONDS = 20;
static const double SLOWEST_WORK_A_SECOND = 1e8;
static const double SLOWEST_TO_FASTEST = 2000;

static void release_task(warm_post *post)
{
    post->task->is_running = false;
    post->task = NULL;
    post->suspect_count = 0;
}

static void fail_task(warm_post *post, const char *reason, const char *detail)
{
    warm_result *result = &post->task->result;
    result->outcome = WARM_FAILED;
    (void)snprintf(result->reason, sizeof result->reason, "%s: %s", reason, detail);
    release_task(post);
}

void warm_post_dismiss(warm_post *post, double grace_seconds)
{
    if (post->process.id != 0)
        (void)hn_child_end(&post->process, grace_seconds);
}

/* A failed send means that the worker has died, which listening will show. */
static void send_order(const warm_post *post)
{
    const warm_task *task = post->task;
    for (size_t i = 0; i < task->ban_count; i++)
        (void)warm_send(post->process.channel, &task->bans[i]);
    warm_message message = {.kind = WARM_SAY_TUNE, .order = task->order};
    WARM_COPY(message.problem, task->problem);
    (void)warm_send(post->process.channel, &message);
}

void warm_post_assign(warm_post *post, warm_task *task)
{
    post->task = task;
    post->task_seconds = 0;
    post->best_us = 0;
    task->is_running = true;
    if (post->process.id == 0) {
        post->counted = (warm_totals){0};
        const int error = warm_start_process(post->options, post->device->index, post->timing_lock,
                                             &post->process);
        if (error) {
            fail_task(post, "cannot start a worker", strerror(error));
            return;
        }
    }
    post->trials_before = post->counted.trials;
    send_order(post);
}

/* Leaves the task for a new worker, unless that has stopped leading anywhere. */
static void retry_task(warm_post *post, bool made_headway, const char *cause)
{
    warm_task *task = post->task;
    task->order.is_retry = true;
    task->idle_restarts = made_headway ? 0 : task->idle_restarts + 1;
    if (task->idle_restarts > MAX_IDLE_RESTARTS)
        fail_task(post, "workers keep failing, with no candidate to blame", cause);
    else if (++task->restarts > MAX_RESTARTS)
        fail_task(post, "too many candidates ended a worker; a rerun goes on from here", cause);
    else
        release_task(post);
}

static void ban(warm_post *post, const warm_suspect *culprit, hone_trial_status status,
                const char *what_it_did)
{
    warm_task *task = post->task;
    warm_message *bans = realloc(task->bans, (task->ban_count + 1) * sizeof *bans);
    if (!bans) {
        fail_task(post, "cannot ban a candidate", strerror(ENOMEM));
        return;
    }
    task->bans = bans;
    warm_message *added = &bans[task->ban_count++];
    *added = culprit->message;
    added->kind = WARM_SAY_BAN;

    warm_trial *trial = &added->trial;
    trial->status = status;
    (void)snprintf(trial->reason, sizeof trial->reason, "%s while %s", what_it_did,
                   trial->stage == HN_STAGE_BUILD ? "building" : "running");
    warm_clear_progress();
    hn_cli_error("%s: %s %s%s%s %s, and will not be tried again", task->name, trial->key.op,
                 trial->variant, *trial->knobs ? " " : "", trial->knobs, trial->reason);
    retry_task(post, true, trial->reason);
}

static void hold_inquest(warm_post *post)
{
    const hn_ending ending = hn_child_end(&post->process, DYING_SECONDS);
    if (!post->task)
        return;
    char cause[96];
    (void)snprintf(cause, sizeof cause, "crashed (%s)", ending.cause);

    if (ending.from_outside || post->suspect_count == 0) {
        retry_task(post, false, cause);
    } else if (post->suspect_count == 1) {
        ban(post, &post->suspects[0], HONE_TRIAL_CRASHED, cause);
    } else {
        /* With one candidate at a time, the next crash will have a single suspect. */
        post->task->order.builds_one_at_a_time = true;
        retry_task(post, true, cause);
    }
}

static void clear_suspect(warm_post *post, const warm_trial *trial)
{
    for (int i = 0; i < post->suspect_count; i++) {
        const warm_trial *held = &post->suspects[i].message.trial;
        if (held->key.id == trial->key.id && strcmp(held->variant, trial->variant) == 0 &&
            strcmp(held->knobs, trial->knobs) == 0) {
            post->suspects[i] = post->suspects[--post->suspect_count];
            return;
        }
    }
}

static void take_result(warm_post *post, const warm_result *result)
{
    if (result->outcome == WARM_BUSY) {
        post->task->not_before = hn_seconds() + BUSY_PAUSE_SECONDS;
        release_task(post);
    } else if (result->outcome == WARM_DEVICE_ERROR) {
        warm_clear_progress();
        hn_cli_error("%s: %s", post->task->name, result->reason);
        warm_post_dismiss(post, 0);
        retry_task(post, post->counted.trials > post->trials_before, result->reason);
    } else {
        /* Each check gets an empty cache, and a driver that no earlier kernel has harmed. */
        if (*post->task->order.variant)
            warm_post_dismiss(post, DYING_SECONDS);
        post->task->result = *result;
        release_task(post);
    }
}

/* Messages from different threads may overtake each other, so counts are never taken back. */
static void count_up(uint64_t *total, uint64_t *counted, uint64_t reported)
{
    if (reported > *counted) {
        *total += reported - *counted;
        *counted = reported;
    }
}

void warm_post_listen(warm_post *post)
{
    warm_message message;
    if (!warm_receive(post->process.channel, &message)) {
        hold_inquest(post);
        return;
    }
    count_up(&post->totals->trials, &post->counted.trials, message.trials);
    count_up(&post->totals->source_builds, &post->counted.source_builds, message.source_builds);

    if (message.kind == WARM_SAY_BEGIN && post->suspect_count < WARM_MAX_SUSPECTS)
        post->suspects[post->suspect_count++] = (warm_suspect){message, 0};
    else if (message.kind == WARM_SAY_END)
        clear_suspect(post, &message.trial);
    else if (message.kind == WARM_SAY_PROGRESS)
        post->best_us = message.progress.best_us;
    else if (message.kind == WARM_SAY_RESULT && post->task)
        take_result(post, &message.result);
}

static double time_limit(const warm_post *post, const warm_trial *trial)
{
    /* An examination is mostly the host's work, and may compile too. */
    if (trial->stage != HN_STAGE_RUN)
        return post->options->build_limit;
    if (post->options->run_limit > 0)
        return post->options->run_limit;
    const double at_a_crawl = (trial->work.operations + trial->work.bytes) / SLOWEST_WORK_A_SECOND;
    const double by_the_leader = SLOWEST_TO_FASTEST * post->best_us * 1e-6;
    return RUN_LIMIT_SECONDS + (post->best_us > 0 ? fmin(at_a_crawl, by_the_leader) : at_a_crawl);
}

static void stop_hung_worker(warm_post *post, const warm_suspect *overdue, double limit)
{
    char cause[64];
    (void)snprintf(cause, sizeof cause, "hung (over %.3g s)", limit);
    warm_post_dismiss(post, 0);
    if (post->suspect_count == 1) {
        ban(post, overdue, HONE_TRIAL_HUNG, cause);
        return;
    }
    /* It may only have been waiting for a lock in the driver that another candidate holds. */
    post->task->order.builds_one_at_a_time = true;
    retry_task(post, true, cause);
}

void warm_post_pass_time(warm_post *post, double seconds)
{
    post->task_seconds += seconds;
    for (int i = 0; i < post->suspect_count; i++) {
        warm_suspect *suspect = &post->suspects[i];
        suspect->seconds += seconds;
        const double limit = time_limit(post, &suspect->message.trial);
        if (suspect->seconds > limit) {
            stop_hung_worker(post, suspect, limit);
            return;
        }
    }
}
