#include "entrants.h"

#include "base/error.h"
#include "base/hash.h"

_Static_assert(HONE_MAX_WIDE_KNOBS <= HN_MAX_AXES &&
                   HONE_MAX_WIDE_KNOB_VALUES <= HN_MAX_AXIS_VALUES,
               "each knob needs an axis");

hn_candidate hn_entrant_at(const hn_entrants *entrants, const hn_point *point)
{
    hn_candidate candidate = {.variant = entrants->variants[point->space]};
    hn_point_values(entrants->spaces, point, candidate.knobs);
    return candidate;
}

bool hn_entrant_point(const hn_entrants *entrants, const hn_candidate *candidate, hn_point *point)
{
    for (uint32_t i = 0; i < entrants->count; i++) {
        if (entrants->variants[i] == candidate->variant)
            return hn_point_from_values(entrants->spaces, i, candidate->knobs, point);
    }
    return false;
}

static bool accepts(void *user, const hn_point *point)
{
    const hn_contest *contest = user;
    const hn_candidate candidate = hn_entrant_at(&contest->entrants, point);
    hone_recipe recipe;
    return hn_describe(&candidate, contest->request->problem, &contest->tuner->device->info,
                       &recipe);
}

hone_status hn_observe(hn_contest *contest, const hn_candidate *candidate, double time)
{
    hn_point point;
    if (hn_entrant_point(&contest->entrants, candidate, &point) &&
        !hn_search_observe(contest->search, &point, time))
        return hn_out_of_memory();
    return HONE_OK;
}

hone_status hn_start_at(hn_contest *contest, const hn_candidate *candidate)
{
    hn_point point;
    if (hn_entrant_point(&contest->entrants, candidate, &point) &&
        !hn_search_start_at(contest->search, &point))
        return hn_out_of_memory();
    return HONE_OK;
}

hone_status hn_start_at_refit(hn_contest *contest, const hn_candidate *smaller)
{
    hn_entrants *entrants = &contest->entrants;
    for (uint32_t i = 0; i < entrants->count; i++) {
        /* A baseline's space is a single point, which moves. */
        if (entrants->variants[i] == smaller->variant && hn_is_baseline(smaller->variant)) {
            entrants->defaults[i] = *smaller;
            hn_search_forget(contest->search, i);
        }
    }
    return hn_start_at(contest, smaller);
}

static void enter_variant(hn_contest *contest, const hn_variant *variant)
{
    hn_entrants *entrants = &contest->entrants;
    hn_space *space = &entrants->spaces[entrants->count];
    hn_candidate *first = &entrants->defaults[entrants->count];
    entrants->variants[entrants->count++] = variant;

    hone_recipe recipe;
    if (!hn_variant_default(variant, contest->request->problem, &contest->tuner->device->info,
                            first, &recipe))
        *first = hn_fallback_candidate(variant);

    space->axis_count = (size_t)variant->knob_count;
    for (size_t k = 0; k < space->axis_count; k++) {
        const hone_wide_knob *knob = &variant->knobs[k];
        const bool is_free = (knob->flags & HONE_KNOB_HOST) != 0;
        if (hn_is_baseline(variant))
            space->axes[k] = (hn_axis){&first->knobs[k], 1, is_free};
        else
            space->axes[k] = (hn_axis){knob->values, (size_t)knob->count, is_free};
    }
}

hone_status hn_enter_variants(hn_contest *contest)
{
    const hn_tune_request *request = contest->request;
    const hn_operator *op = request->problem->op;
    for (int i = 0; i < op->variant_count; i++) {
        if (hn_competes(request, op->variants[i]))
            enter_variant(contest, op->variants[i]);
    }
    const uint64_t seed = hn_hash_int(request->key->id, contest->tuner->seed);
    contest->search =
        hn_search_create(contest->entrants.spaces, contest->entrants.count, accepts, contest, seed);
    return contest->search ? HONE_OK : hn_out_of_memory();
}
