/* The edge cases of matmul, on every variant. */
#include "products.h"
#include "support/personas.h"

#include <math.h>

static const storage unaligned = {.dtype = HONE_F32, .shift = 1, .with_c = true};
static const storage aligned = {.dtype = HONE_F32, .b = BY_COLUMNS, .shift = 8};
static const storage halves = {.dtype = HONE_F16, .a = BY_COLUMNS, .shift = 8, .with_c = true};

static void fill_with_ones(const hone_problem *problem, hone_data *data)
{
    for (int operand = A; operand <= C; operand++)
        if (hone_operand(problem, operand))
            hone_fill_uniform(data, operand, 1, 1);
}

static void check_all_equal(product_test *product, double value)
{
    static double expected[40 * 40];
    ck_assert_int_le(hone_element_count(product->test.operands[Y]), COUNT_OF(expected));
    for (int i = 0; i < COUNT_OF(expected); i++)
        expected[i] = value;
    product->test.expected = expected;
    check_every_variant(&product->test);
}

START_TEST(ragged_tiles_are_right_and_leave_gaps_untouched)
{
    static const int64_t extents[][3] = {
        {17, 31, 2}, {31, 33, 15}, {33, 32, 17}, {63, 65, 33}, {129, 127, 31}, {65, 129, 257},
    };
    check_product(unaligned, extents[_i][0], extents[_i][1], extents[_i][2]);
}
END_TEST

START_TEST(whole_vectors_are_right_at_ragged_edges)
{
    check_product(aligned, 17, 36, 4);
    check_product(aligned, 131, 68, 100);
    check_product(halves, 24, 136, 75);
}
END_TEST

START_TEST(few_rows_are_right)
{
    check_product(aligned, 1, 132, 1028);
    check_product(unaligned, 13, 67, 531);
}
END_TEST

START_TEST(extents_of_one_are_right)
{
    check_product(unaligned, _i & 1 ? 1 : 19, _i & 2 ? 1 : 21, _i & 4 ? 1 : 23);
}
END_TEST

START_TEST(y_may_be_c)
{
    product_test product;
    make_product(unaligned, 19, 21, 8, &product);
    product.test.operands[Y] = product.test.operands[C];
    product.test.attrs[0].name = NULL;
    product.test.fill = fill_with_ones;
    check_all_equal(&product, 9);
}
END_TEST

static void fill_c_with_nan(const hone_problem *problem, hone_data *data)
{
    fill_with_ones(problem, data);
    hone_fill_uniform(data, C, NAN, NAN);
}

START_TEST(c_is_not_read_when_beta_is_zero)
{
    product_test product;
    make_product(aligned, _i ? 1 : 20, 24, 8, &product);
    product.test.operands[C] = &product.tensors[C];
    product.test.attrs[1] = hone_real("beta", 0);
    product.test.fill = fill_c_with_nan;
    check_all_equal(&product, 8);
}
END_TEST

static void fill_c_with_twos(const hone_problem *problem, hone_data *data)
{
    hone_fill_uniform(data, C, 2, 2);
}

START_TEST(an_empty_k_leaves_beta_c)
{
    product_test product;
    make_product(unaligned, 3, 5, 0, &product);
    product.test.attrs[1] = hone_real("beta", 0.5);
    product.test.fill = fill_c_with_twos;
    check_all_equal(&product, 1);
}
END_TEST

static void fill_with_infinity_and_nan(const hone_problem *problem, hone_data *data)
{
    hone_write(data, A, (int64_t[]){18, 36}, INFINITY);
    hone_write(data, B, (int64_t[]){0, 20}, NAN);
}

START_TEST(infinity_and_nan_reach_only_their_row_and_column)
{
    product_test product;
    make_product(unaligned, 19, 21, 37, &product);
    product.test.fill = fill_with_infinity_and_nan;
    check_every_variant(&product.test);
}
END_TEST

START_TEST(batches_and_c_broadcast)
{
    /* Axes that fold into m, into n, stay one, and stay four. */
    static const int64_t batches[][2][4] = {
        {{1, 1, 2, 3}, {1, 1, 1, 1}},
        {{1, 1, 1, 1}, {1, 1, 1, 3}},
        {{1, 2, 1, 3}, {1, 2, 1, 3}},
        {{2, 1, 2, 1}, {1, 3, 2, 2}},
    };
    const int64_t *of_a = batches[_i][0];
    const int64_t *of_b = batches[_i][1];
    hone_tensor a = hone_dense(NULL, HONE_F32, SHAPE(of_a[0], of_a[1], of_a[2], of_a[3], 19, 9));
    hone_tensor b = hone_dense(NULL, HONE_F32, SHAPE(of_b[0], of_b[1], of_b[2], of_b[3], 9, 21));
    hone_tensor bias = hone_dense(NULL, HONE_F32, SHAPE(21));
    hone_tensor row_bias = hone_dense(NULL, HONE_F32, SHAPE(19, 1));
    check_every_variant(&(variant_test){.op = "matmul", .operands = {&a, &b, &bias}});
    check_every_variant(&(variant_test){.op = "matmul", .operands = {&a, &b, &row_bias}});
}
END_TEST

START_TEST(halves_are_summed_in_f32)
{
    product_test product;
    make_product(halves, 24, 24, 2200, &product);
    product.test.attrs[0] = hone_real("alpha", 1);
    product.test.attrs[1] = hone_real("beta", 2);
    product.test.fill = fill_with_ones;
    check_all_equal(&product, 2202);
}
END_TEST

/* One running sum would stop at 2^24. */
START_TEST(a_very_long_sum_is_blocked)
{
    static const char *const variants[] = {"plain", "cpu", "skinny"};
    const int64_t k = (1 << 24) + (1 << 16);
    hone_tensor a = hone_strided(NULL, HONE_F32, SHAPE(1, k), (int64_t[]){0, 0}, 0);
    hone_tensor b = hone_transpose(&a, 0, 1);
    check_every_variant(&(variant_test){.op = "matmul",
                                        .operands = {&a, &b},
                                        .fill = fill_with_ones,
                                        .expected = (double[]){(double)k},
                                        .only_variant = variants[_i]});
}
END_TEST

START_TEST(any_split_of_k_is_right)
{
    static const char *const variants[] = {"tiled", "dmma", "skinny"};
    static const char *const splits[] = {"SPLIT=1", "SPLIT=3", "SPLIT=128"};
    product_test product;
    make_product(unaligned, 13, 35, 1301, &product);
    product.test.operands[Y] = product.test.operands[C];
    product.test.only_variant = variants[_i];
    for (int i = 0; i < COUNT_OF(splits); i++) {
        product.test.knobs = splits[i];
        ck_assert_int_ge(check_every_variant(&product.test), 1);
    }
}
END_TEST

START_TEST(clblast_adds_a_broadcast_c_in_batches)
{
    hone_tensor a = hone_dense(NULL, HONE_F32, SHAPE(3, 19, 9));
    hone_tensor stored_b = hone_dense(NULL, HONE_F32, SHAPE(3, 21, 9));
    hone_tensor b = hone_transpose(&stored_b, 1, 2);
    hone_tensor bias = hone_dense(NULL, HONE_F32, SHAPE(21));
    variant_test test = {.op = "matmul",
                         .operands = {&a, &b, &bias},
                         .attrs = {hone_real("alpha", 2), hone_real("beta", -0.5)},
                         .only_variant = "clblast"};
    ck_assert_int_ge(check_every_variant(&test), 1);
}
END_TEST

/* Its batched GEMM ignores offsets and batch strides where large matrices are whole tiles. */
START_TEST(clblast_honours_offsets_at_whole_tiles)
{
    hone_tensor a = hone_dense(NULL, HONE_F32, SHAPE(2, 1024, 1024));
    hone_tensor b = a, y = a;
    hone_call call =
        hone_make_call("matmul", (const hone_tensor *[]){&a, &b, NULL, &y}, 4, NULL, 0);
    const hn_operator *op = hn_registry_find(test_registry(), "matmul");
    hn_candidate candidate = {.variant = hn_find_variant(op, "clblast")};
    hone_problem problem;
    hn_executable executable;
    hn_verdict verdict;
    assert_ok(hn_problem_init(&problem, op, &call, NULL));
    persona_build(test_persona(0), &candidate, &problem, &executable);
    hone_data *data;
    hn_harness *harness;
    assert_ok((_i ? hn_data_create : hn_data_create_unoffset)(&problem, 1, &data));
    assert_ok(hn_harness_create(&test_persona(0)->device, test_persona(0)->stopwatch, data, NULL,
                                &harness));
    assert_ok(hn_harness_check(harness, &executable, &verdict));
    ck_assert_msg(verdict.passed, "%s", verdict.reason);
    hn_harness_destroy(harness);
    hn_data_destroy(data);
}
END_TEST

START_TEST(an_alpha_of_zero_discards_even_nan)
{
    hone_tensor square = hone_dense(NULL, _i ? HONE_F16 : HONE_F32, SHAPE(16, 16));
    hone_tensor a = square, b = square, c = square;
    double nans[256], threes[256];
    for (int i = 0; i < COUNT_OF(nans); i++) {
        nans[i] = NAN;
        threes[i] = 3;
    }
    variant_test test = {.op = "matmul",
                         .operands = {&a, &b, &c},
                         .attrs = {hone_real("alpha", 0)},
                         .inputs = {nans, NULL, threes},
                         .expected = threes};
    ck_assert_int_ge(check_every_variant(&test), 2);
}
END_TEST

START_TEST(any_storage_shape_and_knobs_are_right)
{
    static const hone_dtype types[] = {HONE_F32, HONE_F16, HONE_F32, HONE_BF16};
    uint64_t seed = (uint64_t)_i;
    bool whole_vectors = hone_draw(&seed, 0, 1);
    storage how = {
        .dtype = types[_i % 4], .a = (line_order)(_i % 3), .b = (line_order)(_i / 3 % 3)};
    how.y = (line_order)hone_draw(&seed, BY_ROWS, SCATTERED);
    how.shift = whole_vectors ? 8 : hone_draw(&seed, 0, 3);
    how.with_c = hone_draw(&seed, 0, 1);
    int64_t unit = whole_vectors ? 8 : 1;
    int64_t m = unit * hone_draw(&seed, 1, (_i % 5 < 2 ? 16 : 200) / unit);
    int64_t n = unit * hone_draw(&seed, 1, 200 / unit);
    int64_t k = unit * hone_draw(&seed, 1, 600 / unit);

    product_test product;
    make_product(how, m, n, k, &product);
    product.test.seed = seed;
    check_every_variant(&product.test);
}
END_TEST

void add_variant_tests(Suite *suite)
{
    TCase *edges = test_case(suite, "edges");
    tcase_add_loop_test(edges, ragged_tiles_are_right_and_leave_gaps_untouched, 0,
                        test_is_full() ? 6 : 3);
    tcase_add_test(edges, whole_vectors_are_right_at_ragged_edges);
    tcase_add_test(edges, few_rows_are_right);
    tcase_add_loop_test(edges, extents_of_one_are_right, test_is_full() ? 1 : 7, 8);
    tcase_add_test(edges, y_may_be_c);
    tcase_add_loop_test(edges, c_is_not_read_when_beta_is_zero, 0, test_is_full() ? 2 : 1);
    tcase_add_test(edges, an_empty_k_leaves_beta_c);
    tcase_add_loop_test(edges, an_alpha_of_zero_discards_even_nan, 0, test_is_full() ? 2 : 1);
    tcase_add_test(edges, infinity_and_nan_reach_only_their_row_and_column);
    tcase_add_loop_test(edges, batches_and_c_broadcast, 0, test_is_full() ? 4 : 2);
    tcase_add_test(edges, halves_are_summed_in_f32);
    tcase_add_loop_test(edges, a_very_long_sum_is_blocked, 0, test_is_full() ? 3 : 1);
    tcase_add_loop_test(edges, any_split_of_k_is_right, 0, test_is_full() ? 3 : 1);
    if (!test_is_full())
        return;
    tcase_add_test(test_case(suite, "clblast"), clblast_adds_a_broadcast_c_in_batches);
    tcase_add_loop_test(test_case(suite, "tiles"), clblast_honours_offsets_at_whole_tiles, 0, 2);
    tcase_add_loop_test(test_case(suite, "sweep"), any_storage_shape_and_knobs_are_right, 0, 36);
}
