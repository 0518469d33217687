#include "search/search.h"

#include "base/random.h"
#include "search/model.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    RANDOM_FIRST = 4,  /* samples of a space before its model is trusted */
    LEADER_CLIMBS = 4, /* climbs that start from the fastest samples */
    RANDOM_CLIMBS = 4, /* climbs that start anywhere */
    CLIMB_STEPS = 150, /* valid new points looked at in a climb */
    CLIMB_ATTEMPTS = 4 * CLIMB_STEPS,
    RANDOM_ATTEMPTS = 400,
    ODD_REDRAWS = 3, /* of a random value that is an odd size */
    SCAN_STEPS = 4096,
    HOPELESS_SCANS = 32 /* a space in which so many find no point at all is taken to be empty */
};

enum {
    PRIOR_SAMPLES = 4,   /* the fewest that say anything of a space */
    STARTS_ALONE = 3,    /* after so many samples, a space's starts take turns with its priors */
    PRIOR_PATIENCE = 10, /* samples with no gain, after which the priors may be misleading */
    GUIDED_TURN = 3      /* from then on, they guide one choice in so many */
};

/* Builds slower than the best by more than this are not worth their free neighbours. */
static const double FREE_REACH = 2.0;

typedef struct arm {
    hn_history history;
    hn_history unguided; /* the part of it that a second search chose, which ignores the priors */
    hn_prior *priors;
    size_t prior_count;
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
    search->model.likeness = hn_likeness_create(spaces, space_count);
    if (!search->model.likeness) {
        free(search);
        return NULL;
    }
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
    for (uint32_t i = 0; i < search->space_count; i++)
        hn_search_forget(search, i);
    free(search->model.likeness);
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

static double time_or_failure(double time)
{
    return time > 0 ? time : INFINITY;
}

static bool add_prior(hn_search *search, uint32_t space, const hn_history *results)
{
    arm *learner = &search->arms[space];
    if (results->count < PRIOR_SAMPLES || learner->prior_count == HN_MAX_PRIORS)
        return true;
    hn_prior *priors = realloc(learner->priors, (learner->prior_count + 1) * sizeof *priors);
    if (!priors)
        return false;
    learner->priors = priors;
    hn_model_fit(&search->model, &search->spaces[space], results, NULL, 0, &search->random);
    if (!hn_model_as_prior(&search->model, &search->spaces[space], &priors[learner->prior_count]))
        return false;
    learner->prior_count++;
    return true;
}

bool hn_search_add_prior(hn_search *search, const hn_observation *results, size_t count)
{
    bool has_memory = true;
    for (uint32_t space = 0; has_memory && space < search->space_count; space++) {
        hn_history of_space = {0};
        for (const hn_observation *one = results; has_memory && one < results + count; one++) {
            if (one->point.space == space && !hn_history_find(&of_space, &one->point))
                has_memory = hn_history_put(&of_space, &one->point, time_or_failure(one->time));
        }
        has_memory = has_memory && add_prior(search, space, &of_space);
        hn_history_free(&of_space);
    }
    return has_memory;
}

void hn_search_forget(hn_search *search, uint32_t space)
{
    arm *forgotten = &search->arms[space];
    hn_history_free(&forgotten->history);
    hn_history_free(&forgotten->unguided);
    for (size_t i = 0; i < forgotten->prior_count; i++)
        free(forgotten->priors[i].likeness);
    free(forgotten->priors);
    *forgotten = (arm){.scan.space = space};
}

bool hn_search_observe(hn_search *search, const hn_point *point, double time)
{
    arm *observed = &search->arms[point->space];
    observed->out_of_free = false;
    return hn_history_put(&observed->history, point, time_or_failure(time)) &&
           (!hn_history_find(&observed->unguided, point) ||
            hn_history_put(&observed->unguided, point, time_or_failure(time)));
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

static uint8_t draw_value(hn_search *search, const hn_axis *axis)
{
    size_t at = draw_below(search, axis->count);
    for (int i = 0; i < ODD_REDRAWS && hn_is_odd_size(axis->values[at]); i++)
        at = draw_below(search, axis->count);
    return (uint8_t)at;
}

static bool draw_open_point(hn_search *search, uint32_t space, hn_point *point)
{
    const hn_space *grid = &search->spaces[space];
    *point = (hn_point){.space = space};
    for (int attempt = 0; attempt < RANDOM_ATTEMPTS; attempt++) {
        for (size_t a = 0; a < grid->axis_count; a++)
            point->at[a] = draw_value(search, &grid->axes[a]);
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

static void fit(hn_search *search, uint32_t space, bool is_unguided)
{
    const arm *fitted = &search->arms[space];
    hn_model_fit(&search->model, &search->spaces[space],
                 is_unguided ? &fitted->unguided : &fitted->history, fitted->priors,
                 is_unguided ? 0 : fitted->prior_count, &search->random);
}

/* Considers the priors' fastest points, and climbs from the most promising. */
static void follow_priors(hn_search *search, pick *best)
{
    const hn_model *model = &search->model;
    for (size_t p = 0; p < model->prior_count; p++) {
        for (size_t i = 0; i < model->priors[p].count && i < HN_PRIOR_LEADERS; i++) {
            const hn_point *leader = &model->priors[p].leaders[i];
            const double promise = hn_model_promise(model, leader, best->promise);
            if (promise > best->promise && is_open(search, leader))
                *best = (pick){*leader, promise};
        }
    }
    if (best->promise > -INFINITY)
        climb(search, best->point, false, best);
}

static bool follow_model(hn_search *search, uint32_t space, bool is_unguided, hn_point *point)
{
    fit(search, space, is_unguided);
    pick best = {.promise = -INFINITY};
    follow_priors(search, &best);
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

/*
 * Priors can lead a search to a region that is good on every device and best on none, and its model
 * then stays there. So when it stalls, most choices go to a second search that starts afresh.
 */
static bool is_unguided_turn(const arm *chooser)
{
    return chooser->prior_count > 0 && hn_history_since_best(&chooser->history) >= PRIOR_PATIENCE &&
           chooser->history.count % GUIDED_TURN != 0;
}

static hn_search_outcome choose_in(hn_search *search, uint32_t space, hn_point *point)
{
    arm *chooser = &search->arms[space];
    const bool is_unguided = is_unguided_turn(chooser);
    const bool too_early = is_unguided
                               ? chooser->unguided.count < RANDOM_FIRST
                               : chooser->prior_count == 0 && chooser->history.count < RANDOM_FIRST;
    const bool found = (too_early && draw_open_point(search, space, point)) ||
                       follow_model(search, space, is_unguided, point) ||
                       scan_for_open_point(search, space, point);
    if (found && is_unguided && !hn_history_put(&chooser->unguided, point, NAN))
        return HN_CHOICE_NO_MEMORY;
    return found ? choose(search, point) : HN_CHOICE_LOOKING;
}

static hn_search_outcome choose_start(hn_search *search, hn_point *point)
{
    const hn_point *start = &search->starts[search->next_start];
    const arm *owner = &search->arms[start->space];
    const size_t count = owner->history.count;
    const bool is_priors_turn = owner->prior_count > 0 && count >= STARTS_ALONE && count % 2 == 1;
    if (!is_priors_turn || !follow_model(search, start->space, false, point))
        *point = *start;
    return choose(search, point);
}

hn_search_outcome hn_search_next(hn_search *search, hn_point *point)
{
    if (hn_search_has_starts(search))
        return choose_start(search, point);
    const uint32_t space = neediest_space(search);
    return space < search->space_count ? choose_in(search, space, point) : HN_CHOICE_NONE;
}

static bool follow_model_freely(hn_search *search, uint32_t space, double reach, hn_point *point)
{
    fit(search, space, false);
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
