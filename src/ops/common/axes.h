/* For operators from x to y that take an attribute `axis`. */
#ifndef HN_OPS_AXES_H
#define HN_OPS_AXES_H

#include "index.h"

#include <hone/ops.h>

/* As in PyTorch, a tensor of rank 0 has the axes 0 and -1. */
hone_status hn_check_axis(const hone_problem *problem, const hone_tensor *x, int64_t axis);

static inline int32_t hn_axis_from_start(const hone_tensor *x, int64_t axis)
{
    return x->rank == 0 ? 0 : (int32_t)(axis < 0 ? axis + x->rank : axis);
}

typedef struct hn_axis {
    int64_t extent;
    int64_t strides[2]; /* in x and y */
} hn_axis;

/* Some axes of x and y, innermost first, and as few as possible but at least one. */
typedef struct hn_axes {
    int32_t count;
    int64_t positions; /* the product of the extents */
    hn_axis at[HONE_MAX_RANK];
} hn_axes;

/* As x or y has the axes in memory, or as they are numbered. */
typedef enum hn_axis_order { HN_ORDER_OF_X, HN_ORDER_OF_Y, HN_ORDER_GIVEN } hn_axis_order;

/* Collapses the axes whose bits are set in `mask`, as hone_collapse does but without copying views:
 * this runs twice on every call. */
void hn_gather_axes(hn_axes *axes, const hone_tensor *x, const hone_tensor *y, uint32_t mask,
                    hn_axis_order order);
/* Fills a walk that is zero. */
void hn_walk_axes(hn_walk *walk, const hn_axes *axes);

/* How far apart neighbours are in x or y. An axis that goes nowhere ranks last. */
static inline int64_t hn_axis_distance(const hn_axis *axis, hn_axis_order view)
{
    if (axis->extent <= 1)
        return INT64_MAX;
    return axis->strides[view] == 0 ? INT64_MAX - 1 : axis->strides[view];
}

/* Sets the coordinates in `mask` from a flat position over those axes. */
void hn_locate(const hone_tensor *tensor, uint32_t mask, int64_t flat, int64_t *index);

/* Counts 0, count - 1, 1, count - 2 and so on: the ends are what a check always samples. */
static inline int64_t hn_from_both_ends(int64_t turn, int64_t count)
{
    return turn % 2 ? count - 1 - turn / 2 : turn / 2;
}

/* For examples: a small shape with one long axis. Returns its rank. */
int32_t hn_draw_shape(uint64_t *seed, int64_t *shape, int32_t *long_axis);

/* The typed call. With no axes, the attribute is absent. */
hone_status hn_run_over_axes(hone_runtime *runtime, const char *op, const hone_tensor *x,
                             hone_axes axes, const hone_tensor *y, cl_command_queue queue,
                             cl_uint wait_count, const cl_event *wait_list, cl_event *event);

#endif
