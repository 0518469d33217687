/* top_k's operands and attribute, its bucket and its variants. */
#ifndef HN_TOP_K_VARIANTS_H
#define HN_TOP_K_VARIANTS_H

#include <hone/extend.h>

enum { X, Y };
enum { K };

void hn_top_k_bucket(void *user, const hone_problem *problem, hone_bucket *bucket);
extern const hone_variant *const hn_top_k_variants[];

#endif
