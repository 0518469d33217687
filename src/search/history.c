#include "search/history.h"

#include "base/hash.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_CAPACITY = 64 };

/* The slot that holds the point, or the empty one where it belongs. */
static uint32_t *find_slot(const hn_history *history, const hn_point *point)
{
    const size_t mask = 2 * history->capacity - 1;
    size_t index = hn_hash_bytes(0, point->at, sizeof point->at) & mask;
    while (history->slots[index] != 0) {
        const hn_observation *sample = &history->samples[history->slots[index] - 1];
        if (memcmp(sample->point.at, point->at, sizeof point->at) == 0)
            break;
        index = (index + 1) & mask;
    }
    return &history->slots[index];
}

static bool grow(hn_history *history)
{
    const size_t capacity = history->capacity > 0 ? 2 * history->capacity : FIRST_CAPACITY;
    hn_observation *samples = realloc(history->samples, capacity * sizeof *samples);
    if (!samples)
        return false;
    history->samples = samples;

    uint32_t *slots = calloc(2 * capacity, sizeof *slots);
    if (!slots)
        return false;
    free(history->slots);
    history->slots = slots;
    history->capacity = capacity;
    for (size_t i = 0; i < history->count; i++)
        *find_slot(history, &samples[i].point) = (uint32_t)i + 1;
    return true;
}

static double least_time(const hn_history *history)
{
    double least = INFINITY;
    for (size_t i = 0; i < history->count; i++)
        least = fmin(least, history->samples[i].time);
    return least;
}

const hn_observation *hn_history_find(const hn_history *history, const hn_point *point)
{
    const uint32_t slot = history->count > 0 ? *find_slot(history, point) : 0;
    return slot != 0 ? &history->samples[slot - 1] : NULL;
}

bool hn_history_put(hn_history *history, const hn_point *point, double time)
{
    if (history->count == history->capacity && !grow(history))
        return false;
    if (history->count == 0)
        history->best_time = INFINITY;

    uint32_t *slot = find_slot(history, point);
    const bool replaces_best = *slot != 0 && history->samples[*slot - 1].time == history->best_time;
    if (*slot == 0)
        *slot = (uint32_t)++history->count;
    history->samples[*slot - 1] = (hn_observation){*point, time};
    history->best_time = replaces_best ? least_time(history) : fmin(history->best_time, time);
    return true;
}

size_t hn_history_since_best(const hn_history *history)
{
    size_t since = 0;
    for (size_t i = history->count; i-- > 0 && history->samples[i].time != history->best_time;)
        since += !isnan(history->samples[i].time);
    return since;
}

void hn_history_free(hn_history *history)
{
    free(history->samples);
    free(history->slots);
}
