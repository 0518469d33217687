/* Whether views share memory. The answer is exact, except that views so tangled that a bounded
 * search cannot tell are said to overlap. */
#ifndef HN_OVERLAP_H
#define HN_OVERLAP_H

#include <hone/hone.h>

bool hn_overlaps_itself(const hone_tensor *tensor);

/* For non-empty views of one allocation, whose buffers start `origin` bytes into it. */
bool hn_views_overlap(const hone_tensor *one, int64_t one_origin, const hone_tensor *other,
                      int64_t other_origin);
bool hn_same_view(const hone_tensor *one, int64_t one_origin, const hone_tensor *other,
                  int64_t other_origin);

#endif
