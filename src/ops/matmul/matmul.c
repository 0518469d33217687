/* y = alpha a b + beta c: the operator's definition and its typed calls. */
#include "geometry.h"
#include "reference.h"
#include "variants.h"

#include <hone/ops.h>

static const hone_operand_def operands[] = {
    [MATMUL_A] = HONE_INPUT("a", HONE_FLOAT_TYPES),
    [MATMUL_B] = HONE_INPUT("b", HONE_FLOAT_TYPES),
    [MATMUL_C] = HONE_OPERAND(
        "c", HONE_OPERAND_IN | HONE_OPERAND_OPTIONAL | HONE_OPERAND_OVERWRITABLE, HONE_FLOAT_TYPES),
    [MATMUL_Y] = HONE_OUTPUT("y", HONE_FLOAT_TYPES),
    HONE_END,
};

static const hone_attr_def attrs[] = {
    [MATMUL_ALPHA] = HONE_ATTR("alpha", HONE_ATTR_REAL, HONE_ATTR_KEY_NONE, 1),
    [MATMUL_BETA] = HONE_ATTR("beta", HONE_ATTR_REAL, HONE_ATTR_KEY_NONE, 1),
    HONE_END,
};

/* The most specialised first: before tuning, the first that accepts a problem serves it. */
static const hone_variant *const variants[] = {
    &hn_matmul_wgmma,  &hn_matmul_mma,   &hn_matmul_cpu_skinny, &hn_matmul_cpu,   &hn_matmul_dmma,
    &hn_matmul_skinny, &hn_matmul_tiled, &hn_matmul_clblast,    &hn_matmul_plain, NULL,
};

static int64_t extent_from_end(const hone_tensor *tensor, int32_t from_end)
{
    return from_end <= tensor->rank ? tensor->shape[tensor->rank - from_end] : 1;
}

static hone_status check_inputs(const hone_problem *problem)
{
    const hone_tensor *a = hone_operand(problem, MATMUL_A);
    for (int operand = MATMUL_A; operand <= MATMUL_C; operand++) {
        const hone_tensor *input = hone_operand(problem, operand);
        const char *name = operands[operand].name;
        if (input && input->dtype != a->dtype)
            return hone_reject(problem, "a is %s and %s is %s; all operands must have one type",
                               hone_dtype_name(a->dtype), name, hone_dtype_name(input->dtype));
        if (input && operand != MATMUL_C && input->rank < 2)
            return hone_reject(problem, "%s is %s; it must have at least two axes", name,
                               hone_shape_text(input).text);
    }
    return HONE_OK;
}

static hone_status reject_shapes(const hone_problem *problem, const char *rule)
{
    return hone_reject(problem, "a is %s and b is %s; %s",
                       hone_shape_text(hone_operand(problem, MATMUL_A)).text,
                       hone_shape_text(hone_operand(problem, MATMUL_B)).text, rule);
}

static bool broadcasts_to(const hone_tensor *c, const hone_tensor *y)
{
    for (int32_t from_end = 1; from_end <= c->rank; from_end++) {
        int64_t extent = extent_from_end(c, from_end);
        if (extent != 1 && extent != extent_from_end(y, from_end))
            return false;
    }
    return c->rank <= y->rank;
}

static hone_status check(void *user, hone_problem *problem)
{
    hone_status status = check_inputs(problem);
    if (status != HONE_OK)
        return status;
    const hone_tensor *a = hone_operand(problem, MATMUL_A);
    const hone_tensor *b = hone_operand(problem, MATMUL_B);
    if (extent_from_end(a, 1) != extent_from_end(b, 2))
        return reject_shapes(problem, "a's last extent must equal b's second to last");

    int32_t rank = a->rank > b->rank ? a->rank : b->rank;
    int64_t shape[HONE_MAX_RANK];
    shape[rank - 2] = extent_from_end(a, 2);
    shape[rank - 1] = extent_from_end(b, 1);
    for (int32_t from_end = 3; from_end <= rank; from_end++) {
        int64_t of_a = extent_from_end(a, from_end);
        int64_t of_b = extent_from_end(b, from_end);
        if (of_a != of_b && of_a != 1 && of_b != 1)
            return reject_shapes(problem, "their batch extents must be equal, or 1");
        shape[rank - from_end] = of_a == 1 ? of_b : of_a;
    }

    hone_tensor y = hone_dense(NULL, a->dtype, rank, shape);
    status = hone_expect_output(problem, MATMUL_Y, &y);
    const hone_tensor *c = hone_operand(problem, MATMUL_C);
    if (status == HONE_OK && c && !broadcasts_to(c, &y))
        return hone_reject(problem, "c is %s and the product is %s; c must broadcast to it",
                           hone_shape_text(c).text, hone_shape_text(&y).text);
    return status;
}

static const char *matrix_class(const hn_matrix *matrix)
{
    static const char *const words[][3] = {
        [MATRIX_ROW_MAJOR] = {"rows-unaligned", "rows-ragged", "rows"},
        [MATRIX_COLUMN_MAJOR] = {"columns-unaligned", "columns-ragged", "columns"},
        [MATRIX_STRIDED] = {"strided"},
    };
    return matrix->tensor ? words[matrix->layout][matrix->alignment] : "none";
}

/* How tiles fill the device turns on m, n and the batches, so large ones get two steps an octave.
 */
static int64_t round_tiled_extent(int64_t extent, int64_t finer_above)
{
    return hone_round_extent(extent, extent > finer_above ? 2 : 1);
}

static void bucket(void *user, const hone_problem *problem, hone_bucket *into)
{
    hn_matmul product;
    hn_matmul_geometry(problem, &product);
    hone_bucket_word(into, "type", hone_dtype_name(product.dtype));
    hone_bucket_extent(into, "batch", round_tiled_extent(product.batches, 2));
    hone_bucket_extent(into, "m", round_tiled_extent(product.m, 128));
    hone_bucket_extent(into, "n", round_tiled_extent(product.n, 128));
    hone_bucket_extent(into, "k", hone_round_extent(product.k, 1));
    hone_bucket_word(into, "a", matrix_class(&product.a));
    hone_bucket_word(into, "b", matrix_class(&product.b));
    hone_bucket_word(into, "c", matrix_class(&product.c));
    hone_bucket_word(into, "y", matrix_class(&product.y));
}

static void count_work(void *user, const hone_problem *problem, hone_work *work)
{
    double outputs = (double)hone_element_count(hone_operand(problem, MATMUL_Y));
    work->operations = 2 * outputs * (double)extent_from_end(hone_operand(problem, MATMUL_A), 1);
}

const hone_operator hn_op_matmul = {
    .size = sizeof(hone_operator),
    .name = "matmul",
    .operands = operands,
    .attrs = attrs,
    .variants = variants,
    .check = check,
    .reference = hn_matmul_reference,
    .bucket = bucket,
    .work = count_work,
    .example = hn_matmul_example,
    .revision = 1,
};

hone_status hone_matmul(hone_runtime *runtime, const hone_tensor *a, const hone_tensor *b,
                        const hone_tensor *y, cl_command_queue queue, cl_uint wait_count,
                        const cl_event *wait_list, cl_event *event)
{
    const hone_tensor *tensors[] = {a, b, NULL, y};
    hone_call call = hone_make_call("matmul", tensors, 4, NULL, 0);
    return hone_run(runtime, &call, queue, wait_count, wait_list, event);
}

hone_status hone_addmm(hone_runtime *runtime, double alpha, const hone_tensor *a,
                       const hone_tensor *b, double beta, const hone_tensor *c,
                       const hone_tensor *y, cl_command_queue queue, cl_uint wait_count,
                       const cl_event *wait_list, cl_event *event)
{
    const hone_tensor *tensors[] = {a, b, c, y};
    const hone_attr scales[] = {hone_real("alpha", alpha), hone_real("beta", beta)};
    hone_call call = hone_make_call("matmul", tensors, 4, scales, 2);
    return hone_run(runtime, &call, queue, wait_count, wait_list, event);
}
