/* What operators that slide a window over x [N, C, 1 to 3 spatial axes] share. */
#ifndef HN_OPS_SLIDING_H
#define HN_OPS_SLIDING_H

#include <hone/extend.h>

enum { HN_FIRST_SPATIAL_AXIS = 2, HN_SPATIAL_AXES = 3 };

/* A list's value for an axis of x. A list of one serves every axis. */
int64_t hn_sliding_attr(const hone_problem *problem, int attr, int32_t axis, int64_t fallback);

/* For `check`. x is the first operand. */
hone_status hn_check_images(const hone_problem *problem);
hone_status hn_check_sliding_attr(const hone_problem *problem, int attr, const char *name,
                                  int64_t lowest);

/* For typed calls: how many values of each list count. The check reports an x that is wrong. */
int32_t hn_spatial_axes(const hone_tensor *x);

/* From a window's first tap to past its last. */
static inline int64_t hn_window_span(int64_t taps, int64_t dilation)
{
    return (taps - 1) * dilation + 1;
}

#endif
