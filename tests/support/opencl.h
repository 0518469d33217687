/* The device under test: $HONE_DEVICE, or else a GPU, or else any. No device is a failure. */
#ifndef HONE_TESTS_OPENCL_H
#define HONE_TESTS_OPENCL_H

#include "main.h"

#include <hone/extend.h>
#include <hone/ops.h>

typedef struct test_device {
    cl_device_id device;
    cl_context context;
    cl_command_queue queue;
} test_device;

/* Opened on first use. Call it inside a test: a process that forks after using OpenCL hangs. */
const test_device *test_opencl(void);

/* With its cache in memory if `cache_path` is NULL. Tuning gets a small budget. */
hone_runtime *test_runtime(hone_mode mode, const char *cache_path);

/* SHAPE(2, 3) is a rank and its extents. */
#define SHAPE(...)                                                                                 \
    (int32_t)(sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)), (int64_t[])                     \
    {                                                                                              \
        __VA_ARGS__                                                                                \
    }

/* The view on a new buffer, holding `values` in row-major order. NULL leaves it all zero. */
hone_tensor test_upload(hone_tensor view, const double *values);
/* Waits for the queue, and gives the view's elements in row-major order. */
void test_download(const hone_tensor *tensor, double *values);
void test_release(const hone_tensor *tensor);

#endif
