#include "support/variants.h"

enum { BLOCK = 4 };

static hone_tensor heads_first(hone_dtype dtype, int64_t rows, int64_t depth)
{
    return hone_dense(NULL, dtype, SHAPE(2, 3, rows, depth));
}

static hone_tensor rows_first(hone_dtype dtype, int64_t rows, int64_t depth)
{
    hone_tensor stored = hone_dense(NULL, dtype, SHAPE(2, rows, 3, depth));
    return hone_transpose(&stored, 1, 2);
}

static void check_combine(const hone_tensor *coarse, const hone_tensor *sparse,
                          const hone_tensor *gate, const hone_tensor *y)
{
    check_every_variant(&(variant_test){.op = "vsa_combine",
                                        .operands = {coarse, sparse, gate, y},
                                        .attrs = {hone_int("block", BLOCK)}});
}

static const double coarse_values[] = {10, 20};
static const double sparse_values[] = {1, 2, 3, 4};
static const double gate_values[] = {0, 1, 2, -1};

START_TEST(each_row_gets_its_blocks_coarse_row_times_the_gate)
{
    hone_tensor coarse = hone_dense(NULL, HONE_F32, SHAPE(1, 1, 2, 1));
    hone_tensor sparse = hone_dense(NULL, HONE_F32, SHAPE(1, 1, 4, 1));
    hone_tensor gate = sparse;
    check_every_variant(&(variant_test){.op = "vsa_combine",
                                        .operands = {&coarse, &sparse, &gate},
                                        .attrs = {hone_int("block", 2)},
                                        .inputs = {coarse_values, sparse_values, gate_values},
                                        .expected = (double[]){1, 12, 43, -16}});
}
END_TEST

START_TEST(a_gate_in_the_other_layout_is_read_in_place_or_not)
{
    hone_tensor coarse = heads_first(HONE_BF16, 5, 24);
    hone_tensor sparse = heads_first(HONE_BF16, 5 * BLOCK, 24);
    hone_tensor gate = rows_first(HONE_BF16, 5 * BLOCK, 24);
    check_combine(&coarse, &sparse, &gate, &sparse);
    check_combine(&coarse, &sparse, &gate, NULL);
}
END_TEST

START_TEST(rows_first_without_a_gate_is_right)
{
    hone_tensor coarse = rows_first(HONE_F16, 3, 13);
    hone_tensor sparse = rows_first(HONE_F16, 3 * BLOCK, 13);
    check_combine(&coarse, &sparse, NULL, &sparse);
}
END_TEST

START_TEST(a_transposed_gate_is_right)
{
    hone_tensor coarse = hone_dense(NULL, HONE_BF16, SHAPE(1, 2, 2, 40));
    hone_tensor sparse = hone_dense(NULL, HONE_BF16, SHAPE(1, 2, 48, 40));
    hone_tensor stored = hone_dense(NULL, HONE_BF16, SHAPE(1, 2, 40, 48));
    hone_tensor gate = hone_transpose(&stored, 2, 3);
    variant_test test = {.op = "vsa_combine",
                         .operands = {&coarse, &sparse, &gate},
                         .attrs = {hone_int("block", 24)},
                         .only_variant = "squares"};
    check_every_variant(&test);
    test.only_variant = "shared";
    check_every_variant(&test);
}
END_TEST

START_TEST(the_typed_call_updates_in_place_once_and_without_scratch)
{
    hone_runtime *runtime = test_runtime(HONE_MODE_CACHED, NULL);
    cl_command_queue queue = test_opencl()->queue;
    hone_tensor coarse = test_upload(hone_dense(NULL, HONE_F32, SHAPE(1, 1, 2, 1)), coarse_values);
    hone_tensor y = test_upload(hone_dense(NULL, HONE_F32, SHAPE(1, 1, 4, 1)), sparse_values);
    hone_tensor half = coarse;
    half.dtype = HONE_F16;

    assert_fails(hone_vsa_combine(runtime, &coarse, &y, NULL, 3, &y, queue, 0, NULL, NULL),
                 HONE_ERROR_ARGUMENT, "block is 3");
    assert_fails(hone_vsa_combine(runtime, &coarse, &y, NULL, 0, &y, queue, 0, NULL, NULL),
                 HONE_ERROR_ARGUMENT, "block is 0");
    assert_fails(hone_vsa_combine(runtime, &coarse, &y, NULL, 4, &y, queue, 0, NULL, NULL),
                 HONE_ERROR_ARGUMENT, "coarse is [1, 1, 2, 1]");
    assert_fails(hone_vsa_combine(runtime, &half, &y, NULL, 2, &y, queue, 0, NULL, NULL),
                 HONE_ERROR_ARGUMENT, "coarse is f16");
    assert_fails(hone_vsa_combine(runtime, &coarse, &y, &coarse, 2, &y, queue, 0, NULL, NULL),
                 HONE_ERROR_ARGUMENT, "gate is [1, 1, 2, 1]");
    assert_ok(hone_vsa_combine(runtime, &coarse, &y, NULL, 2, &y, queue, 0, NULL, NULL));

    double values[4];
    test_download(&y, values);
    const double expected[] = {11, 12, 23, 24};
    for (int at = 0; at < COUNT_OF(expected); at++)
        ck_assert_double_eq(values[at], expected[at]);
    ck_assert_uint_eq(hone_count(runtime, HONE_COUNT_PEAK_SCRATCH_BYTES), 0);
    test_release(&coarse);
    test_release(&y);
    hone_destroy(runtime);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("vsa_combine");
    TCase *tests = test_case(suite, "vsa_combine");
    tcase_add_test(tests, each_row_gets_its_blocks_coarse_row_times_the_gate);
    tcase_add_test(tests, a_gate_in_the_other_layout_is_read_in_place_or_not);
    tcase_add_test(tests, rows_first_without_a_gate_is_right);
    tcase_add_test(tests, a_transposed_gate_is_right);
    tcase_add_test(tests, the_typed_call_updates_in_place_once_and_without_scratch);
    return suite;
}
