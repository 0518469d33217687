#include "support/variants.h"

#include <math.h>

START_TEST(nan_is_highest_and_ties_go_to_the_lower_index)
{
    enum { LENGTH = 40 };
    double input[LENGTH] = {-0.0, 2, NAN, 0, INFINITY, 2, -NAN, -1};
    for (int at = 8; at < LENGTH; at++)
        input[at] = -INFINITY;
    hone_tensor x = hone_dense(NULL, HONE_F32, SHAPE(LENGTH));
    ck_assert_int_eq(
        check_every_variant(&(variant_test){.op = "top_k",
                                            .operands = {&x},
                                            .attrs = {hone_int("k", 10)},
                                            .inputs = {input},
                                            .expected = (double[]){2, 6, 4, 1, 5, 0, 3, 7, 8, 9}}),
        3);
}
END_TEST

/* bf16 has few values, so most of these are tied. */
START_TEST(long_lines_are_merged_for_any_k)
{
    static const int64_t ks[] = {1, 50, 3001};
    hone_tensor x = hone_dense(NULL, HONE_BF16, SHAPE(2, 3001));
    variant_test test = {.op = "top_k", .operands = {&x}, .attrs = {hone_int("k", ks[_i])}};
    ck_assert_int_eq(check_every_variant(&test), 2);
    test.only_variant = "merging";
    test.knobs = _i == 0 ? "CHUNK=64,DEPTH=8,FAN=4" : "CHUNK=64,DEPTH=1,FAN=4";
    ck_assert_int_eq(check_every_variant(&test), 1);
}
END_TEST

START_TEST(mistakes_are_explained)
{
    hone_tensor x = hone_dense(NULL, HONE_F32, SHAPE(2, 3));
    check_rejected(&(variant_test){.op = "top_k", .operands = {&x}, .attrs = {hone_int("k", 4)}},
                   "k is 4 and x is [2, 3]");
    check_rejected(&(variant_test){.op = "top_k", .operands = {&x}, .attrs = {hone_int("k", -1)}},
                   "k is -1");
    check_rejected(&(variant_test){.op = "top_k", .operands = {&x}}, "k is required");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("top_k");
    TCase *tests = test_case(suite, "top_k");
    tcase_add_test(tests, nan_is_highest_and_ties_go_to_the_lower_index);
    tcase_add_loop_test(tests, long_lines_are_merged_for_any_k, 0, 3);
    tcase_add_test(tests, mistakes_are_explained);
    return suite;
}
