#include "query.h"

#include "base/error.h"

hone_status hn_cl(cl_int code, const char *call)
{
    switch (code) {
    case CL_SUCCESS:
        return HONE_OK;
    case CL_OUT_OF_HOST_MEMORY:
    case CL_OUT_OF_RESOURCES: /* as Intel's driver puts it */
    case CL_MEM_OBJECT_ALLOCATION_FAILURE:
    case CL_INVALID_BUFFER_SIZE:
        return hn_fail(HONE_ERROR_MEMORY, "%s ran out of memory or resources (OpenCL error %d)",
                       call, code);
    default:
        return hn_fail(HONE_ERROR_OPENCL, "%s failed with OpenCL error %d", call, code);
    }
}

hone_status hn_query_device(cl_device_id id, cl_device_info what, void *value, size_t size)
{
    return hn_cl(clGetDeviceInfo(id, what, size, value, NULL), "clGetDeviceInfo");
}
