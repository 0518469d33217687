/* Keys that an earlier release tuned. Its kernels have changed since, so its trials prove nothing,
 * but its winner is still the best guess, and a strict application must keep running. */
#include "state.h"

#include <string.h>

/* Built-in variants have no prefix. One that a search here has covered has newer results. */
static bool is_stale(const hn_operator *op, const hn_entry *own, const hone_cache_trial *trial)
{
    const hn_variant *variant = hn_find_variant(op, trial->variant);
    if (strchr(trial->variant, '.') || !op->variants[0]->builtin ||
        (variant && hn_entry_effort(own, variant->hash, true)))
        return false;
    for (int i = 0; i < op->variant_count; i++)
        if (op->variants[i]->builtin && !hn_is_library(op->variants[i]) &&
            !hn_entry_effort(own, op->variants[i]->hash, true))
            return true;
    return false;
}

typedef struct wanted_key {
    const hn_operator *op;
    const hn_key *key;
} wanted_key;

static bool has_wanted_key(void *user, const char *problem_text)
{
    const wanted_key *wanted = user;
    hone_problem problem;
    hn_key key;
    if (!hn_problem_from_json(wanted->op, problem_text, &problem))
        return false;
    hn_make_key(&problem, &key);
    return key.id == wanted->key->id;
}

/* The best trial that is either current or stale decides. False if there is none. */
static bool find_stale(const hn_operator *op, const hn_entry *entry, const hn_entry *own,
                       bool is_rekeyed, const hone_cache_trial **winner)
{
    for (size_t i = 0; entry && i < entry->usable_count; i++) {
        hn_candidate candidate;
        const hone_cache_trial *trial = &entry->trials[i];
        if (!is_rekeyed && hn_recognise(op, trial, &candidate))
            return true;
        if (is_stale(op, own, trial)) {
            *winner = trial;
            return true;
        }
    }
    return false;
}

/* `*winner` is NULL if the key is not stale. Free the entries that hold it. */
static hn_entry *load_stale(const hn_tuner *tuner, const hn_operator *op, const hn_key *key,
                            const hone_cache_trial **winner)
{
    const hone_device_info *device = &tuner->device->info;
    hn_entry *own = hn_store_load(tuner->store, key, device);
    *winner = NULL;
    if (own && own->search_count > 0 && find_stale(op, own, own, false, winner))
        return own;

    hn_entry *others = hn_store_other_drivers(tuner->store, key, device);
    bool decided = false;
    for (const hn_entry *entry = others; entry && !decided; entry = entry->next)
        decided = find_stale(op, entry, own, false, winner);
    if (!decided && find_stale(op, own, own, false, winner) && *winner) {
        hn_entries_free(others);
        return own;
    }
    if (!decided && op->variants[0]->builtin && op->def.revision > 0) {
        hn_entries_free(others);
        others = hn_store_other_revision(tuner->store, key, device, has_wanted_key,
                                         &(wanted_key){op, key});
        find_stale(op, others, own, true, winner);
    }
    hn_entries_free(own);
    return others;
}

bool hn_is_stale(hn_tuner *tuner, const hone_problem *problem, const hn_key *key)
{
    const hone_cache_trial *winner;
    hn_entries_free(load_stale(tuner, problem->op, key, &winner));
    return winner != NULL;
}

void hn_rank_stale(hn_tuner *tuner, const hone_problem *problem, const hn_key *key,
                   hn_ranking *ranking)
{
    const hone_cache_trial *winner;
    hn_entry *entries = load_stale(tuner, problem->op, key, &winner);
    hn_ranked hint = {0};
    *ranking = (hn_ranking){0};
    if (winner && hn_read_hint(problem->op, winner, &hint.candidate))
        hn_add_ranked(ranking, hint);
    hn_entries_free(entries);
}
