/* A product that may round its f32 activations to the type of its weights takes a launch to do so.
 * Where only such products read a temporary, the call that makes it writes that type instead. */
#include "fusion.h"

#include "ops/matmul/reference.h"
#include "problem/attrs.h"

/* Kernels for so few rows take f32 as it is. */
enum { FEW_ROWS = 16 };

/* 0 if the operand must stay as it is. */
static hone_dtype rounded_type(const hn_graph_call *call, int operand)
{
    const hone_tensor *a = &call->tensors[A], *b = &call->tensors[B];
    if (!hn_is_call_of(call, "matmul") || operand != A || a->dtype != HONE_F32 ||
        b->dtype == HONE_F32 || hone_element_count(a) <= FEW_ROWS * a->shape[a->rank - 1])
        return 0;
    return hn_half_type(a->dtype, b->dtype,
                        (hone_precision)hone_attr_int(&call->problem, PRECISION));
}

/* The one type that all later uses of a node's output allow, or 0. */
static hone_dtype allowed_type(const hone_graph *graph, size_t position, size_t last)
{
    const hn_graph_call *maker = graph->nodes[position]->runs;
    const int output = hn_output_of(maker);
    hone_dtype allowed = 0;
    for (size_t at = position; at <= last; at++) {
        const hn_graph_call *call = graph->nodes[at]->runs;
        for (int operand = 0; call && operand < call->problem.op->operand_count; operand++) {
            if (!hone_operand(&call->problem, operand) || (at == position && operand == output) ||
                call->tensors[operand].buffer != maker->tensors[output].buffer)
                continue;
            const hone_dtype type = at == position ? 0 : rounded_type(call, operand);
            if (!type || (allowed && type != allowed))
                return 0;
            allowed = type;
        }
    }
    return allowed;
}

bool hn_draft_narrowed(hn_draft *draft, const hn_graph_call *call, cl_mem temporary,
                       hone_dtype type)
{
    const hone_problem *problem = &call->problem;
    char text[HN_EXPRESSION_TEXT_BYTES];
    hn_start_draft(draft);
    for (int operand = 0; operand < problem->op->operand_count; operand++) {
        hone_tensor *view = &draft->views[operand].tensor;
        draft->views[operand] = hn_view_of(call, operand);
        if (view->dtype && view->buffer == temporary)
            view->dtype = type;
    }
    for (int attr = 0; attr < problem->op->attr_count; attr++)
        if (hone_has_attr(problem, attr))
            hn_draft_attr(draft, hn_given_attr(problem, attr, text));
    return hn_finish_draft(draft, problem->op->def.name);
}

hone_dtype hn_narrower_type(const hone_graph *graph, size_t position)
{
    const hn_graph_node *node = graph->nodes[position];
    if (!(node->kind & (HN_MAP | HN_NORM | HN_PRODUCT | HN_ATTENTION)))
        return 0;
    const int output = hn_output_of(node->runs);
    if (!hn_is_temporary(node->runs, output) || node->runs->tensors[output].dtype != HONE_F32)
        return 0;
    const hn_temporary *temporary =
        &graph->temporaries[hn_temporary_index(node->runs->tensors[output].buffer)];
    return temporary->first == position + 1 ? allowed_type(graph, position, temporary->last) : 0;
}
