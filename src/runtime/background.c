#include "policy.h"
#include "runtime.h"

#include "base/error.h"
#include "os/clock.h"

#include <math.h>

static const double SAVE_AFTER_SECONDS = 5;

void hn_background_init(hn_background *background)
{
    hn_condition_init(&background->changed);
    hn_mutex_init(&background->lock);
}

static void lock(hn_background *background)
{
    hn_mutex_lock(&background->lock);
}

static void unlock_and_tell(hn_background *background)
{
    hn_condition_broadcast(&background->changed);
    hn_mutex_unlock(&background->lock);
}

static void wait_until(hn_background *background, double deadline)
{
    hn_condition_wait_until(&background->changed, &background->lock, deadline);
}

static bool must_leave(const hn_background *background)
{
    return background->stopping || background->foreground_tuners > 0;
}

/* This and sit_out_pauses are called with the lock held, and let go of it meanwhile. */
static void save_misses(hone_runtime *runtime)
{
    runtime->background.save_at = 0;
    hn_mutex_unlock(&runtime->background.lock);
    hn_save_misses(runtime, false);
    lock(&runtime->background);
}

static bool is_time_to_save(const hn_background *background)
{
    return background->save_at > 0 && hn_seconds() >= background->save_at;
}

static void wait_for_news(hn_background *background)
{
    wait_until(background, background->save_at > 0 ? background->save_at : INFINITY);
}

/* A pause holds the search where it is; anything else cancels it, to be resumed. */
static void sit_out_pauses(hone_runtime *runtime)
{
    hn_background *background = &runtime->background;
    while (!must_leave(background) && (background->pauses > 0 || is_time_to_save(background))) {
        if (is_time_to_save(background))
            save_misses(runtime);
        else
            wait_for_news(background);
    }
}

static bool may_go_on(void *user, const hone_progress *progress)
{
    hone_runtime *runtime = user;
    lock(&runtime->background);
    sit_out_pauses(runtime);
    bool goes_on = !must_leave(&runtime->background);
    hn_mutex_unlock(&runtime->background.lock);
    return goes_on;
}

static void note_turn(void *user, bool begins)
{
    hone_runtime *runtime = user;
    hn_background *background = &runtime->background;
    lock(background);
    if (begins && background->on_device == 0)
        sit_out_pauses(runtime);
    background->on_device += begins ? 1 : -1;
    unlock_and_tell(background);
}

/* Called with the lock held, and lets go of it meanwhile. */
static void tune_next(hone_runtime *runtime)
{
    hn_background *background = &runtime->background;
    hn_memo *memo = background->queue;
    hn_policy policy = {.runtime = runtime,
                        .resolve = memo->queued_policy.resolve,
                        .mode = HONE_MODE_TUNE,
                        .effort = memo->queued_policy.effort,
                        .budget_seconds = memo->queued_policy.budget_seconds,
                        .progress = may_go_on,
                        .progress_user = runtime,
                        .background = true,
                        .keeper = {note_turn, runtime}};
    background->is_tuning = true;
    hn_mutex_unlock(&background->lock);
    hone_status status = hn_tune_memo(&policy, memo, &memo->problem);
    if (status != HONE_OK && status != HONE_ERROR_CANCELLED)
        hn_log_message(&runtime->log, HONE_LOG_WARNING, "background tuning failed: %s",
                       hone_last_error());
    lock(background);
    background->is_tuning = false;
    if (status != HONE_ERROR_CANCELLED)
        background->queue = memo->next_queued;
    hn_condition_broadcast(&background->changed);
}

static void work(void *argument)
{
    hone_runtime *runtime = argument;
    hn_background *background = &runtime->background;
    lock(background);
    while (!background->stopping) {
        if (is_time_to_save(background))
            save_misses(runtime);
        else if (background->queue && background->pauses == 0 && !must_leave(background))
            tune_next(runtime);
        else
            wait_for_news(background);
    }
    hn_mutex_unlock(&background->lock);
}

/* Called with the lock held. */
static bool start(hone_runtime *runtime)
{
    hn_background *background = &runtime->background;
    if (!background->started)
        background->started = hn_thread_start(&background->thread, work, runtime);
    return background->started;
}

void hn_background_stop(hn_background *background)
{
    lock(background);
    background->stopping = true;
    unlock_and_tell(background);
    if (background->started)
        hn_thread_join(&background->thread);
    hn_condition_destroy(&background->changed);
    hn_mutex_destroy(&background->lock);
}

void hn_background_halt(hn_background *background)
{
    lock(background);
    background->stopping = true;
    hn_condition_broadcast(&background->changed);
    while (background->is_tuning)
        hn_condition_wait(&background->changed, &background->lock);
    hn_mutex_unlock(&background->lock);
}

void hn_note_miss(hone_runtime *runtime, hn_memo *memo)
{
    if (memo->unsaved_misses++ > 0 && memo->problem_text)
        return;
    hn_background *background = &runtime->background;
    lock(background);
    if (!memo->problem_text)
        memo->problem_text = hn_problem_to_json(&memo->problem);
    if (start(runtime) && background->save_at == 0)
        background->save_at = hn_seconds() + SAVE_AFTER_SECONDS;
    unlock_and_tell(background);
}

void hn_queue_key(const hn_policy *policy, hn_memo *memo)
{
    if (memo->queued || atomic_exchange(&memo->queued, true))
        return;
    hone_runtime *runtime = policy->runtime;
    lock(&runtime->background);
    bool started = start(runtime);
    if (started) {
        memo->queued_policy = *policy;
        hn_memo **end = &runtime->background.queue;
        while (*end)
            end = &(*end)->next_queued;
        *end = memo;
    }
    unlock_and_tell(&runtime->background);
    if (!started)
        hn_log_message(&runtime->log, HONE_LOG_WARNING, "no thread could be started to tune %s %s",
                       memo->key.op, memo->key.bucket);
}

static void count_tuner(hn_background *background, int change)
{
    lock(background);
    background->foreground_tuners += change;
    unlock_and_tell(background);
}

hone_status hn_tune_first(const hn_policy *policy, hn_memo *memo, const hone_problem *problem)
{
    if (policy->background)
        return hn_tune_memo(policy, memo, problem);
    count_tuner(&policy->runtime->background, 1);
    hone_status status = hn_tune_memo(policy, memo, problem);
    count_tuner(&policy->runtime->background, -1);
    return status;
}

void hone_background_pause(hone_runtime *runtime)
{
    if (!runtime)
        return;
    hn_background *background = &runtime->background;
    lock(background);
    background->pauses++;
    while (background->on_device && background->pauses > 0)
        hn_condition_wait(&background->changed, &background->lock);
    unlock_and_tell(background);
}

void hone_background_resume(hone_runtime *runtime)
{
    if (!runtime)
        return;
    lock(&runtime->background);
    if (runtime->background.pauses > 0)
        runtime->background.pauses--;
    unlock_and_tell(&runtime->background);
}

hone_status hone_background_wait(hone_runtime *runtime, double seconds)
{
    if (!runtime || isnan(seconds))
        return hn_fail(HONE_ERROR_ARGUMENT,
                       "hone_background_wait: the runtime is NULL, or the time NaN");
    hn_background *background = &runtime->background;
    double deadline = seconds < 0 ? INFINITY : hn_seconds() + seconds;
    lock(background);
    while (background->queue && !background->stopping && hn_seconds() < deadline)
        wait_until(background, deadline);
    bool done = !background->queue;
    bool paused = background->pauses > 0;
    hn_mutex_unlock(&background->lock);
    return done ? HONE_OK
                : hn_fail(HONE_ERROR_TIMEOUT, "background tuning is %s",
                          paused ? "paused" : "not done");
}
