/* What each mode does on a miss, and what a later runtime finds. */
#include "os/clock.h"
#include "support/axpy.h"
#include "support/files.h"

#include <hone/cache.h>
#include <stdlib.h>

static void run_and_check(hone_runtime *runtime, int64_t length)
{
    axpy_call call;
    axpy_open(&call, length, 3);
    assert_ok(axpy_run(runtime, &call));
    ck_assert(axpy_holds(&call, 3));
    axpy_close(&call);
}

static hone_origin origin_at(hone_runtime *runtime, int64_t length)
{
    axpy_call call;
    hone_plan *plan;
    axpy_open(&call, length, 3);
    assert_ok(hone_plan_create(runtime, &call.call, NULL, &plan));
    hone_origin origin = hone_plan_get_info(plan)->origin;
    hone_plan_destroy(plan);
    axpy_close(&call);
    return origin;
}

static void tune_into(const char *path, int64_t length)
{
    hone_runtime *runtime = axpy_runtime(HONE_MODE_TUNE, path);
    ck_assert_int_eq(origin_at(runtime, length), HONE_ORIGIN_TUNED);
    hone_destroy(runtime);
}

START_TEST(a_key_is_tuned_once_and_then_hit)
{
    hone_runtime *runtime = axpy_runtime(HONE_MODE_TUNE, NULL);
    run_and_check(runtime, 1000);
    uint64_t trials = hone_count(runtime, HONE_COUNT_TRIALS);
    uint64_t builds = hone_count(runtime, HONE_COUNT_SOURCE_BUILDS);
    ck_assert_uint_gt(trials, 0);
    for (int64_t length = 514; length <= 1024; length += 102)
        run_and_check(runtime, length);
    ck_assert_uint_eq(hone_count(runtime, HONE_COUNT_TRIALS), trials);
    ck_assert_uint_eq(hone_count(runtime, HONE_COUNT_SOURCE_BUILDS), builds);
    ck_assert_uint_eq(hone_count(runtime, HONE_COUNT_HITS), 6);
    ck_assert_uint_eq(hone_count(runtime, HONE_COUNT_MISSES), 1);
    /* Only one variant takes odd lengths, whichever won. */
    run_and_check(runtime, 999);
    ck_assert_uint_eq(hone_count(runtime, HONE_COUNT_TRIALS), trials);
    hone_destroy(runtime);
}
END_TEST

START_TEST(a_later_runtime_neither_tunes_nor_builds_from_source)
{
    tune_into(test_path("cache.db"), 1000);
    for (hone_mode mode = HONE_MODE_TUNE; mode <= HONE_MODE_STRICT; mode++) {
        hone_runtime *runtime = axpy_runtime(mode, test_path("cache.db"));
        run_and_check(runtime, 900);
        assert_ok(hone_background_wait(runtime, 0));
        ck_assert_uint_eq(hone_count(runtime, HONE_COUNT_HITS), 1);
        ck_assert_uint_eq(hone_count(runtime, HONE_COUNT_TRIALS), 0);
        ck_assert_uint_eq(hone_count(runtime, HONE_COUNT_SOURCE_BUILDS), 0);
        ck_assert_uint_eq(hone_count(runtime, HONE_COUNT_BINARY_LOADS), 1);
        hone_destroy(runtime);
    }
}
END_TEST

START_TEST(tuning_never_touches_the_callers_data)
{
    hone_runtime *runtime = axpy_runtime(HONE_MODE_TUNE, NULL);
    axpy_call call;
    axpy_open(&call, 100, 2);
    call.operands[AXPY_Y] = &call.x;
    assert_ok(axpy_run(runtime, &call));
    ck_assert(axpy_holds(&call, 2));
    axpy_close(&call);
    hone_destroy(runtime);
}
END_TEST

START_TEST(strict_mode_names_the_key_and_sees_later_tuning)
{
    hone_runtime *runtime = axpy_runtime(HONE_MODE_STRICT, test_path("cache.db"));
    axpy_call call;
    axpy_open(&call, 100, 3);
    assert_fails(axpy_run(runtime, &call), HONE_ERROR_NOT_TUNED,
                 "test.axpy: the cache has no winner for \"length=128\"");
    ck_assert(axpy_holds(&call, 0));
    tune_into(test_path("cache.db"), 100);
    assert_ok(axpy_run(runtime, &call));
    ck_assert(axpy_holds(&call, 3));
    axpy_close(&call);
    hone_destroy(runtime);
}
END_TEST

static bool add_up(void *total, const hone_cache_miss *miss)
{
    *(uint64_t *)total += miss->count;
    return true;
}

static uint64_t stored_misses(const char *path)
{
    hone_cache *cache;
    uint64_t total = 0;
    assert_ok(hone_cache_open(path, 0, &cache));
    assert_ok(hone_cache_visit_misses(cache, NULL, add_up, &total));
    hone_cache_close(cache);
    return total;
}

START_TEST(cached_mode_serves_the_default_or_the_nearest_and_counts_misses)
{
    hone_runtime *runtime = axpy_runtime(HONE_MODE_CACHED, test_path("cache.db"));
    ck_assert_int_eq(origin_at(runtime, 100), HONE_ORIGIN_DEFAULT);
    run_and_check(runtime, 100);
    ck_assert_uint_eq(hone_count(runtime, HONE_COUNT_SOURCE_BUILDS), 1);

    tune_into(test_path("cache.db"), 1000);
    ck_assert_int_eq(origin_at(runtime, 4000), HONE_ORIGIN_NEAREST);
    run_and_check(runtime, 4000);
    run_and_check(runtime, 4001);
    ck_assert_uint_eq(hone_count(runtime, HONE_COUNT_TRIALS), 0);
    hone_destroy(runtime);
    ck_assert_uint_eq(stored_misses(test_path("cache.db")), 5);
}
END_TEST

START_TEST(misses_are_saved_while_the_runtime_lives)
{
    hone_runtime *runtime = axpy_runtime(HONE_MODE_CACHED, test_path("cache.db"));
    tune_into(test_path("cache.db"), 1000);
    run_and_check(runtime, 100);
    for (int tries = 0; tries < 600 && stored_misses(test_path("cache.db")) == 0; tries++)
        hn_sleep(0.1);
    ck_assert_uint_eq(stored_misses(test_path("cache.db")), 1);
    hone_destroy(runtime);
}
END_TEST

START_TEST(background_mode_answers_first_and_switches_when_done)
{
    hone_runtime *runtime = axpy_runtime(HONE_MODE_BACKGROUND, NULL);
    hone_background_pause(runtime);
    run_and_check(runtime, 1000);
    assert_fails(hone_background_wait(runtime, 0.2), HONE_ERROR_TIMEOUT, "paused");
    ck_assert_uint_eq(hone_count(runtime, HONE_COUNT_TRIALS), 0);
    ck_assert_int_eq(origin_at(runtime, 1000), HONE_ORIGIN_DEFAULT);

    hone_background_resume(runtime);
    assert_ok(hone_background_wait(runtime, -1));
    ck_assert_uint_gt(hone_count(runtime, HONE_COUNT_TRIALS), 0);
    ck_assert_int_eq(origin_at(runtime, 1000), HONE_ORIGIN_EXACT);
    run_and_check(runtime, 1000);
    hone_destroy(runtime);
}
END_TEST

START_TEST(a_paused_search_stands_still_and_gives_way_to_a_plan)
{
    hone_runtime *runtime = axpy_runtime(HONE_MODE_BACKGROUND, NULL);
    for (int64_t length = 2; length < 5000; length *= 2)
        run_and_check(runtime, length);
    hone_background_pause(runtime);
    uint64_t trials = hone_count(runtime, HONE_COUNT_TRIALS);
    hn_sleep(0.3);
    ck_assert_uint_eq(hone_count(runtime, HONE_COUNT_TRIALS), trials);

    axpy_call call;
    hone_plan *plan;
    hone_plan_options options = HONE_PLAN_OPTIONS_INIT;
    options.mode = HONE_MODE_TUNE;
    axpy_open(&call, 100000, 3);
    assert_ok(hone_plan_create(runtime, &call.call, &options, &plan));
    ck_assert_int_eq(hone_plan_get_info(plan)->origin, HONE_ORIGIN_TUNED);
    hone_plan_destroy(plan);
    axpy_close(&call);
    hone_destroy(runtime);
}
END_TEST

START_TEST(shutdown_does_not_finish_the_queue)
{
    enum { KEYS = 18 };
    hone_runtime *runtime = axpy_runtime(HONE_MODE_BACKGROUND, test_path("cache.db"));
    hone_background_pause(runtime);
    for (int key = 1; key <= KEYS; key++)
        origin_at(runtime, (int64_t)1 << key);
    hone_background_resume(runtime);
    while (hone_count(runtime, HONE_COUNT_TRIALS) == 0)
        hn_sleep(0.001);
    hone_destroy(runtime);

    runtime = axpy_runtime(HONE_MODE_CACHED, test_path("cache.db"));
    ck_assert_int_ne(origin_at(runtime, (int64_t)1 << KEYS), HONE_ORIGIN_EXACT);
    hone_destroy(runtime);
}
END_TEST

START_TEST(options_win_over_the_environment_which_is_checked)
{
    const test_device *opencl = test_opencl();
    hone_runtime *runtime;
    axpy_call call;
    axpy_open(&call, 10, 3);
    setenv("HONE_MODE", "Strict", 1);
    runtime = axpy_runtime(HONE_MODE_DEFAULT, NULL);
    assert_fails(axpy_run(runtime, &call), HONE_ERROR_NOT_TUNED, "strict");
    hone_destroy(runtime);
    runtime = axpy_runtime(HONE_MODE_CACHED, NULL);
    assert_ok(axpy_run(runtime, &call));
    hone_destroy(runtime);
    axpy_close(&call);

    setenv("HONE_MODE", "fast", 1);
    assert_fails(hone_create(opencl->context, opencl->device, NULL, &runtime), HONE_ERROR_ARGUMENT,
                 "HONE_MODE is \"fast\"; it must be tune, background, cached or strict");
    ck_assert_ptr_null(runtime);
    unsetenv("HONE_MODE");
}
END_TEST

START_TEST(without_a_driver_the_message_says_what_to_install)
{
    if (!test_is_on_linux("it hides the drivers from Linux's loader"))
        return;
    cl_device_id device;
    setenv("OCL_ICD_VENDORS", test_path("no-drivers"), 1);
    assert_fails(hone_find_device(NULL, &device), HONE_ERROR_NO_DEVICE, "pocl-opencl-icd");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("modes");
    TCase *tests = test_case(suite, "modes");
    tcase_add_test(tests, a_key_is_tuned_once_and_then_hit);
    tcase_add_test(tests, a_later_runtime_neither_tunes_nor_builds_from_source);
    tcase_add_test(tests, tuning_never_touches_the_callers_data);
    tcase_add_test(tests, strict_mode_names_the_key_and_sees_later_tuning);
    tcase_add_test(tests, cached_mode_serves_the_default_or_the_nearest_and_counts_misses);
    tcase_add_test(tests, misses_are_saved_while_the_runtime_lives);
    tcase_add_test(tests, background_mode_answers_first_and_switches_when_done);
    tcase_add_test(tests, a_paused_search_stands_still_and_gives_way_to_a_plan);
    tcase_add_test(tests, shutdown_does_not_finish_the_queue);
    tcase_add_test(tests, options_win_over_the_environment_which_is_checked);
    tcase_add_test(tests, without_a_driver_the_message_says_what_to_install);
    return suite;
}
