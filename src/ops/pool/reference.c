/* Pooling in double precision, straight from the attributes, and random problems for tests. */
#include "../common/sizes.h"
#include "pool.h"

#include <math.h>

enum { LINE = 256 };

typedef struct window {
    int32_t rank;
    int64_t first[HONE_MAX_RANK]; /* of its part inside x */
    int64_t end[HONE_MAX_RANK];
    int64_t step[HONE_MAX_RANK];
    double terms;
    double padded_size;
} window;

typedef struct sums {
    double value;
    double magnitude;
    double largest;
} sums;

static window find_window(const hone_problem *problem, const int64_t *output)
{
    window area = {.rank = hone_operand(problem, HN_POOL_X)->rank, .terms = 1, .padded_size = 1};
    for (int32_t number = HN_FIRST_SPATIAL_AXIS; number < area.rank; number++) {
        hn_pool_axis axis = hn_pool_read_axis(problem, number);
        int64_t start = output[number] * axis.stride - axis.padding;
        int64_t stop = hn_min(start + hn_window_span(axis.window, axis.dilation),
                              axis.input + axis.padding_end);
        area.first[number] =
            start + hone_ceil_div(hn_max(-start, 0), axis.dilation) * axis.dilation;
        area.end[number] = hn_min(stop, axis.input);
        area.step[number] = axis.dilation;
        area.terms *= (double)hone_ceil_div(area.end[number] - area.first[number], axis.dilation);
        area.padded_size *= (double)hone_ceil_div(stop - start, axis.dilation);
    }
    return area;
}

static void add_line(const hone_data *data, const window *area, int64_t *index, sums *total)
{
    int32_t axis = area->rank - 1;
    double values[LINE];
    const int64_t step = area->step[axis], most = step > 1 ? 1 : LINE;
    for (index[axis] = area->first[axis]; index[axis] < area->end[axis];
         index[axis] += most * step) {
        int64_t count = hn_min(area->end[axis] - index[axis], most);
        hone_read_line(data, HN_POOL_X, index, axis, count, values);
        for (int64_t at = 0; at < count; at++) {
            total->value += values[at];
            total->magnitude += fabs(values[at]);
            if (values[at] > total->largest || isnan(values[at]))
                total->largest = values[at];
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
    for (index[axis] = area->first[axis]; index[axis] < area->end[axis];
         index[axis] += area->step[axis])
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
        sums total = {0, 0, -INFINITY};
        add_window(data, &area, HN_FIRST_SPATIAL_AXIS, index, &total);
        if (hn_pool_operator_of(problem)->is_max) {
            hone_expect(data, total.largest, 0);
            continue;
        }

        double divisor = divisor_of(problem, &area);
        double roundings = 8 + fmin(area.terms, HN_POOL_SERIAL_SUM) / 2;
        hone_expect(data, total.value / divisor,
                    roundings * HONE_EPSILON * total.magnitude / fabs(divisor));
    }
    return true;
}

/* The window still fits, since the padding grows by as much as it does. */
static void draw_uneven(hone_problem *problem, int32_t axes, const int64_t *kernel, uint64_t *seed)
{
    const int64_t dilation = hone_draw(seed, 0, 2) == 0 ? 2 : 1;
    int64_t after[3];
    for (int32_t axis = 0; axis < axes; axis++)
        after[axis] = (dilation - 1) * (kernel[axis] - 1) + hone_draw(seed, 0, kernel[axis] - 1);
    hone_set_attr(problem, hone_ints("dilation", 1, &dilation));
    hone_set_attr(problem, hone_ints("padding_end", axes, after));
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
        shape[HN_FIRST_SPATIAL_AXIS + axis] = kernel[axis] + hone_draw(&seed, 0, 60 / axes / axes);
    }
    if (hone_draw(&seed, 0, 1))
        shape[axes + 1] = 8 * hone_ceil_div(shape[axes + 1], 8);
    hone_dtype dtype = (hone_dtype)hone_draw(&seed, HONE_F32, HONE_BF16);
    hone_set_operand(problem, HN_POOL_X, dtype, HN_FIRST_SPATIAL_AXIS + axes, shape);
    hone_set_attr(problem, hone_ints("kernel", axes, kernel));
    hone_set_attr(problem, hone_ints("stride", axes, stride));
    hone_set_attr(problem, hone_ints("padding", axes, padding));
    hone_set_attr(problem, hone_bool("ceil_mode", !tiles && hone_draw(&seed, 0, 1)));
    if (!tiles && hone_draw(&seed, 0, 2) == 0)
        draw_uneven(problem, axes, kernel, &seed);
    if (hn_pool_operator_of(problem)->is_max)
        return;
    hone_set_attr(problem, hone_bool("count_include_pad", hone_draw(&seed, 0, 1)));
    if (!tiles && hone_draw(&seed, 0, 3) == 0)
        hone_set_attr(problem, hone_int("divisor", hone_draw(&seed, 1, 9)));
}
