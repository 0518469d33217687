#include "fusion.h"

#include "problem/attrs.h"
#include "problem/overlap.h"

#include <string.h>

hn_view hn_view_of(const hn_graph_call *call, int operand)
{
    return hone_operand(&call->problem, operand)
               ? (hn_view){call->tensors[operand], call->storage[operand]}
               : (hn_view){0};
}

bool hn_views_match(const hn_view *one, const hn_view *other)
{
    return one->tensor.dtype && other->tensor.dtype && one->storage.root == other->storage.root &&
           hn_same_view(&one->tensor, one->storage.origin, &other->tensor, other->storage.origin);
}

bool hn_is_call_of(const hn_graph_call *call, const char *op)
{
    return strcmp(call->problem.op->def.name, op) == 0;
}

int hn_output_of(const hn_graph_call *call)
{
    int operand = 0;
    while (!hn_is_output(&call->problem, operand))
        operand++;
    return operand;
}

void hn_start_draft(hn_draft *draft)
{
    for (int operand = 0; operand < HONE_MAX_OPERANDS; operand++)
        draft->views[operand].tensor.dtype = 0;
    draft->attr_count = 0;
}

void hn_draft_attr(hn_draft *draft, hone_attr attr)
{
    draft->attrs[draft->attr_count++] = attr;
}

void hn_draft_attrs_of(hn_draft *draft, const hn_graph_call *call)
{
    const hone_problem *problem = &call->problem;
    for (int attr = 0; attr < problem->op->attr_count; attr++)
        if (hone_has_attr(problem, attr) && attr != problem->op->expression_attr)
            hn_draft_attr(draft, hn_given_attr(problem, attr, NULL));
}

bool hn_finish_draft(hn_draft *draft, const char *op)
{
    const hn_operator *found = hn_registry_find(draft->registry, op);
    const hone_tensor *operands[HONE_MAX_OPERANDS];
    for (int operand = 0; operand < found->operand_count; operand++) {
        const hn_view *view = &draft->views[operand];
        operands[operand] = view->tensor.dtype ? &view->tensor : NULL;
        draft->result.storage[operand] = view->tensor.dtype ? view->storage : (hn_storage){0};
    }
    const hone_call call =
        hone_make_call(op, operands, found->operand_count, draft->attrs, draft->attr_count);
    return hn_check_graph_call(&draft->result, found, &call) == HONE_OK;
}
