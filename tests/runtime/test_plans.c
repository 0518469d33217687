#include "support/axpy.h"

#include <string.h>

static hone_runtime *runtime;
static axpy_call call;
static hone_plan_options options;
static hone_plan *plan;

static void set_up(void)
{
    runtime = axpy_runtime(HONE_MODE_TUNE, NULL);
    axpy_open(&call, 1000, 3);
    options = (hone_plan_options)HONE_PLAN_OPTIONS_INIT;
}

static void tear_down(void)
{
    hone_plan_destroy(plan);
    axpy_close(&call);
    hone_destroy(runtime);
}

static hone_status enqueue(const axpy_call *real)
{
    return hone_plan_enqueue(plan, &real->call, test_opencl()->queue, 0, NULL, NULL);
}

START_TEST(a_plan_needs_no_buffers_and_tells_its_winner)
{
    hone_tensor x = hone_dense(NULL, HONE_F32, SHAPE(1000));
    hone_tensor y;
    const hone_tensor *operands[] = {&x, NULL};
    hone_call planned = hone_make_call("test.axpy", operands, 2, NULL, 0);
    assert_ok(hone_infer(runtime, &planned, AXPY_Y, &y));
    operands[AXPY_Y] = &y;
    assert_ok(hone_plan_create(runtime, &planned, NULL, &plan));

    const hone_plan_info *info = hone_plan_get_info(plan);
    ck_assert_str_eq(info->key, "test.axpy length=1024");
    ck_assert_int_eq(info->origin, HONE_ORIGIN_TUNED);
    ck_assert_double_gt(info->median_us, 0);
    ck_assert_uint_eq(info->scratch_bytes, strcmp(info->variant, "staged") == 0 ? 4096 : 0);
    assert_ok(enqueue(&call));
    ck_assert(axpy_holds(&call, 3));
}
END_TEST

START_TEST(a_plan_serves_a_growing_problem_until_its_winner_refuses)
{
    options.variant = "direct";
    options.knobs = "GROUP=64";
    assert_ok(hone_plan_create(runtime, &call.call, &options, &plan));
    ck_assert_str_eq(hone_plan_get_info(plan)->knobs, "GROUP=64");
    ck_assert_int_eq(hone_plan_get_info(plan)->origin, HONE_ORIGIN_FORCED);
    for (int64_t length = 2; length < 100000; length *= 3) {
        axpy_call grown;
        axpy_open(&grown, length, 5);
        assert_ok(enqueue(&grown));
        ck_assert(axpy_holds(&grown, 5));
        axpy_close(&grown);
    }
    axpy_call odd;
    axpy_open(&odd, 999, 5);
    assert_fails(enqueue(&odd), HONE_ERROR_REPLAN, "the length is odd");
    ck_assert(axpy_holds(&odd, 0));
    axpy_close(&odd);
    ck_assert_uint_eq(hone_count(runtime, HONE_COUNT_TRIALS), 0);
    ck_assert_uint_eq(hone_count(runtime, HONE_COUNT_SOURCE_BUILDS), 1);
}
END_TEST

START_TEST(a_plan_rechecks_its_call_and_never_builds)
{
    hone_tensor total = test_upload(hone_dense(NULL, HONE_F32, SHAPE(1)), NULL);
    const hone_tensor *operands[] = {&call.x, &total};
    hone_call sum = hone_make_call("sum", operands, 2, NULL, 0);
    options.flags = HONE_PLAN_UNTUNED;
    assert_ok(hone_plan_create(runtime, &sum, &options, &plan));
    assert_fails(enqueue(&call), HONE_ERROR_ARGUMENT, "the plan is for sum");

    cl_command_queue queue = test_opencl()->queue;
    call.x.shape[0] = 1001;
    assert_fails(hone_plan_enqueue(plan, &sum, queue, 0, NULL, NULL), HONE_ERROR_ARGUMENT,
                 "its buffer has 4000");
    call.x.dtype = total.dtype = HONE_F16;
    assert_fails(hone_plan_enqueue(plan, &sum, queue, 0, NULL, NULL), HONE_ERROR_REPLAN,
                 "another build");
    ck_assert_uint_eq(hone_count(runtime, HONE_COUNT_SOURCE_BUILDS), 1);
    test_release(&total);
}
END_TEST

static bool stop_after_a_trial(void *calls, const hone_progress *progress)
{
    ck_assert_ptr_nonnull(strstr(progress->key, "test.axpy"));
    ck_assert(progress->fraction >= 0 && progress->fraction <= 1);
    ++*(int *)calls;
    return progress->trials == 0;
}

START_TEST(a_progress_callback_can_cancel_and_tuning_resumes)
{
    int calls = 0;
    options.progress = stop_after_a_trial;
    options.progress_user = &calls;
    options.budget_seconds = 60;
    assert_fails(hone_plan_create(runtime, &call.call, &options, &plan), HONE_ERROR_CANCELLED, "");
    ck_assert_ptr_null(plan);
    ck_assert_int_gt(calls, 0);
    assert_ok(hone_plan_create(runtime, &call.call, NULL, &plan));
    ck_assert_int_eq(hone_plan_get_info(plan)->origin, HONE_ORIGIN_TUNED);
}
END_TEST

START_TEST(bad_plan_options_are_named)
{
    options.variant = "fastest";
    assert_fails(hone_plan_create(runtime, &call.call, &options, &plan), HONE_ERROR_ARGUMENT,
                 "no variant \"fastest\"; it has direct, staged");
    options.variant = NULL;
    options.knobs = "GROUP=32";
    assert_fails(hone_plan_create(runtime, &call.call, &options, &plan), HONE_ERROR_ARGUMENT,
                 "without a variant");
    options.knobs = NULL;
    options.budget_seconds = -1;
    assert_fails(hone_plan_create(runtime, &call.call, &options, &plan), HONE_ERROR_ARGUMENT,
                 "budget_seconds");
}
END_TEST

START_TEST(a_problem_too_large_for_private_buffers_gets_the_default_and_one_warning)
{
    hone_tensor x =
        hone_dense(NULL, HONE_F32, SHAPE(hone_runtime_device(runtime)->memory_bytes / 8 * 2));
    hone_tensor y = x;
    hone_call huge = hone_make_call("test.axpy", (const hone_tensor *[]){&x, &y}, 2, NULL, 0);
    for (int again = 0; again < 2; again++) {
        hone_plan_destroy(plan);
        assert_ok(hone_plan_create(runtime, &huge, NULL, &plan));
        ck_assert_int_eq(hone_plan_get_info(plan)->origin, HONE_ORIGIN_DEFAULT);
    }
    ck_assert_uint_eq(hone_count(runtime, HONE_COUNT_WARNINGS), 1);
    ck_assert_uint_eq(hone_count(runtime, HONE_COUNT_TRIALS), 0);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("plans");
    TCase *tests = test_case(suite, "plans");
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, a_plan_needs_no_buffers_and_tells_its_winner);
    tcase_add_test(tests, a_plan_serves_a_growing_problem_until_its_winner_refuses);
    tcase_add_test(tests, a_plan_rechecks_its_call_and_never_builds);
    tcase_add_test(tests, a_progress_callback_can_cancel_and_tuning_resumes);
    tcase_add_test(tests, bad_plan_options_are_named);
    tcase_add_test(tests, a_problem_too_large_for_private_buffers_gets_the_default_and_one_warning);
    return suite;
}
