/* Temporaries whose lifetimes do not meet share a buffer. There are several buffers, and no arena,
 * so that together they may pass the device's largest. */
#include "graph.h"

#include "base/error.h"

#include <stdlib.h>

void hn_empty_block(hn_block *block)
{
    if (block->buffer)
        clReleaseMemObject(block->buffer);
    block->buffer = NULL;
    block->capacity = 0;
}

hone_status hn_fill_block(const hn_device *device, hn_block *block)
{
    if (block->bytes <= block->capacity)
        return HONE_OK;
    /* What has grown once may grow with every token. */
    int64_t rounded = hone_round_extent(block->bytes, 4);
    int64_t bytes =
        block->buffer && rounded <= device->info.max_buffer_bytes ? rounded : block->bytes;
    cl_int code;
    hn_empty_block(block);
    block->buffer = clCreateBuffer(device->context, CL_MEM_READ_WRITE, (size_t)bytes, NULL, &code);
    block->capacity = block->buffer ? bytes : 0;
    return hn_cl(code, "clCreateBuffer");
}

static hn_temporary *temporary_of(const hone_graph *graph, const hn_graph_call *call, int operand)
{
    return hn_is_temporary(call, operand)
               ? &graph->temporaries[hn_temporary_index(call->tensors[operand].buffer)]
               : NULL;
}

static void measure_temporaries(const hone_graph *graph)
{
    for (size_t at = 0; at < graph->node_count; at++) {
        const hn_graph_call *call = graph->nodes[at]->runs;
        for (int operand = 0; call && operand < call->problem.op->operand_count; operand++) {
            hn_temporary *temporary = temporary_of(graph, call, operand);
            if (!temporary)
                continue;
            int64_t bytes = (int64_t)hone_buffer_bytes(&call->tensors[operand]);
            temporary->bytes = bytes > temporary->bytes ? bytes : temporary->bytes;
            temporary->last = at;
        }
    }
}

/* The smallest that is large enough, or else the largest. */
static bool fits_better(const hn_block *block, const hn_block *best, int64_t bytes)
{
    return best->bytes >= bytes ? block->bytes >= bytes && block->bytes < best->bytes
                                : block->bytes > best->bytes;
}

static hone_status place(hone_graph *graph, size_t position, hn_temporary *temporary)
{
    hn_block *best = NULL;
    for (size_t at = 0; at < graph->block_count; at++) {
        hn_block *block = &graph->blocks[at];
        if (block->free_from <= position && (!best || fits_better(block, best, temporary->bytes)))
            best = block;
    }
    if (!best) {
        hn_block *blocks = realloc(graph->blocks, (graph->block_count + 1) * sizeof *blocks);
        if (!blocks)
            return hn_out_of_memory();
        graph->blocks = blocks;
        best = &blocks[graph->block_count++];
        *best = (hn_block){0};
    }
    best->bytes = temporary->bytes > best->bytes ? temporary->bytes : best->bytes;
    best->free_from = temporary->last + 1;
    temporary->block = (size_t)(best - graph->blocks) + 1;
    return HONE_OK;
}

hone_status hn_lay_out_graph(hone_graph *graph)
{
    measure_temporaries(graph);
    for (size_t at = 0; at < graph->block_count; at++) {
        graph->blocks[at].bytes = 0;
        graph->blocks[at].free_from = 0;
    }
    for (size_t at = 0; at < graph->node_count; at++) {
        const hn_graph_call *call = graph->nodes[at]->runs;
        for (int operand = 0; call && operand < call->problem.op->operand_count; operand++) {
            hn_temporary *temporary = temporary_of(graph, call, operand);
            if (temporary && !temporary->block)
                HN_TRY(place(graph, at, temporary));
        }
    }
    for (size_t at = 0; at < graph->block_count; at++)
        HN_TRY(hn_fill_block(graph->runtime->device, &graph->blocks[at]));
    return HONE_OK;
}
