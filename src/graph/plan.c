/* Takes a recording through all the passes. */
#include "graph.h"

#include "base/error.h"

static hone_status plan(hone_graph *graph, const hone_graph_options *given)
{
    graph->is_bound = false;
    graph->is_unfused = given->flags & HONE_GRAPH_UNFUSED;
    HN_TRY(hn_fuse_graph(graph));

    hone_plan_options options = {.mode = given->mode,
                                 .effort = given->effort,
                                 .progress = given->progress,
                                 .progress_user = given->progress_user};
    const hn_policy policy = hn_plan_policy(graph->runtime, &options);
    if (policy.mode == HONE_MODE_TUNE)
        HN_TRY(hn_tune_graph(graph, &policy, given->budget_seconds));
    /* What the budget did not reach is a miss. */
    options.mode = policy.mode == HONE_MODE_TUNE ? HONE_MODE_CACHED : policy.mode;
    options.progress = NULL;
    HN_TRY(hn_plan_nodes(graph, options));

    for (size_t at = 0; at < graph->node_count; at++) {
        const hone_plan *made = graph->nodes[at]->plan;
        if (made && (int64_t)made->info.scratch_bytes > graph->scratch.bytes)
            graph->scratch.bytes = (int64_t)made->info.scratch_bytes;
    }
    HN_TRY(hn_bind_graph(graph));
    return hn_chain_graph(graph, policy.mode != HONE_MODE_STRICT);
}

hone_status hone_graph_plan(hone_graph *graph, const hone_graph_options *options)
{
    hone_graph_options given;
    if (!graph)
        return hn_fail(HONE_ERROR_ARGUMENT, "the graph is NULL");
    HN_TRY(hone_copy_sized(&given, sizeof given, options,
                           HONE_SIZE_THROUGH(hone_graph_options, flags), "hone_graph_options"));
    HN_TRY(hn_check_effort("hone_graph_options", given.mode, given.effort, given.budget_seconds));
    if (given.flags & ~(uint64_t)HONE_GRAPH_UNFUSED)
        return hn_fail(HONE_ERROR_ARGUMENT,
                       "hone_graph_options: a flag is set that Hone %s does not have",
                       hone_version());
    hn_mutex_lock(&graph->lock);
    hone_status status = plan(graph, &given);
    hn_mutex_unlock(&graph->lock);
    return status;
}
