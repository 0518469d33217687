#include "search/likeness.h"

#include <math.h>
#include <stdlib.h>

static const float DECAY = 3.6F; /* of likeness with distance, divided among the axes that vary */

/* The distance between two values, by their gap in sorted order, from 0 to 1. */
static const float ANY_CHANGE = 0.1F;
static const float PER_GAP = 0.8F;
static const float PER_SQUARED_GAP = 0.5F;

/* The variances of the trend's terms. */
static const float LINEAR = 0.2F;
static const float QUADRATIC = 0.45F;

/* What each odd size is expected to cost, and the variance of that. */
static const float ODD_COST = 0.8F;
static const float ODD_VARIANCE = 0.15F;

typedef struct value_row {
    float nearness[HN_MODEL_SAMPLES]; /* to each sample, along this axis alone */
    float position;                   /* in sorted order, from 0 to 1 */
    float size;                       /* its logarithm, centred and scaled */
    bool is_odd;
} value_row;

struct hn_likeness {
    size_t axis_count;
    size_t count;
    value_row *axes[HN_MAX_AXES];               /* each one's rows */
    float sizes[HN_MAX_AXES][HN_MODEL_SAMPLES]; /* of the samples' values */
    float odd_counts[HN_MODEL_SAMPLES];
    value_row rows[];
};

hn_likeness *hn_likeness_create(const hn_space *spaces, size_t space_count)
{
    size_t most = 0;
    for (const hn_space *space = spaces; space < spaces + space_count; space++) {
        size_t values = 0;
        for (size_t a = 0; a < space->axis_count; a++)
            values += space->axes[a].count;
        most = values > most ? values : most;
    }
    return calloc(1, sizeof(hn_likeness) + most * sizeof(value_row));
}

static void place_values(const hn_axis *axis, float varying, value_row *rows)
{
    float least = INFINITY;
    float most = -INFINITY;
    for (size_t i = 0; i < axis->count; i++) {
        const int32_t value = axis->values[i];
        size_t smaller = 0;
        for (size_t j = 0; j < axis->count; j++)
            smaller += axis->values[j] < value;
        rows[i].position = smaller > 0 ? (float)smaller / (float)(axis->count - 1) : 0;
        rows[i].size = value > 0 ? log2f((float)value) : -1;
        rows[i].is_odd = hn_is_odd_size(value);
        least = fminf(least, rows[i].size);
        most = fmaxf(most, rows[i].size);
    }
    const float range = (most - least) * sqrtf(varying);
    for (size_t i = 0; i < axis->count; i++)
        rows[i].size = range > 0 ? (2 * rows[i].size - least - most) / range : 0;
}

static float nearness(const value_row *one, const value_row *other, float varying)
{
    const float gap = fabsf(one->position - other->position);
    const float distance = ANY_CHANGE + (PER_GAP + PER_SQUARED_GAP * gap) * gap;
    return one == other ? 1 : expf(-DECAY / varying * distance);
}

void hn_likeness_set(hn_likeness *likeness, const hn_space *space, const hn_observation *samples,
                     size_t count)
{
    float varying = 0;
    for (size_t a = 0; a < space->axis_count; a++)
        varying += space->axes[a].count > 1 ? 1 : 0;
    likeness->axis_count = space->axis_count;
    likeness->count = count;
    for (size_t i = 0; i < count; i++)
        likeness->odd_counts[i] = 0;

    value_row *rows = likeness->rows;
    for (size_t a = 0; a < space->axis_count; rows += space->axes[a++].count) {
        likeness->axes[a] = rows;
        place_values(&space->axes[a], varying, rows);
        for (size_t i = 0; i < count; i++) {
            const value_row *sampled = &rows[samples[i].point.at[a]];
            likeness->sizes[a][i] = sampled->size;
            likeness->odd_counts[i] += sampled->is_odd ? 1 : 0;
            for (size_t v = 0; v < space->axes[a].count; v++)
                rows[v].nearness[i] = nearness(&rows[v], sampled, varying);
        }
    }
}

static float covariance(float near, float sizes, float odd_counts)
{
    return near + (LINEAR + QUADRATIC * sizes) * sizes + ODD_VARIANCE * odd_counts;
}

hn_belief hn_likeness_of(const hn_likeness *likeness, const hn_point *point, double *covariances)
{
    /* Loops of a fixed length are vectorised. */
    float near[HN_MODEL_SAMPLES];
    float sizes[HN_MODEL_SAMPLES] = {0};
    for (size_t i = 0; i < HN_MODEL_SAMPLES; i++)
        near[i] = 1;

    float own_sizes = 0;
    float odd = 0;
    for (size_t a = 0; a < likeness->axis_count; a++) {
        const value_row *row = &likeness->axes[a][point->at[a]];
        for (size_t i = 0; i < HN_MODEL_SAMPLES; i++) {
            near[i] *= row->nearness[i];
            sizes[i] += row->size * likeness->sizes[a][i];
        }
        own_sizes += row->size * row->size;
        odd += row->is_odd ? 1 : 0;
    }
    for (size_t i = 0; i < likeness->count; i++)
        covariances[i] = covariance(near[i], sizes[i], odd * likeness->odd_counts[i]);
    return (hn_belief){-ODD_COST * odd, covariance(1, own_sizes, odd * odd)};
}
