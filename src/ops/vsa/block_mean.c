/* block_mean: y[b, h, i] = the mean of the real rows of block i of x[b, h], or 0 if it has none. */
#include "../common/index.h"
#include "../common/launch.h"
#include "../common/sizes.h"
#include "../common/views.h"
#include "problem/builtin.h"
#include "vsa.h"

#include <inttypes.h>
#include <math.h>

extern const char hn_cl_ops_vsa_mean[];

enum { X, SIZES, Y };
enum { BLOCK, TO_F32 };
enum { RANK = 4, LONGEST_BLOCK = 1024, VECTOR_BYTES = 16 };

static const hone_operand_def operands[] = {
    HN_VALUES("x", 0, HONE_FLOAT_TYPES),
    HONE_OPERAND("sizes", HONE_OPERAND_IN | HONE_OPERAND_OPTIONAL, HONE_TYPE(HONE_I32)),
    HONE_OUTPUT("y", HONE_FLOAT_TYPES),
    HONE_END,
};

static const hone_attr_def attrs[] = {
    HONE_ATTR("block", HONE_ATTR_INT, HONE_ATTR_REQUIRED | HONE_ATTR_KEY_ROUNDED, 0),
    HONE_ATTR("to_f32", HONE_ATTR_BOOL, 0, 0),
    HONE_END,
};

static hone_status check(void *user, hone_problem *problem)
{
    hone_tensor y = *hone_operand(problem, X);
    int64_t block = hone_attr_int(problem, BLOCK);
    if (y.rank != RANK)
        return hone_reject(problem, "x is %s; it must be [B, H, S, D]", hone_shape_text(&y).text);
    if (block < 1 || block > LONGEST_BLOCK || y.shape[HN_AXIS_ROW] % block != 0)
        return hone_reject(problem,
                           "block is %" PRId64 " and x is %s; block must be from 1 to %d and "
                           "divide the rows",
                           block, hone_shape_text(&y).text, LONGEST_BLOCK);

    y.shape[HN_AXIS_ROW] /= block;
    hone_status status =
        hn_check_sizes(problem, "sizes", hone_operand(problem, SIZES), y.shape[HN_AXIS_ROW]);
    if (status != HONE_OK)
        return status;
    y = hone_dense(NULL, hone_attr_int(problem, TO_F32) ? HONE_F32 : y.dtype, RANK, y.shape);
    return hone_expect_output(problem, Y, &y);
}

static int32_t vector_of(const hone_problem *problem)
{
    const hone_tensor *x = hone_operand(problem, X);
    int32_t limit = VECTOR_BYTES / (int32_t)hone_dtype_size(x->dtype);
    limit = hone_vector_width(x, HN_AXIS_COLUMN, limit);
    return hone_vector_width(hone_operand(problem, Y), HN_AXIS_COLUMN, limit);
}

static void bucket(void *user, const hone_problem *problem, hone_bucket *bucket)
{
    const hone_tensor *y = hone_operand(problem, Y);
    hone_bucket_word(bucket, "dtype", hone_dtype_name(hone_operand(problem, X)->dtype));
    hone_bucket_extent(bucket, "outputs", hone_round_extent(hone_element_count(y), 1));
    hone_bucket_extent(bucket, "columns", hone_round_extent(y->shape[HN_AXIS_COLUMN], 1));
    hone_bucket_int(bucket, "vector", vector_of(problem));
}

static void work(void *user, const hone_problem *problem, hone_work *work)
{
    work->operations *= (double)hone_attr_int(problem, BLOCK);
}

static bool reference(void *user, const hone_problem *problem, hone_data *data)
{
    int64_t block = hone_attr_int(problem, BLOCK);
    int64_t index[HONE_MAX_RANK];
    double values[LONGEST_BLOCK];
    while (hone_next_output(data, Y, index)) {
        int64_t rows = hn_real_rows(problem, data, SIZES, index[HN_AXIS_ROW], block);
        int64_t first[] = {index[0], index[1], index[HN_AXIS_ROW] * block, index[3]};
        hone_read_line(data, X, first, HN_AXIS_ROW, rows, values);
        double mean = 0;
        double magnitude = 0;
        for (int64_t row = 0; row < rows; row++) {
            mean += values[row] / (double)rows;
            magnitude += fabs(values[row]) / (double)rows;
        }
        hone_expect(data, mean, (16 + (double)rows / 16) * HONE_EPSILON * magnitude);
    }
    return true;
}

static void generate(void *user, const hone_problem *problem, hone_data *data, uint64_t seed)
{
    hn_generate_sizes(problem, data, SIZES, hone_attr_int(problem, BLOCK), &seed);
    hn_spoil_padding(problem, data, X, SIZES, hone_attr_int(problem, BLOCK));
}

static void example(void *user, hone_problem *problem, uint64_t seed)
{
    int64_t block = hone_draw(&seed, 1, 70);
    int64_t blocks = hone_draw(&seed, 1, 5);
    int64_t shape[RANK] = {hone_draw(&seed, 1, 2), 2, blocks * block, 0};
    shape[3] = hone_draw(&seed, 0, 1) ? 8 * hone_draw(&seed, 1, 4) : hone_draw(&seed, 1, 20);
    hone_set_operand(problem, X, (hone_dtype)hone_draw(&seed, HONE_F32, HONE_BF16), RANK, shape);
    if (hone_draw(&seed, 0, 2))
        hone_set_operand(problem, SIZES, HONE_I32, 1, &blocks);
    hone_set_attr(problem, hone_int("block", block));
    hone_set_attr(problem, hone_bool("to_f32", hone_draw(&seed, 0, 1)));
}

enum { SPLIT, GROUP };

static const hone_knob split_knobs[] = {
    HONE_KNOB("SPLIT", 1, 1, 4, 8, 16),
    HONE_HOST_KNOB("GROUP", 128, 64, 128, 256),
    HONE_END,
};

static bool describe(void *user, const hone_problem *problem, const int32_t *knobs,
                     hone_recipe *recipe)
{
    const hone_device_info *device = hone_recipe_device(recipe);
    const hone_tensor *x = hone_operand(problem, X);
    const hone_tensor *y = hone_operand(problem, Y);
    const hone_tensor *sizes = hone_operand(problem, SIZES);
    int64_t block = hone_attr_int(problem, BLOCK);
    int32_t vector = vector_of(problem);
    int32_t group = hn_fit_group(device, knobs[GROUP]);
    if (knobs[SPLIT] > (hn_on_cpu(recipe) ? 1 : group))
        return hone_refuse(recipe, "the device does not suit this split");

    hone_tensor views[] = {*x, *y, hn_sizes_along(sizes, y, HN_AXIS_ROW)};
    views[0].shape[HN_AXIS_ROW] /= block;
    views[0].shape[HN_AXIS_COLUMN] /= vector;
    views[0].strides[HN_AXIS_ROW] *= views[0].shape[HN_AXIS_ROW] > 1 ? block : 0;
    views[0].strides[HN_AXIS_COLUMN] *= vector;
    views[1].strides[HN_AXIS_COLUMN] *= vector;
    int64_t units = hone_element_count(y) / vector;

    hone_define(recipe, "DTYPE", x->dtype);
    hone_define(recipe, "VECTOR", vector);
    hone_define(recipe, "WIDE", 1);
    hone_define(recipe, "Y_TYPE", y->dtype);
    hone_launch_1d(recipe, "block_mean", units * knobs[SPLIT], group);
    hone_arg_tensor(recipe, y);
    hone_arg_tensor(recipe, x);
    hone_arg_tensor(recipe, sizes);
    hone_arg_long(recipe, x->strides[HN_AXIS_ROW]);
    hone_arg_int(recipe, (int32_t)block);
    hone_arg_long(recipe, units);
    hn_arg_walk(recipe, views, 3, RANK);
    return true;
}

static bool suggest(void *user, const hone_problem *problem, const hone_device_info *device,
                    int32_t rank, int32_t *knobs)
{
    bool shares = device->kind != HONE_DEVICE_CPU && device->max_group >= 8;
    static const int32_t splits[] = {8, 16, 4};
    knobs[SPLIT] = shares ? splits[rank % 3] : 1;
    return rank == 0 || (shares && rank <= 2);
}

static const hone_variant split = {
    .size = sizeof(hone_variant),
    .name = "split",
    .source = hn_cl_ops_vsa_mean,
    .knobs = split_knobs,
    .describe = describe,
    .suggest = suggest,
};

static const hone_variant *const variants[] = {&split, NULL};

const hone_operator hn_op_block_mean = {
    .size = sizeof(hone_operator),
    .name = "block_mean",
    .operands = operands,
    .attrs = attrs,
    .variants = variants,
    .check = check,
    .reference = reference,
    .bucket = bucket,
    .work = work,
    .generate = generate,
    .example = example,
};
