#include "turn.h"

#include "ops/common/sizes.h"
#include "ops/common/views.h"

#include <hone/ops.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

const char *const hn_rope_styles[] = {"halves", "pairs", NULL};

const hone_knob hn_rope_knobs[] = {
    HONE_HOST_KNOB("HEADS", 4, 1, 2, 4, 8, 16, 64),
    HONE_HOST_KNOB("GROUP", 128, 16, 64, 128, 256),
    HONE_END,
};

static int64_t dims_of(const hone_problem *problem, hn_turn turn)
{
    if (turn.only_copies)
        return 0;
    return hone_has_attr(problem, DIMS) ? hone_attr_int(problem, DIMS)
                                        : hone_operand(problem, turn.x)->shape[D];
}

static bool view_positions(const hone_problem *problem, hn_turn turn, hone_tensor *view)
{
    const int64_t *shape = hone_operand(problem, turn.x)->shape;
    return hone_broadcast(hone_operand(problem, turn.positions), 2, (int64_t[]){shape[B], shape[S]},
                          view);
}

hone_status hn_check_turn(const hone_problem *problem, hn_turn turn)
{
    const hone_tensor *x = hone_operand(problem, turn.x);
    const hone_tensor *frequencies = hone_operand(problem, turn.frequencies);
    hone_tensor positions;
    if (x->rank != 4)
        return hone_reject(problem, "x is %s; it must be [B, H, S, D]", hone_shape_text(x).text);
    if (turn.only_copies)
        return HONE_OK;
    if (!view_positions(problem, turn, &positions))
        return hone_reject(problem, "positions is %s and x is %s; it must broadcast to x's [B, S]",
                           hone_shape_text(hone_operand(problem, turn.positions)).text,
                           hone_shape_text(x).text);
    int64_t dims = dims_of(problem, turn);
    if (dims < 0 || dims > x->shape[D] || dims % 2)
        return hone_reject(problem,
                           "dims is %" PRId64
                           " and x is %s; it must be even, and from 0 to x's last extent",
                           dims, hone_shape_text(x).text);
    if (frequencies && (frequencies->rank != 1 || frequencies->shape[0] != dims / 2))
        return hone_reject(problem,
                           "frequencies is %s; it must be [%" PRId64 "], one for each pair",
                           hone_shape_text(frequencies).text, dims / 2);
    if (hone_attr_real(problem, BASE) <= 0)
        return hone_reject(problem, "base is %g; it must be positive",
                           hone_attr_real(problem, BASE));
    return HONE_OK;
}

int32_t hn_turn_vector(const hone_problem *problem, hn_turn turn)
{
    int64_t bits = hn_common_vector(hone_operand(problem, turn.x), hone_operand(problem, turn.y)) |
                   dims_of(problem, turn) / 2;
    return (int32_t)(bits & -bits);
}

hn_rope_shape hn_turn_shape(const hone_problem *problem, hn_turn turn, int32_t vector,
                            int32_t heads)
{
    const hone_tensor *x = hone_operand(problem, turn.x), *y = hone_operand(problem, turn.y);
    const hone_tensor *frequencies = hone_operand(problem, turn.frequencies);
    hone_tensor positions = {0};
    if (!turn.only_copies)
        view_positions(problem, turn, &positions);
    int64_t dims = dims_of(problem, turn);
    int64_t parts = (x->shape[D] - dims / 2) / vector;
    int64_t blocks = hone_ceil_div(x->shape[H], heads);
    double log_step = -2 * log2(hone_attr_real(problem, BASE)) / (double)hn_max(dims, 1);
    hn_rope_shape shape = {
        .parts = hn_make_divisor(parts),
        .tokens = hn_make_divisor(x->shape[S]),
        .blocks = hn_make_divisor(blocks),
        .items = x->shape[B] * blocks * x->shape[S] * parts,
        .heads = x->shape[H],
        .dims = dims,
        .position_strides = {positions.strides[0], positions.strides[1]},
        .frequency_stride = frequencies ? frequencies->strides[0] : 0,
        .log_step = {(float)log_step, (float)(log_step - (float)log_step)},
        .scale = (float)hone_attr_real(problem, SCALE),
        .block_heads = heads,
    };
    memcpy(shape.x_strides, x->strides, sizeof shape.x_strides);
    memcpy(shape.y_strides, y->strides, sizeof shape.y_strides);
    return shape;
}

/* Heads share their sines and cosines, as far as that leaves a GPU full. */
int32_t hn_turn_heads(const hone_device_info *device, int64_t items)
{
    enum { RESIDENT_ITEMS = 2048 };
    int64_t waves =
        hn_power_of_two_above(items / ((int64_t)hn_max(device->compute_units, 1) * RESIDENT_ITEMS));
    return device->kind == HONE_DEVICE_CPU ? 16 : (int32_t)hn_min(waves, 4);
}

void hn_expect_turned(const hone_problem *problem, hone_data *data, hn_turn turn, int64_t *index)
{
    /* Roundings in the angle, and in the sine, the cosine and the two products. */
    const double angle_roundings = hone_operand(problem, turn.frequencies) ? 2 : 8, roundings = 20;
    int64_t dims = dims_of(problem, turn);
    bool is_pairs = hone_attr_int(problem, STYLE) == HONE_ROPE_PAIRS;
    double scale = hone_attr_real(problem, SCALE);
    int64_t column = index[D];
    double own = hone_read(data, turn.x, index);
    if (column >= dims) {
        hone_expect(data, own, 0);
        return;
    }
    int32_t rank = hone_operand(problem, turn.positions)->rank;
    bool is_second = is_pairs ? column % 2 : column >= dims / 2;
    int64_t pair = is_pairs ? column / 2 : column - is_second * (dims / 2);
    index[D] = column + (is_second ? -1 : 1) * (is_pairs ? 1 : dims / 2);
    double other = hone_read(data, turn.x, index);
    double frequency = hone_operand(problem, turn.frequencies)
                           ? hone_read(data, turn.frequencies, &pair)
                           : pow(hone_attr_real(problem, BASE), -2 * (double)pair / (double)dims);
    double angle =
        frequency * hone_read(data, turn.positions, (int64_t[]){index[B], index[S], 0} + 2 - rank);
    double error = (angle_roundings * fabs(angle) + roundings) * HONE_EPSILON * fabs(scale) *
                   hypot(own, other);
    hone_expect(data, scale * (own * cos(angle) + (is_second ? other : -other) * sin(angle)),
                isfinite(error) ? error : 0);
}
