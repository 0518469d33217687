#include "trial.h"

#include "base/error.h"
#include "budget.h"
#include "entrants.h"
#include "records.h"
#include "search/statistics.h"
#include "trial_log.h"

#include <math.h>
#include <stdio.h>

enum { SCREENING_SAMPLES = 5 };

/* As multiples of the leader's time. */
static const double CONTENDER = 1.25; /* worth more than two runs */
static const double HOPELESS = 4;     /* not worth a second run or a check, if those are costly */

/* As shares of the budget, or of the time spent so far. */
static const double COSTLY_RUN = 0.01;
static const double RUINOUS_RUN = 0.2; /* not worth a second, even for the leader */
static const double SPARE_CHECKS = 0.1;

/* Beyond these, the budget no longer changes which runs count as long. */
static const double SHORTEST_BUDGET = 3;
static const double LONGEST_BUDGET = 30;

static const double CLOCK_TICK_US = 1e-3;

/* Half of the shortest watchdog known, which is Mali's. */
static const double LONGEST_RUN_US = 2.5e5;
static const double WORST_GAP = 1000; /* between a bad candidate and the leader */

static hone_status blame_for_failed_run(hn_contest *contest, hn_record *record, hone_status status)
{
    char reason[HN_REASON_BYTES];
    (void)snprintf(reason, sizeof reason, "%s", hone_last_error());
    const bool device_lives = contest->backend->is_alive(contest->backend);
    record->status = device_lives ? HONE_TRIAL_RUN_FAILED : HONE_TRIAL_CRASHED;
    record->median_us = 0;

    /* NVIDIA's driver also says that it is out of resources after a kernel's stray access. */
    const bool lacked_memory =
        status == HONE_ERROR_MEMORY && (device_lives || !contest->tuner->device->info.nvidia_sm);
    contest->lacked_memory |= lacked_memory;
    if (lacked_memory) {
        hn_note_failure(contest, &record->candidate, reason);
        hn_unmark(contest, &record->candidate);
    } else {
        hn_save_record(contest, record, reason);
    }
    if (device_lives)
        return HONE_OK;

    char knobs[HN_KNOBS_TEXT_BYTES];
    hn_format_knobs(&record->candidate, knobs);
    return hn_fail(lacked_memory ? status : HONE_ERROR_OPENCL,
                   "%s: the device was lost while running %s %s: %s", contest->request->key->op,
                   record->candidate.variant->def.name, knobs, reason);
}

/* The turn comes first, so that a watcher does not take the wait for it for a hang. */
static void begin_run(hn_contest *contest, const hn_record *record)
{
    contest->backend->begin_turn(contest->backend);
    hn_notify(contest, &record->candidate, HN_STAGE_RUN, true);
}

static void end_run(hn_contest *contest, const hn_record *record)
{
    hn_notify(contest, &record->candidate, HN_STAGE_RUN, false);
    contest->backend->end_turn(contest->backend);
}

hone_status hn_time_record(hn_contest *contest, hn_record *record, int count, double *times)
{
    hn_trial_backend *backend = contest->backend;
    const double before = hn_spent(contest);
    begin_run(contest, record);
    const hone_status status = backend->time(backend, record->executable, count, times);
    end_run(contest, record);
    double overhead = hn_spent(contest) - before;
    if (status != HONE_OK)
        return blame_for_failed_run(contest, record, status);

    for (int i = 0; i < count; i++) {
        times[i] = fmax(times[i], CLOCK_TICK_US);
        overhead -= times[i] * 1e-6;
    }
    if (record->samples > 0)
        contest->sample_overhead = fmax(0, overhead / count);
    else
        contest->first_run_overhead = fmax(contest->first_run_overhead, overhead);
    return HONE_OK;
}

hone_status hn_check_record(hn_contest *contest, hn_record *record)
{
    hn_trial_backend *backend = contest->backend;
    hn_verdict verdict = {0};
    const double before = hn_spent(contest);
    begin_run(contest, record);
    hone_status status = backend->run_for_check(backend, record->executable);
    end_run(contest, record);
    if (status == HONE_OK)
        status = backend->judge(backend, &verdict);
    contest->check_seconds += hn_spent(contest) - before;
    contest->checks++;
    if (status != HONE_OK)
        return blame_for_failed_run(contest, record, status);

    record->status = verdict.passed ? HONE_TRIAL_PASSED : HONE_TRIAL_WRONG;
    if (!verdict.passed)
        hn_save_record(contest, record, verdict.reason);
    return HONE_OK;
}

/* The fastest that has passed, of another variant if there is one. */
static const hn_executable *find_witness(const hn_contest *contest, const hn_record *record)
{
    const hn_record *best = NULL;
    double best_time = INFINITY;
    for (const hn_record *other = contest->records;
         other < contest->records + contest->record_count; other++) {
        const double time = other->median_us *
                            (other->candidate.variant == record->candidate.variant ? WORST_GAP : 1);
        if (other != record && other->executable && other->status == HONE_TRIAL_PASSED &&
            time < best_time) {
            best = other;
            best_time = time;
        }
    }
    return best ? best->executable : NULL;
}

hone_status hn_examine_record(hn_contest *contest, hn_record *record)
{
    const hn_examination examination = {
        .witness = find_witness(contest, record),
        .is_default = hn_same_candidate(&record->candidate, &contest->default_candidate),
        .spare_seconds = contest->budget - hn_spent(contest)};
    hn_verdict verdict = {0};
    const double before = hn_spent(contest);
    hn_notify(contest, &record->candidate, HN_STAGE_EXAMINE, true);
    const hone_status status =
        contest->backend->examine(contest->backend, record->executable, &examination, &verdict);
    hn_notify(contest, &record->candidate, HN_STAGE_EXAMINE, false);
    hn_log_message(contest->tuner->log, HONE_LOG_DEBUG, "%s: examined %s in %.2f s",
                   contest->request->key->op, record->candidate.variant->def.name,
                   hn_spent(contest) - before);
    if (status != HONE_OK)
        return blame_for_failed_run(contest, record, status);

    record->is_examined = verdict.passed;
    record->status = verdict.passed ? HONE_TRIAL_PASSED : HONE_TRIAL_WRONG;
    if (!verdict.passed)
        hn_save_record(contest, record, verdict.reason);
    return HONE_OK;
}

static double gap_to(const hn_record *leader, double time_us)
{
    return leader ? time_us / leader->median_us : 0;
}

static bool is_costly(const hn_contest *contest, double time_us)
{
    return time_us * 1e-6 > COSTLY_RUN * fmin(contest->budget, LONGEST_BUDGET);
}

static bool is_hopeless(const hn_contest *contest, double time_us)
{
    return is_costly(contest, time_us) && gap_to(hn_leader(contest, NULL), time_us) > HOPELESS;
}

/* Between steps, a first run may wait for the driver to finish compiling. */
static bool first_run_is_fair(const hn_contest *contest, const hn_record *record)
{
    hone_recipe recipe;
    return hn_describe(&record->candidate, contest->request->problem, &contest->tuner->device->info,
                       &recipe) &&
           recipe.step_count == 1 && recipe.steps[0].kind == HN_STEP_LAUNCH;
}

/* The first run warms up. It also vouches for the second, so that one outlier drops nobody. */
static hone_status screen(hn_contest *contest, hn_record *record)
{
    double first = 0;
    HN_TRY(hn_time_record(contest, record, 1, &first));
    if (!hn_is_timed(record))
        return HONE_OK;
    record->median_us = first;
    record->samples = 1;
    const bool is_ruinous = first * 1e-6 > RUINOUS_RUN * fmax(contest->budget, SHORTEST_BUDGET);
    if ((is_hopeless(contest, first) || is_ruinous) && first_run_is_fair(contest, record))
        return HONE_OK;

    double times[SCREENING_SAMPLES];
    HN_TRY(hn_time_record(contest, record, 1, times));
    if (!hn_is_timed(record))
        return HONE_OK;
    record->median_us = fmin(first, times[0]);
    record->samples = 2;
    if (gap_to(hn_leader(contest, NULL), record->median_us) > CONTENDER ||
        is_costly(contest, record->median_us))
        return HONE_OK;

    HN_TRY(hn_time_record(contest, record, SCREENING_SAMPLES - 1, times + 1));
    if (!hn_is_timed(record))
        return HONE_OK;
    record->median_us = hn_summarise(times, SCREENING_SAMPLES).median;
    record->samples = SCREENING_SAMPLES;
    return HONE_OK;
}

/* Reading a large output back can cost a hundred runs, so not everything is checked. */
static bool deserves_check(const hn_contest *contest, const hn_record *record)
{
    if (is_hopeless(contest, record->median_us))
        return false;
    const bool leads_variant =
        gap_to(hn_leader(contest, record->candidate.variant), record->median_us) < 1;
    const bool is_near = gap_to(hn_leader(contest, NULL), record->median_us) < HOPELESS;
    return leads_variant || (is_near && contest->check_seconds < SPARE_CHECKS * hn_spent(contest));
}

/* A driver's watchdog resets the device, and so the application, if one kernel runs too long. Where
 * a bad candidate could come near that, each first runs a small part of the problem. */
static hone_status foresee_reset(hn_contest *contest, hn_record *record, bool *is_risky)
{
    const hn_record *leader = hn_leader(contest, NULL);
    *is_risky = false;
    if (!contest->tuner->device->may_reset || !leader ||
        WORST_GAP * leader->median_us < LONGEST_RUN_US)
        return HONE_OK;
    double estimate = 0;
    const double share = fmin(0.25, LONGEST_RUN_US / (WORST_GAP * leader->median_us));
    begin_run(contest, record);
    const hone_status status =
        contest->backend->estimate(contest->backend, record->executable, share, &estimate);
    end_run(contest, record);
    if (status != HONE_OK)
        return blame_for_failed_run(contest, record, status);
    *is_risky = estimate > 0 ? estimate > fmax(LONGEST_RUN_US, leader->median_us)
                             : hn_is_baseline(record->candidate.variant);
    return HONE_OK;
}

static hone_status measure(hn_contest *contest, hn_record *record)
{
    record->status = HONE_TRIAL_DROPPED;
    bool is_risky;
    HN_TRY(foresee_reset(contest, record, &is_risky));
    /* It is not stored, since it was not tried. */
    if (is_risky) {
        record->status = HONE_TRIAL_RUN_FAILED;
        hn_unmark(contest, &record->candidate);
    }
    if (hn_is_timed(record))
        HN_TRY(screen(contest, record));
    if (hn_is_timed(record) && deserves_check(contest, record))
        HN_TRY(hn_check_record(contest, record));
    /* A user's mistake is better found now than after it has led the search astray. */
    const hn_variant *variant = record->candidate.variant;
    if (record->status == HONE_TRIAL_PASSED && !variant->builtin && !hn_leader(contest, variant))
        HN_TRY(hn_examine_record(contest, record));
    if (hn_is_timed(record))
        hn_save_record(contest, record, "");
    return HONE_OK;
}

/* Only the compiler's refusal is held against a candidate. */
static hone_status record_failed_build(hn_contest *contest, const hn_build_result *built)
{
    if (built->status == HONE_ERROR_CANCELLED)
        return hn_fail(built->status, "%s", built->reason);
    hn_candidate smaller = built->candidate;
    hone_recipe recipe;
    smaller.group_limit = built->group_limit;
    if (smaller.group_limit &&
        hn_refit(&smaller, contest->request->problem, &contest->tuner->device->info, &recipe))
        HN_TRY(hn_start_at_refit(contest, &smaller));

    const hn_record record = {built->candidate, .status = HONE_TRIAL_BUILD_FAILED};
    contest->lacked_memory |= built->status == HONE_ERROR_MEMORY;
    if (built->status == HONE_ERROR_BUILD)
        hn_save_record(contest, &record, built->reason);
    else
        hn_note_failure(contest, &record.candidate, built->reason);
    return hn_add_record(contest, &record);
}

hone_status hn_run_trial(hn_contest *contest, const hn_build_result *built)
{
    hn_record record = {built->candidate, HONE_TRIAL_CRASHED, .executable = built->executable};
    if (built->banned || (built->executable && !hn_mark(contest, &record.candidate))) {
        hn_note_failure(contest, &record.candidate, "banned: two processes died while trying it");
        return hn_add_record(contest, &record);
    }

    contest->trials++;
    atomic_fetch_add(&contest->tuner->trials, 1);
    if (!built->executable)
        return record_failed_build(contest, built);

    const hone_status status = measure(contest, &record);
    if (status == HONE_OK)
        return hn_add_record(contest, &record);
    hn_drop_executable(contest, &record);
    return status;
}
