/* A candidate earns its place in a chain: there it must give the same bits as it does apart, and
 * be as quick as what would run otherwise. The verdict is kept as a first use's is. */
#include "base/hash.h"
#include "state.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct hn_known_link {
    hn_linked linked;
    struct hn_known_link *next;
} known_link;

void hn_forget_links(hn_tuner *tuner)
{
    for (known_link *known = tuner->links, *next; known; known = next) {
        next = known->next;
        hn_free_linked(&known->linked);
        free(known);
    }
}

static known_link *add_link(hn_tuner *tuner, const hn_kernel_set *set)
{
    known_link *known = malloc(sizeof *known);
    if (!known || hn_link(set, &known->linked) != HONE_OK) {
        free(known);
        return NULL;
    }
    known->next = tuner->links;
    return tuner->links = known;
}

hn_linked *hn_get_linked(hn_tuner *tuner, const hn_kernel_set *set)
{
    hn_mutex_lock(&tuner->linking);
    known_link *known = tuner->links;
    while (known && memcmp(&known->linked.set, set, sizeof *set) != 0)
        known = known->next;
    known = known ? known : add_link(tuner, set);
    hn_mutex_unlock(&tuner->linking);
    return known ? &known->linked : NULL;
}

static uint64_t hash_executable(uint64_t hash, const hn_executable *executable)
{
    for (const hn_node *node = executable->nodes; node < executable->nodes + executable->count;
         node++)
        hash = hn_hash_bytes(hn_hash_int(hash, node->build_hash), node->candidate.knobs,
                             node->candidate.variant->knob_count * sizeof(int32_t));
    return hash;
}

static uint64_t subject_of(const hn_chain_trial *trial)
{
    hn_key key;
    hn_make_key(trial->problem, &key);
    const uint64_t hash = hn_hash_int(trial->linked->hash, key.id);
    return hash_executable(hash_executable(hash, trial->executable), trial->rival);
}

/* A failure to run is not stored: it may be the device's bad moment. */
static void reach_verdict(hn_tuner *tuner, const hn_chain_trial *trial, hn_stored_verdict *stored)
{
    hn_verdict verdict = {0};
    const bool ran = hn_build_linked(trial->linked) == HONE_OK &&
                     hn_try_chain_on_device(tuner, trial, &verdict) == HONE_OK;
    const char *reason = ran ? verdict.reason : hone_last_error();
    const bool passed = ran && verdict.passed;
    hn_log_message(tuner->log, HONE_LOG_INFO, "%s %s is %s: %s", trial->problem->op->def.name,
                   trial->executable->nodes[0].candidate.variant->def.name,
                   passed ? "chained" : "not chained", reason);
    (void)snprintf(stored->reason, sizeof stored->reason, "%.255s", passed ? "" : reason);
    if (ran)
        hn_store_save_verdict(tuner->store, &tuner->device->info, stored);
}

static bool has_passed(hn_tuner *tuner, const hn_chain_trial *trial, bool may_try)
{
    hn_stored_verdict stored = {subject_of(trial), ""};
    const char *reason = hn_recall_verdict(tuner, stored.subject);
    if (reason)
        return !*reason;
    if (!hn_store_load_verdict(tuner->store, &tuner->device->info, &stored)) {
        if (!may_try)
            return false;
        reach_verdict(tuner, trial, &stored);
    }
    hn_remember_verdict(tuner, stored.subject, stored.reason);
    return !*stored.reason;
}

bool hn_admit_to_chain(hn_tuner *tuner, const hn_chain_trial *trial, bool may_try)
{
    hn_mutex_lock(&tuner->linking);
    const bool is_admitted =
        has_passed(tuner, trial, may_try) && hn_build_linked(trial->linked) == HONE_OK;
    hn_mutex_unlock(&tuner->linking);
    return is_admitted;
}
