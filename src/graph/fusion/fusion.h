/* Fusion merges two calls into one, again and again. The merged call is an ordinary one, so its
 * operator's own check says whether it is valid.
 *
 *     fuse.c          the passes, which offer pairs of calls to the rules
 *     order.c         whether a call may move, and whether a value is needed elsewhere
 *     draft.c         putting a merged call together
 *     maps.c          rules: a map with a map, a product or a norm
 *     projections.c   rules: products of few rows with each other, and with a norm
 *     ropes.c         rules: ropes and scatters
 *     narrow.c        afterwards, gives a temporary the type that products would round it to
 */
#ifndef HN_GRAPH_FUSION_H
#define HN_GRAPH_FUSION_H

#include "../graph.h"

/* An operand, or another view of its memory. Its type is 0 if there is none. */
typedef struct hn_view {
    hone_tensor tensor;
    hn_storage storage;
} hn_view;

hn_view hn_view_of(const hn_graph_call *call, int operand);
/* False if either is absent. */
bool hn_views_match(const hn_view *one, const hn_view *other);
bool hn_is_call_of(const hn_graph_call *call, const char *op);
/* The position of its first output. */
int hn_output_of(const hn_graph_call *call);

typedef struct hn_draft {
    const hn_registry *registry;
    hn_view views[HONE_MAX_OPERANDS];
    hone_attr attrs[HONE_MAX_ATTRS];
    size_t attr_count;
    hn_graph_call result;
} hn_draft;

void hn_start_draft(hn_draft *draft);
void hn_draft_attr(hn_draft *draft, hone_attr attr);
/* Those that the call gave, but for its expression. */
void hn_draft_attrs_of(hn_draft *draft, const hn_graph_call *call);
/* Fills `result`. False if that is no valid call. */
bool hn_finish_draft(hn_draft *draft, const char *op);

/* Two nodes that run, in their order. */
typedef struct hn_pair {
    const hone_graph *graph;
    size_t first_at, second_at;
    const hn_graph_call *first, *second;
} hn_pair;

/* Whether one of the two may take the other's place, past the nodes between. */
bool hn_can_move(const hn_pair *pair, const hn_graph_call *mover);
/* Whether the first's output is a temporary that nothing reads but these inputs of the second,
 * which have a bit each. */
bool hn_feeds_only(const hn_pair *pair, int output, uint32_t inputs);

/* A rule drafts a call that does what the two would do if they were neighbours, or returns false.
 */
typedef bool hn_rule(const hn_pair *pair, hn_draft *draft);
hn_rule hn_map_then_map, hn_product_then_map, hn_norm_then_map, hn_map_then_norm;
hn_rule hn_gate_then_product, hn_products_side_by_side, hn_norm_then_product;
hn_rule hn_rope_then_scatter, hn_ropes_side_by_side;

/* The 16-bit type that a node's output may have in place of f32, or 0. */
hone_dtype hn_narrower_type(const hone_graph *graph, size_t position);
/* The call with that type in its views of a temporary. False if it is then invalid. */
bool hn_draft_narrowed(hn_draft *draft, const hn_graph_call *call, cl_mem temporary,
                       hone_dtype type);

#endif
