/* A variant with a value for each knob. */
#ifndef HN_CANDIDATE_H
#define HN_CANDIDATE_H

#include "problem.h"

enum { HN_KNOBS_TEXT_BYTES = HONE_MAX_WIDE_KNOBS * (HN_NAME_BYTES + 16), HN_MAX_SUGGESTIONS = 32 };

typedef struct hn_candidate {
    const hn_variant *variant;
    int32_t knobs[HONE_MAX_WIDE_KNOBS]; /* zero past the variant's count */
    int32_t group_limit; /* 0, or what the built kernel turned out to allow; no part of its name */
} hn_candidate;

/* With each knob at its declared default. */
hn_candidate hn_fallback_candidate(const hn_variant *variant);
bool hn_same_candidate(const hn_candidate *one, const hn_candidate *other);

/* The variant's starting points, from rank 0: its suggestions, and then its declared defaults.
 * `describe` may still refuse them. Returns how many, without repeats or values off the lists. */
int hn_suggestions(const hn_variant *variant, const hone_problem *problem,
                   const hone_device_info *device, hn_candidate suggestions[HN_MAX_SUGGESTIONS]);

/* The first starting point that accepts the problem, with its recipe. */
bool hn_variant_default(const hn_variant *variant, const hone_problem *problem,
                        const hone_device_info *device, hn_candidate *candidate,
                        hone_recipe *recipe);
/* The default of the first variant, libraries aside, that accepts the problem. */
bool hn_default_candidate(const hone_problem *problem, const hone_device_info *device,
                          hn_candidate *candidate, hone_recipe *recipe);
/* What gives the right answer, for an operator with a reference variant. */
hone_status hn_reference_candidate(const hone_problem *problem, const hone_device_info *device,
                                   hn_candidate *candidate);

/* Changes the knobs until the candidate accepts the problem within its `group_limit`. */
bool hn_refit(hn_candidate *candidate, const hone_problem *problem, const hone_device_info *device,
              hone_recipe *recipe);

/* As "A=1,B=2", in the variant's order. */
void hn_format_knobs(const hn_candidate *candidate, char text[HN_KNOBS_TEXT_BYTES]);
/* Replaces the named knobs. Rejects unknown or repeated names and values off the lists, and, if
 * `complete`, missing names. */
hone_status hn_parse_knobs(const char *text, bool complete, hn_candidate *candidate);

#endif
