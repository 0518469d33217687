#include "tensor.h"

#include <inttypes.h>
#include <stdio.h>

/* Leaves room to add guard bands and to round up without overflow. */
#define LARGEST_BYTES ((int64_t)1 << 60)

static bool has_valid_rank(const hone_tensor *tensor)
{
    return tensor->rank >= 0 && tensor->rank <= HONE_MAX_RANK;
}

static hone_tensor invalid_view(const hone_tensor *tensor)
{
    hone_tensor view = *tensor;
    view.rank = -1;
    return view;
}

/* Wraps where it overflows; such a shape is rejected for its size. */
static int64_t next_stride(int64_t stride, int64_t extent)
{
    return (int64_t)((uint64_t)stride * (uint64_t)(extent > 1 ? extent : 1));
}

hone_tensor hone_dense(cl_mem buffer, hone_dtype dtype, int32_t rank, const int64_t *shape)
{
    hone_tensor tensor = {.buffer = buffer, .dtype = dtype, .rank = rank};
    if (!has_valid_rank(&tensor) || (rank > 0 && !shape))
        return invalid_view(&tensor);
    int64_t stride = 1;
    for (int axis = rank - 1; axis >= 0; axis--) {
        tensor.shape[axis] = shape[axis];
        tensor.strides[axis] = stride;
        stride = next_stride(stride, shape[axis]);
    }
    return tensor;
}

hone_tensor hone_strided(cl_mem buffer, hone_dtype dtype, int32_t rank, const int64_t *shape,
                         const int64_t *strides, int64_t offset)
{
    hone_tensor tensor = hone_dense(buffer, dtype, rank, shape);
    if (rank > 0 && !strides)
        return invalid_view(&tensor);
    for (int axis = 0; axis < tensor.rank; axis++)
        tensor.strides[axis] = strides[axis];
    tensor.offset = offset;
    return tensor;
}

static bool find_axis(const hone_tensor *tensor, int32_t *axis)
{
    if (!has_valid_rank(tensor) || *axis < -tensor->rank || *axis >= tensor->rank)
        return false;
    if (*axis < 0)
        *axis += tensor->rank;
    return true;
}

hone_tensor hone_transpose(const hone_tensor *tensor, int32_t axis, int32_t other_axis)
{
    if (!find_axis(tensor, &axis) || !find_axis(tensor, &other_axis))
        return invalid_view(tensor);
    hone_tensor view = *tensor;
    view.shape[axis] = tensor->shape[other_axis];
    view.strides[axis] = tensor->strides[other_axis];
    view.shape[other_axis] = tensor->shape[axis];
    view.strides[other_axis] = tensor->strides[axis];
    return view;
}

hone_tensor hone_slice(const hone_tensor *tensor, int32_t axis, int64_t start, int64_t count)
{
    hone_tensor view = *tensor;
    int64_t skipped;
    if (!find_axis(tensor, &axis) || start < 0 || count < 0 || start > tensor->shape[axis] ||
        count > tensor->shape[axis] - start ||
        __builtin_mul_overflow(start, tensor->strides[axis], &skipped) ||
        __builtin_add_overflow(tensor->offset, skipped, &view.offset))
        return invalid_view(tensor);
    view.shape[axis] = count;
    return view;
}

int64_t hone_element_count(const hone_tensor *tensor)
{
    if (!has_valid_rank(tensor))
        return 0;
    uint64_t count = 1;
    for (int axis = 0; axis < tensor->rank; axis++)
        count *= (uint64_t)tensor->shape[axis];
    return (int64_t)count;
}

const char *hn_tensor_fault(const hone_tensor *tensor, int64_t *bytes)
{
    int64_t size = (int64_t)hone_dtype_size(tensor->dtype);
    if (size == 0)
        return "its type is not a hone_dtype";
    if (!has_valid_rank(tensor))
        return "its rank must be 0 to 8, and a slice or transpose must stay within the tensor";
    if (tensor->reserved[0] | tensor->reserved[1] | tensor->reserved[2] | tensor->reserved[3])
        return "its reserved fields must be zero";
    if (tensor->offset < 0)
        return "its offset must not be negative";

    int64_t dense_bytes = size;
    int64_t last = tensor->offset;
    bool empty = false;
    bool overflows = false;
    bool backwards = false;
    for (int axis = 0; axis < tensor->rank; axis++) {
        int64_t extent = tensor->shape[axis];
        if (extent < 0)
            return "no extent may be negative";
        empty |= extent == 0;
        backwards |= tensor->strides[axis] < 0;
        if (extent > 1) {
            int64_t reach;
            overflows |= __builtin_mul_overflow(dense_bytes, extent, &dense_bytes);
            overflows |= __builtin_mul_overflow(extent - 1, tensor->strides[axis], &reach);
            overflows |= __builtin_add_overflow(last, reach, &last);
        }
    }
    if (overflows || dense_bytes > LARGEST_BYTES || last > LARGEST_BYTES / 8)
        return "its size overflows";
    if (backwards)
        return "no stride may be negative";
    *bytes = empty ? 0 : (last + 1) * size;
    return NULL;
}

size_t hone_buffer_bytes(const hone_tensor *tensor)
{
    int64_t bytes = 0;
    return hn_tensor_fault(tensor, &bytes) ? 0 : (size_t)bytes;
}

bool hn_same_shape(const hone_tensor *one, const hone_tensor *other)
{
    if (one->rank != other->rank)
        return false;
    for (int axis = 0; axis < one->rank; axis++)
        if (one->shape[axis] != other->shape[axis])
            return false;
    return true;
}

void hn_memory_order(const hone_tensor *tensor, int order[HONE_MAX_RANK])
{
    for (int axis = 0; axis < tensor->rank; axis++) {
        int place = axis;
        for (; place > 0 && tensor->strides[order[place - 1]] < tensor->strides[axis]; place--)
            order[place] = order[place - 1];
        order[place] = axis;
    }
}

bool hn_is_dense(const hone_tensor *tensor)
{
    hone_tensor flat = *tensor;
    hone_collapse(&flat, 1);
    return flat.rank == 1 && flat.strides[0] == 1;
}

bool hn_is_row_major(const hone_tensor *tensor)
{
    int64_t stride = 1;
    for (int axis = tensor->rank - 1; axis >= 0; axis--) {
        if (tensor->shape[axis] > 1 && tensor->strides[axis] != stride)
            return hone_element_count(tensor) == 0;
        stride = next_stride(stride, tensor->shape[axis]);
    }
    return true;
}

hone_tensor hone_dense_like(const hone_tensor *tensor, hone_dtype dtype)
{
    hone_tensor dense = hone_dense(NULL, dtype, tensor->rank, tensor->shape);
    if (dense.rank < 0)
        return dense;
    /* An axis that broadcasts says nothing about the order: it stays just outside the next. */
    hone_tensor ordered = *tensor;
    for (int axis = tensor->rank - 2; axis >= 0; axis--)
        if (ordered.strides[axis] == 0)
            ordered.strides[axis] = ordered.strides[axis + 1];
    int order[HONE_MAX_RANK];
    hn_memory_order(&ordered, order);
    int64_t stride = 1;
    for (int place = ordered.rank - 1; place >= 0; place--) {
        dense.strides[order[place]] = stride;
        stride = next_stride(stride, dense.shape[order[place]]);
    }
    return dense;
}

bool hone_broadcast(const hone_tensor *tensor, int32_t rank, const int64_t *shape,
                    hone_tensor *view)
{
    const hone_tensor source = *tensor;
    if (source.rank < 0 || source.rank > rank || rank > HONE_MAX_RANK)
        return false;
    *view = source;
    view->rank = rank;
    for (int axis = 0; axis < rank; axis++) {
        int from = axis - (rank - source.rank);
        int64_t extent = from < 0 ? 1 : source.shape[from];
        if (extent != shape[axis] && extent != 1)
            return false;
        view->strides[axis] = extent == 1 ? 0 : source.strides[from];
        view->shape[axis] = shape[axis];
    }
    return true;
}

static bool axes_merge(const hone_tensor *views, int count, int outer, int inner)
{
    for (const hone_tensor *view = views; view < views + count; view++)
        if (view->strides[outer] != view->strides[inner] * view->shape[inner])
            return false;
    return true;
}

void hone_collapse(hone_tensor *views, int count)
{
    int order[HONE_MAX_RANK];
    hn_memory_order(&views[0], order);

    int innermost[HONE_MAX_RANK]; /* of each run of merged axes */
    int64_t extents[HONE_MAX_RANK];
    int rank = 0;
    for (int place = 0; place < views[0].rank; place++) {
        int axis = order[place];
        if (views[0].shape[axis] == 1)
            continue;
        if (rank == 0 || !axes_merge(views, count, innermost[rank - 1], axis))
            extents[rank++] = 1;
        innermost[rank - 1] = axis;
        extents[rank - 1] *= views[0].shape[axis];
    }

    for (hone_tensor *view = views; view < views + count; view++) {
        int64_t strides[HONE_MAX_RANK];
        for (int axis = 0; axis < rank; axis++)
            strides[axis] = view->strides[innermost[axis]];
        view->rank = rank ? rank : 1;
        view->shape[0] = 1;
        view->strides[0] = 1;
        for (int axis = 0; axis < rank; axis++) {
            view->shape[axis] = extents[axis];
            view->strides[axis] = strides[axis];
        }
    }
}

int32_t hone_vector_width(const hone_tensor *tensor, int32_t axis, int32_t limit)
{
    if (!find_axis(tensor, &axis) || tensor->strides[axis] != 1 || limit < 1)
        return 1;
    int64_t multiples = tensor->offset | tensor->shape[axis] | (1 << (31 - __builtin_clz(limit)));
    for (int other = 0; other < tensor->rank; other++)
        if (other != axis && tensor->shape[other] > 1)
            multiples |= tensor->strides[other];
    return (int32_t)(multiples & -multiples);
}

int64_t hn_position(const hone_tensor *tensor, const int64_t *index)
{
    int64_t position = tensor->offset;
    for (int axis = 0; axis < tensor->rank; axis++)
        if (tensor->shape[axis] > 1)
            position += index[axis] * tensor->strides[axis];
    return position;
}

bool hn_next_index(const hone_tensor *tensor, int fixed_axis, int64_t *index)
{
    for (int axis = tensor->rank - 1; axis >= 0; axis--) {
        if (axis == fixed_axis)
            continue;
        if (++index[axis] < tensor->shape[axis])
            return true;
        index[axis] = 0;
    }
    return false;
}

hone_short_text hn_list_text(const int64_t *values, int count)
{
    hone_short_text list = {"["};
    size_t length = 1;
    for (int at = 0; at < count && at < HONE_MAX_RANK; at++)
        length += snprintf(list.text + length, sizeof list.text - length, "%s%" PRId64,
                           at ? ", " : "", values[at]);
    list.text[length] = ']';
    return list;
}

hone_short_text hone_shape_text(const hone_tensor *tensor)
{
    return hn_list_text(tensor->shape, tensor->rank);
}
