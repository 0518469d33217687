#include "chains.h"

#include "base/error.h"
#include "device/chain/chain.h"

#include <stdlib.h>
#include <string.h>

/* Such a step starts only as the one before it ends, and its own loads would queue behind these. */
static bool fills_device(const hn_chain_step *step)
{
    return 5 * hn_step_groups(step) > 4 * (size_t)step->kernel->part->device->info.compute_units;
}

/* A product reads all of its inputs, and those that are not temporaries are seldom in the cache. */
static void prefetch_weights(const hn_graph_node *node)
{
    const hone_problem *problem = &node->runs->problem;
    hn_chain_step *step = node->launches.items[0].step;
    if (!(node->kind & (HN_PRODUCT | HN_PROJECTION)) || fills_device(step) ||
        strcmp(problem->op->def.name, "indexed_matmul") == 0)
        return;
    for (int operand = 0; operand < problem->op->operand_count; operand++) {
        const hone_tensor *tensor = hone_operand(problem, operand);
        if (!hn_is_input(problem, operand) || hn_is_temporary(node->runs, operand) ||
            !node->slots[operand].buffer)
            continue;
        const int64_t size = (int64_t)hone_dtype_size(tensor->dtype), start = tensor->offset * size,
                      bytes = (int64_t)hone_buffer_bytes(tensor) - start;
        if (bytes > 0 && bytes <= 2 * size * hone_element_count(tensor))
            hn_prefetch(
                step, (hn_memory){node->slots[operand].buffer, node->slots[operand].origin + start},
                (size_t)bytes);
    }
}

/* `launches` and `steps` have room for the row. */
static hone_status bind_row(hone_graph *graph, const hn_linked *linked, size_t start, size_t end,
                            hn_launch **launches, const hn_chain_step **steps)
{
    size_t count = 0;
    for (; start < end; start++) {
        const hn_launches *own = &graph->nodes[start]->launches;
        if (own->count > 0)
            prefetch_weights(graph->nodes[start]);
        for (size_t at = 0; at < own->count; at++, count++) {
            launches[count] = &own->items[at];
            steps[count] = own->items[at].step;
        }
    }
    for (size_t done = 0, taken; done + 1 < count;) {
        hn_launch *chain;
        HN_TRY(hn_next_launch(&graph->chains, &chain));
        HN_TRY(hn_bind_chain(linked, steps + done, count - done, &taken, chain));
        graph->is_chained = true;
        graph->info.launches -= taken - 1;
        while (taken-- > 0 && done < count)
            launches[done++]->chain = graph->chains.count;
    }
    return HONE_OK;
}

hone_status hn_bind_chains(hone_graph *graph, const hn_linked *linked)
{
    hone_status status = HONE_OK;
    for (size_t start, end = 0, count;
         status == HONE_OK && (count = hn_next_row(graph, &start, &end));) {
        hn_launch **launches = calloc(count, sizeof(hn_launch *));
        const hn_chain_step **steps = calloc(count, sizeof(hn_chain_step *));
        status = launches && steps ? bind_row(graph, linked, start, end, launches, steps)
                                   : hn_out_of_memory();
        free(launches);
        free(steps);
    }
    return status;
}
