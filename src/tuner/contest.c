#include "base/error.h"
#include "builds.h"
#include "search/statistics.h"

#include <math.h>
#include <sched.h>
#include <stdlib.h>

enum { GPU_BUILD_THREADS = 8, CPU_BUILD_THREADS = 4, SERIAL_BYTES = 128 << 10 };

/* A search ends early after so many builds in a row that bring no clear gain. */
enum { QUICK_PATIENCE = 64, NORMAL_PATIENCE = 320 };

static const double FREE_SHARE = 0.3;     /* of the time, for candidates that need no build */
static const double CLOSING_SHARE = 0.04; /* of the budget, for storing the winner and tidying up */
static const double BUILD_MARGIN = 1.5;   /* a build cannot be stopped, and may be a long one */
static const double BASELINE_COST = 100;  /* its trial's likely length, in runs of the leader */

typedef struct heats {
    hn_contest *contest;
    hn_builds builds;
    bool overlaps; /* builds go on during timings, as they may where the device is not the host */
    bool exhausted;
    hn_candidate postponed; /* chosen as free, but in need of a build; of no variant if none is */
    double free_seconds;
    double time_to_beat;
    int builds_without_gain;
} heats;

static int build_threads(const hn_contest *contest)
{
    const hn_tuner *tuner = contest->tuner;
    if (tuner->build_threads > 0)
        return tuner->build_threads;
    cpu_set_t cores;
    if (contest->request->background || sched_getaffinity(0, sizeof cores, &cores) != 0)
        return 1;
    /* Its driver compiles one program at a time: a second thread only keeps that busy. */
    if (tuner->device->info.nvidia_sm > 0)
        return 2;
    const bool is_cpu = tuner->device->info.kind == HONE_DEVICE_CPU;
    const int most = is_cpu ? CPU_BUILD_THREADS : GPU_BUILD_THREADS;
    return CPU_COUNT(&cores) < most ? CPU_COUNT(&cores) : most;
}

/* Before the finals must begin. */
static double seconds_left(heats *run)
{
    const hn_contest *contest = run->contest;
    if (isinf(contest->budget))
        return INFINITY;
    const double a_build = hn_builds_pace_seconds(&run->builds);
    /* PoCL compiles again when it is asked for the winner's binary. */
    const double keeping = run->overlaps ? 0 : a_build + contest->first_run_overhead;
    const double closing = CLOSING_SHARE * contest->budget + keeping;
    return contest->budget - hn_finals_seconds(contest, a_build) - closing - hn_spent(contest);
}

static void note_gain(heats *run)
{
    const hn_record *leader = hn_leader(run->contest, NULL);
    if (!leader || hn_clearly_faster(leader->median_us, run->time_to_beat)) {
        run->time_to_beat = leader ? leader->median_us : INFINITY;
        run->builds_without_gain = 0;
    }
}

static bool has_levelled_off(const heats *run)
{
    const hone_effort effort = run->contest->request->effort;
    const int patience = effort == HONE_EFFORT_QUICK ? QUICK_PATIENCE : NORMAL_PATIENCE;
    return effort != HONE_EFFORT_EXHAUSTIVE && run->builds_without_gain >= patience;
}

static bool may_build_more(heats *run)
{
    if (run->exhausted || has_levelled_off(run))
        return false;
    const double a_build = fmax(BUILD_MARGIN * hn_builds_expected_seconds(&run->builds),
                                hn_builds_longest_seconds(&run->builds));
    const double first_runs =
        run->overlaps ? 0 : run->contest->first_run_overhead * (run->builds.held + 1);
    if (seconds_left(run) > a_build + first_runs)
        return true;
    /* An answer matters more than the budget. */
    return run->builds.held == 0 && !hn_leader(run->contest, NULL) &&
           hn_search_has_starts(run->contest->search);
}

static hone_status order_builds(heats *run)
{
    hn_contest *contest = run->contest;
    if (!run->overlaps && run->builds.held > 0)
        return HONE_OK;
    while (hn_builds_have_room(&run->builds) && may_build_more(run)) {
        if (run->postponed.variant) {
            hn_builds_order(&run->builds, &run->postponed);
            run->postponed.variant = NULL;
            continue;
        }
        hn_point point;
        const hn_search_outcome choice = hn_search_next(contest->search, &point);
        if (choice == HN_CHOICE_NO_MEMORY)
            return hn_out_of_memory();
        run->exhausted = choice == HN_CHOICE_NONE;
        if (choice != HN_CHOICE_MADE)
            break;
        const hn_candidate candidate = hn_field_candidate(&contest->field, &point);
        hn_builds_order(&run->builds, &candidate);
    }
    return HONE_OK;
}

/* A run cannot be stopped, and a baseline that leaves much to one work-item may take minutes. */
static bool is_too_serial(const hn_contest *contest, const hn_candidate *candidate)
{
    hone_recipe recipe;
    if (!hn_describe(candidate, contest->request->problem, &contest->tuner->device->info,
                     &recipe) ||
        recipe.step_count == 0 || recipe.steps[0].kind != HN_STEP_LAUNCH)
        return false;
    double items = 1;
    for (int d = 0; d < recipe.steps[0].dimensions; d++)
        items *= (double)recipe.steps[0].items[d];
    return contest->work.bytes / items > SERIAL_BYTES;
}

static bool is_affordable(heats *run, const hn_candidate *candidate)
{
    const hn_record *leader = hn_leader(run->contest, NULL);
    if (!leader || hn_same_candidate(candidate, &run->contest->default_candidate))
        return true;
    const double runs_left = seconds_left(run) / (leader->median_us * 1e-6);
    if (hn_is_baseline(candidate->variant))
        return runs_left > BASELINE_COST && !is_too_serial(run->contest, candidate);
    return runs_left > 1;
}

static hone_status try_next_built(heats *run)
{
    if (!run->overlaps)
        hn_builds_wait_for_all(&run->builds);
    hn_build_result built;
    /* Until there is a leader nothing can be dropped, so the best guesses must go first. */
    hn_builds_take(&run->builds, !hn_leader(run->contest, NULL), &built);
    run->builds_without_gain++;
    if (!built.executable || is_affordable(run, &built.candidate))
        return hn_run_trial(run->contest, &built);
    hn_discard_build(run->contest, &built);
    return hn_field_observe(run->contest, &built.candidate, INFINITY);
}

/* Candidates that need no build fill the wait for builds, and the time too short for another. */
static bool wants_free_trial(heats *run)
{
    const int running = hn_builds_running(&run->builds);
    const bool one_is_ready = run->builds.held > running;
    if (one_is_ready || (running > 0 && !run->overlaps) || seconds_left(run) <= 0)
        return false;
    if (run->postponed.variant && may_build_more(run))
        return false;
    if (run->builds.held == 0 && !may_build_more(run) && !has_levelled_off(run))
        return true;
    return run->free_seconds < FREE_SHARE * hn_spent(run->contest) &&
           (run->overlaps || !hn_search_has_starts(run->contest->search));
}

static uint64_t program_of(const hn_contest *contest, const hn_candidate *candidate)
{
    hone_recipe recipe;
    return hn_describe(candidate, contest->request->problem, &contest->tuner->device->info, &recipe)
               ? hn_build_hash(&recipe)
               : 0;
}

/* A host knob may still change what `describe` defines. */
static bool is_built(const hn_contest *contest, const hn_candidate *candidate)
{
    const uint64_t program = program_of(contest, candidate);
    for (size_t i = 0; i < contest->record_count; i++) {
        const hn_record *record = &contest->records[i];
        if (record->executable && record->candidate.variant == candidate->variant &&
            program_of(contest, &record->candidate) == program)
            return true;
    }
    return false;
}

/* `*tried` is false if there is no such candidate. */
static hone_status try_free_candidate(heats *run, bool *tried)
{
    hn_contest *contest = run->contest;
    const double before = hn_spent(contest);
    hn_point point;
    hn_search_outcome choice = HN_CHOICE_LOOKING;
    while (choice == HN_CHOICE_LOOKING)
        choice = hn_search_next_free(contest->search, &point);
    *tried = choice == HN_CHOICE_MADE;
    if (!*tried)
        return choice == HN_CHOICE_NO_MEMORY ? hn_out_of_memory() : HONE_OK;

    const hn_candidate candidate = hn_field_candidate(&contest->field, &point);
    if (!is_built(contest, &candidate)) {
        run->postponed = candidate;
        return HONE_OK;
    }
    hn_build_result built;
    hn_build_here(contest, &candidate, &built);
    HN_TRY(hn_run_trial(contest, &built));
    run->free_seconds += hn_spent(contest) - before;
    return HONE_OK;
}

static hone_status run_heats(heats *run)
{
    hn_contest *contest = run->contest;
    HN_TRY(hn_tick(contest));
    HN_TRY(order_builds(run));
    HN_TRY(contest->lab->prepare(contest->lab, &contest->request->resolver));

    while (run->builds.held > 0 || may_build_more(run) || wants_free_trial(run)) {
        HN_TRY(hn_tick(contest));
        note_gain(run);
        if (run->overlaps)
            HN_TRY(order_builds(run));
        bool tried_free = false;
        if (wants_free_trial(run))
            HN_TRY(try_free_candidate(run, &tried_free));
        if (tried_free)
            continue;

        HN_TRY(order_builds(run));
        if (run->builds.held > 0)
            HN_TRY(try_next_built(run));
        else if (!may_build_more(run))
            break;
    }
    return HONE_OK;
}

static hone_status compete(hn_contest *contest, const hn_entry *stored)
{
    contest->problem_text = hn_problem_to_json(contest->request->problem);
    if (!contest->problem_text)
        return hn_out_of_memory();
    HN_TRY(hn_field_open(contest, stored));

    heats run = {contest, .time_to_beat = INFINITY,
                 .overlaps = contest->tuner->device->info.kind != HONE_DEVICE_CPU};
    hn_builds_init(&run.builds, contest, build_threads(contest));
    const hone_status status = run_heats(&run);
    hn_builds_destroy(&run.builds);
    return status == HONE_OK ? hn_run_finals(contest) : status;
}

hone_status hn_run_contest(hn_tuner *tuner, const hn_tune_request *request, const hn_entry *stored,
                           double *seconds)
{
    hn_contest *contest = calloc(1, sizeof *contest);
    if (!contest)
        return hn_out_of_memory();
    contest->tuner = tuner;
    contest->request = request;
    contest->budget = request->budget_seconds;
    contest->work = hn_problem_work(request->problem);

    hone_status status = tuner->open_lab(tuner->lab_user, request->problem, &contest->lab);
    if (status == HONE_OK) {
        status = compete(contest, stored);
        for (size_t i = 0; i < contest->record_count; i++)
            hn_drop_executable(contest, &contest->records[i]);
        *seconds = hn_spent(contest);
        contest->lab->close(contest->lab);
    }
    hn_search_destroy(contest->search);
    free(contest->records);
    free(contest->problem_text);
    free(contest);
    return status;
}
