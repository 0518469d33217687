/* The inside of a tuner, for this folder alone. */
#ifndef HN_TUNER_STATE_H
#define HN_TUNER_STATE_H

#include "cache/store.h"
#include "os/thread.h"
#include "trial_backend.h"

enum { HN_VERDICT_CHAINS = 1024 };

struct hn_tuner {
    const hn_device *device;
    hn_store *store;
    hn_program_cache *programs;
    hn_log *log;
    uint32_t seed;
    int build_threads;
    hn_watch watch;
    hn_prebuilder prebuilder;
    hn_backend_opener open_backend;
    void *backend_user;
    _Atomic(hn_stopwatch *) spare_stopwatch; /* kept between keys: it holds a large buffer */
    atomic_uint_least64_t trials;
    atomic_bool warned_of_clock;
    struct hn_known_verdict *_Atomic verdicts[HN_VERDICT_CHAINS];
    hn_mutex linking; /* guards these */
    struct hn_known_link *links;
};

/* False unless this process has the trial's variant, unchanged, and its knobs are on the lists. */
bool hn_recognise(const hn_operator *op, const hone_cache_trial *trial, hn_candidate *candidate);

/* The same, whatever the variant's source was: after an edit, the old knobs are still a good guess.
 * Knobs that the trial lacks take their defaults. */
bool hn_read_hint(const hn_operator *op, const hone_cache_trial *trial, hn_candidate *candidate);

/* The effort that the entry's searches have spent on every variant, or on `only` if not NULL. */
hone_effort hn_covered_effort(const hn_entry *entry, const hn_operator *op, const hn_variant *only,
                              bool or_background);

static inline bool hn_is_library(const hn_variant *variant)
{
    return (variant->def.flags & HONE_VARIANT_LIBRARY) != 0;
}

static inline bool hn_is_baseline(const hn_variant *variant)
{
    return (variant->def.flags & HONE_VARIANT_BASELINE) != 0;
}

static inline bool hn_competes(const hn_tune_request *request, const hn_variant *variant)
{
    if (request->only_variant)
        return variant == request->only_variant;
    return !hn_is_library(variant) || request->effort >= HONE_EFFORT_NORMAL;
}

/* Past the first few, a place goes only to the best of a variant. */
void hn_add_ranked(hn_ranking *ranking, hn_ranked added);
/* `own` is this key's entry on this device and driver, or NULL. */
bool hn_failed_here(const hn_entry *own, const hone_cache_trial *trial);

/* The one in memory must be quick to make, and the stored one the same in every process. */
uint64_t hn_verdict_subject(const hone_problem *problem, const hn_executable *executable, int first,
                            bool is_stored);
/* Spares a winner's program the check before first use. */
void hn_note_passed(hn_tuner *tuner, const hone_problem *problem, const hn_executable *executable);
/* Its reason, which is empty if it passed; NULL if there is none in memory. */
const char *hn_recall_verdict(const hn_tuner *tuner, uint64_t subject);
void hn_remember_verdict(hn_tuner *tuner, uint64_t subject, const char *reason);
void hn_forget_verdicts(hn_tuner *tuner);
void hn_forget_links(hn_tuner *tuner);

#endif
