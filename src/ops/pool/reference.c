/* avg_pool in double precision, straight from the attributes, and random problems for tests. */
#include "pool.h"

#include <math.h>

enum { LINE = 256 };

typedef struct window {
    int32_t rank;
    int64_t first[HONE_MAX_RANK]; /* of its part inside x */
    int64_t end[HONE_MAX_RANK];
    double terms;
    double padded_size;
} window;

typedef struct sums {
    double value;
    double magnitude;
} sums;

static window find_window(const hone_problem *problem, const int64_t *output)
{
    window area = {.rank = hone_operand(problem, HN_POOL_X)->rank, .terms = 1, .padded_size = 1};
    for (int32_t number = HN_POOL_FIRST_AXIS; number < area.rank; number++) {
        hn_pool_axis axis = hn_pool_read_axis(problem, number);
        int64_t start = output[number] * axis.stride - axis.padding;
        int64_t stop = start + axis.window;
        stop = stop < axis.input + axis.padding ? stop : axis.input + axis.padding;
        area.first[number] = start > 0 ? start : 0;
        area.end[number] = stop < axis.input ? stop : axis.input;
        area.terms *= (double)(area.end[number] - area.first[number]);
        area.padded_size *= (double)(stop - start);
    }
    return area;
}

static void add_line(const hone_data *data, const window *area, int64_t *index, sums *total)
{
    int32_t axis = area->rank - 1;
    double values[LINE];
    for (index[axis] = area->first[axis]; index[axis] < area->end[axis]; index[axis] += LINE) {
        int64_t left = area->end[axis] - index[axis];
        int64_t count = left < LINE ? left : LINE;
        hone_read_line(data, HN_POOL_X, index, axis, count, values);
        for (int64_t at = 0; at < count; at++) {
            total->value += values[at];
            total->magnitude += fabs(values[at]);
        }
    }
}

static void add_window(const hone_data *data, const window *area, int32_t axis, int64_t *index,
                       sums *total)
{
    if (axis == area->rank - 1) {
        add_line(data, area, index, total);
        return;
    }
    for (index[axis] = area->first[axis]; index[axis] < area->end[axis]; index[axis]++)
        add_window(data, area, axis + 1, index, total);
}

static double divisor_of(const hone_problem *problem, const window *area)
{
    if (hone_has_attr(problem, HN_POOL_DIVISOR))
        return (double)hone_attr_int(problem, HN_POOL_DIVISOR);
    return hone_attr_int(problem, HN_POOL_COUNT_PADDING) ? area->padded_size : area->terms;
}

bool hn_pool_reference(void *user, const hone_problem *problem, hone_data *data)
{
    int64_t output[HONE_MAX_RANK];
    while (hone_next_output(data, HN_POOL_Y, output)) {
        window area = find_window(problem, output);
        int64_t index[HONE_MAX_RANK] = {output[0], output[1]};
        sums total = {0, 0};
        add_window(data, &area, HN_POOL_FIRST_AXIS, index, &total);

        double divisor = divisor_of(problem, &area);
        double roundings = 8 + fmin(area.terms, HN_POOL_SERIAL_SUM) / 2;
        hone_expect(data, total.value / divisor,
                    roundings * HONE_EPSILON * total.magnitude / fabs(divisor));
    }
    return true;
}

void hn_pool_example(void *user, hone_problem *problem, uint64_t seed)
{
    int32_t axes = (int32_t)hone_draw(&seed, 1, 3);
    bool tiles = hone_draw(&seed, 0, 3) == 0; /* large windows side by side */
    int64_t shape[HONE_MAX_RANK] = {hone_draw(&seed, 1, 2)};
    shape[1] = hone_draw(&seed, 0, 1) ? 8 * hone_draw(&seed, 1, 5) : hone_draw(&seed, 1, 11);
    int64_t kernel[3];
    int64_t stride[3];
    int64_t padding[3];
    for (int32_t axis = 0; axis < axes; axis++) {
        kernel[axis] = tiles ? (axes == 1 ? 40 : 10 - 2 * axes) : hone_draw(&seed, 1, 6 - axes);
        stride[axis] = tiles ? kernel[axis] : hone_draw(&seed, 1, 3);
        padding[axis] = tiles ? 0 : hone_draw(&seed, 0, kernel[axis] / 2);
        shape[HN_POOL_FIRST_AXIS + axis] = kernel[axis] + hone_draw(&seed, 0, 60 / axes / axes);
    }
    if (hone_draw(&seed, 0, 1))
        shape[axes + 1] = 8 * hone_ceil_div(shape[axes + 1], 8);
    hone_dtype dtype = (hone_dtype)hone_draw(&seed, HONE_F32, HONE_BF16);
    hone_set_operand(problem, HN_POOL_X, dtype, HN_POOL_FIRST_AXIS + axes, shape);
    hone_set_attr(problem, hone_ints("kernel", axes, kernel));
    hone_set_attr(problem, hone_ints("stride", axes, stride));
    hone_set_attr(problem, hone_ints("padding", axes, padding));
    hone_set_attr(problem, hone_bool("ceil_mode", !tiles && hone_draw(&seed, 0, 1)));
    hone_set_attr(problem, hone_bool("count_include_pad", hone_draw(&seed, 0, 1)));
    if (!tiles && hone_draw(&seed, 0, 3) == 0)
        hone_set_attr(problem, hone_int("divisor", hone_draw(&seed, 1, 9)));
}
