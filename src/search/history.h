/* The points of one space that have been chosen or observed. */
#ifndef HN_SEARCH_HISTORY_H
#define HN_SEARCH_HISTORY_H

#include "search/search.h"

/* All zero is an empty history. */
typedef struct hn_history {
    hn_observation *samples; /* oldest first */
    size_t count;
    size_t capacity;
    uint32_t *slots;  /* open addressing, 2 * capacity long: a sample's index plus one, or zero */
    double best_time; /* meaningful once count > 0 */
} hn_history;

/* NULL if the point is not there. */
const hn_observation *hn_history_find(const hn_history *history, const hn_point *point);

/* Adds the point or replaces its time. False when out of memory. */
bool hn_history_put(hn_history *history, const hn_point *point, double time);
/* The samples that were observed after the fastest. */
size_t hn_history_since_best(const hn_history *history);
void hn_history_free(hn_history *history);

#endif
