/* The double-precision reference of both operators, a row at a time, and its error bound. */
#include "attention.h"
#include "base/element.h"

#include <math.h>

/* Sums over a row's keys, with p = exp(score - highest score). */
typedef struct column_sums {
    double value;     /* p v */
    double magnitude; /* |p v| */
    double square;    /* (p v)^2 */
    double drift;     /* |p v| times the error of p's score */
} column_sums;

typedef struct row_sums {
    double highest;
    double weight; /* p */
    double drift;  /* p times the error of its score */
    double keys;
    double largest_value;
    double largest_narrowing;
    column_sums columns[HN_ATTENTION_MAX_VALUE_DEPTH];
} row_sums;

typedef struct score {
    double value;
    double magnitude; /* of its terms */
    double narrowing; /* the error from rounding q to 16 bits */
} score;

int64_t hn_attention_range_count(const hn_attention *attention)
{
    return attention->blocks ? attention->shape.topk : 1;
}

static int64_t clamp(int64_t value, int64_t limit)
{
    if (value < 0)
        return 0;
    return value < limit ? value : limit;
}

int64_t hn_attention_block_size(const hn_attention *attention, const hone_data *data, int64_t block)
{
    if (!attention->sizes)
        return attention->shape.block;
    return clamp((int64_t)hone_read(data, HN_ATTENTION_SIZES, &block), attention->shape.block);
}

static hn_key_range dense_range(const hn_attention *attention, const hone_data *data,
                                const int64_t *row)
{
    const hn_attention_shape *shape = &attention->shape;
    const int64_t keys =
        attention->lengths ? clamp((int64_t)hone_read(data, HN_ATTENTION_LENGTHS, row), shape->keys)
                           : shape->keys;
    const int64_t end =
        shape->causal == HONE_CAUSAL_NONE
            ? keys
            : row[HN_AXIS_ROW] + 1 +
                  (shape->causal == HONE_CAUSAL_TOP_LEFT ? 0 : keys - shape->queries);
    const int64_t first = shape->window ? clamp(end - shape->window, keys) : 0;
    return (hn_key_range){first, clamp(end, keys) - first};
}

hn_key_range hn_attention_range(const hn_attention *attention, const hone_data *data,
                                const int64_t *row, int64_t entry)
{
    const hn_attention_shape *shape = &attention->shape;
    if (!attention->blocks)
        return dense_range(attention, data, row);

    const int64_t index[] = {row[0], row[1], row[2] / shape->block, entry};
    const int64_t block = (int64_t)hone_read(data, HN_ATTENTION_BLOCKS, index);
    if (block < 0 || block >= shape->keys / shape->block)
        return (hn_key_range){0, 0};
    return (hn_key_range){block * shape->block, hn_attention_block_size(attention, data, block)};
}

static void read_key_row(const hn_attention *attention, const hone_data *data, int operand,
                         const int64_t *row, int64_t key, double *values)
{
    const hn_attention_shape *shape = &attention->shape;
    const int64_t index[] = {row[0], row[1] / shape->group, key, 0};
    const int64_t count = operand == HN_ATTENTION_K ? shape->depth : shape->value_depth;
    hone_read_line(data, operand, index, HN_AXIS_COLUMN, count, values);
}

/* Independent roundings add up like a random walk. */
static double narrowing_error(const hn_attention *attention, const double *query, const double *key)
{
    if (attention->q->dtype == attention->k->dtype || !hn_attention_may_narrow(attention))
        return 0;
    const double relative = hn_rounding_error(attention->k->dtype, 1),
                 least = hn_rounding_error(attention->k->dtype, 0);
    double sum = 0, squares = 0;
    for (int32_t column = 0; column < attention->shape.depth; column++) {
        const double error = (fabs(query[column]) * relative + least) * fabs(key[column]);
        sum += error;
        squares += error * error;
    }
    return fmin(sum, 4 * sqrt(squares)) * fabs((double)attention->shape.scale);
}

static score score_key(const hn_attention *attention, const hone_data *data, const int64_t *row,
                       const double *query, int64_t key)
{
    double values[HN_ATTENTION_MAX_DEPTH];
    read_key_row(attention, data, HN_ATTENTION_K, row, key, values);

    score result = {.narrowing = narrowing_error(attention, query, values)};
    for (int32_t column = 0; column < attention->shape.depth; column++) {
        const double term = query[column] * values[column] * attention->shape.scale;
        result.value += term;
        result.magnitude += fabs(term);
    }
    const double cap = attention->shape.softcap;
    if (cap > 0) {
        /* An infinite product is capped exactly. */
        const bool is_finite = isfinite(result.value);
        result.value = cap * tanh(result.value / cap);
        result.magnitude = (is_finite ? result.magnitude : 0) + 8 * fabs(result.value);
        result.narrowing = is_finite ? result.narrowing : 0;
    }
    if (attention->mask) {
        const int64_t index[] = {row[0], row[1], row[2], key};
        double bias = hone_read(data, HN_ATTENTION_MASK, index + 4 - attention->mask->rank);
        if (attention->mask->dtype == HONE_U8)
            bias = bias == 0 ? -INFINITY : 0;
        result.value = bias == -INFINITY ? bias : result.value + bias;
        result.magnitude += fabs(bias);
    }
    return result;
}

static void raise_highest(row_sums *sums, int32_t columns, double highest)
{
    const double factor = exp(sums->highest - highest);
    sums->highest = highest;
    sums->weight *= factor;
    sums->drift *= factor;
    for (column_sums *sum = sums->columns; sum < sums->columns + columns; sum++) {
        sum->value *= factor;
        sum->magnitude *= factor;
        sum->square *= factor * factor;
        sum->drift *= factor;
    }
}

static void add_key(row_sums *sums, const hn_attention_shape *shape, score key,
                    const double *values)
{
    if (key.value > sums->highest)
        raise_highest(sums, shape->value_depth, key.value);

    const double weight = exp(key.value - sums->highest);
    const double error =
        (4 + sqrt(shape->depth)) * HONE_EPSILON * key.magnitude + 1.5 * key.narrowing;
    sums->largest_narrowing = fmax(sums->largest_narrowing, key.narrowing);
    sums->weight += weight;
    sums->drift += weight * error;
    sums->keys++;
    for (int32_t column = 0; column < shape->value_depth; column++) {
        column_sums *sum = &sums->columns[column];
        const double term = weight * values[column];
        sum->value += term;
        sum->magnitude += fabs(term);
        sum->square += term * term;
        sum->drift += fabs(term) * error;
        if (fabs(values[column]) > sums->largest_value)
            sums->largest_value = fabs(values[column]);
    }
}

static void add_range(const hn_attention *attention, const hone_data *data, const int64_t *row,
                      hn_key_range range, row_sums *sums)
{
    double query[HN_ATTENTION_MAX_DEPTH];
    double values[HN_ATTENTION_MAX_DEPTH];
    hone_read_line(data, HN_ATTENTION_Q, row, HN_AXIS_COLUMN, attention->shape.depth, query);

    for (int64_t key = range.first; key < range.first + range.count; key++) {
        const score scored = score_key(attention, data, row, query, key);
        if (scored.value == -INFINITY)
            continue;
        read_key_row(attention, data, HN_ATTENTION_V, row, key, values);
        add_key(sums, &attention->shape, scored, values);
    }
}

static void sum_row(const hn_attention *attention, const hone_data *data, const int64_t *row,
                    row_sums *sums)
{
    *sums = (row_sums){.highest = -INFINITY};
    for (int64_t entry = 0; entry < hn_attention_range_count(attention); entry++)
        add_range(attention, data, row, hn_attention_range(attention, data, row, entry), sums);
    if (attention->sinks && sums->keys > 0) {
        static const double zeros[HN_ATTENTION_MAX_VALUE_DEPTH];
        const double sink = hone_read(data, HN_ATTENTION_SINKS, row + HN_AXIS_HEAD);
        if (sink != -INFINITY)
            add_key(sums, &attention->shape, (score){sink, fabs(sink), 0}, zeros);
    }
}

/* Tensor cores take the weights rounded to the inputs' type, and truncate as they add. The
 * roundings are independent unless the weights are equal, so they add up like a random walk plus a
 * share of the result. Weights too small for f16 are lost. */
static double narrow_weight_error(hone_dtype dtype, const row_sums *sums, const column_sums *sum)
{
    if (dtype == HONE_F32)
        return 0;
    const double rounding = dtype == HONE_F16 ? 0x1p-11 : 0x1p-8;
    const double truncation = sums->keys / 8 * HONE_EPSILON;
    const double walk = fmin(sum->magnitude, fabs(sum->value) + 4 * sqrt(sum->square));
    const double lost = dtype == HONE_F16 ? 0x1p-23 * sqrt(sums->keys) * sums->largest_value : 0;
    return (rounding + truncation) * walk + lost;
}

static hn_estimate finish_column(const hn_attention *attention, const row_sums *sums,
                                 int64_t column)
{
    const hone_dtype dtype = hn_attention_may_narrow(attention) ? attention->k->dtype : HONE_F32;
    if (sums->weight == 0)
        return (hn_estimate){0, 0};
    const column_sums *sum = &sums->columns[column];
    const double value = sum->value / sums->weight;
    const double from_scores = sum->drift + sums->drift * fabs(value);
    const double from_sums = (32 + 2 * sqrt(sums->keys)) * HONE_EPSILON * sum->magnitude;
    const double error = from_scores + from_sums + narrow_weight_error(dtype, sums, sum);
    /* Errors in the scores act in proportion only while they are small. */
    const double upset = sums->largest_narrowing > 0.25 ? 2 * sums->largest_value : 0;
    /* Beside a far higher sink, a row's weights are too small for f32. */
    const double underflow = attention->sinks ? 0x1p-90 * sums->keys * sums->largest_value : 0;
    return (hn_estimate){value, error / sums->weight + upset + underflow};
}

void hn_attention_row(const hn_attention *attention, const hone_data *data, const int64_t *row,
                      const hn_key_range *ranges, int64_t range_count, hn_estimate *results)
{
    row_sums sums = {.highest = -INFINITY};
    for (int64_t entry = 0; entry < range_count; entry++)
        add_range(attention, data, row, ranges[entry], &sums);
    for (int32_t column = 0; column < attention->shape.value_depth; column++)
        results[column] = finish_column(attention, &sums, column);
}

bool hn_attention_reference(void *user, const hone_problem *problem, hone_data *data)
{
    const hn_attention attention = hn_attention_of(problem);
    row_sums sums = {0};
    int64_t index[HONE_MAX_RANK];

    hone_want_lines(data, attention.y_operand, HN_AXIS_COLUMN);
    while (hone_next_output(data, attention.y_operand, index)) {
        if (index[HN_AXIS_COLUMN] == 0)
            sum_row(&attention, data, index, &sums);
        const hn_estimate result = finish_column(&attention, &sums, index[HN_AXIS_COLUMN]);
        hone_expect(data, result.value, result.error);
    }
    return true;
}
