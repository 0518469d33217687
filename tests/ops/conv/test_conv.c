#include "support/personas.h"
#include "support/variants.h"

#include <string.h>

/* x is 1 to 6, and w is {1, 10, 100}. */
static const struct {
    int64_t stride, padding, padding_end, dilation;
    int64_t outputs;
    double y[8];
} known_lines[] = {
    {1, 0, 0, 1, 4, {321, 432, 543, 654}}, {1, 2, 1, 1, 7, {100, 210, 321, 432, 543, 654, 65}},
    {2, 1, 0, 1, 3, {210, 432, 654}},      {4, 0, 1, 1, 2, {321, 65}},
    {1, 1, 0, 2, 3, {420, 531, 642}},      {3, 4, 4, 1, 4, {0, 210, 543, 6}},
};

START_TEST(known_lines_are_right_through_the_typed_call)
{
    hone_runtime *runtime = test_runtime(HONE_MODE_CACHED, NULL);
    hone_tensor x = test_upload(hone_dense(NULL, HONE_F32, SHAPE(1, 1, 6)),
                                (double[]){1, 2, 3, 4, 5, 6}),
                w = test_upload(hone_dense(NULL, HONE_F32, SHAPE(1, 1, 3)), (double[]){1, 10, 100}),
                bias = test_upload(hone_dense(NULL, HONE_F32, SHAPE(1)), (double[]){0.5});
    for (int line = 0; line < COUNT_OF(known_lines); line++) {
        hone_tensor y =
            test_upload(hone_dense(NULL, HONE_F32, SHAPE(1, 1, known_lines[line].outputs)), NULL);
        hone_conv_options options = HONE_CONV_OPTIONS_INIT;
        options.stride[0] = known_lines[line].stride;
        options.dilation[0] = known_lines[line].dilation;
        options.padding[0] = known_lines[line].padding;
        options.padding_end = &known_lines[line].padding_end;
        options.epilogue = "x - 2 * d";
        options.d = &bias;
        assert_ok(
            hone_conv(runtime, &x, &w, &bias, &options, &y, test_opencl()->queue, 0, NULL, NULL));
        double values[8];
        test_download(&y, values);
        for (int at = 0; at < known_lines[line].outputs; at++)
            ck_assert_double_eq(values[at], known_lines[line].y[at] - 0.5);
        test_release(&y);
    }
    test_release(&x);
    test_release(&w);
    test_release(&bias);
    hone_destroy(runtime);
}
END_TEST

START_TEST(each_group_has_its_own_channels)
{
    const hone_tensor x = hone_dense(NULL, HONE_F32, SHAPE(1, 2, 1, 2)),
                      w = hone_dense(NULL, HONE_F32, SHAPE(4, 1, 1, 2));
    ck_assert_int_ge(check_every_variant(&(variant_test){
                         .op = "conv",
                         .operands = {&x, &w},
                         .attrs = {hone_int("groups", 2)},
                         .inputs = {(double[]){1, 2, 30, 40}, (double[]){1, 0, 0, 1, 1, 1, 1, -1}},
                         .expected = (double[]){1, 2, 70, -10}}),
                     3);
}
END_TEST

/* The generic tests draw these layouts too seldom. */
START_TEST(channels_last_is_right_in_each_method)
{
    static const struct {
        const char *variant;
        hone_dtype dtype;
        int64_t channels, filters, groups, stride;
    } cases[] = {{"mma", HONE_F16, 24, 40, 1, 2},        {"reordered", HONE_F16, 3, 64, 1, 1},
                 {"depthwise", HONE_F16, 16, 16, 16, 2}, {"winograd", HONE_F32, 8, 8, 1, 1},
                 {"cpu", HONE_F32, 20, 18, 2, 1},        {"tiled", HONE_F32, 12, 20, 1, 1}};
    if (strcmp(cases[_i].variant, "cpu") == 0 &&
        test_persona(0)->device.info.kind != HONE_DEVICE_CPU) {
        test_skip("a GPU does not pose as a CPU");
        return;
    }
    const int64_t channels = cases[_i].channels, groups = cases[_i].groups;
    const hone_tensor x = test_channels_last(cases[_i].dtype, SHAPE(2, channels, 10, 8)),
                      w = test_channels_last(cases[_i].dtype,
                                             SHAPE(cases[_i].filters, channels / groups, 3, 3)),
                      bias = hone_dense(NULL, cases[_i].dtype, 1, &cases[_i].filters);
    check_every_variant(
        &(variant_test){.op = "conv",
                        .operands = {&x, &w, &bias},
                        .attrs = {hone_int("groups", groups), hone_int("stride", cases[_i].stride),
                                  hone_int("padding", 1), hone_text("epilogue", "relu(x)")},
                        .only_variant = cases[_i].variant});
}
END_TEST

/* Ragged tiles and slices, groups, a long k, and patches whose rows count as pixels. */
static const struct {
    int64_t side, channels, filters, groups, taps, stride, padding;
} gathered[] = {{24, 3, 16, 1, 8, 8, 0},
                {19, 24, 40, 1, 3, 1, 1},
                {12, 32, 272, 2, 2, 2, 1},
                {7, 200, 16, 1, 3, 1, 2}};

START_TEST(tensor_cores_gather_aligned_windows)
{
    const bool has_wgmma = test_persona(0)->device.info.matrix_unit == HONE_MATRIX_WGMMA;
    const int64_t side = gathered[_i].side, channels = gathered[_i].channels,
                  groups = gathered[_i].groups;
    const hone_tensor x = test_channels_last(HONE_F16, SHAPE(3, channels, side, side)),
                      w = test_channels_last(HONE_F16,
                                             SHAPE(gathered[_i].filters, channels / groups,
                                                   gathered[_i].taps, gathered[_i].taps)),
                      bias = hone_dense(NULL, HONE_F16, 1, &gathered[_i].filters);
    variant_test test = {.op = "conv",
                         .operands = {&x, &w, _i % 2 ? NULL : &bias},
                         .attrs = {hone_int("groups", groups),
                                   hone_int("stride", gathered[_i].stride),
                                   hone_int("padding", gathered[_i].padding)}};
    for (test.seed = 0; test.seed < (has_wgmma ? 6U : 1U); test.seed++) {
        test.only_variant = test.seed ? "wgmma" : "mma";
        check_every_variant(&test);
    }
}
END_TEST

START_TEST(with_no_channels_the_result_is_the_bias)
{
    const hone_tensor x = hone_dense(NULL, HONE_F32, SHAPE(1, 0, 3)),
                      w = hone_dense(NULL, HONE_F32, SHAPE(2, 0, 2)),
                      bias = hone_dense(NULL, HONE_F32, SHAPE(2));
    check_every_variant(&(variant_test){.op = "conv",
                                        .operands = {&x, &w, &bias},
                                        .inputs = {NULL, NULL, (double[]){5, 7}},
                                        .expected = (double[]){5, 5, 7, 7}});
}
END_TEST

START_TEST(an_inferred_output_has_the_order_of_x)
{
    hone_runtime *runtime = test_runtime(HONE_MODE_STRICT, NULL);
    const hone_tensor x = test_channels_last(HONE_F16, SHAPE(2, 3, 9, 8)),
                      w = hone_dense(NULL, HONE_F32, SHAPE(5, 3, 3, 2)),
                      expected = test_channels_last(HONE_F16, SHAPE(2, 5, 4, 4));
    const hone_attr stride = hone_int("stride", 2);
    const hone_call call = hone_make_call("conv", (const hone_tensor *[]){&x, &w}, 2, &stride, 1);
    hone_tensor y;
    assert_ok(hone_infer(runtime, &call, 3, &y));
    ck_assert_int_eq(y.dtype, HONE_F16);
    ck_assert_mem_eq(y.shape, expected.shape, 4 * sizeof y.shape[0]);
    ck_assert_mem_eq(y.strides, expected.strides, 4 * sizeof y.strides[0]);
    hone_destroy(runtime);
}
END_TEST

START_TEST(an_impossible_convolution_is_an_error)
{
    const hone_tensor x = hone_dense(NULL, HONE_F32, SHAPE(1, 4, 5)),
                      w = hone_dense(NULL, HONE_F32, SHAPE(6, 4, 3)),
                      flat = hone_dense(NULL, HONE_F32, SHAPE(6, 4)),
                      no_taps = hone_dense(NULL, HONE_F32, SHAPE(6, 4, 0));
    const struct {
        const hone_tensor *operands[3];
        hone_attr attr;
        const char *message;
    } cases[] = {
        {{&x, &flat}, {0}, "as many axes"},
        {{&flat, &flat}, {0}, "1 to 3 spatial axes"},
        {{&x, &no_taps}, {0}, "each spatial extent must be from 1"},
        {{&x, &w, &flat}, {0}, "it must be [6]"},
        {{&x, &w}, hone_int("groups", 0), "groups is 0"},
        {{&x, &w}, hone_int("groups", 4), "must divide"},
        {{&x, &w}, hone_int("groups", 2), "second extent must be 2"},
        {{&x, &w}, hone_int("dilation", 3), "w spans 7 on axis 2"},
        {{&x, &w}, hone_int("stride", 0), "stride[0] is 0"},
        {{&x, &w}, hone_int("padding_end", -1), "padding_end[0] is -1"},
        {{&x, &w}, hone_ints("padding", SHAPE(1, 1)), "padding has 2 values"},
        {{&x, &w}, hone_text("epilogue", "x + d"), "which the call does not give"},
    };
    for (int at = 0; at < COUNT_OF(cases); at++)
        check_rejected(&(variant_test){.op = "conv",
                                       .operands = {cases[at].operands[0], cases[at].operands[1],
                                                    cases[at].operands[2]},
                                       .attrs = {cases[at].attr}},
                       cases[at].message);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("conv");
    TCase *tests = test_case(suite, "conv");
    tcase_add_test(tests, known_lines_are_right_through_the_typed_call);
    tcase_add_test(tests, each_group_has_its_own_channels);
    tcase_add_loop_test(tests, channels_last_is_right_in_each_method, 0, 6);
    tcase_add_loop_test(tests, tensor_cores_gather_aligned_windows, 0,
                        test_is_full() ? COUNT_OF(gathered) : 1);
    tcase_add_test(tests, with_no_channels_the_result_is_the_bias);
    tcase_add_test(tests, an_inferred_output_has_the_order_of_x);
    tcase_add_test(tests, an_impossible_convolution_is_an_error);
    return suite;
}
