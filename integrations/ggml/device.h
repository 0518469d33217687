/* A back end of ggml, which llama.cpp loads as a plug-in. It uses Hone's public headers alone.
 *
 *     registry.c    the devices that ggml sees
 *     device.c      each one's context, queue and runtime
 *     buffers.c     memory, and copies to and from it; host_buffers.c has pinned memory
 *     backend.c     keeps a Hone graph for each of ggml's, and replays it
 *     values.c      where each of ggml's tensors lives
 *     operators.c   the calls that each of ggml's operators becomes, with rope.c and calls.c
 */
#ifndef GH_DEVICE_H
#define GH_DEVICE_H

#include <ggml-backend-impl.h>
#include <hone/hone.h>

#include <stdatomic.h>

typedef struct gh_device {
    struct ggml_backend_device ggml;
    struct ggml_backend_buffer_type buffer_type, host_buffer_type;
    char name[16];
    char description[256];
    cl_device_id id;
    cl_ulong memory_bytes;
    cl_ulong max_buffer_bytes;
    bool is_cpu;
    atomic_size_t used_bytes;
    atomic_uint freed_buffers;

    /* Made when first needed, since a context takes memory even on a GPU that gets no work. */
    cl_context context;
    cl_command_queue queue; /* in order, so copies and graphs need no events */
    hone_runtime *runtime;
} gh_device;

/* Logs why, if it fails. */
bool gh_open_device(gh_device *device);
/* For the functions of ggml that cannot return an error: aborts, with a message. */
void gh_require(cl_int code, const char *what);

extern const struct ggml_backend_buffer_type_i gh_buffer_type_interface;
struct ggml_backend_buffer_type gh_host_buffer_type(gh_device *device);
/* Where a tensor starts in its buffer, whose context is a cl_mem. */
size_t gh_offset_of(const struct ggml_tensor *tensor);
void gh_write(const struct ggml_tensor *tensor, const void *data, size_t offset, size_t size,
              cl_bool waits);
void gh_read(const struct ggml_tensor *tensor, void *data, size_t offset, size_t size,
             cl_bool waits);

ggml_backend_t gh_create_backend(ggml_backend_dev_t handle, const char *parameters);

#endif
