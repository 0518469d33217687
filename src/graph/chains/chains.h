/* Rows of small launches become chains (device/chain/chain.h), where their calls have earned it.
 *
 *     rows.c   finds the rows
 *     plan.c   decides which nodes may be chained, and with which candidates
 *     bind.c   gives each row its chains
 */
#ifndef HN_GRAPH_CHAINS_H
#define HN_GRAPH_CHAINS_H

#include "../graph.h"

/* Finds the next row of nodes that may be chained, from `*end` on, and counts its launches. */
size_t hn_next_row(const hone_graph *graph, size_t *start, size_t *end);
hone_status hn_bind_chains(hone_graph *graph, const hn_linked *linked);

#endif
