/*
 * What the model assumes of any kernel before it has seen a time: how alike two points' speeds are
 * (the covariance), and which points are likely to be slow (the mean).
 *
 * - Points are alike when their values are close on every axis.
 * - Speed also depends on products and ratios of knobs, such as a work-group's size, so there is a
 *   quadratic trend in the values' logarithms.
 * - Hardware comes in powers of two, so other sizes are expected to be slower until shown not to
 * be.
 */
#ifndef HN_SEARCH_LIKENESS_H
#define HN_SEARCH_LIKENESS_H

#include "search/search.h"

/* A fit takes cubic time, so a long history is thinned to this many samples. */
enum { HN_MODEL_SAMPLES = 128 };

/* Compares any point with a fixed set of samples. */
typedef struct hn_likeness hn_likeness;

/* A normal distribution of a point's score. Higher is faster. */
typedef struct hn_belief {
    double mean;
    double variance;
} hn_belief;

/* For samples of any of these spaces. Release it with free(). NULL when out of memory. */
hn_likeness *hn_likeness_create(const hn_space *spaces, size_t space_count);
void hn_likeness_set(hn_likeness *likeness, const hn_space *space, const hn_observation *samples,
                     size_t count);

/* Gives the point's covariance with each sample, and returns what is assumed of the point alone. */
hn_belief hn_likeness_of(const hn_likeness *likeness, const hn_point *point, double *covariances);

/* A size that is no power of two. Small numbers are usually counts or choices, not sizes. */
static inline bool hn_is_odd_size(int32_t value)
{
    return value >= 8 && (value & (value - 1)) != 0;
}

#endif
