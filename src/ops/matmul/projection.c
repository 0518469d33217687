/* fused_projection: the products of a few rows by several weights, as graphs make them.
 *
 * With n = norm(a) weight + bias, each member gives y = epilogue(n w', d). An absent d counts as 0.
 * With `gated`, the first of two members has no y: its result is the second's d. Both n and that
 * result may be rounded on the way, to the types of a and of y. */
#include "projection.h"

#include "base/error.h"
#include "ops/common/views.h"

#define MEMBER(number, flags)                                                                      \
    HONE_OPERAND("w" number, HONE_OPERAND_IN | (flags), HONE_FLOAT_TYPES | HONE_TYPE(HONE_U8)),    \
        HN_EXTRA("d" number),                                                                      \
        HONE_OPERAND("y" number, HONE_OPERAND_OUT | HONE_OPERAND_OPTIONAL, HONE_FLOAT_TYPES)

static const hone_operand_def operands[] = {
    HN_FINITE_VALUES("a", 0, HONE_FLOAT_TYPES),
    HN_FINITE_VALUES("weight", HONE_OPERAND_OPTIONAL, HONE_FLOAT_TYPES),
    HN_FINITE_VALUES("bias", HONE_OPERAND_OPTIONAL, HONE_FLOAT_TYPES),
    MEMBER("0", 0),
    MEMBER("1", HONE_OPERAND_OPTIONAL),
    MEMBER("2", HONE_OPERAND_OPTIONAL),
    HONE_END,
};

const char *const hn_projection_names[] = {"x", "d", "second", "third", NULL};

static const hone_attr_def attrs[] = {
    HONE_CHOICE_ATTR("format0", hn_format_names, 0),
    HONE_CHOICE_ATTR("format1", hn_format_names, 0),
    HONE_CHOICE_ATTR("format2", hn_format_names, 0),
    HONE_CHOICE_ATTR("precision", hn_precision_names, HONE_ATTR_KEY_NONE),
    HN_EXPRESSION_ATTR("epilogue", hn_projection_names, 0),
    HONE_CHOICE_ATTR("norm", hn_prologue_names, 0),
    HONE_ATTR("eps", HONE_ATTR_REAL, HONE_ATTR_KEY_NONE, 0),
    HONE_ATTR("gated", HONE_ATTR_BOOL, HONE_ATTR_KEY_NONE, 0),
    HONE_END,
};

static const hone_tensor *own(const hone_problem *problem, int member, int operand)
{
    return hone_operand(problem, hn_of_member(member, operand));
}

/* A gate's result waits in the y that will replace it. */
static const hone_tensor *y_of(const hone_problem *problem, int member)
{
    return own(problem, hn_projection_is_gated(problem) ? 1 : member, PROJECT_Y);
}

static const hone_tensor *d_of(const hone_problem *problem, int member)
{
    return hn_projection_is_gated(problem) && member == 1 ? y_of(problem, 1)
                                                          : own(problem, member, PROJECT_D);
}

/* Kernels fetch a d for every member if they do for any. */
static const hone_tensor *fetched_d(const hone_problem *problem, int member)
{
    return d_of(problem, member) ? d_of(problem, member) : y_of(problem, member);
}

static hone_status check_norm(const hone_problem *problem, int64_t k)
{
    for (int operand = PROJECT_WEIGHT; operand <= PROJECT_BIAS; operand++) {
        const hone_tensor *given = hone_operand(problem, operand);
        if (given &&
            (given->rank != 1 || given->shape[0] != k || !hone_attr_int(problem, PROJECT_NORM)))
            return hone_reject(problem, "%s is %s; it must be [K], and needs a norm",
                               operands[operand].name, hone_shape_text(given).text);
    }
    return hone_attr_real(problem, PROJECT_EPS) < 0 ? hone_reject(problem, "eps is negative")
                                                    : HONE_OK;
}

static hone_status check_member(hone_problem *problem, int member, const hone_tensor *a,
                                hone_dtype of_y)
{
    const hone_tensor *w = own(problem, member, PROJECT_W);
    const hone_format format = hn_projection_format(problem, member);
    if (member >= hn_projection_count(problem))
        return w || own(problem, member, PROJECT_D) || own(problem, member, PROJECT_Y)
                   ? hone_reject(problem, "member %d lacks its w, or the member before it", member)
                   : HONE_OK;
    if (w->rank != 2 || w->shape[0] == 0 || hn_row_weights(format, w) != a->shape[1] ||
        w->dtype != own(problem, 0, PROJECT_W)->dtype)
        return hone_reject(
            problem, "w%d must be [N, K or its bytes] with N over 0, and of w0's type", member);
    HN_TRY(hn_check_format(problem, format, "w", w));
    const hone_tensor y = hone_dense(NULL, of_y, 2, (int64_t[]){a->shape[0], w->shape[0]});
    HN_TRY(hone_expect_output(
        problem, hn_of_member(hn_projection_is_gated(problem) ? 1 : member, PROJECT_Y), &y));
    if (!y_of(problem, member))
        return hone_reject(problem, "member %d lacks its y", member);
    return hn_check_extra(problem, hn_of_member(member, PROJECT_D), "d", &y);
}

static hone_status check(void *user, hone_problem *problem)
{
    const hone_tensor *a = hone_operand(problem, PROJECT_A);
    if (a->rank != 2 || a->shape[0] > NORM_ROWS || hone_element_count(a) == 0)
        return hone_reject(problem, "a is %s; it must be [M, K], with 1 to %d rows and K over 0",
                           hone_shape_text(a).text, NORM_ROWS);
    if (hn_projection_is_gated(problem) &&
        (hn_projection_count(problem) != 2 || own(problem, 0, PROJECT_Y) ||
         own(problem, 1, PROJECT_D)))
        return hone_reject(problem, "with a gate, there must be two members, and no y0 or d1");
    HN_TRY(check_norm(problem, a->shape[1]));
    const bool knows_y = y_of(problem, 0) != NULL;
    for (int member = 0; member < HN_MEMBERS; member++)
        HN_TRY(check_member(problem, member, a, knows_y ? y_of(problem, 0)->dtype : a->dtype));
    for (int member = 1; knows_y && member < hn_projection_count(problem); member++)
        if (fetched_d(problem, member)->dtype != fetched_d(problem, 0)->dtype)
            return hone_reject(
                problem, "the members' d differ in type; one that has none counts as having y's");
    return hn_check_members_apart(problem, PROJECT_D, PROJECT_Y);
}

static void view(const hone_problem *problem, hn_product *product)
{
    hn_members *members = &product->members;
    const int member = members->viewed;
    product->views[PRODUCT_B] = hone_transpose(own(problem, member, PROJECT_W), 0, 1);
    product->a.tensor = hone_operand(problem, PROJECT_A);
    product->b.tensor = &product->views[PRODUCT_B];
    product->c.tensor = product->e.tensor = NULL;
    product->y.tensor = y_of(problem, member);
    product->d.tensor = fetched_d(problem, member);
    product->alpha = 1;
    product->beta = 0;
    product->format = hn_projection_format(problem, member);
    product->precision = (hone_precision)hone_attr_int(problem, PROJECT_PRECISION);
    product->epilogue = hn_attr_expression(problem, PROJECT_EPILOGUE);

    members->count = hn_projection_count(problem);
    members->is_gated = hn_projection_is_gated(problem);
    for (int other = 0; other < members->count; other++)
        members->with_d |= d_of(problem, other) ? 1 << other : 0;
    members->norm = (int)hone_attr_int(problem, PROJECT_NORM);
    members->eps = (float)hone_attr_real(problem, PROJECT_EPS);
    members->weight = hone_operand(problem, PROJECT_WEIGHT);
    members->bias = hone_operand(problem, PROJECT_BIAS);
}

static void count_work(void *user, const hone_problem *problem, hone_work *work)
{
    const double terms = (double)hone_element_count(hone_operand(problem, PROJECT_A));
    work->operations = 0;
    for (int member = 0; member < hn_projection_count(problem); member++)
        work->operations += 2 * terms * (double)own(problem, member, PROJECT_W)->shape[0];
}

/* ---- The calls that it stands for, so that tuning can find that fusion does not pay ---- */

static void step_product(hone_recipe *recipe, const hone_problem *problem, int member,
                         const hone_tensor *a)
{
    static const char *const replacements[HN_MEMBERS][2][4] = {
        {{"x", "0", "0", "0"}, {"x", "d", "0", "0"}},
        {{"x", "0", "1", "0"}, {"x", "d", "1", "0"}},
        {{"x", "0", "0", "1"}, {"x", "d", "0", "1"}},
    };
    const bool has_epilogue = hone_has_attr(problem, PROJECT_EPILOGUE);
    const hone_format format = hn_projection_format(problem, member);
    const hone_tensor *w = own(problem, member, PROJECT_W), *y = y_of(problem, member),
                      *d = has_epilogue ? d_of(problem, member) : NULL;
    const hone_tensor b = hone_transpose(w, 0, 1);
    const hone_tensor *dense[] = {a, &b, NULL, y, d}, *quantised[] = {a, w, y, d};
    const hone_attr values[] = {
        hone_choice("precision", hn_precision_names[hone_attr_int(problem, PROJECT_PRECISION)]),
        hone_choice("format", hn_format_names[format])};
    const hone_call call = format ? hone_make_call("quantized_matmul", quantised, 4, values, 2)
                                  : hone_make_call("matmul", dense, 5, values, 1);
    hone_step_operator(recipe, &call);
    if (has_epilogue)
        hn_step_expression(recipe, replacements[member][d != NULL]);
}

static bool describe_steps(void *user, const hone_problem *problem, const int32_t *knobs,
                           hone_recipe *recipe)
{
    const hone_tensor *given = hone_operand(problem, PROJECT_A);
    const int64_t norm = hone_attr_int(problem, PROJECT_NORM);
    const hone_tensor a = norm ? hone_scratch(recipe, given->dtype, 2, given->shape) : *given;
    if (norm) {
        const hone_tensor *tensors[] = {given, hone_operand(problem, PROJECT_WEIGHT),
                                        hone_operand(problem, PROJECT_BIAS), &a};
        const hone_attr eps = hone_real("eps", hone_attr_real(problem, PROJECT_EPS));
        const hone_call call = hone_make_call(hn_prologue_names[norm], tensors, 4, &eps, 1);
        hone_step_operator(recipe, &call);
    }
    for (int member = 0; member < hn_projection_count(problem); member++)
        step_product(recipe, problem, member, &a);
    return true;
}

static const hone_variant steps = {
    .size = sizeof(hone_variant), .name = "steps", .describe = describe_steps};
static const hone_variant *const variants[] = {HN_MEMBER_VARIANTS, &steps, NULL};

const hone_operator hn_op_fused_projection = {
    .size = sizeof(hone_operator),
    .name = "fused_projection",
    .operands = operands,
    .attrs = attrs,
    .variants = variants,
    .check = check,
    .reference = hn_projection_reference,
    .bucket = hn_product_bucket,
    .work = count_work,
    .generate = hn_projection_generate,
    .example = hn_projection_example,
    .user = (void *)&(const hn_contraction_operator){view},
};
