/* Flattens each node to launches. A node that is as it was when last bound is left alone. */
#include "graph.h"

#include "base/error.h"
#include "base/hash.h"

#include <string.h>

static hn_memory memory_of(const hone_graph *graph, const hn_graph_call *call, int operand)
{
    if (hn_is_temporary(call, operand)) {
        size_t index = hn_temporary_index(call->tensors[operand].buffer);
        return (hn_memory){graph->blocks[graph->temporaries[index].block - 1].buffer, 0};
    }
    if (!hone_operand(&call->problem, operand) || hn_is_stand_in(call->tensors[operand].buffer))
        return (hn_memory){NULL, 0};
    return (hn_memory){call->tensors[operand].buffer, -call->storage[operand].skew};
}

void hn_unbind_node(hn_graph_node *node)
{
    for (int slot = 0; slot < HN_SLOT_COUNT; slot++)
        if (node->slots[slot].buffer)
            clReleaseMemObject(node->slots[slot].buffer);
    memset(node->slots, 0, sizeof node->slots);
    node->launches.count = 0;
    node->fingerprint = 0;
}

/* Nodes that are bound to a smaller buffer keep that. */
static hone_status provide_scratch(hone_graph *graph, int64_t bytes, hn_memory *slots)
{
    const hn_device *device = graph->runtime->device;
    graph->scratch.bytes = bytes > graph->scratch.bytes ? bytes : graph->scratch.bytes;
    HN_TRY(hn_fill_block(device, &graph->scratch));
    if (!graph->counters)
        HN_TRY(hn_create_counters(device, &graph->counters));
    slots[HN_SCRATCH_SLOT].buffer = graph->scratch.buffer;
    slots[HN_COUNTER_SLOT].buffer = graph->counters;
    return HONE_OK;
}

static hone_status bind_node(hone_graph *graph, hn_graph_node *node)
{
    const hone_problem *problem = &node->runs->problem;
    if (!node->plan || node->plan->op->def.name != problem->op->def.name)
        return hn_fail(HONE_ERROR_REPLAN, "%s: the graph has no plan for it",
                       problem->op->def.name);
    hn_memory slots[HN_SLOT_COUNT] = {{0}};
    uint64_t fingerprint = hn_problem_hash(problem);
    for (int operand = 0; operand < problem->op->operand_count; operand++) {
        slots[operand] = memory_of(graph, node->runs, operand);
        if (hone_operand(problem, operand))
            fingerprint = hn_hash_int(hn_hash_int(fingerprint, (uintptr_t)slots[operand].buffer),
                                      (uint64_t)problem->operands[operand].offset);
    }
    if (fingerprint == node->fingerprint)
        return HONE_OK;

    const hn_device *device = graph->runtime->device;
    const hn_executable *executable = &node->plan->executable;
    hone_recipe recipe;
    int64_t scratch_bytes;
    HN_TRY(hn_prepare(device, executable, problem, &recipe, &scratch_bytes));
    if (scratch_bytes > 0)
        HN_TRY(provide_scratch(graph, scratch_bytes, slots));
    hn_unbind_node(node);
    for (int slot = 0; slot < HN_SLOT_COUNT; slot++) {
        node->slots[slot] = slots[slot];
        if (slots[slot].buffer)
            clRetainMemObject(slots[slot].buffer);
    }
    if (hn_calls_a_library(executable))
        HN_TRY(hn_add_library_call(&node->launches));
    else
        HN_TRY(hn_execute(device, executable, problem, &recipe, slots,
                          &(hn_submission){.kept = &node->launches}));
    node->fingerprint = fingerprint;
    return HONE_OK;
}

hone_status hn_bind_graph(hone_graph *graph)
{
    graph->is_bound = graph->is_profiled = false;
    HN_TRY(hn_lay_out_graph(graph));
    hone_graph_info info = {.size = sizeof info, .calls = graph->node_count};
    for (size_t at = 0; at < graph->node_room && graph->nodes[at]; at++) {
        hn_graph_node *node = graph->nodes[at];
        const uint64_t before = node->fingerprint;
        hone_status status = HONE_OK;
        if (at < graph->node_count && node->runs)
            status = bind_node(graph, node);
        else
            hn_unbind_node(node);
        /* Only planning may make new chains: the driver waits while it uploads their tables. */
        graph->is_chained &= node->fingerprint == before;
        HN_TRY(hn_blame_call(status, at));
        info.launches += node->launches.count;
    }
    info.launches = graph->is_chained ? graph->info.launches : info.launches;
    info.memory_bytes = (uint64_t)graph->scratch.capacity;
    for (size_t at = 0; at < graph->block_count; at++)
        info.memory_bytes += (uint64_t)graph->blocks[at].capacity;
    graph->info = info;
    graph->is_bound = true;
    return HONE_OK;
}

hone_status hn_refresh_graph(hone_graph *graph)
{
    if (graph->is_bound)
        return HONE_OK;
    HN_TRY(hn_fuse_graph(graph));
    return hn_bind_graph(graph);
}
