/* A graph's life, and its recordings. */
#include "graph.h"

#include "base/error.h"
#include "ops/common/sizes.h"
#include "problem/overlap.h"

#include <stdlib.h>
#include <string.h>

static void for_each_buffer(const hn_graph_call *call, cl_int (*apply)(cl_mem buffer))
{
    for (int operand = 0; operand < call->problem.op->operand_count; operand++) {
        cl_mem buffer =
            hone_operand(&call->problem, operand) ? call->tensors[operand].buffer : NULL;
        if (buffer && !hn_is_stand_in(buffer))
            apply(buffer);
    }
}

static hone_status make_room(hone_graph *graph)
{
    if (graph->node_count == graph->node_room) {
        size_t room = 2 * graph->node_room + 16;
        hn_graph_node **nodes = realloc(graph->nodes, room * sizeof(hn_graph_node *));
        if (!nodes)
            return hn_out_of_memory();
        for (; graph->node_room < room; graph->node_room++)
            nodes[graph->node_room] = NULL;
        graph->nodes = nodes;
    }
    hn_graph_node **next = &graph->nodes[graph->node_count];
    if (!*next)
        *next = calloc(1, sizeof **next);
    return *next ? HONE_OK : hn_out_of_memory();
}

static hone_status inspect(const hone_graph *graph, cl_mem buffer, uint32_t access,
                           hn_storage *storage)
{
    const hn_device *device = graph->runtime->device;
    if (!hn_is_stand_in(buffer))
        return hn_inspect_buffer(device, buffer, access, storage);
    size_t index = hn_temporary_index(buffer);
    if (index >= graph->temporary_count || buffer != hn_temporary_handle(graph->recording, index))
        return hn_fail(HONE_ERROR_ARGUMENT,
                       "it is not a temporary of this recording, which may have %d",
                       HN_MAX_TEMPORARIES);
    *storage = (hn_storage){.root = buffer, .bytes = device->info.max_buffer_bytes};
    return HONE_OK;
}

/* No more than the view's distinct bytes. */
static int64_t least_bytes_of(hone_tensor view)
{
    for (int32_t axis = 0; axis < view.rank; axis++)
        view.shape[axis] = view.strides[axis] ? view.shape[axis] : 1;
    return (hn_overlaps_itself(&view) ? 1 : hone_element_count(&view)) *
           (int64_t)hone_dtype_size(view.dtype);
}

/* No fewer than the bytes that two overlapping views of a temporary share. */
static int64_t most_shared_bytes(const hone_tensor *output, const hone_tensor *input)
{
    const int64_t start = hn_max(output->offset * (int64_t)hone_dtype_size(output->dtype),
                                 input->offset * (int64_t)hone_dtype_size(input->dtype));
    const int64_t end =
        hn_min((int64_t)hone_buffer_bytes(output), (int64_t)hone_buffer_bytes(input));
    return hn_min(least_bytes_of(*output), end - start);
}

/* It compares sizes, so it never refuses what was written. It may pass a view of which one part was
 * written twice, and another never. */
static bool was_written(const hone_graph *graph, const hn_graph_call *call, int operand)
{
    int64_t missing = least_bytes_of(call->tensors[operand]);
    for (size_t at = graph->node_count; at-- > 0 && missing > 0;) {
        const hn_graph_call *earlier = &graph->nodes[at]->recorded;
        for (int output = 0; output < earlier->problem.op->operand_count; output++)
            if (hn_is_output(&earlier->problem, output) &&
                hn_operands_overlap(earlier, output, call, operand))
                missing -= most_shared_bytes(&earlier->tensors[output], &call->tensors[operand]);
    }
    return missing <= 0;
}

static hone_status add_call(hone_graph *graph, const hn_operator *op, const hone_call *call)
{
    HN_TRY(make_room(graph));
    hn_graph_call *recorded = &graph->nodes[graph->node_count]->recorded;
    const hone_operand_def *defs = op->def.operands;
    for (size_t operand = 0; operand < call->operand_count; operand++) {
        cl_mem buffer = call->operands[operand] ? call->operands[operand]->buffer : NULL;
        hone_status status =
            inspect(graph, buffer, defs[operand].flags, &recorded->storage[operand]);
        if (status != HONE_OK)
            return hn_fail(status, "%s: %s: %s", op->def.name, defs[operand].name,
                           hone_last_error());
    }
    HN_TRY(hn_check_graph_call(recorded, op, call));
    for (int operand = 0; operand < op->operand_count; operand++)
        if (hn_is_temporary(recorded, operand) && hn_is_input(&recorded->problem, operand) &&
            !was_written(graph, recorded, operand))
            return hone_reject(&recorded->problem,
                               "%s reads a temporary where no earlier call wrote",
                               defs[operand].name);
    for_each_buffer(recorded, clRetainMemObject);
    graph->node_count++;
    graph->is_bound = false;
    return HONE_OK;
}

static hone_status record_call(hn_recorder *recorder, const hone_runtime *runtime,
                               const hone_call *call, bool has_events)
{
    hone_graph *graph = (hone_graph *)recorder;
    const hn_operator *op;
    hn_mutex_lock(&graph->lock);
    hone_status status = hn_call_operator(runtime->registry, call, &op);
    if (status == HONE_OK && (has_events || runtime != graph->runtime))
        status = hn_fail(HONE_ERROR_ARGUMENT, "%s: %s", op->def.name,
                         has_events ? "a recorded call takes no events; give them to the replay"
                                    : "the graph is of another runtime");
    if (status == HONE_OK)
        status = add_call(graph, op, call);
    status = hn_blame_call(status, graph->node_count);
    hn_mutex_unlock(&graph->lock);
    return status;
}

cl_command_queue hone_graph_record(hone_graph *graph)
{
    static atomic_uintptr_t recordings;
    if (!graph)
        return NULL;
    hn_mutex_lock(&graph->lock);
    while (graph->node_count > 0)
        for_each_buffer(&graph->nodes[--graph->node_count]->recorded, clReleaseMemObject);
    graph->recording = ++recordings;
    graph->temporary_count = 0;
    graph->is_bound = false;
    hn_mutex_unlock(&graph->lock);
    return hn_recorder_queue(&graph->recorder);
}

cl_mem hone_graph_temporary(hone_graph *graph)
{
    if (!graph)
        return NULL;
    hn_mutex_lock(&graph->lock);
    cl_mem handle = graph->temporary_count < HN_MAX_TEMPORARIES
                        ? hn_temporary_handle(graph->recording, graph->temporary_count++)
                        : hn_temporary_handle(0, 0);
    hn_mutex_unlock(&graph->lock);
    return handle;
}

hone_status hone_graph_create(hone_runtime *runtime, hone_graph **graph)
{
    if (graph)
        *graph = NULL;
    if (!runtime || !graph)
        return hn_fail(HONE_ERROR_ARGUMENT,
                       "hone_graph_create: the runtime or the result pointer is NULL");
    hone_graph *made = calloc(1, sizeof *made);
    if (!made)
        return hn_out_of_memory();
    made->recorder.record = record_call;
    made->runtime = runtime;
    made->info.size = sizeof made->info;
    hn_mutex_init(&made->lock);
    hone_graph_record(made);
    *graph = made;
    return HONE_OK;
}

void hone_graph_destroy(hone_graph *graph)
{
    if (!graph)
        return;
    hone_graph_record(graph);
    hn_forget_plans(graph);
    for (size_t at = 0; at < graph->node_room && graph->nodes[at]; at++) {
        hn_graph_node *node = graph->nodes[at];
        hn_launches_clear(&node->launches);
        free(node->fused);
        free(node);
    }
    for (size_t at = 0; at < graph->block_count; at++)
        hn_empty_block(&graph->blocks[at]);
    hn_launches_clear(&graph->chains);
    hn_empty_block(&graph->scratch);
    if (graph->counters)
        clReleaseMemObject(graph->counters);
    if (graph->last_replay) {
        clReleaseEvent(graph->last_replay);
        clReleaseCommandQueue(graph->last_queue);
    }
    hn_mutex_destroy(&graph->lock);
    free(graph->blocks);
    free(graph->temporaries);
    free(graph->nodes);
    free(graph);
}

const hone_graph_info *hone_graph_get_info(const hone_graph *graph)
{
    return graph ? &graph->info : NULL;
}
