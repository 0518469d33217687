#include "ops/common/index.h"
#include "support/personas.h"
#include "support/variants.h"

#include <math.h>

static hone_tensor dense(hone_dtype dtype, int32_t rank, const int64_t *shape)
{
    return hone_dense(NULL, dtype, rank, shape);
}

static hone_tensor matrix(int64_t rows, int64_t columns, int64_t row_stride, int64_t column_stride,
                          int64_t offset)
{
    return hone_strided(NULL, HONE_F32, SHAPE(rows, columns),
                        (int64_t[]){row_stride, column_stride}, offset);
}

static int check_add(const hone_tensor *a, const hone_tensor *b, const hone_tensor *y)
{
    return check_every_variant(&(variant_test){.op = "add", .operands = {a, b, y}});
}

START_TEST(both_inputs_broadcast)
{
    hone_tensor column = dense(HONE_BF16, SHAPE(2, 1));
    hone_tensor row = dense(HONE_BF16, SHAPE(3));
    check_every_variant(&(variant_test){.op = "add",
                                        .operands = {&column, &row},
                                        .inputs = {(double[]){10, 20}, (double[]){1, 2, 3}},
                                        .expected = (double[]){11, 12, 13, 21, 22, 23}});
}
END_TEST

START_TEST(infinities_and_nan_pass_through_and_sums_overflow)
{
    hone_tensor a = dense(HONE_BF16, SHAPE(4));
    hone_tensor b = a;
    check_every_variant(&(variant_test){
        .op = "add",
        .operands = {&a, &b},
        .inputs = {(double[]){INFINITY, INFINITY, NAN, 3e38}, (double[]){1, -INFINITY, 1, 3e38}},
        .expected = (double[]){INFINITY, NAN, NAN, INFINITY}});
}
END_TEST

START_TEST(every_length_is_right_in_place_or_not)
{
    static const int64_t lengths[] = {1, 7, 8, 9, 2047, 2048, 2049, 70001};
    for (int at = 0; at < COUNT_OF(lengths); at++) {
        hone_tensor a = dense(HONE_F16, SHAPE(lengths[at]));
        hone_tensor b = a;
        check_add(&a, &b, NULL);
        check_add(&a, &b, &a);
        check_add(&a, &b, &b);
    }
}
END_TEST

START_TEST(a_transposed_input_is_right_around_the_tile_size)
{
    static const int64_t shapes[][2] = {{8, 8}, {31, 64}, {33, 36}, {64, 68}, {131, 260}};
    const bool on_gpu = test_persona(0)->device.info.kind == HONE_DEVICE_GPU;
    for (int at = 0; at < COUNT_OF(shapes); at++) {
        int64_t rows = shapes[at][0];
        int64_t columns = shapes[at][1];
        hone_tensor a = matrix(rows, columns, columns, 1, 0);
        hone_tensor b = matrix(rows, columns, 1, 132, 4);
        hone_tensor y = matrix(rows, columns, columns + 4, 1, 8);
        ck_assert_int_ge(check_add(&a, &b, &y), on_gpu ? 2 : 4);
        check_add(&a, &b, &a);
    }
}
END_TEST

START_TEST(offsets_and_odd_row_strides_are_right)
{
    for (int64_t offset = 0; offset < (test_is_full() ? 4 : 1); offset++) {
        hone_tensor a = matrix(5, 126, 131, 1, offset);
        hone_tensor b = matrix(5, 126, 128, 1, 3 - offset);
        hone_tensor y = matrix(5, 126, 127 + offset, 1, offset);
        check_add(&a, &b, &y);
    }
}
END_TEST

START_TEST(the_typed_call_adds_scalars_and_updates_in_place_once_while_tuning)
{
    hone_runtime *runtime = test_runtime(HONE_MODE_TUNE, NULL);
    cl_command_queue queue = test_opencl()->queue;
    hone_tensor a = test_upload(dense(HONE_F16, 0, NULL), (double[]){2});
    hone_tensor b = test_upload(dense(HONE_F16, 0, NULL), (double[]){3});
    double sum = 0;
    assert_ok(hone_add(runtime, &a, &b, &a, queue, 0, NULL, NULL));
    test_download(&a, &sum);
    ck_assert_double_eq(sum, 5);

    hone_tensor empty = dense(HONE_F16, SHAPE(0, 3));
    assert_ok(hone_add(runtime, &empty, &b, &empty, queue, 0, NULL, NULL));
    test_release(&a);
    test_release(&b);
    hone_destroy(runtime);
}
END_TEST

static hone_status plan_add(hone_tensor a, hone_tensor b, hone_tensor y)
{
    hone_runtime *runtime = test_runtime(HONE_MODE_STRICT, NULL);
    hone_call call = hone_make_call("add", (const hone_tensor *[]){&a, &b, &y}, 3, NULL, 0);
    hone_plan *plan = NULL;
    hone_status status = hone_plan_create(runtime, &call, NULL, &plan);
    hone_plan_destroy(plan);
    hone_destroy(runtime);
    return status;
}

START_TEST(mismatched_operands_are_named)
{
    hone_tensor x = dense(HONE_F32, SHAPE(2, 3));
    assert_fails(plan_add(x, dense(HONE_F32, SHAPE(2)), x), HONE_ERROR_ARGUMENT, "b is [2]");
    assert_fails(plan_add(x, dense(HONE_F16, SHAPE(3)), x), HONE_ERROR_ARGUMENT, "b is f16");
    assert_fails(plan_add(x, x, dense(HONE_F32, SHAPE(3))), HONE_ERROR_ARGUMENT, "y is");
}
END_TEST

/* As `divide` in cl/lib/index.cl. */
static uint32_t divide(uint32_t dividend, hn_divisor by)
{
    return ((uint32_t)((uint64_t)dividend * by.multiplier >> 32) + dividend) >> by.shift;
}

START_TEST(a_divisor_is_exact_up_to_the_largest_position)
{
    uint64_t seed = 1;
    for (int trial = 0; trial < 20000; trial++) {
        int64_t power = INT64_C(1) << hone_draw(&seed, 1, 33);
        int64_t value = trial % 2 ? hone_draw(&seed, 1, power) : power + hone_draw(&seed, -1, 1);
        int64_t multiple = INT32_MAX / value * value;
        int64_t dividends[] = {0, multiple - (multiple > 0), multiple, INT32_MAX};
        for (int at = 0; at < COUNT_OF(dividends); at++)
            ck_assert_int_eq(divide(dividends[at], hn_make_divisor(value)), dividends[at] / value);
    }
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("add");
    TCase *tests = test_case(suite, "add");
    tcase_add_test(tests, both_inputs_broadcast);
    tcase_add_test(tests, infinities_and_nan_pass_through_and_sums_overflow);
    tcase_add_test(tests, every_length_is_right_in_place_or_not);
    tcase_add_test(tests, a_transposed_input_is_right_around_the_tile_size);
    tcase_add_test(tests, offsets_and_odd_row_strides_are_right);
    tcase_add_test(tests, the_typed_call_adds_scalars_and_updates_in_place_once_while_tuning);
    tcase_add_test(tests, mismatched_operands_are_named);
    tcase_add_test(tests, a_divisor_is_exact_up_to_the_largest_position);
    return suite;
}
