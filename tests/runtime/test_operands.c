/* Real buffers: a bad operand is named, and nothing is written. */
#include "support/axpy.h"

#include <stdlib.h>

enum { LENGTH = 256 };

static hone_runtime *runtime;
static axpy_call call;

static void set_up(void)
{
    runtime = axpy_runtime(HONE_MODE_CACHED, NULL);
    axpy_open(&call, LENGTH, 3);
}

static void tear_down(void)
{
    axpy_close(&call);
    hone_destroy(runtime);
}

static void assert_rejected(hone_tensor x, hone_tensor y, const char *message)
{
    hone_call bad =
        hone_make_call("test.axpy", (const hone_tensor *[]){&x, &y}, 2, &call.factor, 1);
    cl_event event = NULL;
    assert_fails(hone_run(runtime, &bad, test_opencl()->queue, 0, NULL, &event),
                 HONE_ERROR_ARGUMENT, message);
    ck_assert_ptr_null(event);
    ck_assert(axpy_holds(&call, 0));
}

#define assert_field_rejected(field, value, message)                                               \
    do {                                                                                           \
        hone_tensor y = call.y;                                                                    \
        y.field = (value);                                                                         \
        assert_rejected(call.x, y, message);                                                       \
    } while (0)

START_TEST(a_bad_view_is_named_with_its_rule)
{
    assert_field_rejected(buffer, NULL, "test.axpy: y has no buffer");
    assert_field_rejected(dtype, HONE_F16, "y is f16; its type must be one of f32");
    assert_field_rejected(dtype, (hone_dtype)0, "y: its type is not a hone_dtype");
    assert_field_rejected(rank, 9, "y: its rank must be 0 to 8");
    assert_field_rejected(offset, -1, "y: its offset must not be negative");
    assert_field_rejected(offset, 1, "y is [256] and reaches byte 1028, but its buffer has 1024");
    assert_field_rejected(offset, INT64_MAX, "y: its size overflows");
    assert_field_rejected(shape[0], -2, "y: no extent may be negative");
    assert_field_rejected(shape[0], 128, "y is [128]; for these inputs it must be [256]");
    assert_field_rejected(strides[0], -1, "y: no stride may be negative");
    assert_field_rejected(strides[0], 0, "an output must not overlap itself");
    assert_field_rejected(strides[0], INT64_MAX / 3, "y: its size overflows");
    assert_field_rejected(reserved[3], 1, "y: its reserved fields must be zero");
    assert_rejected(hone_slice(&call.y, 0, 0, 100), hone_slice(&call.y, 0, 99, 100),
                    "y partly overlaps x");
    ck_assert_uint_eq(hone_count(runtime, HONE_COUNT_SOURCE_BUILDS), 0);
}
END_TEST

static hone_tensor part_of(cl_mem buffer, size_t start, int64_t length)
{
    cl_buffer_region region = {start * sizeof(float), length * sizeof(float)};
    cl_int code;
    cl_mem part = clCreateSubBuffer(buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &code);
    ck_assert_int_eq(code, CL_SUCCESS);
    return hone_dense(part, HONE_F32, 1, &length);
}

START_TEST(overlap_is_seen_through_sub_buffers)
{
    hone_tensor upper = part_of(call.y.buffer, LENGTH / 2, LENGTH / 2);
    assert_rejected(hone_slice(&call.y, 0, 2, LENGTH / 2), upper, "y partly overlaps x");
    test_release(&upper);

    /* The same elements through two buffers are one view, and run in place. */
    upper = part_of(call.x.buffer, LENGTH / 2, LENGTH / 2);
    hone_tensor same = hone_slice(&call.x, 0, LENGTH / 2, LENGTH / 2);
    hone_call in_place =
        hone_make_call("test.axpy", (const hone_tensor *[]){&same, &upper}, 2, &call.factor, 1);
    assert_ok(hone_run(runtime, &in_place, test_opencl()->queue, 0, NULL, NULL));
    double values[LENGTH];
    test_download(&call.x, values);
    for (int at = 0; at < LENGTH; at++)
        ck_assert_double_eq(values[at], at < LENGTH / 2 ? at : 3 * at);
    test_release(&upper);
}
END_TEST

START_TEST(unusable_buffers_and_queues_are_named)
{
    const test_device *opencl = test_opencl();
    hone_tensor other = call.y;
    other.buffer =
        clCreateBuffer(opencl->context, CL_MEM_READ_ONLY, LENGTH * sizeof(float), NULL, NULL);
    assert_rejected(call.x, other, "y: it is written, but its buffer is CL_MEM_READ_ONLY");
    test_release(&other);

    cl_image_format format = {CL_RGBA, CL_FLOAT};
    cl_image_desc size = {
        .image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 16, .image_height = 16};
    other.buffer = clCreateImage(opencl->context, 0, &format, &size, NULL, NULL);
    assert_rejected(other, call.y, "x: it is an image");
    test_release(&other);

    cl_context foreign = clCreateContext(NULL, 1, &opencl->device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(foreign, opencl->device, 0, NULL);
    other.buffer = clCreateBuffer(foreign, 0, LENGTH * sizeof(float), NULL, NULL);
    assert_rejected(other, call.y, "x: its buffer is not of the runtime's context");
    assert_fails(hone_run(runtime, &call.call, queue, 0, NULL, NULL), HONE_ERROR_ARGUMENT,
                 "the queue is not of");
    assert_fails(hone_run(runtime, &call.call, NULL, 0, NULL, NULL), HONE_ERROR_ARGUMENT,
                 "the queue is NULL");
    assert_fails(hone_run(runtime, &call.call, opencl->queue, 1, NULL, NULL), HONE_ERROR_ARGUMENT,
                 "wait list");
    test_release(&other);
    clReleaseCommandQueue(queue);
    clReleaseContext(foreign);
}
END_TEST

START_TEST(a_bad_call_is_named)
{
    cl_command_queue queue = test_opencl()->queue;
    hone_call bad = call.call;
    bad.op = "summ";
    assert_fails(hone_run(runtime, &bad, queue, 0, NULL, NULL), HONE_ERROR_ARGUMENT,
                 "no operator \"summ\"; there are sum, ");
    bad = call.call;
    bad.operand_count = 1;
    assert_fails(hone_run(runtime, &bad, queue, 0, NULL, NULL), HONE_ERROR_ARGUMENT,
                 "the operand y is required");
    bad.operand_count = 3;
    assert_fails(hone_run(runtime, &bad, queue, 0, NULL, NULL), HONE_ERROR_ARGUMENT,
                 "3 operands; it takes 2");
    bad.size = 0;
    assert_fails(hone_run(runtime, &bad, queue, 0, NULL, NULL), HONE_ERROR_ARGUMENT,
                 "sizeof(hone_call)");
    assert_fails(hone_run(runtime, NULL, queue, 0, NULL, NULL), HONE_ERROR_ARGUMENT,
                 "the call is NULL");
    assert_fails(hone_run(NULL, &call.call, queue, 0, NULL, NULL), HONE_ERROR_ARGUMENT,
                 "the runtime is NULL");
}
END_TEST

START_TEST(host_memory_of_any_alignment_is_read_right)
{
    static _Alignas(64) float memory[2 * LENGTH];
    for (int skew = 0; skew < 6; skew++) {
        for (int at = 0; at < LENGTH; at++)
            memory[skew + at] = (float)at;
        hone_tensor x = call.x;
        x.buffer = clCreateBuffer(test_opencl()->context, CL_MEM_USE_HOST_PTR,
                                  LENGTH * sizeof(float), memory + skew, NULL);
        assert_ok(hone_add(runtime, &x, &call.x, &call.y, test_opencl()->queue, 0, NULL, NULL));
        ck_assert(axpy_holds(&call, 2));
        test_release(&x);
    }
}
END_TEST

START_TEST(an_empty_call_gives_an_event_and_has_no_key)
{
    axpy_call empty;
    cl_event event;
    axpy_open(&empty, 0, 3);
    assert_ok(hone_run(runtime, &empty.call, test_opencl()->queue, 0, NULL, &event));
    ck_assert_int_eq(clWaitForEvents(1, &event), CL_SUCCESS);
    clReleaseEvent(event);
    ck_assert_uint_eq(hone_count(runtime, HONE_COUNT_MISSES), 0);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("operands");
    TCase *tests = test_case(suite, "operands");
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, a_bad_view_is_named_with_its_rule);
    tcase_add_test(tests, overlap_is_seen_through_sub_buffers);
    tcase_add_test(tests, unusable_buffers_and_queues_are_named);
    tcase_add_test(tests, a_bad_call_is_named);
    tcase_add_test(tests, host_memory_of_any_alignment_is_read_right);
    tcase_add_test(tests, an_empty_call_gives_an_event_and_has_no_key);
    return suite;
}
