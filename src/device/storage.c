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
    if (type != CL_MEM_OBJECT_BUFFER)
        return hn_fail(HONE_ERROR_ARGUMENT, "it is an image; only buffers are supported");
    if (context != device->context)
        return hn_fail(HONE_ERROR_ARGUMENT, "its buffer is not of the runtime's context");
    if ((access & HONE_OPERAND_OUT) && (*flags & CL_MEM_READ_ONLY))
        return hn_fail(HONE_ERROR_ARGUMENT, "it is written, but its buffer is CL_MEM_READ_ONLY");
    if ((access & HONE_OPERAND_IN) && (*flags & CL_MEM_WRITE_ONLY))
        return hn_fail(HONE_ERROR_ARGUMENT, "it is read, but its buffer is CL_MEM_WRITE_ONLY");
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
    HN_TRY(query(buffer, CL_MEM_SIZE, &bytes, sizeof bytes));
    HN_TRY(query(buffer, CL_MEM_ASSOCIATED_MEMOBJECT, &parent, sizeof parent));
    if (parent)
        HN_TRY(query(buffer, CL_MEM_OFFSET, &origin, sizeof origin));
    /* A CPU device works on the caller's own memory, however that is aligned. */
    if ((flags & CL_MEM_USE_HOST_PTR) && device->info.kind == HONE_DEVICE_CPU)
        HN_TRY(query(buffer, CL_MEM_HOST_PTR, &host, sizeof host));
    *storage = (hn_storage){parent ? parent : buffer, (int64_t)origin, (int64_t)bytes,
                            (int64_t)((uintptr_t)host % VECTOR_BYTES)};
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
