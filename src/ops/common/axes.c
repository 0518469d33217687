#include "axes.h"

#include <inttypes.h>

hone_status hn_check_axis(const hone_problem *problem, const hone_tensor *x, int64_t axis)
{
    int rank = x->rank > 0 ? x->rank : 1;
    if (axis >= -rank && axis < rank)
        return HONE_OK;
    return hone_reject(problem, "axis is %" PRId64 " and x is %s; an axis must be from %d to %d",
                       axis, hone_shape_text(x).text, -rank, rank - 1);
}

void hn_locate(const hone_tensor *tensor, uint32_t mask, int64_t flat, int64_t *index)
{
    for (int32_t axis = tensor->rank - 1; axis >= 0; axis--) {
        if (mask >> axis & 1) {
            index[axis] = flat % tensor->shape[axis];
            flat /= tensor->shape[axis];
        }
    }
}

int32_t hn_draw_shape(uint64_t *seed, int64_t *shape, int32_t *long_axis)
{
    int32_t rank = (int32_t)hone_draw(seed, 1, 4);
    for (int32_t axis = 0; axis < rank; axis++)
        shape[axis] = hone_draw(seed, 1, 4);
    shape[rank - 1] <<= hone_draw(seed, 0, 3);
    *long_axis = (int32_t)hone_draw(seed, 0, rank - 1);
    shape[*long_axis] = hone_draw(seed, 1, 3000 >> rank);
    return rank;
}

hone_status hn_run_over_axes(hone_runtime *runtime, const char *op, const hone_tensor *x,
                             hone_axes axes, const hone_tensor *y, HN_QUEUE_PARAMETERS)
{
    /* A list longer than any rank is rejected by the call, which reads none of it. */
    hone_attr attr = {.name = "axis"};
    for (hone_axes rest = axes; rest; rest &= rest - 1) {
        if (attr.count < HONE_MAX_RANK)
            attr.ints[attr.count] = __builtin_ctz(rest) - HONE_MAX_RANK;
        attr.count++;
    }
    attr.type = attr.count == 1 ? HONE_ATTR_INT : HONE_ATTR_INTS;
    const hone_tensor *operands[] = {x, y};
    return HN_RUN(op, operands, &attr, axes ? 1 : 0);
}
