/* Rotary position embedding: turns pairs of x's columns by angles that grow with the position. */
#include "base/error.h"
#include "ops/common/call.h"
#include "ops/common/launch.h"
#include "ops/common/views.h"
#include "turn.h"

extern const char hn_cl_ops_rope_rope[];

enum { X, POSITIONS, FREQUENCIES, Y };

static const hn_turn turn = {X, POSITIONS, FREQUENCIES, Y, false};

static const hone_operand_def operands[] = {
    HN_VALUES("x", HONE_OPERAND_OVERWRITABLE, HONE_FLOAT_TYPES),
    HONE_INPUT("positions", HONE_TYPE(HONE_I32)),
    HONE_OPERAND("frequencies", HONE_OPERAND_IN | HONE_OPERAND_OPTIONAL, HONE_TYPE(HONE_F32)),
    HONE_OUTPUT("y", HONE_FLOAT_TYPES),
    HONE_END,
};

static const hone_attr_def attrs[] = {HN_ROPE_ATTRS, HONE_END};

static hone_status check(void *user, hone_problem *problem)
{
    const hone_tensor *x = hone_operand(problem, X);
    HN_TRY(hn_check_turn(problem, turn));
    hone_tensor y = hone_dense_like(x, hn_output_type(problem, Y, x->dtype));
    return hone_expect_output(problem, Y, &y);
}

static bool is_wide(const hone_problem *problem)
{
    return hn_is_wide(hone_operand(problem, X)) || hn_is_wide(hone_operand(problem, Y));
}

static void bucket(void *user, const hone_problem *problem, hone_bucket *bucket)
{
    const hone_tensor *x = hone_operand(problem, X);
    hn_bucket_pair(bucket, x, hone_operand(problem, Y), hn_turn_vector(problem, turn),
                   is_wide(problem));
    hone_bucket_extent(bucket, "tokens", hone_round_extent(x->shape[B] * x->shape[S], 1));
    hone_bucket_extent(bucket, "heads", hone_round_extent(x->shape[H], 1));
    hone_bucket_extent(bucket, "columns", hone_round_extent(x->shape[D], 1));
    hone_bucket_int(bucket, "frequencies", hone_operand(problem, FREQUENCIES) != NULL);
}

static bool describe(void *user, const hone_problem *problem, const int32_t *knobs,
                     hone_recipe *recipe)
{
    const hone_tensor *x = hone_operand(problem, X), *y = hone_operand(problem, Y);
    const hone_tensor *frequencies = hone_operand(problem, FREQUENCIES);
    const int32_t vector = hn_turn_vector(problem, turn);
    const hn_rope_shape shape = hn_turn_shape(problem, turn, vector, knobs[HEADS]);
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

static bool suggest(void *user, const hone_problem *problem, const hone_device_info *device,
                    int32_t rank, int32_t *knobs)
{
    knobs[HEADS] = hn_turn_heads(device, hone_element_count(hone_operand(problem, X)) /
                                             (2 * hn_turn_vector(problem, turn)));
    return rank == 0;
}

static bool reference(void *user, const hone_problem *problem, hone_data *data)
{
    int64_t index[HONE_MAX_RANK];
    while (hone_next_output(data, Y, index))
        hn_expect_turned(problem, data, turn, index);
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
    hone_set_attr(problem, hone_choice("style", hn_rope_styles[hone_draw(&seed, 0, 1)]));
    hone_set_attr(problem, hone_int("dims", dims));
    hone_set_attr(problem, hone_real("base", hone_draw(&seed, 0, 1) ? 1e4 : 5e5));
    hone_set_attr(problem, hone_real("scale", hone_draw(&seed, 0, 1) ? 1 : 1.25));
}

static const hone_variant heads = {
    .size = sizeof(hone_variant),
    .name = "heads",
    .source = hn_cl_ops_rope_rope,
    .knobs = hn_rope_knobs,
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
        hone_choice("style", hn_rope_styles[given.style]),
        hone_real("base", given.base != 0 ? given.base : attrs[BASE].fallback),
        hone_real("scale", given.scale != 0 ? given.scale : 1), hone_int("dims", given.dims)};
    return HN_RUN("rope", tensors, values, given.dims ? 4 : 3);
}
