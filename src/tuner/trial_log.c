#include "trial_log.h"

#include "base/error.h"
#include "budget.h"
#include "records.h"

#include <math.h>
#include <stdio.h>

enum { MARK_SECONDS = 600 };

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
    for (size_t i = 0; i < contest->entrants.count; i++) {
        if (contest->entrants.variants[i] == candidate->variant && !contest->failures[i][0])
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
    for (size_t i = 0; i < contest->entrants.count; i++)
        sources[i] = contest->entrants.variants[i]->hash;

    char knobs[HN_KNOBS_TEXT_BYTES];
    const hone_cache_trial trial = name_trial(contest, &winner->candidate, knobs);
    const hn_tune_request *request = contest->request;
    const hn_stored_search search = {
        .effort = request->effort,
        .background = request->background,
        .seconds = fmax(hn_spent(contest), contest->is_cut_short ? contest->budget : 0),
        .is_cut_short = contest->is_cut_short,
        .sources = sources,
        .source_count = contest->entrants.count,
        .winner = &trial,
    };
    const hn_tuner *tuner = contest->tuner;
    hn_store_save_search(tuner->store, request->key, &tuner->device->info, &search);
    hn_log_message(tuner->log, HONE_LOG_INFO,
                   "tuned %s %s: %s %s takes %.2f us; %zu trials in %.2f s", request->key->op,
                   request->key->bucket, trial.variant, knobs, winner->median_us, contest->trials,
                   hn_spent(contest));
}

hone_status hn_explain_no_winner(const hn_contest *contest)
{
    const hn_tune_request *request = contest->request;
    hn_set_error("%s: no candidate passed for %s", request->key->op, request->key->bucket);
    for (size_t i = 0; i < contest->entrants.count; i++) {
        const hn_candidate *tried = &contest->entrants.defaults[i];
        const char *reason = contest->failures[i];
        hone_recipe recipe;
        if (!*reason &&
            !hn_describe(tried, request->problem, &contest->tuner->device->info, &recipe))
            reason = recipe.refusal ? recipe.refusal : "it refuses the problem";
        hn_set_error("%s\n  %s: %s", hone_last_error(), tried->variant->def.name,
                     *reason ? reason : "not tried");
    }
    return contest->lacked_memory ? HONE_ERROR_MEMORY : HONE_ERROR_NO_CANDIDATE;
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
