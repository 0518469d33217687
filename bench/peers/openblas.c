/* A plugin that offers OpenBLAS as the variant peer.openblas of matmul, on a CPU device. As a
 * native kernel it runs on the same buffers as Hone's kernels, and is timed by the same clock.
 * $HONE_PEER_OPENBLAS may name the library of scipy-openblas32, to replace the system's older one.
 */
#include <cblas.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "product.h"

static __typeof__(cblas_sgemm) *sgemm = cblas_sgemm;

typedef struct native_call {
    peer_product product;
    float *memory[PEER_OPERANDS];
    cl_uint slots[PEER_OPERANDS]; /* each operand's place in `memory` */
} native_call;

static float *matrix_of(const native_call *call, int operand, size_t batch)
{
    const peer_matrix *matrix = &call->product.matrices[operand];
    return call->memory[call->slots[operand]] + matrix->offset + batch * matrix->batch_stride;
}

static void multiply(void *arguments)
{
    const native_call *call = arguments;
    const peer_product *product = &call->product;
    const peer_matrix *a = &product->matrices[PEER_A];
    const peer_matrix *b = &product->matrices[PEER_B];
    for (size_t batch = 0; batch < product->batches; batch++) {
        float *y = matrix_of(call, PEER_Y, batch);
        if (product->copies_c)
            memcpy(y, matrix_of(call, PEER_C, batch), product->m * product->n * sizeof *y);
        sgemm(CblasRowMajor, a->transposed ? CblasTrans : CblasNoTrans,
              b->transposed ? CblasTrans : CblasNoTrans, (int)product->m, (int)product->n,
              (int)product->k, product->alpha, matrix_of(call, PEER_A, batch), (int)a->leading,
              matrix_of(call, PEER_B, batch), (int)b->leading, product->beta, y, (int)product->n);
    }
}

static hone_status enqueue(void *user, const hone_problem *problem, const int32_t *knobs,
                           const cl_mem *buffers, const hone_tensor *scratch,
                           cl_command_queue queue)
{
    native_call call = {0};
    hn_peer_product(problem, &call.product);
    cl_mem memories[PEER_OPERANDS];
    const void *places[PEER_OPERANDS];
    cl_uint count = 0;
    for (int i = 0; i < PEER_OPERANDS; i++) {
        /* PoCL takes each buffer only once. */
        cl_mem buffer = buffers[hone_operand(problem, i) ? i : PEER_Y];
        cl_uint slot = 0;
        while (slot < count && memories[slot] != buffer)
            slot++;
        count += slot == count;
        memories[slot] = buffer;
        places[slot] = &call.memory[slot];
        call.slots[i] = slot;
    }
    const cl_int error = clEnqueueNativeKernel(queue, multiply, &call, sizeof call, count, memories,
                                               places, 0, NULL, NULL);
    return error == CL_SUCCESS ? HONE_OK : HONE_ERROR_OPENCL;
}

static bool describe(void *user, const hone_problem *problem, const int32_t *knobs,
                     hone_recipe *recipe)
{
    peer_product product;
    if (hone_recipe_device(recipe)->kind != HONE_DEVICE_CPU || !hn_peer_product(problem, &product))
        return hone_refuse(recipe, "it needs a CPU, and f32 matrices as BLAS takes them");
    hone_step_library(recipe, enqueue, NULL);
    return true;
}

hone_status hone_plugin_v1(hone_runtime *runtime)
{
    static const hone_variant openblas = {.size = sizeof(hone_variant),
                                          .name = "peer.openblas",
                                          .describe = describe,
                                          .flags = HONE_VARIANT_LIBRARY};
    const char *path = getenv("HONE_PEER_OPENBLAS");
    void *current = path ? dlopen(path, RTLD_NOW | RTLD_LOCAL) : NULL;
    void *symbol = current ? dlsym(current, "scipy_cblas_sgemm") : NULL;
    if (path && !symbol)
        return hone_reject(NULL, "%s", dlerror());
    if (symbol)
        memcpy(&sgemm, &symbol, sizeof sgemm);
    return hone_register_variant(runtime, "matmul", &openblas);
}
