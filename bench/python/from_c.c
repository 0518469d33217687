/* The C side of overhead.py: the same products, on the same queue and buffers, with no events. */
#include <hone/ops.h>

hone_runtime *open_runtime(cl_context context, cl_device_id device, const char *cache)
{
    hone_options options = HONE_OPTIONS_INIT;
    options.cache_path = cache;
    options.mode = HONE_MODE_STRICT;
    hone_runtime *runtime = NULL;
    return hone_create(context, device, &options, &runtime) == HONE_OK ? runtime : NULL;
}

hone_status multiply(hone_runtime *runtime, cl_command_queue queue, cl_mem a, cl_mem b, cl_mem y,
                     int size, int calls)
{
    const int64_t shape[] = {size, size};
    const hone_tensor tensors[] = {hone_dense(a, HONE_F32, 2, shape),
                                   hone_dense(b, HONE_F32, 2, shape),
                                   hone_dense(y, HONE_F32, 2, shape)};
    hone_status status = HONE_OK;
    for (int call = 0; call < calls && status == HONE_OK; call++)
        status = hone_matmul(runtime, &tensors[0], &tensors[1], &tensors[2], queue, 0, NULL, NULL);
    return status;
}
