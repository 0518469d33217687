#include "build_queue.h"

#include "budget.h"
#include "records.h"
#include "trial_log.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { FIRST_WAVE = 4 };

typedef struct step_tuning {
    hn_contest *contest;
    const hn_candidate *candidate;
} step_tuning;

/* A step is tuned under its own key, with its own budget, and answers for its own faults. */
static hone_status resolve_step(void *user, const hone_problem *problem, hn_executable *executable)
{
    const step_tuning *outer = user;
    hn_contest *contest = outer->contest;
    const hn_resolver *resolver = &contest->request->resolver;
    const double before = contest->backend->now(contest->backend);
    hn_notify(contest, outer->candidate, HN_STAGE_BUILD, false);
    hn_unmark(contest, outer->candidate);
    const hone_status status = resolver->resolve(resolver->user, problem, executable);
    hn_notify(contest, outer->candidate, HN_STAGE_BUILD, true);
    contest->uncounted += contest->backend->now(contest->backend) - before;
    return status;
}

static void build(hn_contest *contest, bool on_own_thread, hn_build_result *result)
{
    const hn_prebuilder *helper = &contest->tuner->prebuilder;
    step_tuning outer = {contest, &result->candidate};
    const hn_resolver resolver = {resolve_step, &outer};
    hn_executable *executable = calloc(1, sizeof *executable);
    result->status = HONE_ERROR_MEMORY;
    if (executable) {
        hn_notify(contest, &result->candidate, HN_STAGE_BUILD, true);
        if (on_own_thread && helper->prebuild)
            helper->prebuild(helper->user, contest->request->problem, &result->candidate);
        result->status =
            contest->backend->build(contest->backend, &result->candidate, &resolver, executable);
        hn_notify(contest, &result->candidate, HN_STAGE_BUILD, false);
    }
    if (result->status == HONE_OK) {
        result->executable = executable;
        return;
    }
    (void)snprintf(result->reason, sizeof result->reason, "%s",
                   executable ? hone_last_error() : "out of host memory");
    result->group_limit = executable ? executable->nodes[0].candidate.group_limit : 0;
    free(executable);
}

void hn_build_here(hn_contest *contest, const hn_candidate *candidate, hn_build_result *result)
{
    *result = (hn_build_result){.candidate = *candidate};
    build(contest, false, result);
}

void hn_discard_build(hn_contest *contest, const hn_build_result *result)
{
    hn_record unwanted = {.executable = result->executable};
    hn_drop_executable(contest, &unwanted);
}

static void run_job(void *argument)
{
    hn_build_job *job = argument;
    hn_build_queue *builds = job->owner;
    hn_contest *contest = builds->contest;
    const double uncounted_before = job->has_thread ? 0 : contest->uncounted;

    job->result.banned = !hn_mark(contest, &job->result.candidate);
    if (!job->result.banned) {
        build(contest, job->has_thread, &job->result);
        hn_unmark(contest, &job->result.candidate);
    }
    if (!job->has_thread)
        job->ordered_at += contest->uncounted - uncounted_before;

    hn_mutex_lock(&builds->lock);
    const double now = contest->backend->now(contest->backend);
    builds->latency_seconds += now - job->ordered_at;
    builds->longest_seconds = fmax(builds->longest_seconds, now - job->ordered_at);
    builds->busy_seconds += now - fmax(job->ordered_at, builds->last_finished_at);
    builds->last_finished_at = now;
    builds->finished++;
    builds->running--;
    job->state = HN_JOB_DONE;
    hn_condition_broadcast(&builds->one_done);
    hn_mutex_unlock(&builds->lock);
}

void hn_build_queue_init(hn_build_queue *builds, hn_contest *contest, int threads)
{
    *builds = (hn_build_queue){
        .contest = contest,
        .threads = threads < HN_MAX_BUILD_THREADS ? threads : HN_MAX_BUILD_THREADS,
    };
    hn_mutex_init(&builds->lock);
    hn_condition_init(&builds->one_done);
}

void hn_build_queue_destroy(hn_build_queue *builds)
{
    while (builds->held > 0) {
        hn_build_result result;
        hn_build_queue_take(builds, false, &result);
        hn_discard_build(builds->contest, &result);
    }
    hn_condition_destroy(&builds->one_done);
    hn_mutex_destroy(&builds->lock);
}

bool hn_build_queue_have_room(hn_build_queue *builds)
{
    const size_t taken = builds->tickets - (size_t)builds->held;
    const bool is_parallel = builds->contest->tuner->prebuilder.prebuild != NULL;
    return builds->held < builds->threads &&
           (is_parallel || (size_t)builds->held < FIRST_WAVE + taken);
}

/* The second estimate is the larger where the driver makes builds queue for one compiler. */
double hn_build_queue_expected_seconds(hn_build_queue *builds)
{
    hn_mutex_lock(&builds->lock);
    const double finished = fmax(1, (double)builds->finished);
    const double side_by_side = builds->latency_seconds / finished;
    const double in_a_queue = builds->busy_seconds / finished * (builds->running + 1);
    hn_mutex_unlock(&builds->lock);
    return fmax(side_by_side, in_a_queue);
}

double hn_build_queue_longest_seconds(hn_build_queue *builds)
{
    hn_trial_backend *backend = builds->contest->backend;
    hn_mutex_lock(&builds->lock);
    double longest = builds->longest_seconds;
    for (int i = 0; i < HN_MAX_BUILD_THREADS; i++) {
        if (builds->jobs[i].state == HN_JOB_RUNNING)
            longest = fmax(longest, backend->now(backend) - builds->jobs[i].ordered_at);
    }
    hn_mutex_unlock(&builds->lock);
    return longest;
}

double hn_build_queue_pace_seconds(hn_build_queue *builds)
{
    hn_mutex_lock(&builds->lock);
    const double pace = builds->busy_seconds / fmax(1, (double)builds->finished);
    hn_mutex_unlock(&builds->lock);
    return pace;
}

int hn_build_queue_running(hn_build_queue *builds)
{
    hn_mutex_lock(&builds->lock);
    const int running = builds->running;
    hn_mutex_unlock(&builds->lock);
    return running;
}

void hn_build_queue_wait_for_all(hn_build_queue *builds)
{
    hn_mutex_lock(&builds->lock);
    while (builds->running > 0)
        hn_condition_wait(&builds->one_done, &builds->lock);
    hn_mutex_unlock(&builds->lock);
}

static bool has_operator_steps(const hn_contest *contest, const hn_candidate *candidate)
{
    hone_recipe recipe;
    return hn_describe(candidate, contest->request->problem, &contest->tuner->device->info,
                       &recipe) &&
           hn_recipe_has(&recipe, HN_STEP_OPERATOR);
}

static hn_build_job *open_job(hn_build_queue *builds, const hn_candidate *candidate)
{
    hn_trial_backend *backend = builds->contest->backend;
    hn_mutex_lock(&builds->lock);
    hn_build_job *job = builds->jobs;
    while (job->state != HN_JOB_EMPTY)
        job++;
    *job = (hn_build_job){.owner = builds,
                          .state = HN_JOB_RUNNING,
                          .ticket = builds->tickets++,
                          .ordered_at = backend->now(backend),
                          .result.candidate = *candidate};
    builds->running++;
    builds->held++;
    hn_mutex_unlock(&builds->lock);
    return job;
}

void hn_build_queue_order(hn_build_queue *builds, const hn_candidate *candidate)
{
    /* Building an operator step may tune it, which needs this thread and a quiet device. */
    const bool may_tune = has_operator_steps(builds->contest, candidate);
    if (may_tune)
        hn_build_queue_wait_for_all(builds);

    hn_build_job *job = open_job(builds, candidate);
    job->has_thread = builds->threads > 1 && !may_tune;
    if (job->has_thread && hn_thread_start(&job->thread, run_job, job))
        return;
    job->has_thread = false;
    run_job(job);
}

static hn_build_job *earliest_done(hn_build_queue *builds, bool in_order)
{
    hn_build_job *earliest = NULL;
    for (int i = 0; i < HN_MAX_BUILD_THREADS; i++) {
        hn_build_job *job = &builds->jobs[i];
        const bool counts = in_order ? job->state != HN_JOB_EMPTY : job->state == HN_JOB_DONE;
        if (counts && (!earliest || job->ticket < earliest->ticket))
            earliest = job;
    }
    return earliest && earliest->state == HN_JOB_DONE ? earliest : NULL;
}

void hn_build_queue_take(hn_build_queue *builds, bool in_order, hn_build_result *result)
{
    hn_mutex_lock(&builds->lock);
    hn_build_job *job = NULL;
    while (!(job = earliest_done(builds, in_order)))
        hn_condition_wait(&builds->one_done, &builds->lock);
    job->state = HN_JOB_EMPTY;
    hn_mutex_unlock(&builds->lock);

    if (job->has_thread)
        hn_thread_join(&job->thread);
    *result = job->result;
    builds->held--;
}
