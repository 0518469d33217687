/* `first-result hone|clblast` prints a line as soon as one matrix product is back on the host. */
#include <hone/ops.h>

#include <clblast_c.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SIZE = 1024, ELEMENTS = SIZE * SIZE };

static void require(bool holds, const char *what)
{
    if (holds)
        return;
    fprintf(stderr, "first-result: cannot %s. %s\n", what, hone_last_error());
    exit(1);
}

static hone_runtime *multiply_with_hone(cl_context context, cl_device_id device,
                                        cl_command_queue queue, cl_mem input, cl_mem output)
{
    hone_runtime *runtime = NULL;
    require(hone_create(context, device, NULL, &runtime) == HONE_OK, "create the runtime");
    const hone_tensor a = hone_dense(input, HONE_F32, 2, (int64_t[]){SIZE, SIZE});
    const hone_tensor y = hone_dense(output, HONE_F32, 2, (int64_t[]){SIZE, SIZE});
    require(hone_matmul(runtime, &a, &a, &y, queue, 0, NULL, NULL) == HONE_OK, "multiply");
    return runtime;
}

static void multiply_with_clblast(cl_command_queue queue, cl_mem input, cl_mem output)
{
    const CLBlastStatusCode code =
        CLBlastSgemm(CLBlastLayoutRowMajor, CLBlastTransposeNo, CLBlastTransposeNo, SIZE, SIZE,
                     SIZE, 1, input, 0, SIZE, input, 0, SIZE, 0, output, 0, SIZE, &queue, NULL);
    require(code == CLBlastSuccess, "multiply");
}

int main(int argc, char **argv)
{
    const bool with_hone = argc == 2 && strcmp(argv[1], "hone") == 0;
    if (!with_hone && (argc != 2 || strcmp(argv[1], "clblast") != 0)) {
        fprintf(stderr, "usage: first-result hone|clblast\n");
        return 2;
    }
    static float values[ELEMENTS];
    for (int i = 0; i < ELEMENTS; i++)
        values[i] = 1;

    cl_device_id device = NULL;
    require(hone_find_device(NULL, &device) == HONE_OK, "find a device");
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_mem input = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof values, values, NULL);
    cl_mem output = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof values, values, NULL);
    require(context && queue && input && output, "set up OpenCL");

    hone_runtime *runtime = NULL;
    if (with_hone)
        runtime = multiply_with_hone(context, device, queue, input, output);
    else
        multiply_with_clblast(queue, input, output);
    clEnqueueReadBuffer(queue, output, CL_TRUE, 0, sizeof values, values, 0, NULL, NULL);
    require(values[0] == SIZE && values[ELEMENTS - 1] == SIZE, "get the right result");
    printf("%g\n", values[0]);
    fflush(stdout);

    hone_save(runtime);
    hone_destroy(runtime);
    clReleaseMemObject(output);
    clReleaseMemObject(input);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    return 0;
}
