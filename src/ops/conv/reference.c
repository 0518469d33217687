/* conv in double precision, straight from the attributes, and random problems for tests. */
#include "conv.h"

#include "ops/matmul/dot.h"

#include <math.h>

enum { CHUNK = 256 };

/* One output's sum over a chunk of channels. */
typedef struct summing {
    const hone_problem *problem;
    const hone_data *data;
    const int64_t *output;
    int64_t x_index[HONE_MAX_RANK], w_index[HONE_MAX_RANK];
    int64_t count;
    hn_dot *dot;
    double x_sizes[CHUNK], w_sizes[CHUNK]; /* each channel's sum of magnitudes */
} summing;

static void add_taps(summing *self, int32_t number)
{
    if (number == hone_operand(self->problem, CONV_X)->rank) {
        double pixel[CHUNK], tap[CHUNK];
        hone_read_line(self->data, CONV_X, self->x_index, AXIS_C, self->count, pixel);
        hone_read_line(self->data, CONV_W, self->w_index, AXIS_C, self->count, tap);
        hn_add_terms(pixel, tap, self->count, self->dot);
        for (int64_t at = 0; at < self->count; at++)
            self->x_sizes[at] += fabs(pixel[at]);
        return;
    }
    const hn_conv_axis axis = hn_conv_read_axis(self->problem, number);
    for (int64_t tap = 0; tap < axis.taps; tap++) {
        const int64_t place =
            self->output[number] * axis.stride - axis.padding + tap * axis.dilation;
        self->x_index[number] = place;
        self->w_index[number] = tap;
        if (place >= 0 && place < axis.input)
            add_taps(self, number + 1);
    }
}

/* Winograd's method multiplies each pixel of a window by each tap, and the wrong pairs cancel. */
static void allow_for_winograd(summing *self)
{
    const int32_t rank = hone_operand(self->problem, CONV_W)->rank;
    for (int tap = 0; tap < 9; tap++) {
        double weights[CHUNK];
        self->w_index[rank - 2] = tap / 3;
        self->w_index[rank - 1] = tap % 3;
        hone_read_line(self->data, CONV_W, self->w_index, AXIS_C, self->count, weights);
        for (int64_t at = 0; at < self->count; at++)
            self->w_sizes[at] += fabs(weights[at]);
    }
    for (int64_t at = 0; at < self->count; at++) {
        self->dot->magnitudes += self->x_sizes[at] * self->w_sizes[at];
        self->dot->peak = fmax(self->dot->peak, self->x_sizes[at] * self->w_sizes[at]);
    }
}

bool hn_conv_reference(void *user, const hone_problem *problem, hone_data *data)
{
    hn_conv conv;
    hn_conv_of(problem, &conv);
    const bool on_tensor_cores = hn_half_type(conv.x.dtype, conv.w.dtype, HONE_PRECISION_EXACT),
               allows_winograd = hn_conv_allows_winograd(&conv);
    int64_t index[HONE_MAX_RANK];
    while (hone_next_output(data, CONV_Y, index)) {
        hn_dot dot = {0};
        for (int64_t first = 0; first < conv.channels; first += CHUNK) {
            summing self = {.problem = problem,
                            .data = data,
                            .output = index,
                            .x_index = {index[0], index[1] / conv.filters * conv.channels + first},
                            .w_index = {index[1], first},
                            .count = conv.channels - first < CHUNK ? conv.channels - first : CHUNK,
                            .dot = &dot};
            add_taps(&self, HN_FIRST_SPATIAL_AXIS);
            if (allows_winograd)
                allow_for_winograd(&self);
        }
        const double bias = conv.bias.dtype ? hone_read(data, CONV_BIAS, &index[1]) : 0;
        const hn_bounded x = {dot.sum + bias,
                              hn_dot_error(&dot, on_tensor_cores) + 4 * HONE_EPSILON * fabs(bias)};
        /* What cancels may be infinite, and then leaves NaN. */
        if (allows_winograd && isinf(dot.sum))
            hone_expect(data, 0, INFINITY);
        else
            hn_expect_epilogue(problem, data, conv.epilogue, CONV_Y, index, x);
    }
    return true;
}

/* Each takes other variants. */
typedef enum family { GENERAL, WHOLE_VECTORS, DEPTHWISE, POINTWISE, THREE_BY_THREE } family;

static void draw_channels(family kind, uint64_t *seed, int64_t *x, int64_t *w, int64_t *groups)
{
    const int64_t unit = kind == WHOLE_VECTORS || hone_draw(seed, 0, 1) ? 8 : 1;
    *groups = kind == DEPTHWISE                                     ? unit * hone_draw(seed, 1, 4)
              : kind == THREE_BY_THREE || hone_draw(seed, 0, 2) > 0 ? 1
                                                                    : hone_draw(seed, 2, 3);
    w[1] = kind == DEPTHWISE ? 1
           : kind == WHOLE_VECTORS || kind == THREE_BY_THREE
               ? 8 * hone_draw(seed, 1, 2) + (unit == 1)
               : hone_draw(seed, 1, 11);
    w[0] = *groups * (kind == DEPTHWISE ? 1 + (hone_draw(seed, 0, 3) == 0)
                                        : unit * hone_draw(seed, 1, unit == 1 ? 20 : 3));
    x[0] = hone_draw(seed, 1, 2);
    x[1] = *groups * w[1];
}

void hn_conv_example(void *user, hone_problem *problem, uint64_t seed)
{
    static const hone_dtype types[] = {HONE_F32, HONE_F32, HONE_F16, HONE_BF16};
    const family kind = (family)hone_draw(&seed, GENERAL, THREE_BY_THREE);
    const int32_t axes = kind == THREE_BY_THREE ? 2 : (int32_t)hone_draw(&seed, 1, 3);
    int64_t x[CONV_RANK], w[CONV_RANK], y[CONV_RANK], lists[CONV_GROUPS][HN_SPATIAL_AXES], groups;
    draw_channels(kind, &seed, x, w, &groups);
    for (int32_t axis = 0; axis < axes; axis++) {
        const bool is_free = kind < POINTWISE;
        const int64_t taps = is_free ? hone_draw(&seed, 1, 6 - axes) : kind == POINTWISE ? 1 : 3;
        const int64_t most_padding = kind == POINTWISE ? 0 : taps;
        lists[CONV_STRIDE][axis] = is_free && hone_draw(&seed, 0, 1) ? hone_draw(&seed, 2, 3) : 1;
        lists[CONV_DILATION][axis] = is_free && hone_draw(&seed, 0, 3) == 0 ? 2 : 1;
        const int64_t before = lists[CONV_PADDING][axis] = hone_draw(&seed, 0, most_padding);
        const int64_t after = lists[CONV_PADDING_END][axis] = hone_draw(&seed, 0, most_padding);
        const int64_t span = hn_window_span(taps, lists[CONV_DILATION][axis]);
        w[2 + axis] = taps;
        x[2 + axis] = (span > before + after ? span - before - after : 1) +
                      hone_draw(&seed, 0, 36 / axes / axes);
        y[2 + axis] = (x[2 + axis] + before + after - span) / lists[CONV_STRIDE][axis] + 1;
    }
    y[0] = x[0];
    y[1] = w[0];

    const bool is_mixed = hone_draw(&seed, 0, 4) == 0;
    hone_dtype dtypes[CONV_OPERANDS] = {types[hone_draw(&seed, 0, 3)]};
    for (int operand = CONV_W; operand < CONV_OPERANDS; operand++)
        dtypes[operand] = is_mixed ? types[hone_draw(&seed, 1, 3)] : dtypes[CONV_X];
    hone_set_operand(problem, CONV_X, dtypes[CONV_X], 2 + axes, x);
    hone_set_operand(problem, CONV_W, dtypes[CONV_W], 2 + axes, w);
    hone_set_operand(problem, CONV_Y, dtypes[CONV_Y], 2 + axes, y);
    if (hone_draw(&seed, 0, 1))
        hone_set_operand(problem, CONV_BIAS, dtypes[CONV_BIAS], 1, w);
    static const char *const names[] = {"stride", "padding", "padding_end", "dilation"};
    for (int attr = CONV_STRIDE; attr <= CONV_DILATION; attr++)
        hone_set_attr(problem, hone_ints(names[attr], axes, lists[attr]));
    hone_set_attr(problem, hone_int("groups", groups));

    static const char *const epilogues[] = {"relu(x)", "relu(x + d)", "silu(x) * e + d"};
    const int64_t extras = hone_draw(&seed, -3, 2);
    if (extras >= 0)
        hone_set_attr(problem, hone_text("epilogue", epilogues[extras]));
    if (extras >= 1)
        hone_set_operand(problem, CONV_D, dtypes[CONV_D], 2 + axes, y);
    if (extras == 2)
        hone_set_operand(problem, CONV_E, dtypes[CONV_E], 1 + axes, (int64_t[]){y[1], 1, 1, 1});
}
