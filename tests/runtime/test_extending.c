/* Users' operators and variants, through the public headers alone. */
#include "support/axpy.h"

static hone_runtime *runtime;
static axpy_call call;
static hone_operator op;
static hone_variant variant;
static const hone_variant *const only_variant[] = {&variant, NULL};

static void set_up(void)
{
    runtime = axpy_runtime(HONE_MODE_TUNE, NULL);
    axpy_open(&call, 100, 3);
    variant = test_axpy_direct;
    op = test_axpy;
    op.name = call.call.op = "test.mine";
    op.variants = only_variant;
}

static void tear_down(void)
{
    axpy_close(&call);
    hone_destroy(runtime);
}

static hone_status register_and_run(void)
{
    assert_ok(hone_register_operator(runtime, &op));
    return axpy_run(runtime, &call);
}

static hone_status plan_untuned(void)
{
    hone_plan_options options = HONE_PLAN_OPTIONS_INIT;
    options.flags = HONE_PLAN_UNTUNED;
    hone_plan *plan;
    hone_status status = hone_plan_create(runtime, &call.call, &options, &plan);
    hone_plan_destroy(plan);
    return status;
}

static const char doubling_source[] =
    "kernel void scale(global const float *x, long x_at, global float *y, long y_at, long length,\n"
    "                  float factor)\n"
    "{\n"
    "    if (get_global_id(0) < length)\n"
    "        y[y_at + get_global_id(0)] = 2 * x[x_at + get_global_id(0)];\n"
    "}\n";

START_TEST(a_kernel_that_does_not_build_gives_the_compilers_line)
{
    variant.source = "kernel void scale(void)\n{\n    undeclared = 1;\n}\n";
    assert_fails(register_and_run(), HONE_ERROR_NO_CANDIDATE, "undeclared");
    assert_fails(plan_untuned(), HONE_ERROR_BUILD, "test.mine: the variant direct did not build");
    ck_assert_msg(test_error_mentions(":3:"), "%s", hone_last_error());
}
END_TEST

START_TEST(a_launch_that_does_not_fit_its_kernel_is_named)
{
    variant.source = _i ? "kernel void scale(global float *x) {}" : "kernel void scales(void) {}";
    assert_ok(hone_register_operator(runtime, &op));
    assert_fails(plan_untuned(), HONE_ERROR_BUILD,
                 _i ? "gives 6 arguments to scale, which takes 1" : "no such kernel");
}
END_TEST

static bool describe_backwards(void *user, const hone_problem *problem, const int32_t *knobs,
                               hone_recipe *recipe)
{
    hone_arg_int(recipe, 1);
    return true;
}

START_TEST(a_misused_recipe_is_named)
{
    variant.describe = describe_backwards;
    assert_ok(hone_register_operator(runtime, &op));
    assert_fails(plan_untuned(), HONE_ERROR_DEFINITION,
                 "direct refuses the problem: it adds an argument before hone_launch");
}
END_TEST

static bool expect_nothing(void *user, const hone_problem *problem, hone_data *data)
{
    return true;
}

START_TEST(a_reference_that_checks_nothing_is_a_mistake)
{
    op.reference = expect_nothing;
    assert_fails(register_and_run(), HONE_ERROR_DEFINITION, "must call hone_expect");
}
END_TEST

START_TEST(a_plain_kernel_can_be_the_reference)
{
    op.reference = NULL;
    op.reference_variant = &test_axpy_staged;
    if (_i) {
        variant.source = doubling_source;
        assert_fails(register_and_run(), HONE_ERROR_NO_CANDIDATE, "should be");
    } else {
        assert_ok(register_and_run());
    }
    ck_assert(axpy_holds(&call, _i ? 0 : 3));
}
END_TEST

static bool describe_total(void *times_asked, const hone_problem *problem, const int32_t *knobs,
                           hone_recipe *recipe)
{
    ++*(int *)times_asked;
    hone_launch_1d(recipe, "total", 1, 1);
    hone_arg_tensor(recipe, hone_operand(problem, 1));
    return true;
}

START_TEST(a_wrong_variant_competes_in_a_built_in_operator_and_loses)
{
    static int times_asked;
    hone_variant instant = {.size = sizeof instant,
                            .name = "test.instant",
                            .source = "kernel void total(global float *y, long at) { y[at] = 0; }",
                            .describe = describe_total,
                            .user = &times_asked};
    assert_ok(hone_register_variant(runtime, "sum", &instant));
    hone_tensor y = hone_slice(&call.y, 0, 0, 1);
    assert_ok(hone_sum(runtime, &call.x, HONE_ALL_AXES, &y, test_opencl()->queue, 0, NULL, NULL));
    double total;
    test_download(&y, &total);
    ck_assert_double_eq(total, 4950);
    ck_assert_int_gt(times_asked, 0);
}
END_TEST

/* Halves x into scratch, scales that in place, and doubles it into y. */
static bool describe_composed(void *inner, const hone_problem *problem, const int32_t *knobs,
                              hone_recipe *recipe)
{
    const hone_tensor *x = hone_operand(problem, AXPY_X);
    hone_tensor stage = hone_scratch(recipe, HONE_F32, x->rank, x->shape);
    const hone_tensor *operands[] = {x, &stage, &stage, hone_operand(problem, AXPY_Y)};
    const double factors[] = {0.5, hone_attr_real(problem, 0), 2};
    for (int step = 0; step < 3; step++) {
        hone_attr factor = hone_real("factor", factors[step]);
        hone_call stepped = hone_make_call(inner, operands + step, 2, &factor, 1);
        hone_step_operator(recipe, &stepped);
    }
    return true;
}

START_TEST(operator_steps_are_tuned_under_their_own_keys)
{
    variant = (hone_variant){.size = sizeof variant,
                             .name = "composed",
                             .describe = describe_composed,
                             .user = "test.axpy"};
    axpy_close(&call);
    axpy_open(&call, 101, 3);
    call.call.op = op.name;
    assert_ok(register_and_run());
    ck_assert(axpy_holds(&call, 3));

    uint64_t trials = hone_count(runtime, HONE_COUNT_TRIALS);
    call.call.op = "test.axpy";
    assert_ok(axpy_run(runtime, &call));
    ck_assert_uint_eq(hone_count(runtime, HONE_COUNT_TRIALS), trials);
}
END_TEST

START_TEST(an_operator_that_calls_itself_is_a_mistake)
{
    variant = (hone_variant){.size = sizeof variant,
                             .name = "composed",
                             .describe = describe_composed,
                             .user = "test.mine"};
    assert_ok(hone_register_operator(runtime, &op));
    assert_fails(plan_untuned(), HONE_ERROR_DEFINITION, "nest over");
    ck_assert_int_ne(axpy_run(runtime, &call), HONE_OK);
}
END_TEST

static hone_status copy_by_library(void *calls, const hone_problem *problem, const int32_t *knobs,
                                   const cl_mem *buffers, const hone_tensor *scratch,
                                   cl_command_queue queue)
{
    const hone_tensor *x = hone_operand(problem, AXPY_X);
    size_t size = hone_dtype_size(x->dtype);
    ++*(int *)calls;
    cl_int code = clEnqueueCopyBuffer(queue, buffers[AXPY_X], buffers[AXPY_Y], x->offset * size,
                                      hone_operand(problem, AXPY_Y)->offset * size,
                                      x->shape[0] * size, 0, NULL, NULL);
    return code == CL_SUCCESS ? HONE_OK : HONE_ERROR_OPENCL;
}

static bool describe_library(void *user, const hone_problem *problem, const int32_t *knobs,
                             hone_recipe *recipe)
{
    hone_step_library(recipe, copy_by_library, NULL);
    return hone_attr_real(problem, 0) == 1;
}

static hone_plan *plan_a_library(int *calls)
{
    variant = (hone_variant){.size = sizeof variant,
                             .name = "test.library",
                             .describe = describe_library,
                             .user = calls,
                             .flags = HONE_VARIANT_LIBRARY};
    assert_ok(hone_register_variant(runtime, "test.axpy", &variant));
    call.call.op = "test.axpy";
    call.factor.real = 1;
    hone_plan_options options = HONE_PLAN_OPTIONS_INIT;
    options.variant = variant.name;
    hone_plan *plan;
    assert_ok(hone_plan_create(runtime, &call.call, &options, &plan));
    return plan;
}

START_TEST(a_library_call_that_waits_blocks_no_other_queue)
{
    static int calls;
    calls = 0;
    hone_plan *plan = plan_a_library(&calls);

    cl_event held = clCreateUserEvent(test_opencl()->context, NULL), done[2];
    cl_command_queue queues[2];
    for (int at = 0; at < 2; at++) {
        queues[at] = clCreateCommandQueue(test_opencl()->context, test_opencl()->device,
                                          CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
        assert_ok(hone_plan_enqueue(plan, &call.call, queues[at], at == 0, &held, &done[at]));
    }
    ck_assert_int_eq(clWaitForEvents(1, &done[1]), CL_SUCCESS);
    clSetUserEventStatus(held, CL_COMPLETE);
    for (int at = 0; at < 2; at++) {
        ck_assert_int_eq(clWaitForEvents(1, &done[at]), CL_SUCCESS);
        clReleaseEvent(done[at]);
        clReleaseCommandQueue(queues[at]);
    }
    clReleaseEvent(held);
    hone_plan_destroy(plan);
}
END_TEST

START_TEST(a_library_is_warmed_when_planned_and_works_on_any_queue)
{
    static int calls;
    calls = 0;
    hone_plan *plan = plan_a_library(&calls);
    ck_assert_int_eq(calls, 2); /* checked, and warmed */
    ck_assert_uint_eq(hone_count(runtime, HONE_COUNT_SOURCE_BUILDS), 1);

    cl_event done;
    cl_command_queue queue =
        clCreateCommandQueue(test_opencl()->context, test_opencl()->device,
                             _i ? CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE : 0, NULL);
    assert_ok(hone_plan_enqueue(plan, &call.call, queue, 0, NULL, &done));
    ck_assert_int_eq(clWaitForEvents(1, &done), CL_SUCCESS);
    ck_assert(axpy_holds(&call, 1));
    clReleaseEvent(done);
    clReleaseCommandQueue(queue);
    hone_plan_destroy(plan);

    /* It does not compete at quick effort. */
    assert_ok(axpy_run(runtime, &call));
    ck_assert_int_eq(calls, 3);
}
END_TEST

START_TEST(a_file_that_is_no_plugin_is_named)
{
    assert_fails(hone_load_plugin(runtime, "missing.so"), HONE_ERROR_DEFINITION, "missing.so: ");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("extending");
    TCase *tests = test_case(suite, "extending");
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, a_kernel_that_does_not_build_gives_the_compilers_line);
    tcase_add_loop_test(tests, a_launch_that_does_not_fit_its_kernel_is_named, 0, 2);
    tcase_add_test(tests, a_misused_recipe_is_named);
    tcase_add_test(tests, a_reference_that_checks_nothing_is_a_mistake);
    tcase_add_loop_test(tests, a_plain_kernel_can_be_the_reference, 0, 2);
    tcase_add_test(tests, a_wrong_variant_competes_in_a_built_in_operator_and_loses);
    tcase_add_test(tests, operator_steps_are_tuned_under_their_own_keys);
    tcase_add_test(tests, an_operator_that_calls_itself_is_a_mistake);
    tcase_add_test(tests, a_library_call_that_waits_blocks_no_other_queue);
    tcase_add_loop_test(tests, a_library_is_warmed_when_planned_and_works_on_any_queue, 0, 2);
    tcase_add_test(tests, a_file_that_is_no_plugin_is_named);
    return suite;
}
