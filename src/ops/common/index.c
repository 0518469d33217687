#include "index.h"

#define NARROW_LIMIT (INT64_C(1) << 31)
/* Launches are rounded up to whole groups, whose last positions must fit too. */
#define NARROW_MARGIN (INT64_C(1) << 24)

/* Granlund and Montgomery's method. The multiplier's 33rd bit, always set, is left implicit. */
hn_divisor hn_make_divisor(int64_t value)
{
    if (value <= 1)
        return (hn_divisor){.value = 1};
    if (value >= NARROW_LIMIT)
        return (hn_divisor){.value = (uint64_t)value, .shift = 31};

    uint32_t shift = 32 - (uint32_t)__builtin_clz((uint32_t)value - 1);
    uint64_t excess = (UINT64_C(1) << shift) - (uint64_t)value;
    uint32_t multiplier = excess ? (uint32_t)((excess << 32) / (uint64_t)value) + 1 : 0;
    return (hn_divisor){.value = (uint64_t)value, .multiplier = multiplier, .shift = shift};
}

void hn_arg_divisor(hone_recipe *recipe, int64_t value)
{
    hn_divisor divisor = hn_make_divisor(value);
    hone_arg_raw(recipe, &divisor, sizeof divisor);
}

#define ARG_WALK_OF(most)                                                                          \
    do {                                                                                           \
        WALK_OF(most) walk = {.rank = rank};                                                       \
        for (int32_t axis = 0; axis < rank; axis++) {                                              \
            walk.axes[axis].extent = hn_make_divisor(views[0].shape[rank - 1 - axis]);             \
            for (int view = 0; view < count; view++)                                               \
                walk.axes[axis].strides[view] = views[view].strides[rank - 1 - axis];              \
        }                                                                                          \
        hone_arg_raw(recipe, &walk, sizeof walk);                                                  \
    } while (0)

void hn_arg_walk(hone_recipe *recipe, const hone_tensor *views, int count, int32_t rank)
{
    if (count > HN_WALK_VIEWS)
        ARG_WALK_OF(HN_MOST_WALK_VIEWS);
    else
        ARG_WALK_OF(HN_WALK_VIEWS);
}

bool hn_is_wide(const hone_tensor *view)
{
    /* Unsigned, since the other extents of an empty view may overflow. */
    uint64_t count = 1;
    uint64_t span = 0;
    for (int32_t axis = 0; axis < view->rank; axis++) {
        count *= (uint64_t)view->shape[axis];
        span += (uint64_t)(view->shape[axis] - 1) * (uint64_t)view->strides[axis];
    }
    uint64_t limit = NARROW_LIMIT - NARROW_MARGIN;
    return count > 0 && (count >= limit || span >= limit);
}

const char *hn_access_name(hn_access access)
{
    static const char *const names[] = {"strided", "constant", "unaligned", "aligned", "turned"};
    return names[access];
}
