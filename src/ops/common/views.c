#include "views.h"

#include "sizes.h"

#include <string.h>

hone_status hn_require_like(const hone_problem *problem, const char *name,
                            const hone_tensor *tensor, const char *like_name,
                            const hone_tensor *like)
{
    if (!tensor)
        return HONE_OK;
    if (tensor->dtype != like->dtype)
        return hone_reject(problem, "%s is %s; it must be %s, like %s", name,
                           hone_dtype_name(tensor->dtype), hone_dtype_name(like->dtype), like_name);
    if (tensor->rank != like->rank ||
        memcmp(tensor->shape, like->shape, (size_t)like->rank * sizeof like->shape[0]) != 0)
        return hone_reject(problem, "%s is %s; it must be %s, like %s", name,
                           hone_shape_text(tensor).text, hone_shape_text(like).text, like_name);
    return HONE_OK;
}

hone_status hn_check_extra(const hone_problem *problem, int extra, const char *name,
                           const hone_tensor *y)
{
    const hone_tensor *tensor = hone_operand(problem, extra);
    hone_tensor view;
    if (tensor && !hone_broadcast(tensor, y->rank, y->shape, &view))
        return hone_reject(problem, "%s is %s and the result is %s; %s must broadcast to it", name,
                           hone_shape_text(tensor).text, hone_shape_text(y).text, name);
    return HONE_OK;
}

hone_status hn_broadcast_shape(const hone_problem *problem, const char *name,
                               const hone_tensor *input, hone_tensor *shape)
{
    int32_t rank = input->rank > shape->rank ? input->rank : shape->rank;
    int64_t extents[HONE_MAX_RANK];
    for (int32_t from_end = 1; from_end <= rank; from_end++) {
        int64_t so_far = from_end <= shape->rank ? shape->shape[shape->rank - from_end] : 1;
        int64_t own = from_end <= input->rank ? input->shape[input->rank - from_end] : 1;
        if (own != so_far && own != 1 && so_far != 1)
            return hone_reject(problem,
                               "%s is %s, which does not broadcast with %s; their extents on axis "
                               "%d must be equal, or one of them 1",
                               name, hone_shape_text(input).text, hone_shape_text(shape).text,
                               -from_end);
        extents[rank - from_end] = own == 1 ? so_far : own;
    }
    shape->rank = rank;
    memcpy(shape->shape, extents, (size_t)rank * sizeof extents[0]);
    return HONE_OK;
}

hone_tensor hn_split_axis(const hone_tensor *tensor, int32_t axis, int64_t outer, int64_t inner)
{
    hone_tensor split = *tensor;
    split.rank++;
    for (int32_t moved = tensor->rank; moved > axis; moved--) {
        split.shape[moved] = tensor->shape[moved - 1];
        split.strides[moved] = tensor->strides[moved - 1];
    }
    split.shape[axis] = outer;
    split.shape[axis + 1] = inner;
    split.strides[axis] = outer > 1 ? tensor->strides[axis] * inner : 0;
    return split;
}

int32_t hn_common_vector(const hone_tensor *x, const hone_tensor *y)
{
    int64_t size = hn_max((int64_t)hone_dtype_size(x->dtype), (int64_t)hone_dtype_size(y->dtype));
    return hone_vector_width(y, y->rank - 1,
                             hone_vector_width(x, x->rank - 1, (int32_t)(16 / size)));
}

void hn_bucket_pair(hone_bucket *bucket, const hone_tensor *x, const hone_tensor *y, int32_t vector,
                    bool wide)
{
    hone_bucket_word(bucket, "dtype", hone_dtype_name(x->dtype));
    if (y->dtype != x->dtype)
        hone_bucket_word(bucket, "y.type", hone_dtype_name(y->dtype));
    hone_bucket_int(bucket, "vector", vector);
    if (wide)
        hone_bucket_int(bucket, "wide", 1);
}

void hn_define_pair(hone_recipe *recipe, const hone_tensor *x, const hone_tensor *y, int32_t vector,
                    bool wide)
{
    hone_define(recipe, "X_TYPE", x->dtype);
    hone_define(recipe, "Y_TYPE", y->dtype);
    hone_define(recipe, "VECTOR", vector);
    hone_define(recipe, "WIDE", wide);
}
