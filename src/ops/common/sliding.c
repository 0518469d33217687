#include "sliding.h"

#include "sizes.h"

#include <inttypes.h>

int64_t hn_sliding_attr(const hone_problem *problem, int attr, int32_t axis, int64_t fallback)
{
    const int64_t *values = NULL;
    int32_t count = hone_attr_ints(problem, attr, &values);
    if (count == 0)
        return fallback;
    return values[count == 1 ? 0 : axis - HN_FIRST_SPATIAL_AXIS];
}

hone_status hn_check_images(const hone_problem *problem)
{
    const hone_tensor *x = hone_operand(problem, 0);
    if (x->rank <= HN_FIRST_SPATIAL_AXIS || x->rank > HN_FIRST_SPATIAL_AXIS + HN_SPATIAL_AXES)
        return hone_reject(problem, "x is %s; it must be [N, C] and 1 to 3 spatial axes",
                           hone_shape_text(x).text);
    for (int32_t axis = HN_FIRST_SPATIAL_AXIS; axis < x->rank; axis++)
        if (x->shape[axis] == 0)
            return hone_reject(problem, "x is %s; no spatial axis may be empty",
                               hone_shape_text(x).text);
    return HONE_OK;
}

hone_status hn_check_sliding_attr(const hone_problem *problem, int attr, const char *name,
                                  int64_t lowest)
{
    const hone_tensor *x = hone_operand(problem, 0);
    const int64_t *values = NULL;
    int32_t count = hone_attr_ints(problem, attr, &values);
    if (count > 1 && count != x->rank - HN_FIRST_SPATIAL_AXIS)
        return hone_reject(problem,
                           "%s has %d values and x is %s; it must have one, or one for each "
                           "spatial axis",
                           name, count, hone_shape_text(x).text);
    for (int32_t entry = 0; entry < count; entry++) {
        if (values[entry] < lowest || values[entry] > INT32_MAX)
            return hone_reject(problem, "%s[%d] is %" PRId64 "; it must be from %" PRId64 " to %d",
                               name, entry, values[entry], lowest, INT32_MAX);
    }
    return HONE_OK;
}

int32_t hn_spatial_axes(const hone_tensor *x)
{
    return x ? (int32_t)hn_clamp((int64_t)x->rank - HN_FIRST_SPATIAL_AXIS, 1, HN_SPATIAL_AXES) : 1;
}
