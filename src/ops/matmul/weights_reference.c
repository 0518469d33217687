/* The right results of quantized_matmul and indexed_matmul, their trial data, and random problems.
 */
#include "base/element.h"
#include "problem/tensor.h"
#include "weights.h"

#include <math.h>

/* With `int8`, so many terms of a may share a scale. */
enum { CHUNK = 32 };

typedef struct rounding {
    hone_dtype half; /* 0 if nothing is rounded to 16 bits */
    double relative, least;
    bool a_to_half, a_to_bytes;
} rounding;

static rounding rounding_of(const hone_problem *problem, const hn_weights_terms *terms)
{
    hone_dtype of_a = hone_operand(problem, A)->dtype;
    rounding how = {
        .half = hn_half_type(of_a, hone_operand(problem, terms->w)->dtype, terms->precision)};
    if (how.half) {
        how.relative = hn_rounding_error(how.half, 1);
        how.least = hn_rounding_error(how.half, 0);
    }
    how.a_to_half = how.half && of_a == HONE_F32;
    how.a_to_bytes = terms->precision == HONE_PRECISION_INT8 && terms->format;
    return how;
}

/* Kernels sum the codes and the minimum apart, or round the scale, the weight of the central code,
 * and each weight. */
static void decode(hn_coded_weights coded, const rounding *how, const double *row, double *weights,
                   hn_dot *dot)
{
    double of_codes = 0, of_row = 0;
    for (int i = 0; i < HN_SHARED_SCALE; i++) {
        weights[i] = coded.scale * coded.codes[i] - coded.minimum;
        of_codes += (coded.codes[i] - coded.centre) * row[i];
        of_row += row[i];
        dot->magnitudes += 2 * fabs(coded.minimum * row[i]);
    }
    hn_add_error((fabs(coded.scale) * how->relative + how->least) * fabs(of_codes), dot);
    hn_add_error((fabs(coded.scale * coded.centre - coded.minimum) * how->relative + how->least) *
                     fabs(of_row),
                 dot);
}

static void add_roundings(const rounding *how, bool rounds_weights, const double *row,
                          const double *weights, int64_t count, hn_dot *dot)
{
    double step = 0x1p-100;
    for (int64_t i = 0; i < count; i++)
        step = fabs(row[i]) > step ? fabs(row[i]) : step;
    for (int64_t i = 0; i < count; i++) {
        double of_a = how->a_to_half ? fabs(row[i]) * how->relative + how->least : 0;
        of_a += how->a_to_bytes ? step / 254 : 0;
        double of_weight = rounds_weights ? fabs(weights[i]) * how->relative + how->least : 0;
        hn_add_error(of_a * fabs(weights[i]) + of_weight * fabs(row[i]), dot);
        dot->drift += of_a * weights[i];
    }
}

/* Returns what the terms' own errors may add to the sum. */
static double add_transformed(hone_dtype dtype, const double *row, const double *errors,
                              const double *weights, int64_t count, hn_dot *dot)
{
    double carried = 0;
    for (int64_t i = 0; i < count; i++) {
        const double error = hn_rounding_error(dtype, fabs(row[i]));
        hn_add_error(error * fabs(weights[i]), dot);
        dot->drift += error * weights[i];
        carried += isinf(errors[i]) ? INFINITY : errors[i] * fabs(weights[i]);
    }
    return carried;
}

hn_bounded hn_weights_dot(const hone_problem *problem, const hone_data *data,
                          const hn_weights_terms *terms, int64_t *a_index, int64_t *w_index)
{
    const hone_tensor *a = hone_operand(problem, A), *w = hone_operand(problem, terms->w);
    const rounding how = rounding_of(problem, terms);
    const hone_format format = terms->format;
    hn_dot dot = {0};
    double carried = 0;
    for (int64_t start = 0, k = a->shape[a->rank - 1]; start < k; start += CHUNK) {
        double row[CHUNK], errors[CHUNK], weights[CHUNK];
        int64_t count = k - start < CHUNK ? k - start : CHUNK;
        a_index[a->rank - 1] = w_index[w->rank - 1] = start;
        hone_read_line(data, A, a_index, -1, count, row);
        if (terms->transform)
            terms->transform(terms->user, start, count, row, errors);
        if (!format)
            hone_read_line(data, terms->w, w_index, -1, count, weights);
        for (int i = 0; format && i < CHUNK; i += HN_SHARED_SCALE)
            decode(hn_read_weights(problem, data, terms->w, format, w_index, start + i), &how,
                   row + i, weights + i, &dot);
        hn_add_terms(row, weights, count, &dot);
        if (how.half)
            add_roundings(&how, format || w->dtype == HONE_F32, row, weights, count, &dot);
        if (terms->transform)
            carried += add_transformed(a->dtype, row, errors, weights, count, &dot);
    }
    return isinf(carried) ? (hn_bounded){0, INFINITY}
                          : (hn_bounded){dot.sum, hn_dot_error(&dot, how.half != 0) + carried};
}

bool hn_weights_reference(void *user, const hone_problem *problem, hone_data *data)
{
    const hone_tensor *a = hone_operand(problem, A), *w = hone_operand(problem, W);
    const hn_weights_terms terms = {.w = W,
                                    .format = hn_weights_format(problem),
                                    .precision = (hone_precision)hone_attr_int(problem, PRECISION)};
    int y = hn_weights_y(problem), rank = hone_operand(problem, y)->rank;
    int64_t index[HONE_MAX_RANK];
    while (hone_next_output(data, y, index)) {
        int64_t a_index[HONE_MAX_RANK] = {0}, w_index[HONE_MAX_RANK] = {0};
        for (int axis = 0; axis < rank - 1; axis++) {
            a_index[axis] = axis < a->rank ? index[axis + rank - a->rank] : 0;
            w_index[axis] = axis < w->rank ? index[axis + rank - w->rank] : 0;
        }
        w_index[w->rank - 2] = index[rank - 1];
        if (y > EXPERTS)
            w_index[0] = (int64_t)hone_read(data, EXPERTS, index);
        bool exists = y == EXPERTS || (w_index[0] >= 0 && w_index[0] < w->shape[0]);
        hn_expect_epilogue(problem, data, hn_attr_expression(problem, EPILOGUE), y, index,
                           exists ? hn_weights_dot(problem, data, &terms, a_index, w_index)
                                  : (hn_bounded){0, 0});
    }
    return true;
}

/* As a router's are, a token's experts differ if there are enough. At most one is out of range, so
 * that a trial's time is that of real work. */
static void write_experts(const hone_problem *problem, hone_data *data, uint64_t seed)
{
    const hone_tensor *experts = hone_operand(problem, EXPERTS);
    int64_t count = hone_operand(problem, W)->shape[0], index[HONE_MAX_RANK] = {0}, first = 0;
    int64_t total = hone_element_count(experts);
    const double strays[] = {-1, (double)count, INT32_MAX, INT32_MIN};
    for (bool more = total > 0; more; more = hn_next_index(experts, -1, index)) {
        first = index[1] == 0 ? hone_draw(&seed, 0, count) : first;
        bool is_stray =
            count == 0 || (total > 8 && index[0] == 1 && index[1] + 1 == experts->shape[1]);
        hone_write(data, EXPERTS, index,
                   is_stray ? strays[hone_draw(&seed, 0, 3)]
                            : (double)((first + index[1]) % count));
    }
}

void hn_weights_generate(void *user, const hone_problem *problem, hone_data *data, uint64_t seed)
{
    hn_generate_blocks(problem, data, W, hn_weights_format(problem), seed);
    if (hn_weights_y(problem) > EXPERTS)
        write_experts(problem, data, seed);
}

typedef struct example {
    hone_format format;
    hone_dtype dtypes[4]; /* of a, y, d and e */
    int64_t n, k;
} example;

static example draw_example(hone_problem *problem, hone_format format, uint64_t *seed)
{
    example drawn = {format, .n = hone_draw(seed, 0, 1) ? 8 * hone_draw(seed, 1, 20)
                                                        : hone_draw(seed, 1, 40)};
    bool is_mixed = hone_draw(seed, 0, 2) == 0;
    for (int i = 0; i < 4; i++)
        drawn.dtypes[i] = is_mixed ? (hone_dtype)hone_draw(seed, HONE_F32, HONE_BF16) : HONE_F32;
    drawn.k =
        hone_draw(seed, 0, 1) ? 256 * hone_draw(seed, 1, 4) : hone_draw(seed, 1, format ? 600 : 70);
    drawn.k = hone_ceil_div(drawn.k, hn_block_weights(format)) * hn_block_weights(format);
    hone_set_attr(problem, hone_choice("format", hn_format_names[format]));
    hone_set_attr(problem, hone_choice("precision", hn_precision_names[hone_draw(seed, 0, 2)]));
    return drawn;
}

void hn_quantized_example(void *user, hone_problem *problem, uint64_t seed)
{
    example drawn = draw_example(
        problem, (hone_format)hone_draw(&seed, HONE_FORMAT_Q4_0, HONE_FORMAT_MXFP4), &seed);
    int64_t m = hone_draw(&seed, 1, hone_draw(&seed, 0, 1) ? 4 : 40);
    int32_t rank = hone_draw(&seed, 0, 2) ? 2 : 3;
    int64_t batches = rank - 1, holders = hone_draw(&seed, 0, 2);
    const int64_t a[] = {holders == 0 ? 1 : batches, m, drawn.k}, y[] = {batches, m, drawn.n};
    const int64_t w[] = {holders == 1 ? 1 : batches, drawn.n, hn_row_extent(drawn.format, drawn.k)};
    hone_set_operand(problem, A, drawn.dtypes[0], rank, a + 3 - rank);
    hone_set_operand(problem, W, HONE_U8, rank, w + 3 - rank);
    hone_set_operand(problem, W + 1, drawn.dtypes[1], rank, y + 3 - rank);
    hn_draw_epilogue(problem, W + 1, drawn.dtypes + 2, m, drawn.n, &seed);
}

void hn_indexed_example(void *user, hone_problem *problem, uint64_t seed)
{
    int64_t format = hone_draw(&seed, 0, 1) * hone_draw(&seed, HONE_FORMAT_Q4_0, HONE_FORMAT_MXFP4);
    example drawn = draw_example(problem, (hone_format)format, &seed);
    hone_dtype plain = hone_draw(&seed, 0, 1) ? drawn.dtypes[0]
                                              : (hone_dtype)hone_draw(&seed, HONE_F32, HONE_BF16);
    int64_t tokens = hone_draw(&seed, 1, hone_draw(&seed, 0, 1) ? 2 : 12),
            used = hone_draw(&seed, 1, 4);
    hone_set_operand(problem, A, drawn.dtypes[0], 3,
                     (int64_t[]){tokens, hone_draw(&seed, 0, 1) ? used : 1, drawn.k});
    hone_set_operand(
        problem, W, format ? HONE_U8 : plain, 3,
        (int64_t[]){hone_draw(&seed, 1, 5), drawn.n, hn_row_extent(drawn.format, drawn.k)});
    hone_set_operand(problem, EXPERTS, HONE_I32, 2, (int64_t[]){tokens, used});
    hone_set_operand(problem, EXPERTS + 1, drawn.dtypes[1], 3, (int64_t[]){tokens, used, drawn.n});
    hn_draw_epilogue(problem, EXPERTS + 1, drawn.dtypes + 2, used, drawn.n, &seed);
}
