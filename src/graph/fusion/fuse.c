#include "fusion.h"

#include "base/error.h"

#include <stdlib.h>

/* How far apart in the recording two calls may be. It keeps a pass linear in time. */
enum { REACH = 64, PRODUCTS = HN_PRODUCT | HN_PROJECTION };

typedef struct rule {
    int first_kinds, second_kinds;
    hn_rule *apply;
} rule;

/* Each pass goes over all the nodes, and tries its rules in order. A map takes in the maps before
 * it first, since it cannot once it is an epilogue. A norm joins products once they have joined. */
static const rule passes[][5] = {
    {{HN_MAP, HN_MAP, hn_map_then_map},
     {HN_PRODUCT | HN_CONV, HN_MAP, hn_product_then_map},
     {HN_NORM, HN_MAP, hn_norm_then_map},
     {HN_MAP, HN_NORM, hn_map_then_norm}},
    {{HN_PRODUCT, HN_PRODUCT, hn_gate_then_product},
     {PRODUCTS, HN_PRODUCT, hn_products_side_by_side}},
    {{HN_NORM, PRODUCTS, hn_norm_then_product},
     {HN_ROPE, HN_ROPE, hn_rope_then_scatter},
     {HN_ROPE, HN_ROPE, hn_ropes_side_by_side}},
};

static hn_call_kind kind_of(const hn_graph_call *call)
{
    static const struct {
        const char *op;
        hn_call_kind kind;
    } kinds[] = {
        {"map", HN_MAP},
        {"add", HN_MAP},
        {"matmul", HN_PRODUCT},
        {"quantized_matmul", HN_PRODUCT},
        {"indexed_matmul", HN_PRODUCT},
        {"conv", HN_CONV},
        {"attention", HN_ATTENTION},
        {"softmax", HN_NORM},
        {"log_softmax", HN_NORM},
        {"rms_norm", HN_NORM},
        {"layer_norm", HN_NORM},
        {"group_norm", HN_NORM},
        {"fused_norm", HN_NORM},
        {"fused_projection", HN_PROJECTION},
        {"rope", HN_ROPE},
        {"scatter", HN_ROPE},
        {"fused_rope", HN_ROPE},
    };
    for (size_t at = 0; call && at < sizeof kinds / sizeof kinds[0]; at++)
        if (hn_is_call_of(call, kinds[at].op))
            return kinds[at].kind;
    return HN_OTHER;
}

static void set_call(const hone_graph *graph, size_t position, const hn_graph_call *call)
{
    graph->nodes[position]->runs = call;
    graph->nodes[position]->kind = kind_of(call);
    for (int operand = 0; call && operand < call->problem.op->operand_count; operand++) {
        if (!hn_is_temporary(call, operand))
            continue;
        hn_temporary *temporary =
            &graph->temporaries[hn_temporary_index(call->tensors[operand].buffer)];
        temporary->last = position > temporary->last ? position : temporary->last;
    }
}

/* Finds an earlier node that a rule merges with the pair's second, and the place for the result. */
static bool find_merger(const rule *rules, hn_pair *pair, hn_draft *draft, size_t *place)
{
    hn_graph_node *const *nodes = pair->graph->nodes;
    pair->second = nodes[pair->second_at]->runs;
    for (const rule *tried = rules; tried->apply; tried++) {
        if (!(nodes[pair->second_at]->kind & tried->second_kinds))
            continue;
        for (pair->first_at = pair->second_at;
             pair->first_at-- > 0 && pair->first_at + REACH >= pair->second_at;) {
            pair->first = nodes[pair->first_at]->runs;
            if (!(nodes[pair->first_at]->kind & tried->first_kinds) || !tried->apply(pair, draft))
                continue;
            *place = hn_can_move(pair, pair->first) ? pair->second_at : pair->first_at;
            if (*place == pair->second_at || hn_can_move(pair, pair->second))
                return true;
        }
    }
    return false;
}

static hone_status adopt_draft(const hone_graph *graph, size_t position, const hn_draft *draft)
{
    hn_graph_node *node = graph->nodes[position];
    if (!node->fused && !(node->fused = malloc(sizeof *node->fused)))
        return hn_out_of_memory();
    *node->fused = draft->result;
    set_call(graph, position, node->fused);
    return HONE_OK;
}

static hone_status fuse_node(const hone_graph *graph, const rule *rules, size_t position,
                             hn_draft *draft)
{
    hn_pair pair = {.graph = graph, .second_at = position};
    for (size_t place; find_merger(rules, &pair, draft, &place); pair.second_at = place) {
        const size_t other = pair.first_at + pair.second_at - place;
        HN_TRY(adopt_draft(graph, place, draft));
        set_call(graph, other, NULL);
        graph->nodes[other]->merged_into = place;
    }
    return HONE_OK;
}

static void note_first_uses(const hone_graph *graph, size_t position)
{
    const hn_graph_call *call = graph->nodes[position]->runs;
    for (int operand = 0; call && operand < call->problem.op->operand_count; operand++) {
        if (!hn_is_temporary(call, operand))
            continue;
        hn_temporary *temporary =
            &graph->temporaries[hn_temporary_index(call->tensors[operand].buffer)];
        temporary->first = temporary->first ? temporary->first : position + 1;
    }
}

/* All of the value's users are drafted once before any is changed. */
static hone_status narrow_output(const hone_graph *graph, size_t position, hn_draft *draft)
{
    note_first_uses(graph, position);
    const hone_dtype type = hn_narrower_type(graph, position);
    if (!type)
        return HONE_OK;
    const hn_graph_call *maker = graph->nodes[position]->runs;
    cl_mem value = maker->tensors[hn_output_of(maker)].buffer;
    for (int adopts = 0; adopts < 2; adopts++) {
        for (size_t at = position; at <= graph->temporaries[hn_temporary_index(value)].last; at++) {
            const hn_graph_call *call = graph->nodes[at]->runs;
            /* It is a product's first operand. */
            if (!call || (at > position &&
                          (!hn_is_call_of(call, "matmul") || call->tensors[0].buffer != value)))
                continue;
            if (!hn_draft_narrowed(draft, call, value, type))
                return HONE_OK;
            if (adopts)
                HN_TRY(adopt_draft(graph, at, draft));
        }
    }
    return HONE_OK;
}

hone_status hn_fuse_graph(hone_graph *graph)
{
    free(graph->temporaries);
    graph->temporaries = calloc(graph->temporary_count + 1, sizeof *graph->temporaries);
    if (!graph->temporaries)
        return hn_out_of_memory();
    for (size_t at = 0; at < graph->node_count; at++) {
        hn_graph_node *node = graph->nodes[at];
        node->merged_into = at;
        set_call(graph, at,
                 hn_problem_has_no_output(&node->recorded.problem) ? NULL : &node->recorded);
    }
    hn_draft draft = {.registry = graph->runtime->registry};
    for (size_t pass = 0; pass < sizeof passes / sizeof passes[0] && !graph->is_unfused; pass++)
        for (size_t at = 0; at < graph->node_count; at++)
            HN_TRY(fuse_node(graph, passes[pass], at, &draft));
    for (size_t at = 0; at < graph->node_count && !graph->is_unfused; at++)
        HN_TRY(narrow_output(graph, at, &draft));
    return HONE_OK;
}
