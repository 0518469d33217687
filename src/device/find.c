/* Choosing a device by index, kind or name. */
#include "device.h"

#include "base/error.h"
#include "base/text.h"
#include "os/library.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_PLATFORMS = 16 };

hone_status hn_list_devices(cl_device_id devices[HN_MAX_DEVICES], int *count)
{
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint platform_count = 0;
    if (clGetPlatformIDs(MAX_PLATFORMS, platforms, &platform_count) != CL_SUCCESS)
        platform_count = 0;

    *count = 0;
    for (cl_uint at = 0; at < platform_count && at < MAX_PLATFORMS; at++) {
        cl_uint room = HN_MAX_DEVICES - *count;
        cl_uint found = 0;
        if (room && clGetDeviceIDs(platforms[at], CL_DEVICE_TYPE_ALL, room, devices + *count,
                                   &found) == CL_SUCCESS)
            *count += (int)(found < room ? found : room);
    }
    if (*count > 0)
        return HONE_OK;
    if (platform_count > 0)
        return hn_fail(HONE_ERROR_NO_DEVICE,
                       "an OpenCL driver is installed, but it offers no device. If it is PoCL, set "
                       "POCL_CACHE_DIR to a folder that you can write to");
    char reason[HN_MESSAGE_BYTES / 2];
    if (hn_explain_registered_driver(reason, sizeof reason))
        return hn_fail(HONE_ERROR_NO_DEVICE,
                       "an OpenCL driver is registered, but it failed to load: %s", reason);
    return hn_fail(
        HONE_ERROR_NO_DEVICE,
        "no OpenCL driver is installed. Install your GPU's (nvidia-opencl-icd, "
        "intel-opencl-icd or mesa-opencl-icd on Debian), or pocl-opencl-icd to use the CPU");
}

static bool is_of_type(cl_device_id device, cl_device_type wanted)
{
    cl_device_type type = 0;
    clGetDeviceInfo(device, CL_DEVICE_TYPE, sizeof type, &type, NULL);
    return type & wanted;
}

static void get_name(cl_device_id device, char name[HN_DEVICE_TEXT_BYTES])
{
    memset(name, 0, HN_DEVICE_TEXT_BYTES);
    clGetDeviceInfo(device, CL_DEVICE_NAME, HN_DEVICE_TEXT_BYTES - 1, name, NULL);
}

static bool matches(cl_device_id device, int index, const char *wanted)
{
    if (wanted[strspn(wanted, "0123456789")] == '\0')
        return strtol(wanted, NULL, 10) == index;
    if (hn_equal_any_case(wanted, "cpu"))
        return is_of_type(device, CL_DEVICE_TYPE_CPU);
    if (hn_equal_any_case(wanted, "gpu"))
        return is_of_type(device, CL_DEVICE_TYPE_GPU);
    char name[HN_DEVICE_TEXT_BYTES];
    get_name(device, name);
    return hn_contains_any_case(name, wanted);
}

static hone_status reject(const char *wanted, const cl_device_id *devices, int count)
{
    char list[HN_MESSAGE_BYTES / 2] = "";
    for (int index = 0; index < count; index++) {
        char name[HN_DEVICE_TEXT_BYTES];
        get_name(devices[index], name);
        size_t length = strlen(list);
        snprintf(list + length, sizeof list - length, "%s%d (%s)", index ? ", " : "", index, name);
    }
    return hn_fail(HONE_ERROR_NO_DEVICE, "no OpenCL device matches \"%.80s\"; the devices are %s",
                   wanted, list);
}

hone_status hone_find_device(const char *wanted, cl_device_id *device)
{
    if (!device)
        return hn_fail(HONE_ERROR_ARGUMENT, "hone_find_device: the result pointer is NULL");
    cl_device_id devices[HN_MAX_DEVICES];
    int count;
    HN_TRY(hn_list_devices(devices, &count));
    if (!wanted || !wanted[0])
        wanted = getenv("HONE_DEVICE");
    bool any = !wanted || !wanted[0];
    for (int index = 0; index < count; index++) {
        if (matches(devices[index], index, any ? "gpu" : wanted)) {
            *device = devices[index];
            return HONE_OK;
        }
    }
    if (!any)
        return reject(wanted, devices, count);
    *device = devices[0];
    return HONE_OK;
}
