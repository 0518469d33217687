/* y = epilogue(a w', d, e), for a model's weights w: quantized_matmul decodes them, and
 * indexed_matmul also picks one matrix of them for each row. */
#include "weights.h"

#include "base/error.h"
#include "ops/common/call.h"
#include "ops/common/views.h"

#include <inttypes.h>

/* An infinity in a gives NaN as often as not, since a block's codes and minimum are summed apart.
 */
#define ACTIVATIONS HN_FINITE_VALUES("a", 0, HONE_FLOAT_TYPES)
#define RESULTS HONE_OUTPUT("y", HONE_FLOAT_TYPES), HN_EXTRA("d"), HN_EXTRA("e"), HONE_END

static const hone_operand_def quantized_operands[] = {ACTIVATIONS,
                                                      HONE_INPUT("w", HONE_TYPE(HONE_U8)), RESULTS};
static const hone_operand_def indexed_operands[] = {
    ACTIVATIONS, HONE_INPUT("w", HONE_FLOAT_TYPES | HONE_TYPE(HONE_U8)),
    HONE_INPUT("experts", HONE_TYPE(HONE_I32)), RESULTS};

static const hone_attr_def attrs[] = {
    [FORMAT] = HONE_CHOICE_ATTR("format", hn_format_names, 0),
    [PRECISION] = HONE_CHOICE_ATTR("precision", hn_precision_names, HONE_ATTR_KEY_NONE),
    [EPILOGUE] = HN_EXPRESSION_ATTR("epilogue", hn_epilogue_names, 0),
    HONE_END,
};

/* `y` has its rank and all but its last extent. */
static hone_status check_weights(hone_problem *problem, hone_tensor y)
{
    const hone_tensor *a = hone_operand(problem, A), *w = hone_operand(problem, W);
    hone_format format = hn_weights_format(problem);
    int64_t k = a->shape[a->rank - 1];
    if (k % hn_block_weights(format) != 0)
        return hone_reject(
            problem, "a is %s; in the format %s its last extent must be a multiple of %d",
            hone_shape_text(a).text, hn_format_names[format], hn_block_weights(format));
    HN_TRY(hn_check_format(problem, format, "w", w));
    if (hn_row_weights(format, w) != k)
        return hone_reject(problem, "a is %s and w is %s; w's last extent must be %" PRId64,
                           hone_shape_text(a).text, hone_shape_text(w).text,
                           hn_row_extent(format, k));

    int output = hn_weights_y(problem);
    y.shape[y.rank - 1] = w->shape[w->rank - 2];
    y = hone_dense(NULL, hn_output_type(problem, output, a->dtype), y.rank, y.shape);
    HN_TRY(hone_expect_output(problem, output, &y));
    return hn_check_epilogue(problem, EPILOGUE, output, &y);
}

static hone_status check_quantized(void *user, hone_problem *problem)
{
    const hone_tensor *a = hone_operand(problem, A), *w = hone_operand(problem, W);
    hone_tensor y;
    if (a->rank < 2 || w->rank < 2 || !hn_broadcast_batches(a, w, &y))
        return hone_reject(problem,
                           "a is %s and w is %s; they must be [..., M, K] and [..., N, bytes], "
                           "with batch extents that are equal, or 1",
                           hone_shape_text(a).text, hone_shape_text(w).text);
    y.shape[y.rank - 2] = a->shape[a->rank - 2];
    return check_weights(problem, y);
}

static hone_status check_indexed(void *user, hone_problem *problem)
{
    const hone_tensor *a = hone_operand(problem, A), *w = hone_operand(problem, W),
                      *experts = hone_operand(problem, EXPERTS);
    if (a->rank != 3 || w->rank != 3 || experts->rank != 2 || a->shape[0] != experts->shape[0] ||
        (a->shape[1] != 1 && a->shape[1] != experts->shape[1]))
        return hone_reject(problem,
                           "a is %s, w is %s and experts is %s; they must be [T, U or 1, K], "
                           "[E, N, K or its bytes] and [T, U]",
                           hone_shape_text(a).text, hone_shape_text(w).text,
                           hone_shape_text(experts).text);
    return check_weights(problem,
                         (hone_tensor){.rank = 3, .shape = {experts->shape[0], experts->shape[1]}});
}

static void view_quantized(const hone_problem *problem, hn_product *product)
{
    int y = hn_weights_y(problem);
    product->views[PRODUCT_B] = hone_transpose(hone_operand(problem, W), -2, -1);
    product->a.tensor = hone_operand(problem, A);
    product->b.tensor = &product->views[PRODUCT_B];
    product->c.tensor = NULL;
    product->y.tensor = hone_operand(problem, y);
    product->d.tensor = hone_operand(problem, y + 1);
    product->e.tensor = hone_operand(problem, y + 2);
    product->alpha = 1;
    product->beta = 0;
    product->format = hn_weights_format(problem);
    product->precision = (hone_precision)hone_attr_int(problem, PRECISION);
    product->epilogue = hn_attr_expression(problem, EPILOGUE);
}

/* Each row is a batch of its own, whose b is that of expert 0 until its index moves it. */
static void view_indexed(const hone_problem *problem, hn_product *product)
{
    view_quantized(problem, product);
    hone_tensor *b = &product->views[PRODUCT_B], *experts = &product->views[PRODUCT_EXPERTS];
    product->expert_count = b->shape[0];
    product->expert_stride = b->shape[0] > 1 ? b->strides[0] : 0;
    b->strides[0] = 0;
    b->shape[0] = b->shape[0] > 0;

    *experts = *hone_operand(problem, EXPERTS);
    experts->rank = 3;
    experts->shape[2] = experts->strides[2] = 1;
    product->experts.tensor = experts;
    for (int i = 0; i < PRODUCT_MATRICES; i++) {
        const hone_tensor *rows = product->matrices[i].tensor;
        if (i == PRODUCT_B || !rows || rows->rank == 0)
            continue;
        product->views[i] = hn_split_axis(rows, rows->rank - 1, 1, rows->shape[rows->rank - 1]);
        product->matrices[i].tensor = &product->views[i];
    }
}

/* Only the experts that are used are read, and those at least once. */
static void count_work(void *user, const hone_problem *problem, hone_work *work)
{
    const hone_tensor *a = hone_operand(problem, A), *w = hone_operand(problem, W);
    int y = hn_weights_y(problem);
    work->operations =
        2 * (double)hone_element_count(hone_operand(problem, y)) * (double)a->shape[a->rank - 1];
    int64_t unused =
        y > EXPERTS ? w->shape[0] - hone_element_count(hone_operand(problem, EXPERTS)) : 0;
    if (unused > 0 && w->strides[0] > 0)
        work->bytes -= (double)unused * (double)w->shape[1] * (double)w->shape[2] *
                       (double)hone_dtype_size(w->dtype);
}

static const hone_variant *const quantized_variants[] = {&hn_product_gemv,
                                                         HN_QUANTISED_VARIANTS,
                                                         &hn_product_cpu,
                                                         &hn_product_tiled,
                                                         &hn_product_plain,
                                                         HN_UNTRIED_VARIANTS,
                                                         NULL};
static const hone_variant *const indexed_variants[] = {
    &hn_product_sorted, HN_QUANTISED_VARIANTS, &hn_product_cpu_skinny,
    &hn_product_cpu,    &hn_product_skinny,    &hn_product_tiled,
    &hn_product_plain,  HN_UNTRIED_VARIANTS,   NULL};

#define WEIGHTS_OPERATOR(kind, y)                                                                  \
    const hone_operator hn_op_##kind##_matmul = {                                                  \
        .size = sizeof(hone_operator),                                                             \
        .name = #kind "_matmul",                                                                   \
        .operands = kind##_operands,                                                               \
        .attrs = attrs,                                                                            \
        .variants = kind##_variants,                                                               \
        .check = check_##kind,                                                                     \
        .reference = hn_weights_reference,                                                         \
        .bucket = hn_product_bucket,                                                               \
        .work = count_work,                                                                        \
        .generate = hn_weights_generate,                                                           \
        .example = hn_##kind##_example,                                                            \
        .user = (void *)&(const hn_weights_operator){{view_##kind}, y},                            \
    }

WEIGHTS_OPERATOR(quantized, W + 1);
WEIGHTS_OPERATOR(indexed, EXPERTS + 1);

/* `tensors` has room for d and e after its last, y. */
static hone_status run(hone_runtime *runtime, const char *op, const hone_tensor **tensors,
                       size_t count, hone_format format, const hone_weights_options *options,
                       HN_QUEUE_PARAMETERS)
{
    hone_weights_options given;
    hone_attr values[EPILOGUE + 1];
    HN_TRY(hone_copy_sized(&given, sizeof given, options,
                           HONE_SIZE_THROUGH(hone_weights_options, reserved),
                           "hone_weights_options"));
    HN_TRY(hn_format_attr(op, format, &values[FORMAT]));
    HN_TRY(hn_precision_attr(op, given.precision, &values[PRECISION]));
    values[EPILOGUE] = hone_text("epilogue", given.epilogue);
    tensors[count] = given.d;
    tensors[count + 1] = given.e;
    const hone_call call =
        hone_make_call(op, tensors, count + 2, values, given.epilogue ? EPILOGUE + 1 : EPILOGUE);
    return hone_run(runtime, &call, HN_QUEUE_ARGUMENTS);
}

hone_status hone_quantized_matmul(hone_runtime *runtime, const hone_tensor *a, const hone_tensor *w,
                                  hone_format format, const hone_weights_options *options,
                                  const hone_tensor *y, HN_QUEUE_PARAMETERS)
{
    return run(runtime, "quantized_matmul", (const hone_tensor *[5]){a, w, y}, 3, format, options,
               HN_QUEUE_ARGUMENTS);
}

hone_status hone_indexed_matmul(hone_runtime *runtime, const hone_tensor *a, const hone_tensor *w,
                                hone_format format, const hone_tensor *experts,
                                const hone_weights_options *options, const hone_tensor *y,
                                HN_QUEUE_PARAMETERS)
{
    return run(runtime, "indexed_matmul", (const hone_tensor *[6]){a, w, experts, y}, 4, format,
               options, HN_QUEUE_ARGUMENTS);
}
