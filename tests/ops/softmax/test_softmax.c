/* Each kernel costs a build, so quick runs take the first entries of a table, and full runs all. */
#include "support/variants.h"

#include <math.h>

enum { X, Y, ROW = 1000 };

static variant_test along(const char *op, const hone_tensor *x, int axis)
{
    return (variant_test){.op = op, .operands = {x}, .attrs = {hone_int("axis", axis)}};
}

START_TEST(infinities_and_extremes_give_pytorchs_results)
{
    static const double inputs[] = {-INFINITY, -INFINITY, -30000, -30000,   0, -200, -INFINITY,
                                    5,         3e38,      3e38,   INFINITY, 1, NAN,  1};
    static const double expected[2][COUNT_OF(inputs)] = {
        {NAN, NAN, 0.5, 0.5, 1, 0, 0, 1, 0.5, 0.5, NAN, NAN, NAN, NAN},
        {NAN, NAN, -M_LN2, -M_LN2, 0, -200, -INFINITY, 0, -M_LN2, -M_LN2, NAN, NAN, NAN, NAN}};
    hone_tensor x = hone_dense(NULL, HONE_F32, SHAPE(COUNT_OF(inputs) / 2, 2));
    variant_test test = along(_i ? "log_softmax" : "softmax", &x, -1);
    test.inputs[X] = inputs;
    test.expected = expected[_i];
    test.tolerance = 2e-7;
    check_every_variant(&test);
}
END_TEST

/* Lines 0 to 3 are: masked but for the last element, masked whole, with one NaN, and ascending. */
static void fill_hard_lines(const hone_problem *problem, hone_data *data)
{
    int axis = (int)hone_attr_int(problem, 0);
    int64_t length = hone_operand(problem, X)->shape[axis];
    for (int64_t at = 0; at < length; at++) {
        double values[] = {at == length - 1 ? -9000 : -INFINITY, -INFINITY,
                           at == length / 2 ? NAN : -INFINITY, (double)at / 512};
        for (int line = 0; line < COUNT_OF(values); line++)
            hone_write(data, X, (int64_t[]){axis ? line : at, axis ? at : line}, values[line]);
    }
}

typedef struct line_case {
    const char *op;
    hone_dtype dtype;
    int axis;
    int64_t shape[2];
} line_case;

static const line_case line_cases[] = {
    {"softmax", HONE_F32, 1, {5, ROW + 1}},    {"log_softmax", HONE_F16, 0, {90, 70}},
    {"softmax", HONE_BF16, 1, {5, 100003}},    {"log_softmax", HONE_F32, 1, {6, 23258}},
    {"softmax", HONE_F32, 0, {40001, 12}},     {"softmax", HONE_F16, 1, {301, 131}},
    {"log_softmax", HONE_BF16, 1, {301, 24}},  {"softmax", HONE_F32, 0, {3, 4100}},
    {"log_softmax", HONE_F32, 0, {700, 1026}}, {"softmax", HONE_BF16, 0, {33, 1032}},
    {"softmax", HONE_F32, 1, {2000, 1}},       {"log_softmax", HONE_F32, 1, {2001, 10}},
    {"softmax", HONE_F16, 0, {1001, 5}},
};

START_TEST(masked_stretches_of_a_line_add_nothing)
{
    const line_case *one = &line_cases[_i];
    hone_tensor x = hone_dense(NULL, one->dtype, 2, one->shape);
    variant_test test = along(one->op, &x, one->axis);
    test.fill = fill_hard_lines;
    check_every_variant(&test);
}
END_TEST

START_TEST(it_runs_in_place)
{
    const line_case *one = &line_cases[_i];
    hone_tensor x = hone_dense(NULL, one->dtype, 2, one->shape);
    variant_test test = along(one->op, &x, one->axis);
    test.operands[Y] = &x;
    check_every_variant(&test);
}
END_TEST

START_TEST(a_line_may_be_partly_kept_in_local_memory)
{
    hone_tensor x = hone_dense(NULL, HONE_BF16, SHAPE(5, 50001));
    variant_test test = along("softmax", &x, 1);
    test.operands[Y] = &x;
    test.only_variant = "online";
    test.knobs = "GROUP=128,HOLD=4,STREAM=0,TEAM=128,KEEP=32,FILL=0";
    check_every_variant(&test);
}
END_TEST

START_TEST(rows_may_start_and_end_anywhere)
{
    static const int64_t lengths[] = {769, 1021, 1023, 1024, 1, 126, 128, 129, 1025};
    for (int i = 0; i < (test_is_full() ? COUNT_OF(lengths) : 4); i++) {
        int64_t stride = lengths[i] + 1 + lengths[i] % 2;
        hone_tensor x =
            hone_strided(NULL, HONE_F32, SHAPE(5, lengths[i]), (int64_t[]){stride, 1}, i % 4);
        hone_tensor y = x;
        y.offset += 4;
        variant_test test = along("softmax", &x, 1);
        test.operands[Y] = &y;
        check_every_variant(&test);
    }
}
END_TEST

START_TEST(x_and_y_may_have_different_layouts)
{
    static const int64_t strides[][3] = {
        {1, 1200, 6}, {0, 200, 1}, {800, 0, 1}, {1602, 400, 2}, {INT64_C(1) << 29, 200, 1}};
    hone_tensor x = hone_strided(NULL, HONE_F16, SHAPE(6, 4, 200), strides[_i], 0);
    for (int axis = 0; axis < 3; axis += 2) {
        variant_test test = along("softmax", &x, axis);
        check_every_variant(&test);
    }
}
END_TEST

START_TEST(typed_calls_run_their_operators)
{
    cl_command_queue queue = test_opencl()->queue;
    hone_runtime *runtime = test_runtime(HONE_MODE_CACHED, NULL);
    hone_tensor x = test_upload(hone_dense(NULL, HONE_F32, SHAPE(1, 2)), (double[]){0, log(3)});
    double results[2];

    assert_ok(hone_softmax(runtime, &x, HONE_AXIS(-1), &x, queue, 0, NULL, NULL));
    test_download(&x, results);
    ck_assert_double_eq_tol(results[1], 0.75, 1e-6);
    assert_ok(hone_log_softmax(runtime, &x, HONE_AXIS(1), &x, queue, 0, NULL, NULL));
    test_download(&x, results);
    ck_assert_double_eq_tol(results[1], -log1p(exp(-0.5)), 1e-6);

    hone_tensor empty = hone_slice(&x, 1, 0, 0);
    assert_ok(hone_softmax(runtime, &empty, HONE_AXIS(1), &empty, queue, 0, NULL, NULL));
    assert_fails(hone_softmax(runtime, &x, HONE_AXIS(2), &x, queue, 0, NULL, NULL),
                 HONE_ERROR_ARGUMENT, "axis is 2 and x is [1, 2]; an axis must be from -2 to 1");
    assert_fails(hone_softmax(runtime, &x, HONE_AXIS(0) | HONE_AXIS(1), &x, queue, 0, NULL, NULL),
                 HONE_ERROR_ARGUMENT, "axis");
    test_release(&x);
    hone_destroy(runtime);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("softmax");
    int line_count = test_is_full() ? COUNT_OF(line_cases) : 2;
    TCase *values = test_case(suite, "values");
    tcase_add_loop_test(values, infinities_and_extremes_give_pytorchs_results, 0, 2);
    tcase_add_loop_test(values, masked_stretches_of_a_line_add_nothing, 0, line_count);

    TCase *views = test_case(suite, "views");
    tcase_add_loop_test(views, it_runs_in_place, 0, line_count);
    tcase_add_test(views, a_line_may_be_partly_kept_in_local_memory);
    tcase_add_test(views, rows_may_start_and_end_anywhere);
    if (test_is_full())
        tcase_add_loop_test(views, x_and_y_may_have_different_layouts, 0, 5);

    TCase *calls = test_case(suite, "calls");
    tcase_add_test(calls, typed_calls_run_their_operators);
    return suite;
}
