/* Two views meet when a sum of their strides, each taken a bounded number of times, equals the
 * distance between their ends. That is searched for, largest stride first. */
#include "overlap.h"

#include "tensor.h"

enum { MAX_TERMS = 2 * HONE_MAX_RANK + 1, SEARCH_STEPS = 1 << 16 };

typedef struct equation {
    int count;
    int64_t strides[MAX_TERMS]; /* descending, distinct and positive */
    int64_t most[MAX_TERMS];
    int steps_left;
} equation;

static void add_term(equation *sum, int64_t stride, int64_t most)
{
    if (stride == 0 || most <= 0)
        return;
    int place = 0;
    while (place < sum->count && sum->strides[place] > stride)
        place++;
    if (place < sum->count && sum->strides[place] == stride) {
        sum->most[place] += most;
        return;
    }
    for (int moved = sum->count++; moved > place; moved--) {
        sum->strides[moved] = sum->strides[moved - 1];
        sum->most[moved] = sum->most[moved - 1];
    }
    sum->strides[place] = stride;
    sum->most[place] = most;
}

/* `reach` is the largest sum of the terms from `term` on. */
static bool reaches(equation *sum, int term, int64_t target, int64_t reach)
{
    if (target < 0 || target > reach)
        return false;
    if (term == sum->count)
        return true;
    int64_t stride = sum->strides[term];
    int64_t rest = reach - stride * sum->most[term];
    int64_t times = target / stride < sum->most[term] ? target / stride : sum->most[term];
    for (; times >= 0 && target - times * stride <= rest; times--)
        if (--sum->steps_left < 0 || reaches(sum, term + 1, target - times * stride, rest))
            return true;
    return false;
}

static bool solvable(equation *sum, int64_t target)
{
    int64_t reach = 0;
    for (int term = 0; term < sum->count; term++)
        reach += sum->strides[term] * sum->most[term];
    sum->steps_left = SEARCH_STEPS;
    return reaches(sum, 0, target, reach);
}

/* Whether some steps along the axis at `place` are undone by steps along those inside it. */
static bool axis_collides(const hone_tensor *tensor, const int *order, int place, int64_t inside)
{
    equation sum;
    sum.count = 0;
    int axis = order[place];
    add_term(&sum, tensor->strides[axis], tensor->shape[axis] - 2);
    for (int inner = place + 1; inner < tensor->rank; inner++)
        add_term(&sum, tensor->strides[order[inner]], 2 * (tensor->shape[order[inner]] - 1));
    return solvable(&sum, inside - tensor->strides[axis]);
}

bool hn_overlaps_itself(const hone_tensor *tensor)
{
    if (hone_element_count(tensor) == 0)
        return false;
    int order[HONE_MAX_RANK];
    hn_memory_order(tensor, order);
    int64_t inside = 0;
    for (int place = tensor->rank - 1; place >= 0; place--) {
        int axis = order[place];
        if (tensor->shape[axis] == 1)
            continue;
        if (tensor->strides[axis] <= inside && axis_collides(tensor, order, place, inside))
            return true;
        inside += (tensor->shape[axis] - 1) * tensor->strides[axis];
    }
    return false;
}

static int64_t first_byte(const hone_tensor *tensor, int64_t origin)
{
    return origin + tensor->offset * (int64_t)hone_dtype_size(tensor->dtype);
}

static void add_view(equation *sum, const hone_tensor *tensor)
{
    int64_t size = (int64_t)hone_dtype_size(tensor->dtype);
    for (int axis = 0; axis < tensor->rank; axis++)
        if (tensor->shape[axis] > 1)
            add_term(sum, tensor->strides[axis] * size, tensor->shape[axis] - 1);
    add_term(sum, 1, size - 1);
}

bool hn_views_overlap(const hone_tensor *one, int64_t one_origin, const hone_tensor *other,
                      int64_t other_origin)
{
    equation sum;
    sum.count = 0;
    add_view(&sum, one);
    add_view(&sum, other);
    int64_t others_last_byte = other_origin + (int64_t)hone_buffer_bytes(other) - 1;
    return solvable(&sum, others_last_byte - first_byte(one, one_origin));
}

bool hn_same_view(const hone_tensor *one, int64_t one_origin, const hone_tensor *other,
                  int64_t other_origin)
{
    if (one->dtype != other->dtype || !hn_same_shape(one, other) ||
        first_byte(one, one_origin) != first_byte(other, other_origin))
        return false;
    for (int axis = 0; axis < one->rank; axis++)
        if (one->shape[axis] > 1 && one->strides[axis] != other->strides[axis])
            return false;
    return true;
}
