/* The host's side of cl/lib/index.cl. */
#ifndef HN_OPS_INDEX_H
#define HN_OPS_INDEX_H

#include <hone/extend.h>

enum { HN_WALK_VIEWS = 4 };

typedef struct hn_divisor {
    uint64_t value;
    uint32_t multiplier;
    uint32_t shift;
} hn_divisor;

typedef struct hn_walk_axis {
    hn_divisor extent;
    int64_t strides[HN_WALK_VIEWS];
} hn_walk_axis;

typedef struct hn_walk {
    int64_t rank;
    hn_walk_axis axes[HONE_MAX_RANK]; /* innermost first */
} hn_walk;

/* 0 is taken as 1: an empty axis is never walked. */
hn_divisor hn_make_divisor(int64_t value);
/* Adds a `divisor` argument. */
void hn_arg_divisor(hone_recipe *recipe, int64_t value);

/* Over the first `rank` axes of up to four views of one shape. The last of them is innermost. */
hn_walk hn_make_walk(const hone_tensor *views, int count, int32_t rank);
/* Adds a `walk` argument. */
void hn_arg_walk(hone_recipe *recipe, const hone_tensor *views, int count, int32_t rank);

/* True if the view's elements, or the distance that they span, come near 2^31. Kernels then need
 * WIDE defined as 1, so the answer belongs in the bucket. */
bool hn_is_wide(const hone_tensor *view);

#endif
