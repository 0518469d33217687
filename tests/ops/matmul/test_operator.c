/* matmul through the public calls: its checks, its keys and its error bound. */
#include "products.h"
#include "verify/harness.h"

#include <math.h>

static hone_status plan_product(hone_runtime *runtime, const hone_tensor *const *operands,
                                hone_plan **plan)
{
    hone_call call = hone_make_call("matmul", operands, 4, NULL, 0);
    return hone_plan_create(runtime, &call, NULL, plan);
}

static void assert_rejected(hone_tensor a, hone_tensor b, const hone_tensor *c, hone_tensor y,
                            const char *message)
{
    hone_runtime *runtime = test_runtime(HONE_MODE_CACHED, NULL);
    hone_plan *plan = NULL;
    assert_fails(plan_product(runtime, (const hone_tensor *[]){&a, &b, c, &y}, &plan),
                 HONE_ERROR_ARGUMENT, message);
    hone_destroy(runtime);
}

#define FLOATS(...) hone_dense(NULL, HONE_F32, SHAPE(__VA_ARGS__))

START_TEST(bad_operands_are_named_with_the_rule)
{
    hone_tensor square = FLOATS(4, 4);
    hone_tensor three = FLOATS(3);
    hone_tensor batched = FLOATS(1, 4, 4);
    assert_rejected(FLOATS(64, 128), FLOATS(96, 32), NULL, FLOATS(64, 32),
                    "matmul: a is [64, 128] and b is [96, 32]; a's last extent must equal b's "
                    "second to last");
    assert_rejected(FLOATS(2, 4, 4), FLOATS(3, 4, 4), NULL, FLOATS(3, 4, 4), "batch extents");
    assert_rejected(square, FLOATS(4), NULL, FLOATS(4), "b is [4]; it must have at least two axes");
    assert_rejected(square, square, &three, square, "c is [3] and the result is [4, 4]");
    assert_rejected(square, square, &batched, square, "c must broadcast");
    assert_rejected(square, square, NULL, FLOATS(4, 5), "y is");
    assert_rejected(FLOATS(1LL << 40, 1), FLOATS(1, 1LL << 40), NULL, FLOATS(1LL << 40, 1LL << 40),
                    "y");
}
END_TEST

START_TEST(y_may_not_be_a)
{
    const double values[] = {1, 2, 3, 4};
    hone_runtime *runtime = test_runtime(HONE_MODE_CACHED, NULL);
    hone_tensor a = test_upload(FLOATS(2, 2), values);
    hone_tensor b = test_upload(FLOATS(2, 2), values);
    assert_fails(hone_matmul(runtime, &a, &b, &a, test_opencl()->queue, 0, NULL, NULL),
                 HONE_ERROR_ARGUMENT, "y is the same view as a");
    double after[4];
    test_download(&a, after);
    for (int i = 0; i < COUNT_OF(values); i++)
        ck_assert_double_eq(after[i], values[i]);
    test_release(&a);
    test_release(&b);
    hone_destroy(runtime);
}
END_TEST

START_TEST(tuning_does_not_repeat_an_update_in_place)
{
    enum { M = 20, K = 8 };
    double values[M * M];
    for (int i = 0; i < M * M; i++)
        values[i] = 1;
    hone_runtime *runtime = test_runtime(HONE_MODE_TUNE, NULL);
    hone_tensor a = test_upload(FLOATS(M, K), values);
    hone_tensor b = test_upload(FLOATS(K, M), values);
    hone_tensor y = test_upload(FLOATS(M, M), values);
    assert_ok(hone_addmm(runtime, 1, &a, &b, 1, &y, &y, test_opencl()->queue, 0, NULL, NULL));
    ck_assert_uint_gt(hone_count(runtime, HONE_COUNT_TRIALS), 0);
    test_download(&y, values);
    for (int i = 0; i < M * M; i++)
        ck_assert_double_eq(values[i], K + 1);
    test_release(&a);
    test_release(&b);
    test_release(&y);
    hone_destroy(runtime);
}
END_TEST

START_TEST(no_rows_is_a_success_that_tunes_nothing)
{
    hone_runtime *runtime = test_runtime(HONE_MODE_TUNE, NULL);
    hone_tensor a = FLOATS(0, 4);
    hone_tensor b = test_upload(FLOATS(4, 4), NULL);
    hone_tensor y = FLOATS(0, 4);
    assert_ok(hone_matmul(runtime, &a, &b, &y, test_opencl()->queue, 0, NULL, NULL));
    ck_assert_uint_eq(hone_count(runtime, HONE_COUNT_TRIALS), 0);
    test_release(&b);
    hone_destroy(runtime);
}
END_TEST

/* Strict mode names the key, and builds nothing. */
static void assert_key_has(hone_tensor a, hone_tensor b, hone_tensor y, const char *part)
{
    hone_runtime *runtime = test_runtime(HONE_MODE_STRICT, NULL);
    hone_plan *plan = NULL;
    assert_fails(plan_product(runtime, (const hone_tensor *[]){&a, &b, NULL, &y}, &plan),
                 HONE_ERROR_NOT_TUNED, part);
    hone_destroy(runtime);
}

START_TEST(equal_work_shares_a_key)
{
    const char *key = "batch=1 m=64 n=32 k=16 a=rows b=rows c=none y=rows";
    assert_key_has(FLOATS(64, 16), FLOATS(16, 32), FLOATS(64, 32), key);
    assert_key_has(FLOATS(2, 4, 8, 16), FLOATS(16, 32), FLOATS(2, 4, 8, 32), key);
    assert_key_has(FLOATS(64, 1, 16), FLOATS(1, 16, 32), FLOATS(64, 1, 32), key);

    hone_tensor a = FLOATS(64, 16);
    hone_tensor b = FLOATS(16, 32);
    hone_tensor y = FLOATS(64, 32);
    assert_key_has(hone_transpose(&b, 0, 1), hone_transpose(&a, 0, 1), hone_transpose(&y, 0, 1),
                   key);
}
END_TEST

START_TEST(the_key_tells_layouts_and_alignments_apart)
{
    hone_tensor square = FLOATS(128, 128);
    hone_tensor wide = FLOATS(128, 132);
    hone_tensor narrow = hone_slice(&square, 0, 0, 126);
    assert_key_has(square, hone_transpose(&square, 0, 1), square, "a=rows b=columns ");
    assert_key_has(hone_slice(&wide, 1, 1, 128), square, square, "a=rows-unaligned b=rows ");
    assert_key_has(hone_slice(&wide, 1, 0, 126), narrow, square, "a=rows-ragged b=rows ");
    assert_key_has(hone_strided(NULL, HONE_F32, SHAPE(128, 128), (int64_t[]){256, 2}, 0), square,
                   square, "a=strided b=rows ");
}
END_TEST

enum { SIDE = 8 };
typedef enum flaw { NO_FLAW, DROPS_LAST_TERM, ROUNDS_TO_TF32 } flaw;

static float as_input(flaw kind, double value)
{
    int exponent = 0;
    double fraction = frexp(value, &exponent);
    return (float)(kind == ROUNDS_TO_TF32 ? ldexp(rint(ldexp(fraction, 11)), exponent - 11)
                                          : value);
}

/* One running f32 sum for each output: the least accurate order that a variant may use. */
static void multiply_on_host(const hone_data *data, flaw kind, int64_t k, float *y)
{
    for (int64_t i = 0; i < SIDE * SIDE; i++) {
        y[i] = 0;
        for (int64_t term = 0; term < k - (kind == DROPS_LAST_TERM); term++)
            y[i] += as_input(kind, hone_read(data, A, (int64_t[]){i / SIDE, term})) *
                    as_input(kind, hone_read(data, B, (int64_t[]){term, i % SIDE}));
    }
}

static bool passes_the_check(hn_harness *harness, cl_command_queue queue, const float *values)
{
    const hone_tensor *y = hn_harness_call(harness)->operands[Y];
    assert_ok(hn_harness_reset(harness));
    ck_assert_int_eq(clEnqueueWriteBuffer(queue, y->buffer, CL_TRUE,
                                          (size_t)y->offset * sizeof(float),
                                          sizeof(float) * SIDE * SIDE, values, 0, NULL, NULL),
                     CL_SUCCESS);
    hn_verdict verdict;
    assert_ok(hn_harness_verify(harness, &verdict));
    return verdict.passed;
}

START_TEST(the_bound_passes_f32_and_fails_tf32_or_a_dropped_term)
{
    static const int64_t depths[] = {8, 512, 32768};
    int64_t k = depths[_i];
    hone_tensor tensors[] = {FLOATS(SIDE, k), FLOATS(k, SIDE), FLOATS(SIDE, SIDE)};
    const hone_tensor *operands[] = {&tensors[0], &tensors[1], NULL, &tensors[2]};
    hone_call call = hone_make_call("matmul", operands, 4, NULL, 0);
    hn_registry *registry = NULL;
    hone_problem problem;
    hone_data *data = NULL;
    hn_device *device = NULL;
    hn_stopwatch *stopwatch = NULL;
    hn_harness *harness = NULL;
    assert_ok(hn_registry_create(hn_builtin_operators, &registry));
    assert_ok(hn_problem_init(&problem, hn_registry_find(registry, "matmul"), &call, NULL));
    assert_ok(hn_data_create(&problem, 1, &data));
    assert_ok(hn_device_open(test_opencl()->context, test_opencl()->device, &device));
    assert_ok(hn_stopwatch_create(device, &stopwatch));
    assert_ok(hn_harness_create(device, stopwatch, data, NULL, &harness));

    for (flaw kind = NO_FLAW; kind <= ROUNDS_TO_TF32; kind++) {
        float y[SIDE * SIDE];
        multiply_on_host(data, kind, k, y);
        ck_assert_int_eq(passes_the_check(harness, hn_stopwatch_queue(stopwatch), y),
                         kind == NO_FLAW);
    }
    hn_harness_destroy(harness);
    hn_stopwatch_destroy(stopwatch);
    hn_device_close(device);
    hn_data_destroy(data);
    hn_registry_destroy(registry);
}
END_TEST

void add_operator_tests(Suite *suite)
{
    TCase *calls = test_case(suite, "operator");
    tcase_add_test(calls, bad_operands_are_named_with_the_rule);
    tcase_add_test(calls, y_may_not_be_a);
    tcase_add_test(calls, tuning_does_not_repeat_an_update_in_place);
    tcase_add_test(calls, no_rows_is_a_success_that_tunes_nothing);
    tcase_add_test(calls, equal_work_shares_a_key);
    tcase_add_test(calls, the_key_tells_layouts_and_alignments_apart);
    tcase_add_loop_test(calls, the_bound_passes_f32_and_fails_tf32_or_a_dropped_term, 0, 3);
}
