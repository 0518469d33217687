/*
 * Chooses what to measure next. It knows no operator and no device: only grids of integers, a
 * test for which points exist, and the times that it has been told.
 */
#ifndef HN_SEARCH_H
#define HN_SEARCH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { HN_MAX_AXES = 32, HN_MAX_AXIS_VALUES = 256 };

typedef struct hn_axis {
    const int32_t *values; /* distinct, in any order; 1 to HN_MAX_AXIS_VALUES of them */
    size_t count;
    bool is_free; /* a change of this value alone needs no new build */
} hn_axis;

typedef struct hn_space {
    hn_axis axes[HN_MAX_AXES];
    size_t axis_count;
} hn_space;

/* An index into each axis's values. Entries past the space's last axis are zero. */
typedef struct hn_point {
    uint32_t space;
    uint8_t at[HN_MAX_AXES];
} hn_point;

typedef struct hn_observation {
    hn_point point;
    double time; /* NAN while chosen but not observed; INFINITY for a failure */
} hn_observation;

/* Says whether a point exists. It is called some thousand times for each choice. */
typedef bool (*hn_point_test)(void *user, const hn_point *point);

typedef enum hn_search_outcome {
    HN_CHOICE_MADE,
    HN_CHOICE_LOOKING, /* valid points are rare and none turned up yet: ask again */
    HN_CHOICE_NONE,
    HN_CHOICE_NO_MEMORY
} hn_search_outcome;

typedef struct hn_search hn_search;

/* The spaces must outlive the search. Returns NULL when out of memory. */
hn_search *hn_search_create(const hn_space *spaces, size_t space_count, hn_point_test is_valid,
                            void *user, uint64_t seed);
void hn_search_destroy(hn_search *search);

/* Queues a point to be chosen before the search's own, or in turn with those that priors suggest.
 * False when out of memory. */
bool hn_search_start_at(hn_search *search, const hn_point *point);

/*
 * Learns from the results of a related search: on another device, or of another shape. Only their
 * times' ratios matter, and of a repeated point only the first. A space heeds the first eight such
 * searches that tried enough of it. False when out of memory.
 */
bool hn_search_add_prior(hn_search *search, const hn_observation *results, size_t count);

/* Forgets a space's points, because the values on its axes have changed. */
void hn_search_forget(hn_search *search, uint32_t space);

/*
 * Records a time, INFINITY for a failure, or replaces the point's earlier one. The point need not
 * have been chosen by this search. False when out of memory.
 */
bool hn_search_observe(hn_search *search, const hn_point *point, double time);

/*
 * Chooses a valid point, never the same one twice. Several may be chosen before any is observed:
 * such a batch spreads out, since each choice counts on learning from the ones before it.
 */
hn_search_outcome hn_search_next(hn_search *search, hn_point *point);

/* Like hn_search_next, but only among points that share a build with a leading one. */
hn_search_outcome hn_search_next_free(hn_search *search, hn_point *point);

/* Whether a starting point is still to be chosen. */
bool hn_search_has_starts(hn_search *search);

/* Finds the point with these values, one for each axis. False if one is not on its axis. */
bool hn_point_from_values(const hn_space *spaces, uint32_t space, const int32_t *values,
                          hn_point *point);
void hn_point_values(const hn_space *spaces, const hn_point *point, int32_t *values);

#endif
