/* CLBlast's SGEMM as one more candidate. Every call to CLBlast in the library is here. */
#include "launch.h"
#include "os/thread.h"
#include "problem/problem.h"

#include <clblast_c.h>

extern const char hn_cl_engines_contraction_plain[];

/* CLBlast pads its copies of the operands to whole tiles, of at most this size. */
enum { LARGEST_TILE = 256 };

/* CLBlast's caches are shared by the process and are not thread-safe, so neither is this lock any
 * one runtime's. */
static hn_mutex clblast_lock = HN_MUTEX_INIT;

/* A matrix as BLAS takes it. */
typedef struct blas_matrix {
    CLBlastTranspose transpose;
    size_t offset;
    size_t leading;
    size_t batch_stride;
} blas_matrix;

/* False if BLAS has no such view, or if CLBlast's 32-bit indices do not reach its end. */
static bool as_blas(const hn_product *product, const hn_matrix *matrix, int64_t rows,
                    int64_t columns, blas_matrix *blas)
{
    bool row_major = matrix->layout == MATRIX_ROW_MAJOR;
    int64_t lines = row_major ? rows : columns;
    int64_t length = row_major ? columns : rows;
    int64_t stride = row_major ? matrix->strides.row : matrix->strides.column;
    *blas = (blas_matrix){
        .transpose = row_major ? CLBlastTransposeNo : CLBlastTransposeYes,
        .offset = (size_t)matrix->tensor->offset,
        .leading = (size_t)(lines == 1 ? length : stride),
        .batch_stride = (size_t)matrix->strides.batch[0],
    };
    double padded =
        (double)product->batches * (double)(rows + LARGEST_TILE) * (double)(columns + LARGEST_TILE);
    return matrix->layout != MATRIX_STRIDED && blas->leading >= (size_t)length &&
           hone_buffer_bytes(matrix->tensor) / sizeof(float) <= INT32_MAX && padded <= INT32_MAX;
}

typedef struct blas_call {
    hn_product product;
    blas_matrix a;
    blas_matrix b;
    blas_matrix y;
} blas_call;

static bool as_blas_call(const hone_problem *problem, blas_call *call)
{
    hn_product *product = &call->product;
    hn_product_analyse(problem, product);
    for (int i = 0; i < PRODUCT_MATRICES; i++)
        if (product->matrices[i].tensor && product->matrices[i].tensor->dtype != HONE_F32)
            return false;
    return !product->epilogue && product->batch_rank <= 1 && product->alpha != 0 &&
           as_blas(product, &product->a, product->m, product->k, &call->a) &&
           as_blas(product, &product->b, product->k, product->n, &call->b) &&
           as_blas(product, &product->y, product->m, product->n, &call->y);
}

/* Where a matrix is whole tiles, CLBlast's batched GEMM ignores its offset and its batch stride. */
static bool is_stacked(const blas_matrix *matrix, size_t elements)
{
    return matrix->offset == 0 && matrix->batch_stride == elements;
}

static CLBlastStatusCode enqueue_gemm(const blas_call *call, const cl_mem *buffers,
                                      cl_command_queue queue)
{
    const hn_product *product = &call->product;
    size_t m = (size_t)product->m;
    size_t n = (size_t)product->n;
    size_t k = (size_t)product->k;
    float beta = product->c.tensor ? product->beta : 0;
    cl_mem a = buffers[hn_slot_of(product->a.tensor->buffer)];
    cl_mem b = buffers[hn_slot_of(product->b.tensor->buffer)];
    cl_mem y = buffers[hn_slot_of(product->y.tensor->buffer)];
    if (product->batches > 1 && is_stacked(&call->a, m * k) && is_stacked(&call->b, k * n) &&
        is_stacked(&call->y, m * n))
        return CLBlastSgemmStridedBatched(
            CLBlastLayoutRowMajor, call->a.transpose, call->b.transpose, m, n, k, product->alpha, a,
            0, call->a.leading, m * k, b, 0, call->b.leading, k * n, beta, y, 0, call->y.leading,
            m * n, (size_t)product->batches, &queue, NULL);

    CLBlastStatusCode code = CLBlastSuccess;
    for (size_t batch = 0; code == CLBlastSuccess && batch < (size_t)product->batches; batch++)
        code = CLBlastSgemm(CLBlastLayoutRowMajor, call->a.transpose, call->b.transpose, m, n, k,
                            product->alpha, a, call->a.offset + batch * call->a.batch_stride,
                            call->a.leading, b, call->b.offset + batch * call->b.batch_stride,
                            call->b.leading, beta, y, call->y.offset + batch * call->y.batch_stride,
                            call->y.leading, &queue, NULL);
    return code;
}

static hone_status run(void *user, const hone_problem *problem, const int32_t *knobs,
                       const cl_mem *buffers, const hone_tensor *scratch, cl_command_queue queue)
{
    blas_call call;
    if (!as_blas_call(problem, &call))
        return hone_reject(problem, "CLBlast cannot take these views");
    hn_mutex_lock(&clblast_lock);
    CLBlastStatusCode code = enqueue_gemm(&call, buffers, queue);
    hn_mutex_unlock(&clblast_lock);
    if (code == CLBlastSuccess)
        return HONE_OK;

    (void)hone_reject(problem, "CLBlast's SGEMM failed with status %d", (int)code);
    bool out_of_memory =
        code == CLBlastTempBufferAllocFailure || code == CLBlastOpenCLOutOfHostMemory;
    return out_of_memory ? HONE_ERROR_MEMORY : HONE_ERROR_OPENCL;
}

static bool describe(void *user, const hone_problem *problem, const int32_t *knobs,
                     hone_recipe *recipe)
{
    blas_call call;
    if (!as_blas_call(problem, &call))
        return hone_refuse(recipe, "CLBlast needs f32, BLAS views, one batch axis, 32-bit sizes, "
                                   "an alpha, and no epilogue");

    /* BLAS adds to y, so a product of no terms puts c there. */
    hn_product *product = &call.product;
    product->k = 0;
    product->alpha = 0;
    product->beta = 1;
    if (product->c.tensor && product->c.tensor->buffer != product->y.tensor->buffer)
        hn_product_launch_elements(recipe, product, "matmul_plain");
    hone_step_library(recipe, run, NULL);
    return true;
}

const hone_variant hn_product_clblast = {
    .size = sizeof(hone_variant),
    .name = "clblast",
    .source = hn_cl_engines_contraction_plain,
    .describe = describe,
    .flags = HONE_VARIANT_LIBRARY,
};
