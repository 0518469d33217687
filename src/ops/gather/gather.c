/* gather copies the listed rows out of a table, and scatter copies rows into one. */
#include "base/error.h"
#include "ops/common/call.h"
#include "ops/common/index.h"
#include "ops/common/launch.h"
#include "ops/common/views.h"
#include "problem/builtin.h"
#include "reference.h"

#include <string.h>

extern const char hn_cl_ops_gather_rows[];

#define VALUE_TYPES (HONE_FLOAT_TYPES | HONE_TYPE(HONE_I32))
#define INDEX_TYPES (HONE_TYPE(HONE_I32) | HONE_TYPE(HONE_I64))

static const hone_operand_def gather_operands[] = {
    HN_VALUES("x", 0, VALUE_TYPES | HONE_TYPE(HONE_U8)), HONE_INPUT("rows", INDEX_TYPES),
    HONE_OUTPUT("y", VALUE_TYPES), HONE_END};
static const hone_operand_def scatter_operands[] = {
    HN_FINITE_VALUES("x", 0, VALUE_TYPES), HONE_INPUT("rows", INDEX_TYPES),
    HONE_OPERAND("y", HONE_OPERAND_IN | HONE_OPERAND_OUT, VALUE_TYPES), HONE_END};

static const hone_attr_def gather_attrs[] = {
    [FORMAT] = HONE_CHOICE_ATTR("format", hn_format_names, 0), HONE_END};

static hone_dtype output_type(const hone_problem *problem)
{
    hone_dtype of_x = hone_operand(problem, X)->dtype;
    return hn_output_type(problem, Y, of_x == HONE_U8 ? HONE_F32 : of_x);
}

static hone_status check_inputs(const hone_problem *problem)
{
    const hone_tensor *x = hone_operand(problem, X), *rows = hone_operand(problem, ROWS);
    hone_dtype y_type = output_type(problem);
    if (x->rank < 2 || rows->rank < 1 || rows->rank == HONE_MAX_RANK)
        return hone_reject(problem,
                           "x is %s and rows is %s; x must have at least 2 axes, and rows 1 to %d",
                           hone_shape_text(x).text, hone_shape_text(rows).text, HONE_MAX_RANK - 1);
    if ((x->dtype == HONE_I32) != (y_type == HONE_I32))
        return hone_reject(problem, "x is %s and y is %s; both must be floating-point, or both i32",
                           hone_dtype_name(x->dtype), hone_dtype_name(y_type));
    return HONE_OK;
}

static hone_status check_gather(void *user, hone_problem *problem)
{
    HN_TRY(check_inputs(problem));
    const hone_tensor *x = hone_operand(problem, X);
    HN_TRY(hn_check_format(problem, hn_gather_format(problem), "x", x));
    hone_tensor y = *x;
    y.shape[--y.rank - 1] = 1;
    HN_TRY(hn_broadcast_shape(problem, "rows", hone_operand(problem, ROWS), &y));
    y.shape[y.rank] = hn_row_weights(hn_gather_format(problem), x);
    y = hone_dense(NULL, output_type(problem), y.rank + 1, y.shape);
    return hone_expect_output(problem, Y, &y);
}

/* The views of x, y and rows at the shape [..., N], where the table stays at its first row. */
static bool view_lists(const hone_problem *problem, int table, hone_tensor views[3])
{
    const hone_tensor *listed = hone_operand(problem, table == X ? Y : X),
                      *y = hone_operand(problem, Y);
    int64_t shape[HONE_MAX_RANK];
    memcpy(shape, y->shape, sizeof shape);
    shape[y->rank - 2] = listed->shape[listed->rank - 2];
    static const int order[] = {X, Y, ROWS};
    bool fits = true;
    for (int at = 0; at < 3; at++) {
        hone_tensor list = *hone_operand(problem, order[at]);
        list.rank -= order[at] != ROWS;
        if (order[at] == table)
            list.shape[list.rank - 1] = 1;
        fits &= hone_broadcast(&list, y->rank - 1, shape, &views[at]);
    }
    return fits;
}

static hone_status check_scatter(void *user, hone_problem *problem)
{
    HN_TRY(check_inputs(problem));
    const hone_tensor *x = hone_operand(problem, X), *y = hone_operand(problem, Y),
                      *rows = hone_operand(problem, ROWS);
    hone_tensor views[3];
    if (y->rank < 2 || y->shape[y->rank - 1] != x->shape[x->rank - 1] ||
        rows->shape[rows->rank - 1] != x->shape[x->rank - 2] || !view_lists(problem, Y, views))
        return hone_reject(problem,
                           "x is %s, rows is %s and y is %s; they must be [..., N, C], [..., N] "
                           "and [..., R, C], with first axes that broadcast to y's",
                           hone_shape_text(x).text, hone_shape_text(rows).text,
                           hone_shape_text(y).text);
    return HONE_OK;
}

static int64_t rows_moved(const void *user, const hone_problem *problem)
{
    hone_tensor views[3];
    view_lists(problem, hn_table_operand(user), views);
    return hone_element_count(views);
}

static int64_t column_count(const hone_problem *problem)
{
    const hone_tensor *y = hone_operand(problem, Y);
    return y->shape[y->rank - 1];
}

/* Quantised rows are decoded four weights at a time. */
static int32_t vector_of(const hone_problem *problem)
{
    const hone_tensor *y = hone_operand(problem, Y);
    if (!hn_gather_format(problem))
        return hn_common_vector(hone_operand(problem, X), y);
    return hone_vector_width(y, y->rank - 1, 4) == 4 ? 4 : 1;
}

static bool is_wide(const void *user, const hone_problem *problem)
{
    const hone_tensor *x = hone_operand(problem, X);
    hone_tensor moved = {.rank = 2, .shape = {rows_moved(user, problem), column_count(problem)}};
    return hn_is_wide(&moved) || hn_is_wide(x) || hn_is_wide(hone_operand(problem, ROWS)) ||
           hn_is_wide(hone_operand(problem, Y));
}

static void bucket(void *user, const hone_problem *problem, hone_bucket *bucket)
{
    const hone_tensor *x = hone_operand(problem, X), *y = hone_operand(problem, Y),
                      *rows = hone_operand(problem, ROWS);
    hn_bucket_pair(bucket, x, y, vector_of(problem), is_wide(user, problem));
    hone_bucket_word(bucket, "rows.type", hone_dtype_name(rows->dtype));
    hone_bucket_extent(bucket, "rows", hone_round_extent(rows_moved(user, problem), 1));
    hone_bucket_extent(bucket, "columns", hone_round_extent(column_count(problem), 1));
}

static void count_work(void *user, const hone_problem *problem, hone_work *work)
{
    const hone_tensor *x = hone_operand(problem, X);
    double rows = (double)rows_moved(user, problem);
    work->operations = rows * (double)column_count(problem);
    work->bytes = rows * (double)x->shape[x->rank - 1] * (double)hone_dtype_size(x->dtype) +
                  work->operations * (double)hone_dtype_size(hone_operand(problem, Y)->dtype);
}

enum { PER_ITEM, GROUP };
enum { WHOLE_ROW = 1 << 16 };

static const hone_knob rows_knobs[] = {
    HONE_HOST_KNOB("PER_ITEM", 1, 1, 2, 4, 8, WHOLE_ROW),
    HONE_HOST_KNOB("GROUP", 256, 8, 64, 128, 256, 512),
    HONE_END,
};

static bool describe(void *user, const hone_problem *problem, const int32_t *knobs,
                     hone_recipe *recipe)
{
    int table = hn_table_operand(hn_operator_user(problem));
    const hone_tensor *x = hone_operand(problem, X), *y = hone_operand(problem, Y),
                      *indexed = hone_operand(problem, table);
    hone_tensor views[3];
    view_lists(problem, table, views);
    int32_t vector = vector_of(problem);
    int64_t columns = column_count(problem);
    int64_t parts = hone_ceil_div(columns / vector, knobs[PER_ITEM]);
    int64_t items = hone_element_count(views) * parts;

    hn_define_pair(recipe, x, y, vector, is_wide(hn_operator_user(problem), problem));
    hone_define(recipe, "ROWS_TYPE", views[2].dtype);
    hone_define(recipe, "SCATTERS", table == Y);
    if (hn_gather_format(problem))
        hn_define_format(recipe, hn_gather_format(problem), ACCESS_STRIDED);
    hone_launch_1d(recipe, "move_rows", items,
                   hn_fit_group(hone_recipe_device(recipe), knobs[GROUP]));
    for (int operand = X; operand <= Y; operand++)
        hone_arg_tensor(recipe, hone_operand(problem, operand));
    hone_arg_long(recipe, items);
    hn_arg_divisor(recipe, parts);
    hone_arg_long(recipe, columns);
    hone_arg_long(recipe, x->strides[x->rank - 1]);
    hone_arg_long(recipe, y->strides[y->rank - 1]);
    hone_arg_long(recipe, indexed->shape[indexed->rank - 2]);
    hone_arg_long(recipe, indexed->strides[indexed->rank - 2]);
    hn_arg_walk(recipe, views, 3, views->rank);
    return true;
}

static bool suggest(void *user, const hone_problem *problem, const hone_device_info *device,
                    int32_t rank, int32_t *knobs)
{
    if (device->kind == HONE_DEVICE_CPU) {
        knobs[PER_ITEM] = WHOLE_ROW;
        knobs[GROUP] = 8;
    }
    return rank == 0;
}

static const hone_variant by_rows = {
    .size = sizeof(hone_variant),
    .name = "rows",
    .source = hn_cl_ops_gather_rows,
    .knobs = rows_knobs,
    .describe = describe,
    .suggest = suggest,
};
static const hone_variant *const variants[] = {&by_rows, NULL};

#define INDEXING(op, table, attributes)                                                            \
    hone_status hone_##op(hone_runtime *runtime, const hone_tensor *x, const hone_tensor *rows,    \
                          const hone_tensor *y, HN_QUEUE_PARAMETERS)                               \
    {                                                                                              \
        const hone_tensor *tensors[] = {x, rows, y};                                               \
        return HN_RUN(#op, tensors, NULL, 0);                                                      \
    }                                                                                              \
    const hone_operator hn_op_##op = {.size = sizeof(hone_operator),                               \
                                      .name = #op,                                                 \
                                      .operands = op##_operands,                                   \
                                      .attrs = (attributes),                                       \
                                      .variants = variants,                                        \
                                      .check = check_##op,                                         \
                                      .reference = hn_##op##_reference,                            \
                                      .bucket = bucket,                                            \
                                      .work = count_work,                                          \
                                      .generate = hn_gather_generate,                              \
                                      .example = hn_gather_example,                                \
                                      .user = (void *)&(const int){table}}

INDEXING(gather, X, gather_attrs);
INDEXING(scatter, Y, NULL);

hone_status hone_quantized_gather(hone_runtime *runtime, const hone_tensor *x, hone_format format,
                                  const hone_tensor *rows, const hone_tensor *y,
                                  HN_QUEUE_PARAMETERS)
{
    const hone_tensor *tensors[] = {x, rows, y};
    hone_attr attr;
    HN_TRY(hn_format_attr("gather", format, &attr));
    return HN_RUN("gather", tensors, &attr, 1);
}
