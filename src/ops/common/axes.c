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

static void insert_axis(hn_axes *axes, hn_axis axis, hn_axis_order order)
{
    int32_t place = axes->count++;
    while (order != HN_ORDER_GIVEN && place > 0 &&
           hn_axis_distance(&axes->at[place - 1], order) > hn_axis_distance(&axis, order)) {
        axes->at[place] = axes->at[place - 1];
        place--;
    }
    axes->at[place] = axis;
}

/* Unsigned arithmetic, here and below, since the other extents of an empty view may overflow. */
static bool continues(const hn_axis *inner, const hn_axis *outer)
{
    uint64_t extent = (uint64_t)inner->extent;
    return (uint64_t)outer->strides[0] == extent * (uint64_t)inner->strides[0] &&
           (uint64_t)outer->strides[1] == extent * (uint64_t)inner->strides[1];
}

static void merge_axes(hn_axes *axes)
{
    hn_axis *last = axes->at;
    for (const hn_axis *next = last + 1; next < axes->at + axes->count; next++) {
        if (continues(last, next))
            last->extent = (int64_t)((uint64_t)last->extent * (uint64_t)next->extent);
        else
            *++last = *next;
    }
    axes->count = (int32_t)(last - axes->at) + 1;
}

void hn_gather_axes(hn_axes *axes, const hone_tensor *x, const hone_tensor *y, uint32_t mask,
                    hn_axis_order order)
{
    uint64_t positions = 1;
    axes->count = 0;
    axes->at[0] = (hn_axis){1, {1, 1}};
    for (int32_t axis = x->rank - 1; axis >= 0; axis--) {
        if (!(mask >> axis & 1) || x->shape[axis] == 1)
            continue;
        positions *= (uint64_t)x->shape[axis];
        insert_axis(axes, (hn_axis){x->shape[axis], {x->strides[axis], y->strides[axis]}}, order);
    }
    axes->positions = (int64_t)positions;
    merge_axes(axes);
}

void hn_walk_axes(hn_walk *walk, const hn_axes *axes)
{
    walk->rank = axes->count;
    for (int32_t axis = 0; axis < axes->count; axis++) {
        walk->axes[axis].extent = hn_make_divisor(axes->at[axis].extent);
        walk->axes[axis].strides[0] = axes->at[axis].strides[0];
        walk->axes[axis].strides[1] = axes->at[axis].strides[1];
    }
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
                             hone_axes axes, const hone_tensor *y, cl_command_queue queue,
                             cl_uint wait_count, const cl_event *wait_list, cl_event *event)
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
    hone_call call = hone_make_call(op, operands, 2, &attr, axes ? 1 : 0);
    return hone_run(runtime, &call, queue, wait_count, wait_list, event);
}
