/* Each kernel costs a build, so quick runs take the first entries of a table, and full runs all. */
#include "support/variants.h"

#include <math.h>
#include <stdlib.h>

enum { X, Y, ALL_AXES = 99, LONG_ROW = 300007 };

static const char *const operators[] = {"sum", "argmax", "mean", "max", "min", "argmin"};

static variant_test reduction(const char *op, const hone_tensor *x, int axis)
{
    variant_test test = {.op = op, .operands = {x}};
    if (axis != ALL_AXES)
        test.attrs[0] = hone_int("axis", axis);
    return test;
}

static double *repeated(double value, int64_t count)
{
    double *values = malloc((size_t)count * sizeof *values);
    ck_assert_ptr_nonnull(values);
    for (int64_t i = 0; i < count; i++)
        values[i] = value;
    return values;
}

static void expect_of_row(const char *op, hone_dtype dtype, const double *row, int64_t length,
                          double expected)
{
    hone_tensor x = hone_dense(NULL, dtype, SHAPE(length));
    variant_test test = reduction(op, &x, ALL_AXES);
    test.inputs[X] = row;
    test.expected = &expected;
    check_every_variant(&test);
}

typedef struct short_case {
    const char *op;
    hone_dtype dtype;
    double row[4];
    double expected;
} short_case;

static const short_case short_cases[] = {
    {"max", HONE_F32, {3, NAN, 1, 5}, NAN},
    {"argmax", HONE_F32, {3, NAN, 1, 5}, 1},
    {"argmin", HONE_F32, {3, NAN, 1, 5}, 1},
    {"argmax", HONE_F32, {3, NAN, INFINITY, NAN}, 1},
    {"argmax", HONE_F32, {-INFINITY, -INFINITY, -INFINITY, -INFINITY}, 0},
    {"argmax", HONE_F32, {-1, -0.0, 0.0, -1}, 1},
    {"argmin", HONE_F32, {INFINITY, INFINITY, INFINITY, INFINITY}, 0},
    {"max", HONE_F32, {-INFINITY, -INFINITY, -INFINITY, -INFINITY}, -INFINITY},
    {"min", HONE_F32, {3, NAN, 1, 5}, NAN},
    {"min", HONE_F16, {3, 4, 7, 5}, 3},
    {"max", HONE_BF16, {-3, -4, -7, -5}, -3},
    {"sum", HONE_F32, {INFINITY, 1, -INFINITY, 1}, NAN},
    {"mean", HONE_F16, {60000, 60000, 60000, 60000}, 60000},
    {"sum", HONE_I32, {INT32_MAX, INT32_MAX, INT32_MAX, 2}, 3.0 * INT32_MAX + 2},
    {"max", HONE_I32, {INT32_MAX - 2, INT32_MAX - 1, 0, INT32_MIN}, INT32_MAX - 1},
    {"min", HONE_I32, {INT32_MIN + 2, INT32_MIN + 1, 0, INT32_MAX}, INT32_MIN + 1},
};

START_TEST(nan_wins_and_limits_are_kept)
{
    const short_case *one = &short_cases[_i];
    expect_of_row(one->op, one->dtype, one->row, COUNT_OF(one->row), one->expected);
}
END_TEST

START_TEST(a_tie_between_groups_goes_to_the_lowest_index)
{
    enum { FIRST = 70001 };
    static const double extremes[] = {7, NAN};
    double *row = repeated(0, LONG_ROW);
    for (int64_t at = FIRST; at < LONG_ROW; at += 1013)
        row[at] = extremes[_i];
    expect_of_row("argmax", HONE_F32, row, LONG_ROW, FIRST);
    free(row);
}
END_TEST

START_TEST(a_tie_down_a_column_goes_to_the_lowest_index)
{
    enum { ROWS = 9001, COLUMNS = 20, SPACING = 401 };
    double *values = repeated(0, ROWS * COLUMNS);
    double expected[COLUMNS];
    for (int column = 0; column < COLUMNS; column++) {
        expected[column] = column * SPACING;
        for (int row = column * SPACING; row < ROWS; row += 3)
            values[row * COLUMNS + column] = column % 2 ? NAN : 1;
    }
    hone_tensor x = hone_dense(NULL, HONE_F32, SHAPE(ROWS, COLUMNS));
    variant_test test = reduction("argmax", &x, 0);
    test.inputs[X] = values;
    test.expected = expected;
    check_every_variant(&test);
    free(values);
}
END_TEST

/* STREAM=1 takes an NVIDIA GPU, real or emulated, whose counters start as poison. */
START_TEST(the_last_group_finishes_a_split)
{
    static const char *const variants[] = {"rows", "columns"};
    static const char *const knobs[] = {"GROUP=64,UNROLL=2,STREAM=1,FILL=2048,TEAM=32",
                                        "GROUP=64,UNROLL=2,STREAM=1,FILL=2048,LANES=4"};
    hone_tensor x = hone_dense(NULL, HONE_F32, SHAPE(_i ? 9001 : 20, _i ? 20 : 9001));
    variant_test test = reduction(operators[_i], &x, 1 - _i);
    test.only_variant = variants[_i];
    test.knobs = knobs[_i];
    check_every_variant(&test);
}
END_TEST

START_TEST(a_flat_index_follows_the_axes_and_not_memory)
{
    hone_tensor stored = hone_dense(NULL, HONE_F32, SHAPE(3, 2));
    hone_tensor x = hone_transpose(&stored, 0, 1);
    variant_test test = reduction("argmax", &x, ALL_AXES);
    test.inputs[X] = (double[]){0, 0, 9, 9, 0, 0};
    test.expected = (double[]){2};
    check_every_variant(&test);
}
END_TEST

START_TEST(an_infinity_survives_a_long_sum)
{
    double *row = repeated(1, LONG_ROW);
    row[5] = INFINITY;
    expect_of_row("sum", HONE_F32, row, LONG_ROW, INFINITY);
    free(row);
}
END_TEST

static void fill_with_tenths(const hone_problem *problem, hone_data *data)
{
    hone_fill_uniform(data, X, 0.1, 0.1);
}

/* A serial f32 sum of these is off by a percent. The reference allows two parts in a million. */
START_TEST(a_long_sum_is_as_accurate_as_a_pairwise_one)
{
    static const hone_dtype types[] = {HONE_F32, HONE_BF16};
    hone_tensor row = hone_dense(NULL, types[_i], SHAPE(1 << 21));
    hone_tensor columns = hone_dense(NULL, types[_i], SHAPE(1 << 17, 20));
    for (int turn = 0; turn < 2; turn++) {
        variant_test test = reduction("sum", turn ? &columns : &row, 0);
        test.fill = fill_with_tenths;
        check_every_variant(&test);
    }
}
END_TEST

START_TEST(rows_may_start_and_end_anywhere)
{
    static const int64_t lengths[] = {33, 127, 128, 129, 1023, 4099, 70001};
    for (int i = 0; i < COUNT_OF(lengths); i++) {
        int64_t stride = lengths[i] + 1 + lengths[i] % 2;
        hone_tensor x =
            hone_strided(NULL, HONE_F32, SHAPE(5, lengths[i]), (int64_t[]){stride, 1}, i % 4);
        variant_test test = reduction(operators[_i], &x, -1);
        check_every_variant(&test);
    }
}
END_TEST

START_TEST(ragged_columns_leave_the_gaps_in_y_alone)
{
    static const int64_t shapes[][3] = {
        {3, 1, 20}, {3, 31, 52}, {1, 33, 132}, {2, 1021, 124}, {2, 5, 4100}};
    for (int i = 0; i < COUNT_OF(shapes); i++) {
        const int64_t *shape = shapes[i];
        hone_dtype dtype = operators[_i][0] == 'a' ? HONE_I64 : HONE_F32;
        hone_tensor x = hone_dense(NULL, HONE_F32, 3, shape);
        hone_tensor y = hone_strided(NULL, dtype, SHAPE(shape[0], 1, shape[2]),
                                     (int64_t[]){2 * shape[2] + 3, 1, 2}, 1);
        variant_test test = reduction(operators[_i], &x, 1);
        test.operands[Y] = &y;
        check_every_variant(&test);
    }
}
END_TEST

typedef struct view_case {
    hone_dtype dtype;
    int64_t shape[4];
    int64_t strides[4];
    int64_t axes[2];
} view_case;

static const view_case view_cases[] = {
    {HONE_F16, {9, 5, 7, 8}, {280, 56, 8, 1}, {0, 3}},
    {HONE_BF16, {40, 3, 300, 50}, {45000, 15000, 50, 1}, {0, 2}},
    {HONE_F16, {4, 3, 28, 28}, {2352, 784, 28, 1}, {2, 3}},
    {HONE_F32, {6, 70, 5, 3}, {1, 90, 18, 6}, {1, -1}},
    {HONE_F32, {6, 70, 5, 3}, {0, 15, 0, 1}, {0, 1}},
    {HONE_I32, {3, 2, 900, 21}, {75600, 37800, 42, 2}, {1, 2}},
    {HONE_I32, {3, 2, 900, 21}, {75600, 37800, 42, 2}, {2, 3}},
    {HONE_F16, {2, 2, 3, 40}, {INT64_C(1) << 31, 120, 40, 1}, {0, 3}},
};

START_TEST(several_axes_of_any_view_are_reduced)
{
    const view_case *one = &view_cases[_i];
    hone_tensor x = hone_strided(NULL, one->dtype, 4, one->shape, one->strides, 0);
    variant_test test = {.op = _i % 2 ? "sum" : "min", .operands = {&x}, .seed = (uint64_t)_i};
    test.attrs[0] = hone_ints("axis", 2, one->axes);
    check_every_variant(&test);
}
END_TEST

START_TEST(the_sum_of_nothing_is_zero_and_its_mean_is_nan)
{
    hone_tensor x = hone_dense(NULL, HONE_F32, SHAPE(2, 0));
    variant_test test = reduction("sum", &x, 1);
    test.expected = (double[]){0, 0};
    check_every_variant(&test);
    test.op = "mean";
    test.expected = (double[]){NAN, NAN};
    check_every_variant(&test);
}
END_TEST

START_TEST(a_scalar_is_its_own_sum)
{
    hone_tensor x = hone_dense(NULL, HONE_F32, 0, NULL);
    variant_test test = reduction("sum", &x, -1);
    test.inputs[X] = (double[]){3};
    test.expected = (double[]){3};
    check_every_variant(&test);
}
END_TEST

typedef hone_status (*typed_call)(hone_runtime *, const hone_tensor *, hone_axes,
                                  const hone_tensor *, cl_command_queue, cl_uint, const cl_event *,
                                  cl_event *);

START_TEST(typed_calls_run_their_operators)
{
    static const struct {
        typed_call call;
        hone_dtype dtype;
        double expected[2];
    } calls[] = {{hone_sum, HONE_F32, {12, 24}},  {hone_mean, HONE_F32, {3, 6}},
                 {hone_max, HONE_F32, {6, 9}},    {hone_min, HONE_F32, {1, 4}},
                 {hone_argmax, HONE_I64, {2, 0}}, {hone_argmin, HONE_I64, {1, 3}}};
    hone_runtime *runtime = test_runtime(HONE_MODE_CACHED, NULL);
    hone_tensor x =
        test_upload(hone_dense(NULL, HONE_F32, SHAPE(2, 4)), (double[]){2, 1, 6, 3, 9, 5, 6, 4});
    for (int i = 0; i < COUNT_OF(calls); i++) {
        hone_tensor y = test_upload(hone_dense(NULL, calls[i].dtype, SHAPE(2, 1)), NULL);
        assert_ok(
            calls[i].call(runtime, &x, HONE_AXIS(-1), &y, test_opencl()->queue, 0, NULL, NULL));
        double results[2];
        test_download(&y, results);
        ck_assert_mem_eq(results, calls[i].expected, sizeof results);
        test_release(&y);
    }
    test_release(&x);
    hone_destroy(runtime);
}
END_TEST

START_TEST(bad_problems_are_explained)
{
    static const struct {
        typed_call call;
        int64_t length;
        hone_axes axes;
        const char *message;
    } mistakes[] = {
        {hone_max, 0, HONE_AXIS(1), "x is [2, 0]; axis 1 is reduced, so it must not be empty"},
        {hone_argmin, 0, HONE_ALL_AXES, "must not be empty"},
        {hone_sum, 4, HONE_AXIS(2), "axis is 2 and x is [2, 4]; an axis must be from -2 to 1"},
        {hone_sum, 4, HONE_AXIS(40), "an axis must be from -2 to 1"},
        {hone_sum, 4, HONE_AXIS(1) | HONE_AXIS(-1), "axis 1 of x twice"},
        {hone_sum, 4, UINT32_MAX, "axis"},
        {hone_argmax, 4, HONE_AXIS(0) | HONE_AXIS(1), "give one, or none"},
        {hone_argmax, 4, HONE_AXIS(1), "i64"},
        {hone_sum, 4, HONE_AXIS(0), "[1, 4]"},
    };
    hone_runtime *runtime = test_runtime(HONE_MODE_CACHED, NULL);
    hone_tensor whole = test_upload(hone_dense(NULL, HONE_F32, SHAPE(2, 4)), NULL);
    hone_tensor y = test_upload(hone_dense(NULL, HONE_F32, SHAPE(2, 1)), (double[]){7, 7});
    for (int i = 0; i < COUNT_OF(mistakes); i++) {
        hone_tensor x = hone_slice(&whole, 1, 0, mistakes[i].length);
        assert_fails(mistakes[i].call(runtime, &x, mistakes[i].axes, &y, test_opencl()->queue, 0,
                                      NULL, NULL),
                     HONE_ERROR_ARGUMENT, mistakes[i].message);
    }
    double kept[2];
    test_download(&y, kept);
    ck_assert(kept[0] == 7 && kept[1] == 7);
    test_release(&whole);
    test_release(&y);
    hone_destroy(runtime);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("reduce");
    TCase *values = test_case(suite, "values");
    tcase_add_loop_test(values, nan_wins_and_limits_are_kept, 0,
                        test_is_full() ? COUNT_OF(short_cases) : 8);
    tcase_add_loop_test(values, a_tie_between_groups_goes_to_the_lowest_index, 0, 2);
    tcase_add_test(values, a_tie_down_a_column_goes_to_the_lowest_index);
    tcase_add_loop_test(values, the_last_group_finishes_a_split, 0, 2);
    tcase_add_test(values, an_infinity_survives_a_long_sum);
    tcase_add_loop_test(values, a_long_sum_is_as_accurate_as_a_pairwise_one, 0,
                        test_is_full() ? 2 : 1);
    tcase_add_test(values, the_sum_of_nothing_is_zero_and_its_mean_is_nan);

    TCase *views = test_case(suite, "views");
    tcase_add_loop_test(views, rows_may_start_and_end_anywhere, 0,
                        test_is_full() ? COUNT_OF(operators) : 2);
    tcase_add_loop_test(views, ragged_columns_leave_the_gaps_in_y_alone, 0,
                        test_is_full() ? COUNT_OF(operators) : 1);
    tcase_add_test(views, a_flat_index_follows_the_axes_and_not_memory);
    if (test_is_full()) {
        tcase_add_test(views, a_scalar_is_its_own_sum);
        tcase_add_loop_test(views, several_axes_of_any_view_are_reduced, 0, COUNT_OF(view_cases));
    }

    TCase *calls = test_case(suite, "calls");
    tcase_add_test(calls, typed_calls_run_their_operators);
    tcase_add_test(calls, bad_problems_are_explained);
    return suite;
}
