/* Guesses which candidate would do best in a chain, in place of a call's own. */
#include "device/chain/step.h"
#include "state.h"

typedef struct guess {
    hn_candidate candidate;
    uint64_t build_hash;
    int launches;
    size_t items;     /* of the first */
    bool is_one_wave; /* it has no more groups than compute units */
} guess;

/* A small call waits on memory, and more work-items keep more loads in flight. */
static bool is_better(const guess *one, const guess *best)
{
    if (!best->candidate.variant || one->launches != best->launches)
        return !best->candidate.variant || one->launches < best->launches;
    return one->is_one_wave != best->is_one_wave ? one->is_one_wave : one->items > best->items;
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
        guess own = {suggestions[at], hn_build_hash(&recipe), recipe.step_count, .items = 1};
        for (int axis = 0; axis < recipe.steps[0].dimensions; axis++)
            own.items *= recipe.steps[0].items[axis];
        own.is_one_wave =
            own.items <= recipe.steps[0].group[0] * (size_t)device->info.compute_units;
        *best = is_better(&own, best) ? own : *best;
        return;
    }
}

static guess in_place_of(const hn_device *device, const hone_problem *problem,
                         const hn_variant *own)
{
    const hn_operator *op = problem->op;
    guess best = {0};
    consider(device, problem, own, &best);
    /* The variants after a baseline are never defaults. */
    const int others = best.is_one_wave || !own->builtin ? 0 : op->variant_count;
    for (int at = 0; at < others && !hn_is_baseline(op->variants[at]); at++)
        consider(device, problem, op->variants[at], &best);
    return best;
}

static guess usual_in_one_wave(const hn_device *device, const hone_problem *problem)
{
    hn_candidate usual;
    hone_recipe recipe;
    guess best = {0};
    if (hn_default_candidate(problem, &device->info, &usual, &recipe))
        consider(device, problem, usual.variant, &best);
    return best.is_one_wave ? best : (guess){0};
}

hn_candidate hn_find_stand_in(hn_tuner *tuner, const hone_problem *problem, const hn_variant *unfit,
                              bool may_build)
{
    const guess best = unfit ? in_place_of(tuner->device, problem, unfit)
                             : usual_in_one_wave(tuner->device, problem);
    hn_stored_verdict checked = {best.build_hash, ""};
    return may_build || hn_store_load_verdict(tuner->store, &tuner->device->info, &checked)
               ? best.candidate
               : (hn_candidate){0};
}
