#include "support/variants.h"

#include <math.h>

enum { CHANNELS = 2, MOST_VALUES = 9 };

static int pool_attrs(const hone_pool_options *options, int32_t axes, hone_attr *attrs)
{
    attrs[0] = hone_ints("kernel", axes, options->kernel);
    attrs[1] = hone_ints("stride", axes, options->stride);
    attrs[2] = hone_ints("padding", axes, options->padding);
    attrs[3] = hone_bool("ceil_mode", options->ceil_mode);
    attrs[4] = hone_bool("count_include_pad", !options->exclude_padding);
    if (options->divisor == 0)
        return 5;
    attrs[5] = hone_int("divisor", options->divisor);
    return 6;
}

static variant_test pool_test(const hone_tensor *x, hone_pool_options options)
{
    variant_test test = {.op = "avg_pool", .operands = {x}};
    pool_attrs(&options, x->rank - 2, test.attrs);
    return test;
}

typedef struct known_line {
    int inputs, outputs;
    double x[MOST_VALUES];
    double y[MOST_VALUES];
    int64_t kernel, stride, padding;
    bool ceil_mode, exclude_padding;
    int64_t divisor;
} known_line;

static const known_line known_lines[] = {
    {5, 3, {2, 4, 6, 8, 10}, {3, 7, 10}, 2, 2, 0, true, false, 0},
    {6, 4, {3, 3, 3, 3, 3, 3}, {2, 3, 3, 1.5}, 3, 2, 1, true, false, 0},
    {6, 4, {3, 3, 3, 3, 3, 3}, {3, 3, 3, 3}, 3, 2, 1, true, true, 0},
    {9, 3, {1, 1, 1, 1, 1, 1, 1, 1, 1}, {0.5, 1, 0.75}, 4, 4, 2, true, false, 0},
    {4, 2, {1, 1, 1, 1}, {1, 1.5}, 3, 2, 1, false, false, 2},
    {4, 2, {1, 1, 1, 1}, {1, 1.5}, 3, 2, 1, false, true, 2},
    {4, 2, {1, 1, 1, 1}, {-1, -1.5}, 3, 2, 1, false, true, -2},
    {6, 3, {INFINITY, 3, 3, 3, 3, NAN}, {INFINITY, 3, NAN}, 3, 2, 1, false, false, 0},
};

START_TEST(known_lines_are_right_in_both_layouts)
{
    const known_line *line = &known_lines[_i];
    double inputs[CHANNELS * MOST_VALUES];
    double outputs[CHANNELS * MOST_VALUES];
    for (int at = 0; at < CHANNELS * MOST_VALUES; at++) {
        inputs[at] = line->x[at % line->inputs];
        outputs[at] = line->y[at % line->outputs];
    }
    hone_pool_options options = {.kernel = {line->kernel},
                                 .stride = {line->stride},
                                 .padding = {line->padding},
                                 .divisor = line->divisor,
                                 .ceil_mode = line->ceil_mode,
                                 .exclude_padding = line->exclude_padding};
    hone_tensor layouts[] = {hone_dense(NULL, HONE_F32, SHAPE(1, CHANNELS, line->inputs)),
                             test_channels_last(HONE_F32, SHAPE(1, CHANNELS, line->inputs))};
    for (int layout = 0; layout < COUNT_OF(layouts); layout++) {
        variant_test test = pool_test(&layouts[layout], options);
        test.inputs[0] = inputs;
        test.expected = outputs;
        test.tolerance = 1e-6;
        ck_assert_int_ge(check_every_variant(&test), 3);
    }
}
END_TEST

START_TEST(ragged_volumes_are_right_with_channels_last)
{
    static const int64_t shapes[][5] = {{2, 40, 3, 17, 6}, {1, 8, 2, 1, 2}, {1, 72, 5, 8, 13}};
    hone_pool_options options = {
        .kernel = {2, 3, 3}, .stride = {2, 2, 1}, .padding = {1, 1, 1}, .ceil_mode = true};
    for (int at = 0; at < COUNT_OF(shapes); at++) {
        hone_tensor x = test_channels_last(HONE_BF16, 5, shapes[at]);
        options.exclude_padding = at % 2;
        variant_test test = pool_test(&x, options);
        check_every_variant(&test);
    }
}
END_TEST

START_TEST(ragged_rows_are_right_with_channels_first)
{
    static const int64_t widths[] = {2, 15, 16, 17, 97, 4099};
    hone_pool_options options = {.kernel = {2, 3}, .stride = {3, 1}, .padding = {0, 1}};
    for (int at = 0; at < COUNT_OF(widths); at++) {
        hone_tensor padded = hone_dense(NULL, HONE_F32, SHAPE(2, 2, 11, widths[at] + 3));
        hone_tensor x = hone_slice(&padded, 3, at % 4, widths[at]);
        options.stride[1] = 1 + at % 3;
        options.exclude_padding = at % 2;
        variant_test test = pool_test(&x, options);
        check_every_variant(&test);
    }
}
END_TEST

START_TEST(aligned_rows_are_right_up_to_a_last_partial_window)
{
    for (int64_t width = 8; width <= 40; width += 32) {
        hone_tensor x = hone_dense(NULL, HONE_F16, SHAPE(2, 3, 5, width));
        variant_test test = pool_test(&x, (hone_pool_options){.kernel = {3, 5 - 2 * _i},
                                                              .stride = {2, 2 << _i},
                                                              .padding = {1, 2 - 2 * _i},
                                                              .ceil_mode = true});
        test.only_variant = "columns";
        check_every_variant(&test);
    }
}
END_TEST

START_TEST(padding_never_wins_a_maximum_and_nan_always_does)
{
    static const double line[] = {-5, -5, -5, -5, -4, NAN, -5, -5}, maxima[] = {-5, -5, NAN, NAN};
    double inputs[8 * COUNT_OF(line)], outputs[8 * COUNT_OF(maxima)];
    for (int at = 0; at < COUNT_OF(inputs); at++) {
        inputs[at] = line[at % COUNT_OF(line)];
        outputs[at % COUNT_OF(outputs)] = maxima[at % COUNT_OF(maxima)];
    }
    const hone_tensor x = _i ? test_channels_last(HONE_F16, SHAPE(1, 8, 8))
                             : hone_dense(NULL, HONE_F32, SHAPE(1, 8, 8));
    ck_assert_int_ge(
        check_every_variant(&(variant_test){
            .op = "max_pool",
            .operands = {&x},
            .attrs = {hone_int("kernel", 3), hone_int("stride", 2), hone_int("padding", 1)},
            .inputs = {inputs},
            .expected = outputs}),
        3);
}
END_TEST

START_TEST(dilation_uneven_padding_and_overhanging_windows_are_right)
{
    const struct {
        const char *op;
        hone_attr attrs[3];
        double y[5];
    } cases[] = {
        {"avg_pool",
         {hone_int("kernel", 2), hone_int("stride", 1), hone_int("dilation", 2)},
         {2.5, 5}},
        {"avg_pool",
         {hone_int("kernel", 3), hone_int("padding", 2), hone_int("padding_end", 0)},
         {1. / 3, 14. / 3}},
        {"avg_pool",
         {hone_int("kernel", 3), hone_int("stride", 2), hone_int("padding_end", 1)},
         {7. / 3, 4}},
        {"avg_pool",
         {hone_int("kernel", 5), hone_int("stride", 2), hone_bool("ceil_mode", true)},
         {3.75}},
        {"max_pool",
         {hone_int("kernel", 2), hone_int("dilation", 3), hone_int("padding", 2)},
         {2, 8, 4}},
    };
    const hone_tensor x = hone_dense(NULL, HONE_F32, SHAPE(1, 1, 4));
    check_every_variant(
        &(variant_test){.op = cases[_i].op,
                        .operands = {&x},
                        .attrs = {cases[_i].attrs[0], cases[_i].attrs[1], cases[_i].attrs[2]},
                        .inputs = {(double[]){1, 2, 4, 8}},
                        .expected = cases[_i].y,
                        .tolerance = 1e-6});
}
END_TEST

static void fill_with_tenths(const hone_problem *problem, hone_data *data)
{
    hone_fill_uniform(data, 0, 0.1, 0.1);
}

/* A serial sum of these would be off by a hundredth of its value. */
START_TEST(a_huge_window_loses_no_precision)
{
    hone_tensor x = hone_dense(NULL, HONE_F32, SHAPE(1, 1, 1 << 20));
    variant_test test = pool_test(&x, (hone_pool_options){.kernel = {1 << 20}, .stride = {1}});
    test.fill = fill_with_tenths;
    test.expected = (double[]){0.1};
    test.tolerance = 1e-6;
    ck_assert_int_ge(check_every_variant(&test), 2);
}
END_TEST

START_TEST(a_kernel_far_larger_than_the_input_reads_only_the_input)
{
    hone_tensor x = hone_dense(NULL, HONE_F32, SHAPE(1, 1, 2));
    variant_test test = pool_test(&x, (hone_pool_options){.kernel = {INT32_MAX},
                                                          .stride = {INT32_MAX},
                                                          .padding = {INT32_MAX / 2},
                                                          .exclude_padding = true});
    test.inputs[0] = (double[]){1, 2};
    test.expected = (double[]){1.5};
    test.tolerance = 1e-6;
    check_every_variant(&test);
}
END_TEST

static hone_status infer(const hone_tensor *x, const hone_attr *attrs, size_t count, hone_tensor *y)
{
    hone_runtime *runtime = test_runtime(HONE_MODE_STRICT, NULL);
    hone_call call = hone_make_call("avg_pool", (const hone_tensor *[]){x, NULL}, 2, attrs, count);
    hone_status status = hone_infer(runtime, &call, 1, y);
    hone_destroy(runtime);
    return status;
}

START_TEST(an_inferred_output_has_the_order_of_x_and_no_window_beyond_it)
{
    hone_tensor x = test_channels_last(HONE_F16, SHAPE(2, 8, 5, 4));
    hone_attr attrs[] = {hone_int("kernel", 2), hone_int("padding", 1),
                         hone_bool("ceil_mode", true)};
    hone_tensor expected = test_channels_last(HONE_F16, SHAPE(2, 8, 3, 3));
    hone_tensor y;
    assert_ok(infer(&x, attrs, COUNT_OF(attrs), &y));
    ck_assert_mem_eq(y.shape, expected.shape, 4 * sizeof y.shape[0]);
    ck_assert_mem_eq(y.strides, expected.strides, 4 * sizeof y.strides[0]);
}
END_TEST

START_TEST(impossible_pooling_is_an_error)
{
    const struct {
        hone_attr attrs[2];
        const char *message;
    } cases[] = {
        {{hone_int("kernel", 7), hone_int("padding", 1)}, "fit in the padded input"},
        {{hone_int("kernel", 3), hone_int("padding", 2)}, "at most half the kernel"},
        {{hone_int("kernel", 3), hone_int("padding_end", 3)}, "less than the kernel's span, 3"},
        {{hone_int("kernel", 2), hone_int("divisor", 0)}, "divisor is 0"},
        {{hone_int("kernel", 2), hone_int("stride", 0)}, "stride[0] is 0"},
        {{hone_int("kernel", 0), hone_int("stride", 1)}, "kernel[0] is 0"},
        {{hone_int("kernel", INT64_MAX), hone_int("stride", 1)}, "kernel[0] is 9"},
        {{hone_int("kernel", 2), hone_int("padding", -1)}, "padding[0] is -1"},
        {{hone_ints("kernel", SHAPE(2, 2)), hone_int("stride", 1)}, "kernel has 2 values"},
    };
    hone_tensor x = hone_dense(NULL, HONE_F32, SHAPE(1, 1, 4));
    hone_tensor y;
    for (int at = 0; at < COUNT_OF(cases); at++)
        assert_fails(infer(&x, cases[at].attrs, 2, &y), HONE_ERROR_ARGUMENT, cases[at].message);

    x = hone_dense(NULL, HONE_F32, SHAPE(1, 4));
    assert_fails(infer(&x, cases[0].attrs, 1, &y), HONE_ERROR_ARGUMENT, "1 to 3 spatial axes");
    x = hone_dense(NULL, HONE_F32, SHAPE(1, 1, 0));
    assert_fails(infer(&x, cases[0].attrs, 1, &y), HONE_ERROR_ARGUMENT, "no spatial axis may be");
}
END_TEST

START_TEST(the_typed_call_follows_each_option_on_a_warm_cache)
{
    hone_runtime *runtime = test_runtime(HONE_MODE_CACHED, NULL);
    cl_command_queue queue = test_opencl()->queue;
    for (const known_line *line = known_lines; isfinite(line->x[0]); line++) {
        hone_tensor x = test_upload(hone_dense(NULL, HONE_F32, SHAPE(1, 1, line->inputs)), line->x);
        hone_tensor y = test_upload(hone_dense(NULL, HONE_F32, SHAPE(1, 1, line->outputs)), NULL);
        hone_pool_options options = HONE_POOL_OPTIONS_INIT;
        options.kernel[0] = line->kernel;
        options.stride[0] = line->stride == line->kernel ? 0 : line->stride;
        options.padding[0] = line->padding;
        options.divisor = line->divisor;
        options.ceil_mode = line->ceil_mode;
        options.exclude_padding = line->exclude_padding;
        assert_fails(hone_avg_pool(runtime, &x, NULL, &y, queue, 0, NULL, NULL),
                     HONE_ERROR_ARGUMENT, "options is NULL");
        assert_ok(hone_avg_pool(runtime, &x, &options, &y, queue, 0, NULL, NULL));

        double values[MOST_VALUES];
        test_download(&y, values);
        for (int at = 0; at < line->outputs; at++)
            ck_assert_double_eq_tol(values[at], line->y[at], 1e-6);
        test_release(&x);
        test_release(&y);
    }
    hone_destroy(runtime);
}
END_TEST

START_TEST(the_typed_maximum_takes_a_dilation_and_uneven_padding)
{
    hone_runtime *runtime = test_runtime(HONE_MODE_CACHED, NULL);
    hone_tensor x =
        test_upload(hone_dense(NULL, HONE_F32, SHAPE(1, 1, 4)), (double[]){-1, -7, -3, -2});
    hone_tensor y = test_upload(hone_dense(NULL, HONE_F32, SHAPE(1, 1, 3)), NULL);
    hone_pool_options options = HONE_POOL_OPTIONS_INIT;
    options.kernel[0] = options.dilation[0] = 2;
    options.stride[0] = 1;
    options.padding_end = (int64_t[]){1};
    assert_ok(hone_max_pool(runtime, &x, &options, &y, test_opencl()->queue, 0, NULL, NULL));
    double values[3];
    test_download(&y, values);
    for (int at = 0; at < 3; at++)
        ck_assert_double_eq(values[at], -1 - at);
    test_release(&x);
    test_release(&y);
    hone_destroy(runtime);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("avg_pool");
    TCase *tests = test_case(suite, "avg_pool");
    tcase_add_loop_test(tests, known_lines_are_right_in_both_layouts, 0, COUNT_OF(known_lines));
    tcase_add_test(tests, ragged_volumes_are_right_with_channels_last);
    tcase_add_test(tests, ragged_rows_are_right_with_channels_first);
    tcase_add_loop_test(tests, aligned_rows_are_right_up_to_a_last_partial_window, 0, 2);
    tcase_add_loop_test(tests, padding_never_wins_a_maximum_and_nan_always_does, 0, 2);
    tcase_add_loop_test(tests, dilation_uneven_padding_and_overhanging_windows_are_right, 0, 5);
    tcase_add_test(tests, a_huge_window_loses_no_precision);
    tcase_add_test(tests, a_kernel_far_larger_than_the_input_reads_only_the_input);
    tcase_add_test(tests, an_inferred_output_has_the_order_of_x_and_no_window_beyond_it);
    tcase_add_test(tests, impossible_pooling_is_an_error);
    tcase_add_test(tests, the_typed_call_follows_each_option_on_a_warm_cache);
    tcase_add_test(tests, the_typed_maximum_takes_a_dilation_and_uneven_padding);
    return suite;
}
