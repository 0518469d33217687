/* A graph is a node for each recorded call, and these passes over the nodes:
 *
 *     record.c       checks and keeps the calls
 *     plan.c         runs the next six
 *     fusion/        merges calls, two at a time
 *     tune.c         shares a budget among the keys of what is left
 *     node_plans.c   chooses and builds the kernels
 *     layout.c       gives the temporaries buffers, by their lifetimes
 *     bind.c         flattens each node to launches whose arguments are set
 *     chains/        joins rows of small launches into one
 *     replay.c       enqueues the launches, or times them for print.c
 *
 * A new recording goes through all the passes but tuning and planning, so it cannot differ from a
 * fresh graph in anything but its kernels and its chains. */
#ifndef HN_GRAPH_H
#define HN_GRAPH_H

#include <hone/graph.h>

#include "calls.h"
#include "runtime/call.h"
#include "runtime/plan.h"

/* As far as fusion cares. A softmax is a norm, and a scatter is a rope. */
typedef enum hn_call_kind {
    HN_OTHER = 0,
    HN_MAP = 1,
    HN_PRODUCT = 2,
    HN_NORM = 4,
    HN_PROJECTION = 8,
    HN_ROPE = 16,
    HN_CONV = 32,
    HN_ATTENTION = 64
} hn_call_kind;

typedef struct hn_graph_node {
    hn_graph_call recorded;
    hn_graph_call *fused;       /* room for the result of fusion, made when first needed */
    const hn_graph_call *runs;  /* one of those two; NULL if it is merged away or has no output */
    size_t merged_into;         /* another node, or itself */
    hn_call_kind kind;          /* of what it runs */
    hone_plan *own_plan;        /* NULL if it was not to run when the graph was planned */
    hone_plan *stand_in_plan;   /* may be NULL */
    hone_plan *plan;            /* the one of those two that serves */
    uint64_t likeness;          /* during planning: a hash of the problem */
    struct hn_graph_node *twin; /* and an earlier node with the same, whose plans it has */
    bool may_be_chained;
    bool has_sought; /* a stand-in, for itself and its twins */
    hn_candidate stand_in;

    uint64_t fingerprint;           /* of what is bound; 0 for nothing */
    hn_memory slots[HN_SLOT_COUNT]; /* their buffers are retained */
    hn_launches launches;
} hn_graph_node;

typedef struct hn_temporary {
    size_t first; /* once calls have merged: the first node that uses it, counted from 1 */
    size_t last;  /* the last node that uses it; during fusion, no earlier than that */
    int64_t bytes;
    size_t block; /* counted from 1; 0 for none */
} hn_temporary;

/* A buffer that temporaries use in turn. */
typedef struct hn_block {
    cl_mem buffer;
    int64_t capacity;
    int64_t bytes;    /* that this recording needs */
    size_t free_from; /* the first node that may use it again */
} hn_block;

struct hone_graph {
    hn_recorder recorder;
    hone_runtime *runtime;
    hn_mutex lock;

    hn_graph_node **nodes;
    size_t node_count;
    size_t node_room;    /* those past the count are from earlier recordings, or NULL */
    uintptr_t recording; /* a serial number, to know its temporaries from any other's */
    size_t temporary_count;
    hn_temporary *temporaries;

    hn_block *blocks;
    size_t block_count;
    hn_block scratch;
    cl_mem counters;
    hn_launches chains;

    bool is_unfused;
    bool is_chained; /* until a recording changes a launch */
    bool is_bound;   /* to the latest recording */
    bool is_profiled;
    hone_graph_info info;
    cl_command_queue last_queue; /* both are retained */
    cl_event last_replay;
};

/* These need the lock. */
hone_status hn_fuse_graph(hone_graph *graph);
/* `policy` is in tune mode. */
hone_status hn_tune_graph(const hone_graph *graph, const hn_policy *policy, double budget_seconds);
hone_status hn_plan_nodes(hone_graph *graph, hone_plan_options options);
/* One that fails leaves its node without. */
void hn_plan_stand_ins(hone_graph *graph);
hone_status hn_lay_out_graph(hone_graph *graph);
/* After fusion. HONE_ERROR_REPLAN if a node's plan cannot run it. */
hone_status hn_bind_graph(hone_graph *graph);
/* After the nodes' binding. */
hone_status hn_chain_graph(hone_graph *graph, bool may_try);
/* Fuses and binds, unless the latest recording is bound. */
hone_status hn_refresh_graph(hone_graph *graph);
void hn_forget_plans(hone_graph *graph);
void hn_unbind_node(hn_graph_node *node);

/* Makes the block's buffer at least as large as its `bytes`. */
hone_status hn_fill_block(const hn_device *device, hn_block *block);
void hn_empty_block(hn_block *block);

#endif
