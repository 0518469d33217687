#include "softmax.h"

/* Longer rows are aligned by the kernel, so their alignment makes fewer keys, and their
 * lengths can be told apart more finely: a tighter fit saves registers. */
enum { PACKET_BYTES = 16, SHORT_ROW = 128, FINE_STEPS = 2 };

int32_t hn_softmax_axis(const hone_problem *problem)
{
    return hn_axis_from_start(hone_operand(problem, SOFTMAX_X),
                              hone_attr_int(problem, SOFTMAX_AXIS));
}

/* Every step that an aligned access must survive, ORed together: those of x, and how y's differ. */
typedef struct steps {
    int64_t of_x;
    int64_t apart;
} steps;

static void add_step(steps *all, const int64_t *step)
{
    all->of_x |= step[SOFTMAX_X];
    all->apart |= step[SOFTMAX_X] - step[SOFTMAX_Y];
}

static int64_t lowest_bit(int64_t bits)
{
    return bits & -bits;
}

static void choose_vector(hn_softmax *softmax)
{
    int64_t widest = softmax->x->dtype == HONE_F32 ? PACKET_BYTES / 4 : PACKET_BYTES / 2;
    steps all = {.of_x = softmax->inner, .apart = softmax->contiguous ? widest : 1};
    add_step(&all, (int64_t[]){softmax->x->offset, softmax->y->offset});
    for (int32_t axis = !softmax->is_rows; axis < softmax->others.count && softmax->lines > 1;
         axis++)
        add_step(&all, softmax->others.at[axis].strides);
    if (!softmax->is_rows && softmax->length > 1)
        add_step(&all, softmax->axis.strides);

    int64_t in_step = lowest_bit(all.apart);
    int64_t aligned = lowest_bit(all.apart | all.of_x);
    softmax->has_ends = softmax->is_rows && softmax->length > SHORT_ROW && aligned < in_step;
    softmax->vector = (int32_t)(softmax->has_ends ? in_step : aligned);
}

void hn_softmax_init(hn_softmax *softmax, const void *user, const hone_problem *problem)
{
    const hone_tensor *x = hone_operand(problem, SOFTMAX_X);
    const hone_tensor *y = hone_operand(problem, SOFTMAX_Y);
    int32_t axis = hn_softmax_axis(problem);
    softmax->is_log = hn_softmax_is_log(user);
    softmax->x = x;
    softmax->y = y;
    softmax->wide = hn_is_wide(x) || hn_is_wide(y);
    softmax->length = x->rank > 0 ? x->shape[axis] : 1;
    softmax->axis = (hn_axis){1, {1, 1}};
    if (softmax->length > 1)
        softmax->axis = (hn_axis){softmax->length, {x->strides[axis], y->strides[axis]}};
    /* Where the layouts differ, y decides: caches gather scattered reads better than writes. */
    hn_gather_axes(&softmax->others, x, y, ~(1U << axis), HN_ORDER_OF_Y);
    softmax->lines = softmax->others.positions;

    softmax->is_rows = hn_axis_distance(&softmax->axis, HN_ORDER_OF_Y) <=
                       hn_axis_distance(softmax->others.at, HN_ORDER_OF_Y);
    const hn_axis *inner = softmax->is_rows ? &softmax->axis : softmax->others.at;
    softmax->inner = inner->extent;
    softmax->contiguous = inner->strides[SOFTMAX_X] == 1 && inner->strides[SOFTMAX_Y] == 1;
    bool is_short = softmax->is_rows && softmax->length <= SHORT_ROW;
    softmax->longest = hone_round_extent(softmax->length, is_short ? 1 : FINE_STEPS);
    choose_vector(softmax);
}

void hn_softmax_bucket(void *user, const hone_problem *problem, hone_bucket *bucket)
{
    hn_softmax softmax;
    hn_softmax_init(&softmax, user, problem);

    hone_bucket_word(bucket, "dtype", hone_dtype_name(softmax.x->dtype));
    hone_bucket_word(bucket, "layout", softmax.is_rows ? "rows" : "columns");
    hone_bucket_extent(bucket, "lines", hone_round_extent(softmax.lines, 1));
    hone_bucket_extent(bucket, "length", softmax.longest);
    hone_bucket_int(bucket, "vector", softmax.contiguous ? softmax.vector : 0);
    if (!softmax.is_rows && softmax.inner < SHORT_ROW)
        hone_bucket_extent(bucket, "inner", hone_round_extent(softmax.inner, 1));
    hone_bucket_int(bucket, "axes", hn_softmax_other_axes(&softmax));
    if (softmax.has_ends)
        hone_bucket_int(bucket, "ragged", 1);
    if (softmax.wide)
        hone_bucket_int(bucket, "wide", 1);
}
