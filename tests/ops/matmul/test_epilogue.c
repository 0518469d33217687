/* Epilogues, mixed types and precision. */
#include "products.h"

START_TEST(an_epilogue_sees_the_scaled_sum_and_its_extras)
{
    hone_tensor a = hone_dense(NULL, HONE_F16, SHAPE(2, 2));
    hone_tensor b = a;
    hone_tensor c = hone_dense(NULL, HONE_BF16, SHAPE(2));
    hone_tensor d = hone_dense(NULL, HONE_F32, SHAPE(2, 2));
    hone_tensor e = hone_dense(NULL, HONE_F16, SHAPE(2, 1));
    /* x is 2 [[19, 22], [43, 50]] - [40, 41], and y overwrites d. */
    check_every_variant(&(variant_test){.op = "matmul",
                                        .operands = {&a, &b, &c, &d, &d, &e},
                                        .attrs = {hone_real("alpha", 2), hone_real("beta", -1),
                                                  hone_text("epilogue", "relu(x) * d + e")},
                                        .inputs = {(double[]){1, 2, 3, 4}, (double[]){5, 6, 7, 8},
                                                   (double[]){40, 41}, [D] = (double[]){1, 2, 3, 4},
                                                   (double[]){100, 200}},
                                        .expected = (double[]){100, 106, 338, 436}});
}
END_TEST

START_TEST(every_variant_applies_an_epilogue_to_ragged_tiles)
{
    product_test product;
    make_product((storage){HONE_F32, BY_ROWS, BY_COLUMNS, BY_ROWS, _i ? 1 : 8, false}, _i ? 3 : 36,
                 52, 40, &product);
    hone_tensor bias = hone_dense(NULL, HONE_F16, SHAPE(52));
    product.test.operands[D] = &bias;
    product.test.attrs[2] = hone_text("epilogue", "gelu(x + d)");
    ck_assert_int_ge(check_every_variant(&product.test), 3);
}
END_TEST

/* 1 + 2^-12 is 1 in either 16-bit type. */
START_TEST(f32_beside_a_half_type_is_not_narrowed_unless_allowed)
{
    hone_tensor a = hone_dense(NULL, HONE_F32, SHAPE(1, 2));
    hone_tensor b = hone_dense(NULL, HONE_BF16, SHAPE(2, 1));
    variant_test test = {.op = "matmul",
                         .operands = {&a, &b},
                         .inputs = {(double[]){1 + 0x1p-12, 1}, (double[]){4096, -4096}},
                         .expected = (double[]){1}};
    int exact = check_every_variant(&test);

    test.attrs[0] = hone_choice("precision", "half");
    test.inputs[A] = (double[]){1e5, 0};
    test.inputs[B] = (double[]){2, 1};
    test.expected = (double[]){2e5};
    test.tolerance = 2e5 / 256;
    ck_assert_int_gt(check_every_variant(&test), exact);
}
END_TEST

START_TEST(the_typed_call_fuses_and_explains_mistakes)
{
    hone_runtime *runtime = test_runtime(HONE_MODE_CACHED, NULL);
    cl_command_queue queue = test_opencl()->queue;
    hone_tensor a = test_upload(hone_dense(NULL, HONE_F32, SHAPE(1, 2)), (double[]){1, -2});
    hone_tensor b = test_upload(hone_dense(NULL, HONE_F16, SHAPE(2, 2)), (double[]){1, 2, 3, -4});
    hone_tensor y = test_upload(hone_dense(NULL, HONE_BF16, SHAPE(1, 2)), NULL);
    hone_matmul_options options = HONE_MATMUL_OPTIONS_INIT;
    options.epilogue = "relu(x) + d";
    assert_fails(hone_fused_matmul(runtime, &a, &b, &options, &y, queue, 0, NULL, NULL),
                 HONE_ERROR_ARGUMENT, "column 11");
    options.d = &b;
    assert_fails(hone_fused_matmul(runtime, &a, &b, &options, &y, queue, 0, NULL, NULL),
                 HONE_ERROR_ARGUMENT, "d must broadcast");
    options.d = &a;
    assert_ok(hone_fused_matmul(runtime, &a, &b, &options, &y, queue, 0, NULL, NULL));
    double got[2];
    test_download(&y, got);
    ck_assert(got[0] == 1 && got[1] == 8);
    options.epilogue = NULL;
    assert_fails(hone_fused_matmul(runtime, &a, &b, &options, &y, queue, 0, NULL, NULL),
                 HONE_ERROR_ARGUMENT, "no epilogue");
    test_release(&a);
    test_release(&b);
    test_release(&y);
    hone_destroy(runtime);
}
END_TEST

static bool count_offer(void *user, const hone_problem *problem, const int32_t *knobs,
                        hone_recipe *recipe)
{
    ++*(int *)user;
    return hone_refuse(recipe, "it only counts");
}

START_TEST(a_users_variant_is_offered_only_what_it_opted_in_to)
{
    static const char *const names[] = {"mine.old", "mine.mixed"};
    int offers[2];
    hone_variant variants[2];
    hone_runtime *runtime = test_runtime(HONE_MODE_CACHED, NULL);
    for (int at = 0; at < 2; at++) {
        variants[at] = (hone_variant){.size = sizeof(hone_variant),
                                      .name = names[at],
                                      .describe = count_offer,
                                      .user = &offers[at],
                                      .flags = at ? HONE_VARIANT_MIXED_TYPES : 0};
        assert_ok(hone_register_variant(runtime, "matmul", &variants[at]));
    }
    const hone_attr attrs[] = {hone_real("alpha", 2), hone_real("alpha", 2),
                               hone_choice("precision", "half"), hone_text("epilogue", "relu(x)")};
    hone_tensor a = hone_dense(NULL, HONE_F32, SHAPE(4, 4));
    hone_tensor b = hone_dense(NULL, _i == 1 ? HONE_F16 : HONE_F32, SHAPE(4, 4));
    hone_tensor y = a;
    const hone_tensor *operands[] = {&a, &b, NULL, &y};
    hone_call call = hone_make_call("matmul", operands, 4, &attrs[_i], 1);
    for (int at = 0; at < 2; at++) {
        hone_plan_options options = HONE_PLAN_OPTIONS_INIT;
        hone_plan *plan;
        options.variant = names[at];
        offers[at] = 0;
        ck_assert_int_ne(hone_plan_create(runtime, &call, &options, &plan), HONE_OK);
        ck_assert_int_eq(offers[at] > 0, _i == 0 || (at == 1 && _i < 3));
    }
    hone_destroy(runtime);
}
END_TEST

void add_epilogue_tests(Suite *suite)
{
    TCase *tests = test_case(suite, "epilogue");
    tcase_add_test(tests, an_epilogue_sees_the_scaled_sum_and_its_extras);
    tcase_add_loop_test(tests, every_variant_applies_an_epilogue_to_ragged_tiles, 0,
                        test_is_full() ? 2 : 1);
    tcase_add_test(tests, f32_beside_a_half_type_is_not_narrowed_unless_allowed);
    tcase_add_test(tests, the_typed_call_fuses_and_explains_mistakes);
    tcase_add_loop_test(tests, a_users_variant_is_offered_only_what_it_opted_in_to, 0, 4);
}
