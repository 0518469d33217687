#include "error.h"

#include <hone/extend.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { LARGEST_STRUCT_BYTES = 4096 };

static _Thread_local char last_error[HN_MESSAGE_BYTES];

void hn_set_error(const char *format, ...)
{
    char message[HN_MESSAGE_BYTES];
    va_list values;
    va_start(values, format);
    vsnprintf(message, sizeof message, format, values);
    va_end(values);
    memcpy(last_error, message, strlen(message) + 1);
}

const char *hone_last_error(void)
{
    return last_error;
}

const char *hone_version(void)
{
    return HONE_VERSION;
}

const char *hone_status_name(hone_status status)
{
    static const char *const names[] = {
        [HONE_OK] = "ok",
        [HONE_ERROR_ARGUMENT] = "bad argument",
        [HONE_ERROR_MEMORY] = "out of memory",
        [HONE_ERROR_OPENCL] = "OpenCL error",
        [HONE_ERROR_BUILD] = "build failed",
        [HONE_ERROR_NOT_TUNED] = "not tuned",
        [HONE_ERROR_NO_CANDIDATE] = "no candidate",
        [HONE_ERROR_REPLAN] = "plan again",
        [HONE_ERROR_CANCELLED] = "cancelled",
        [HONE_ERROR_DEFINITION] = "bad definition",
        [HONE_ERROR_CACHE] = "cache error",
        [HONE_ERROR_NO_DEVICE] = "no device",
        [HONE_ERROR_TIMEOUT] = "timed out",
    };
    return (size_t)status < sizeof names / sizeof names[0] ? names[status] : "unknown";
}

hone_status hone_copy_sized(void *yours, size_t your_size, const void *theirs, size_t oldest,
                            const char *type_name)
{
    memset(yours, 0, your_size);
    if (!theirs)
        return HONE_OK;

    size_t size = *(const size_t *)theirs;
    if (size < oldest || size > LARGEST_STRUCT_BYTES)
        return hn_fail(HONE_ERROR_ARGUMENT, "%s: size is %zu; set it to sizeof(%s)", type_name,
                       size, type_name);
    for (size_t at = your_size; at < size; at++)
        if (((const char *)theirs)[at] != 0)
            return hn_fail(HONE_ERROR_ARGUMENT,
                           "%s: a field is set that this release does not have", type_name);
    memcpy(yours, theirs, size < your_size ? size : your_size);
    return HONE_OK;
}
