/* y = epilogue(alpha a b + beta c, d, e): the operator's definition and its typed calls. */
#include "base/error.h"
#include "dot.h"
#include "ops/common/call.h"
#include "ops/common/views.h"
#include "reference.h"

static const hone_operand_def operands[] = {
    [A] = HN_VALUES("a", 0, HONE_FLOAT_TYPES),
    [B] = HN_VALUES("b", 0, HONE_FLOAT_TYPES),
    [C] = HN_EXTRA("c"),
    [Y] = HONE_OUTPUT("y", HONE_FLOAT_TYPES),
    [D] = HN_EXTRA("d"),
    [E] = HN_EXTRA("e"),
    HONE_END,
};

static const hone_attr_def attrs[] = {
    [ALPHA] = HONE_ATTR("alpha", HONE_ATTR_REAL, HONE_ATTR_KEY_NONE, 1),
    [BETA] = HONE_ATTR("beta", HONE_ATTR_REAL, HONE_ATTR_KEY_NONE, 1),
    [PRECISION] = HONE_CHOICE_ATTR("precision", hn_precision_names, HONE_ATTR_KEY_NONE),
    [EPILOGUE] = HN_EXPRESSION_ATTR("epilogue", hn_epilogue_names, 0),
    HONE_END,
};

static int64_t extent_from_end(const hone_tensor *tensor, int32_t from_end)
{
    return tensor->shape[tensor->rank - from_end];
}

static hone_status reject_shapes(const hone_problem *problem, const char *rule)
{
    return hone_reject(problem, "a is %s and b is %s; %s",
                       hone_shape_text(hone_operand(problem, A)).text,
                       hone_shape_text(hone_operand(problem, B)).text, rule);
}

/* Users' variants were written for one type, and cannot apply an epilogue. */
static void protect_variants(hone_problem *problem)
{
    bool is_mixed = hone_attr_int(problem, PRECISION) != HONE_PRECISION_EXACT;
    for (int operand = B; operand <= Y; operand++)
        is_mixed |= hone_operand(problem, operand) &&
                    hone_operand(problem, operand)->dtype != hone_operand(problem, A)->dtype;
    hn_require_variant_flags(problem,
                             (is_mixed ? HONE_VARIANT_MIXED_TYPES : 0) |
                                 (hone_has_attr(problem, EPILOGUE) ? HN_VARIANT_BUILTIN : 0));
}

static hone_status check(void *user, hone_problem *problem)
{
    const hone_tensor *a = hone_operand(problem, A);
    const hone_tensor *b = hone_operand(problem, B);
    if (a->rank < 2 || b->rank < 2)
        return hone_reject(problem, "%s is %s; it must have at least two axes",
                           a->rank < 2 ? "a" : "b", hone_shape_text(a->rank < 2 ? a : b).text);
    if (extent_from_end(a, 1) != extent_from_end(b, 2))
        return reject_shapes(problem, "a's last extent must equal b's second to last");

    hone_tensor y;
    if (!hn_broadcast_batches(a, b, &y))
        return reject_shapes(problem, "their batch extents must be equal, or 1");
    y.shape[y.rank - 2] = extent_from_end(a, 2);
    y.shape[y.rank - 1] = extent_from_end(b, 1);
    y = hone_dense(NULL, hn_output_type(problem, Y, a->dtype), y.rank, y.shape);
    HN_TRY(hone_expect_output(problem, Y, &y));
    protect_variants(problem);
    HN_TRY(hn_check_extra(problem, C, "c", &y));
    return hn_check_epilogue(problem, EPILOGUE, Y, &y);
}

static void view(const hone_problem *problem, hn_product *product)
{
    product->a.tensor = hone_operand(problem, A);
    product->b.tensor = hone_operand(problem, B);
    product->c.tensor = hone_operand(problem, C);
    product->d.tensor = hone_operand(problem, D);
    product->e.tensor = hone_operand(problem, E);
    product->y.tensor = hone_operand(problem, Y);
    product->alpha = (float)hone_attr_real(problem, ALPHA);
    product->beta = (float)hone_attr_real(problem, BETA);
    product->precision = (hone_precision)hone_attr_int(problem, PRECISION);
    product->epilogue = hn_attr_expression(problem, EPILOGUE);
}

static void count_work(void *user, const hone_problem *problem, hone_work *work)
{
    double outputs = (double)hone_element_count(hone_operand(problem, Y));
    work->operations = 2 * outputs * (double)extent_from_end(hone_operand(problem, A), 1);
}

static const hn_contraction_operator contraction = {view};
static const hone_variant *const variants[] = {HN_PRODUCT_VARIANTS, NULL};

const hone_operator hn_op_matmul = {
    .size = sizeof(hone_operator),
    .name = "matmul",
    .operands = operands,
    .attrs = attrs,
    .variants = variants,
    .check = check,
    .reference = hn_matmul_reference,
    .bucket = hn_product_bucket,
    .work = count_work,
    .example = hn_matmul_example,
    .user = (void *)&contraction,
    .revision = 1,
};

hone_status hone_matmul(hone_runtime *runtime, const hone_tensor *a, const hone_tensor *b,
                        const hone_tensor *y, HN_QUEUE_PARAMETERS)
{
    const hone_tensor *tensors[] = {a, b, NULL, y};
    return HN_RUN("matmul", tensors, NULL, 0);
}

hone_status hone_addmm(hone_runtime *runtime, double alpha, const hone_tensor *a,
                       const hone_tensor *b, double beta, const hone_tensor *c,
                       const hone_tensor *y, HN_QUEUE_PARAMETERS)
{
    const hone_tensor *tensors[] = {a, b, c, y};
    const hone_attr scales[] = {hone_real("alpha", alpha), hone_real("beta", beta)};
    return HN_RUN("matmul", tensors, scales, 2);
}

hone_status hone_fused_matmul(hone_runtime *runtime, const hone_tensor *a, const hone_tensor *b,
                              const hone_matmul_options *options, const hone_tensor *y,
                              HN_QUEUE_PARAMETERS)
{
    hone_matmul_options given;
    HN_TRY(hone_copy_sized(&given, sizeof given, options,
                           HONE_SIZE_THROUGH(hone_matmul_options, reserved),
                           "hone_matmul_options"));
    hone_attr precision;
    HN_TRY(hn_precision_attr("matmul", given.precision, &precision));
    const hone_tensor *tensors[] = {a, b, given.c, y, given.d, given.e};
    const hone_attr values[] = {hone_real("alpha", given.alpha != 0 ? given.alpha : 1),
                                hone_real("beta", given.beta != 0 ? given.beta : 1), precision,
                                hone_text("epilogue", given.epilogue)};
    return HN_RUN("matmul", tensors, values, given.epilogue ? EPILOGUE + 1 : EPILOGUE);
}
