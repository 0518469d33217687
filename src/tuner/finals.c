#include "finals.h"

#include "base/error.h"
#include "budget.h"
#include "records.h"
#include "search/statistics.h"
#include "trial.h"
#include "trial_log.h"

#include <math.h>

/* Beside the fastest, the previous winner and the default take part. */
enum {
    FASTEST = 4,
    MOST_CHALLENGERS = 16,
    MAX_FINALISTS = MOST_CHALLENGERS + 2,
    MAX_ROUNDS = 7,
    MAX_RUNS = 3,
    MIN_SAMPLES = 3
};

static const double WITHIN_REACH = 1.15; /* times the leader's screening time */
static const double LARGEST_SHARE = 0.2; /* of the budget */
static const double SLOWEST_DEFAULT = 4; /* times the leader's: beyond that, its gap is plain */
static const double EXAMINATION_CHECKS = 7;
static const double EXAMINATION_SECONDS = 0.15; /* for its small problems */
static const double KEEPING_SECONDS = 0.1; /* a binary that comes this quickly is always stored */
static const double SHORT_RUN_US = 1000;   /* longer ones get one run in each round */

typedef struct finals {
    hn_record *finalists[MAX_FINALISTS];
    int count;
    int runs; /* of each finalist in each round */
    int samples;
    double times[MAX_FINALISTS][MAX_ROUNDS * MAX_RUNS];
} finals;

static bool is_finalist(const finals *final, const hn_record *record)
{
    for (int i = 0; i < final->count; i++) {
        if (final->finalists[i] == record)
            return true;
    }
    return false;
}

static hn_record *next_fastest(const hn_contest *contest, const finals *final, double reach)
{
    hn_record *fastest = NULL;
    for (size_t i = 0; i < contest->record_count; i++) {
        hn_record *record = &contest->records[i];
        if (hn_is_timed(record) && record->median_us <= reach && !is_finalist(final, record) &&
            (!fastest || record->median_us < fastest->median_us))
            fastest = record;
    }
    return fastest;
}

static void invite(const hn_contest *contest, finals *final, const hn_candidate *candidate,
                   double reach)
{
    for (size_t i = 0; i < contest->record_count && final->count < MAX_FINALISTS; i++) {
        hn_record *record = &contest->records[i];
        if (hn_same_candidate(&record->candidate, candidate) && hn_is_timed(record) &&
            record->median_us <= reach && !is_finalist(final, record))
            final->finalists[final->count++] = record;
    }
}

/* The leader comes first. There are none if nothing has passed. */
static void choose_finalists(const hn_contest *contest, finals *final)
{
    const hn_record *leader = hn_leader(contest, NULL);
    *final = (finals){0};
    if (!leader)
        return;
    final->finalists[final->count++] = &contest->records[leader - contest->records];
    final->runs = leader->median_us < SHORT_RUN_US ? MAX_RUNS : 1;

    const double reach = WITHIN_REACH * leader->median_us;
    hn_record *next = NULL;
    while (final->count < FASTEST && (next = next_fastest(contest, final, reach)))
        final->finalists[final->count++] = next;
    invite(contest, final, &contest->incumbent, reach);
    invite(contest, final, &contest->default_candidate,
           fmax(SLOWEST_DEFAULT * leader->median_us, SHORT_RUN_US));
}

static double round_seconds(const hn_contest *contest, const finals *final)
{
    double seconds = 0;
    for (int i = 0; i < final->count; i++)
        seconds += final->runs * (final->finalists[i]->median_us * 1e-6 + contest->sample_overhead);
    return seconds;
}

static double seconds_a_check(const hn_contest *contest)
{
    return contest->check_seconds / fmax(1, (double)contest->checks);
}

static double examination_seconds(const hn_contest *contest)
{
    return EXAMINATION_SECONDS + EXAMINATION_CHECKS * seconds_a_check(contest);
}

double hn_finals_seconds(const hn_contest *contest, double build_seconds)
{
    finals final;
    choose_finalists(contest, &final);
    double seconds = MAX_ROUNDS * round_seconds(contest, &final) + seconds_a_check(contest);
    for (int i = 0; i < final.count; i++)
        seconds += final.finalists[i]->executable ? 0 : build_seconds;
    /* The bucket's other problems are left out where they would crowd out the search. */
    const double largest = LARGEST_SHARE * contest->budget;
    const double relatives = contest->prepare_seconds < largest ? contest->prepare_seconds : 0;
    return fmin(seconds, largest) + examination_seconds(contest) + relatives;
}

/* And for the winner's examination after that. */
static bool has_time_for(const hn_contest *contest, double seconds)
{
    return hn_spent(contest) + seconds + examination_seconds(contest) < contest->budget;
}

/* A record that came from the cache has no program yet. */
static hone_status rebuild(hn_contest *contest, hn_record *record)
{
    hn_build_result built;
    hn_build_here(contest, &record->candidate, &built);
    if (built.status == HONE_ERROR_CANCELLED)
        return built.status;
    record->executable = built.executable;
    double warm_up = 0;
    return record->executable ? hn_time_record(contest, record, 1, &warm_up) : HONE_OK;
}

static hone_status gather(hn_contest *contest, finals *final)
{
    int present = 0;
    for (int i = 0; i < final->count; i++) {
        hn_record *record = final->finalists[i];
        if (!record->executable && (i == 0 || has_time_for(contest, 0)))
            HN_TRY(rebuild(contest, record));
        if (i == 0 || record->executable)
            final->finalists[present++] = record;
    }
    final->count = present;
    return HONE_OK;
}

/* Each round starts with a different finalist, so that drift favours none. */
static hone_status run_round(hn_contest *contest, finals *final, int round)
{
    for (int step = 0; step < final->count; step++) {
        const int i = (round + step) % final->count;
        hn_record *record = final->finalists[i];
        if (hn_is_timed(record) && record->executable)
            HN_TRY(hn_time_record(contest, record, final->runs, &final->times[i][final->samples]));
    }
    final->samples += final->runs;
    return HONE_OK;
}

static hone_status run_rounds(hn_contest *contest, finals *final)
{
    const double a_round = round_seconds(contest, final);
    const int fewest_rounds = (MIN_SAMPLES + final->runs - 1) / final->runs;
    if (!has_time_for(contest, fewest_rounds * a_round))
        return HONE_OK;
    for (int round = 0; round < MAX_ROUNDS; round++) {
        if (round >= fewest_rounds && !has_time_for(contest, a_round + seconds_a_check(contest)))
            break;
        HN_TRY(hn_tick(contest));
        HN_TRY(run_round(contest, final, round));
    }

    for (int i = 0; i < final->count; i++) {
        hn_record *record = final->finalists[i];
        if (!hn_is_timed(record) || !record->executable)
            continue;
        record->median_us = hn_summarise(final->times[i], (size_t)(final->samples)).median;
        record->samples = final->samples;
        hn_save_record(contest, record, "");
    }
    return HONE_OK;
}

/* A machine's speed drifts, so an early time may lie below the finalists' later ones. Those are
 * timed again beside them, so that the times which are compared come from one round. */
static hone_status hear_challengers(hn_contest *contest, finals *final)
{
    double best = INFINITY;
    for (int i = 0; i < final->count; i++)
        if (hn_is_timed(final->finalists[i]))
            best = fmin(best, final->finalists[i]->median_us);
    finals again = *final;
    again.samples = 0;
    for (hn_record *next; again.count < MAX_FINALISTS &&
                          (next = next_fastest(contest, &again, best)) && next->executable;)
        again.finalists[again.count++] = next;
    if (final->samples == 0 || again.count == final->count)
        return HONE_OK;
    HN_TRY(run_rounds(contest, &again));
    if (again.samples > 0)
        *final = again;
    return HONE_OK;
}

static hn_record *favourite(const hn_contest *contest, const finals *final, bool only_passed)
{
    hn_record *fastest = NULL;
    hn_record *incumbent = NULL;
    hn_record *usual = NULL;
    for (int i = 0; i < final->count; i++) {
        hn_record *record = final->finalists[i];
        if (!hn_is_timed(record) || (only_passed && record->status != HONE_TRIAL_PASSED))
            continue;
        if (!fastest || record->median_us < fastest->median_us)
            fastest = record;
        if (hn_same_candidate(&record->candidate, &contest->incumbent))
            incumbent = record;
        if (hn_same_candidate(&record->candidate, &contest->default_candidate))
            usual = record;
    }
    const bool near_tie = incumbent && !hn_clearly_faster(fastest->median_us, incumbent->median_us);
    hn_record *chosen = near_tie ? incumbent : fastest;
    return usual && usual->median_us < chosen->median_us ? usual : chosen;
}

static hone_status check_and_save(hn_contest *contest, hn_record *record)
{
    HN_TRY(hn_check_record(contest, record));
    if (record->status == HONE_TRIAL_PASSED)
        hn_save_record(contest, record, "");
    return HONE_OK;
}

/* Examines the favourite, until one has passed. `*winner` is NULL if every finalist has failed. */
static hone_status decide(hn_contest *contest, const finals *final, const hn_record **winner)
{
    for (;;) {
        const bool out_of_time = !has_time_for(contest, seconds_a_check(contest));
        hn_record *record = favourite(contest, final, out_of_time);
        *winner = record;
        if (!record || record->is_examined)
            return HONE_OK;
        if (!record->executable)
            record->status = HONE_TRIAL_BUILD_FAILED;
        else if (record->status == HONE_TRIAL_PASSED)
            HN_TRY(hn_examine_record(contest, record));
        else
            HN_TRY(check_and_save(contest, record));
    }
}

/* Once the leaders have failed, those that were too slow to check are all that is left. */
static hone_status find_leader(hn_contest *contest)
{
    hn_record *record;
    while (!hn_leader(contest, NULL) && (record = next_fastest(contest, &(finals){0}, INFINITY))) {
        if (!record->executable)
            HN_TRY(rebuild(contest, record));
        if (!record->executable)
            record->status = HONE_TRIAL_BUILD_FAILED;
        if (hn_is_timed(record))
            HN_TRY(check_and_save(contest, record));
    }
    return HONE_OK;
}

hone_status hn_run_finals(hn_contest *contest)
{
    const hn_record *winner = NULL;
    while (!winner) {
        finals final;
        HN_TRY(find_leader(contest));
        choose_finalists(contest, &final);
        if (final.count == 0)
            return hn_explain_no_winner(contest);
        HN_TRY(gather(contest, &final));
        HN_TRY(run_rounds(contest, &final));
        HN_TRY(hear_challengers(contest, &final));
        HN_TRY(decide(contest, &final, &winner));
    }
    contest->backend->keep(contest->backend, winner->executable,
                           fmax(contest->budget - hn_spent(contest), KEEPING_SECONDS));
    hn_save_winner(contest, winner);
    return HONE_OK;
}
