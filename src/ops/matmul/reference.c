/* The right results, and random problems for tests. Neither uses the variants' geometry. */
#include "reference.h"

#include "geometry.h"

#include <math.h>

enum { CHUNK = 512 };

typedef struct dot_product {
    double sum;
    double magnitudes; /* the sum of the terms' magnitudes */
    double peak;       /* the largest magnitude of a running sum */
} dot_product;

/* Operands line up with y at their last axes. */
static void operand_index(const hone_tensor *operand, const hone_tensor *y, const int64_t *y_index,
                          int64_t *index)
{
    for (int32_t axis = 0; axis < operand->rank; axis++)
        index[axis] = y_index[y->rank - operand->rank + axis];
}

static void add_terms(const double *row, const double *column, int64_t count, dot_product *dot)
{
    dot_product running = *dot;
    for (int64_t i = 0; i < count; i++) {
        double term = row[i] * column[i];
        running.sum += term;
        running.magnitudes += fabs(term);
        running.peak = fabs(running.sum) > running.peak ? fabs(running.sum) : running.peak;
    }
    *dot = running;
}

static dot_product dot_at(const hone_problem *problem, const hone_data *data, const int64_t *index)
{
    const hone_tensor *a = hone_operand(problem, MATMUL_A);
    const hone_tensor *b = hone_operand(problem, MATMUL_B);
    int64_t a_index[HONE_MAX_RANK] = {0};
    int64_t b_index[HONE_MAX_RANK] = {0};
    operand_index(a, hone_operand(problem, MATMUL_Y), index, a_index);
    operand_index(b, hone_operand(problem, MATMUL_Y), index, b_index);

    dot_product dot = {0};
    int64_t k = a->shape[a->rank - 1];
    for (int64_t start = 0; start < k; start += CHUNK) {
        double row[CHUNK];
        double column[CHUNK];
        int64_t count = k - start < CHUNK ? k - start : CHUNK;
        a_index[a->rank - 1] = start;
        b_index[b->rank - 2] = start;
        hone_read_line(data, MATMUL_A, a_index, a->rank - 1, count, row);
        hone_read_line(data, MATMUL_B, b_index, b->rank - 2, count, column);
        add_terms(row, column, count, &dot);
    }
    return dot;
}

/* k roundings of a running sum wander by about sqrt(k) of them. Tensor cores, which only half types
 * may use, truncate after every few terms instead, and those errors all point one way. */
static double allowed_roundings(const hone_tensor *a, dot_product dot)
{
    double k = (double)a->shape[a->rank - 1];
    double of_peak = 2 * sqrt(k) + (a->dtype == HONE_F32 ? 0 : k / 4);
    return 8 * dot.magnitudes + of_peak * dot.peak;
}

bool hn_matmul_reference(void *user, const hone_problem *problem, hone_data *data)
{
    const hone_tensor *a = hone_operand(problem, MATMUL_A);
    const hone_tensor *c = hone_operand(problem, MATMUL_C);
    double alpha = a->shape[a->rank - 1] > 0 ? (float)hone_attr_real(problem, MATMUL_ALPHA) : 0;
    double beta = (float)hone_attr_real(problem, MATMUL_BETA);

    int64_t index[HONE_MAX_RANK];
    while (hone_next_output(data, MATMUL_Y, index)) {
        dot_product dot = dot_at(problem, data, index);
        double added = 0;
        if (c && beta != 0) {
            int64_t c_index[HONE_MAX_RANK] = {0};
            operand_index(c, hone_operand(problem, MATMUL_Y), index, c_index);
            added = beta * hone_read(data, MATMUL_C, c_index);
        }
        double roundings = fabs(alpha) * allowed_roundings(a, dot) + 4 * fabs(added);
        hone_expect(data, alpha * dot.sum + added, HONE_EPSILON * roundings);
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
    hone_dtype dtype = types[hone_draw(&seed, 0, 3)];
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
    hone_set_operand(problem, MATMUL_A, dtype, rank, a + 4 - rank);
    hone_set_operand(problem, MATMUL_B, dtype, rank, b + 4 - rank);
    if (hone_draw(&seed, 0, 1) == 0)
        return;

    const int64_t c[] = {hone_draw(&seed, 0, 1) ? m : 1, hone_draw(&seed, 0, 3) ? n : 1};
    hone_set_operand(problem, MATMUL_C, dtype, 2, c);
    hone_set_attr(problem, hone_real("alpha", (double)hone_draw(&seed, 1, 8) / 4));
    hone_set_attr(problem, hone_real("beta", (double)hone_draw(&seed, -4, 4) / 2));
}
