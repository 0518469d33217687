#include "search/model.h"

#include "base/random.h"
#include "search/statistics.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double NOISE = 0.02;
static const double OPTIMISM = 1.0; /* in standard deviations */
static const double DECAY = 3.0;    /* divided among the axes that vary */
static const double STRETCH = 0.4;

/* The distance along an axis: this much for any change, and this much more across all of it. */
static const float ANY_CHANGE = 0.25F;
static const float WHOLE_RANGE = 0.9F;

/* How a long history is thinned; the rest of the places go to a random draw. */
enum { KEPT_FASTEST = HN_MODEL_SAMPLES / 2, KEPT_NEWEST = HN_MODEL_SAMPLES / 4 };

static void place_values(hn_model *model)
{
    size_t varying = 0;
    for (size_t a = 0; a < model->space->axis_count; a++) {
        const hn_axis *axis = &model->space->axes[a];
        varying += axis->count > 1;
        for (size_t i = 0; i < axis->count; i++) {
            size_t smaller = 0;
            for (size_t j = 0; j < axis->count; j++)
                smaller += axis->values[j] < axis->values[i];
            model->positions[a][i] = smaller > 0 ? (float)smaller / (float)(axis->count - 1) : 0;
        }
    }
    model->decay = varying > 0 ? DECAY / (double)varying : 0;
}

static bool ranks_before(double time, double other)
{
    return time < other || (!isnan(time) && isnan(other));
}

/* Inserts in order of time. Once there are `limit` samples, the slowest falls off. */
static void keep(hn_model *model, const hn_observation *sample, size_t limit)
{
    if (model->count < limit)
        model->count++;
    else if (!ranks_before(sample->time, model->samples[limit - 1].time))
        return;

    size_t place = model->count - 1;
    for (; place > 0 && ranks_before(sample->time, model->samples[place - 1].time); place--)
        model->samples[place] = model->samples[place - 1];
    model->samples[place] = *sample;
}

static void keep_if_new(hn_model *model, const hn_observation *sample)
{
    for (size_t i = 0; i < model->count; i++) {
        if (memcmp(&model->samples[i].point, &sample->point, sizeof sample->point) == 0)
            return;
    }
    keep(model, sample, HN_MODEL_SAMPLES);
}

static void choose_samples(hn_model *model, const hn_history *history, uint64_t *random)
{
    const bool all_fit = history->count <= HN_MODEL_SAMPLES;
    model->count = 0;
    for (size_t i = 0; i < history->count; i++)
        keep(model, &history->samples[i], all_fit ? HN_MODEL_SAMPLES : KEPT_FASTEST);

    if (!all_fit) {
        for (size_t i = 1; i <= KEPT_NEWEST; i++)
            keep_if_new(model, &history->samples[history->count - i]);
        while (model->count < HN_MODEL_SAMPLES)
            keep_if_new(model, &history->samples[hn_random_bits(random) % history->count]);
    }

    model->observed = 0;
    while (model->observed < model->count && !isnan(model->samples[model->observed].time))
        model->observed++;
}

static void measure_axis(hn_model *model, size_t axis, uint8_t at)
{
    const float *positions = model->positions[axis];
    for (size_t i = 0; i < model->count; i++) {
        const uint8_t other = model->samples[i].point.at[axis];
        const float gap = fabsf(positions[at] - positions[other]);
        model->distances[axis][i] = at == other ? 0 : ANY_CHANGE + WHOLE_RANGE * gap;
    }
    model->last.at[axis] = at;
}

/* Successive points mostly differ on an axis or two, so only those are measured again. */
static void find_likeness(hn_model *model, const hn_point *point, double *likeness)
{
    float total[HN_MODEL_SAMPLES] = {0};
    for (size_t a = 0; a < model->space->axis_count; a++) {
        if (point->at[a] != model->last.at[a])
            measure_axis(model, a, point->at[a]);
        for (size_t i = 0; i < HN_MODEL_SAMPLES; i++)
            total[i] += model->distances[a][i];
    }
    for (size_t i = 0; i < model->count; i++)
        likeness[i] = expf((float)-model->decay * total[i]);
}

/* Two sums at once hide the latency of the additions. */
static double dot(const double *a, const double *b, size_t count)
{
    double even = 0;
    double odd = 0;
    size_t i = 0;
    for (; i + 1 < count; i += 2) {
        even += a[i] * b[i];
        odd += a[i + 1] * b[i + 1];
    }
    return even + odd + (i < count ? a[i] * b[i] : 0);
}

static void solve_lower(const hn_model *model, double *vector, size_t count)
{
    for (size_t i = 0; i < count; i++)
        vector[i] = (vector[i] - dot(model->factor[i], vector, i)) / model->factor[i][i];
}

static void solve_upper(const hn_model *model, double *vector, size_t count)
{
    for (size_t i = count; i-- > 0;) {
        vector[i] /= model->factor[i][i];
        for (size_t j = 0; j < i; j++)
            vector[j] -= model->factor[i][j] * vector[i];
    }
}

static void factorise(hn_model *model)
{
    for (size_t i = 0; i < model->count; i++) {
        double *row = model->factor[i];
        find_likeness(model, &model->samples[i].point, row);
        solve_lower(model, row, i);
        row[i] = sqrt(fmax(1 + NOISE - dot(row, row, i), NOISE));
    }
}

/* Differences among the fast matter more than among the slow. The mean stays at zero. */
static double stretch(double score)
{
    const double lead = fmax(score, 0);
    return score + STRETCH * (lead * lead - 0.5);
}

/* Equal times, such as all the failures, share their mean rank. */
static void score_ranks(const hn_model *model, double *scores)
{
    for (size_t first = 0, end = 0; first < model->observed; first = end) {
        while (end < model->observed && model->samples[end].time == model->samples[first].time)
            end++;
        const double share_faster = (double)(first + end) / 2 / (double)model->observed;
        const double score = -hn_normal_quantile(share_faster);
        for (size_t i = first; i < end; i++)
            scores[i] = stretch(score);
    }
}

void hn_model_fit(hn_model *model, const hn_space *space, const hn_history *history,
                  uint64_t *random)
{
    model->space = space;
    place_values(model);
    choose_samples(model, history, random);
    for (size_t a = 0; a < space->axis_count; a++)
        measure_axis(model, a, 0);
    factorise(model);

    /* Pending samples have no weight: they lessen the doubt near them and leave the mean alone. */
    score_ranks(model, model->weights);
    solve_lower(model, model->weights, model->observed);
    solve_upper(model, model->weights, model->observed);
}

double hn_model_promise(hn_model *model, const hn_point *point, double to_beat)
{
    double likeness[HN_MODEL_SAMPLES] = {0};
    find_likeness(model, point, likeness);
    const double mean = dot(model->weights, likeness, model->observed);

    /* Each sample taken into account can only lower the variance. */
    double variance = 1;
    const double needed = fmax(to_beat - mean, 0) / OPTIMISM;
    for (size_t i = 0; i < model->count && variance >= needed * needed; i++) {
        likeness[i] = (likeness[i] - dot(model->factor[i], likeness, i)) / model->factor[i][i];
        variance -= likeness[i] * likeness[i];
    }
    return mean + OPTIMISM * sqrt(fmax(variance, 0));
}
