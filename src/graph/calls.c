#include "calls.h"

#include "base/error.h"
#include "problem/overlap.h"

hone_status hn_check_graph_call(hn_graph_call *checked, const hn_operator *op,
                                const hone_call *call)
{
    for (size_t operand = 0; operand < call->operand_count; operand++)
        if (call->operands[operand])
            checked->tensors[operand] = *call->operands[operand];
    return hn_problem_init(&checked->problem, op, call, checked->storage);
}

cl_mem hn_temporary_handle(uintptr_t recording, size_t index)
{
    return hn_stand_in((recording << HN_TEMPORARY_BITS | index) << 1);
}

size_t hn_temporary_index(cl_mem handle)
{
    return ((uintptr_t)handle >> 1) % HN_MAX_TEMPORARIES;
}

bool hn_is_temporary(const hn_graph_call *call, int operand)
{
    return hone_operand(&call->problem, operand) && hn_is_stand_in(call->tensors[operand].buffer) &&
           hone_element_count(&call->tensors[operand]) > 0;
}

static bool share_a_root(const hn_graph_call *one, int operand, const hn_graph_call *other,
                         int other_operand)
{
    return hone_operand(&one->problem, operand) && hone_operand(&other->problem, other_operand) &&
           one->storage[operand].root == other->storage[other_operand].root;
}

bool hn_operands_overlap(const hn_graph_call *one, int operand, const hn_graph_call *other,
                         int other_operand)
{
    const hone_tensor *view = &one->tensors[operand], *other_view = &other->tensors[other_operand];
    return share_a_root(one, operand, other, other_operand) && hone_element_count(view) > 0 &&
           hone_element_count(other_view) > 0 &&
           hn_views_overlap(view, one->storage[operand].origin, other_view,
                            other->storage[other_operand].origin);
}

bool hn_operands_match(const hn_graph_call *one, int operand, const hn_graph_call *other,
                       int other_operand)
{
    return share_a_root(one, operand, other, other_operand) &&
           hn_same_view(&one->tensors[operand], one->storage[operand].origin,
                        &other->tensors[other_operand], other->storage[other_operand].origin);
}

hone_status hn_blame_call(hone_status status, size_t position)
{
    return status == HONE_OK ? HONE_OK
                             : hn_fail(status, "call %zu: %s", position, hone_last_error());
}
