#include "base/error.h"
#include "state.h"

#include <ctype.h>
#include <string.h>

enum { NEAREST_BUCKETS = 12, RANKED_OF_ANY_VARIANT = HN_MAX_RANKED - HN_MAX_VARIANTS };

bool hn_recognise(const hn_operator *op, const hone_cache_trial *trial, hn_candidate *candidate)
{
    const hn_variant *variant = hn_find_variant(op, trial->variant);
    if (!variant || variant->hash != trial->source)
        return false;
    *candidate = hn_fallback_candidate(variant);
    return hn_parse_knobs(trial->knobs, true, candidate) == HONE_OK;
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

/* Past the first few, a place goes only to the best of a variant. */
static void add_ranked(hn_ranking *ranking, const hn_candidate *candidate, double median_us)
{
    const bool is_crowded = ranking->count >= RANKED_OF_ANY_VARIANT;
    for (int i = 0; i < ranking->count; i++) {
        const hn_candidate *ranked = &ranking->entries[i].candidate;
        if (hn_same_candidate(ranked, candidate) ||
            (is_crowded && ranked->variant == candidate->variant))
            return;
    }
    if (ranking->count < HN_MAX_RANKED)
        ranking->entries[ranking->count++] = (hn_ranked){*candidate, median_us};
}

/* `own` is this key's entry on this device and driver, or NULL. */
static bool failed_here(const hn_entry *own, const hone_cache_trial *trial)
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
        if (hn_recognise(op, trial, &candidate) && (entry == own || !failed_here(own, trial)))
            add_ranked(ranking, &candidate, trial->median_us);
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

void hn_rank_exact(hn_tuner *tuner, const hone_problem *problem, const hn_key *key,
                   hn_ranking *ranking)
{
    const hn_operator *op = problem->op;
    *ranking = (hn_ranking){0};
    hn_entry *own = hn_store_load(tuner->store, key, &tuner->device->info);
    if (own && own->search_count > 0)
        rank_entry(op, own, own, ranking);

    if (ranking->count > 0) {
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

static const char *skip_number(const char *text)
{
    while (isdigit((unsigned char)*text) || *text == '-' || *text == '*')
        text++;
    return text;
}

/* Whether two buckets differ only in numbers. Another type or layout wants another kernel. */
static bool has_same_words(const char *one, const char *other)
{
    while (*one && *one == *other) {
        const bool starts_value = *one == '=';
        one = starts_value ? skip_number(one + 1) : one + 1;
        other = starts_value ? skip_number(other + 1) : other + 1;
    }
    return *one == *other;
}

/* The entry's best that may serve a stranger, if it accepts the problem. */
static bool find_loan(const hn_tuner *tuner, const hone_problem *problem, const hn_entry *entry,
                      const hn_entry *own, hn_candidate *candidate)
{
    for (size_t i = 0; i < entry->usable_count; i++) {
        const hone_cache_trial *trial = &entry->trials[i];
        if (!hn_recognise(problem->op, trial, candidate) || hn_is_library(candidate->variant))
            continue;
        hone_recipe recipe;
        return !failed_here(own, trial) &&
               hn_describe(candidate, problem, &tuner->device->info, &recipe);
    }
    return false;
}

static bool passes_in(hn_lab *lab, const hn_candidate *candidate, const hn_resolver *resolver)
{
    hn_executable executable;
    if (lab->build(lab, candidate, resolver, &executable) != HONE_OK)
        return false;
    hn_verdict verdict = {0};
    const bool passed = lab->prepare(lab, resolver) == HONE_OK &&
                        lab->run_for_check(lab, &executable) == HONE_OK &&
                        lab->judge(lab, &verdict) == HONE_OK && verdict.passed;
    if (passed)
        lab->keep(lab, &executable);
    lab->release(lab, &executable);
    return passed;
}

static bool passes_here(hn_tuner *tuner, const hone_problem *problem, const hn_candidate *candidate,
                        const hn_resolver *resolver)
{
    hn_lab *lab = NULL;
    if (tuner->open_lab(tuner->lab_user, problem, &lab) != HONE_OK)
        return false;
    const bool passed = passes_in(lab, candidate, resolver);
    lab->close(lab);
    return passed;
}

static void rank_neighbours(hn_tuner *tuner, const hone_problem *problem, const hn_key *key,
                            const hn_entry *own, hn_ranking *ranking)
{
    hn_entry *nearest = hn_store_nearest(tuner->store, key, &tuner->device->info, NEAREST_BUCKETS);
    for (const hn_entry *entry = nearest; entry; entry = entry->next) {
        hn_candidate candidate;
        if (has_same_words(entry->info.bucket, key->bucket) &&
            find_loan(tuner, problem, entry, own, &candidate))
            add_ranked(ranking, &candidate, 0);
    }
    hn_entries_free(nearest);
}

/* Only one is checked, so that a miss stays cheap. */
static bool find_sibling(hn_tuner *tuner, const hone_problem *problem, const hn_key *key,
                         const hn_entry *own, hn_candidate *candidate)
{
    hn_entry *siblings = hn_store_same_architecture(tuner->store, key, &tuner->device->info);
    bool found = false;
    for (const hn_entry *entry = siblings; entry && !found; entry = entry->next)
        found = find_loan(tuner, problem, entry, own, candidate);
    hn_entries_free(siblings);
    return found;
}

void hn_rank_nearest(hn_tuner *tuner, const hone_problem *problem, const hn_key *key,
                     const hn_resolver *resolver, hn_ranking *ranking)
{
    *ranking = (hn_ranking){0};
    hn_entry *own = hn_store_load(tuner->store, key, &tuner->device->info);
    rank_neighbours(tuner, problem, key, own, ranking);

    hn_candidate candidate;
    if (ranking->count == 0 && find_sibling(tuner, problem, key, own, &candidate) &&
        passes_here(tuner, problem, &candidate, resolver))
        add_ranked(ranking, &candidate, 0);
    hn_entries_free(own);
}
