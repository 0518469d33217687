#include "support/variants.h"

#include <math.h>

/* The first pair makes a quarter turn, the second a half, and the last column stays. */
START_TEST(the_styles_pair_different_columns)
{
    static const char *const styles[] = {"halves", "pairs"};
    static const double expected[][5] = {{-6, -4, 2, -8, 5}, {-4, 2, -6, -8, 5}};
    hone_tensor x = hone_dense(NULL, HONE_F32, SHAPE(1, 1, 1, 5));
    hone_tensor positions = hone_dense(NULL, HONE_I32, SHAPE(1));
    hone_tensor frequencies = hone_dense(NULL, HONE_F32, SHAPE(2));
    check_every_variant(&(variant_test){
        .op = "rope",
        .operands = {&x, &positions, &frequencies, &x},
        .attrs = {hone_choice("style", styles[_i]), hone_int("dims", 4), hone_real("scale", 2)},
        .inputs = {(double[]){1, 2, 3, 4, 5}, (double[]){2}, (double[]){M_PI / 4, M_PI / 2}},
        .expected = expected[_i],
        .tolerance = 3e-6});
}
END_TEST

START_TEST(far_positions_are_within_the_rounding_of_the_angle)
{
    enum { DIMS = 128, FAR = 131071 };
    double input[DIMS] = {0}, expected[DIMS];
    for (int pair = 0; pair < DIMS / 2; pair++) {
        double angle = FAR * pow(500000, -2.0 * pair / DIMS);
        input[pair] = 1;
        expected[pair] = cos(angle);
        expected[pair + DIMS / 2] = sin(angle);
    }
    hone_tensor x = hone_dense(NULL, HONE_F32, SHAPE(1, 1, 1, DIMS));
    hone_tensor positions = hone_dense(NULL, HONE_I32, SHAPE(1, 1));
    check_every_variant(&(variant_test){.op = "rope",
                                        .operands = {&x, &positions},
                                        .attrs = {hone_real("base", 500000)},
                                        .inputs = {input, (double[]){FAR}},
                                        .expected = expected,
                                        .tolerance = FAR * 2 * HONE_EPSILON});
}
END_TEST

START_TEST(mistakes_are_explained)
{
    hone_tensor x = hone_dense(NULL, HONE_F32, SHAPE(2, 3, 4, 8));
    hone_tensor odd = hone_dense(NULL, HONE_F32, SHAPE(2, 3, 4, 7));
    hone_tensor three = hone_dense(NULL, HONE_F32, SHAPE(3));
    hone_tensor positions = hone_dense(NULL, HONE_I32, SHAPE(4));
    hone_tensor too_few = hone_dense(NULL, HONE_I32, SHAPE(3));
    check_rejected(&(variant_test){.op = "rope", .operands = {&three, &positions}}, "[B, H, S, D]");
    check_rejected(&(variant_test){.op = "rope", .operands = {&x, &too_few}}, "positions is [3]");
    check_rejected(&(variant_test){.op = "rope", .operands = {&odd, &positions}}, "dims is 7");
    check_rejected(&(variant_test){.op = "rope", .operands = {&x, &positions, &three}},
                   "it must be [4]");
    check_rejected(&(variant_test){.op = "rope",
                                   .operands = {&x, &positions},
                                   .attrs = {hone_int("dims", 10)}},
                   "dims is 10");
    check_rejected(&(variant_test){.op = "rope",
                                   .operands = {&x, &positions},
                                   .attrs = {hone_real("base", 0)}},
                   "base is 0");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("rope");
    TCase *tests = test_case(suite, "rope");
    tcase_add_loop_test(tests, the_styles_pair_different_columns, 0, 2);
    tcase_add_test(tests, far_positions_are_within_the_rounding_of_the_angle);
    tcase_add_test(tests, mistakes_are_explained);
    return suite;
}
