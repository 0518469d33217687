/* A seeded stream (SplitMix64). hone_draw, in extend.h, gives integers in a range from it. */
#ifndef HN_RANDOM_H
#define HN_RANDOM_H

#include <hone/extend.h>

uint64_t hn_random_bits(uint64_t *seed);
/* In [0, 1). */
double hn_random_unit(uint64_t *seed);

#endif
