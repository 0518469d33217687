#include "pack.h"

#include "tiling.h"

enum { VECTOR = 8, CACHE_LINE = 64, GROUP = 256 };

typedef struct copy {
    hn_matrix *matrix;
    hn_lines lines;
    bool row_major;
    bool is_needed;
    hone_tensor *target;
    int64_t shape[4]; /* outer batch, inner batch, lines, pitch; all 0 if nothing is copied */
} copy;

/* An operand that the batches share is copied once. */
static int64_t distinct_batches(const hn_product *product, const hn_matrix *matrix, int axis)
{
    return matrix->strides.batch[axis] ? product->batch_shape[axis] : 1;
}

static void shape_copy(const hn_product *product, int64_t unit, copy *job)
{
    if (!job->is_needed)
        return;
    job->shape[0] = distinct_batches(product, job->matrix, 1);
    job->shape[1] = distinct_batches(product, job->matrix, 0);
    job->shape[2] = job->lines.count;
    job->shape[3] = hone_ceil_div(job->lines.length, unit) * unit;
}

static double copied_elements(const copy *job)
{
    return (double)job->shape[0] * (double)job->shape[1] * (double)job->shape[2] *
           (double)job->shape[3];
}

/* Pads lines to a multiple of `unit`, and returns the elements of both copies. */
static double shape_copies(const hn_product *product, int64_t unit, copy *jobs)
{
    shape_copy(product, unit, &jobs[0]);
    shape_copy(product, unit, &jobs[1]);
    return copied_elements(&jobs[0]) + copied_elements(&jobs[1]);
}

static double operand_elements(const hn_product *product)
{
    double weights_a_byte =
        (double)hn_block_weights(product->format) / hn_block_bytes(product->format);
    return (double)hone_element_count(product->a.tensor) +
           (double)hone_element_count(product->b.tensor) * weights_a_byte +
           (double)hone_element_count(product->y.tensor);
}

static void refer_to_copy(const copy *job)
{
    hn_matrix_strides *strides = &job->matrix->strides;
    int64_t pitch = job->shape[3];
    strides->row = job->row_major ? pitch : 1;
    strides->column = job->row_major ? 1 : pitch;
    strides->batch[0] = job->shape[1] > 1 ? job->target->strides[1] : 0;
    strides->batch[1] = job->shape[0] > 1 ? job->target->strides[0] : 0;
    job->matrix->tensor = job->target;
    job->matrix->layout = job->row_major ? MATRIX_ROW_MAJOR : MATRIX_COLUMN_MAJOR;
}

static void add_copy(hone_recipe *recipe, const copy *job)
{
    const hn_matrix_strides *strides = &job->matrix->strides;
    bool is_a = job->row_major == job->lines.along_k;
    hn_packing packing = {
        .line_vectors = hn_make_divisor(job->shape[3] / VECTOR),
        .lines = hn_make_divisor(job->shape[2]),
        .inner_batches = hn_make_divisor(job->shape[1]),
        .outer_stride = is_a ? strides->row : strides->column,
        .k_stride = is_a ? strides->column : strides->row,
        .inner_batch_stride = strides->batch[0],
        .outer_batch_stride = strides->batch[1],
        .length = (int32_t)job->lines.length,
        .vectors = (uint32_t)(copied_elements(job) / VECTOR),
    };
    hone_arg_raw(recipe, &packing, sizeof packing);
    hone_arg_tensor(recipe, job->matrix->tensor);
    hone_arg_tensor(recipe, packing.vectors ? job->target : NULL);
    if (packing.vectors)
        refer_to_copy(job);
}

bool hn_pack_operands(hone_recipe *recipe, hn_product *product, hn_matrix_alignment needed,
                      bool direct, hn_packed *packed)
{
    hone_dtype dtype = hn_tensor_type(product);
    hn_lines of_a = hn_lines_of_a(product);
    hn_lines of_b = hn_lines_of_b(product);
    copy jobs[] = {{&product->a, of_a, of_a.along_k, .target = &packed->a},
                   {&product->b, of_b, !of_b.along_k, .target = &packed->b}};
    for (int i = 0; i < 2; i++) {
        jobs[i].is_needed = jobs[i].matrix->alignment < needed ||
                            jobs[i].matrix->tensor->dtype != dtype || jobs[i].matrix->has_windows;
        packed->is_direct[i] = direct && jobs[i].is_needed;
    }
    bool loads = jobs[0].is_needed || jobs[1].is_needed;
    if (!direct && jobs[1].is_needed && product->experts.tensor)
        return hone_refuse(recipe, "it would copy every expert");
    if (!direct && product->windowing.axes)
        return hone_refuse(recipe, "it would copy every window");
    if (direct && !loads)
        return hone_refuse(recipe, "DIRECT is for operands that the copy engine cannot read");
    hn_define_loaders(recipe, product, loads ? ACCESS_ALIGNED : ACCESS_STRIDED);
    hone_define(recipe, "DTYPE", dtype);
    hone_define(recipe, "A_DIRECT", packed->is_direct[0]);
    hone_define(recipe, "B_DIRECT", packed->is_direct[1]);
    packed->gathers = product->windowing.axes && product->windowing.is_aligned &&
                      jobs[0].is_needed != jobs[1].is_needed;
    hone_define(recipe, "GATHERS", packed->gathers);
    hone_define(recipe, "PACKS", loads && !direct);
    if (direct || !loads)
        return true;

    double allowed = operand_elements(product);
    double elements = shape_copies(product, CACHE_LINE, jobs);
    if (elements > allowed)
        elements = shape_copies(product, VECTOR, jobs);
    if (elements > allowed || elements / VECTOR > INT32_MAX - GROUP)
        return hone_refuse(recipe, "aligned copies of the operands would be too large");

    for (int i = 0; i < 2; i++)
        if (jobs[i].shape[0])
            *jobs[i].target = hone_scratch(recipe, dtype, 4, jobs[i].shape);
    hone_launch_1d(recipe, "matmul_pack", (int64_t)elements / VECTOR, GROUP);
    add_copy(recipe, &jobs[0]);
    add_copy(recipe, &jobs[1]);
    return true;
}
