#include "reduce.h"

#include "../common/axes.h"

enum { PACKET_BYTES = 16, PACKETS_WORTH_ALIGNING = 4 };

uint32_t hn_reduced_axes(const hone_problem *problem)
{
    int32_t rank = hone_operand(problem, REDUCE_X)->rank;
    const int64_t *axes;
    int32_t count = hone_attr_ints(problem, REDUCE_AXIS, &axes);
    uint32_t mask = count == 0 ? (1U << rank) - 1 : 0;
    for (int32_t i = 0; i < count && rank > 0; i++)
        mask |= 1U << (axes[i] < 0 ? axes[i] + rank : axes[i]);
    return mask;
}

/* A flat index counts in the order of the axes, whatever their order in memory. */
static void collapse_in_order(hone_tensor *view)
{
    hone_tensor views[2] = {hone_dense(NULL, view->dtype, view->rank, view->shape), *view};
    hone_collapse(views, 2);
    *view = views[1];
}

/* How far apart neighbours are along the innermost axis. One that goes nowhere ranks last. */
static int64_t inner_distance(const hone_tensor *view)
{
    int32_t axis = view->rank - 1;
    if (view->shape[axis] <= 1)
        return INT64_MAX;
    return view->strides[axis] == 0 ? INT64_MAX - 1 : view->strides[axis];
}

static int32_t vector_width(const hn_reduction *reduction, const hone_tensor *inner,
                            const hone_tensor *outer)
{
    int32_t widest =
        inner->dtype == HONE_F16 || inner->dtype == HONE_BF16 ? PACKET_BYTES / 2 : PACKET_BYTES / 4;
    bool is_unbroken = reduction->along_terms && reduction->contiguous && !reduction->scattered;
    if (is_unbroken && reduction->terms > PACKETS_WORTH_ALIGNING * widest)
        return widest;

    int32_t width = hone_vector_width(inner, inner->rank - 1, widest);
    for (int32_t axis = 0; axis < outer->rank; axis++) {
        while (outer->shape[axis] > 1 && (outer->strides[axis] & (width - 1)))
            width /= 2;
    }
    return width;
}

void hn_reduction_init(hn_reduction *reduction, const void *user, const hone_problem *problem)
{
    const hone_tensor *x = hone_operand(problem, REDUCE_X);
    const hone_tensor *y = hone_operand(problem, REDUCE_Y);
    uint32_t mask = hn_reduced_axes(problem);
    hone_tensor *kept = reduction->kept;
    hone_tensor *reduced = &reduction->reduced;

    reduction->operation = hn_reduce_operation_of(user);
    hn_select_axes(&kept[REDUCE_X], x, ~mask);
    hn_select_axes(&kept[REDUCE_Y], y, ~mask);
    hn_select_axes(reduced, x, mask);
    hone_collapse(kept, 2);
    if (hn_reduce_is_arg(reduction->operation) && reduced->rank > 1)
        collapse_in_order(reduced);
    else
        hone_collapse(reduced, 1);

    reduction->outputs = hone_element_count(kept);
    reduction->terms = hone_element_count(reduced);
    reduction->along_terms = inner_distance(reduced) < inner_distance(kept);
    const hone_tensor *inner = reduction->along_terms ? reduced : kept;
    reduction->inner = inner->shape[inner->rank - 1];
    reduction->contiguous = inner->strides[inner->rank - 1] == 1;
    reduction->scattered = reduced->rank > 1;
    reduction->wide = hn_is_wide(x) || hn_is_wide(y);
    reduction->vector = vector_width(reduction, inner, reduction->along_terms ? kept : reduced);
}

void hn_reduce_bucket(void *user, const hone_problem *problem, hone_bucket *bucket)
{
    static const char *const layouts[2][2] = {{"columns", "broken_columns"},
                                              {"rows", "broken_rows"}};
    hn_reduction reduction;
    hn_reduction_init(&reduction, user, problem);

    hone_bucket_word(bucket, "dtype", hone_dtype_name(reduction.reduced.dtype));
    hone_bucket_word(bucket, "layout", layouts[reduction.along_terms][reduction.scattered]);
    hone_bucket_extent(bucket, "outputs", hone_round_extent(reduction.outputs, 1));
    hone_bucket_extent(bucket, "terms", hone_round_extent(reduction.terms, 1));
    hone_bucket_extent(bucket, "inner", hone_round_extent(reduction.inner, 1));
    hone_bucket_int(bucket, "vector", reduction.contiguous ? reduction.vector : 0);
    if (reduction.wide)
        hone_bucket_int(bucket, "wide", 1);
}
