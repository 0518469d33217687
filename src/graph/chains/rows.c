#include "chains.h"

/* A shorter one loses more at its start than it gains. */
enum { SHORTEST_CHAIN = 8 };

size_t hn_next_row(const hone_graph *graph, size_t *start, size_t *end)
{
    size_t count = 0;
    for (*start = *end; *end < graph->node_count; ++*end) {
        const hn_graph_node *node = graph->nodes[*end];
        if (node->launches.count == 0 || node->may_be_chained) {
            count += node->launches.count;
        } else if (count >= SHORTEST_CHAIN) {
            break;
        } else {
            *start = *end + 1;
            count = 0;
        }
    }
    return count >= SHORTEST_CHAIN ? count : 0;
}
