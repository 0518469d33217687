#include "seeding.h"

#include "base/error.h"
#include "entrants.h"
#include "records.h"
#include "trial_log.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { NEIGHBOUR_BUCKETS = 3, OTHER_DEVICES = 4, LEADERS_OF_THIS_KEY = 4, EARLY_SUGGESTIONS = 2 };

static bool is_barred(const hone_cache_trial *trial)
{
    return trial->status == HONE_TRIAL_WRONG || trial->status == HONE_TRIAL_CRASHED ||
           trial->status == HONE_TRIAL_HUNG || (trial->flags & HONE_TRIAL_BARRED) != 0;
}

/* Whether a stored trial stands in for a new one. */
static bool still_holds(const hn_contest *contest, const hn_entry *stored,
                        const hone_cache_trial *trial)
{
    if (trial->status == HONE_TRIAL_CRASHED || trial->status == HONE_TRIAL_HUNG)
        return true;
    const bool was_background = (trial->flags & HONE_TRIAL_BACKGROUND) != 0;
    if (was_background != contest->request->background ||
        strcmp(trial->problem, contest->problem_text) != 0)
        return is_barred(trial);
    /* Where everything failed, the fault may lie elsewhere: in a full disk, or the reference. */
    return !contest->request->force && stored->usable_count > 0;
}

static hone_status resume(hn_contest *contest, const hn_entry *stored)
{
    for (size_t i = 0; i < stored->trial_count; i++) {
        const hone_cache_trial *trial = &stored->trials[i];
        hn_record record = {
            .status = trial->status, .median_us = trial->median_us, .samples = trial->samples};
        if (!hn_recognise(contest->request->problem->op, trial, &record.candidate))
            continue;
        if (is_barred(trial) && hn_is_timed(&record))
            record.status = HONE_TRIAL_WRONG;
        if (!still_holds(contest, stored, trial))
            continue;
        if (!hn_is_timed(&record) && *trial->reason)
            hn_note_failure(contest, &record.candidate, trial->reason);
        HN_TRY(hn_add_record(contest, &record));
    }
    return HONE_OK;
}

static hone_status start_at_leaders(hn_contest *contest, const hn_entry *entry, size_t count)
{
    for (size_t i = 0; i < entry->usable_count && i < count; i++) {
        hn_candidate candidate;
        if (hn_read_hint(contest->request->problem->op, &entry->trials[i], &candidate))
            HN_TRY(hn_start_at(contest, &candidate));
    }
    return HONE_OK;
}

/* Costs, unlike times, compare among the problems of a bucket. */
static hone_status learn_from(hn_contest *contest, const hn_entry *entry)
{
    hn_observation *results = calloc(entry->trial_count, sizeof *results);
    if (!results)
        return hn_out_of_memory();
    size_t count = 0;
    for (size_t i = 0; i < entry->trial_count; i++) {
        const hone_cache_trial *trial = &entry->trials[i];
        const bool is_timed = trial->status <= HONE_TRIAL_DROPPED && !is_barred(trial);
        hn_candidate candidate;
        if (hn_read_hint(contest->request->problem->op, trial, &candidate) &&
            hn_entrant_point(&contest->entrants, &candidate, &results[count].point))
            results[count++].time = is_timed ? trial->cost : INFINITY;
    }
    const bool learnt = hn_search_add_prior(contest->search, results, count);
    free(results);
    return learnt ? HONE_OK : hn_out_of_memory();
}

/* What a list of related entries is good for. */
enum { AS_STARTS = 1, AS_PRIORS = 2 };

/* Frees the list. */
static hone_status consult(hn_contest *contest, hn_entry *entries, int uses)
{
    hone_status status = HONE_OK;
    for (const hn_entry *entry = entries; entry && status == HONE_OK; entry = entry->next) {
        if (uses & AS_STARTS)
            status = start_at_leaders(contest, entry, 1);
        if (status == HONE_OK && (uses & AS_PRIORS))
            status = learn_from(contest, entry);
    }
    hn_entries_free(entries);
    return status;
}

/* Another architecture's winner is a poor guess, though its ranking of all its trials is a good
 * guide. */
static hone_status consult_relatives(hn_contest *contest)
{
    hn_store *store = contest->tuner->store;
    const hn_key *key = contest->request->key;
    const hone_device_info *device = &contest->tuner->device->info;
    HN_TRY(consult(contest, hn_store_other_drivers(store, key, device), AS_STARTS | AS_PRIORS));
    HN_TRY(consult(contest, hn_store_same_architecture(store, key, device), AS_STARTS));
    HN_TRY(consult(contest, hn_store_nearest(store, key, device, NEIGHBOUR_BUCKETS),
                   AS_STARTS | AS_PRIORS));
    return consult(contest, hn_store_other_devices(store, key, device, OTHER_DEVICES), AS_PRIORS);
}

/* Rank by rank across the variants, so that a short budget reaches each one's best guess. */
static hone_status start_at_suggestions(hn_contest *contest, int first_rank, int end_rank)
{
    for (int rank = first_rank; rank < end_rank; rank++) {
        for (size_t i = 0; i < contest->entrants.count; i++) {
            const hn_variant *variant = contest->entrants.variants[i];
            hn_candidate suggestions[HN_MAX_SUGGESTIONS];
            const int count = hn_suggestions(variant, contest->request->problem,
                                             &contest->tuner->device->info, suggestions);
            if (rank < count && !hn_is_baseline(variant))
                HN_TRY(hn_start_at(contest, &suggestions[rank]));
        }
    }
    return HONE_OK;
}

static hone_status start_at_defaults(hn_contest *contest, bool of_baselines)
{
    for (size_t i = 0; i < contest->entrants.count; i++) {
        if (hn_is_baseline(contest->entrants.variants[i]) == of_baselines)
            HN_TRY(hn_start_at(contest, &contest->entrants.defaults[i]));
    }
    return HONE_OK;
}

static hone_status queue_starts(hn_contest *contest, const hn_entry *stored)
{
    HN_TRY(hn_start_at(contest, &contest->default_candidate));
    if (stored)
        HN_TRY(start_at_leaders(contest, stored, LEADERS_OF_THIS_KEY));
    HN_TRY(consult_relatives(contest));
    HN_TRY(start_at_defaults(contest, false));
    HN_TRY(start_at_suggestions(contest, 0, EARLY_SUGGESTIONS));
    HN_TRY(start_at_defaults(contest, true));
    return start_at_suggestions(contest, EARLY_SUGGESTIONS, HN_MAX_SUGGESTIONS);
}

static void find_incumbent(hn_contest *contest)
{
    const hn_tune_request *request = contest->request;
    hone_recipe recipe;
    if (!hn_default_candidate(request->problem, &contest->tuner->device->info,
                              &contest->default_candidate, &recipe))
        contest->default_candidate = (hn_candidate){0};

    hn_ranking ranking;
    hn_rank_exact(contest->tuner, request->problem, request->key, &ranking);
    contest->incumbent =
        ranking.count > 0 ? ranking.entries[0].candidate : contest->default_candidate;
}

hone_status hn_seed_search(hn_contest *contest, const hn_entry *stored)
{
    find_incumbent(contest);
    if (stored)
        HN_TRY(resume(contest, stored));
    return queue_starts(contest, stored);
}
