#include "device.h"

#include <ggml-impl.h>

enum {
    ALIGNMENT = 256,
    /* ggml divides a model among buffers of this size, so that offsets fit 32 bits. */
    USUAL_MAX_BYTES = 1 << 30
};

static gh_device *device_of(ggml_backend_buffer_type_t type)
{
    return type->context;
}

static cl_command_queue queue_of(ggml_backend_buffer_t buffer)
{
    return device_of(buffer->buft)->queue;
}

/* ggml places tensors by address, and never follows these. */
static void *get_base(ggml_backend_buffer_t buffer)
{
    return (void *)ALIGNMENT; // NOLINT(performance-no-int-to-ptr)
}

size_t gh_offset_of(const struct ggml_tensor *tensor)
{
    return (uintptr_t)tensor->data - ALIGNMENT;
}

void gh_write(const struct ggml_tensor *tensor, const void *data, size_t offset, size_t size,
              cl_bool waits)
{
    gh_require(clEnqueueWriteBuffer(queue_of(tensor->buffer), tensor->buffer->context, waits,
                                    gh_offset_of(tensor) + offset, size, data, 0, NULL, NULL),
               "writing a tensor");
}

void gh_read(const struct ggml_tensor *tensor, void *data, size_t offset, size_t size,
             cl_bool waits)
{
    gh_require(clEnqueueReadBuffer(queue_of(tensor->buffer), tensor->buffer->context, waits,
                                   gh_offset_of(tensor) + offset, size, data, 0, NULL, NULL),
               "reading a tensor");
}

static void set_tensor(ggml_backend_buffer_t buffer, struct ggml_tensor *tensor, const void *data,
                       size_t offset, size_t size)
{
    gh_write(tensor, data, offset, size, CL_TRUE);
}

static void get_tensor(ggml_backend_buffer_t buffer, const struct ggml_tensor *tensor, void *data,
                       size_t offset, size_t size)
{
    gh_read(tensor, data, offset, size, CL_TRUE);
}

static void fill(ggml_backend_buffer_t buffer, uint8_t value, size_t offset, size_t size)
{
    gh_require(clEnqueueFillBuffer(queue_of(buffer), buffer->context, &value, 1, offset, size, 0,
                                   NULL, NULL),
               "filling a buffer");
}

static void memset_tensor(ggml_backend_buffer_t buffer, struct ggml_tensor *tensor, uint8_t value,
                          size_t offset, size_t size)
{
    fill(buffer, value, gh_offset_of(tensor) + offset, size);
}

static void clear(ggml_backend_buffer_t buffer, uint8_t value)
{
    fill(buffer, value, 0, buffer->size);
}

static bool copy_tensor(ggml_backend_buffer_t buffer, const struct ggml_tensor *source,
                        struct ggml_tensor *target)
{
    return source->buffer->buft == buffer->buft &&
           clEnqueueCopyBuffer(queue_of(buffer), source->buffer->context, buffer->context,
                               gh_offset_of(source), gh_offset_of(target), ggml_nbytes(source), 0,
                               NULL, NULL) == CL_SUCCESS;
}

static void free_buffer(ggml_backend_buffer_t buffer)
{
    gh_device *device = device_of(buffer->buft);
    clReleaseMemObject(buffer->context);
    device->used_bytes -= buffer->size;
    device->freed_buffers++;
}

/* Drivers allocate at first use, which is too late for llama.cpp to report a failure. */
static cl_mem allocate_now(const gh_device *device, size_t size, cl_int *code)
{
    cl_mem memory = clCreateBuffer(device->context, CL_MEM_READ_WRITE, size, NULL, code);
    if (!memory)
        return NULL;
    *code = clEnqueueWriteBuffer(device->queue, memory, CL_TRUE, 0, 1, "", 0, NULL, NULL);
    if (*code == CL_SUCCESS)
        return memory;
    clReleaseMemObject(memory);
    return NULL;
}

static ggml_backend_buffer_t allocate_buffer(ggml_backend_buffer_type_t type, size_t size)
{
    static const struct ggml_backend_buffer_i interface = {.free_buffer = free_buffer,
                                                           .get_base = get_base,
                                                           .memset_tensor = memset_tensor,
                                                           .set_tensor = set_tensor,
                                                           .get_tensor = get_tensor,
                                                           .cpy_tensor = copy_tensor,
                                                           .clear = clear};
    gh_device *device = device_of(type);
    if (!gh_open_device(device))
        return NULL;
    /* Some drivers promise more than they have, and fail in a later launch. */
    cl_int code = CL_MEM_OBJECT_ALLOCATION_FAILURE;
    const size_t used = atomic_fetch_add(&device->used_bytes, size);
    cl_mem memory = used + size <= device->memory_bytes ? allocate_now(device, size, &code) : NULL;
    if (memory)
        return ggml_backend_buffer_init(type, interface, memory, size);
    device->used_bytes -= size;
    GGML_LOG_ERROR("%s: no room for %zu MiB: %zu of %zu MiB are in use, and a buffer may have %zu "
                   "(OpenCL error %d)\n",
                   device->name, size >> 20, used >> 20, (size_t)device->memory_bytes >> 20,
                   (size_t)device->max_buffer_bytes >> 20, code);
    return NULL;
}

static const char *get_name(ggml_backend_buffer_type_t type)
{
    return device_of(type)->name;
}

static size_t get_alignment(ggml_backend_buffer_type_t type)
{
    return ALIGNMENT;
}

static size_t get_max_size(ggml_backend_buffer_type_t type)
{
    return MIN(device_of(type)->max_buffer_bytes, USUAL_MAX_BYTES);
}

const struct ggml_backend_buffer_type_i gh_buffer_type_interface = {
    .get_name = get_name,
    .alloc_buffer = allocate_buffer,
    .get_alignment = get_alignment,
    .get_max_size = get_max_size,
};
