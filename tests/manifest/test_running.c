/* Manifests' kernels on the device. They cover the recipe calls for kernels as they are, too. */
#include "texts.h"

#include "support/files.h"
#include "support/opencl.h"

#include <hone/graph.h>
#include <hone/tune.h>
#include <stdio.h>
#include <string.h>

enum { COUNT = 200 };

static hone_runtime *open_with(hone_mode mode, const char *cache, const char *manifest)
{
    hone_runtime *runtime = test_runtime(mode, cache);
    assert_ok(hone_load_manifest_text(runtime, test_json(manifest), test_path("")));
    return runtime;
}

static hone_tensor counting(hone_dtype dtype, int64_t count, int64_t offset)
{
    double values[COUNT];
    for (int at = 0; at < count; at++)
        values[at] = at;
    return test_upload(hone_strided(NULL, dtype, 1, &count, (int64_t[]){1}, offset), values);
}

static hone_status run(hone_runtime *runtime, const hone_call *call)
{
    return hone_run(runtime, call, test_opencl()->queue, 0, NULL, NULL);
}

static void assert_line(const hone_tensor *tensor, double start, double step)
{
    double values[COUNT];
    test_download(tensor, values);
    for (int at = 0; at < hone_element_count(tensor); at++)
        ck_assert_double_eq(values[at], start + step * at);
}

typedef struct outcome {
    const char *knobs;
    hone_trial_status status;
    char reason[256];
} outcome;

static bool find_outcome(void *user, const hone_cache_trial *trial)
{
    outcome *wanted = user;
    if (strcmp(trial->knobs, wanted->knobs) == 0) {
        wanted->status = trial->status;
        snprintf(wanted->reason, sizeof wanted->reason, "%s", trial->reason);
    }
    return true;
}

static outcome outcome_of(hone_runtime *runtime, const hone_call *call, const char *knobs)
{
    outcome wanted = {.knobs = knobs};
    assert_ok(hone_visit_trials(runtime, call, find_outcome, &wanted));
    return wanted;
}

static void tune_fully(hone_runtime *runtime, const hone_call *call)
{
    const hone_tune_options options = {
        .size = sizeof options, .effort = HONE_EFFORT_EXHAUSTIVE, .budget_seconds = 120};
    assert_ok(hone_tune(runtime, call, &options));
}

/* WRONG=1 is off by an amount that only an f64 can show. */
static const char daxpy[] =
    "{'version': 1, 'operator': 'test.daxpy', 'attrs': {'a': 'real'},"
    " 'operands': {'x': {'access': 'in', 'dtype': 'f64', 'shape': ['N']}, 'y': {'access': 'inout', "
    "'dtype': 'f64', 'shape': ['N']}},"
    " 'variants': [{'name': 'plain', 'knobs': {'WRONG': [0, 1]},"
    "   'source': 'kernel void daxpy(double a, global const double *x, global double *y) {"
    "      y[get_global_id(0)] += a * x[get_global_id(0)] + WRONG * 1e-9; }',"
    "   'launches': [{'kernel': 'daxpy', 'global': ['N'], 'args': [{'double': 'a'}, 'x', 'y']}]}]}";

START_TEST(the_default_is_the_reference_and_any_dense_view_is_served)
{
    hone_runtime *runtime = open_with(HONE_MODE_STRICT, NULL, daxpy);
    const hone_attr a = hone_real("a", 1 + 0x1p-40);
    const int64_t aligned = hone_runtime_device(runtime)->pointer_alignment / 8;
    const int64_t offsets[][2] = {{0, 0}, {aligned, 2 * aligned}, {3, 0}, {0, 5}};
    for (int at = 0; at < COUNT_OF(offsets); at++) {
        const hone_tensor x = counting(HONE_F64, COUNT, offsets[at][0]),
                          y = counting(HONE_F64, COUNT, offsets[at][1]);
        const hone_tensor *operands[] = {&x, &y};
        const hone_call call = hone_make_call("test.daxpy", operands, 2, &a, 1);
        if (at == 0) {
            tune_fully(runtime, &call);
            ck_assert_int_eq(outcome_of(runtime, &call, "WRONG=0").status, HONE_TRIAL_PASSED);
            ck_assert_int_eq(outcome_of(runtime, &call, "WRONG=1").status, HONE_TRIAL_WRONG);
        }
        assert_ok(run(runtime, &call));
        assert_line(&y, 0, 2 + 0x1p-40);
        test_release(&x);
        test_release(&y);
    }
    const hone_tensor gapped =
        test_upload(hone_strided(NULL, HONE_F64, SHAPE(4), (int64_t[]){2}, 0), NULL);
    const hone_tensor y = counting(HONE_F64, 4, 0);
    const hone_tensor *operands[] = {&gapped, &y};
    const hone_call call = hone_make_call("test.daxpy", operands, 2, &a, 1);
    assert_fails(run(runtime, &call), HONE_ERROR_ARGUMENT,
                 "x is [4] with strides [2]; it must be dense");
    const hone_call sum = hone_make_call("sum", operands, 2, NULL, 0);
    assert_fails(run(runtime, &sum), HONE_ERROR_ARGUMENT, "x is f64; its type must be one of f32");
    test_release(&gapped);
    test_release(&y);
    hone_destroy(runtime);
}
END_TEST

/* y = 7 + 2 * (3 * x + 1), through two temporaries and two builds of one kernel. */
static const char stages[] = "{'version': 1, 'operator': 'test.stages',"
                             " 'operands': {'x': {'access': 'in', 'dtype': 'i32', 'shape': ['N']}, "
                             "'y': {'access': 'out', 'dtype': 'i32', 'shape': ['N']}},"
                             " 'variants': [{'name': 'two', 'file': ['first.cl', 'add.cl'],"
                             "   'temporaries': {'unused': {'dtype': 'u8', 'shape': [3]}, 't': "
                             "{'dtype': 'i32', 'shape': ['N']}},"
                             "   'launches': [{'fill': 't', 'value': 1}, {'fill': 'y', 'value': 7},"
                             "     {'kernel': 'add', 'global': ['N'], 'local': [1], 'defines': "
                             "{'TIMES': 3}, 'args': ['x', 't', {'local': 4}]},"
                             "     {'kernel': 'add', 'global': ['N'], 'local': [1], 'defines': "
                             "{'TIMES': 2}, 'args': ['t', 'y', {'local': 4}]}]}]}";

static void write_stages(void)
{
    static const char *const files[][2] = {
        {"once.h", "#pragma once\n#include \"once.h\"\nint times(int x) { return TIMES * x; }"},
        {"first.cl",
         "#if 0\n#include \"once.h\"\n#include \"absent.h\"\n#endif\n/*\n#include \"add.cl\"\n*/\n"
         "#include \"once.h\" // a comment\n#include <hone/types.cl>"},
        {"add.cl", "#include \"once.h\"\n#include \"hone/subgroup.cl\"\n"
                   "kernel void add(global element_of(I32) *x, global int *y, local int *own) {\n"
                   "    own[lane_index()] = times(load_as(I32, 1, x + get_global_id(0)));\n"
                   "    y[get_global_id(0)] += own[0];\n}"}};
    for (int at = 0; at < COUNT_OF(files); at++)
        test_write(files[at][0], files[at][1], strlen(files[at][1]));
}

START_TEST(stages_with_their_own_defines_are_served_from_binaries_and_in_graphs)
{
    write_stages();
    const hone_tensor x = counting(HONE_I32, COUNT, 1), y = counting(HONE_I32, COUNT, 0),
                      z = counting(HONE_I32, COUNT, 3);
    const hone_tensor *operands[] = {&x, &y};
    const hone_call call = hone_make_call("test.stages", operands, 2, NULL, 0);
    hone_runtime *runtime = open_with(HONE_MODE_TUNE, test_path("stages.db"), stages);
    assert_ok(run(runtime, &call));
    assert_line(&y, 9, 6);
    hone_save(runtime);
    hone_destroy(runtime);

    runtime = open_with(HONE_MODE_STRICT, test_path("stages.db"), stages);
    hone_graph *graph;
    operands[1] = &z;
    assert_ok(hone_graph_create(runtime, &graph));
    assert_ok(hone_run(runtime, &call, hone_graph_record(graph), 0, NULL, NULL));
    assert_ok(hone_graph_plan(graph, NULL));
    for (int replay = 0; replay < 2; replay++)
        assert_ok(hone_graph_enqueue(graph, test_opencl()->queue, 0, NULL, NULL));
    assert_line(&z, 9, 6);
    ck_assert_uint_eq(hone_count(runtime, HONE_COUNT_SOURCE_BUILDS), 0);
    hone_graph_destroy(graph);
    hone_destroy(runtime);
    test_release(&x);
    test_release(&y);
    test_release(&z);
}
END_TEST

START_TEST(a_build_error_names_the_included_file_and_line)
{
    write_stages();
    const char *broken = "#pragma once\n\nint times(int x) { return unknown; }";
    test_write("once.h", broken, strlen(broken));
    hone_runtime *runtime = open_with(HONE_MODE_CACHED, NULL, stages);
    const hone_tensor x = counting(HONE_I32, 4, 0), y = counting(HONE_I32, 4, 0);
    const hone_tensor *operands[] = {&x, &y};
    const hone_call call = hone_make_call("test.stages", operands, 2, NULL, 0);
    assert_fails(run(runtime, &call), HONE_ERROR_BUILD, "once.h:3");
    test_release(&x);
    test_release(&y);
    hone_destroy(runtime);
}
END_TEST

/* Each pixel is its right neighbour in the last slice. With BY=2 it is not. */
static const char images[] =
    "{'version': 1, 'operator': 'test.images',"
    " 'operands': {'x': {'access': 'in', 'dtype': 'u8', 'shape': ['D', 'H', 'W', 4], 'image': "
    "'3d', 'normalized': true},"
    "              'y': {'access': 'out', 'dtype': 'f32', 'shape': ['H', 'W', 4], 'image': '2d'}},"
    " 'variants': [{'name': 'shift', 'knobs': {'BY': [1, 2]},"
    "   'source': 'kernel void shift(read_only image3d_t x, write_only image2d_t y, sampler_t "
    "edge, int2 step) {"
    "      int2 at = (int2)(get_global_id(0), get_global_id(1));"
    "      write_imagef(y, at, round(255 * read_imagef(x, edge, (int4)(at.x + step.x, at.y, "
    "step.y, 0)))); }',"
    "   'launches': [{'kernel': 'shift', 'global': ['W', 'H'], 'local': [1, 1],"
    "      'args': ['x', 'y', {'sampler': {'addressing': 'clamp_to_edge'}}, {'int2': ['BY', 'D - "
    "1']}]}]}]}";

static cl_mem make_image(cl_channel_type type, size_t width, size_t depth, void *pixels)
{
    const cl_image_format format = {CL_RGBA, type};
    const cl_image_desc shape = {.image_type =
                                     depth ? CL_MEM_OBJECT_IMAGE3D : CL_MEM_OBJECT_IMAGE2D,
                                 .image_width = width,
                                 .image_height = 3,
                                 .image_depth = depth};
    cl_mem image = clCreateImage(test_opencl()->context, pixels ? CL_MEM_COPY_HOST_PTR : 0, &format,
                                 &shape, pixels, NULL);
    ck_assert_ptr_nonnull(image);
    return image;
}

START_TEST(images_are_tuned_checked_and_served)
{
    hone_runtime *runtime = open_with(HONE_MODE_STRICT, NULL, images);
    unsigned char pixels[2][3][5][4];
    for (size_t at = 0; at < sizeof pixels; at++)
        ((unsigned char *)pixels)[at] = (unsigned char)at;
    const hone_tensor x =
        hone_dense(make_image(CL_UNORM_INT8, 5, 2, pixels), HONE_U8, SHAPE(2, 3, 5, 4));
    hone_tensor y = hone_dense(make_image(CL_FLOAT, 5, 0, NULL), HONE_F32, SHAPE(3, 5, 4));
    const hone_tensor *operands[] = {&x, &y};
    const hone_call call = hone_make_call("test.images", operands, 2, NULL, 0);
    tune_fully(runtime, &call);
    ck_assert_int_eq(outcome_of(runtime, &call, "BY=2").status, HONE_TRIAL_WRONG);
    assert_ok(run(runtime, &call));
    float got[3][5][4];
    ck_assert_int_eq(clEnqueueReadImage(test_opencl()->queue, y.buffer, CL_TRUE,
                                        (size_t[]){0, 0, 0}, (size_t[]){5, 3, 1}, 0, 0, got, 0,
                                        NULL, NULL),
                     CL_SUCCESS);
    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 5; column++)
            ck_assert_float_eq(got[row][column][2], pixels[1][row][column < 4 ? column + 1 : 4][2]);

    const cl_mem others[] = {make_image(CL_FLOAT, 6, 0, NULL),
                             make_image(CL_UNORM_INT8, 5, 0, NULL), test_upload(y, NULL).buffer};
    const char *const complaints[] = {"its image is 6 wide", "must have 4 channels of f32",
                                      "y must be a 2D image"};
    for (int at = 0; at < COUNT_OF(others); at++) {
        test_release(&y);
        y.buffer = others[at];
        assert_fails(run(runtime, &call), HONE_ERROR_ARGUMENT, complaints[at]);
    }
    test_release(&x);
    test_release(&y);
    hone_destroy(runtime);
}
END_TEST

/* LIMIT=101 is wrong only for a larger value than random data has. The kernel ruins its input. */
static const char real_data[] =
    "{'version': 1, 'operator': 'test.real',"
    " 'operands': {'x': {'access': 'inout', 'dtype': 'i32', 'shape': ['N'], 'data': 'real'}},"
    " 'variants': [{'name': 'clamp', 'knobs': {'LIMIT': [1000, 101]},"
    "   'source': 'kernel void k(global int *x, int limit) { x[get_global_id(0)] = 2 * "
    "min(x[get_global_id(0)], limit); }',"
    "   'launches': [{'kernel': 'k', 'global': ['N'], 'local': [1], 'args': ['x', {'int': "
    "'LIMIT'}]}]}]}";

START_TEST(trials_use_a_copy_of_real_data)
{
    hone_runtime *runtime = open_with(_i ? HONE_MODE_TUNE : HONE_MODE_CACHED, NULL, real_data);
    hone_tensor x = hone_dense(NULL, HONE_I32, SHAPE(COUNT));
    const hone_tensor *operands[] = {&x};
    const hone_call call = hone_make_call("test.real", operands, 1, NULL, 0);
    assert_fails(hone_tune(runtime, &call, NULL), HONE_ERROR_ARGUMENT,
                 "trials need the real data of x");

    x = counting(HONE_I32, COUNT, 7);
    assert_ok(run(runtime, &call));
    ck_assert_int_eq(hone_count(runtime, HONE_COUNT_TRIALS) > 0, _i);
    tune_fully(runtime, &call);
    assert_line(&x, 0, 2);
    const outcome wrong = outcome_of(runtime, &call, "LIMIT=101");
    ck_assert_int_eq(wrong.status, HONE_TRIAL_WRONG);
    ck_assert_ptr_nonnull(strstr(wrong.reason, "is 202, and should be 204"));
    test_release(&x);
    hone_destroy(runtime);
}
END_TEST

START_TEST(a_space_may_have_32_knobs_of_many_values)
{
    char text[12000];
    int length = sprintf(text, "{'version': 1, 'operator': 'test.wide', 'operands': {'y': "
                               "{'access': 'out', 'dtype': 'i32', 'shape': [1]}},"
                               " 'variants': [{'name': 'v', 'source': 'kernel void k(global int "
                               "*y, int n) { *y = K31 + n; }', 'knobs': {");
    for (int knob = 0; knob < HONE_MAX_WIDE_KNOBS; knob++) {
        length += sprintf(text + length, "%s'K%d': [0", knob ? "], " : "", knob);
        for (int value = 1; value < 50; value++)
            length += sprintf(text + length, ", %d", value);
    }
    sprintf(text + length,
            "]}, 'launches': [{'kernel': 'k', 'global': [1], 'args': ['y', {'int': 'K30 - 98'}]}],"
            " 'require': ['K30 + K31 == 0 || K30 + K31 == 98']}]}");
    hone_runtime *runtime = open_with(HONE_MODE_CACHED, NULL, text);
    const hone_tensor y = counting(HONE_I32, 1, 0);
    const hone_tensor *operands[] = {&y};
    const hone_call call = hone_make_call("test.wide", operands, 1, NULL, 0);
    hone_plan *plan;
    hone_plan_options options = {.size = sizeof options, .variant = "v", .knobs = "K30=49,K31=49"};
    assert_fails(hone_plan_create(runtime, &call, &options, &plan), HONE_ERROR_NO_CANDIDATE,
                 "is 0, and should be -98");
    assert_ok(hone_tune(runtime, &call, NULL));
    assert_ok(run(runtime, &call));
    assert_line(&y, -98, 0);
    test_release(&y);
    hone_destroy(runtime);
}
END_TEST

static const char *const wrong_arguments[][2] = {
    {"{'long': 1}, {'long': 1}", "gives a number as argument 1 of k, which takes a buffer there"},
    {"'y', 'y'", "gives a buffer as argument 2 of k, which takes a number there"},
    {"{'local': 8}, {'long': 1}", "gives local memory as argument 1 of k"},
    {"'y'", "gives 1 arguments to k, which takes 2"}};

/* The first variant takes only even sizes. */
static hone_runtime *open_with_arguments(const char *arguments)
{
    char variant[512], text[2048];
    snprintf(variant, sizeof variant,
             "'source': 'kernel void k(global int *y, long n) { y[get_global_id(0)] = n; }',"
             " 'launches': [{'kernel': 'k', 'global': ['N'], 'local': [1], 'args': [%s]}]",
             arguments);
    snprintf(
        text, sizeof text,
        "{'version': 1, 'operator': 'test.k', 'operands': {'y': {'access': 'out', 'dtype': 'i32', "
        "'shape': ['N']}},"
        " 'variants': [{'name': 'even', 'require': ['N %% 2 == 0'], %s}, {'name': 'any', %s}]}",
        variant, variant);
    return open_with(HONE_MODE_TUNE, NULL, text);
}

START_TEST(an_argument_of_the_wrong_kind_is_an_error_and_no_crash)
{
    hone_runtime *runtime = open_with_arguments(wrong_arguments[_i][0]);
    const hone_tensor y = counting(HONE_I32, 7, 0);
    const hone_tensor *operands[] = {&y};
    const hone_call call = hone_make_call("test.k", operands, 1, NULL, 0);
    assert_fails(run(runtime, &call), HONE_ERROR_BUILD, wrong_arguments[_i][1]);
    test_release(&y);
    hone_destroy(runtime);
}
END_TEST

START_TEST(where_the_first_variant_refuses_the_next_is_the_reference)
{
    hone_runtime *runtime = open_with_arguments("'y', {'long': 'N'}");
    const hone_tensor y = counting(HONE_I32, 7, 0);
    const hone_tensor *operands[] = {&y};
    const hone_call call = hone_make_call("test.k", operands, 1, NULL, 0);
    assert_ok(run(runtime, &call));
    assert_line(&y, 7, 0);
    test_release(&y);
    hone_destroy(runtime);
}
END_TEST

static bool describe_in_c(void *user, const hone_problem *problem, const int32_t *knobs,
                          hone_recipe *recipe)
{
    const hone_tensor *y = hone_operand(problem, 0);
    hone_launch_exact(recipe, "k", 1, y->shape, NULL);
    hone_arg_pointer(recipe, y);
    return true;
}

/* The variant has the size that the first release gave it. */
START_TEST(a_variant_in_c_takes_plain_pointers_and_hones_headers)
{
    hone_variant variant = {
        .size = HONE_SIZE_THROUGH(hone_variant, revision),
        .name = "v",
        .describe = describe_in_c,
        .source =
            "#include <hone/types.cl>\n"
            "kernel void k(global ushort *y) { store_as(BF16, 1, y + get_global_id(0), 1.5f); }",
        .wide_knobs = (hone_wide_knob[]){{.name = "past the end"}}};
    const hone_operator op = {.size = sizeof op,
                              .name = "test.c",
                              .reference_variant = &variant,
                              .operands = (hone_operand_def[]){HONE_OUTPUT("y", 0), HONE_END},
                              .variants = (const hone_variant *[]){&variant, NULL}};
    hone_runtime *runtime = test_runtime(HONE_MODE_CACHED, NULL);
    assert_ok(hone_register_operator(runtime, &op));
    hone_tensor y = counting(HONE_BF16, 8, hone_runtime_device(runtime)->pointer_alignment);
    const hone_tensor *operands[] = {&y};
    const hone_call call = hone_make_call("test.c", operands, 1, NULL, 0);
    assert_ok(run(runtime, &call));
    assert_line(&y, 1.5, 0);
    y.offset = 1;
    assert_fails(run(runtime, &call), HONE_ERROR_NO_CANDIDATE, "pointer_alignment");
    y.dtype = HONE_F64;
    assert_fails(run(runtime, &call), HONE_ERROR_ARGUMENT, "y is f64");
    test_release(&y);
    hone_destroy(runtime);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("manifest_running");
    TCase *tests = test_case(suite, "running");
    tcase_add_test(tests, the_default_is_the_reference_and_any_dense_view_is_served);
    tcase_add_test(tests, stages_with_their_own_defines_are_served_from_binaries_and_in_graphs);
    tcase_add_test(tests, a_build_error_names_the_included_file_and_line);
    tcase_add_test(tests, images_are_tuned_checked_and_served);
    tcase_add_loop_test(tests, trials_use_a_copy_of_real_data, 0, 2);
    tcase_add_test(tests, a_space_may_have_32_knobs_of_many_values);
    tcase_add_loop_test(tests, an_argument_of_the_wrong_kind_is_an_error_and_no_crash, 0,
                        COUNT_OF(wrong_arguments));
    tcase_add_test(tests, where_the_first_variant_refuses_the_next_is_the_reference);
    tcase_add_test(tests, a_variant_in_c_takes_plain_pointers_and_hones_headers);
    return suite;
}
