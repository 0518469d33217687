/* For operators from x to y that take an attribute `axis`. */
#ifndef HN_OPS_AXES_H
#define HN_OPS_AXES_H

#include "call.h"

#include <hone/extend.h>

/* As in PyTorch, a tensor of rank 0 has the axes 0 and -1. */
hone_status hn_check_axis(const hone_problem *problem, const hone_tensor *x, int64_t axis);

static inline int32_t hn_axis_from_start(const hone_tensor *x, int64_t axis)
{
    return x->rank == 0 ? 0 : (int32_t)(axis < 0 ? axis + x->rank : axis);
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
                             hone_axes axes, const hone_tensor *y, HN_QUEUE_PARAMETERS);
#define HN_DEFINE_CALL_OVER_AXES(op)                                                               \
    hone_status hone_##op(hone_runtime *runtime, const hone_tensor *x, hone_axes axes,             \
                          const hone_tensor *y, HN_QUEUE_PARAMETERS)                               \
    {                                                                                              \
        return hn_run_over_axes(runtime, #op, x, axes, y, HN_QUEUE_ARGUMENTS);                     \
    }

#endif
