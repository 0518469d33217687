#include "state.h"

#include <string.h>

enum { RANKED_OF_ANY_VARIANT = HN_MAX_RANKED - HN_MAX_VARIANTS };

bool hn_recognise(const hn_operator *op, const hone_cache_trial *trial, hn_candidate *candidate)
{
    const hn_variant *variant = hn_find_variant(op, trial->variant);
    if (!variant || variant->hash != trial->source)
        return false;
    *candidate = hn_fallback_candidate(variant);
    return hn_parse_knobs(trial->knobs, true, candidate) == HONE_OK;
}

bool hn_read_hint(const hn_operator *op, const hone_cache_trial *trial, hn_candidate *candidate)
{
    const hn_variant *variant = hn_find_variant(op, trial->variant);
    if (!variant)
        return false;
    *candidate = hn_fallback_candidate(variant);
    return hn_parse_knobs(trial->knobs, false, candidate) == HONE_OK;
}

hone_effort hn_covered_effort(const hn_entry *entry, const hn_operator *op, const hn_variant *only,
                              bool or_background)
{
    if (only)
        return hn_entry_effort(entry, only->hash, or_background);
    hone_effort least = HONE_EFFORT_EXHAUSTIVE;
    for (int i = 0; i < op->variant_count; i++) {
        hone_effort effort = hn_entry_effort(entry, op->variants[i]->hash, or_background);
        if (hn_is_library(op->variants[i]) && effort < HONE_EFFORT_QUICK)
            effort = HONE_EFFORT_QUICK;
        least = effort < least ? effort : least;
    }
    return least;
}

void hn_add_ranked(hn_ranking *ranking, hn_ranked added)
{
    const hn_candidate *candidate = &added.candidate;
    const bool is_crowded = ranking->count >= RANKED_OF_ANY_VARIANT;
    for (int i = 0; i < ranking->count; i++) {
        const hn_candidate *ranked = &ranking->entries[i].candidate;
        if (hn_same_candidate(ranked, candidate) ||
            (is_crowded && ranked->variant == candidate->variant))
            return;
    }
    if (ranking->count < HN_MAX_RANKED)
        ranking->entries[ranking->count++] = added;
}

bool hn_failed_here(const hn_entry *own, const hone_cache_trial *trial)
{
    for (size_t i = own ? own->usable_count : 0; own && i < own->trial_count; i++) {
        const hone_cache_trial *here = &own->trials[i];
        if (here->status > HONE_TRIAL_DROPPED && here->source == trial->source &&
            strcmp(here->variant, trial->variant) == 0 && strcmp(here->knobs, trial->knobs) == 0)
            return true;
    }
    return false;
}

static void rank_entry(const hn_operator *op, const hn_entry *entry, const hn_entry *own,
                       hn_ranking *ranking)
{
    for (size_t i = 0; i < entry->usable_count; i++) {
        const hone_cache_trial *trial = &entry->trials[i];
        hn_candidate candidate;
        if (hn_recognise(op, trial, &candidate) && (entry == own || !hn_failed_here(own, trial)))
            hn_add_ranked(ranking, (hn_ranked){candidate, .median_us = trial->median_us});
    }
}

static void rank_older_drivers(hn_tuner *tuner, const hn_operator *op, const hn_key *key,
                               const hn_entry *own, hn_ranking *ranking)
{
    hn_entry *others = hn_store_other_drivers(tuner->store, key, &tuner->device->info);
    for (const hn_entry *entry = others; entry && ranking->count == 0; entry = entry->next)
        rank_entry(op, entry, own, ranking);
    hn_entries_free(others);
}

/* A header may have changed since, which a trial does not record. */
static uint64_t examined_build(const hn_tuner *tuner, const hn_operator *op, const hn_entry *own,
                               const hn_candidate *winner)
{
    for (size_t i = 0; i < own->usable_count; i++) {
        const hone_cache_trial *trial = &own->trials[i];
        hn_candidate candidate;
        hone_problem problem;
        hone_recipe recipe;
        if ((trial->flags & HONE_TRIAL_CHOSEN) && hn_recognise(op, trial, &candidate) &&
            hn_same_candidate(&candidate, winner) && !winner->variant->includes &&
            hn_problem_from_json(op, trial->problem, &problem) &&
            hn_describe(winner, &problem, &tuner->device->info, &recipe))
            return hn_build_hash(&recipe);
    }
    return 0;
}

void hn_rank_exact(hn_tuner *tuner, const hone_problem *problem, const hn_key *key,
                   hn_ranking *ranking)
{
    const hn_operator *op = problem->op;
    *ranking = (hn_ranking){0};
    hn_entry *own = hn_store_load(tuner->store, key, &tuner->device->info);
    if (own && own->search_count > 0)
        rank_entry(op, own, own, ranking);

    if (own && ranking->count > 0) {
        ranking->entries[0].examined_build =
            examined_build(tuner, op, own, &ranking->entries[0].candidate);
        ranking->is_cut_short = (own->trials[0].flags & HONE_TRIAL_CUT_SHORT) != 0;
        ranking->effort = hn_covered_effort(own, op, NULL, true);
        ranking->background = hn_covered_effort(own, op, NULL, false) < ranking->effort;
    } else {
        /* An older driver's winner is a better bet than the leader of an unfinished search. */
        rank_older_drivers(tuner, op, key, own, ranking);
        if (own)
            rank_entry(op, own, own, ranking);
    }
    hn_entries_free(own);
}
