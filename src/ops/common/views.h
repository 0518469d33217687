/* Comparing and reshaping views. */
#ifndef HN_OPS_VIEWS_H
#define HN_OPS_VIEWS_H

#include <hone/extend.h>

/* For `check`: rejects a tensor, unless it is NULL or has the type and shape of `like`. */
hone_status hn_require_like(const hone_problem *problem, const char *name,
                            const hone_tensor *tensor, const char *like_name,
                            const hone_tensor *like);

/* For `check`: rejects an operand, unless it is absent or broadcasts to y. */
hone_status hn_check_extra(const hone_problem *problem, int extra, const char *name,
                           const hone_tensor *y);

/* For `check`: widens `shape`, which starts with rank 0, so that the named input broadcasts to it.
 */
hone_status hn_broadcast_shape(const hone_problem *problem, const char *name,
                               const hone_tensor *input, hone_tensor *shape);

/* For `check`: an output's type if it is given, and otherwise `usual`. */
static inline hone_dtype hn_output_type(const hone_problem *problem, int output, hone_dtype usual)
{
    return hone_operand(problem, output) ? hone_operand(problem, output)->dtype : usual;
}

/* For a reference: an input's element at an index of the output that it broadcasts to. */
static inline double hn_read_broadcast(const hone_problem *problem, const hone_data *data,
                                       int input, int output, const int64_t *index)
{
    return hone_read(data, input,
                     index + hone_operand(problem, output)->rank -
                         hone_operand(problem, input)->rank);
}

/* Makes two axes of one: `outer` runs of `inner` positions. The rank must have room. */
hone_tensor hn_split_axis(const hone_tensor *tensor, int32_t axis, int64_t outer, int64_t inner);

/* The widest vector along the last axis that suits both views, up to 16 bytes of either. */
int32_t hn_common_vector(const hone_tensor *x, const hone_tensor *y);
/* For `bucket`: the types of x and y, that vector, and whether positions need 64 bits. */
void hn_bucket_pair(hone_bucket *bucket, const hone_tensor *x, const hone_tensor *y, int32_t vector,
                    bool wide);
/* The same for kernels, as X_TYPE, Y_TYPE, VECTOR and WIDE. */
void hn_define_pair(hone_recipe *recipe, const hone_tensor *x, const hone_tensor *y, int32_t vector,
                    bool wide);

#endif
