/* Tunes a graph's keys, the costliest first. Each gets its share of what is left of the budget. */
#include "graph.h"

#include "base/error.h"
#include "os/clock.h"

#include <stdlib.h>

/* Rough, as they only share out time: a launch and an operation, in bytes of memory traffic. */
static const double GPU_LAUNCH = 4e6, CPU_LAUNCH = 2e5, GPU_OPERATION = 0.01, CPU_OPERATION = 0.1;

typedef struct graph_key {
    hn_memo *memo;
    size_t node; /* the first that has it */
    double cost; /* of all that do */
} graph_key;

typedef struct progress {
    const hn_policy *caller;
    double done;  /* the fraction before this key */
    double share; /* this key's */
} progress;

static bool report(void *user, const hone_progress *of_key)
{
    const progress *self = user;
    hone_progress of_graph = *of_key;
    of_graph.fraction = self->done + self->share * of_key->fraction;
    return self->caller->progress(self->caller->progress_user, &of_graph);
}

static double cost_of(const hone_problem *problem, const hone_device_info *device)
{
    const hone_work work = hn_problem_work(problem);
    return device->kind == HONE_DEVICE_CPU
               ? CPU_LAUNCH + work.bytes + CPU_OPERATION * work.operations
               : GPU_LAUNCH + work.bytes + GPU_OPERATION * work.operations;
}

static int costliest_first(const void *one, const void *other)
{
    const graph_key *first = one, *second = other;
    if (first->cost != second->cost)
        return first->cost > second->cost ? -1 : 1;
    return first->node < second->node ? -1 : 1;
}

static hone_status list_keys(const hone_graph *graph, hone_effort effort, graph_key *keys,
                             size_t *count)
{
    for (size_t at = 0; at < graph->node_count; at++) {
        const hn_graph_call *call = graph->nodes[at]->runs;
        hn_memo *memo;
        if (!call || hn_problem_has_empty_operand(&call->problem))
            continue;
        HN_TRY(hn_get_memo(graph->runtime, &call->problem, &memo));
        if (memo->too_large || (memo->exact->count > 0 && memo->exact->effort >= effort))
            continue;
        size_t known = 0;
        while (known < *count && keys[known].memo != memo)
            known++;
        if (known == *count)
            keys[(*count)++] = (graph_key){memo, at, 0};
        keys[known].cost += cost_of(&call->problem, &graph->runtime->device->info);
    }
    qsort(keys, *count, sizeof *keys, costliest_first);
    return HONE_OK;
}

static hone_status tune_keys(const hone_graph *graph, const hn_policy *caller,
                             double budget_seconds, const graph_key *keys, size_t count)
{
    const double deadline = hn_seconds() + budget_seconds;
    progress shown = {.caller = caller};
    hn_policy policy = *caller;
    policy.progress = caller->progress ? report : NULL;
    policy.progress_user = &shown;
    for (size_t at = 0; at < count; at++) {
        double part = 1.0 / (double)(count - at);
        if (budget_seconds > 0) {
            double cost_left = 0;
            for (size_t later = at; later < count; later++)
                cost_left += keys[later].cost;
            part = keys[at].cost / cost_left;
            policy.budget_seconds = part * (deadline - hn_seconds());
            if (policy.budget_seconds <= 0)
                break;
        }
        shown.done += shown.share;
        shown.share = part * (1 - shown.done);
        const size_t node = keys[at].node;
        HN_TRY(hn_blame_call(
            hn_tune_first(&policy, keys[at].memo, &graph->nodes[node]->runs->problem), node));
    }
    return HONE_OK;
}

hone_status hn_tune_graph(const hone_graph *graph, const hn_policy *policy, double budget_seconds)
{
    size_t count = 0;
    graph_key *keys = calloc(graph->node_count + 1, sizeof *keys);
    hone_status status = keys ? list_keys(graph, policy->effort, keys, &count) : hn_out_of_memory();
    if (status == HONE_OK)
        status = tune_keys(graph, policy, budget_seconds, keys, count);
    free(keys);
    return status;
}
