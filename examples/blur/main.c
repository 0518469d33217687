/* Blurs a raw 8-bit grey image, from standard input to standard output:
 *
 *     blur-image WIDTH HEIGHT RADIUS <in.gray >out.gray
 *
 * The build defines BLUR_MANIFEST as the path of blur.json.
 */
#include <hone/extend.h>

#include <stdio.h>
#include <stdlib.h>

static void require(bool holds, const char *complaint)
{
    if (!holds) {
        fprintf(stderr, "blur-image: %s\n", complaint);
        exit(EXIT_FAILURE);
    }
}

static int64_t number(const char *text)
{
    char *end;
    long value = strtol(text, &end, 10);
    require(end != text && !*end && value >= 0 && value < 1 << 15,
            "a size must be a number under 32768");
    return value;
}

int main(int argc, char **argv)
{
    require(argc == 4, "usage: blur-image WIDTH HEIGHT RADIUS <in.gray >out.gray");
    hone_tensor x = hone_dense(NULL, HONE_U8, 2, (int64_t[]){number(argv[2]), number(argv[1])});
    hone_tensor y = x;
    hone_attr radius = hone_int("radius", number(argv[3]));
    size_t bytes = hone_buffer_bytes(&x);
    void *pixels = malloc(bytes + 1);
    require(pixels && fread(pixels, 1, bytes + 1, stdin) == bytes,
            "the input must be WIDTH x HEIGHT bytes");

    cl_device_id device;
    require(hone_find_device(NULL, &device) == HONE_OK, hone_last_error());
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    x.buffer =
        clCreateBuffer(context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, bytes, pixels, NULL);
    y.buffer = clCreateBuffer(context, CL_MEM_WRITE_ONLY, bytes, NULL, NULL);

    hone_runtime *runtime;
    const hone_tensor *operands[] = {&x, &y};
    hone_call call = hone_make_call("example.blur", operands, 2, &radius, 1);
    require(hone_create(context, device, NULL, &runtime) == HONE_OK &&
                hone_load_manifest(runtime, BLUR_MANIFEST) == HONE_OK &&
                hone_run(runtime, &call, queue, 0, NULL, NULL) == HONE_OK,
            hone_last_error());
    require(clEnqueueReadBuffer(queue, y.buffer, CL_TRUE, 0, bytes, pixels, 0, NULL, NULL) ==
                    CL_SUCCESS &&
                fwrite(pixels, 1, bytes, stdout) == bytes,
            "the result could not be read or written");

    hone_destroy(runtime);
    clReleaseMemObject(x.buffer);
    clReleaseMemObject(y.buffer);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    free(pixels);
    return EXIT_SUCCESS;
}
