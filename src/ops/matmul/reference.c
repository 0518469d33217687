/* The right results, and random problems for tests. Neither uses the variants' geometry. */
#include "reference.h"

#include "dot.h"
#include "ops/common/views.h"

#include <math.h>

enum { CHUNK = 512 };

/* Operands line up with y at their last axes. */
static void operand_index(const hone_tensor *operand, const hone_tensor *y, const int64_t *y_index,
                          int64_t *index)
{
    for (int32_t axis = 0; axis < operand->rank; axis++)
        index[axis] = y_index[y->rank - operand->rank + axis];
}

static hone_dtype half_type(const hone_problem *problem)
{
    return hn_half_type(hone_operand(problem, A)->dtype, hone_operand(problem, B)->dtype,
                        (hone_precision)hone_attr_int(problem, PRECISION));
}

static hn_dot dot_at(const hone_problem *problem, const hone_data *data, const int64_t *index)
{
    const hone_tensor *a = hone_operand(problem, A);
    const hone_tensor *b = hone_operand(problem, B);
    int64_t a_index[HONE_MAX_RANK] = {0};
    int64_t b_index[HONE_MAX_RANK] = {0};
    operand_index(a, hone_operand(problem, Y), index, a_index);
    operand_index(b, hone_operand(problem, Y), index, b_index);

    hn_dot dot = {0};
    hone_dtype half = half_type(problem);
    int64_t k = a->shape[a->rank - 1];
    for (int64_t start = 0; start < k; start += CHUNK) {
        double row[CHUNK];
        double column[CHUNK];
        int64_t count = k - start < CHUNK ? k - start : CHUNK;
        a_index[a->rank - 1] = start;
        b_index[b->rank - 2] = start;
        hone_read_line(data, A, a_index, a->rank - 1, count, row);
        hone_read_line(data, B, b_index, b->rank - 2, count, column);
        hn_add_terms(row, column, count, &dot);
        if (half && a->dtype == HONE_F32)
            hn_add_narrowing(half, row, column, count, &dot);
        if (half && b->dtype == HONE_F32)
            hn_add_narrowing(half, column, row, count, &dot);
    }
    return dot;
}

bool hn_matmul_reference(void *user, const hone_problem *problem, hone_data *data)
{
    const hone_tensor *a = hone_operand(problem, A);
    const hn_expression *epilogue = hn_attr_expression(problem, EPILOGUE);
    double alpha = a->shape[a->rank - 1] > 0 ? (float)hone_attr_real(problem, ALPHA) : 0;
    double beta = hone_operand(problem, C) ? (float)hone_attr_real(problem, BETA) : 0;

    int64_t index[HONE_MAX_RANK];
    while (hone_next_output(data, Y, index)) {
        hn_dot dot = alpha != 0 ? dot_at(problem, data, index) : (hn_dot){0};
        double added = beta != 0 ? beta * hn_read_broadcast(problem, data, C, Y, index) : 0;
        hn_bounded x = {alpha * dot.sum + added,
                        fabs(alpha) * hn_dot_error(&dot, half_type(problem) != 0) +
                            4 * HONE_EPSILON * fabs(added)};
        hn_expect_epilogue(problem, data, epilogue, Y, index, x);
    }
    return true;
}

/* Thin, whole vectors, or anything: each takes other paths through the kernels. */
static int64_t draw_extent(uint64_t *seed, bool whole_vectors)
{
    if (whole_vectors)
        return 8 * hone_draw(seed, 1, 10);
    return hone_draw(seed, 0, 3) == 0 ? hone_draw(seed, 1, 4) : hone_draw(seed, 5, 70);
}

void hn_matmul_example(void *user, hone_problem *problem, uint64_t seed)
{
    static const hone_dtype types[] = {HONE_F32, HONE_F32, HONE_F16, HONE_BF16};
    hone_dtype dtypes[E + 1] = {types[hone_draw(&seed, 0, 3)]};
    bool whole_vectors = hone_draw(&seed, 0, 1) == 0;
    int64_t m = draw_extent(&seed, whole_vectors && hone_draw(&seed, 0, 1) == 0);
    int64_t n = draw_extent(&seed, whole_vectors);
    int64_t k = draw_extent(&seed, whole_vectors);

    int64_t a[] = {1, 1, m, k};
    int64_t b[] = {1, 1, k, n};
    int32_t rank = (int32_t)hone_draw(&seed, 2, 4);
    for (int32_t axis = 4 - rank; axis < 2; axis++) {
        int64_t holders = hone_draw(&seed, 0, 3);
        a[axis] = holders == 0 ? 1 : 2;
        b[axis] = holders == 1 ? 1 : 2;
    }
    bool mixed = hone_draw(&seed, 0, 3) == 0;
    for (int operand = A; operand <= E; operand++)
        dtypes[operand] = mixed ? types[hone_draw(&seed, 1, 3)] : dtypes[A];
    hone_set_operand(problem, A, dtypes[A], rank, a + 4 - rank);
    hone_set_operand(problem, B, dtypes[B], rank, b + 4 - rank);
    if (mixed) {
        hone_set_operand(problem, Y, dtypes[Y], rank,
                         (int64_t[]){a[0] > b[0] ? a[0] : b[0], a[1] > b[1] ? a[1] : b[1], m, n} +
                             4 - rank);
        hone_set_attr(problem, hone_choice("precision", hone_draw(&seed, 0, 1) ? "half" : "exact"));
    }
    if (hone_draw(&seed, 0, 1)) {
        hn_draw_extra(problem, C, dtypes[C], m, n, &seed);
        hone_set_attr(problem, hone_real("alpha", (double)hone_draw(&seed, 1, 8) / 4));
        hone_set_attr(problem, hone_real("beta", (double)hone_draw(&seed, -4, 4) / 2));
    }
    hn_draw_epilogue(problem, Y, dtypes + D, m, n, &seed);
}
