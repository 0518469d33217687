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
void hn_prefetch_weights(const hn_graph_node *node)
{
    const hone_problem *problem = &node->runs->problem;
    hn_chain_step *step = node->launches.count ? node->launches.items[0].step : NULL;
    if (!step || !(node->kind & (HN_PRODUCT | HN_PROJECTION)) || fills_device(step) ||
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
static hone_status bind_row(hone_graph *graph, size_t start, size_t end, hn_launch **launches,
                            const hn_chain_step **steps)
{
    size_t count = 0;
    for (; start < end; start++) {
        const hn_launches *own = &graph->nodes[start]->launches;
        for (size_t at = 0; at < own->count; at++, count++) {
            launches[count] = &own->items[at];
            steps[count] = own->items[at].step;
            /* A new recording may have made it so. */
            if (!steps[count] || hn_place_in_set(&graph->linked->set, steps[count]) < 0)
                return HONE_OK;
        }
    }
    for (size_t done = 0, taken; done + 1 < count;) {
        hn_launch *chain;
        HN_TRY(hn_next_launch(&graph->chains, &chain));
        HN_TRY(hn_bind_chain(graph->linked, steps + done, count - done, &taken, chain));
        graph->info.launches -= taken - 1;
        while (taken-- > 0 && done < count)
            launches[done++]->chain = graph->chains.count;
    }
    return HONE_OK;
}

/* NVIDIA's driver waits when a buffer that a launch still needs is released. */
typedef struct hn_retired_chains {
    struct hn_retired_chains *older;
    hn_launches launches;
    cl_event last_replay;
} retired_chains;

static void free_retired(retired_chains **link)
{
    while (*link) {
        retired_chains *freed = *link;
        *link = freed->older;
        hn_launches_clear(&freed->launches);
        clReleaseEvent(freed->last_replay);
        free(freed);
    }
}

void hn_free_chains(hone_graph *graph)
{
    hn_launches_clear(&graph->chains);
    free_retired(&graph->retired);
}

static void retire_chains(hone_graph *graph)
{
    retired_chains **link = &graph->retired;
    while (*link && !hn_has_ended((*link)->last_replay))
        link = &(*link)->older;
    free_retired(link);

    retired_chains *latest =
        graph->chains.count && graph->last_replay ? malloc(sizeof *latest) : NULL;
    if (latest) {
        clRetainEvent(graph->last_replay);
        *latest = (retired_chains){graph->retired, graph->chains, graph->last_replay};
        graph->retired = latest;
        graph->chains = (hn_launches){0};
    }
    hn_launches_clear(&graph->chains);
}

hone_status hn_bind_chains(hone_graph *graph)
{
    retire_chains(graph);
    hone_status status = HONE_OK;
    for (size_t start, end = 0, count;
         graph->linked && status == HONE_OK && (count = hn_next_row(graph, &start, &end));) {
        hn_launch **launches = calloc(count, sizeof(hn_launch *));
        const hn_chain_step **steps = calloc(count, sizeof(hn_chain_step *));
        status =
            launches && steps ? bind_row(graph, start, end, launches, steps) : hn_out_of_memory();
        free(launches);
        free(steps);
    }
    graph->is_bound = status == HONE_OK;
    return status;
}
