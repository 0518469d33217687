/* A call whose kernels do not suit a chain may send a *stand-in*: another candidate, which is then
 * timed against it. Each step here can only leave more nodes out, and the cheap ones come first. */
#include "chains.h"

#include "base/error.h"

/* Fewer are not worth a build of the chains' program, which may take seconds. */
enum { FEWEST_CHAINED = 16 };

/* Past these, a launch is a small part of a call's time. */
static const double MOST_BYTES = 1e8, MOST_OPERATIONS = 2e8;
/* Where arithmetic sets the pace, a stand-in has no chance. */
static const double MOST_OPERATIONS_A_BYTE = 4;

/* Leaves out the nodes that are in no row, or all if too few are left. False if none is. */
static bool keep_rows(const hone_graph *graph)
{
    size_t total = 0, start, end = 0, count;
    do {
        size_t left_out = end;
        total += count = hn_next_row(graph, &start, &end);
        while (left_out < (count ? start : end))
            graph->nodes[left_out++]->may_be_chained = false;
    } while (count);
    for (size_t at = 0; at < graph->node_count; at++)
        graph->nodes[at]->may_be_chained &=
            total >= FEWEST_CHAINED && graph->nodes[at]->launches.count > 0;
    return total >= FEWEST_CHAINED;
}

static bool has_only_steps(const hn_graph_node *node)
{
    for (size_t at = 0; at < node->launches.count; at++)
        if (!node->launches.items[at].step)
            return false;
    return true;
}

/* A chain's groups are large, so a compute unit holds only one at a time. */
static bool takes_one_wave(const hone_graph *graph, const hn_graph_node *node)
{
    return hn_step_groups(node->launches.items[0].step) <=
           (size_t)graph->runtime->device->info.compute_units;
}

static bool is_small(const hn_graph_node *node)
{
    const hone_work work = hn_problem_work(&node->runs->problem);
    return work.bytes <= MOST_BYTES && work.operations <= MOST_OPERATIONS;
}

/* Binds again those that may be chained, this time with their steps. */
static hone_status make_steps(hone_graph *graph)
{
    for (size_t at = 0; at < graph->node_count; at++) {
        hn_graph_node *node = graph->nodes[at];
        node->launches.makes_steps = node->may_be_chained;
        if (node->may_be_chained)
            hn_unbind_node(node);
    }
    return hn_bind_graph(graph);
}

static void find_stand_in(const hone_graph *graph, hn_graph_node *node, bool may_try)
{
    const hone_problem *problem = &node->runs->problem;
    const hone_work work = hn_problem_work(problem);
    const bool could_serve = has_only_steps(node);
    /* The first of its twins makes the plan for all, even if it is in no row itself. */
    hn_graph_node *first = node;
    while (first->twin)
        first = first->twin;
    if (!first->has_sought && !(could_serve && takes_one_wave(graph, node)) &&
        work.operations <= MOST_OPERATIONS_A_BYTE * work.bytes)
        first->stand_in = hn_find_stand_in(
            graph->runtime->tuner, problem,
            could_serve ? NULL : node->plan->executable.nodes[0].candidate.variant, may_try);
    first->has_sought = true;
    node->may_be_chained = could_serve || first->stand_in.variant;
}

/* Gives the stand-ins' plans to the nodes that may be chained, and the others their own. */
static hone_status choose_plans(hone_graph *graph)
{
    for (size_t at = 0; at < graph->node_count; at++) {
        hn_graph_node *node = graph->nodes[at];
        hone_plan *wanted =
            node->may_be_chained && node->stand_in_plan ? node->stand_in_plan : node->own_plan;
        if (node->plan != wanted)
            hn_unbind_node(node);
        node->plan = wanted;
    }
    return hn_bind_graph(graph);
}

static const hn_linked *hold_trials(const hone_graph *graph, bool may_try)
{
    hn_tuner *tuner = graph->runtime->tuner;
    hn_kernel_set set = {0};
    for (size_t at = 0; at < graph->node_count; at++) {
        hn_graph_node *node = graph->nodes[at];
        node->may_be_chained &= has_only_steps(node);
        for (size_t launch = 0; node->may_be_chained && launch < node->launches.count; launch++)
            node->may_be_chained = hn_add_to_set(&set, node->launches.items[launch].step);
    }
    hn_linked *linked = keep_rows(graph) ? hn_get_linked(tuner, &set) : NULL;
    for (size_t at = 0; at < graph->node_count; at++) {
        hn_graph_node *node = graph->nodes[at];
        node->may_be_chained = linked && node->may_be_chained &&
                               hn_admit_to_chain(tuner,
                                                 &(hn_chain_trial){linked, &node->runs->problem,
                                                                   &node->plan->executable,
                                                                   &node->own_plan->executable},
                                                 may_try);
    }
    return keep_rows(graph) ? linked : NULL;
}

hone_status hn_chain_graph(hone_graph *graph, bool may_try)
{
    hn_launches_clear(&graph->chains);
    if (graph->is_unfused || !graph->runtime->device->has_chains)
        return HONE_OK;
    for (size_t at = 0; at < graph->node_count; at++) {
        hn_graph_node *node = graph->nodes[at];
        node->stand_in.variant = NULL;
        node->has_sought = false;
        node->may_be_chained = node->launches.count > 0 && is_small(node) &&
                               !hn_calls_a_library(&node->plan->executable);
    }
    if (!keep_rows(graph))
        return HONE_OK;
    HN_TRY(make_steps(graph));
    for (size_t at = 0; at < graph->node_count; at++)
        if (graph->nodes[at]->may_be_chained)
            find_stand_in(graph, graph->nodes[at], may_try);
    if (!keep_rows(graph))
        return HONE_OK;
    hn_plan_stand_ins(graph);
    HN_TRY(choose_plans(graph));
    const hn_linked *linked = hold_trials(graph, may_try);
    HN_TRY(choose_plans(graph));
    return linked ? hn_bind_chains(graph, linked) : HONE_OK;
}
