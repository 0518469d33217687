#ifndef HN_COMBINE_H
#define HN_COMBINE_H

#include "../elementwise/terms.h"

/* a is sparse, b is coarse and c is the gate. */
extern const hn_term_source hn_combine_terms;
extern const hone_variant hn_combine_unfused;

#endif
