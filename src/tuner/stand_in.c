/* Guesses which candidate would do best in a chain, for a call whose own cannot be in one. */
#include "device/chain/step.h"
#include "state.h"

typedef struct guess {
    hn_candidate candidate;
    uint64_t build_hash;
    int launches;
    size_t items; /* of the first */
} guess;

/* A small call waits on memory, and more work-items keep more loads in flight. */
static bool is_better(const guess *one, const guess *best)
{
    return !best->candidate.variant || one->launches < best->launches ||
           (one->launches == best->launches && one->items > best->items);
}

/* Its first suggestion that could be chained. */
static void consider(const hn_device *device, const hone_problem *problem,
                     const hn_variant *variant, guess *best)
{
    hn_candidate suggestions[HN_MAX_SUGGESTIONS];
    const int count = hn_suggestions(variant, problem, &device->info, suggestions);
    for (int at = 0; at < count; at++) {
        hone_recipe recipe;
        if (!hn_describe(&suggestions[at], problem, &device->info, &recipe) ||
            !hn_may_be_chained(device, &recipe))
            continue;
        guess own = {suggestions[at], hn_build_hash(&recipe), recipe.step_count, 1};
        for (int axis = 0; axis < recipe.steps[0].dimensions; axis++)
            own.items *= recipe.steps[0].items[axis];
        *best = is_better(&own, best) ? own : *best;
        return;
    }
}

hn_candidate hn_find_stand_in(hn_tuner *tuner, const hone_problem *problem, const hn_variant *own,
                              bool may_build)
{
    const hn_operator *op = problem->op;
    guess best = {0};
    if (!own->builtin)
        return best.candidate;
    consider(tuner->device, problem, own, &best);
    /* The variants after a baseline are never defaults. */
    const int others = best.candidate.variant ? 0 : op->variant_count;
    for (int at = 0; at < others && !hn_is_baseline(op->variants[at]); at++)
        consider(tuner->device, problem, op->variants[at], &best);

    hn_stored_verdict checked = {best.build_hash, ""};
    return may_build || hn_store_load_verdict(tuner->store, &tuner->device->info, &checked)
               ? best.candidate
               : (hn_candidate){0};
}
