/* A plugin that offers OpenBLAS as the variant peer.openblas of matmul, on a CPU device. As a
 * native kernel it runs on the same buffers as Hone's kernels, and is timed by the same clock. */
#include <cblas.h>
#include <hone/extend.h>
#include <limits.h>
#include <string.h>

enum { A, B, C, Y, OPERAND_COUNT };
enum { ALPHA, BETA };

typedef struct product {
    float *memory[OPERAND_COUNT];
    cl_uint slots[OPERAND_COUNT];     /* each operand's place in `memory` */
    hone_tensor views[OPERAND_COUNT]; /* as [batch, rows, columns] */
    float alpha;
    float beta;
} product;

/* False unless the operand is f32, with at most one batch axis and sizes that fit an int. */
static bool as_batches(const hone_tensor *tensor, int64_t batches, hone_tensor *view)
{
    if (tensor->dtype != HONE_F32 || tensor->rank < 2 || hone_buffer_bytes(tensor) > INT_MAX)
        return false;
    const int64_t *matrix = tensor->shape + tensor->rank - 2;
    return hone_broadcast(tensor, 3, (int64_t[]){batches, matrix[0], matrix[1]}, view);
}

static bool is_row_major(const hone_tensor *view)
{
    return view->strides[2] == 1 && (view->shape[1] == 1 || view->strides[1] >= view->shape[2]);
}

static bool is_column_major(const hone_tensor *view)
{
    return view->strides[1] == 1 && view->strides[2] >= view->shape[1];
}

static int leading(const hone_tensor *view)
{
    if (!is_row_major(view))
        return (int)view->strides[2];
    return (int)(view->shape[1] == 1 ? view->shape[2] : view->strides[1]);
}

static bool read_product(const hone_problem *problem, product *work)
{
    const hone_tensor *y = hone_operand(problem, Y);
    const hone_tensor *c = hone_operand(problem, C);
    hone_tensor *views = work->views;
    const int64_t batches = y->rank == 3 ? y->shape[0] : 1;
    work->alpha = (float)hone_attr_real(problem, ALPHA);
    work->beta = c ? (float)hone_attr_real(problem, BETA) : 0;
    return as_batches(hone_operand(problem, A), batches, &views[A]) &&
           as_batches(hone_operand(problem, B), batches, &views[B]) &&
           as_batches(y, batches, &views[Y]) &&
           hone_broadcast(c ? c : y, 3, views[Y].shape, &views[C]) &&
           (is_row_major(&views[A]) || is_column_major(&views[A])) &&
           (is_row_major(&views[B]) || is_column_major(&views[B])) && is_row_major(&views[C]) &&
           is_row_major(&views[Y]);
}

static float *matrix_of(const product *work, int operand, int64_t batch)
{
    const hone_tensor *view = &work->views[operand];
    return work->memory[work->slots[operand]] + view->offset + batch * view->strides[0];
}

static void multiply(void *arguments)
{
    const product *work = arguments;
    const hone_tensor *a = &work->views[A];
    const hone_tensor *b = &work->views[B];
    const hone_tensor *y = &work->views[Y];
    for (int64_t batch = 0; batch < y->shape[0]; batch++) {
        const float *addend = matrix_of(work, C, batch);
        float *result = matrix_of(work, Y, batch);
        for (int64_t row = 0; work->beta != 0 && addend != result && row < y->shape[1]; row++)
            memcpy(result + row * y->strides[1], addend + row * work->views[C].strides[1],
                   (size_t)y->shape[2] * sizeof(float));
        cblas_sgemm(CblasRowMajor, is_row_major(a) ? CblasNoTrans : CblasTrans,
                    is_row_major(b) ? CblasNoTrans : CblasTrans, (int)y->shape[1], (int)y->shape[2],
                    (int)a->shape[2], work->alpha, matrix_of(work, A, batch), leading(a),
                    matrix_of(work, B, batch), leading(b), work->beta, result, leading(y));
    }
}

static hone_status enqueue(void *user, const hone_problem *problem, const int32_t *knobs,
                           const cl_mem *buffers, const hone_tensor *scratch,
                           cl_command_queue queue)
{
    product work = {0};
    read_product(problem, &work);
    cl_mem memories[OPERAND_COUNT];
    const void *places[OPERAND_COUNT];
    cl_uint count = 0;
    for (int i = 0; i < OPERAND_COUNT; i++) {
        /* PoCL takes each buffer only once. */
        cl_mem buffer = buffers[hone_operand(problem, i) ? i : Y];
        cl_uint slot = 0;
        while (slot < count && memories[slot] != buffer)
            slot++;
        count += slot == count;
        memories[slot] = buffer;
        places[slot] = &work.memory[slot];
        work.slots[i] = slot;
    }
    const cl_int error = clEnqueueNativeKernel(queue, multiply, &work, sizeof work, count, memories,
                                               places, 0, NULL, NULL);
    return error == CL_SUCCESS ? HONE_OK : HONE_ERROR_OPENCL;
}

static bool describe(void *user, const hone_problem *problem, const int32_t *knobs,
                     hone_recipe *recipe)
{
    product work;
    if (hone_recipe_device(recipe)->kind != HONE_DEVICE_CPU || !read_product(problem, &work))
        return hone_refuse(recipe, "it needs a CPU, and f32 matrices with a unit stride");
    hone_step_library(recipe, enqueue, NULL);
    return true;
}

hone_status hone_plugin_v1(hone_runtime *runtime)
{
    static const hone_variant openblas = {.size = sizeof(hone_variant),
                                          .name = "peer.openblas",
                                          .describe = describe,
                                          .flags = HONE_VARIANT_LIBRARY};
    return hone_register_variant(runtime, "matmul", &openblas);
}
