#include "device.h"

#include "base/error.h"
#include "capabilities.h"
#include "extensions.h"
#include "query.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { KIB = 1024, MAX_DIMENSIONS = 32 };

/* Trimmed, and cut if it is too long. */
static hone_status query_text(cl_device_id id, cl_device_info what, char text[HN_DEVICE_TEXT_BYTES])
{
    char whole[4 * KIB] = "";
    HN_TRY(hn_query_device(id, what, whole, sizeof whole - 1));
    const char *start = whole + strspn(whole, " \t");
    size_t length = strnlen(start, HN_DEVICE_TEXT_BYTES - 1);
    while (length > 0 && isspace((unsigned char)start[length - 1]))
        length--;
    memcpy(text, start, length);
    text[length] = '\0';
    return HONE_OK;
}

static hone_status query_limits(cl_device_id id, hone_device_info *info)
{
    cl_device_type type;
    cl_uint units;
    cl_uint lanes;
    size_t group;
    size_t items[MAX_DIMENSIONS] = {1, 1, 1};
    cl_ulong local;
    cl_ulong cache;
    cl_ulong memory;
    cl_ulong buffer;
    HN_TRY(hn_query_device(id, CL_DEVICE_TYPE, &type, sizeof type));
    HN_TRY(hn_query_device(id, CL_DEVICE_MAX_COMPUTE_UNITS, &units, sizeof units));
    HN_TRY(hn_query_device(id, CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT, &lanes, sizeof lanes));
    HN_TRY(hn_query_device(id, CL_DEVICE_MAX_WORK_GROUP_SIZE, &group, sizeof group));
    HN_TRY(hn_query_device(id, CL_DEVICE_MAX_WORK_ITEM_SIZES, items, sizeof items));
    HN_TRY(hn_query_device(id, CL_DEVICE_LOCAL_MEM_SIZE, &local, sizeof local));
    HN_TRY(hn_query_device(id, CL_DEVICE_GLOBAL_MEM_CACHE_SIZE, &cache, sizeof cache));
    HN_TRY(hn_query_device(id, CL_DEVICE_GLOBAL_MEM_SIZE, &memory, sizeof memory));
    HN_TRY(hn_query_device(id, CL_DEVICE_MAX_MEM_ALLOC_SIZE, &buffer, sizeof buffer));

    /* A simulator claims every type; it gets the GPU's kernels, which it is there to check. */
    bool is_cpu = (type & CL_DEVICE_TYPE_CPU) && !(type & CL_DEVICE_TYPE_GPU);
    info->kind = is_cpu ? HONE_DEVICE_CPU : HONE_DEVICE_GPU;
    info->compute_units = (int32_t)units;
    info->float_lanes = (int32_t)lanes;
    info->max_group = group < INT32_MAX ? (int32_t)group : INT32_MAX;
    for (int at = 0; at < 3; at++)
        info->max_items[at] = items[at] < group ? (int32_t)items[at] : info->max_group;
    info->local_bytes = (int64_t)local;
    info->declared_local_bytes = (int64_t)local;
    info->cache_bytes = (int64_t)cache;
    info->memory_bytes = (int64_t)memory;
    info->max_buffer_bytes = (int64_t)buffer;
    cl_uint bits;
    HN_TRY(hn_query_device(id, CL_DEVICE_MEM_BASE_ADDR_ALIGN, &bits, sizeof bits));
    info->pointer_alignment = bits / 8;
    return HONE_OK;
}

/* Adreno's name is the same for every model, and AMD's is only the chip's. */
static void find_model(hn_device *device)
{
    char text[HN_DEVICE_TEXT_BYTES] = "";
    const char *model = NULL;
    if (strstr(device->name, "Adreno") &&
        query_text(device->id, CL_DEVICE_VERSION, text) == HONE_OK)
        model = strstr(text, "Adreno");
    else if (strncmp(device->name, "gfx", 3) == 0 &&
             query_text(device->id, HN_DEVICE_BOARD_NAME_AMD, text) == HONE_OK)
        model = text;
    if (model && *model)
        memcpy(device->name, hn_split_device_name(model).lasting, sizeof device->name);
}

static hone_status find_names(hn_device *device)
{
    char text[HN_DEVICE_TEXT_BYTES];
    HN_TRY(query_text(device->id, CL_DEVICE_VENDOR, text));
    memcpy(device->vendor, hn_split_device_name(text).lasting, sizeof text);
    HN_TRY(query_text(device->id, CL_DEVICE_NAME, text));
    const hn_device_name name = hn_split_device_name(text);
    memcpy(device->architecture, name.lasting, sizeof text);
    memcpy(device->name, name.lasting, sizeof text);
    find_model(device);

    HN_TRY(query_text(device->id, CL_DRIVER_VERSION, device->driver));
    const size_t length = strlen(device->driver);
    if (*name.versions)
        snprintf(device->driver + length, sizeof text - length, " (%s)", name.versions);
    return HONE_OK;
}

static hone_status identify(hn_device *device)
{
    device->info = (hone_device_info){.size = sizeof device->info,
                                      .vendor = device->vendor,
                                      .architecture = device->architecture,
                                      .name = device->name,
                                      .driver = device->driver};
    HN_TRY(find_names(device));
    HN_TRY(query_limits(device->id, &device->info));
    HN_TRY(hn_find_capabilities(device->id, &device->info));
    device->may_reset =
        device->info.kind == HONE_DEVICE_GPU && (device->info.watchdog || !device->info.nvidia_sm);
    device->has_chains = device->info.nvidia_sm >= 70;
    /* Every stored key holds this name, so its form must never change. */
    if (device->info.nvidia_sm)
        snprintf(device->architecture, sizeof device->architecture, "sm_%d",
                 device->info.nvidia_sm);
    return HONE_OK;
}

static hone_status attach(hn_device *device, cl_context context)
{
    cl_int code;
    cl_command_queue queue = clCreateCommandQueue(context, device->id, 0, &code);
    if (code == CL_INVALID_DEVICE || code == CL_INVALID_CONTEXT)
        return hn_fail(HONE_ERROR_ARGUMENT, "the device %s is not in the context", device->name);
    HN_TRY(hn_cl(code, "clCreateCommandQueue"));
    clReleaseCommandQueue(queue);
    HN_TRY(hn_cl(clRetainContext(context), "clRetainContext"));
    device->context = context;
    return hn_side_queues_create(context, device->id, &device->side_queues);
}

hone_status hn_device_open(cl_context context, cl_device_id id, hn_device **device)
{
    *device = calloc(1, sizeof **device);
    if (!*device)
        return hn_out_of_memory();
    (*device)->id = id;
    hone_status status = identify(*device);
    if (status == HONE_OK)
        status = attach(*device, context);
    if (status != HONE_OK) {
        hn_device_close(*device);
        *device = NULL;
    }
    return status;
}

void hn_device_close(hn_device *device)
{
    if (!device)
        return;
    hn_side_queues_destroy(device->side_queues);
    if (device->context)
        clReleaseContext(device->context);
    free(device);
}
