/* Comparing and reshaping views. */
#ifndef HN_OPS_VIEWS_H
#define HN_OPS_VIEWS_H

#include <hone/extend.h>

/* For `check`: rejects a tensor, unless it is NULL or has the type and shape of `like`. */
hone_status hn_require_like(const hone_problem *problem, const char *name,
                            const hone_tensor *tensor, const char *like_name,
                            const hone_tensor *like);

/* Makes two axes of one: `outer` runs of `inner` positions. The rank must have room. */
hone_tensor hn_split_axis(const hone_tensor *tensor, int32_t axis, int64_t outer, int64_t inner);

#endif
