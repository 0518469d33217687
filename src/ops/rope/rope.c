/* Rotary position embedding: turns pairs of x's columns by angles that grow with the position. */
#include "base/error.h"
#include "ops/common/call.h"
#include "ops/common/index.h"
#include "ops/common/launch.h"
#include "ops/common/sizes.h"
#include "ops/common/views.h"
#include "problem/builtin.h"

#include "../../../cl/ops/rope/shape.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

extern const char hn_cl_ops_rope_rope[];

enum { X, POSITIONS, FREQUENCIES, Y };
enum { STYLE, DIMS, BASE, SCALE };
enum { B, H, S, D };

static const hone_operand_def operands[] = {
    HN_VALUES("x", HONE_OPERAND_OVERWRITABLE, HONE_FLOAT_TYPES),
    HONE_INPUT("positions", HONE_TYPE(HONE_I32)),
    HONE_OPERAND("frequencies", HONE_OPERAND_IN | HONE_OPERAND_OPTIONAL, HONE_TYPE(HONE_F32)),
    HONE_OUTPUT("y", HONE_FLOAT_TYPES),
    HONE_END,
};

static const char *const styles[] = {"halves", "pairs", NULL};
static const hone_attr_def attrs[] = {
    HONE_CHOICE_ATTR("style", styles, 0),
    HONE_ATTR("dims", HONE_ATTR_INT, HONE_ATTR_KEY_NONE, 0),
    HONE_ATTR("base", HONE_ATTR_REAL, HONE_ATTR_KEY_NONE, 10000),
    HONE_ATTR("scale", HONE_ATTR_REAL, HONE_ATTR_KEY_NONE, 1),
    HONE_END,
};

static int64_t dims_of(const hone_problem *problem)
{
    return hone_has_attr(problem, DIMS) ? hone_attr_int(problem, DIMS)
                                        : hone_operand(problem, X)->shape[D];
}

static bool view_positions(const hone_problem *problem, hone_tensor *view)
{
    const int64_t *shape = hone_operand(problem, X)->shape;
    return hone_broadcast(hone_operand(problem, POSITIONS), 2, (int64_t[]){shape[B], shape[S]},
                          view);
}

static hone_status check(void *user, hone_problem *problem)
{
    const hone_tensor *x = hone_operand(problem, X);
    const hone_tensor *frequencies = hone_operand(problem, FREQUENCIES);
    hone_tensor positions;
    if (x->rank != 4)
        return hone_reject(problem, "x is %s; it must be [B, H, S, D]", hone_shape_text(x).text);
    if (!view_positions(problem, &positions))
        return hone_reject(problem, "positions is %s and x is %s; it must broadcast to x's [B, S]",
                           hone_shape_text(hone_operand(problem, POSITIONS)).text,
                           hone_shape_text(x).text);
    int64_t dims = dims_of(problem);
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
    hone_tensor y = hone_dense_like(x, hn_output_type(problem, Y, x->dtype));
    return hone_expect_output(problem, Y, &y);
}

static int32_t vector_of(const hone_problem *problem)
{
    int64_t bits =
        hn_common_vector(hone_operand(problem, X), hone_operand(problem, Y)) | dims_of(problem) / 2;
    return (int32_t)(bits & -bits);
}

static bool is_wide(const hone_problem *problem)
{
    return hn_is_wide(hone_operand(problem, X)) || hn_is_wide(hone_operand(problem, Y));
}

static void bucket(void *user, const hone_problem *problem, hone_bucket *bucket)
{
    const hone_tensor *x = hone_operand(problem, X);
    hn_bucket_pair(bucket, x, hone_operand(problem, Y), vector_of(problem), is_wide(problem));
    hone_bucket_extent(bucket, "tokens", hone_round_extent(x->shape[B] * x->shape[S], 1));
    hone_bucket_extent(bucket, "heads", hone_round_extent(x->shape[H], 1));
    hone_bucket_extent(bucket, "columns", hone_round_extent(x->shape[D], 1));
    hone_bucket_int(bucket, "frequencies", hone_operand(problem, FREQUENCIES) != NULL);
}

enum { HEADS, GROUP };

static const hone_knob heads_knobs[] = {
    HONE_HOST_KNOB("HEADS", 4, 1, 2, 4, 8, 16, 64),
    HONE_HOST_KNOB("GROUP", 128, 16, 64, 128, 256),
    HONE_END,
};

static bool describe(void *user, const hone_problem *problem, const int32_t *knobs,
                     hone_recipe *recipe)
{
    const hone_tensor *x = hone_operand(problem, X), *y = hone_operand(problem, Y);
    const hone_tensor *frequencies = hone_operand(problem, FREQUENCIES);
    hone_tensor positions;
    view_positions(problem, &positions);
    int64_t dims = dims_of(problem);
    int32_t vector = vector_of(problem);
    int64_t parts = (x->shape[D] - dims / 2) / vector;
    int64_t blocks = hone_ceil_div(x->shape[H], knobs[HEADS]);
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
        .block_heads = knobs[HEADS],
    };
    memcpy(shape.x_strides, x->strides, sizeof shape.x_strides);
    memcpy(shape.y_strides, y->strides, sizeof shape.y_strides);

    hn_define_pair(recipe, x, y, vector, is_wide(problem));
    hone_define(recipe, "IS_PAIRS", hone_attr_int(problem, STYLE) == HONE_ROPE_PAIRS);
    hone_define(recipe, "HAS_FREQUENCIES", frequencies != NULL);
    hone_launch_1d(recipe, "rope", shape.items,
                   hn_fit_group(hone_recipe_device(recipe), knobs[GROUP]));
    for (int operand = X; operand <= Y; operand++)
        hone_arg_tensor(recipe, hone_operand(problem, operand));
    hone_arg_raw(recipe, &shape, sizeof shape);
    return true;
}

/* Heads share their sines and cosines, as far as that leaves a GPU full. */
static bool suggest(void *user, const hone_problem *problem, const hone_device_info *device,
                    int32_t rank, int32_t *knobs)
{
    enum { RESIDENT_ITEMS = 2048 };
    int64_t items = hone_element_count(hone_operand(problem, X)) / (2 * vector_of(problem));
    int64_t waves =
        hn_power_of_two_above(items / ((int64_t)hn_max(device->compute_units, 1) * RESIDENT_ITEMS));
    knobs[HEADS] = device->kind == HONE_DEVICE_CPU ? 16 : (int32_t)hn_min(waves, 4);
    return rank == 0;
}

static bool reference(void *user, const hone_problem *problem, hone_data *data)
{
    /* Roundings in the angle, and in the sine, the cosine and the two products. */
    const double angle_roundings = hone_operand(problem, FREQUENCIES) ? 2 : 8, roundings = 20;
    int32_t rank = hone_operand(problem, POSITIONS)->rank;
    int64_t dims = dims_of(problem);
    bool is_pairs = hone_attr_int(problem, STYLE) == HONE_ROPE_PAIRS;
    double scale = hone_attr_real(problem, SCALE);
    int64_t index[HONE_MAX_RANK];
    while (hone_next_output(data, Y, index)) {
        int64_t column = index[D];
        double own = hone_read(data, X, index);
        if (column >= dims) {
            hone_expect(data, own, 0);
            continue;
        }
        int64_t pair = is_pairs ? column / 2 : column % (dims / 2);
        bool is_second = is_pairs ? column % 2 : column >= dims / 2;
        index[D] = column + (is_second ? -1 : 1) * (is_pairs ? 1 : dims / 2);
        double other = hone_read(data, X, index);
        double frequency =
            hone_operand(problem, FREQUENCIES)
                ? hone_read(data, FREQUENCIES, &pair)
                : pow(hone_attr_real(problem, BASE), -2 * (double)pair / (double)dims);
        double angle =
            frequency * hone_read(data, POSITIONS, (int64_t[]){index[B], index[S], 0} + 2 - rank);
        double error = (angle_roundings * fabs(angle) + roundings) * HONE_EPSILON * fabs(scale) *
                       hypot(own, other);
        hone_expect(data, scale * (own * cos(angle) + (is_second ? other : -other) * sin(angle)),
                    isfinite(error) ? error : 0);
    }
    return true;
}

static void generate(void *user, const hone_problem *problem, hone_data *data, uint64_t seed)
{
    hone_fill_uniform(data, POSITIONS, -100, 4000);
}

static void example(void *user, hone_problem *problem, uint64_t seed)
{
    int64_t unit = INT64_C(2) << hone_draw(&seed, 0, 3);
    int64_t dims = unit * hone_draw(&seed, 1, 4);
    int64_t shape[] = {hone_draw(&seed, 1, 2), hone_draw(&seed, 1, 9), hone_draw(&seed, 1, 9),
                       dims + unit / 2 * hone_draw(&seed, 0, 2)};
    int32_t position_rank = (int32_t)hone_draw(&seed, 1, 2);
    hone_set_operand(problem, X, (hone_dtype)hone_draw(&seed, HONE_F32, HONE_BF16), 4, shape);
    hone_set_operand(problem, POSITIONS, HONE_I32, position_rank,
                     (int64_t[]){shape[B], shape[S]} + 2 - position_rank);
    if (hone_draw(&seed, 0, 1))
        hone_set_operand(problem, FREQUENCIES, HONE_F32, 1, (int64_t[]){dims / 2});
    if (!hone_draw(&seed, 0, 3))
        hone_set_operand(problem, Y, (hone_dtype)hone_draw(&seed, HONE_F32, HONE_BF16), 4, shape);
    hone_set_attr(problem, hone_choice("style", styles[hone_draw(&seed, 0, 1)]));
    hone_set_attr(problem, hone_int("dims", dims));
    hone_set_attr(problem, hone_real("base", hone_draw(&seed, 0, 1) ? 1e4 : 5e5));
    hone_set_attr(problem, hone_real("scale", hone_draw(&seed, 0, 1) ? 1 : 1.25));
}

static const hone_variant heads = {
    .size = sizeof(hone_variant),
    .name = "heads",
    .source = hn_cl_ops_rope_rope,
    .knobs = heads_knobs,
    .describe = describe,
    .suggest = suggest,
};
static const hone_variant *const variants[] = {&heads, NULL};

const hone_operator hn_op_rope = {
    .size = sizeof(hone_operator),
    .name = "rope",
    .operands = operands,
    .attrs = attrs,
    .variants = variants,
    .check = check,
    .reference = reference,
    .bucket = bucket,
    .generate = generate,
    .example = example,
};

hone_status hone_rope(hone_runtime *runtime, const hone_tensor *x, const hone_tensor *positions,
                      const hone_rope_options *options, const hone_tensor *y, HN_QUEUE_PARAMETERS)
{
    hone_rope_options given;
    HN_TRY(hone_copy_sized(&given, sizeof given, options,
                           HONE_SIZE_THROUGH(hone_rope_options, reserved), "hone_rope_options"));
    if ((unsigned)given.style > HONE_ROPE_PAIRS)
        return hone_reject(NULL, "rope: style is %d; it must be a hone_rope_style",
                           (int)given.style);
    const hone_tensor *tensors[] = {x, positions, given.frequencies, y};
    const hone_attr values[] = {
        hone_choice("style", styles[given.style]),
        hone_real("base", given.base != 0 ? given.base : attrs[BASE].fallback),
        hone_real("scale", given.scale != 0 ? given.scale : 1), hone_int("dims", given.dims)};
    return HN_RUN("rope", tensors, values, given.dims ? 4 : 3);
}
