#include "search/search.h"

#include "base/random.h"
#include "search/model.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    RANDOM_FIRST = 12, /* samples of a space before its model is trusted */
    LEADER_CLIMBS = 4, /* climbs that start from the fastest samples */
    RANDOM_CLIMBS = 2, /* climbs that start anywhere */
    CLIMB_STEPS = 150, /* valid new points looked at in a climb */
    CLIMB_ATTEMPTS = 4 * CLIMB_STEPS,
    RANDOM_ATTEMPTS = 400,
    SCAN_STEPS = 4096,
    HOPELESS_SCANS = 32 /* a space in which so many find no point at all is taken to be empty */
};

/* Builds slower than the best by more than this are not worth their free neighbours. */
static const double FREE_REACH = 2.0;

typedef struct arm {
    hn_history history;
    hn_point scan; /* every valid point before this one is in the history */
    bool exhausted;
    bool out_of_free;    /* until the next observation */
    size_t free_tries;   /* choices that needed no build, and so count for little */
    size_t barren_scans; /* scans that found nothing, which count as tries */
} arm;

struct hn_search {
    const hn_space *spaces;
    size_t space_count;
    hn_point_test is_valid;
    void *user;
    uint64_t random;
    hn_point *starts;
    size_t start_count;
    size_t next_start;
    hn_model model;
    arm arms[];
};

/* The most promising point that a choice has seen so far. */
typedef struct pick {
    hn_point point;
    double promise;
} pick;

hn_search *hn_search_create(const hn_space *spaces, size_t space_count, hn_point_test is_valid,
                            void *user, uint64_t seed)
{
    hn_search *search = calloc(1, sizeof *search + space_count * sizeof(arm));
    if (!search)
        return NULL;
    search->spaces = spaces;
    search->space_count = space_count;
    search->is_valid = is_valid;
    search->user = user;
    search->random = seed;
    for (uint32_t i = 0; i < space_count; i++)
        search->arms[i].scan.space = i;
    return search;
}

void hn_search_destroy(hn_search *search)
{
    if (!search)
        return;
    for (size_t i = 0; i < search->space_count; i++)
        hn_history_free(&search->arms[i].history);
    free(search->starts);
    free(search);
}

bool hn_search_start_at(hn_search *search, const hn_point *point)
{
    hn_point *starts = realloc(search->starts, (search->start_count + 1) * sizeof *starts);
    if (!starts)
        return false;
    search->starts = starts;
    starts[search->start_count++] = *point;
    return true;
}

void hn_search_forget(hn_search *search, uint32_t space)
{
    hn_history_free(&search->arms[space].history);
    search->arms[space] = (arm){.scan.space = space};
}

bool hn_search_observe(hn_search *search, const hn_point *point, double time)
{
    arm *observed = &search->arms[point->space];
    observed->out_of_free = false;
    return hn_history_put(&observed->history, point, time > 0 ? time : INFINITY);
}

static size_t draw_below(hn_search *search, size_t limit)
{
    return limit > 1 ? (size_t)(hn_random_bits(&search->random) % limit) : 0;
}

static bool is_open(const hn_search *search, const hn_point *point)
{
    return !hn_history_find(&search->arms[point->space].history, point) &&
           search->is_valid(search->user, point);
}

static hn_search_outcome choose(hn_search *search, const hn_point *point)
{
    const bool added = hn_history_put(&search->arms[point->space].history, point, NAN);
    return added ? HN_CHOICE_MADE : HN_CHOICE_NO_MEMORY;
}

static bool draw_open_point(hn_search *search, uint32_t space, hn_point *point)
{
    const hn_space *grid = &search->spaces[space];
    *point = (hn_point){.space = space};
    for (int attempt = 0; attempt < RANDOM_ATTEMPTS; attempt++) {
        for (size_t a = 0; a < grid->axis_count; a++)
            point->at[a] = (uint8_t)draw_below(search, grid->axes[a].count);
        if (is_open(search, point))
            return true;
    }
    return false;
}

/* Counts up like an odometer. False once it has wrapped round. */
static bool advance(const hn_space *space, hn_point *point)
{
    for (size_t a = 0; a < space->axis_count; a++) {
        if ((size_t)point->at[a] + 1 < space->axes[a].count) {
            point->at[a]++;
            return true;
        }
        point->at[a] = 0;
    }
    return false;
}

/* The last resort, which makes the search complete: walks a little further through the grid. */
static bool scan_for_open_point(hn_search *search, uint32_t space, hn_point *point)
{
    arm *walker = &search->arms[space];
    for (int step = 0; step < SCAN_STEPS && !walker->exhausted; step++) {
        *point = walker->scan;
        walker->exhausted = !advance(&search->spaces[space], &walker->scan);
        if (is_open(search, point))
            return true;
    }
    walker->barren_scans++;
    if (walker->history.count == 0 && walker->barren_scans >= HOPELESS_SCANS)
        walker->exhausted = true;
    return false;
}

static size_t list_movable_axes(const hn_space *space, bool free_only, uint8_t *axes)
{
    size_t count = 0;
    for (size_t a = 0; a < space->axis_count; a++) {
        if (space->axes[a].count > 1 && (space->axes[a].is_free || !free_only))
            axes[count++] = (uint8_t)a;
    }
    return count;
}

/* Changes one axis, and each further one with even odds: constraints often tie axes together. */
static void mutate(hn_search *search, const uint8_t *axes, size_t axis_count, hn_point *point)
{
    do {
        const size_t a = axes[draw_below(search, axis_count)];
        const size_t count = search->spaces[point->space].axes[a].count;
        const size_t shift = 1 + draw_below(search, count - 1);
        point->at[a] = (uint8_t)((point->at[a] + shift) % count);
    } while (draw_below(search, 2) == 0);
}

/* Follows the model's promise uphill from a point, which itself is not considered. */
static void climb(hn_search *search, hn_point from, bool free_only, pick *best)
{
    uint8_t axes[HN_MAX_AXES];
    const size_t axis_count = list_movable_axes(&search->spaces[from.space], free_only, axes);
    if (axis_count == 0)
        return;

    pick here = {from, -INFINITY};
    for (int attempt = 0, steps = 0; attempt < CLIMB_ATTEMPTS && steps < CLIMB_STEPS; attempt++) {
        hn_point next = steps < CLIMB_STEPS / 3 ? from : here.point;
        mutate(search, axes, axis_count, &next);
        if (!is_open(search, &next))
            continue;
        steps++;
        const double promise = hn_model_promise(&search->model, &next, here.promise);
        if (promise > here.promise)
            here = (pick){next, promise};
    }
    if (here.promise > best->promise)
        *best = here;
}

static void fit(hn_search *search, uint32_t space)
{
    hn_model_fit(&search->model, &search->spaces[space], &search->arms[space].history,
                 &search->random);
}

static bool follow_model(hn_search *search, uint32_t space, hn_point *point)
{
    fit(search, space);
    pick best = {.promise = -INFINITY};
    for (size_t i = 0; i < LEADER_CLIMBS && i < search->model.count; i++)
        climb(search, search->model.samples[i].point, false, &best);

    hn_point anywhere;
    for (int i = 0; i < RANDOM_CLIMBS && draw_open_point(search, space, &anywhere); i++)
        climb(search, anywhere, false, &best);
    *point = best.point;
    return best.promise > -INFINITY;
}

static double best_time(const arm *candidate)
{
    return candidate->history.count > 0 ? candidate->history.best_time : INFINITY;
}

static double count_tries(const arm *candidate)
{
    return (double)(candidate->history.count - candidate->free_tries + candidate->barren_scans);
}

static double overall_best_time(const hn_search *search)
{
    double best = INFINITY;
    for (size_t i = 0; i < search->space_count; i++)
        best = fmin(best, best_time(&search->arms[i]));
    return best;
}

/*
 * The share of the choices that a space deserves. It falls steeply with the gap to the leader,
 * but a space that has had few tries is forgiven part of its gap, and none is ever shut out.
 */
static double deserved_share(const hn_search *search, uint32_t space, double leader)
{
    const arm *candidate = &search->arms[space];
    const double tries = count_tries(candidate);
    if (tries == 0 || isinf(leader))
        return 1;
    if (isinf(best_time(candidate)))
        return 1 / (tries * tries);
    const double forgiven = 1 + 1 / tries;
    const double closeness = fmin(1, forgiven * leader / best_time(candidate));
    return fmax(pow(closeness, 4), 0.005);
}

/* The space that is furthest behind its share, or space_count when all are exhausted. */
static uint32_t neediest_space(const hn_search *search)
{
    const double leader = overall_best_time(search);
    uint32_t neediest = (uint32_t)search->space_count;
    double least_served = INFINITY;
    for (uint32_t i = 0; i < search->space_count; i++) {
        const double tries = count_tries(&search->arms[i]);
        const double served = tries / deserved_share(search, i, leader);
        if (!search->arms[i].exhausted && served < least_served) {
            least_served = served;
            neediest = i;
        }
    }
    return neediest;
}

bool hn_search_has_starts(hn_search *search)
{
    while (search->next_start < search->start_count &&
           !is_open(search, &search->starts[search->next_start]))
        search->next_start++;
    return search->next_start < search->start_count;
}

hn_search_outcome hn_search_next(hn_search *search, hn_point *point)
{
    if (hn_search_has_starts(search)) {
        *point = search->starts[search->next_start];
        return choose(search, point);
    }

    const uint32_t space = neediest_space(search);
    if (space == search->space_count)
        return HN_CHOICE_NONE;
    const bool too_early = search->arms[space].history.count < RANDOM_FIRST;
    const bool found = (too_early && draw_open_point(search, space, point)) ||
                       follow_model(search, space, point) ||
                       scan_for_open_point(search, space, point);
    return found ? choose(search, point) : HN_CHOICE_LOOKING;
}

static bool follow_model_freely(hn_search *search, uint32_t space, double reach, hn_point *point)
{
    fit(search, space);
    pick best = {.promise = -INFINITY};
    for (size_t i = 0; i < LEADER_CLIMBS && i < search->model.observed; i++) {
        if (search->model.samples[i].time <= reach)
            climb(search, search->model.samples[i].point, true, &best);
    }
    *point = best.point;
    return best.promise > -INFINITY;
}

/* The space within reach that has had the fewest free tries for its speed. */
static uint32_t neediest_free_space(const hn_search *search, double leader)
{
    uint32_t neediest = (uint32_t)search->space_count;
    double least_served = INFINITY;
    for (uint32_t i = 0; i < search->space_count; i++) {
        const arm *candidate = &search->arms[i];
        const double gap = best_time(candidate) / leader;
        const double served = (double)(candidate->free_tries + 1) * gap * gap * gap;
        if (gap <= FREE_REACH && !candidate->out_of_free && served < least_served) {
            least_served = served;
            neediest = i;
        }
    }
    return neediest;
}

hn_search_outcome hn_search_next_free(hn_search *search, hn_point *point)
{
    const double leader = overall_best_time(search);
    const uint32_t space = neediest_free_space(search, leader);
    if (space == search->space_count)
        return HN_CHOICE_NONE;

    arm *chosen = &search->arms[space];
    if (!follow_model_freely(search, space, FREE_REACH * leader, point)) {
        chosen->out_of_free = true;
        return HN_CHOICE_LOOKING;
    }
    const hn_search_outcome choice = choose(search, point);
    chosen->free_tries += choice == HN_CHOICE_MADE;
    return choice;
}

bool hn_point_from_values(const hn_space *spaces, uint32_t space, const int32_t *values,
                          hn_point *point)
{
    *point = (hn_point){.space = space};
    for (size_t a = 0; a < spaces[space].axis_count; a++) {
        const hn_axis *axis = &spaces[space].axes[a];
        size_t at = 0;
        while (at < axis->count && axis->values[at] != values[a])
            at++;
        if (at == axis->count)
            return false;
        point->at[a] = (uint8_t)at;
    }
    return true;
}

void hn_point_values(const hn_space *spaces, const hn_point *point, int32_t *values)
{
    const hn_space *space = &spaces[point->space];
    for (size_t a = 0; a < space->axis_count; a++)
        values[a] = space->axes[a].values[point->at[a]];
}
