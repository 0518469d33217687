/*
 * A Gaussian process over one space. It is fitted to the normal scores of the times' ranks, so
 * that neither failures nor a hundredfold spread of times distort it.
 */
#ifndef HN_SEARCH_MODEL_H
#define HN_SEARCH_MODEL_H

#include "search/history.h"

/* A fit takes cubic time, so a long history is thinned to this many samples. */
enum { HN_MODEL_SAMPLES = 128 };

typedef struct hn_model {
    const hn_space *space;
    float positions[HN_MAX_AXES][HN_MAX_AXIS_VALUES]; /* of each value in sorted order, 0 to 1 */
    double decay;                                     /* of likeness with distance */

    hn_observation
        samples[HN_MODEL_SAMPLES]; /* the observed ones, fastest first, then the pending */
    size_t count;
    size_t observed;
    float distances[HN_MAX_AXES][HN_MODEL_SAMPLES]; /* of the point `last` to each sample */
    hn_point last;
    double factor[HN_MODEL_SAMPLES][HN_MODEL_SAMPLES]; /* Cholesky's, of the samples' likeness */
    double weights[HN_MODEL_SAMPLES];                  /* the mean is these times the likeness */
} hn_model;

void hn_model_fit(hn_model *model, const hn_space *space, const hn_history *history,
                  uint64_t *random);

/*
 * An optimistic estimate of how good a point is: higher is faster. Where it cannot exceed
 * `to_beat`, some lower value is returned, more cheaply.
 */
double hn_model_promise(hn_model *model, const hn_point *point, double to_beat);

#endif
