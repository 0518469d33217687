#include "mute.h"

#include <string.h>

/* The names of the queries of one kind of object are consecutive numbers. */
enum { QUERIES = 16 };

static bool muted;
static cl_event finished; /* stands for the events of muted launches; never released */
static uint64_t buffer_answers[QUERIES];
static uint64_t queue_answers[QUERIES];

void mute_opencl(cl_command_queue queue)
{
    clEnqueueMarkerWithWaitList(queue, 0, NULL, &finished);
    clFinish(queue);
    /* For the scratch pool, which releases after unmuting what it retained while muted. */
    clRetainEvent(finished);
    clRetainCommandQueue(queue);
    muted = true;
}

void unmute_opencl(void)
{
    muted = false;
}

static void copy_answer(void *to, const void *from, size_t size)
{
    if (size == sizeof(uint64_t))
        memcpy(to, from, sizeof(uint64_t));
    else
        memcpy(to, from, sizeof(uint32_t));
}

// NOLINTBEGIN(bugprone-reserved-identifier,bugprone-macro-parentheses): the linker chooses the
// names.
#define WRAPPER(name, parameters)                                                                  \
    __typeof__(name) __real_##name, __wrap_##name;                                                 \
    cl_int __wrap_##name parameters

#define REPEATED(name, type, answers)                                                              \
    WRAPPER(name, (type object, cl_uint what, size_t size, void *value, size_t *needed))           \
    {                                                                                              \
        if (muted) {                                                                               \
            copy_answer(value, &answers[what % QUERIES], size);                                    \
            return CL_SUCCESS;                                                                     \
        }                                                                                          \
        cl_int code = __real_##name(object, what, size, value, needed);                            \
        copy_answer(&answers[what % QUERIES], value, size);                                        \
        return code;                                                                               \
    }

#define SKIPPED(name, parameters, arguments)                                                       \
    WRAPPER(name, parameters)                                                                      \
    {                                                                                              \
        return muted ? CL_SUCCESS : __real_##name arguments;                                       \
    }

// clang-format off
REPEATED(clGetMemObjectInfo, cl_mem, buffer_answers)
REPEATED(clGetCommandQueueInfo, cl_command_queue, queue_answers)
SKIPPED(clRetainEvent, (cl_event event), (event))
SKIPPED(clReleaseEvent, (cl_event event), (event))
SKIPPED(clRetainCommandQueue, (cl_command_queue queue), (queue))
SKIPPED(clReleaseCommandQueue, (cl_command_queue queue), (queue))
SKIPPED(clSetKernelArg, (cl_kernel kernel, cl_uint position, size_t size, const void *value),
        (kernel, position, size, value))

WRAPPER(clEnqueueNDRangeKernel,
        (cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t *offset,
         const size_t *items, const size_t *group, cl_uint wait_count, const cl_event *wait_list,
         cl_event *event))
// clang-format on
{
    if (!muted)
        return __real_clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, items, group,
                                             wait_count, wait_list, event);
    if (event)
        *event = finished;
    return CL_SUCCESS;
}
// NOLINTEND(bugprone-reserved-identifier,bugprone-macro-parentheses)
