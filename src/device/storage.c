#include "storage.h"

#include "base/error.h"

/* Of the widest vector that a kernel may load: float16. */
enum { VECTOR_BYTES = 64 };

static hone_status query(cl_mem buffer, cl_mem_info what, void *value, size_t size)
{
    cl_int code = clGetMemObjectInfo(buffer, what, size, value, NULL);
    if (code == CL_INVALID_MEM_OBJECT)
        return hn_fail(HONE_ERROR_ARGUMENT, "its buffer is not an OpenCL memory object");
    return code == CL_SUCCESS ? HONE_OK : hn_cl(code, "clGetMemObjectInfo");
}

static hone_status check_usable(const hn_device *device, cl_mem buffer, uint32_t access,
                                cl_mem_flags *flags)
{
    cl_mem_object_type type;
    cl_context context;
    HN_TRY(query(buffer, CL_MEM_TYPE, &type, sizeof type));
    HN_TRY(query(buffer, CL_MEM_CONTEXT, &context, sizeof context));
    HN_TRY(query(buffer, CL_MEM_FLAGS, flags, sizeof *flags));
    if (type != CL_MEM_OBJECT_BUFFER && !(access & HN_OPERAND_IMAGE))
        return hn_fail(HONE_ERROR_ARGUMENT, "it is an image; it must be a buffer");
    if (context != device->context)
        return hn_fail(HONE_ERROR_ARGUMENT, "its buffer is not of the runtime's context");
    if ((access & HONE_OPERAND_OUT) && (*flags & CL_MEM_READ_ONLY))
        return hn_fail(HONE_ERROR_ARGUMENT, "it is written, but its buffer is CL_MEM_READ_ONLY");
    if ((access & HONE_OPERAND_IN) && (*flags & CL_MEM_WRITE_ONLY))
        return hn_fail(HONE_ERROR_ARGUMENT, "it is read, but its buffer is CL_MEM_WRITE_ONLY");
    return HONE_OK;
}

static hone_status query_image(cl_mem image, cl_image_info what, void *value, size_t size)
{
    return hn_cl(clGetImageInfo(image, what, size, value, NULL), "clGetImageInfo");
}

static hone_status inspect_image(cl_mem image, hn_storage *storage)
{
    static const cl_image_info extents[] = {CL_IMAGE_WIDTH, CL_IMAGE_HEIGHT, CL_IMAGE_DEPTH};
    hn_image *found = &storage->image;
    *storage = (hn_storage){.root = image, .bytes = INT64_MAX};
    HN_TRY(query(image, CL_MEM_TYPE, &found->type, sizeof found->type));
    if (found->type == CL_MEM_OBJECT_BUFFER)
        return HONE_OK;
    cl_image_format format;
    HN_TRY(query_image(image, CL_IMAGE_FORMAT, &format, sizeof format));
    found->channel_type = format.image_channel_data_type;
    /* Trials must see the channels in the same order. */
    for (uint32_t channels = 1; channels <= 4; channels *= 2)
        if (format.image_channel_order == hn_channel_order(channels))
            found->channels = channels;
    if (!found->channels)
        return hn_fail(HONE_ERROR_ARGUMENT, "its image's channels must be CL_R, CL_RG or CL_RGBA");
    for (int axis = 0; axis < 3; axis++) {
        size_t extent;
        HN_TRY(query_image(image, extents[axis], &extent, sizeof extent));
        found->region[axis] = extent ? (uint32_t)extent : 1;
    }
    return HONE_OK;
}

hone_status hn_inspect_buffer(const hn_device *device, cl_mem buffer, uint32_t access,
                              hn_storage *storage)
{
    *storage = (hn_storage){0};
    if (!buffer)
        return HONE_OK;
    if (hn_is_stand_in(buffer))
        return hn_fail(HONE_ERROR_ARGUMENT,
                       "it is a graph's temporary, but the call is not recorded");
    cl_mem_flags flags;
    size_t bytes;
    size_t origin = 0;
    cl_mem parent;
    void *host = NULL;
    HN_TRY(check_usable(device, buffer, access, &flags));
    if (access & HN_OPERAND_IMAGE)
        return inspect_image(buffer, storage);
    HN_TRY(query(buffer, CL_MEM_SIZE, &bytes, sizeof bytes));
    HN_TRY(query(buffer, CL_MEM_ASSOCIATED_MEMOBJECT, &parent, sizeof parent));
    if (parent)
        HN_TRY(query(buffer, CL_MEM_OFFSET, &origin, sizeof origin));
    /* A CPU device works on the caller's own memory, however that is aligned. */
    if ((flags & CL_MEM_USE_HOST_PTR) && device->info.kind == HONE_DEVICE_CPU)
        HN_TRY(query(buffer, CL_MEM_HOST_PTR, &host, sizeof host));
    *storage = (hn_storage){parent ? parent : buffer, (int64_t)origin, (int64_t)bytes,
                            .skew = (int64_t)((uintptr_t)host % VECTOR_BYTES)};
    return HONE_OK;
}

hone_status hn_inspect_queue(const hn_device *device, cl_command_queue queue, bool *out_of_order)
{
    if (!queue)
        return hn_fail(HONE_ERROR_ARGUMENT, "the queue is NULL");
    if (hn_is_stand_in(queue))
        return hn_fail(
            HONE_ERROR_ARGUMENT,
            "the queue is a graph's recorder, which takes only hone_run and typed calls");
    cl_command_queue_properties properties;
    cl_device_id id;
    cl_context context;
    cl_int code =
        clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof properties, &properties, NULL);
    if (code == CL_SUCCESS)
        code = clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof id, &id, NULL);
    if (code == CL_SUCCESS)
        code = clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof context, &context, NULL);
    if (code != CL_SUCCESS)
        return hn_cl(code, "clGetCommandQueueInfo");
    if (id != device->id || context != device->context)
        return hn_fail(HONE_ERROR_ARGUMENT, "the queue is not of the runtime's context and device");
    *out_of_order = properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    return HONE_OK;
}
