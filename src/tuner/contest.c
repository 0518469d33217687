#include "contest.h"

#include "base/error.h"
#include "budget.h"
#include "entrants.h"
#include "finals.h"
#include "records.h"
#include "schedule.h"
#include "search/statistics.h"
#include "seeding.h"
#include "trial.h"

#include <math.h>
#include <stdlib.h>

enum { GPU_BUILD_THREADS = 8, CPU_BUILD_THREADS = 4, SERIAL_BYTES = 128 << 10 };

/* A search ends early after so many builds in a row that bring no clear gain. */
enum { QUICK_PATIENCE = 64, NORMAL_PATIENCE = 320 };

static const double CLOSING_SHARE = 0.04; /* of the budget, for storing the winner and tidying up */
static const double BUILD_MARGIN = 1.5;   /* a build cannot be stopped, and may be a long one */
static const double BASELINE_COST = 100;  /* its trial's likely length, in runs of the leader */

typedef struct heats {
    hn_contest *contest;
    hn_build_queue builds;
    hn_schedule schedule;
    hn_candidate postponed; /* chosen as free, but in need of a build; of no variant if none is */
    double time_to_beat;
    int builds_without_gain;
} heats;

static int build_threads(const hn_contest *contest)
{
    const hn_tuner *tuner = contest->tuner;
    if (tuner->build_threads > 0)
        return tuner->build_threads;
    if (contest->request->background)
        return 1;
    /* Its driver compiles one program at a time: a second thread only keeps that busy. */
    if (tuner->device->info.nvidia_sm > 0)
        return 2;
    const bool is_cpu = tuner->device->info.kind == HONE_DEVICE_CPU;
    const int most = is_cpu ? CPU_BUILD_THREADS : GPU_BUILD_THREADS;
    return hn_processor_count() < most ? hn_processor_count() : most;
}

/* Before the finals must begin. */
static double seconds_left(heats *run)
{
    const hn_contest *contest = run->contest;
    if (isinf(contest->budget))
        return INFINITY;
    const double a_build = hn_build_queue_pace_seconds(&run->builds);
    /* PoCL compiles again for the small problems of the winner's examination. */
    const double compiling = run->schedule.overlaps ? 0 : contest->first_run_overhead;
    const double closing = CLOSING_SHARE * contest->budget + compiling;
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

static hn_action next_action(heats *run)
{
    const hn_contest *contest = run->contest;
    hn_schedule *now = &run->schedule;
    note_gain(run);
    now->has_room = hn_build_queue_have_room(&run->builds);
    now->has_levelled_off = has_levelled_off(run);
    now->has_starts = hn_search_has_starts(contest->search);
    now->has_leader = hn_leader(contest, contest->request->only_variant) != NULL;
    now->has_postponed = run->postponed.variant != NULL;
    now->held = run->builds.held;
    now->running = hn_build_queue_running(&run->builds);
    now->seconds_left = seconds_left(run);
    now->seconds_spent = hn_spent(contest);
    now->build_seconds = fmax(BUILD_MARGIN * hn_build_queue_expected_seconds(&run->builds),
                              hn_build_queue_longest_seconds(&run->builds));
    now->first_run_seconds = contest->first_run_overhead;
    return hn_next_action(now);
}

static hone_status order_build(heats *run)
{
    hn_candidate candidate = run->postponed;
    run->postponed.variant = NULL;
    if (!candidate.variant) {
        hn_point point;
        const hn_search_outcome outcome = hn_search_next(run->contest->search, &point);
        run->schedule.is_exhausted = outcome == HN_CHOICE_NONE;
        run->schedule.is_looking = outcome == HN_CHOICE_LOOKING;
        if (outcome != HN_CHOICE_MADE)
            return outcome == HN_CHOICE_NO_MEMORY ? hn_out_of_memory() : HONE_OK;
        candidate = hn_entrant_at(&run->contest->entrants, &point);
    }
    hn_build_queue_order(&run->builds, &candidate);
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
    const hn_record *leader = hn_leader(run->contest, run->contest->request->only_variant);
    if (!leader || hn_same_candidate(candidate, &run->contest->default_candidate))
        return true;
    const double runs_left = seconds_left(run) / (leader->median_us * 1e-6);
    if (hn_is_baseline(candidate->variant))
        return runs_left > BASELINE_COST && !is_too_serial(run->contest, candidate);
    return runs_left > 1;
}

static hone_status try_next_built(heats *run)
{
    if (!run->schedule.overlaps)
        hn_build_queue_wait_for_all(&run->builds);
    hn_build_result built;
    /* Until there is a leader nothing can be dropped, so the best guesses must go first. */
    hn_build_queue_take(&run->builds, !hn_leader(run->contest, NULL), &built);
    run->builds_without_gain++;
    run->schedule.found_no_free = false;
    if (!built.executable || is_affordable(run, &built.candidate))
        return hn_run_trial(run->contest, &built);
    hn_discard_build(run->contest, &built);
    return hn_observe(run->contest, &built.candidate, INFINITY);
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

static hone_status try_free_candidate(heats *run)
{
    hn_contest *contest = run->contest;
    const double before = hn_spent(contest);
    hn_point point;
    hn_search_outcome choice = HN_CHOICE_LOOKING;
    while (choice == HN_CHOICE_LOOKING)
        choice = hn_search_next_free(contest->search, &point);
    run->schedule.found_no_free = choice != HN_CHOICE_MADE;
    if (choice != HN_CHOICE_MADE)
        return choice == HN_CHOICE_NO_MEMORY ? hn_out_of_memory() : HONE_OK;

    const hn_candidate candidate = hn_entrant_at(&contest->entrants, &point);
    if (!is_built(contest, &candidate)) {
        run->postponed = candidate;
        return HONE_OK;
    }
    hn_build_result built;
    hn_build_here(contest, &candidate, &built);
    HN_TRY(hn_run_trial(contest, &built));
    run->schedule.free_seconds += hn_spent(contest) - before;
    return HONE_OK;
}

static hone_status act(heats *run, hn_action action)
{
    if (action != HN_ORDER_BUILD || run->schedule.is_looking)
        HN_TRY(hn_tick(run->contest));
    run->schedule.is_ordering = action == HN_ORDER_BUILD;
    run->schedule.is_looking = false;
    return action == HN_ORDER_BUILD ? order_build(run)
           : action == HN_TRY_FREE  ? try_free_candidate(run)
                                    : try_next_built(run);
}

static hone_status prepare(heats *run)
{
    hn_contest *contest = run->contest;
    HN_TRY(hn_tick(contest));
    /* The first builds run while the inputs and the reference are made. */
    while (!run->schedule.is_looking && next_action(run) == HN_ORDER_BUILD)
        HN_TRY(order_build(run));
    const double before = hn_spent(contest);
    HN_TRY(contest->backend->prepare(contest->backend, contest->request));
    contest->prepare_seconds = hn_spent(contest) - before;
    run->schedule.is_ordering = false;
    return HONE_OK;
}

static bool was_cut_short(const heats *run)
{
    const hn_contest *contest = run->contest;
    const double usual =
        hn_effort_budget(contest->request->effort, contest->tuner->device->info.kind);
    return !run->schedule.is_exhausted && !has_levelled_off(run) &&
           fmax(contest->budget, hn_spent(contest)) < usual;
}

/* If all who passed the heats fail the finals, the remaining starting points get their turn. */
static hone_status run_heats_and_finals(heats *run)
{
    hn_contest *contest = run->contest;
    HN_TRY(prepare(run));
    hone_status status;
    do {
        for (hn_action action; (action = next_action(run)) != HN_FINISH;)
            HN_TRY(act(run, action));
        contest->is_cut_short = was_cut_short(run);
        status = hn_run_finals(contest);
    } while (status == HONE_ERROR_NO_CANDIDATE && next_action(run) != HN_FINISH);
    return status;
}

static hone_status compete(hn_contest *contest, const hn_entry *stored)
{
    contest->problem_text = hn_problem_to_json(contest->request->problem);
    if (!contest->problem_text)
        return hn_out_of_memory();
    HN_TRY(hn_enter_variants(contest));
    HN_TRY(hn_seed_search(contest, stored));

    heats run = {contest, .time_to_beat = INFINITY,
                 .schedule = {.overlaps = contest->tuner->device->info.kind != HONE_DEVICE_CPU,
                              .is_ordering = true}};
    hn_build_queue_init(&run.builds, contest, build_threads(contest));
    const hone_status status = run_heats_and_finals(&run);
    hn_build_queue_destroy(&run.builds);
    return status;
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

    hone_status status =
        tuner->open_backend(tuner->backend_user, request->problem, &contest->backend);
    if (status == HONE_OK) {
        status = compete(contest, stored);
        for (size_t i = 0; i < contest->record_count; i++)
            hn_drop_executable(contest, &contest->records[i]);
        *seconds = hn_spent(contest);
        contest->backend->close(contest->backend);
    }
    hn_search_destroy(contest->search);
    free(contest->records);
    free(contest->problem_text);
    free(contest);
    return status;
}
