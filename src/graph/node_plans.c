/* Makes a plan for each node, on several threads, since most of the time goes to the compiler. */
#include "graph.h"

#include "base/error.h"
#include "base/hash.h"

#include <stdio.h>

enum { MAX_THREADS = 8, NEAR_BYTES = 1 << 30 };

typedef struct planner {
    hone_graph *graph;
    hone_plan_options options;
    hone_status (*plan)(const struct planner *self, hn_graph_node *node);
    atomic_size_t next;
    hn_mutex lock;
    size_t failed; /* the first node that did */
    hone_status status;
    char message[HN_MESSAGE_BYTES];
} planner;

/* Kernels for far offsets may be others. */
static uint64_t likeness_of(const hone_problem *problem)
{
    uint64_t hash = hn_problem_hash(problem);
    for (int operand = 0; operand < problem->op->operand_count; operand++) {
        const hone_tensor *tensor = hone_operand(problem, operand);
        if (tensor && hone_buffer_bytes(tensor) > NEAR_BYTES)
            hash = hn_hash_int(hash, (uint64_t)tensor->offset);
    }
    return hash;
}

void hn_forget_plans(hone_graph *graph)
{
    for (size_t at = 0; at < graph->node_room && graph->nodes[at]; at++) {
        hn_graph_node *node = graph->nodes[at];
        hn_unbind_node(node);
        if (!node->twin) {
            hone_plan_destroy(node->own_plan);
            hone_plan_destroy(node->stand_in_plan);
        }
        node->plan = node->own_plan = node->stand_in_plan = NULL;
        node->twin = NULL;
        node->launches.makes_steps = false;
    }
    graph->is_chained = false;
}

/* A model's layers repeat a few problems, and only the first of each is planned. */
static void find_twins(const hone_graph *graph)
{
    for (size_t at = 0; at < graph->node_count; at++) {
        hn_graph_node *node = graph->nodes[at];
        node->likeness = node->runs ? likeness_of(&node->runs->problem) : 0;
        for (size_t earlier = at; node->runs && !node->twin && earlier-- > 0;)
            if (graph->nodes[earlier]->likeness == node->likeness)
                node->twin = graph->nodes[earlier];
    }
}

static void lend_to_twins(const hone_graph *graph)
{
    for (size_t at = 0; at < graph->node_count; at++) {
        hn_graph_node *node = graph->nodes[at];
        if (node->twin) {
            node->own_plan = node->twin->own_plan;
            node->stand_in_plan = node->twin->stand_in_plan;
        }
        node->plan = node->own_plan;
    }
}

static hone_status plan_own(const planner *self, hn_graph_node *node)
{
    return hn_plan_problem(self->graph->runtime, &node->runs->problem, &self->options,
                           &node->own_plan);
}

static hone_status plan_stand_in(const planner *self, hn_graph_node *node)
{
    if (!node->stand_in.variant)
        return HONE_OK;
    char knobs[HN_KNOBS_TEXT_BYTES];
    hone_plan_options options = self->options;
    hn_format_knobs(&node->stand_in, knobs);
    options.variant = node->stand_in.variant->def.name;
    options.knobs = knobs;
    return hn_plan_problem(self->graph->runtime, &node->runs->problem, &options,
                           &node->stand_in_plan);
}

/* It goes on after a failure, so that strict mode notes every miss. */
static void plan_nodes(void *argument)
{
    planner *self = argument;
    for (size_t at; (at = self->next++) < self->graph->node_count;) {
        hn_graph_node *node = self->graph->nodes[at];
        hone_status status = node->runs && !node->twin ? self->plan(self, node) : HONE_OK;
        hn_mutex_lock(&self->lock);
        if (status != HONE_OK && at < self->failed) {
            self->failed = at;
            self->status = status;
            (void)snprintf(self->message, sizeof self->message, "%s", hone_last_error());
        }
        hn_mutex_unlock(&self->lock);
    }
}

static hone_status plan_in_parallel(hone_graph *graph, hone_plan_options options,
                                    hone_status (*plan)(const planner *self, hn_graph_node *node))
{
    planner self = {.graph = graph, .options = options, .plan = plan, .failed = SIZE_MAX};
    hn_thread helpers[MAX_THREADS];
    const int processors = hn_processor_count();
    int count = 0;
    hn_mutex_init(&self.lock);
    while (count + 1 < MAX_THREADS && count + 1 < processors &&
           (size_t)count + 1 < graph->node_count &&
           hn_thread_start(&helpers[count], plan_nodes, &self))
        count++;
    plan_nodes(&self);
    while (count > 0)
        hn_thread_join(&helpers[--count]);
    hn_mutex_destroy(&self.lock);
    lend_to_twins(graph);
    if (self.status == HONE_OK)
        return HONE_OK;
    return hn_blame_call(hn_fail(self.status, "%s", self.message), self.failed);
}

void hn_plan_stand_ins(hone_graph *graph)
{
    (void)plan_in_parallel(graph, (hone_plan_options){.mode = HONE_MODE_CACHED}, plan_stand_in);
}

hone_status hn_plan_nodes(hone_graph *graph, hone_plan_options options)
{
    hn_forget_plans(graph);
    find_twins(graph);
    return plan_in_parallel(graph, options, plan_own);
}
