#include "reduce.h"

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

static int32_t vector_width(const hn_reduction *reduction, const hn_axes *inner,
                            const hn_axes *outer)
{
    hone_dtype dtype = reduction->x->dtype;
    int32_t widest = dtype == HONE_F16 || dtype == HONE_BF16 ? PACKET_BYTES / 2 : PACKET_BYTES / 4;
    if (!reduction->contiguous)
        return 1;
    if (reduction->along_terms && !reduction->scattered &&
        reduction->terms > PACKETS_WORTH_ALIGNING * widest)
        return widest;

    int64_t multiples = widest | reduction->x->offset | reduction->inner;
    for (int32_t axis = 1; axis < inner->count; axis++)
        multiples |= inner->at[axis].strides[REDUCE_X];
    for (int32_t axis = 0; axis < outer->count && outer->positions > 1; axis++)
        multiples |= outer->at[axis].strides[REDUCE_X];
    return (int32_t)(multiples & -multiples);
}

void hn_reduction_init(hn_reduction *reduction, const void *user, const hone_problem *problem)
{
    const hone_tensor *x = hone_operand(problem, REDUCE_X);
    const hone_tensor *y = hone_operand(problem, REDUCE_Y);
    uint32_t mask = hn_reduced_axes(problem);
    hn_axes *kept = &reduction->kept;
    hn_axes *reduced = &reduction->reduced;

    reduction->operation = hn_reduce_operation_of(user);
    reduction->x = x;
    reduction->y = y;
    hn_gather_axes(kept, x, y, ~mask, HN_ORDER_OF_X);
    /* A flat index counts in the order of the axes, whatever their order in memory. */
    hn_gather_axes(reduced, x, x, mask,
                   hn_reduce_is_arg(reduction->operation) ? HN_ORDER_GIVEN : HN_ORDER_OF_X);

    reduction->outputs = kept->positions;
    reduction->terms = reduced->positions;
    reduction->along_terms =
        hn_axis_distance(reduced->at, HN_ORDER_OF_X) < hn_axis_distance(kept->at, HN_ORDER_OF_X);
    const hn_axes *inner = reduction->along_terms ? reduced : kept;
    reduction->inner = inner->at[0].extent;
    reduction->contiguous = inner->at[0].strides[REDUCE_X] == 1;
    reduction->scattered = reduced->count > 1;
    reduction->wide = hn_is_wide(x) || hn_is_wide(y);
    reduction->vector = vector_width(reduction, inner, reduction->along_terms ? kept : reduced);
}

void hn_reduce_bucket(void *user, const hone_problem *problem, hone_bucket *bucket)
{
    static const char *const layouts[2][2] = {{"columns", "broken_columns"},
                                              {"rows", "broken_rows"}};
    hn_reduction reduction;
    hn_reduction_init(&reduction, user, problem);

    hone_bucket_word(bucket, "dtype", hone_dtype_name(reduction.x->dtype));
    hone_bucket_word(bucket, "layout", layouts[reduction.along_terms][reduction.scattered]);
    hone_bucket_extent(bucket, "outputs", hone_round_extent(reduction.outputs, 1));
    hone_bucket_extent(bucket, "terms", hone_round_extent(reduction.terms, 1));
    hone_bucket_extent(bucket, "inner", hone_round_extent(reduction.inner, 1));
    hone_bucket_int(bucket, "vector", reduction.contiguous ? reduction.vector : 0);
    hone_bucket_int(bucket, "flat", reduction.kept.count == 1);
    if (reduction.wide)
        hone_bucket_int(bucket, "wide", 1);
}
