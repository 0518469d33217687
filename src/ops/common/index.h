/* The host's side of cl/lib/index.cl. */
#ifndef HN_OPS_INDEX_H
#define HN_OPS_INDEX_H

#include <hone/extend.h>

/* After stdint.h. */
#include "../../../cl/lib/access.h"
#include "../../../cl/lib/walk.h"

enum { HN_WALK_VIEWS = 4, HN_MOST_WALK_VIEWS = 8 };

/* 0 is taken as 1: an empty axis is never walked. */
hn_divisor hn_make_divisor(int64_t value);
/* Adds a `divisor` argument. */
void hn_arg_divisor(hone_recipe *recipe, int64_t value);

/* Adds a `walk` argument, over the first `rank` axes of views of one shape. The last of them is
 * innermost. With over four views, define WALK_VIEWS as 8. */
void hn_arg_walk(hone_recipe *recipe, const hone_tensor *views, int count, int32_t rank);

/* True if the view's elements, or the distance that they span, come near 2^31. Kernels then need
 * WIDE defined as 1, so the answer belongs in the bucket. */
bool hn_is_wide(const hone_tensor *view);

/* For buckets. */
const char *hn_access_name(hn_access access);

#endif
