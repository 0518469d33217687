/* Products of the same few rows, and the norm before them, become a fused_projection. */
#include "fusion.h"

#include "ops/common/fused.h"

#include <stdio.h>
#include <string.h>

enum { TEXT_BYTES = HN_EXPRESSION_TEXT_BYTES };
enum { A, B, MATMUL_C, MATMUL_ALPHA = 0, MATMUL_BETA };
enum { NORM_X, NORM_WEIGHT, NORM_BIAS, NORM_Y, NORM_EPS = 0 };

typedef struct member {
    hn_view w, d, y;
    const char *format;
    const hn_expression *epilogue; /* may be NULL */
    const char *names[4];          /* what its names become */
} member;

typedef struct projection {
    hn_view a;
    const char *precision;
    bool is_gated;
    int count;
    member members[HN_MEMBERS];
} projection;

/* Makes a matrix of a view that has at most one long axis before its last. */
static bool flatten(hn_view *view)
{
    hone_tensor *tensor = &view->tensor;
    int64_t rows = 1, stride = 0;
    if (!tensor->dtype || tensor->rank == 0)
        return false;
    for (int32_t axis = 0; axis + 1 < tensor->rank; axis++) {
        if (tensor->shape[axis] == 1)
            continue;
        if (rows != 1)
            return false;
        rows = tensor->shape[axis];
        stride = tensor->strides[axis];
    }
    *tensor = hone_strided(tensor->buffer, tensor->dtype, 2,
                           (int64_t[]){rows, tensor->shape[tensor->rank - 1]},
                           (int64_t[]){stride, tensor->strides[tensor->rank - 1]}, tensor->offset);
    return true;
}

static const char *choice_of(const hone_problem *problem, const char *name)
{
    for (int attr = 0; attr < problem->op->attr_count; attr++)
        if (strcmp(problem->op->def.attrs[attr].name, name) == 0)
            return problem->op->def.attrs[attr].choices[hone_attr_int(problem, attr)];
    return "none";
}

static const char *const format_attrs[HN_MEMBERS] = {"format0", "format1", "format2"};

/* A c with a beta of 1 is taken as the d, if that is free. */
static bool read_extra(const hn_graph_call *call, int output, member *own)
{
    const hone_problem *problem = &call->problem;
    const bool is_dense = hn_is_call_of(call, "matmul"),
               has_c = is_dense && hone_operand(problem, MATMUL_C);
    const bool has_d = own->epilogue && hn_expression_uses(own->epilogue, 1);
    if ((own->epilogue && hn_expression_uses(own->epilogue, 2)) ||
        (is_dense && hone_attr_real(problem, MATMUL_ALPHA) != 1) ||
        (has_c && (has_d || hone_attr_real(problem, MATMUL_BETA) != 1)))
        return false;
    own->names[0] = has_c ? "x+d" : "x";
    if (!has_c && !has_d)
        return true;
    const int extra = has_c ? MATMUL_C : output + 1;
    const hone_tensor *y = &call->tensors[output];
    own->d = hn_view_of(call, extra);
    return hone_broadcast(&call->tensors[extra], y->rank, y->shape, &own->d.tensor) &&
           flatten(&own->d);
}

static bool add_product(projection *all, const hn_graph_call *call)
{
    const hone_problem *problem = &call->problem;
    const int output = hn_output_of(call);
    if (all->count == HN_MEMBERS || hn_is_call_of(call, "indexed_matmul"))
        return false;
    member *own = &all->members[all->count++];
    *own = (member){.w = hn_view_of(call, B),
                    .y = hn_view_of(call, output),
                    .format = choice_of(problem, "format"),
                    .epilogue = hn_attr_expression(problem, problem->op->expression_attr),
                    .names = {"x", "d"}};
    if (hn_is_call_of(call, "matmul"))
        own->w.tensor = hone_transpose(&own->w.tensor, -2, -1);
    const hone_tensor *w = &own->w.tensor;
    const bool has_one_w = hone_element_count(w) == w->shape[w->rank - 2] * w->shape[w->rank - 1];
    all->precision = all->precision ? all->precision : choice_of(problem, "precision");
    return has_one_w && strcmp(all->precision, choice_of(problem, "precision")) == 0 &&
           flatten(&own->w) && flatten(&own->y) && read_extra(call, output, own);
}

/* False if the call is none, or one that has a norm. */
static bool read_projection(const hn_graph_call *call, projection *all)
{
    const hone_problem *problem = &call->problem;
    all->a = hn_view_of(call, A);
    all->precision = NULL;
    all->is_gated = false;
    all->count = 0;
    if (!flatten(&all->a))
        return false;
    if (!hn_is_call_of(call, "fused_projection"))
        return add_product(all, call);
    all->precision = choice_of(problem, "precision");
    all->is_gated = !hone_operand(problem, PROJECT_Y);
    for (int at = 0; at < HN_MEMBERS && hone_operand(problem, hn_of_member(at, PROJECT_W)); at++)
        all->members[all->count++] =
            (member){hn_view_of(call, hn_of_member(at, PROJECT_W)),
                     hn_view_of(call, hn_of_member(at, PROJECT_D)),
                     hn_view_of(call, hn_of_member(at, PROJECT_Y)),
                     choice_of(problem, format_attrs[at]),
                     hn_attr_expression(problem, problem->op->expression_attr),
                     {"x", "d", at == 1 ? "1" : "0", at == 2 ? "1" : "0"}};
    return strcmp(choice_of(problem, "norm"), "none") == 0;
}

/* Such as "second?B:A". It is empty if no member has one. */
static bool print_epilogues(const projection *all, char *text)
{
    char own[HN_MEMBERS][TEXT_BYTES];
    int length = 0;
    for (int at = 0; at < all->count; at++) {
        const member *one = &all->members[at];
        if (!one->epilogue)
            (void)snprintf(own[at], TEXT_BYTES, "(%s)", one->names[0]);
        else if (!hn_expression_with(one->epilogue, one->names, own[at]))
            return false;
    }
    for (int at = all->count - 1; at > 0 && length < TEXT_BYTES; at--)
        if (strcmp(own[at], own[0]) != 0)
            length += snprintf(text + length, TEXT_BYTES - length,
                               "%s?%s:", hn_projection_names[1 + at], own[at]);
    const bool is_plain = length == 0 && strcmp(own[0], "(x)") == 0;
    return length < TEXT_BYTES && snprintf(text + length, TEXT_BYTES - length, "%s",
                                           is_plain ? "" : own[0]) < TEXT_BYTES - length;
}

/* The draft is started. */
static bool finish_projection(hn_draft *draft, const projection *all)
{
    char text[TEXT_BYTES];
    if (!print_epilogues(all, text))
        return false;
    if (*text)
        hn_draft_attr(draft, hone_text("epilogue", text));
    hn_draft_attr(draft, hone_choice("precision", all->precision));
    hn_draft_attr(draft, hone_bool("gated", all->is_gated));
    draft->views[PROJECT_A] = all->a;
    for (int at = 0; at < HN_MEMBERS && at < all->count; at++) {
        const member *own = &all->members[at];
        draft->views[hn_of_member(at, PROJECT_W)] = own->w;
        draft->views[hn_of_member(at, PROJECT_D)] = own->d;
        draft->views[hn_of_member(at, PROJECT_Y)] = own->y;
        hn_draft_attr(draft, hone_choice(format_attrs[at], own->format));
    }
    return hn_finish_draft(draft, "fused_projection");
}

static bool join(const hn_pair *pair, projection *all)
{
    if (pair->first->storage[A].root != pair->second->storage[A].root)
        return false;
    hn_view a = hn_view_of(pair->second, A);
    return flatten(&a) && read_projection(pair->first, all) && !all->is_gated &&
           hn_views_match(&a, &all->a) && add_product(all, pair->second);
}

bool hn_products_side_by_side(const hn_pair *pair, hn_draft *draft)
{
    projection all;
    hn_start_draft(draft);
    return join(pair, &all) && finish_projection(draft, &all);
}

/* A value that may be rounded to the first type on its way loses nothing that the second kept. */
static bool is_as_fine(hone_dtype rounded_to, hone_dtype recorded)
{
    return rounded_to == recorded || rounded_to == HONE_F32;
}

bool hn_gate_then_product(const hn_pair *pair, hn_draft *draft)
{
    projection all;
    member *gate = &all.members[0], *gated = &all.members[1];
    if (!join(pair, &all) || !hn_views_match(&gate->y, &gated->d) ||
        !is_as_fine(gated->y.tensor.dtype, gate->y.tensor.dtype))
        return false;
    const int extra = strcmp(gated->names[0], "x") == 0 ? hn_output_of(pair->second) + 1 : MATMUL_C;
    gate->y = gated->d = (hn_view){0};
    all.is_gated = true;
    hn_start_draft(draft);
    return hn_feeds_only(pair, hn_output_of(pair->first), 1U << extra) &&
           finish_projection(draft, &all);
}

bool hn_norm_then_product(const hn_pair *pair, hn_draft *draft)
{
    const hn_graph_call *norm = pair->first;
    if ((!hn_is_call_of(norm, "rms_norm") && !hn_is_call_of(norm, "layer_norm")) ||
        !hn_operands_overlap(norm, NORM_Y, pair->second, A))
        return false;
    projection all;
    hn_view x = hn_view_of(norm, NORM_X), y = hn_view_of(norm, NORM_Y);
    if (!flatten(&x) || !flatten(&y) || !read_projection(pair->second, &all) ||
        !hn_views_match(&y, &all.a) || !is_as_fine(x.tensor.dtype, y.tensor.dtype) ||
        !hn_feeds_only(pair, NORM_Y, 1U << A))
        return false;
    all.a = x;
    hn_start_draft(draft);
    draft->views[PROJECT_WEIGHT] = hn_view_of(norm, NORM_WEIGHT);
    draft->views[PROJECT_BIAS] = hn_view_of(norm, NORM_BIAS);
    hn_draft_attr(draft, hone_choice("norm", norm->problem.op->def.name));
    hn_draft_attr(draft, hone_real("eps", hone_attr_real(&norm->problem, NORM_EPS)));
    return finish_projection(draft, &all);
}
