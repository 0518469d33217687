#include "base/error.h"
#include "contest.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { KEPT_EXECUTABLES = 96, MARK_SECONDS = 600, RENEWAL_SECONDS = 5 };

double hn_spent(const hn_contest *contest)
{
    hn_lab *lab = contest->lab;
    return lab->now(lab) - lab->waited(lab) - contest->uncounted;
}

static bool report_progress(hn_contest *contest)
{
    const hn_tune_request *request = contest->request;
    char key[HN_NAME_BYTES + HN_BUCKET_BYTES];
    (void)snprintf(key, sizeof key, "%s %s", request->key->op, request->key->bucket);
    const hn_record *leader = hn_leader(contest, NULL);
    const double spent = hn_spent(contest);
    const hone_progress progress = {
        .size = sizeof progress,
        .key = key,
        .variant = leader ? leader->candidate.variant->def.name : NULL,
        .trials = contest->trials,
        .fraction = fmin(1, spent / contest->budget),
        .seconds = spent,
        .best_us = leader ? leader->median_us : 0,
    };
    const double before = contest->lab->now(contest->lab);
    const bool go_on = request->progress(request->progress_user, &progress);
    contest->uncounted += contest->lab->now(contest->lab) - before;
    return go_on;
}

hone_status hn_tick(hn_contest *contest)
{
    const hn_tune_request *request = contest->request;
    if (request->progress && !report_progress(contest))
        return hn_fail(HONE_ERROR_CANCELLED, "%s: tuning was cancelled", request->key->op);

    const double now = contest->lab->now(contest->lab);
    if (now - contest->claimed_at > RENEWAL_SECONDS) {
        const hn_tuner *tuner = contest->tuner;
        (void)hn_store_claim(tuner->store, request->key, &tuner->device->info, HN_CLAIM_SECONDS);
        contest->claimed_at = now;
    }
    return HONE_OK;
}

bool hn_is_timed(const hn_record *record)
{
    return record->status == HONE_TRIAL_PASSED || record->status == HONE_TRIAL_DROPPED;
}

void hn_drop_executable(hn_contest *contest, hn_record *record)
{
    if (record->executable)
        contest->lab->release(contest->lab, record->executable);
    free(record->executable);
    record->executable = NULL;
}

/* The fastest are kept for the finals, and so that their free neighbours need no build. */
static void drop_surplus_executable(hn_contest *contest)
{
    hn_record *slowest = NULL;
    size_t kept = 0;
    for (size_t i = 0; i < contest->record_count; i++) {
        hn_record *record = &contest->records[i];
        kept += record->executable != NULL;
        if (record->executable && (!slowest || record->median_us > slowest->median_us))
            slowest = record;
    }
    if (slowest && kept > KEPT_EXECUTABLES)
        hn_drop_executable(contest, slowest);
}

static bool make_room(hn_contest *contest)
{
    if (contest->record_count < contest->record_capacity)
        return true;
    const size_t capacity = 2 * contest->record_capacity + 64;
    hn_record *records = realloc(contest->records, capacity * sizeof *records);
    if (!records)
        return false;
    contest->records = records;
    contest->record_capacity = capacity;
    return true;
}

hone_status hn_add_record(hn_contest *contest, const hn_record *record)
{
    hn_record added = *record;
    const bool has_room = make_room(contest);
    if (!has_room || !hn_is_timed(&added))
        hn_drop_executable(contest, &added);
    if (!has_room)
        return hn_out_of_memory();

    contest->records[contest->record_count++] = added;
    if (added.executable)
        drop_surplus_executable(contest);
    const double time = hn_is_timed(&added) ? added.median_us : INFINITY;
    return hn_field_observe(contest, &added.candidate, time);
}

const hn_record *hn_leader(const hn_contest *contest, const hn_variant *variant)
{
    const hn_record *leader = NULL;
    for (size_t i = 0; i < contest->record_count; i++) {
        const hn_record *record = &contest->records[i];
        const bool eligible = record->status == HONE_TRIAL_PASSED &&
                              (!variant || record->candidate.variant == variant);
        if (eligible && (!leader || record->median_us < leader->median_us))
            leader = record;
    }
    return leader;
}

static hone_cache_trial name_trial(const hn_contest *contest, const hn_candidate *candidate,
                                   char knobs[HN_KNOBS_TEXT_BYTES])
{
    hn_format_knobs(candidate, knobs);
    const bool is_default = hn_same_candidate(candidate, &contest->default_candidate);
    return (hone_cache_trial){
        .size = sizeof(hone_cache_trial),
        .variant = candidate->variant->def.name,
        .knobs = knobs,
        .problem = contest->problem_text,
        .source = candidate->variant->hash,
        .operations = contest->work.operations,
        .bytes = contest->work.bytes,
        .flags = (is_default ? HONE_TRIAL_DEFAULT : 0) |
                 (contest->request->background ? HONE_TRIAL_BACKGROUND : 0),
    };
}

void hn_note_failure(hn_contest *contest, const hn_candidate *candidate, const char *reason)
{
    for (size_t i = 0; i < contest->field.count; i++) {
        if (contest->field.variants[i] == candidate->variant && !contest->failures[i][0])
            (void)snprintf(contest->failures[i], HN_REASON_BYTES, "%s", reason);
    }
}

static void log_trial(const hn_contest *contest, const hone_cache_trial *trial)
{
    const bool is_fault = trial->status == HONE_TRIAL_WRONG || trial->status == HONE_TRIAL_CRASHED;
    hn_log_message(contest->tuner->log, is_fault ? HONE_LOG_INFO : HONE_LOG_DEBUG,
                   "%s at %.2f s: %s %s: %s, %.2f us %s", contest->request->key->op,
                   hn_spent(contest), trial->variant, trial->knobs,
                   hone_trial_status_name(trial->status), trial->median_us, trial->reason);
}

void hn_save_record(hn_contest *contest, const hn_record *record, const char *reason)
{
    char knobs[HN_KNOBS_TEXT_BYTES];
    hone_cache_trial trial = name_trial(contest, &record->candidate, knobs);
    trial.status = record->status;
    trial.reason = reason;
    trial.samples = record->samples;
    trial.median_us = record->median_us;
    trial.cost = record->median_us / fmax(1, contest->work.operations + contest->work.bytes);

    const hn_tuner *tuner = contest->tuner;
    hn_store_save_trial(tuner->store, contest->request->key, &tuner->device->info, &trial);
    if (!hn_is_timed(record))
        hn_note_failure(contest, &record->candidate, reason);
    log_trial(contest, &trial);
}

void hn_save_winner(hn_contest *contest, const hn_record *winner)
{
    uint64_t sources[HN_MAX_VARIANTS];
    for (size_t i = 0; i < contest->field.count; i++)
        sources[i] = contest->field.variants[i]->hash;

    char knobs[HN_KNOBS_TEXT_BYTES];
    const hone_cache_trial trial = name_trial(contest, &winner->candidate, knobs);
    const hn_tune_request *request = contest->request;
    const hn_stored_search search = {
        .effort = request->effort,
        .background = request->background,
        .seconds = hn_spent(contest),
        .sources = sources,
        .source_count = contest->field.count,
        .winner = &trial,
    };
    const hn_tuner *tuner = contest->tuner;
    hn_store_save_search(tuner->store, request->key, &tuner->device->info, &search);
    hn_log_message(tuner->log, HONE_LOG_INFO,
                   "tuned %s %s: %s %s takes %.2f us; %zu trials in %.2f s", request->key->op,
                   request->key->bucket, trial.variant, knobs, winner->median_us, contest->trials,
                   search.seconds);
}

hone_status hn_explain_no_winner(const hn_contest *contest)
{
    const hn_tune_request *request = contest->request;
    hn_set_error("%s: no candidate passed for %s", request->key->op, request->key->bucket);
    for (size_t i = 0; i < contest->field.count; i++) {
        const hn_candidate *tried = &contest->field.defaults[i];
        const char *reason = contest->failures[i];
        hone_recipe recipe;
        if (!*reason &&
            !hn_describe(tried, request->problem, &contest->tuner->device->info, &recipe))
            reason = recipe.refusal ? recipe.refusal : "it refuses the problem";
        hn_set_error("%s\n  %s: %s", hone_last_error(), tried->variant->def.name,
                     *reason ? reason : "not tried");
    }
    return HONE_ERROR_NO_CANDIDATE;
}

bool hn_mark(const hn_contest *contest, const hn_candidate *candidate)
{
    const hn_tuner *tuner = contest->tuner;
    if (tuner->watch.notify)
        return true;
    char knobs[HN_KNOBS_TEXT_BYTES];
    const hone_cache_trial trial = name_trial(contest, candidate, knobs);
    return hn_store_mark(tuner->store, contest->request->key, &tuner->device->info, &trial,
                         MARK_SECONDS);
}

void hn_unmark(const hn_contest *contest, const hn_candidate *candidate)
{
    const hn_tuner *tuner = contest->tuner;
    if (tuner->watch.notify)
        return;
    char knobs[HN_KNOBS_TEXT_BYTES];
    const hone_cache_trial trial = name_trial(contest, candidate, knobs);
    hn_store_unmark(tuner->store, contest->request->key, &tuner->device->info, &trial);
}

void hn_notify(const hn_contest *contest, const hn_candidate *candidate, hn_stage stage,
               bool begins)
{
    const hn_watch *watch = &contest->tuner->watch;
    if (!watch->notify)
        return;
    char knobs[HN_KNOBS_TEXT_BYTES];
    const hone_cache_trial trial = name_trial(contest, candidate, knobs);
    /* A library builds its kernels when it is run. */
    const hn_stage shown = hn_is_library(candidate->variant) ? HN_STAGE_BUILD : stage;
    watch->notify(watch->user, shown, begins, contest->request->key, &trial);
}
