#ifndef HN_SEARCH_STATISTICS_H
#define HN_SEARCH_STATISTICS_H

#include <stdbool.h>
#include <stddef.h>

typedef struct hn_summary {
    double least;
    double median;
    double p90;
} hn_summary;

/* Sorts the times, of which there is at least one. */
hn_summary hn_summarise(double *times, size_t count);

/* Whether a challenger's lead is more than a near tie. */
bool hn_clearly_faster(double challenger, double incumbent);

/* The value below which this share (strictly between 0 and 1) of a standard normal lies. */
double hn_normal_quantile(double share);

#endif
