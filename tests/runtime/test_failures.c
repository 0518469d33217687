/* Failed allocations and OpenCL calls, and what a cache hit may not do. Under `./dev sanitize`,
 * LeakSanitizer also sees that no host memory is lost. */
#include "base/error.h"
#include "intercept.h"
#include "support/axpy.h"
#include "support/files.h"

#include <hone/graph.h>
#include <malloc.h>
#include <stdio.h>

/* A whole life: tune, plan, run, and then serve from the stored binary. */
static hone_status live(hone_mode mode, axpy_call *call, hone_runtime **runtime, hone_plan **plan)
{
    const test_device *opencl = test_opencl();
    hone_options options = HONE_OPTIONS_INIT;
    options.mode = mode;
    options.cache_path = test_path("cache.db");
    hone_status status = hone_create(opencl->context, opencl->device, &options, runtime);
    if (status == HONE_OK)
        status = hone_register_operator(*runtime, &test_axpy);
    if (status == HONE_OK)
        status = hone_plan_create(*runtime, &call->call, NULL, plan);
    if (status == HONE_OK)
        status = hone_plan_enqueue(*plan, &call->call, opencl->queue, 0, NULL, NULL);
    return status;
}

static void live_twice(axpy_call *call, hone_status statuses[2])
{
    remove(test_path("cache.db"));
    for (int life = 0; life < 2; life++) {
        hone_runtime *runtime = NULL;
        hone_plan *plan = NULL;
        statuses[life] = live(life ? HONE_MODE_CACHED : HONE_MODE_TUNE, call, &runtime, &plan);
        hone_plan_destroy(plan);
        hone_destroy(runtime);
    }
}

/* The call is in place, so the factor that it holds counts the runs that succeeded. */
static bool survives(int place, bool late)
{
    axpy_call call;
    hone_status statuses[2];
    axpy_open(&call, 101, 2);
    call.operands[AXPY_Y] = &call.x;
    long held = references;
    if (place < 0)
        watch_places();
    else
        fail_at_place(place, late);
    live_twice(&call, statuses);
    bool failed = stop_failing();

    int runs = (statuses[0] == HONE_OK) + (statuses[1] == HONE_OK);
    ck_assert_msg(runs == 2 || (failed && runs == 1), "place %d: %s", place, hone_last_error());
    ck_assert_msg(axpy_holds(&call, 1 << runs), "place %d: a wrong result", place);
    ck_assert_msg(references == held, "place %d: %ld OpenCL objects are lost", place,
                  references - held);
    axpy_close(&call);
    return runs < 2;
}

START_TEST(a_failure_at_any_step_is_an_error_or_harmless_and_leaks_nothing)
{
    survives(-1, false);
    int places = watch_places();
    stop_failing();
    int errors = 0;
    for (int place = 0; place < places; place++) {
        errors += survives(place, false);
        if (test_is_full())
            survives(place, true);
    }
    ck_assert_int_gt(places, 40);
    ck_assert_int_gt(errors, 20);
}
END_TEST

static void ignore(void *user, const char *text)
{
}

/* y = 2 (2 x + 1 - 1), where the two maps fuse. */
static hone_status use_graph(hone_runtime *runtime, hone_graph *graph, const axpy_call *call)
{
    cl_command_queue recorder = hone_graph_record(graph), queue = test_opencl()->queue;
    const hone_tensor between = hone_dense(hone_graph_temporary(graph), HONE_F32, 1, call->x.shape);
    hone_call last = call->call;
    last.operands = (const hone_tensor *[]){&between, &call->y};
    HN_TRY(
        hone_map(runtime, "2 * a + 1", call->operands, 1, NULL, &between, recorder, 0, NULL, NULL));
    HN_TRY(hone_map(runtime, "a - 1", last.operands, 1, NULL, &between, recorder, 0, NULL, NULL));
    HN_TRY(hone_run(runtime, &last, recorder, 0, NULL, NULL));
    HN_TRY(hone_graph_plan(graph, NULL));
    HN_TRY(hone_graph_enqueue(graph, queue, 0, NULL, NULL));
    HN_TRY(hone_graph_profile(graph, queue));
    return hone_graph_print(graph, HONE_GRAPH_TEXT, ignore, NULL);
}

static bool graph_survives(hone_runtime *runtime, int place)
{
    axpy_call call;
    hone_graph *graph;
    axpy_open(&call, 101, 2);
    if (place < 0)
        watch_places();
    else
        fail_at_place(place, false);
    hone_status status = hone_graph_create(runtime, &graph);
    if (status == HONE_OK)
        status = use_graph(runtime, graph, &call);
    ck_assert_msg(stop_failing() || status == HONE_OK, "place %d: %s", place, hone_last_error());
    if (graph && status != HONE_OK)
        assert_ok(use_graph(runtime, graph, &call));
    ck_assert_msg(!graph || axpy_holds(&call, 4), "place %d: a wrong result", place);
    hone_graph_destroy(graph);
    axpy_close(&call);
    return status != HONE_OK;
}

START_TEST(a_graph_works_again_after_a_failure_at_any_step_and_leaks_nothing)
{
    hone_runtime *runtime = axpy_runtime(HONE_MODE_TUNE, NULL);
    hone_graph *graph;
    axpy_call call;
    axpy_open(&call, 101, 2);
    assert_ok(hone_graph_create(runtime, &graph));
    assert_ok(use_graph(runtime, graph, &call));
    hone_graph_destroy(graph);
    axpy_close(&call);

    long held = references;
    graph_survives(runtime, -1);
    int places = watch_places(), errors = 0;
    stop_failing();
    for (int place = 0; place < places; place++) {
        errors += graph_survives(runtime, place);
        ck_assert_msg(references == held, "place %d: %ld OpenCL objects are lost", place,
                      references - held);
    }
    ck_assert_int_gt(errors, 12);
    hone_destroy(runtime);
}
END_TEST

static int suggestions;

static bool count_suggestion(void *user, const hone_problem *problem,
                             const hone_device_info *device, int32_t rank, int32_t *knobs)
{
    suggestions++;
    return rank == 0;
}

START_TEST(repeated_misses_with_scratch_make_no_event_and_no_new_guess)
{
    hone_variant staged = test_axpy_staged;
    hone_operator counting = test_axpy;
    staged.suggest = count_suggestion;
    counting.variants = (const hone_variant *[]){&staged, NULL};
    hone_runtime *runtime = test_runtime(HONE_MODE_CACHED, NULL);
    assert_ok(hone_register_operator(runtime, &counting));
    axpy_call call;
    axpy_open(&call, 128, 3);
    /* As in decoding, each step's layers have one length, which no earlier step had. */
    for (int64_t length = 100; length <= 128; length++) {
        call.x.shape[0] = call.y.shape[0] = length;
        assert_ok(axpy_run(runtime, &call));
        const long events = launch_events, guesses = suggestions;
        for (int layer = 0; layer < 4; layer++)
            assert_ok(axpy_run(runtime, &call));
        ck_assert(guesses > 0 && suggestions == guesses && launch_events == events);
    }
    ck_assert(axpy_holds(&call, 3));
    axpy_close(&call);
    hone_destroy(runtime);
}
END_TEST

static size_t heap_bytes(void)
{
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

START_TEST(hits_allocate_nothing_touch_no_cache_and_keep_memory_flat)
{
    enum { CALLS = 100000, BATCH = 500 };
    hone_runtime *runtime = axpy_runtime(HONE_MODE_TUNE, test_path("cache.db"));
    axpy_call call;
    axpy_open(&call, 63, 3);
    assert_ok(axpy_run(runtime, &call));
    size_t heap = 0;
    long before[3] = {0};
    bool succeeded = true;
    for (int at = 0; at < CALLS; at++) {
        call.x.shape[0] = call.y.shape[0] = 33 + at % 31;
        succeeded &= axpy_run(runtime, &call) == HONE_OK;
        if (at % BATCH == BATCH - 1)
            clFinish(test_opencl()->queue);
        if (at == 2 * BATCH - 1) {
            heap = heap_bytes();
            before[0] = allocations;
            before[1] = sqlite_steps;
            before[2] = references;
        }
    }
    /* Assertions allocate, so this one comes first. */
    ck_assert(allocations == before[0] && sqlite_steps == before[1] && references == before[2]);
    ck_assert(succeeded);
    ck_assert_uint_le(heap_bytes(), heap + (1 << 20));
    ck_assert(axpy_holds(&call, 3));
    axpy_close(&call);
    hone_destroy(runtime);
}
END_TEST

START_TEST(memory_stays_flat_over_fifty_runtimes)
{
    axpy_call call;
    axpy_open(&call, 101, 3);
    long held = references;
    size_t heap = 0;
    for (int life = 0; life < 55; life++) {
        hone_runtime *runtime = axpy_runtime(HONE_MODE_TUNE, test_path("cache.db"));
        assert_ok(axpy_run(runtime, &call));
        ck_assert(axpy_holds(&call, 3));
        hone_destroy(runtime);
        heap = life == 4 ? heap_bytes() : heap;
    }
    ck_assert_int_eq(references, held);
    ck_assert_uint_le(heap_bytes(), heap + (1 << 20));
    axpy_close(&call);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("failures");
    tcase_add_test(test_case(suite, "faults"),
                   a_failure_at_any_step_is_an_error_or_harmless_and_leaks_nothing);
    tcase_add_test(test_case(suite, "graphs"),
                   a_graph_works_again_after_a_failure_at_any_step_and_leaks_nothing);
    TCase *tests = test_case(suite, "memory");
    tcase_add_test(tests, repeated_misses_with_scratch_make_no_event_and_no_new_guess);
    tcase_add_test(tests, hits_allocate_nothing_touch_no_cache_and_keep_memory_flat);
    tcase_add_test(tests, memory_stays_flat_over_fifty_runtimes);
    return suite;
}
