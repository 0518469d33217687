/* Merges a map, or a product, into the map that consumes its result. The merged call takes the
 * consumer's place. It is an ordinary call, so its operator's own check says whether it is valid.
 */
#include "graph.h"

#include "base/element.h"
#include "base/error.h"
#include "problem/attrs.h"
#include "problem/tensor.h"

#include <stdlib.h>
#include <string.h>

enum { MAP_INPUTS = 6, MAP_SCALARS = 3, EPILOGUE_INPUTS = 2 };

static const char *const map_names[] = {"a", "b", "c", "d", "e", "f", "s", "t", "u", NULL};
static const char *const epilogue_names[] = {"x", "d", "e", NULL};

/* The merged call, as it is put together. */
typedef struct merger {
    hn_graph_call result;
    const hone_tensor *operands[HONE_MAX_OPERANDS];
    hone_attr attrs[HONE_MAX_ATTRS];
    size_t attr_count;
    bool is_product;
    int output;
    int scalar_count;
    char inner[HN_EXPRESSION_TEXT_BYTES]; /* the producer's part of the expression */
    char text[HN_EXPRESSION_TEXT_BYTES];
} merger;

static bool is_named(const hn_graph_call *call, const char *name)
{
    return strcmp(call->problem.op->def.name, name) == 0;
}

static bool is_map(const hn_graph_call *call)
{
    return is_named(call, "map") || is_named(call, "add");
}

static bool is_product(const hn_graph_call *call)
{
    const hn_operator *op = call->problem.op;
    return op->expression_attr >= 0 &&
           strcmp(op->def.attrs[op->expression_attr].name, "epilogue") == 0;
}

/* Maps and products have one. An epilogue's inputs follow it. */
static int output_of(const hn_graph_call *call)
{
    int operand = 0;
    while (!hn_is_output(&call->problem, operand))
        operand++;
    return operand;
}

/* ---- The merged call ---- */

static void copy_operand(merger *self, int to, const hn_graph_call *call, int from)
{
    self->operands[to] = hone_operand(&call->problem, from) ? &call->tensors[from] : NULL;
    self->result.storage[to] = call->storage[from];
}

/* These two give the value's name in the merged expression, or NULL if there is no room for it. */
static const char *add_input(merger *self, const hn_graph_call *call, int operand)
{
    const int first = self->is_product ? self->output + 1 : 0;
    for (int input = 0; input < (self->is_product ? EPILOGUE_INPUTS : MAP_INPUTS); input++) {
        const hone_tensor *taken = self->operands[first + input];
        if (taken && memcmp(taken, &call->tensors[operand], sizeof *taken) != 0)
            continue;
        copy_operand(self, first + input, call, operand);
        return self->is_product ? epilogue_names[1 + input] : map_names[input];
    }
    return NULL;
}

static const char *add_scalar(merger *self, double value)
{
    if (self->is_product || self->scalar_count == MAP_SCALARS)
        return NULL;
    const char *name = map_names[MAP_INPUTS + self->scalar_count++];
    self->attrs[self->attr_count++] = hone_real(name, value);
    return name;
}

/* Prints a map in the merged call's names. With a producer, `inner` stands for its result. */
static bool print_map(merger *self, const hn_graph_call *map, const hn_graph_call *producer,
                      char *text)
{
    hn_expression sum;
    const hn_expression *expression = &map->problem.expression;
    if (is_named(map, "add")) {
        hn_parse_expression("a+b", map_names, &sum);
        expression = &sum;
    }
    const char *names[MAP_INPUTS + MAP_SCALARS] = {NULL};
    for (int name = 0; map_names[name]; name++) {
        if (!hn_expression_uses(expression, name))
            continue;
        if (name >= MAP_INPUTS)
            names[name] = add_scalar(self, hone_attr_real(&map->problem, 1 + name - MAP_INPUTS));
        else if (producer && hn_operands_match(map, name, producer, output_of(producer)))
            names[name] = self->inner;
        else
            names[name] = add_input(self, map, name);
        if (!names[name])
            return false;
    }
    return hn_expression_with(expression, names, text);
}

static bool start_product(merger *self, const hn_graph_call *product)
{
    const hone_problem *problem = &product->problem;
    for (int operand = 0; operand < problem->op->operand_count; operand++)
        copy_operand(self, operand, product, operand);
    for (int attr = 0; attr < problem->op->attr_count; attr++)
        if (hone_has_attr(problem, attr) && attr != problem->op->expression_attr)
            self->attrs[self->attr_count++] = hn_given_attr(problem, attr, NULL);
    if (hone_has_attr(problem, problem->op->expression_attr))
        return hn_expression_with(&problem->expression, epilogue_names, self->inner);
    memcpy(self->inner, "x", sizeof "x");
    return true;
}

static bool merge(merger *self, const hn_operator *map, const hn_graph_call *producer,
                  const hn_graph_call *consumer)
{
    memset(self->operands, 0, sizeof self->operands);
    self->attr_count = self->scalar_count = 0;
    self->is_product = is_product(producer);
    self->output = self->is_product ? output_of(producer) : MAP_INPUTS;
    if (!(self->is_product ? start_product(self, producer)
                           : print_map(self, producer, NULL, self->inner)) ||
        !print_map(self, consumer, producer, self->text))
        return false;

    const hn_operator *op = self->is_product ? producer->problem.op : map;
    copy_operand(self, self->output, consumer, output_of(consumer));
    self->attrs[self->attr_count++] =
        hone_text(op->def.attrs[op->expression_attr].name, self->text);
    const hone_call call = hone_make_call(op->def.name, self->operands, op->operand_count,
                                          self->attrs, self->attr_count);
    return hn_check_graph_call(&self->result, op, &call) == HONE_OK;
}

/* ---- When merging keeps the meaning ---- */

static bool uses_buffer(const hn_graph_call *call, int operand, cl_mem buffer)
{
    return hone_operand(&call->problem, operand) && call->tensors[operand].buffer == buffer;
}

/* The latest node before `end` that uses the buffer, or `end`. */
static size_t last_user(const hone_graph *graph, size_t end, cl_mem buffer)
{
    for (size_t at = end; at-- > 0;) {
        const hn_graph_call *call = graph->nodes[at]->runs;
        for (int operand = 0; call && operand < call->problem.op->operand_count; operand++)
            if (uses_buffer(call, operand, buffer))
                return at;
    }
    return end;
}

static bool overwrites_inputs(const hn_graph_call *writer, const hn_graph_call *reader)
{
    for (int output = 0; output < writer->problem.op->operand_count; output++) {
        if (!hn_is_output(&writer->problem, output))
            continue;
        for (int input = 0; input < reader->problem.op->operand_count; input++)
            if (hn_is_input(&reader->problem, input) &&
                hn_operands_overlap(writer, output, reader, input))
                return true;
    }
    return false;
}

/* Only the consumer needs the producer's result, and the producer can wait until then. A cast to
 * integers is never merged: it would turn a rounding into a whole step. */
static bool may_merge(const hone_graph *graph, size_t from, size_t to, cl_mem between)
{
    const hn_graph_call *producer = graph->nodes[from]->runs, *consumer = graph->nodes[to]->runs;
    if (!is_map(producer) && !is_product(producer))
        return false;
    const int made = output_of(producer), output = output_of(consumer);
    const hone_tensor *value = &producer->tensors[made], *y = &consumer->tensors[output];
    if (value->buffer != between || !hn_same_shape(value, y) || !hn_dtype_is_float(value->dtype) ||
        !hn_dtype_is_float(y->dtype))
        return false;
    for (int input = 0; input < output; input++)
        if (uses_buffer(consumer, input, between) &&
            !hn_operands_match(consumer, input, producer, made))
            return false;
    if (graph->temporaries[hn_temporary_index(between)].last_recorded > to &&
        !hn_operands_match(consumer, output, producer, made))
        return false;
    for (size_t at = from + 1; at < to; at++)
        if (graph->nodes[at]->runs && overwrites_inputs(graph->nodes[at]->runs, producer))
            return false;
    return true;
}

/* ---- The pass ---- */

/* The node whose call it merged with the one at `position`, or else `position`. */
static size_t merge_a_producer(merger *self, const hone_graph *graph, const hn_operator *map,
                               size_t position)
{
    const hn_graph_call *consumer = graph->nodes[position]->runs;
    if (!consumer || !is_map(consumer))
        return position;
    /* Maps first, since a product's epilogue takes in no more producers. */
    for (int products = 0; products < 2; products++) {
        for (int input = 0; input < output_of(consumer); input++) {
            if (!hn_is_temporary(consumer, input))
                continue;
            cl_mem between = consumer->tensors[input].buffer;
            size_t from = last_user(graph, position, between);
            const hn_graph_call *producer = graph->nodes[from]->runs;
            if (from != position && is_product(producer) == products &&
                may_merge(graph, from, position, between) && merge(self, map, producer, consumer))
                return from;
        }
    }
    return position;
}

static hone_status undo_fusion(hone_graph *graph)
{
    free(graph->temporaries);
    graph->temporaries = calloc(graph->temporary_count + 1, sizeof *graph->temporaries);
    if (!graph->temporaries)
        return hn_out_of_memory();
    for (size_t at = 0; at < graph->node_count; at++) {
        hn_graph_node *node = graph->nodes[at];
        const hn_graph_call *call = &node->recorded;
        node->runs = hn_problem_has_no_output(&call->problem) ? NULL : call;
        node->merged_into = at;
        for (int operand = 0; operand < call->problem.op->operand_count; operand++)
            if (hn_is_temporary(call, operand))
                graph->temporaries[hn_temporary_index(call->tensors[operand].buffer)]
                    .last_recorded = at;
    }
    return HONE_OK;
}

hone_status hn_fuse_graph(hone_graph *graph)
{
    const hn_operator *map;
    merger merged;
    HN_TRY(hn_registry_require(graph->runtime->registry, "map", &map));
    HN_TRY(undo_fusion(graph));
    for (size_t at = 0; at < graph->node_count && !graph->is_unfused; at++) {
        hn_graph_node *node = graph->nodes[at];
        for (size_t from; (from = merge_a_producer(&merged, graph, map, at)) != at;) {
            if (!node->fused && !(node->fused = malloc(sizeof *node->fused)))
                return hn_out_of_memory();
            *node->fused = merged.result;
            node->runs = node->fused;
            graph->nodes[from]->runs = NULL;
            graph->nodes[from]->merged_into = at;
        }
    }
    return HONE_OK;
}
