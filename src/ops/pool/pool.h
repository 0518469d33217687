/* What the definitions, reference and variants of avg_pool and max_pool share. */
#ifndef HN_POOL_H
#define HN_POOL_H

#include "../common/index.h"
#include "../common/sliding.h"
#include "problem/builtin.h"

#include "../../../cl/ops/pool/shape.h"

enum { HN_POOL_X, HN_POOL_Y };
enum {
    HN_POOL_KERNEL,
    HN_POOL_STRIDE,
    HN_POOL_PADDING,
    HN_POOL_CEIL_MODE,
    HN_POOL_COUNT_PADDING, /* these two are avg_pool's alone */
    HN_POOL_DIVISOR
};
enum { HN_POOL_SERIAL_SUM = 256 }; /* the most terms that a kernel may add one after another */

/* The `user` of each operator. */
typedef struct hn_pool_operator {
    bool is_max;
    int dilation, padding_end; /* the attributes' positions */
} hn_pool_operator;

static inline const hn_pool_operator *hn_pool_operator_of(const hone_problem *problem)
{
    return hn_operator_user(problem);
}

/* A checked problem, brought to three spatial axes. */
typedef struct hn_pool {
    const hone_tensor *x, *y;
    hn_pool_shape shape;
    bool channels_last; /* x's channels lie closer together than its columns */
    int32_t vector;     /* channels that x and y both allow in an aligned access, up to 16 bytes */
    int32_t row_vector; /* the same for x's columns, if that is a whole number of strides; or 1 */
    bool y_aligned;     /* for the outputs whose strides lie in one such vector */
    bool wide;
    bool is_max;
    bool is_dilated;
} hn_pool;

/* An axis of x as the attributes describe it. Without `output` and the steps. */
hn_pool_axis hn_pool_read_axis(const hone_problem *problem, int32_t axis);
hn_pool hn_pool_of(const hone_problem *problem);
double hn_pool_window_size(const hn_pool_shape *shape);

bool hn_pool_reference(void *user, const hone_problem *problem, hone_data *data);
void hn_pool_example(void *user, hone_problem *problem, uint64_t seed);

extern const hone_variant *const hn_avg_pool_variants[], *const hn_max_pool_variants[];

#endif
