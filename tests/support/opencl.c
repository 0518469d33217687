#include "opencl.h"

#include "base/element.h"
#include "problem/tensor.h"

#include <stdlib.h>

static const double TUNING_SECONDS = 0.5;

const test_device *test_opencl(void)
{
    static test_device opened;
    if (opened.queue)
        return &opened;
    cl_int code;
    assert_ok(hone_find_device(NULL, &opened.device));
    opened.context = clCreateContext(NULL, 1, &opened.device, NULL, NULL, &code);
    ck_assert_int_eq(code, CL_SUCCESS);
    opened.queue = clCreateCommandQueue(opened.context, opened.device, 0, &code);
    ck_assert_int_eq(code, CL_SUCCESS);
    return &opened;
}

hone_runtime *test_runtime(hone_mode mode, const char *cache_path)
{
    hone_options options = HONE_OPTIONS_INIT;
    options.mode = mode;
    options.cache_path = cache_path ? cache_path : HONE_CACHE_IN_MEMORY;
    options.budget_seconds = TUNING_SECONDS;
    hone_runtime *runtime;
    assert_ok(hone_create(test_opencl()->context, test_opencl()->device, &options, &runtime));
    return runtime;
}

hone_tensor test_upload(hone_tensor view, const double *values)
{
    size_t bytes = hone_buffer_bytes(&view);
    if (bytes == 0)
        return view;
    void *memory = calloc(bytes, 1);
    ck_assert_ptr_nonnull(memory);
    int64_t index[HONE_MAX_RANK] = {0};
    for (bool more = values != NULL; more; more = hn_next_index(&view, -1, index))
        hn_store_element(memory, view.dtype, hn_position(&view, index), *values++);
    cl_int code;
    view.buffer =
        clCreateBuffer(test_opencl()->context, CL_MEM_COPY_HOST_PTR, bytes, memory, &code);
    free(memory);
    ck_assert_int_eq(code, CL_SUCCESS);
    return view;
}

void test_download(const hone_tensor *tensor, double *values)
{
    size_t bytes = hone_buffer_bytes(tensor);
    if (bytes == 0)
        return;
    void *memory = malloc(bytes);
    ck_assert_ptr_nonnull(memory);
    ck_assert_int_eq(clEnqueueReadBuffer(test_opencl()->queue, tensor->buffer, CL_TRUE, 0, bytes,
                                         memory, 0, NULL, NULL),
                     CL_SUCCESS);
    int64_t index[HONE_MAX_RANK] = {0};
    do
        *values++ = hn_load_element(memory, tensor->dtype, hn_position(tensor, index));
    while (hn_next_index(tensor, -1, index));
    free(memory);
}

void test_release(const hone_tensor *tensor)
{
    if (tensor->buffer)
        clReleaseMemObject(tensor->buffer);
}
