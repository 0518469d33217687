/* Each kernel costs a build, so quick runs take the first entries of a table, and full runs all. */
#include "support/variants.h"

#include "problem/key.h"
#include "problem/recipe.h"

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

/* Adds the value to a set, and returns the set's new size. */
static int add_to_set(uint64_t *set, int count, uint64_t value)
{
    for (int i = 0; i < count; i++) {
        if (set[i] == value)
            return count;
    }
    set[count] = value;
    return count + 1;
}

START_TEST(lengths_up_to_4096_make_few_keys_and_no_more_builds)
{
    enum { LONGEST = 4096, MOST_KEYS = 64 };
    static const hone_dtype types[] = {HONE_F32, HONE_F16};
    static const hone_device_info gpu = {.kind = HONE_DEVICE_GPU,
                                         .compute_units = 100,
                                         .max_group = 1024,
                                         .max_items = {1024, 1024, 64},
                                         .nvidia_sm = 80,
                                         .local_bytes = 49152,
                                         .declared_local_bytes = 49152,
                                         .memory_bytes = 1 << 30,
                                         .max_buffer_bytes = 1 << 30};
    static uint64_t keys[LONGEST];
    static uint64_t builds[LONGEST];
    static hone_recipe recipe;
    int key_count = 0;
    int build_count = 0;
    hn_registry *registry;
    assert_ok(hn_registry_create(hn_builtin_operators, &registry));

    for (int64_t length = 1; length <= LONGEST; length++) {
        int64_t shapes[][2] = {{64, length}, {length, 64}};
        hone_tensor x = hone_dense(NULL, types[_i % 2], 2, shapes[_i / 2]);
        const hone_tensor *operands[] = {&x, NULL};
        hone_attr axis = hone_int("axis", 1 - _i / 2);
        hone_call call = hone_make_call("softmax", operands, 2, &axis, 1);
        hone_problem problem;
        hn_candidate candidate;
        assert_ok(hn_problem_infer(&problem, hn_registry_find(registry, "softmax"), &call));
        ck_assert(hn_default_candidate(&problem, &gpu, &candidate, &recipe));
        ck_assert_msg(!(candidate.variant->def.flags & HONE_VARIANT_BASELINE),
                      "only a baseline takes length %d", (int)length);
        key_count = add_to_set(keys, key_count, hn_bucket_hash(&problem));
        build_count = add_to_set(builds, build_count, hn_build_hash(&recipe));
    }
    ck_assert_int_le(key_count, MOST_KEYS);
    ck_assert_int_le(build_count, key_count);
    hn_registry_destroy(registry);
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
    tcase_add_loop_test(calls, lengths_up_to_4096_make_few_keys_and_no_more_builds, 0, 4);
    return suite;
}
