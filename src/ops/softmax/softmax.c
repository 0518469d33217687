/* y = exp(x - max x) / sum exp(x - max x) along an axis, or its logarithm. */
#include "base/error.h"
#include "engines/rows/line.h"
#include "ops/common/axes.h"

#include <math.h>
#include <string.h>

enum { X, Y };
enum { AXIS };

static const hone_operand_def operands[] = {
    HN_VALUES("x", HONE_OPERAND_OVERWRITABLE, HONE_FLOAT_TYPES), HONE_OUTPUT("y", HONE_FLOAT_TYPES),
    HONE_END};
static const hone_attr_def attrs[] = {HONE_ATTR("axis", HONE_ATTR_INT, HONE_ATTR_KEY_NONE, -1),
                                      HONE_END};

static hone_status check(void *user, hone_problem *problem)
{
    const hone_tensor *x = hone_operand(problem, X);
    HN_TRY(hn_check_axis(problem, x, hone_attr_int(problem, AXIS)));
    hone_tensor y = hone_dense(NULL, x->dtype, x->rank, x->shape);
    return hone_expect_output(problem, Y, &y);
}

static int32_t axis_of(const hone_problem *problem)
{
    return hn_axis_from_start(hone_operand(problem, X), hone_attr_int(problem, AXIS));
}

static void view(const hone_problem *problem, hn_rows *rows)
{
    rows->views[ROWS_X] = *hone_operand(problem, X);
    rows->views[ROWS_Y] = *hone_operand(problem, Y);
    rows->axes = 1U << axis_of(problem);
}

/* For each element: the peak, the difference, the exponential, the sum and the scaling. */
static void count_work(void *user, const hone_problem *problem, hone_work *work)
{
    work->operations *= 5;
}

enum { FEWEST_PLANTED_ELEMENTS = 32, MOST_PLANTED_LINES = 2048, PIECE = 1024 };

#define INPUT_RANGE 4.0

/* A piece at a time, since a line in doubles may be many times the size of the operands. */
static void summarise(const hone_data *data, const int64_t *first, int32_t axis, int64_t length,
                      hn_line_summary *all)
{
    int64_t index[HONE_MAX_RANK];
    double piece[PIECE];
    memcpy(index, first, sizeof index);
    for (index[axis] = 0; index[axis] < length; index[axis] += PIECE) {
        int64_t count = hn_min(PIECE, length - index[axis]);
        hone_read_line(data, X, index, axis, count, piece);
        for (int64_t i = 0; i < count; i++)
            hn_add_to_line(all, (hn_bounded){piece[i], 0});
    }
}

static bool reference(void *user, const hone_problem *problem, hone_data *data)
{
    const hone_tensor *x = hone_operand(problem, X);
    int32_t axis = axis_of(problem);
    int64_t length = x->rank > 0 ? x->shape[axis] : 1;
    if (hone_element_count(x) == 0)
        return true;

    int64_t index[HONE_MAX_RANK] = {0};
    hn_line_summary all = {0};
    if (length > 1)
        hone_want_lines(data, Y, axis);
    for (int64_t at = 0; hone_next_output(data, Y, index); at = (at + 1) % length) {
        if (at == 0) {
            all = hn_start_line(hn_rows_formula(user), 0);
            summarise(data, index, axis, length, &all);
        }
        const hn_bounded y = hn_normalised(&all, (hn_bounded){hone_read(data, X, index), 0});
        hone_expect(data, y.value, y.error);
    }
    return true;
}

/* A line's first and last elements each get a good share of its sum, so that a kernel that leaves
 * one out gets the whole line wrong. The other elements keep enough that they count too. */
static void generate(void *user, const hone_problem *problem, hone_data *data, uint64_t seed)
{
    const hone_tensor *x = hone_operand(problem, X);
    int32_t axis = axis_of(problem);
    hone_fill_uniform(data, X, -INPUT_RANGE, INPUT_RANGE);
    if (x->rank == 0 || x->shape[axis] < FEWEST_PLANTED_ELEMENTS)
        return;

    int64_t lines = hone_element_count(x) / x->shape[axis];
    double heavy = log((double)x->shape[axis]) + 1;
    for (int64_t turn = 0; turn < hn_min(lines, MOST_PLANTED_LINES); turn++) {
        int64_t index[HONE_MAX_RANK] = {0};
        hn_locate(x, ~(1U << axis), hn_from_both_ends(turn, lines), index);
        hone_write(data, X, index, heavy);
        index[axis] = x->shape[axis] - 1;
        hone_write(data, X, index, heavy + 0.5);
    }
}

static void example(void *user, hone_problem *problem, uint64_t seed)
{
    static const hone_dtype types[] = {HONE_F32, HONE_F16, HONE_BF16};
    int64_t shape[HONE_MAX_RANK];
    int32_t long_axis;
    int32_t rank = hn_draw_shape(&seed, shape, &long_axis);
    hone_set_operand(problem, X, types[hone_draw(&seed, 0, 2)], rank, shape);
    int64_t axis = hone_draw(&seed, 0, 2) ? long_axis : hone_draw(&seed, -rank, rank - 1);
    hone_set_attr(problem, hone_int("axis", axis));
}

#define SOFTMAX(op, formula)                                                                       \
    HN_DEFINE_CALL_OVER_AXES(op)                                                                   \
    const hone_operator hn_op_##op = {.size = sizeof(hone_operator),                               \
                                      .name = #op,                                                 \
                                      .operands = operands,                                        \
                                      .attrs = attrs,                                              \
                                      .variants = hn_normalise_variants,                           \
                                      .check = check,                                              \
                                      .reference = reference,                                      \
                                      .bucket = hn_normalise_bucket,                               \
                                      .work = count_work,                                          \
                                      .generate = generate,                                        \
                                      .example = example,                                          \
                                      .user = (void *)&(const hn_rows_operator){formula, view}}

SOFTMAX(softmax, ROWS_SOFTMAX);
SOFTMAX(log_softmax, ROWS_LOG_SOFTMAX);
