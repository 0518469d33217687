#include "device.h"

#include <ggml-impl.h>

#include <pthread.h>
#include <stdlib.h>

static bool is_set(const char *variable)
{
    const char *text = getenv(variable);
    return text && text[0];
}

static void log_warning(void *user, hone_log_level level, const char *message)
{
    GGML_LOG_WARN("hone: %s\n", message);
}

static void open_runtime(gh_device *device)
{
    cl_int code = CL_SUCCESS;
    if (!device->context)
        device->context = clCreateContext(NULL, 1, &device->id, NULL, NULL, &code);
    if (device->context && !device->queue)
        device->queue = clCreateCommandQueue(device->context, device->id, 0, &code);
    if (code != CL_SUCCESS) {
        GGML_LOG_ERROR("%s: the driver gives no context or queue: OpenCL error %d\n", device->name,
                       code);
        return;
    }
    hone_options options = HONE_OPTIONS_INIT;
    /* Tuning would stall the text. */
    options.mode = is_set("HONE_MODE") ? HONE_MODE_DEFAULT : HONE_MODE_CACHED;
    /* llama.cpp hides most of its log, but not what the user asked Hone for. */
    options.log = is_set("HONE_LOG") ? NULL : log_warning;
    if (hone_create(device->context, device->id, &options, &device->runtime) != HONE_OK)
        GGML_LOG_ERROR("%s: %s\n", device->name, hone_last_error());
}

bool gh_open_device(gh_device *device)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    if (!device->runtime)
        open_runtime(device);
    const bool is_open = device->runtime != NULL;
    pthread_mutex_unlock(&lock);
    return is_open;
}

void gh_require(cl_int code, const char *what)
{
    if (code != CL_SUCCESS)
        GGML_ABORT("hone: %s failed with OpenCL error %d", what, code);
}
