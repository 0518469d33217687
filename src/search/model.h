/*
 * A Gaussian process over one space. It is fitted mostly to the normal scores of the times' ranks,
 * so that neither failures nor a hundredfold spread of times distort it.
 *
 * A prior is such a model of the same space on another device or shape. With priors, the scores are
 * taken to be a weighted sum of their estimates, plus a process of their own. The weights start
 * equal, and the samples then decide them: a prior that disagrees with them stops counting.
 */
#ifndef HN_SEARCH_MODEL_H
#define HN_SEARCH_MODEL_H

#include "search/history.h"
#include "search/likeness.h"

enum { HN_MAX_PRIORS = 8, HN_PRIOR_LEADERS = 16 };

typedef struct hn_prior {
    hn_likeness *likeness; /* owned */
    double weights[HN_MODEL_SAMPLES];
    size_t count;
    hn_point leaders[HN_PRIOR_LEADERS]; /* its fastest samples, if it has so many */
} hn_prior;

typedef struct hn_model {
    hn_likeness *likeness; /* owned: make it before the first fit */
    const hn_prior *priors;
    size_t prior_count;

    /* The observed ones, fastest first, and then the pending. */
    hn_observation samples[HN_MODEL_SAMPLES];
    size_t count;
    size_t observed;
    double optimism;                                   /* in standard deviations */
    double estimates[HN_MODEL_SAMPLES][HN_MAX_PRIORS]; /* of each sample, by each prior */
    double factor[HN_MODEL_SAMPLES][HN_MODEL_SAMPLES]; /* Cholesky's, of the samples' covariance */
    double weights[HN_MODEL_SAMPLES];                  /* of the covariances, in the mean */
} hn_model;

/* The priors must last as long as the fit is used. */
void hn_model_fit(hn_model *model, const hn_space *space, const hn_history *history,
                  const hn_prior *priors, size_t prior_count, uint64_t *random);

/* Copies a model that was fitted with no priors. False when out of memory. */
bool hn_model_as_prior(const hn_model *model, const hn_space *space, hn_prior *prior);

/*
 * An optimistic estimate of how good a point is: higher is faster. Where it cannot exceed
 * `to_beat`, some lower value is returned, more cheaply.
 */
double hn_model_promise(const hn_model *model, const hn_point *point, double to_beat);

#endif
