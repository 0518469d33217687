/* A library to preload, which makes the driver behave as others do. Each variable is one habit:
 *
 *   POSE_NAME, POSE_VERSION, POSE_BOARD   the device's name, its OpenCL version, AMD's board name
 *   POSE_EXTENSIONS     its extensions: with none, a GPU gets only the portable kernels
 *   POSE_SUBGROUP_SIZE  the only one that it offers
 *   POSE_TURING         an NVIDIA GPU has compute capability 7.5
 *   POSE_UNITS          its compute units
 *   POSE_GPU            it is a GPU too, with groups of this many work-items
 *   POSE_KERNEL_GROUP   each kernel allows only this many
 *   POSE_DEAD_CLOCK     every event lasts a nanosecond
 *   POSE_SMALL_MEMORY   a larger buffer fails with CL_OUT_OF_RESOURCES
 *   POSE_SAYS_SO        the device gives that size as its largest buffer
 *   POSE_NO_RESOURCES   launching the kernels whose names hold this fails with that error too
 *   POSE_MISCOMPILE     the kernels whose names hold this do nothing
 *   POSE_SLOW_LAUNCH    a launch takes the host so many microseconds
 *   POSE_SLOW_BUILD     a build on another thread than the first waits until this file exists
 *   POSE_NO_LOCKS       the file system refuses locks, as some clusters' do
 */
#include <CL/cl_ext.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define REAL(name) (__extension__(__typeof__(&(name))) dlsym(RTLD_NEXT, #name))

static size_t number(const char *variable)
{
    const char *text = getenv(variable);
    return text ? strtoul(text, NULL, 10) : 0;
}

static cl_int answer(const void *value, size_t size, size_t room, void *to, size_t *needed)
{
    if (needed)
        *needed = size;
    if (to && room < size)
        return CL_INVALID_VALUE;
    if (to)
        memcpy(to, value, size);
    return CL_SUCCESS;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the header is Khronos's
cl_int clGetDeviceInfo(cl_device_id device, cl_device_info what, size_t room, void *to,
                       size_t *needed)
{
    const char *text = what == CL_DEVICE_NAME             ? getenv("POSE_NAME")
                       : what == CL_DEVICE_VERSION        ? getenv("POSE_VERSION")
                       : what == CL_DEVICE_EXTENSIONS     ? getenv("POSE_EXTENSIONS")
                       : what == CL_DEVICE_BOARD_NAME_AMD ? getenv("POSE_BOARD")
                                                          : NULL;
    const size_t group = number("POSE_GPU");
    if (text)
        return answer(text, strlen(text) + 1, room, to, needed);
    if (what == CL_DEVICE_SUB_GROUP_SIZES_INTEL && number("POSE_SUBGROUP_SIZE"))
        return answer(&(size_t){number("POSE_SUBGROUP_SIZE")}, sizeof(size_t), room, to, needed);
    if (what == CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV && getenv("POSE_TURING"))
        return answer(&(cl_uint){7}, sizeof(cl_uint), room, to, needed);
    if (what == CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV && getenv("POSE_TURING"))
        return answer(&(cl_uint){5}, sizeof(cl_uint), room, to, needed);
    if (what == CL_DEVICE_MAX_COMPUTE_UNITS && number("POSE_UNITS"))
        return answer(&(cl_uint){(cl_uint)number("POSE_UNITS")}, sizeof(cl_uint), room, to, needed);
    if (what == CL_DEVICE_MAX_MEM_ALLOC_SIZE && getenv("POSE_SAYS_SO"))
        return answer(&(cl_ulong){number("POSE_SMALL_MEMORY")}, sizeof(cl_ulong), room, to, needed);
    if (what == CL_DEVICE_TYPE && group)
        return answer(&(cl_device_type){CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_CPU},
                      sizeof(cl_device_type), room, to, needed);
    if (what == CL_DEVICE_MAX_WORK_GROUP_SIZE && group)
        return answer(&group, sizeof group, room, to, needed);
    return REAL(clGetDeviceInfo)(device, what, room, to, needed);
}

cl_int clGetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id device,
                                cl_kernel_work_group_info what, size_t room, void *to,
                                size_t *needed)
{
    const size_t limit = number("POSE_KERNEL_GROUP");
    if (what == CL_KERNEL_WORK_GROUP_SIZE && limit)
        return answer(&limit, sizeof limit, room, to, needed);
    return REAL(clGetKernelWorkGroupInfo)(kernel, device, what, room, to, needed);
}

cl_int clGetEventProfilingInfo(cl_event event, cl_profiling_info what, size_t room, void *to,
                               size_t *needed)
{
    if (getenv("POSE_DEAD_CLOCK"))
        return answer(&(cl_ulong){what - CL_PROFILING_COMMAND_QUEUED}, sizeof(cl_ulong), room, to,
                      needed);
    return REAL(clGetEventProfilingInfo)(event, what, room, to, needed);
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *host, cl_int *code)
{
    if (!number("POSE_SMALL_MEMORY") || size <= number("POSE_SMALL_MEMORY"))
        return REAL(clCreateBuffer)(context, flags, size, host, code);
    if (code)
        *code = CL_OUT_OF_RESOURCES;
    return NULL;
}

static bool is_named(cl_kernel kernel, const char *variable)
{
    char name[256] = "";
    clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, sizeof name, name, NULL);
    const char *part = getenv(variable);
    return part && strstr(name, part);
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                              const size_t *offset, const size_t *items, const size_t *group,
                              cl_uint wait_count, const cl_event *wait_list, cl_event *event)
{
    size_t group_items = 1;
    for (cl_uint at = 0; group && at < dimensions; at++)
        group_items *= group[at];
    if (number("POSE_KERNEL_GROUP") && group_items > number("POSE_KERNEL_GROUP"))
        return CL_INVALID_WORK_GROUP_SIZE;
    if (number("POSE_SLOW_LAUNCH"))
        usleep(number("POSE_SLOW_LAUNCH"));
    if (is_named(kernel, "POSE_NO_RESOURCES"))
        return CL_OUT_OF_RESOURCES;
    if (is_named(kernel, "POSE_MISCOMPILE"))
        return clEnqueueMarkerWithWaitList(queue, wait_count, wait_list, event);
    return REAL(clEnqueueNDRangeKernel)(queue, kernel, dimensions, offset, items, group, wait_count,
                                        wait_list, event);
}

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id *devices,
                      const char *options, void(CL_CALLBACK *notify)(cl_program, void *),
                      void *user)
{
    const char *gate = getenv("POSE_SLOW_BUILD");
    if (gate && gettid() != getpid()) {
        (void)fputs("building\n", stderr);
        for (int waited = 0; waited < 6000 && access(gate, F_OK) != 0; waited++)
            usleep(10000);
    }
    return REAL(clBuildProgram)(program, count, devices, options, notify, user);
}

int fcntl64(int file, int command, ...)
{
    va_list rest;
    va_start(rest, command);
    void *argument = va_arg(rest, void *);
    va_end(rest);
    if (command != F_SETLK || !getenv("POSE_NO_LOCKS"))
        return REAL(fcntl64)(file, command, argument);
    errno = ENOLCK;
    return -1;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
