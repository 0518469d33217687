#include "far_views.h"

#include "device/scratch.h"
#include "problem/tensor.h"

enum { MOST_SLICES = 512, STRIDE_PERIOD = 4096 };

static const int64_t FAR_ELEMENT = (int64_t)1 << 31;

/* -1 if the tensor has one element, or too many slices to copy one by one. */
static int outermost_axis(const hone_tensor *tensor)
{
    int order[HONE_MAX_RANK];
    hn_memory_order(tensor, order);
    for (int place = 0; place < tensor->rank; place++)
        if (tensor->shape[order[place]] > 1)
            return tensor->shape[order[place]] <= MOST_SLICES ? order[place] : -1;
    return -1;
}

bool stretch_problem(const hone_problem *dense, const hone_device_info *device, hone_problem *far)
{
    *far = *dense;
    int64_t room = device->kind == HONE_DEVICE_CPU ? INT64_MAX : device->memory_bytes / 4;
    bool stretched = false;
    for (int operand = 0; operand < dense->op->operand_count; operand++) {
        int axis = hone_operand(dense, operand) ? outermost_axis(&dense->operands[operand]) : -1;
        if (axis < 0)
            continue;
        hone_tensor view = dense->operands[operand];
        view.strides[axis] +=
            (FAR_ELEMENT / (view.shape[axis] - 1) / STRIDE_PERIOD + 1) * STRIDE_PERIOD;
        int64_t bytes = (int64_t)hone_buffer_bytes(&view);
        if (bytes > device->max_buffer_bytes || bytes > room)
            continue;
        room -= bytes;
        far->operands[operand] = view;
        stretched = true;
    }
    return stretched;
}

static void copy_slices(cl_command_queue queue, const hone_tensor *from, const hone_tensor *to,
                        const hone_tensor *dense)
{
    int axis = outermost_axis(dense);
    size_t size = hone_dtype_size(dense->dtype);
    for (int64_t slice = 0; slice < dense->shape[axis]; slice++)
        ck_assert_int_eq(clEnqueueCopyBuffer(queue, from->buffer, to->buffer,
                                             (from->offset + slice * from->strides[axis]) * size,
                                             (to->offset + slice * to->strides[axis]) * size,
                                             dense->strides[axis] * size, 0, NULL, NULL),
                         CL_SUCCESS);
}

static void run_far(persona *posing, const hn_candidate *candidate, const hone_problem *far,
                    hn_memory *slots)
{
    hn_executable executable;
    hone_recipe recipe;
    int64_t scratch_bytes;
    persona_build(posing, candidate, far, &executable);
    assert_ok(hn_prepare(&posing->device, &executable, far, &recipe, &scratch_bytes));
    cl_mem scratch =
        clCreateBuffer(posing->device.context, CL_MEM_READ_WRITE, scratch_bytes + 1, NULL, NULL);
    slots[HN_SCRATCH_SLOT] = (hn_memory){scratch, 0};
    slots[HN_COUNTER_SLOT] = (hn_memory){NULL, 0};
    assert_ok(hn_create_counters(&posing->device, &slots[HN_COUNTER_SLOT].buffer));
    hn_submission submission = {.queue = hn_stopwatch_queue(posing->stopwatch)};
    assert_ok(hn_execute(&posing->device, &executable, far, &recipe, slots, &submission));
    ck_assert_int_eq(clFinish(submission.queue), CL_SUCCESS);
    clReleaseMemObject(scratch);
    if (slots[HN_COUNTER_SLOT].buffer)
        clReleaseMemObject(slots[HN_COUNTER_SLOT].buffer);
}

static void run_on_far_copies(persona *posing, const hn_candidate *candidate,
                              const hone_problem *far, const hone_call *dense)
{
    cl_command_queue queue = hn_stopwatch_queue(posing->stopwatch);
    hn_memory slots[HN_SLOT_COUNT] = {{0}};
    hone_tensor copies[HONE_MAX_OPERANDS] = {{0}};
    for (size_t operand = 0; operand < dense->operand_count; operand++) {
        const hone_tensor *near = dense->operands[operand];
        slots[operand].buffer = near ? near->buffer : NULL;
        if (!near || hone_buffer_bytes(near) == hone_buffer_bytes(&far->operands[operand]))
            continue;
        cl_int code;
        copies[operand] = far->operands[operand];
        copies[operand].buffer = slots[operand].buffer =
            clCreateBuffer(posing->device.context, CL_MEM_READ_WRITE,
                           hone_buffer_bytes(&copies[operand]), NULL, &code);
        ck_assert_int_eq(code, CL_SUCCESS);
        copy_slices(queue, near, &copies[operand], near);
    }
    run_far(posing, candidate, far, slots);
    for (size_t operand = 0; operand < dense->operand_count; operand++) {
        if (copies[operand].buffer && hn_is_output(far, (int)operand))
            copy_slices(queue, &copies[operand], dense->operands[operand],
                        dense->operands[operand]);
        clFinish(queue);
        test_release(&copies[operand]);
    }
}

void check_far_problem(persona *posing, const hn_candidate *candidate, const hone_problem *dense)
{
    hone_data *data;
    hn_harness *harness;
    hone_problem far;
    hn_verdict verdict;
    assert_ok(hn_data_create(dense, 1, &data));
    hn_data_check_whole(data);
    ck_assert(stretch_problem(hn_data_problem(data), &test_persona(0)->device.info, &far));
    assert_ok(hn_harness_create(&posing->device, posing->stopwatch, data, NULL, &harness));

    hn_executable built_before_the_turn;
    persona_build(posing, candidate, &far, &built_before_the_turn);
    hn_stopwatch_begin_turn(posing->stopwatch);
    assert_ok(hn_harness_reset(harness));
    run_on_far_copies(posing, candidate, &far, hn_harness_call(harness));
    hn_stopwatch_end_turn(posing->stopwatch);
    assert_ok(hn_harness_verify(harness, &verdict));
    if (!verdict.passed)
        persona_fail(posing, candidate, &far, verdict.reason);
    hn_harness_destroy(harness);
    hn_data_destroy(data);
}
