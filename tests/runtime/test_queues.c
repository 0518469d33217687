/* Events, out-of-order queues and the scratch pool. Odd lengths get the variant with scratch. */
#include "os/clock.h"
#include "support/axpy.h"

static cl_command_queue open_queue(bool out_of_order)
{
    cl_int code;
    cl_command_queue queue =
        clCreateCommandQueue(test_opencl()->context, test_opencl()->device,
                             out_of_order ? CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE : 0, &code);
    ck_assert_int_eq(code, CL_SUCCESS);
    return queue;
}

static bool is_complete(cl_event event)
{
    cl_int state;
    clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL);
    return state == CL_COMPLETE;
}

START_TEST(work_waits_for_the_list_and_its_event_covers_every_step)
{
    hone_runtime *runtime = axpy_runtime(HONE_MODE_CACHED, NULL);
    cl_command_queue queue = open_queue(_i);
    cl_event gate = clCreateUserEvent(test_opencl()->context, NULL);
    cl_event done;
    axpy_call call;
    axpy_open(&call, 1000001, 3);
    assert_ok(hone_run(runtime, &call.call, queue, 1, &gate, &done));
    hn_sleep(0.2);
    ck_assert(!is_complete(done));

    clSetUserEventStatus(gate, CL_COMPLETE);
    ck_assert_int_eq(clWaitForEvents(1, &done), CL_SUCCESS);
    ck_assert(axpy_holds(&call, 3));
    clReleaseEvent(gate);
    clReleaseEvent(done);
    axpy_close(&call);
    clReleaseCommandQueue(queue);
    hone_destroy(runtime);
}
END_TEST

START_TEST(scratch_in_use_is_shared_only_within_an_in_order_queue)
{
    enum { CALLS = 6, LENGTH = 65535, SCRATCH_BYTES = 1 << 18 };
    hone_runtime *runtime = axpy_runtime(HONE_MODE_CACHED, NULL);
    cl_command_queue queues[] = {open_queue(false), open_queue(false), open_queue(true)};
    cl_event gate = clCreateUserEvent(test_opencl()->context, NULL);
    axpy_call calls[CALLS];
    for (int at = 0; at < CALLS; at++)
        axpy_open(&calls[at], LENGTH, at + 1);
    for (int at = 0; at < CALLS; at++)
        assert_ok(hone_run(runtime, &calls[at].call, queues[at % 3], 1, &gate, NULL));
    ck_assert_uint_eq(hone_count(runtime, HONE_COUNT_SCRATCH_BYTES), 4 * SCRATCH_BYTES);

    /* Work that is already enqueued outlives the runtime. */
    hone_destroy(runtime);
    clSetUserEventStatus(gate, CL_COMPLETE);
    for (int at = 0; at < COUNT_OF(queues); at++) {
        clFinish(queues[at]);
        clReleaseCommandQueue(queues[at]);
    }
    for (int at = 0; at < CALLS; at++) {
        ck_assert(axpy_holds(&calls[at], at + 1));
        axpy_close(&calls[at]);
    }
    clReleaseEvent(gate);
}
END_TEST

START_TEST(the_pool_keeps_no_more_than_its_cap)
{
    hone_options options = HONE_OPTIONS_INIT;
    options.mode = HONE_MODE_CACHED;
    options.cache_path = HONE_CACHE_IN_MEMORY;
    options.scratch_pool_bytes = 100000;
    hone_runtime *runtime;
    assert_ok(hone_create(test_opencl()->context, test_opencl()->device, &options, &runtime));
    assert_ok(hone_register_operator(runtime, &test_axpy));
    for (int64_t length = 1001; length < 200000; length = 2 * length + 1) {
        axpy_call call;
        axpy_open(&call, length, 3);
        assert_ok(axpy_run(runtime, &call));
        ck_assert(axpy_holds(&call, 3));
        ck_assert_uint_le(hone_count(runtime, HONE_COUNT_SCRATCH_BYTES), 100000);
        axpy_close(&call);
    }
    ck_assert_uint_gt(hone_count(runtime, HONE_COUNT_PEAK_SCRATCH_BYTES), 500000);
    hone_destroy(runtime);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("queues");
    TCase *tests = test_case(suite, "queues");
    tcase_add_loop_test(tests, work_waits_for_the_list_and_its_event_covers_every_step, 0, 2);
    tcase_add_test(tests, scratch_in_use_is_shared_only_within_an_in_order_queue);
    tcase_add_test(tests, the_pool_keeps_no_more_than_its_cap);
    return suite;
}
