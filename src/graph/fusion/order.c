#include "fusion.h"

#include "problem/tensor.h"

/* A bit for each operand of the call that shares memory with the other's operand. */
static uint32_t touching(const hn_graph_call *call, const hn_graph_call *other, int operand)
{
    uint32_t found = 0;
    for (int own = 0; call && own < call->problem.op->operand_count; own++)
        found |= (uint32_t)hn_operands_overlap(call, own, other, operand) << own;
    return found;
}

static uint32_t inputs_of(const hn_graph_call *call)
{
    uint32_t inputs = 0;
    for (int operand = 0; call && operand < call->problem.op->operand_count; operand++)
        inputs |= (uint32_t)hn_is_input(&call->problem, operand) << operand;
    return inputs;
}

static bool disturbs(const hn_graph_call *writer, const hn_graph_call *other)
{
    for (int output = 0; output < writer->problem.op->operand_count; output++)
        if (hn_is_output(&writer->problem, output) && touching(other, writer, output))
            return true;
    return false;
}

bool hn_can_move(const hn_pair *pair, const hn_graph_call *mover)
{
    for (size_t at = pair->first_at + 1; at < pair->second_at; at++) {
        const hn_graph_call *between = pair->graph->nodes[at]->runs;
        if (between && (disturbs(between, mover) || disturbs(mover, between)))
            return false;
    }
    return true;
}

/* Of two views of one temporary. */
static bool covers(const hone_tensor *wide, const hone_tensor *view)
{
    return hn_is_dense(wide) && hone_buffer_bytes(wide) >= hone_buffer_bytes(view) &&
           wide->offset * hone_dtype_size(wide->dtype) <=
               view->offset * hone_dtype_size(view->dtype);
}

static bool replaces(const hn_graph_call *call, const hn_graph_call *maker, int value)
{
    for (int output = 0; call && output < call->problem.op->operand_count; output++)
        if (hn_is_output(&call->problem, output) && !hn_is_input(&call->problem, output) &&
            hn_operands_overlap(call, output, maker, value) &&
            (hn_operands_match(call, output, maker, value) ||
             covers(&call->tensors[output], &maker->tensors[value])))
            return true;
    return false;
}

bool hn_feeds_only(const hn_pair *pair, int output, uint32_t inputs)
{
    if (!hn_is_temporary(pair->first, output))
        return false;
    const hone_graph *graph = pair->graph;
    const size_t last =
        graph->temporaries[hn_temporary_index(pair->first->tensors[output].buffer)].last;
    for (size_t at = pair->first_at + 1; at <= last; at++) {
        const hn_graph_call *call = graph->nodes[at]->runs;
        const uint32_t touched = touching(call, pair->first, output);
        if (at < pair->second_at
                ? touched
                : touched & inputs_of(call) & (at == pair->second_at ? ~inputs : ~0U))
            return false;
        if (touched && replaces(call, pair->first, output))
            break;
    }
    return true;
}
