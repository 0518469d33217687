#include "intercept.h"

#include <hone/hone.h>
#include <pthread.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_PLACES = 1024 };

atomic_long allocations;
atomic_long sqlite_steps;
atomic_long launch_events;
atomic_long references;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static const void *places[MAX_PLACES];
static long calls_from[MAX_PLACES];
static int place_count;
static bool watching;
static const void *failing_place;
static long calls_to_spare;
static bool failed;

int watch_places(void)
{
    watching = true;
    return place_count;
}

void fail_at_place(int place, bool late)
{
    watching = failed = false;
    calls_to_spare = late ? calls_from[place] / 2 : 0;
    failing_place = places[place];
}

bool stop_failing(void)
{
    watching = false;
    failing_place = NULL;
    return failed;
}

static bool should_fail(const void *caller)
{
    pthread_mutex_lock(&lock);
    if (watching) {
        int place = 0;
        while (place < place_count && places[place] != caller)
            place++;
        place_count += place == place_count && place < MAX_PLACES - 1;
        places[place] = caller;
        calls_from[place]++;
    }
    bool fails = caller == failing_place && calls_to_spare-- == 0;
    failed |= fails;
    pthread_mutex_unlock(&lock);
    return fails;
}

// NOLINTBEGIN(bugprone-reserved-identifier,bugprone-macro-parentheses): the linker chooses the
// names.
#define FAILS should_fail(__builtin_return_address(0))
#define WRAPPER(type, name, parameters)                                                            \
    __typeof__(name) __real_##name, __wrap_##name;                                                 \
    type __wrap_##name parameters

#define ALLOCATOR(type, name, parameters, arguments)                                               \
    WRAPPER(type, name, parameters)                                                                \
    {                                                                                              \
        allocations++;                                                                             \
        return FAILS ? NULL : __real_##name arguments;                                             \
    }

/* The last parameter is `code`. */
#define MAKER(type, name, parameters, arguments)                                                   \
    WRAPPER(type, name, parameters)                                                                \
    {                                                                                              \
        bool fails = FAILS;                                                                        \
        if (fails && code)                                                                         \
            *code = CL_OUT_OF_HOST_MEMORY;                                                         \
        type made = fails ? NULL : __real_##name arguments;                                        \
        references += made != NULL;                                                                \
        return made;                                                                               \
    }

/* `made` is how many objects a successful call gives. */
#define CALL(name, parameters, arguments, made)                                                    \
    WRAPPER(cl_int, name, parameters)                                                              \
    {                                                                                              \
        cl_int code = FAILS ? CL_OUT_OF_RESOURCES : __real_##name arguments;                       \
        references += code == CL_SUCCESS ? (made) : 0;                                             \
        return code;                                                                               \
    }

#define QUERY(name, type)                                                                          \
    CALL(name, (type object, cl_uint what, size_t size, void *value, size_t *needed),              \
         (object, what, size, value, needed), 0)

#define COUNTED(name, type, change)                                                                \
    WRAPPER(cl_int, name, (type object))                                                           \
    {                                                                                              \
        references += change;                                                                      \
        return __real_##name(object);                                                              \
    }

#define EVENTS cl_uint wait_count, const cl_event *wait_list, cl_event *event
#define PASS_EVENTS wait_count, wait_list, event

// clang-format off
ALLOCATOR(void *, malloc, (size_t size), (size))
ALLOCATOR(void *, calloc, (size_t count, size_t size), (count, size))
ALLOCATOR(void *, realloc, (void *old, size_t size), (old, size))
ALLOCATOR(void *, aligned_alloc, (size_t alignment, size_t size), (alignment, size))
ALLOCATOR(char *, strdup, (const char *text), (text))

MAKER(cl_mem, clCreateBuffer,
      (cl_context context, cl_mem_flags flags, size_t size, void *host, cl_int *code),
      (context, flags, size, host, code))
MAKER(cl_command_queue, clCreateCommandQueue,
      (cl_context context, cl_device_id device, cl_bitfield properties, cl_int *code),
      (context, device, properties, code))
MAKER(cl_program, clCreateProgramWithSource,
      (cl_context context, cl_uint count, const char **texts, const size_t *sizes, cl_int *code),
      (context, count, texts, sizes, code))
MAKER(cl_program, clCreateProgramWithBinary,
      (cl_context context, cl_uint count, const cl_device_id *devices, const size_t *sizes,
       const unsigned char **binaries, cl_int *loaded, cl_int *code),
      (context, count, devices, sizes, binaries, loaded, code))
MAKER(cl_kernel, clCreateKernel, (cl_program program, const char *name, cl_int *code),
      (program, name, code))

QUERY(clGetDeviceInfo, cl_device_id)
QUERY(clGetProgramInfo, cl_program)
QUERY(clGetKernelInfo, cl_kernel)
QUERY(clGetMemObjectInfo, cl_mem)
QUERY(clGetCommandQueueInfo, cl_command_queue)
QUERY(clGetEventProfilingInfo, cl_event)

CALL(clGetKernelWorkGroupInfo,
     (cl_kernel kernel, cl_device_id device, cl_uint what, size_t size, void *value, size_t *needed),
     (kernel, device, what, size, value, needed), 0)
CALL(clBuildProgram,
     (cl_program program, cl_uint count, const cl_device_id *devices, const char *options,
      void(CL_CALLBACK *notify)(cl_program, void *), void *user),
     (program, count, devices, options, notify, user), 0)
CALL(clCreateKernelsInProgram, (cl_program program, cl_uint count, cl_kernel *kernels, cl_uint *found),
     (program, count, kernels, found), count)
CALL(clSetKernelArg, (cl_kernel kernel, cl_uint position, size_t size, const void *value),
     (kernel, position, size, value), 0)
CALL(clEnqueueNDRangeKernel,
     (cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t *offset,
      const size_t *items, const size_t *group, EVENTS),
     (queue, kernel, dimensions, offset, items, group, PASS_EVENTS), event && ++launch_events)
CALL(clEnqueueReadBuffer,
     (cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t start, size_t size, void *to, EVENTS),
     (queue, buffer, blocks, start, size, to, PASS_EVENTS), event != NULL)
CALL(clEnqueueWriteBuffer,
     (cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t start, size_t size,
      const void *from, EVENTS),
     (queue, buffer, blocks, start, size, from, PASS_EVENTS), event != NULL)
CALL(clEnqueueFillBuffer,
     (cl_command_queue queue, cl_mem buffer, const void *pattern, size_t length, size_t start,
      size_t size, EVENTS),
     (queue, buffer, pattern, length, start, size, PASS_EVENTS), event != NULL)
CALL(clEnqueueCopyBuffer,
     (cl_command_queue queue, cl_mem from, cl_mem to, size_t from_at, size_t to_at, size_t size, EVENTS),
     (queue, from, to, from_at, to_at, size, PASS_EVENTS), event != NULL)
CALL(clEnqueueMarkerWithWaitList, (cl_command_queue queue, EVENTS), (queue, PASS_EVENTS), event != NULL)

COUNTED(clRetainEvent, cl_event, 1)
COUNTED(clRetainCommandQueue, cl_command_queue, 1)
COUNTED(clRetainContext, cl_context, 1)
COUNTED(clRetainMemObject, cl_mem, 1)
COUNTED(clReleaseEvent, cl_event, -1)
COUNTED(clReleaseCommandQueue, cl_command_queue, -1)
COUNTED(clReleaseContext, cl_context, -1)
COUNTED(clReleaseMemObject, cl_mem, -1)
COUNTED(clReleaseProgram, cl_program, -1)
COUNTED(clReleaseKernel, cl_kernel, -1)

WRAPPER(int, sqlite3_step, (sqlite3_stmt *statement))
{
    sqlite_steps++;
    return __real_sqlite3_step(statement);
}
// clang-format on
// NOLINTEND(bugprone-reserved-identifier,bugprone-macro-parentheses)
