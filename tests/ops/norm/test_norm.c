#include "support/variants.h"

#include <math.h>

enum { X, WEIGHT, BIAS, Y };

START_TEST(a_large_mean_does_not_cancel_the_variance)
{
    hone_tensor x = hone_dense(NULL, HONE_F32, SHAPE(3));
    check_every_variant(&(variant_test){.op = "layer_norm",
                                        .operands = {&x},
                                        .attrs = {hone_real("eps", 0)},
                                        .inputs = {(double[]){10000, 10001, 10002}},
                                        .expected = (double[]){-1.22474487, 0, 1.22474487},
                                        .tolerance = 1e-6});
}
END_TEST

/* Long enough for the variants that merge parts of a line, and with an outlier first. */
static void fill_far_from_zero(const hone_problem *problem, hone_data *data)
{
    hone_fill_uniform(data, X, 9999, 10001);
    hone_write(data, X, (int64_t[]){1, 0}, 0);
    hone_write(data, X, (int64_t[]){2, 77}, NAN);
}

START_TEST(long_ragged_lines_keep_their_variance_and_their_nan)
{
    hone_tensor x = hone_dense(NULL, HONE_F32, SHAPE(4, 5003));
    hone_tensor weight = hone_dense(NULL, HONE_BF16, SHAPE(5003));
    ck_assert_int_ge(check_every_variant(&(variant_test){.op = "layer_norm",
                                                         .operands = {&x, &weight, NULL, &x},
                                                         .fill = fill_far_from_zero}),
                     3);
}
END_TEST

START_TEST(squares_may_pass_the_type)
{
    enum { LENGTH = 4096 };
    static double input[2 * LENGTH], expected[2 * LENGTH];
    for (int at = 0; at < LENGTH; at++) {
        input[at] = 300;
        expected[at] = 1;
    }
    hone_tensor x = hone_dense(NULL, HONE_F16, SHAPE(2, LENGTH));
    check_every_variant(&(variant_test){
        .op = "rms_norm", .operands = {&x}, .inputs = {input}, .expected = expected});
}
END_TEST

START_TEST(a_group_shares_its_moments_and_a_channel_its_weight)
{
    hone_tensor x = hone_dense(NULL, HONE_F32, SHAPE(1, 4, 2));
    hone_tensor weight = hone_dense(NULL, HONE_F32, SHAPE(4));
    hone_tensor bias = weight;
    check_every_variant(
        &(variant_test){.op = "group_norm",
                        .operands = {&x, &weight, &bias},
                        .attrs = {hone_int("groups", 2), hone_real("eps", 0)},
                        .inputs = {(double[]){1, 1, 3, 3, 0, 8, 8, 0}, (double[]){1, 2, 3, 4},
                                   (double[]){10, 20, 30, 40}},
                        .expected = (double[]){9, 9, 22, 22, 27, 33, 44, 36},
                        .tolerance = 1e-5});
}
END_TEST

START_TEST(groups_work_with_channels_first_and_last)
{
    const int64_t strides[][4] = {{7680, 320, 20, 1}, {7680, 1, 480, 24}};
    hone_tensor x = hone_strided(NULL, HONE_F16, SHAPE(2, 24, 16, 20), strides[_i], 0);
    hone_tensor weight = hone_dense(NULL, HONE_F32, SHAPE(24));
    hone_tensor bias = weight;
    ck_assert_int_ge(check_every_variant(&(variant_test){.op = "group_norm",
                                                         .operands = {&x, &weight, &bias},
                                                         .attrs = {hone_int("groups", 3)}}),
                     3);
}
END_TEST

START_TEST(mistakes_are_explained)
{
    hone_tensor x = hone_dense(NULL, HONE_F32, SHAPE(2, 6, 5));
    hone_tensor six = hone_dense(NULL, HONE_F32, SHAPE(6));
    hone_tensor scalar = hone_dense(NULL, HONE_F32, 0, NULL);
    check_rejected(&(variant_test){.op = "rms_norm", .operands = {&x, &six}},
                   "weight is [6] and x is [2, 6, 5]; it must be [5]");
    check_rejected(&(variant_test){.op = "layer_norm", .operands = {&scalar}}, "must have an axis");
    check_rejected(
        &(variant_test){.op = "layer_norm", .operands = {&x}, .attrs = {hone_real("eps", -1)}},
        "eps is -1");
    check_rejected(
        &(variant_test){.op = "group_norm", .operands = {&x}, .attrs = {hone_int("groups", 4)}},
        "divide x's 6 channels");
    check_rejected(
        &(variant_test){.op = "group_norm", .operands = {&x}, .attrs = {hone_int("groups", 0)}},
        "groups is 0");
    check_rejected(
        &(variant_test){.op = "group_norm", .operands = {&six}, .attrs = {hone_int("groups", 1)}},
        "[N, C]");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("norm");
    TCase *tests = test_case(suite, "norm");
    tcase_add_test(tests, a_large_mean_does_not_cancel_the_variance);
    tcase_add_test(tests, long_ragged_lines_keep_their_variance_and_their_nan);
    tcase_add_test(tests, squares_may_pass_the_type);
    tcase_add_test(tests, a_group_shares_its_moments_and_a_channel_its_weight);
    tcase_add_loop_test(tests, groups_work_with_channels_first_and_last, 0, 2);
    tcase_add_test(tests, mistakes_are_explained);
    return suite;
}
