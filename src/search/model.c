#include "search/model.h"

#include "base/random.h"
#include "search/statistics.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double NOISE = 0.02;
static const double SPEED_SHARE = 0.2; /* of a score; the rest comes from the rank */

/* A search that has stopped gaining looks further afield. */
static const double OPTIMISM = 1.0;
static const double STALLED_OPTIMISM = 2.3;
enum { STALLED_AFTER = 7 };

/* The priors' total weight at first, and the samples after which half of it is assumed. */
static const double PRIOR_WEIGHT = 1.5;
static const double PRIOR_HALF_LIFE = 8;
static const double PRIOR_VARIANCE = 0.09; /* of that total */
/* Guided samples are all good, so their scores' zero is not the priors'. */
static const double OFFSET_VARIANCE = 1;

/* How a long history is thinned; the rest of the places go to a random draw. */
enum { KEPT_FASTEST = HN_MODEL_SAMPLES / 2, KEPT_NEWEST = HN_MODEL_SAMPLES / 4 };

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

static double estimate(const hn_prior *prior, const hn_point *point)
{
    double covariances[HN_MODEL_SAMPLES];
    const hn_belief assumed = hn_likeness_of(prior->likeness, point, covariances);
    return assumed.mean + dot(prior->weights, covariances, prior->count);
}

/* As hn_likeness_of, with the priors' part, for the first `count` samples. */
static hn_belief relate(const hn_model *model, const hn_point *point, size_t count,
                        double *covariances, double *estimates)
{
    hn_belief belief = hn_likeness_of(model->likeness, point, covariances);
    const size_t priors = model->prior_count;
    if (priors == 0)
        return belief;

    const double trust = PRIOR_HALF_LIFE / (PRIOR_HALF_LIFE + (double)model->count);
    for (size_t p = 0; p < priors; p++) {
        estimates[p] = estimate(&model->priors[p], point);
        belief.mean += trust * PRIOR_WEIGHT / (double)priors * estimates[p];
    }
    const double variance = PRIOR_VARIANCE / (double)priors;
    for (size_t i = 0; i < count; i++)
        covariances[i] += OFFSET_VARIANCE + variance * dot(estimates, model->estimates[i], priors);
    belief.variance += OFFSET_VARIANCE + variance * dot(estimates, estimates, priors);
    return belief;
}

/* Gives each sample's assumed mean too. */
static void factorise(hn_model *model, double *means)
{
    for (size_t i = 0; i < model->count; i++) {
        double *row = model->factor[i];
        const hn_belief belief =
            relate(model, &model->samples[i].point, i, row, model->estimates[i]);
        means[i] = belief.mean;
        solve_lower(model, row, i);
        row[i] = sqrt(fmax(belief.variance + NOISE - dot(row, row, i), NOISE));
    }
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
            scores[i] = score;
    }
}

/* Ranks alone cannot tell a near tie from a large lead. */
static void blend_in_speeds(const hn_model *model, double *scores)
{
    double speeds[HN_MODEL_SAMPLES];
    const double count = (double)model->observed;
    double mean = 0;
    for (size_t i = 0; i < model->observed; i++) {
        const double time = model->samples[i].time;
        speeds[i] = isinf(time) ? 0 : model->samples[0].time / time;
        mean += speeds[i] / count;
    }
    for (size_t i = 0; i < model->observed; i++)
        speeds[i] -= mean;
    const double deviation = sqrt(dot(speeds, speeds, model->observed) / count) + 1e-9;
    for (size_t i = 0; i < model->observed; i++)
        scores[i] += SPEED_SHARE * (speeds[i] / deviation - scores[i]);
}

void hn_model_fit(hn_model *model, const hn_space *space, const hn_history *history,
                  const hn_prior *priors, size_t prior_count, uint64_t *random)
{
    model->priors = priors;
    model->prior_count = prior_count;
    const bool has_stalled = prior_count == 0 && hn_history_since_best(history) >= STALLED_AFTER;
    model->optimism = has_stalled ? STALLED_OPTIMISM : OPTIMISM;
    choose_samples(model, history, random);
    hn_likeness_set(model->likeness, space, model->samples, model->count);
    double means[HN_MODEL_SAMPLES] = {0};
    factorise(model, means);

    /* Pending samples have no weight: they lessen the doubt near them and leave the mean alone. */
    score_ranks(model, model->weights);
    blend_in_speeds(model, model->weights);
    for (size_t i = 0; i < model->observed; i++)
        model->weights[i] -= means[i];
    solve_lower(model, model->weights, model->observed);
    solve_upper(model, model->weights, model->observed);
}

bool hn_model_as_prior(const hn_model *model, const hn_space *space, hn_prior *prior)
{
    *prior = (hn_prior){.likeness = hn_likeness_create(space, 1), .count = model->observed};
    if (!prior->likeness)
        return false;
    hn_likeness_set(prior->likeness, space, model->samples, prior->count);
    memcpy(prior->weights, model->weights, sizeof prior->weights);
    for (size_t i = 0; i < prior->count && i < HN_PRIOR_LEADERS; i++)
        prior->leaders[i] = model->samples[i].point;
    return true;
}

double hn_model_promise(const hn_model *model, const hn_point *point, double to_beat)
{
    double covariances[HN_MODEL_SAMPLES];
    double estimates[HN_MAX_PRIORS];
    hn_belief belief = relate(model, point, model->count, covariances, estimates);
    belief.mean += dot(model->weights, covariances, model->observed);

    /* Each sample taken into account can only lower the variance. */
    const double needed = fmax(to_beat - belief.mean, 0) / model->optimism;
    for (size_t i = 0; i < model->count && belief.variance >= needed * needed; i++) {
        const double *row = model->factor[i];
        covariances[i] = (covariances[i] - dot(row, covariances, i)) / row[i];
        belief.variance -= covariances[i] * covariances[i];
    }
    return belief.mean + model->optimism * sqrt(fmax(belief.variance, 0));
}
