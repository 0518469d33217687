/* A plugin that offers CLBlast at its best as the variant peer.clblast of matmul: it is handed a
 * temporary, which it would otherwise allocate inside each timing.
 *
 * $HONE_PEER_XGEMM, such as "KWG=32 KWI=2 ...", replaces its stock parameters on the device that
 * $HONE_DEVICE selects. That holds for the whole process, so this is for benchmarks only. */
#include "product.h"

#include <clblast_c.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_PARAMETERS = 32, TEXT_SIZE = 1024, LARGEST_TILE = 256 };

static CLBlastTranspose transpose_of(const peer_matrix *matrix)
{
    return matrix->transposed ? CLBlastTransposeYes : CLBlastTransposeNo;
}

static CLBlastStatusCode multiply(const peer_product *product, const cl_mem *buffers,
                                  cl_mem temporary, cl_command_queue queue)
{
    const peer_matrix *a = &product->matrices[PEER_A];
    const peer_matrix *b = &product->matrices[PEER_B];
    const peer_matrix *y = &product->matrices[PEER_Y];
    if (product->batches == 1)
        return CLBlastSgemmWithTempBuffer(CLBlastLayoutRowMajor, transpose_of(a), transpose_of(b),
                                          product->m, product->n, product->k, product->alpha,
                                          buffers[PEER_A], a->offset, a->leading, buffers[PEER_B],
                                          b->offset, b->leading, product->beta, buffers[PEER_Y],
                                          y->offset, y->leading, &queue, NULL, temporary);
    /* This one takes no temporary. */
    return CLBlastSgemmStridedBatched(
        CLBlastLayoutRowMajor, transpose_of(a), transpose_of(b), product->m, product->n, product->k,
        product->alpha, buffers[PEER_A], a->offset, a->leading, a->batch_stride, buffers[PEER_B],
        b->offset, b->leading, b->batch_stride, product->beta, buffers[PEER_Y], y->offset,
        y->leading, y->batch_stride, product->batches, &queue, NULL);
}

static hone_status enqueue(void *user, const hone_problem *problem, const int32_t *knobs,
                           const cl_mem *buffers, const hone_tensor *scratch,
                           cl_command_queue queue)
{
    peer_product product;
    hn_peer_product(problem, &product);
    const size_t bytes = product.batches * product.m * product.n * sizeof(float);
    if (product.copies_c && clEnqueueCopyBuffer(queue, buffers[PEER_C], buffers[PEER_Y],
                                                product.matrices[PEER_C].offset * sizeof(float),
                                                product.matrices[PEER_Y].offset * sizeof(float),
                                                bytes, 0, NULL, NULL) != CL_SUCCESS)
        return HONE_ERROR_OPENCL;
    /* CLBlast uses the buffer from its start, which is where a plan's only temporary lies. */
    cl_mem temporary = scratch->offset == 0 ? scratch->buffer : NULL;
    return multiply(&product, buffers, temporary, queue) == CLBlastSuccess ? HONE_OK
                                                                           : HONE_ERROR_OPENCL;
}

static bool describe(void *user, const hone_problem *problem, const int32_t *knobs,
                     hone_recipe *recipe)
{
    peer_product product;
    if (!hn_peer_product(problem, &product))
        return hone_refuse(recipe, "it needs f32 matrices as BLAS takes them");
    const int64_t m = (int64_t)product.m + LARGEST_TILE;
    const int64_t n = (int64_t)product.n + LARGEST_TILE;
    const int64_t k = (int64_t)product.k + LARGEST_TILE;
    const hone_tensor padded =
        hone_scratch(recipe, HONE_F32, 1, (int64_t[]){m * k + k * n + m * n});
    hone_step_library(recipe, enqueue, &padded);
    return true;
}

static hone_status override_parameters(const char *given)
{
    char text[TEXT_SIZE];
    snprintf(text, sizeof text, "%s", given);

    const char *names[MAX_PARAMETERS];
    size_t values[MAX_PARAMETERS];
    size_t count = 0;
    char *rest = NULL;
    for (char *word = strtok_r(text, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) {
        char *equals = strchr(word, '=');
        if (!equals || count == MAX_PARAMETERS)
            return HONE_ERROR_ARGUMENT;
        *equals = '\0';
        names[count] = word;
        values[count++] = strtoul(equals + 1, NULL, 10);
    }

    cl_device_id device = NULL;
    const hone_status status = hone_find_device(NULL, &device);
    if (status != HONE_OK)
        return status;
    const CLBlastStatusCode code =
        CLBlastOverrideParameters(device, "Xgemm", CLBlastPrecisionSingle, count, names, values);
    return code == CLBlastSuccess ? HONE_OK : HONE_ERROR_ARGUMENT;
}

hone_status hone_plugin_v1(hone_runtime *runtime)
{
    static const hone_variant clblast = {.size = sizeof(hone_variant),
                                         .name = "peer.clblast",
                                         .describe = describe,
                                         .flags = HONE_VARIANT_LIBRARY};
    const char *parameters = getenv("HONE_PEER_XGEMM");
    const hone_status status = parameters ? override_parameters(parameters) : HONE_OK;
    return status == HONE_OK ? hone_register_variant(runtime, "matmul", &clblast) : status;
}
