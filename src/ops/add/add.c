/* y = a + b, with broadcasting. */
#include "../elementwise/variants.h"

#include <hone/ops.h>
#include <math.h>

enum { A, B, Y };

static const hone_operand_def operands[] = {
    HONE_OPERAND("a", HONE_OPERAND_IN | HONE_OPERAND_OVERWRITABLE, HONE_FLOAT_TYPES),
    HONE_OPERAND("b", HONE_OPERAND_IN | HONE_OPERAND_OVERWRITABLE, HONE_FLOAT_TYPES),
    HONE_OUTPUT("y", HONE_FLOAT_TYPES),
    HONE_END,
};

/* Counts axes from the end, as broadcasting does. */
static int64_t extent_from_end(const hone_tensor *tensor, int32_t from_end)
{
    return from_end <= tensor->rank ? tensor->shape[tensor->rank - from_end] : 1;
}

static hone_status check(void *user, hone_problem *problem)
{
    const hone_tensor *a = hone_operand(problem, A);
    const hone_tensor *b = hone_operand(problem, B);
    if (a->dtype != b->dtype)
        return hone_reject(problem, "a is %s and b is %s; they must have the same type",
                           hone_dtype_name(a->dtype), hone_dtype_name(b->dtype));

    int32_t rank = a->rank > b->rank ? a->rank : b->rank;
    int64_t shape[HONE_MAX_RANK];
    for (int32_t from_end = 1; from_end <= rank; from_end++) {
        int64_t in_a = extent_from_end(a, from_end);
        int64_t in_b = extent_from_end(b, from_end);
        if (in_a != in_b && in_a != 1 && in_b != 1)
            return hone_reject(problem,
                               "a is %s and b is %s; their extents on axis %d must be equal, or "
                               "one of them 1",
                               hone_shape_text(a).text, hone_shape_text(b).text, -from_end);
        shape[rank - from_end] = in_a == 1 ? in_b : in_a;
    }
    hone_tensor y = hone_dense(NULL, a->dtype, rank, shape);
    return hone_expect_output(problem, Y, &y);
}

static void view(const hone_problem *problem, hn_terms *terms)
{
    const hone_tensor *y = hone_operand(problem, Y);
    terms->count = HN_TERM_C;
    terms->views[HN_TERM_Y] = *y;
    hone_broadcast(hone_operand(problem, A), y->rank, y->shape, &terms->views[HN_TERM_A]);
    hone_broadcast(hone_operand(problem, B), y->rank, y->shape, &terms->views[HN_TERM_B]);
}

static bool reference(void *user, const hone_problem *problem, hone_data *data)
{
    int32_t rank = hone_operand(problem, Y)->rank;
    int64_t index[HONE_MAX_RANK];
    while (hone_next_output(data, Y, index)) {
        double sum = hone_read(data, A, index + rank - hone_operand(problem, A)->rank) +
                     hone_read(data, B, index + rank - hone_operand(problem, B)->rank);
        hone_expect(data, sum, HONE_EPSILON * fabs(sum));
    }
    return true;
}

static void example(void *user, hone_problem *problem, uint64_t seed)
{
    hone_dtype dtype = (hone_dtype)hone_draw(&seed, HONE_F32, HONE_BF16);
    int32_t rank = (int32_t)hone_draw(&seed, 1, 4);
    int64_t shapes[2][HONE_MAX_RANK];
    for (int32_t axis = 0; axis < rank; axis++) {
        int64_t extent = hone_draw(&seed, 1, axis + 2 < rank ? 3 : 40);
        extent = axis == rank - 1 && hone_draw(&seed, 0, 1) ? 8 * hone_ceil_div(extent, 8) : extent;
        shapes[A][axis] = hone_draw(&seed, 0, 7) ? extent : 1;
        shapes[B][axis] = hone_draw(&seed, 0, 3) ? extent : 1;
    }
    int32_t dropped = hone_draw(&seed, 0, 3) ? 0 : (int32_t)hone_draw(&seed, 0, rank);
    hone_set_operand(problem, A, dtype, rank, shapes[A]);
    hone_set_operand(problem, B, dtype, rank - dropped, shapes[B] + dropped);
}

static const hn_term_source terms = {view};
static const hone_variant squares = HN_ELEMENTWISE_SQUARES(&terms);
static const hone_variant shared = HN_ELEMENTWISE_SHARED(&terms);
static const hone_variant rows = HN_ELEMENTWISE_ROWS(&terms);
static const hone_variant vector = HN_ELEMENTWISE_VECTOR(&terms);
static const hone_variant *const variants[] = {&squares, &shared, &rows, &vector, NULL};

const hone_operator hn_op_add = {
    .size = sizeof(hone_operator),
    .name = "add",
    .operands = operands,
    .variants = variants,
    .check = check,
    .reference = reference,
    .bucket = hn_terms_bucket,
    .example = example,
    .user = (void *)&terms,
};

hone_status hone_add(hone_runtime *runtime, const hone_tensor *a, const hone_tensor *b,
                     const hone_tensor *y, cl_command_queue queue, cl_uint wait_count,
                     const cl_event *wait_list, cl_event *event)
{
    const hone_tensor *tensors[] = {a, b, y};
    hone_call call = hone_make_call("add", tensors, 3, NULL, 0);
    return hone_run(runtime, &call, queue, wait_count, wait_list, event);
}
