/* What serves a key that has no results: the winner of another bucket, or of another card. */
#include "state.h"

#include <stdio.h>
#include <string.h>

enum { NEAREST_BUCKETS = 12 };

static const double NEAR_OCTAVES = 2; /* summed over the extents */
static const double CLEAR_GAIN = 1.1;

/* The entry's best that may serve a stranger, if it accepts the problem. */
static bool find_borrowed(const hn_tuner *tuner, const hone_problem *problem, const hn_entry *entry,
                          const hn_entry *own, hn_candidate *candidate)
{
    for (size_t i = 0; i < entry->usable_count; i++) {
        const hone_cache_trial *trial = &entry->trials[i];
        if (!hn_recognise(problem->op, trial, candidate) || hn_is_library(candidate->variant))
            continue;
        hone_recipe recipe;
        return !hn_failed_here(own, trial) &&
               hn_describe(candidate, problem, &tuner->device->info, &recipe);
    }
    return false;
}

/* Whether tuning found more there than the variant's own suggestion, give or take noise. */
static bool beat_its_default(const hn_entry *entry)
{
    const hone_cache_trial *winner = &entry->trials[0];
    for (size_t i = 0; i < entry->trial_count; i++) {
        const hone_cache_trial *trial = &entry->trials[i];
        if ((trial->flags & HONE_TRIAL_DEFAULT) && trial->median_us > 0 &&
            strcmp(trial->problem, winner->problem) == 0)
            return trial->median_us > CLEAR_GAIN * winner->median_us;
    }
    return true;
}

/* Among tiny problems anything may win, and then take a hundred times too long on a large one. */
static bool travels_far(const hn_tuner *tuner, const hone_problem *problem,
                        const hn_variant *variant)
{
    hn_candidate usual;
    hone_recipe recipe;
    if (!hn_default_candidate(problem, &tuner->device->info, &usual, &recipe))
        return true;
    return usual.variant == variant || !(usual.variant->def.suggest || hn_is_baseline(variant));
}

static void rank_neighbours(hn_tuner *tuner, const hone_problem *problem, const hn_key *key,
                            const hn_entry *own, hn_ranking *ranking)
{
    hn_entry *nearest = hn_store_nearest(tuner->store, key, &tuner->device->info, NEAREST_BUCKETS);
    for (const hn_entry *entry = nearest; entry; entry = entry->next) {
        hn_ranked borrowed = {0};
        if (!hn_has_same_words(key, entry->info.bucket) ||
            !find_borrowed(tuner, problem, entry, own, &borrowed.candidate))
            continue;
        const hn_variant *variant = borrowed.candidate.variant;
        const bool is_far = entry->distance > NEAR_OCTAVES;
        /* Where something has failed, a suggestion might be that very candidate. */
        borrowed.is_refitted = variant->def.suggest && (is_far || !beat_its_default(entry)) &&
                               !(own && own->trial_count > own->usable_count);
        if (!is_far || travels_far(tuner, problem, variant))
            hn_add_ranked(ranking, borrowed);
    }
    hn_entries_free(nearest);
}

static bool find_sibling(hn_tuner *tuner, const hone_problem *problem, const hn_key *key,
                         const hn_entry *own, hn_candidate *candidate)
{
    hn_entry *siblings = hn_store_same_architecture(tuner->store, key, &tuner->device->info);
    bool found = false;
    for (const hn_entry *entry = siblings; entry && !found; entry = entry->next)
        found = find_borrowed(tuner, problem, entry, own, candidate);
    hn_entries_free(siblings);
    return found;
}

void hn_rank_nearest(hn_tuner *tuner, const hone_problem *problem, const hn_key *key,
                     hn_ranking *ranking)
{
    *ranking = (hn_ranking){0};
    hn_entry *own = hn_store_load(tuner->store, key, &tuner->device->info);
    rank_neighbours(tuner, problem, key, own, ranking);

    hn_candidate candidate;
    if (ranking->count == 0 && find_sibling(tuner, problem, key, own, &candidate))
        hn_add_ranked(ranking, (hn_ranked){.candidate = candidate});
    hn_entries_free(own);
}

hone_short_text hn_explain_miss(hn_tuner *tuner, const hone_problem *problem, const hn_key *key)
{
    const hone_device_info *device = &tuner->device->info;
    hone_short_text clause = {""};
    hn_entry *own = hn_store_load(tuner->store, key, device);
    hn_entry *siblings = hn_store_same_architecture(tuner->store, key, device);
    if (own && own->usable_count > 0)
        (void)snprintf(clause.text, sizeof clause.text, "; its variant %.64s %s",
                       own->trials[0].variant,
                       hn_find_variant(problem->op, own->trials[0].variant)
                           ? "has changed since it was tuned: run tune-warm --stale"
                           : "won, but is not registered");
    else if (siblings)
        (void)snprintf(clause.text, sizeof clause.text,
                       "; it has one for %.80s with %d compute units, and this device has %d",
                       siblings->info.device->name, siblings->info.device->compute_units,
                       device->compute_units);
    hn_entries_free(own);
    hn_entries_free(siblings);
    return clause;
}
