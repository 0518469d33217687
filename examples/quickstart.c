/* A reduction and a matrix product on the program's own OpenCL buffers. The first run tunes them;
 * later runs are served from the cache.
 *
 *     cc quickstart.c $(pkg-config --cflags --libs hone) -o quickstart
 */
#include <hone/ops.h>

#include <stdio.h>
#include <stdlib.h>

static void check(hone_status status)
{
    if (status != HONE_OK) {
        fprintf(stderr, "%s\n", hone_last_error());
        exit(EXIT_FAILURE);
    }
}

static void check_cl(cl_int code)
{
    if (code != CL_SUCCESS) {
        fprintf(stderr, "OpenCL error %d\n", code);
        exit(EXIT_FAILURE);
    }
}

static void print_log(void *user, hone_log_level level, const char *message)
{
    fprintf(stderr, "hone: %s\n", message);
}

static hone_tensor filled(cl_context context, cl_command_queue queue, float value, int32_t rank,
                          const int64_t *shape)
{
    hone_tensor tensor = hone_dense(NULL, HONE_F32, rank, shape);
    size_t bytes = hone_buffer_bytes(&tensor);
    cl_int code;
    tensor.buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, bytes, NULL, &code);
    check_cl(code);
    check_cl(
        clEnqueueFillBuffer(queue, tensor.buffer, &value, sizeof value, 0, bytes, 0, NULL, NULL));
    return tensor;
}

static float first_element(cl_command_queue queue, const hone_tensor *tensor)
{
    float value;
    check_cl(clEnqueueReadBuffer(queue, tensor->buffer, CL_TRUE, 0, sizeof value, &value, 0, NULL,
                                 NULL));
    return value;
}

int main(void)
{
    cl_device_id device;
    cl_int code;
    check(hone_find_device(NULL, &device));
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &code);
    check_cl(code);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, &code);
    check_cl(code);

    hone_options options = HONE_OPTIONS_INIT;
    options.log = print_log;
    hone_runtime *runtime;
    check(hone_create(context, device, &options, &runtime));

    hone_tensor x = filled(context, queue, 0.5F, 3, (int64_t[]){50, 8000, 50});
    hone_tensor sums = filled(context, queue, 0, 3, (int64_t[]){50, 1, 50});
    check(hone_sum(runtime, &x, HONE_AXIS(1), &sums, queue, 0, NULL, NULL));
    printf("the sum of 8000 halves: %g\n", first_element(queue, &sums));

    hone_tensor a = filled(context, queue, 2, 2, (int64_t[]){512, 256});
    hone_tensor b = filled(context, queue, 3, 2, (int64_t[]){256, 384});
    hone_tensor product = filled(context, queue, 0, 2, (int64_t[]){512, 384});
    check(hone_matmul(runtime, &a, &b, &product, queue, 0, NULL, NULL));
    printf("256 twos times 256 threes: %g\n", first_element(queue, &product));

    printf("%llu cache hits, %llu trials, %llu builds from source\n",
           (unsigned long long)hone_count(runtime, HONE_COUNT_HITS),
           (unsigned long long)hone_count(runtime, HONE_COUNT_TRIALS),
           (unsigned long long)hone_count(runtime, HONE_COUNT_SOURCE_BUILDS));

    hone_destroy(runtime);
    cl_mem buffers[] = {x.buffer, sums.buffer, a.buffer, b.buffer, product.buffer};
    for (size_t at = 0; at < sizeof buffers / sizeof buffers[0]; at++)
        clReleaseMemObject(buffers[at]);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    return EXIT_SUCCESS;
}
