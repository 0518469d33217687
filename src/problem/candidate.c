#include "candidate.h"

#include "base/error.h"
#include "base/text.h"
#include "recipe.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

hn_candidate hn_fallback_candidate(const hn_variant *variant)
{
    hn_candidate candidate = {.variant = variant};
    for (int knob = 0; knob < variant->knob_count; knob++)
        candidate.knobs[knob] = variant->knobs[knob].fallback;
    return candidate;
}

bool hn_same_candidate(const hn_candidate *one, const hn_candidate *other)
{
    return one->variant == other->variant &&
           memcmp(one->knobs, other->knobs, sizeof one->knobs) == 0;
}

static bool is_listed(const hone_wide_knob *knob, long value)
{
    for (int at = 0; at < knob->count; at++)
        if (knob->values[at] == value)
            return true;
    return false;
}

static bool has_listed_values(const hn_candidate *candidate)
{
    for (int knob = 0; knob < candidate->variant->knob_count; knob++)
        if (!is_listed(&candidate->variant->knobs[knob], candidate->knobs[knob]))
            return false;
    return true;
}

/* False past the last suggestion, and then the candidate has the declared defaults. */
static bool suggest(const hn_variant *variant, const hone_problem *problem,
                    const hone_device_info *device, int rank, hn_candidate *candidate)
{
    const hone_variant *def = &variant->def;
    *candidate = hn_fallback_candidate(variant);
    if (!def->suggest || rank >= HN_MAX_SUGGESTIONS - 1)
        return false;
    if (def->suggest(def->user, problem, device, rank, candidate->knobs))
        return true;
    *candidate = hn_fallback_candidate(variant);
    return false;
}

int hn_suggestions(const hn_variant *variant, const hone_problem *problem,
                   const hone_device_info *device, hn_candidate suggestions[HN_MAX_SUGGESTIONS])
{
    int count = 0;
    bool more = true;
    for (int rank = 0; more; rank++) {
        more = suggest(variant, problem, device, rank, &suggestions[count]);
        bool wanted = has_listed_values(&suggestions[count]);
        for (int earlier = 0; wanted && earlier < count; earlier++)
            wanted = !hn_same_candidate(&suggestions[earlier], &suggestions[count]);
        count += wanted;
    }
    return count;
}

bool hn_variant_default(const hn_variant *variant, const hone_problem *problem,
                        const hone_device_info *device, hn_candidate *candidate,
                        hone_recipe *recipe)
{
    recipe->refusal = NULL;
    recipe->mistaken = false;
    bool more = true;
    for (int rank = 0; more && !recipe->mistaken; rank++) {
        more = suggest(variant, problem, device, rank, candidate);
        if (has_listed_values(candidate) && hn_describe(candidate, problem, device, recipe))
            return true;
    }
    return false;
}

bool hn_default_candidate(const hone_problem *problem, const hone_device_info *device,
                          hn_candidate *candidate, hone_recipe *recipe)
{
    for (int at = 0; at < problem->op->variant_count; at++) {
        const hn_variant *variant = problem->op->variants[at];
        if (!(variant->def.flags & HONE_VARIANT_LIBRARY) &&
            hn_variant_default(variant, problem, device, candidate, recipe))
            return true;
    }
    return false;
}

hone_status hn_reference_candidate(const hone_problem *problem, const hone_device_info *device,
                                   hn_candidate *candidate)
{
    const hn_operator *op = problem->op;
    hone_recipe recipe;
    if (hn_variant_default(op->reference_variant, problem, device, candidate, &recipe))
        return HONE_OK;
    const char *refusal = recipe.refusal;
    /* Only the definition's own variants: one that was added later must itself be checked. */
    for (int at = 0; op->checking.has_stand_ins && op->def.variants[at]; at++)
        if (hn_variant_default(op->variants[at], problem, device, candidate, &recipe))
            return HONE_OK;
    return hn_fail(HONE_ERROR_DEFINITION, "%s: its reference variant refuses this problem: %s",
                   op->def.name, refusal);
}

/* `only` is a knob, or the count of them for all. */
static hn_candidate lowered(hn_candidate candidate, int only, int steps)
{
    const hn_variant *variant = candidate.variant;
    for (int knob = 0; knob < variant->knob_count; knob++) {
        const int32_t *values = variant->knobs[knob].values;
        int at = 0;
        while (values[at] != candidate.knobs[knob])
            at++;
        if (knob == only || only == variant->knob_count)
            candidate.knobs[knob] = values[at > steps ? at - steps : 0];
    }
    return candidate;
}

bool hn_refit(hn_candidate *candidate, const hone_problem *problem, const hone_device_info *device,
              hone_recipe *recipe)
{
    const hn_candidate given = *candidate;
    const hone_device_info narrowed = hn_narrow_device(device, given.group_limit);
    if (hn_variant_default(given.variant, problem, &narrowed, candidate, recipe)) {
        candidate->group_limit = given.group_limit;
        return hn_describe(candidate, problem, device, recipe);
    }
    for (int steps = 1; steps < HONE_MAX_WIDE_KNOB_VALUES; steps++) {
        for (int knob = 0; knob <= given.variant->knob_count; knob++) {
            *candidate = lowered(given, knob, steps);
            if (hn_describe(candidate, problem, device, recipe))
                return true;
        }
    }
    return false;
}

void hn_format_knobs(const hn_candidate *candidate, char text[HN_KNOBS_TEXT_BYTES])
{
    int length = 0;
    text[0] = '\0';
    for (int knob = 0; knob < candidate->variant->knob_count; knob++)
        length += snprintf(text + length, HN_KNOBS_TEXT_BYTES - length, "%s%s=%d", knob ? "," : "",
                           candidate->variant->knobs[knob].name, candidate->knobs[knob]);
}

static hone_status find_knob(const hn_variant *variant, const char *name, size_t length, int *knob)
{
    char names[HN_KNOBS_TEXT_BYTES] = "";
    for (*knob = 0; *knob < variant->knob_count; ++*knob) {
        const char *known = variant->knobs[*knob].name;
        if (strlen(known) == length && memcmp(known, name, length) == 0)
            return HONE_OK;
    }
    for (int other = 0; other < variant->knob_count; other++)
        hn_append_name(names, sizeof names, variant->knobs[other].name);
    return hn_fail(HONE_ERROR_ARGUMENT, "the variant %s has no knob \"%.*s\"; it has %s",
                   variant->def.name, (int)length, name, names[0] ? names : "none");
}

static hone_status reject_value(const hone_wide_knob *knob, const char *text)
{
    char values[HN_MESSAGE_BYTES / 2] = "";
    for (int at = 0; at < knob->count; at++) {
        char value[16];
        snprintf(value, sizeof value, "%d", knob->values[at]);
        hn_append_name(values, sizeof values, value);
    }
    return hn_fail(HONE_ERROR_ARGUMENT, "the knob %s is \"%.*s\"; it must be one of %s", knob->name,
                   (int)strcspn(text, ","), text, values);
}

hone_status hn_parse_knobs(const char *text, bool complete, hn_candidate *candidate)
{
    const hn_variant *variant = candidate->variant;
    uint32_t named = 0;
    while (*text) {
        size_t length = strcspn(text, "=,");
        int knob;
        HN_TRY(find_knob(variant, text, length, &knob));
        const hone_wide_knob *def = &variant->knobs[knob];
        if (named >> knob & 1)
            return hn_fail(HONE_ERROR_ARGUMENT, "the knob %s is given twice", def->name);
        const char *digits = text + length + (text[length] == '=');
        char *end;
        long value = strtol(digits, &end, 10);
        if (end == digits || (*end && *end != ',') || !is_listed(def, value))
            return reject_value(def, digits);
        candidate->knobs[knob] = (int32_t)value;
        named |= 1U << knob;
        text = end + (*end == ',');
    }
    for (int knob = 0; complete && knob < variant->knob_count; knob++)
        if (!(named >> knob & 1))
            return hn_fail(HONE_ERROR_ARGUMENT, "the knob %s has no value",
                           variant->knobs[knob].name);
    return HONE_OK;
}
