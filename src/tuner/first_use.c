/* Nothing serves unchecked: a default, a borrowed winner or a runner-up is probed before its first
 * use, on a device where it may never have run. The verdict is kept in memory and in the cache. */
#include "base/error.h"
#include "os/clock.h"
#include "state.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct hn_known_verdict {
    struct hn_known_verdict *next;
    uint64_t subject;
    char reason[]; /* empty if it passed */
} known_verdict;

const char *hn_recall_verdict(const hn_tuner *tuner, uint64_t subject)
{
    const known_verdict *known = tuner->verdicts[subject % HN_VERDICT_CHAINS];
    while (known && known->subject != subject)
        known = known->next;
    return known ? known->reason : NULL;
}

void hn_remember_verdict(hn_tuner *tuner, uint64_t subject, const char *reason)
{
    known_verdict *known = malloc(sizeof *known + strlen(reason) + 1);
    if (!known)
        return;
    known_verdict *_Atomic *chain = &tuner->verdicts[subject % HN_VERDICT_CHAINS];
    *known = (known_verdict){*chain, subject};
    memcpy(known->reason, reason, strlen(reason) + 1);
    while (!atomic_compare_exchange_weak(chain, &known->next, known))
        continue;
}

void hn_forget_verdicts(hn_tuner *tuner)
{
    for (int chain = 0; chain < HN_VERDICT_CHAINS; chain++) {
        for (known_verdict *known = tuner->verdicts[chain], *next; known; known = next) {
            next = known->next;
            free(known);
        }
    }
}

static bool is_default(const hn_tuner *tuner, const hone_problem *problem,
                       const hn_candidate *candidate)
{
    hn_candidate usual;
    hone_recipe recipe;
    return hn_default_candidate(problem, &tuner->device->info, &usual, &recipe) &&
           hn_same_candidate(candidate, &usual);
}

/* Only a wrong result is stored: a failed launch may be the device's bad moment. */
static hone_status reach_verdict(hn_tuner *tuner, const hone_problem *problem,
                                 const hn_executable *executable, int first,
                                 const hn_resolver *resolver, hn_stored_verdict *stored)
{
    if (problem->op->real_inputs) {
        if (!is_default(tuner, problem, &executable->nodes[first].candidate))
            (void)snprintf(stored->reason, sizeof stored->reason,
                           "only tuning has the real data to check it on");
        return HONE_OK;
    }
    hn_executable own = {.count = executable->count - first};
    memcpy(own.nodes, executable->nodes + first, (size_t)own.count * sizeof own.nodes[0]);
    hn_verdict verdict;
    const double start = hn_seconds();
    const hone_status status = hn_probe_on_device(tuner, problem, &own, resolver, &verdict);
    if (status == HONE_OK) {
        if (!verdict.passed)
            (void)snprintf(stored->reason, sizeof stored->reason, "wrong result: %.240s",
                           verdict.reason);
        hn_store_save_verdict(tuner->store, &tuner->device->info, stored);
        hn_log_message(tuner->log, HONE_LOG_INFO, "checked %s %s before its first use, in %.1f ms",
                       problem->op->def.name, own.nodes[0].candidate.variant->def.name,
                       (hn_seconds() - start) * 1e3);
    } else if (status == HONE_ERROR_MEMORY && hn_harness_fits(tuner->device, problem) != HONE_OK) {
        hn_log_message(tuner->log, HONE_LOG_INFO, "%s; it runs unchecked", hone_last_error());
    } else if (status == HONE_ERROR_OPENCL) {
        (void)snprintf(stored->reason, sizeof stored->reason, "%s", hone_last_error());
    } else {
        return status;
    }
    return HONE_OK;
}

hone_status hn_admit(hn_tuner *tuner, const hone_problem *problem, const hn_executable *executable,
                     int first, const hn_resolver *resolver)
{
    const uint64_t subject = hn_verdict_subject(problem, executable, first, false);
    const char *reason = hn_recall_verdict(tuner, subject);
    hn_stored_verdict stored;
    if (!reason) {
        stored = (hn_stored_verdict){hn_verdict_subject(problem, executable, first, true), ""};
        if (!hn_store_load_verdict(tuner->store, &tuner->device->info, &stored))
            HN_TRY(reach_verdict(tuner, problem, executable, first, resolver, &stored));
        reason = stored.reason;
        hn_remember_verdict(tuner, subject, reason);
    }
    if (!*reason)
        return HONE_OK;
    return hn_fail(HONE_ERROR_NO_CANDIDATE, "the variant %s failed its check on this device: %s",
                   executable->nodes[first].candidate.variant->def.name, reason);
}
