#include "device.h"
#include "translate.h"

#include <ggml-impl.h>

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MAX_DEVICES = 16,
    /* With fewer rows, copying weights to the device costs more than it saves. */
    OFFLOAD_ROWS = 32
};

static gh_device devices[MAX_DEVICES];
static size_t device_count;

static gh_device *own(ggml_backend_dev_t handle)
{
    return handle->context;
}

static const char *get_name(ggml_backend_dev_t handle)
{
    return own(handle)->name;
}

static const char *get_description(ggml_backend_dev_t handle)
{
    return own(handle)->description;
}

/* OpenCL cannot tell what other programs use. */
static void get_memory(ggml_backend_dev_t handle, size_t *free_bytes, size_t *total_bytes)
{
    *total_bytes = own(handle)->memory_bytes;
    *free_bytes = *total_bytes - MIN(*total_bytes, own(handle)->used_bytes);
}

/* llama.cpp takes an integrated GPU only if there is no other. */
static enum ggml_backend_dev_type get_type(ggml_backend_dev_t handle)
{
    cl_bool is_unified = CL_FALSE;
    clGetDeviceInfo(own(handle)->id, CL_DEVICE_HOST_UNIFIED_MEMORY, sizeof is_unified, &is_unified,
                    NULL);
    return is_unified && !own(handle)->is_cpu ? GGML_BACKEND_DEVICE_TYPE_IGPU
                                              : GGML_BACKEND_DEVICE_TYPE_GPU;
}

static void get_properties(ggml_backend_dev_t handle, struct ggml_backend_dev_props *properties)
{
    *properties = (struct ggml_backend_dev_props){
        .name = get_name(handle),
        .description = get_description(handle),
        .type = get_type(handle),
        .caps = {.async = true, .host_buffer = true, .mmap_support = true}};
    get_memory(handle, &properties->memory_free, &properties->memory_total);
}

static ggml_backend_buffer_type_t get_buffer_type(ggml_backend_dev_t handle)
{
    return &own(handle)->buffer_type;
}

static ggml_backend_buffer_type_t get_host_buffer_type(ggml_backend_dev_t handle)
{
    return &own(handle)->host_buffer_type;
}

static bool supports_buffer_type(ggml_backend_dev_t handle, ggml_backend_buffer_type_t type)
{
    return type == get_buffer_type(handle);
}

/* The translation is tried, so a claim cannot differ from what runs. */
static bool supports_operator(ggml_backend_dev_t handle, const struct ggml_tensor *node)
{
    return gh_open_device(own(handle)) &&
           gh_translate(&(gh_translator){.device = own(handle)}, node);
}

static bool wants_operator(ggml_backend_dev_t handle, const struct ggml_tensor *node)
{
    return (node->op == GGML_OP_MUL_MAT && node->ne[1] >= OFFLOAD_ROWS) ||
           (node->op == GGML_OP_MUL_MAT_ID && node->ne[2] >= OFFLOAD_ROWS);
}

static const char *get_registry_name(ggml_backend_reg_t handle)
{
    return "Hone";
}

static size_t get_device_count(ggml_backend_reg_t handle)
{
    return device_count;
}

static ggml_backend_dev_t get_device(ggml_backend_reg_t handle, size_t index)
{
    return &devices[index].ggml;
}

static struct ggml_backend_reg registry = {.api_version = GGML_BACKEND_API_VERSION,
                                           .iface = {.get_name = get_registry_name,
                                                     .get_device_count = get_device_count,
                                                     .get_device = get_device}};

static bool is_of_type(cl_device_id id, cl_device_type wanted)
{
    cl_device_type type = 0;
    clGetDeviceInfo(id, CL_DEVICE_TYPE, sizeof type, &type, NULL);
    return type & wanted;
}

static void add_device(cl_device_id id)
{
    gh_device *device = &devices[device_count];
    device->id = id;
    device->is_cpu = is_of_type(id, CL_DEVICE_TYPE_CPU);
    (void)snprintf(device->name, sizeof device->name, "Hone%d", (int)device_count++);
    clGetDeviceInfo(id, CL_DEVICE_NAME, sizeof device->description - 1, device->description, NULL);
    clGetDeviceInfo(id, CL_DEVICE_GLOBAL_MEM_SIZE, sizeof(cl_ulong), &device->memory_bytes, NULL);
    clGetDeviceInfo(id, CL_DEVICE_MAX_MEM_ALLOC_SIZE, sizeof(cl_ulong), &device->max_buffer_bytes,
                    NULL);
    device->ggml =
        (struct ggml_backend_device){.iface = {.get_name = get_name,
                                               .get_description = get_description,
                                               .get_memory = get_memory,
                                               .get_type = get_type,
                                               .get_props = get_properties,
                                               .init_backend = gh_create_backend,
                                               .get_buffer_type = get_buffer_type,
                                               .get_host_buffer_type = get_host_buffer_type,
                                               .supports_op = supports_operator,
                                               .supports_buft = supports_buffer_type,
                                               .offload_op = wants_operator},
                                     .reg = &registry,
                                     .context = device};
    device->buffer_type =
        (struct ggml_backend_buffer_type){gh_buffer_type_interface, &device->ggml, device};
    device->host_buffer_type = gh_host_buffer_type(device);
}

/* The one that HONE_DEVICE names, or else every GPU. */
static void find_devices(void)
{
    const char *wanted = getenv("HONE_DEVICE");
    cl_device_id id;
    if (hone_find_device(NULL, &id) != HONE_OK) {
        GGML_LOG_ERROR("hone: %s\n", hone_last_error());
        return;
    }
    if (wanted && wanted[0]) {
        add_device(id);
        return;
    }
    for (int index = 0; device_count < MAX_DEVICES; index++) {
        char number[16];
        (void)snprintf(number, sizeof number, "%d", index);
        if (hone_find_device(number, &id) != HONE_OK)
            break;
        if (is_of_type(id, CL_DEVICE_TYPE_GPU))
            add_device(id);
    }
    if (device_count == 0)
        GGML_LOG_WARN("hone: OpenCL has no GPU. To use its CPU device, set HONE_DEVICE=cpu\n");
}

HONE_API ggml_backend_reg_t ggml_backend_init(void);

ggml_backend_reg_t ggml_backend_init(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_devices);
    return &registry;
}
