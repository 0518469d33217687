/* Recording, updating and replaying. Odd lengths give test.axpy two launches and scratch. */
#include "fixture.h"
#include "os/clock.h"
#include "os/thread.h"

#include <math.h>

static cl_command_queue open_queue(bool out_of_order)
{
    return clCreateCommandQueue(test_opencl()->context, test_opencl()->device,
                                out_of_order ? CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE : 0, NULL);
}

static bool is_complete(cl_event event)
{
    cl_int state;
    clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL);
    return state == CL_COMPLETE;
}

/* y = 2 factor x, through a temporary. */
static void record_twice(const hone_tensor *x, double factor, const hone_tensor *y)
{
    recorder = hone_graph_record(graph);
    hone_tensor between = temporary(1, x->shape);
    assert_ok(record_axpy(x, 2, &between));
    assert_ok(record_axpy(&between, factor, y));
}

START_TEST(only_a_replay_touches_the_buffers)
{
    axpy_call call;
    open_graph(HONE_MODE_TUNE, NULL);
    axpy_open(&call, 101, 0);
    record_twice(&call.x, 3, &call.x);
    call.operands[AXPY_Y] = &call.x;
    ck_assert_int_eq(plan_graph(0), 4);
    ck_assert(axpy_holds(&call, 1));
    replay();
    replay();
    ck_assert(axpy_holds(&call, 36));
    ck_assert_uint_eq(hone_graph_get_info(graph)->calls, 2);
    axpy_close(&call);
    close_graph();
}
END_TEST

START_TEST(a_new_recording_changes_buffers_offsets_lengths_and_attributes)
{
    axpy_call first, second;
    open_graph(HONE_MODE_CACHED, NULL);
    axpy_open(&first, 100, 0);
    axpy_open(&second, 5000, 0);
    record_twice(&first.x, 3, &first.y);
    plan_graph(0);
    replay();
    const uint64_t builds = hone_count(runtime, HONE_COUNT_SOURCE_BUILDS);
    for (int64_t start = 0; start < 5000; start += 2500) {
        hone_tensor x = hone_slice(&second.x, 0, start, 2500),
                    y = hone_slice(&second.y, 0, start, 2500);
        record_twice(&x, 5, &y);
        replay();
    }
    ck_assert(axpy_holds(&first, 6));
    ck_assert(axpy_holds(&second, 10));
    ck_assert_uint_eq(hone_count(runtime, HONE_COUNT_SOURCE_BUILDS), builds);
    axpy_close(&first);
    axpy_close(&second);
    close_graph();
}
END_TEST

START_TEST(a_cache_of_keys_and_values_grows_without_a_new_plan)
{
    enum { KEYS = 300, SIZE = 16 };
    open_graph(HONE_MODE_CACHED, NULL);
    hone_tensor q = random_tensor(HONE_F32, SHAPE(1, 2, 1, SIZE));
    hone_tensor cache = random_tensor(HONE_F32, SHAPE(1, 2, KEYS, SIZE));
    hone_tensor y = random_tensor(HONE_F32, 4, q.shape),
                direct = random_tensor(HONE_F32, 4, q.shape);
    for (int64_t length = 3; length <= KEYS; length += 99) {
        hone_tensor keys = hone_slice(&cache, 2, 0, length);
        recorder = hone_graph_record(graph);
        assert_ok(hone_attention(runtime, &q, &keys, &keys, NULL, &y, RECORDED));
        if (length == 3)
            plan_graph(0);
        replay();
        assert_ok(hone_attention(runtime, &q, &keys, &keys, NULL, &direct, test_opencl()->queue, 0,
                                 NULL, NULL));
        double got[2 * SIZE], expected[2 * SIZE];
        test_download(&y, got);
        test_download(&direct, expected);
        for (int at = 0; at < 2 * SIZE; at++)
            ck_assert_double_eq_tol(got[at], expected[at], 1e-5);
    }
    close_graph();
}
END_TEST

START_TEST(what_the_plan_cannot_run_enqueues_nothing_and_asks_for_another)
{
    axpy_call even, odd;
    open_graph(HONE_MODE_CACHED, NULL);
    axpy_open(&even, 100, 0);
    axpy_open(&odd, 101, 0);
    cl_command_queue queue = test_opencl()->queue;
    assert_ok(record_axpy(&even.x, 3, &even.y));
    assert_fails(hone_graph_enqueue(graph, queue, 0, NULL, NULL), HONE_ERROR_REPLAN, "call 0");
    assert_ok(record_axpy(&even.x, 3, &even.y));
    plan_graph(0);

    recorder = hone_graph_record(graph);
    assert_ok(record_axpy(&even.x, 3, &even.y));
    assert_ok(_i ? record_map("3 * a", &odd.x, NULL, &odd.y) : record_axpy(&odd.x, 3, &odd.y));
    cl_event event = NULL;
    for (int attempt = 0; attempt < 2; attempt++)
        assert_fails(hone_graph_enqueue(graph, queue, 0, NULL, &event), HONE_ERROR_REPLAN,
                     "call 1");
    ck_assert(!event && axpy_holds(&even, 0) && axpy_holds(&odd, 0));
    plan_graph(0);
    replay();
    ck_assert(axpy_holds(&even, 3) && axpy_holds(&odd, 3));
    axpy_close(&even);
    axpy_close(&odd);
    close_graph();
}
END_TEST

START_TEST(temporaries_take_turns_in_the_same_memory)
{
    enum { LENGTH = 1 << 12, CALLS = 20 };
    axpy_call call;
    open_graph(HONE_MODE_CACHED, NULL);
    axpy_open(&call, LENGTH, 0);
    hone_tensor value = call.x;
    for (int at = 0; at < CALLS; at++) {
        hone_tensor next = at + 1 < CALLS ? temporary(SHAPE(LENGTH)) : call.y;
        assert_ok(record_axpy(&value, 2, &next));
        value = next;
    }
    ck_assert_int_eq(plan_graph(0), CALLS);
    ck_assert_uint_eq(hone_graph_get_info(graph)->memory_bytes, 2 * sizeof(float[LENGTH]));
    replay();
    ck_assert(axpy_holds(&call, 1 << CALLS));
    axpy_close(&call);
    close_graph();
}
END_TEST

START_TEST(replays_wait_for_their_lists_and_for_each_other_and_outlive_the_graph)
{
    axpy_call call;
    open_graph(HONE_MODE_CACHED, NULL);
    axpy_open(&call, 100001, 0);
    call.operands[AXPY_Y] = &call.x;
    record_twice(&call.x, 1, &call.x);
    plan_graph(0);
    cl_command_queue queues[] = {open_queue(_i & 1), open_queue(_i & 2)};
    cl_event gate = clCreateUserEvent(test_opencl()->context, NULL), done;
    assert_ok(hone_graph_enqueue(graph, queues[0], 1, &gate, NULL));
    assert_ok(hone_graph_enqueue(graph, queues[0], 0, NULL, NULL));
    assert_ok(hone_graph_enqueue(graph, queues[1], 0, NULL, &done));
    clFlush(queues[1]);
    close_graph();
    hn_sleep(0.1);
    ck_assert(!is_complete(done) && axpy_holds(&call, 1));

    clSetUserEventStatus(gate, CL_COMPLETE);
    ck_assert_int_eq(clWaitForEvents(1, &done), CL_SUCCESS);
    ck_assert(axpy_holds(&call, 8));
    clReleaseEvent(gate);
    clReleaseEvent(done);
    clReleaseCommandQueue(queues[0]);
    clReleaseCommandQueue(queues[1]);
    axpy_close(&call);
}
END_TEST

START_TEST(an_empty_graph_still_honours_its_events)
{
    open_graph(HONE_MODE_STRICT, NULL);
    hone_tensor none = hone_dense(NULL, HONE_F32, SHAPE(0)), between = temporary(SHAPE(0));
    assert_ok(record_axpy(&none, 2, &between));
    assert_ok(record_axpy(&between, 2, &none));
    ck_assert_int_eq(plan_graph(0), 0);
    cl_event gate = clCreateUserEvent(test_opencl()->context, NULL), done;
    assert_ok(hone_graph_enqueue(graph, test_opencl()->queue, 1, &gate, &done));
    ck_assert(!is_complete(done));
    clSetUserEventStatus(gate, CL_COMPLETE);
    ck_assert_int_eq(clWaitForEvents(1, &done), CL_SUCCESS);
    clReleaseEvent(gate);
    clReleaseEvent(done);
    close_graph();
}
END_TEST

enum { THREADS = 4, REPLAYS = 25 };

static void replay_on_own_queue(void *failures)
{
    cl_command_queue queue = open_queue(false);
    for (int at = 0; at < REPLAYS; at++)
        *(int *)failures += hone_graph_enqueue(graph, queue, 0, NULL, NULL) != HONE_OK;
    clFinish(queue);
    clReleaseCommandQueue(queue);
}

START_TEST(threads_replay_one_after_another)
{
    axpy_call call;
    open_graph(HONE_MODE_CACHED, NULL);
    axpy_open(&call, 20001, 0);
    call.operands[AXPY_Y] = &call.x;
    record_twice(&call.x, 1, &call.x);
    plan_graph(0);
    hn_thread threads[THREADS];
    int failures[THREADS] = {0};
    for (int at = 0; at < THREADS; at++)
        ck_assert(hn_thread_start(&threads[at], replay_on_own_queue, &failures[at]));
    for (int at = 0; at < THREADS; at++) {
        hn_thread_join(&threads[at]);
        ck_assert_int_eq(failures[at], 0);
    }
    ck_assert(axpy_holds(&call, exp2(THREADS * REPLAYS)));
    axpy_close(&call);
    close_graph();
}
END_TEST

START_TEST(misuse_is_refused_and_names_the_call)
{
    open_graph(HONE_MODE_CACHED, NULL);
    cl_command_queue queue = test_opencl()->queue;
    hone_tensor x = random_tensor(HONE_F32, SHAPE(8)), whole = temporary(SHAPE(16));
    hone_tensor low = hone_slice(&whole, 0, 0, 8), high = hone_slice(&whole, 0, 8, 8);
    hone_tensor straddling = hone_slice(&whole, 0, 4, 8);
    cl_event event;
    assert_ok(record_axpy(&x, 2, &low));
    assert_fails(record_axpy(&high, 2, &x), HONE_ERROR_ARGUMENT,
                 "call 1: test.axpy: x reads a temporary where no earlier call wrote");
    assert_fails(record_axpy(&straddling, 2, &x), HONE_ERROR_ARGUMENT, "no earlier call wrote");
    assert_fails(record_axpy(&low, 2, &straddling), HONE_ERROR_ARGUMENT, "call 1: test.axpy");
    assert_fails(record_map("a + q", &x, NULL, &high), HONE_ERROR_ARGUMENT, "call 1: map");
    assert_fails(hone_add(runtime, &x, &x, &high, recorder, 0, NULL, &event), HONE_ERROR_ARGUMENT,
                 "takes no events");
    assert_fails(hone_add(runtime, &x, &x, &high, queue, 0, NULL, NULL), HONE_ERROR_ARGUMENT,
                 "y: it is a graph's temporary");
    assert_fails(hone_graph_enqueue(graph, recorder, 0, NULL, NULL), HONE_ERROR_ARGUMENT,
                 "recorder");
    assert_fails(hone_graph_enqueue(graph, queue, 1, NULL, NULL), HONE_ERROR_ARGUMENT, "wait list");
    assert_fails(hone_graph_plan(NULL, NULL), HONE_ERROR_ARGUMENT, "NULL");
    assert_fails(
        hone_graph_plan(graph, &(hone_graph_options){sizeof(hone_graph_options), .flags = 2}),
        HONE_ERROR_ARGUMENT, "flag");

    hone_runtime *other = test_runtime(HONE_MODE_CACHED, NULL);
    assert_fails(hone_add(other, &x, &x, &high, RECORDED), HONE_ERROR_ARGUMENT, "another runtime");
    hone_destroy(other);

    /* A refused call leaves the recording as it was. */
    assert_ok(record_axpy(&x, 2, &high));
    assert_ok(record_axpy(&straddling, 2, &x));
    ck_assert_int_eq(plan_graph(0), 3);

    recorder = hone_graph_record(graph);
    temporary(SHAPE(16));
    assert_fails(record_axpy(&x, 2, &low), HONE_ERROR_ARGUMENT,
                 "y: it is not a temporary of this recording");
    close_graph();
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("graph replay");
    TCase *tests = test_case(suite, "replay");
    tcase_add_test(tests, only_a_replay_touches_the_buffers);
    tcase_add_test(tests, a_new_recording_changes_buffers_offsets_lengths_and_attributes);
    tcase_add_test(tests, a_cache_of_keys_and_values_grows_without_a_new_plan);
    tcase_add_loop_test(tests, what_the_plan_cannot_run_enqueues_nothing_and_asks_for_another, 0,
                        2);
    tcase_add_test(tests, temporaries_take_turns_in_the_same_memory);
    tcase_add_loop_test(
        tests, replays_wait_for_their_lists_and_for_each_other_and_outlive_the_graph, 0, 4);
    tcase_add_test(tests, an_empty_graph_still_honours_its_events);
    tcase_add_test(tests, threads_replay_one_after_another);
    tcase_add_test(tests, misuse_is_refused_and_names_the_call);
    return suite;
}
