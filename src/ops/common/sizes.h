/* Arithmetic on sizes, for choosing launches. */
#ifndef HN_OPS_SIZES_H
#define HN_OPS_SIZES_H

#include <stdint.h>

static inline int64_t hn_min(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t hn_max(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int64_t hn_clamp(int64_t value, int64_t low, int64_t high)
{
    return hn_min(hn_max(value, low), high);
}

/* The smallest that is not less than the value, up to 2^62. */
static inline int64_t hn_power_of_two_above(int64_t value)
{
    if (value <= 1)
        return 1;
    return INT64_C(1) << hn_min(64 - __builtin_clzll((uint64_t)value - 1), 62);
}

#endif
