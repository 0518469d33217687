/* A kernel that lacks a barrier, to show that the Oclgrind tests can fail. */
#include "support/opencl.h"

static const char *source = "kernel void racy(global int *y)\n"
                            "{\n"
                            "    local int shared[8];\n"
                            "    shared[get_local_id(0)] = get_local_id(0);\n"
                            "    y[get_local_id(0)] = shared[7 - get_local_id(0)];\n"
                            "}\n";

START_TEST(a_racy_kernel_runs)
{
    const test_device *opencl = test_opencl();
    cl_program program = clCreateProgramWithSource(opencl->context, 1, &source, NULL, NULL);
    ck_assert_int_eq(clBuildProgram(program, 0, NULL, "", NULL, NULL), CL_SUCCESS);
    cl_kernel kernel = clCreateKernel(program, "racy", NULL);
    hone_tensor y = test_upload(hone_dense(NULL, HONE_I32, SHAPE(8)), NULL);
    clSetKernelArg(kernel, 0, sizeof(cl_mem), &y.buffer);
    size_t items = 8;
    ck_assert_int_eq(
        clEnqueueNDRangeKernel(opencl->queue, kernel, 1, NULL, &items, &items, 0, NULL, NULL),
        CL_SUCCESS);
    ck_assert_int_eq(clFinish(opencl->queue), CL_SUCCESS);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("racy kernel");
    tcase_add_test(test_case(suite, "race"), a_racy_kernel_runs);
    return suite;
}
