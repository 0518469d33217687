#include "support/variants.h"

static const double table[] = {1, 2, 3, 4, 5, 6};

START_TEST(a_row_out_of_range_gathers_zeros)
{
    hone_tensor x = hone_dense(NULL, HONE_F16, SHAPE(3, 2));
    hone_tensor rows = hone_dense(NULL, HONE_I64, SHAPE(2, 3));
    hone_tensor y = hone_dense(NULL, HONE_F32, SHAPE(2, 3, 2));
    check_every_variant(
        &(variant_test){.op = "gather",
                        .operands = {&x, &rows, &y},
                        .inputs = {table, (double[]){2, -1, 0, 3, 0x1p32, 2}},
                        .expected = (double[]){5, 6, 0, 0, 1, 2, 0, 0, 0, 0, 5, 6}});
}
END_TEST

START_TEST(an_empty_table_gathers_zeros)
{
    hone_tensor x = hone_dense(NULL, HONE_F32, SHAPE(0, 2));
    hone_tensor rows = hone_dense(NULL, HONE_I32, SHAPE(1));
    check_every_variant(&(variant_test){.op = "gather",
                                        .operands = {&x, &rows},
                                        .inputs = {NULL, (double[]){0}},
                                        .expected = (double[]){0, 0}});
}
END_TEST

START_TEST(scatter_skips_a_row_out_of_range_and_keeps_the_rest)
{
    hone_tensor x = hone_dense(NULL, HONE_F32, SHAPE(4, 2));
    hone_tensor rows = hone_dense(NULL, HONE_I32, SHAPE(4));
    hone_tensor y = hone_dense(NULL, HONE_BF16, SHAPE(3, 2));
    check_every_variant(&(variant_test){
        .op = "scatter",
        .operands = {&x, &rows, &y},
        .inputs = {(double[]){10, 20, 30, 40, 50, 60, 70, 80}, (double[]){2, 3, -1, 0}, table},
        .expected = (double[]){70, 80, 3, 4, 10, 20}});
}
END_TEST

START_TEST(mistakes_are_explained)
{
    hone_tensor x = hone_dense(NULL, HONE_F32, SHAPE(2, 3, 4));
    hone_tensor line = hone_dense(NULL, HONE_F32, SHAPE(4));
    hone_tensor rows = hone_dense(NULL, HONE_I32, SHAPE(5, 3));
    hone_tensor three = hone_dense(NULL, HONE_I32, SHAPE(3));
    hone_tensor narrow = hone_dense(NULL, HONE_F32, SHAPE(2, 9, 3));
    hone_tensor integers = hone_dense(NULL, HONE_I32, SHAPE(2, 3, 4));
    check_rejected(&(variant_test){.op = "gather", .operands = {&line, &three}}, "at least 2 axes");
    check_rejected(&(variant_test){.op = "gather", .operands = {&x, &rows}}, "rows is [5, 3]");
    check_rejected(&(variant_test){.op = "gather", .operands = {&x, &three, &integers}},
                   "both i32");
    check_rejected(&(variant_test){.op = "scatter", .operands = {&x, &three, &narrow}},
                   "y is [2, 9, 3]");
    check_rejected(&(variant_test){.op = "scatter", .operands = {&x, &three}}, "y is required");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("gather");
    TCase *tests = test_case(suite, "gather");
    tcase_add_test(tests, a_row_out_of_range_gathers_zeros);
    tcase_add_test(tests, an_empty_table_gathers_zeros);
    tcase_add_test(tests, scatter_skips_a_row_out_of_range_and_keeps_the_rest);
    tcase_add_test(tests, mistakes_are_explained);
    return suite;
}
