#include "softmax.h"

#include "../common/axes.h"

/* Longer rows are aligned by the kernel, so their alignment makes no further keys, and their
 * lengths can be told apart more finely: a tighter fit saves registers. */
enum { PACKET_BYTES = 16, SHORT_ROW = 128, FINE_STEPS = 2 };

int32_t hn_softmax_axis(const hone_problem *problem)
{
    return hn_axis_from_start(hone_operand(problem, SOFTMAX_X),
                              hone_attr_int(problem, SOFTMAX_AXIS));
}

static bool runs_along_memory(const hn_softmax *softmax)
{
    const hone_tensor *x = &softmax->others[SOFTMAX_X];
    if (softmax->lines == 1 || softmax->length == 1)
        return softmax->lines == 1;
    int64_t across = x->strides[x->rank - 1];
    int64_t along = softmax->strides[SOFTMAX_X];
    return across == 0 || (along != 0 && along < across);
}

/* Every step that an aligned access must survive, ORed together: those of x, and how y's differ. */
typedef struct steps {
    int64_t of_x;
    int64_t apart;
} steps;

static void add_step(steps *all, int64_t x_step, int64_t y_step)
{
    all->of_x |= x_step;
    all->apart |= x_step - y_step;
}

static void choose_vector(hn_softmax *softmax)
{
    const hone_tensor *x = &softmax->others[SOFTMAX_X];
    const hone_tensor *y = &softmax->others[SOFTMAX_Y];
    int64_t widest = x->dtype == HONE_F32 ? PACKET_BYTES / 4 : PACKET_BYTES / 2;
    steps all = {.of_x = softmax->inner, .apart = softmax->contiguous ? widest : 1};

    add_step(&all, x->offset, y->offset);
    for (int32_t axis = 0; axis < x->rank - !softmax->is_rows && softmax->lines > 1; axis++)
        add_step(&all, x->strides[axis], y->strides[axis]);
    if (!softmax->is_rows && softmax->length > 1)
        add_step(&all, softmax->strides[SOFTMAX_X], softmax->strides[SOFTMAX_Y]);

    softmax->has_ends = softmax->is_rows && softmax->length > SHORT_ROW && !(all.apart & 1);
    int64_t multiples = softmax->has_ends ? all.apart : all.apart | all.of_x;
    softmax->vector = (int32_t)(multiples & -multiples);
}

void hn_softmax_init(hn_softmax *softmax, const void *user, const hone_problem *problem)
{
    int32_t axis = hn_softmax_axis(problem);
    softmax->is_log = hn_softmax_is_log(user);
    softmax->wide = false;
    for (int operand = SOFTMAX_X; operand <= SOFTMAX_Y; operand++) {
        const hone_tensor *tensor = hone_operand(problem, operand);
        hn_select_axes(&softmax->others[operand], tensor, ~(1U << axis));
        softmax->length = tensor->rank > 0 ? tensor->shape[axis] : 1;
        softmax->strides[operand] = softmax->length > 1 ? tensor->strides[axis] : 1;
        softmax->wide |= hn_is_wide(tensor);
    }
    hone_collapse(softmax->others, 2);
    softmax->lines = hone_element_count(softmax->others);
    softmax->is_rows = runs_along_memory(softmax);

    int32_t last = softmax->others->rank - 1;
    softmax->inner = softmax->is_rows ? softmax->length : softmax->others->shape[last];
    softmax->contiguous = true;
    for (int operand = SOFTMAX_X; operand <= SOFTMAX_Y; operand++) {
        const int64_t *across = softmax->others[operand].strides;
        softmax->contiguous &= (softmax->is_rows ? softmax->strides[operand] : across[last]) == 1;
    }
    bool is_short = softmax->is_rows && softmax->length <= SHORT_ROW;
    softmax->longest = hone_round_extent(softmax->length, is_short ? 1 : FINE_STEPS);
    choose_vector(softmax);
}

void hn_softmax_bucket(void *user, const hone_problem *problem, hone_bucket *bucket)
{
    hn_softmax softmax;
    hn_softmax_init(&softmax, user, problem);

    hone_bucket_word(bucket, "dtype", hone_dtype_name(softmax.others->dtype));
    hone_bucket_word(bucket, "layout", softmax.is_rows ? "rows" : "columns");
    hone_bucket_extent(bucket, "lines", hone_round_extent(softmax.lines, 1));
    hone_bucket_extent(bucket, "length", softmax.longest);
    hone_bucket_int(bucket, "vector", softmax.contiguous ? softmax.vector : 0);
    if (!softmax.is_rows && softmax.inner < SHORT_ROW)
        hone_bucket_extent(bucket, "inner", hone_round_extent(softmax.inner, 1));
    if (softmax.wide)
        hone_bucket_int(bucket, "wide", 1);
}
