/* The host's side of cl/ops/attention/order.cl, summary.cl, merge.cl and strip.cl, which several
 * variants use.
 */
#ifndef HN_OPS_ATTENTION_TILING_H
#define HN_OPS_ATTENTION_TILING_H

#include "attention.h"

/* ---- order.cl ---- */

/* For tiles of `rows` rows, with `pack` query heads to a pack. Defines PACKED, or refuses. */
bool hn_attention_make_order(hone_recipe *recipe, const hn_attention *attention, int32_t pack,
                             int32_t rows, hn_attention_order *order);

/* ---- summary.cl ---- */

/* If that pays, adds the launch that summarises the mask into `summary`, for tiles of queries as
 * above and tiles of `width` keys, and makes the problem refer to it. Call it before
 * hn_attention_define. */
void hn_attention_summarise(hone_recipe *recipe, hn_attention *attention, int32_t pack,
                            int32_t rows, int32_t width, hone_tensor *summary);

/* ---- merge.cl ---- */

/* About the most that one query sees. */
static inline int32_t hn_attention_most_keys(const hn_attention *attention)
{
    const hn_attention_shape *shape = &attention->shape;
    return shape->window > 0 && shape->window < shape->keys ? shape->window : shape->keys;
}

/* Scratch for a split over keys. Its second extent is `parts`. */
hone_tensor hn_attention_make_shares(hone_recipe *recipe, const hn_attention *attention,
                                     int64_t parts);
/* How many parts, from 1 up, make at most `groups` groups with `least_keys` keys or more each. */
int64_t hn_attention_count_parts(const hn_attention *attention, int64_t units, int64_t groups,
                                 int32_t least_keys);
void hn_attention_merge_shares(hone_recipe *recipe, const hn_attention *attention,
                               const hone_tensor *shares);

/* ---- strip.cl ---- */

/* Why no tensor-core kernel can take tiles of `rows` queries, or NULL. */
const char *hn_attention_strip_refusal(const hn_attention *attention, int32_t rows);
/* Defines what strip.cl and the files under it need. */
void hn_attention_define_strip(hone_recipe *recipe, const hn_attention *attention, bool split);

#endif
