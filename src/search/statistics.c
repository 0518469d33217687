#include "search/statistics.h"

#include <math.h>
#include <stdlib.h>

static const double NEAR_TIE = 0.01;

static int compare_times(const void *left, const void *right)
{
    const double a = *(const double *)left;
    const double b = *(const double *)right;
    return (a > b) - (a < b);
}

static double quantile(const double *sorted, size_t count, double share)
{
    const double place = share * (double)(count - 1);
    const size_t below = (size_t)place;
    if (below + 1 == count)
        return sorted[below];
    return sorted[below] + (place - (double)below) * (sorted[below + 1] - sorted[below]);
}

hn_summary hn_summarise(double *times, size_t count)
{
    qsort(times, count, sizeof *times, compare_times);
    return (hn_summary){times[0], quantile(times, count, 0.5), quantile(times, count, 0.9)};
}

bool hn_clearly_faster(double challenger, double incumbent)
{
    return challenger < incumbent * (1 - NEAR_TIE);
}

/* Tukey's lambda distribution at 0.14: within 0.03 of the normal between 0.1% and 99.9%. */
double hn_normal_quantile(double share)
{
    return 4.91 * (pow(share, 0.14) - pow(1 - share, 0.14));
}
