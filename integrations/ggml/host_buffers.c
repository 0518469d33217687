/* Host memory that the driver has pinned. It copies to and from that with no stop on the way. */
#include "device.h"

#include <ggml-impl.h>

/* The cl_mem lies before the memory, since ggml's own functions use the buffer's context. */
enum { HEADER_BYTES = 256 };

static void free_buffer(ggml_backend_buffer_t buffer)
{
    const gh_device *device = buffer->buft->context;
    cl_mem *header = (cl_mem *)((char *)buffer->context - HEADER_BYTES), memory = *header;
    clEnqueueUnmapMemObject(device->queue, memory, header, 0, NULL, NULL);
    clFinish(device->queue);
    clReleaseMemObject(memory);
}

/* Ordinary memory serves if the driver has no more of this kind. */
static ggml_backend_buffer_t allocate_buffer(ggml_backend_buffer_type_t type, size_t size)
{
    gh_device *device = type->context;
    const size_t bytes = HEADER_BYTES + size;
    cl_mem memory = gh_open_device(device)
                        ? clCreateBuffer(device->context, CL_MEM_ALLOC_HOST_PTR, bytes, NULL, NULL)
                        : NULL;
    cl_mem *header =
        memory ? clEnqueueMapBuffer(device->queue, memory, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0,
                                    bytes, 0, NULL, NULL, NULL)
               : NULL;
    if (!header) {
        if (memory)
            clReleaseMemObject(memory);
        return ggml_backend_buft_alloc_buffer(ggml_backend_cpu_buffer_type(), size);
    }
    *header = memory;
    ggml_backend_buffer_t buffer =
        ggml_backend_cpu_buffer_from_ptr((char *)header + HEADER_BYTES, size);
    buffer->buft = type;
    buffer->iface.free_buffer = free_buffer;
    return buffer;
}

static const char *get_name(ggml_backend_buffer_type_t type)
{
    return "Hone_Host";
}

struct ggml_backend_buffer_type gh_host_buffer_type(gh_device *device)
{
    struct ggml_backend_buffer_type type = {ggml_backend_cpu_buffer_type()->iface, &device->ggml,
                                            device};
    type.iface.get_name = get_name;
    type.iface.alloc_buffer = allocate_buffer;
    return type;
}
