/* A graph's launches, as text or as a trace. */
#include "graph.h"

#include "base/error.h"

#include <cjson/cJSON.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { CALLS_BYTES = 1024, LINE_BYTES = 4096 };

typedef struct printer {
    const hone_graph *graph;
    void (*write)(void *user, const char *text);
    void *user;
    cJSON *events; /* of a trace */
    cl_ulong origin_ns;
} printer;

static void HONE_PRINTF(2, 3) print(const printer *self, const char *format, ...)
{
    char line[LINE_BYTES];
    va_list values;
    va_start(values, format);
    (void)vsnprintf(line, sizeof line, format, values);
    va_end(values);
    self->write(self->user, line);
}

/* Such as "3 matmul + 4 add". */
static void list_calls(const hone_graph *graph, size_t position, char text[CALLS_BYTES])
{
    text[0] = '\0';
    for (size_t at = 0; at < graph->node_count; at++) {
        size_t host = at, length = strlen(text);
        while (graph->nodes[host]->merged_into != host)
            host = graph->nodes[host]->merged_into;
        if (host == position)
            (void)snprintf(text + length, CALLS_BYTES - length, "%s%zu %s", length ? " + " : "", at,
                           graph->nodes[at]->recorded.problem.op->def.name);
    }
}

static void print_node(const printer *self, const hn_graph_node *node, const char *calls)
{
    const hone_plan_info *info = &node->plan->info;
    print(self, "%s\n  %s\n  %s %s (%s)\n", calls, info->key, info->variant, info->knobs,
          hone_origin_name(info->origin));
    for (size_t at = 0; at < node->launches.count; at++) {
        const hn_launch *launch = &node->launches.items[at];
        cl_ulong tenths = (launch->end_ns - launch->start_ns + 50) / 100;
        print(self, "  %s", launch->name);
        if (self->graph->is_profiled)
            print(self, ": %" PRIu64 ".%d us", (uint64_t)tenths / 10, (int)(tenths % 10));
        if (launch->chain && self->graph->is_chained)
            print(self, ", in chain %zu", launch->chain);
        print(self, "\n");
    }
}

static bool trace_node(printer *self, const hn_graph_node *node, const char *calls)
{
    const hone_plan_info *info = &node->plan->info;
    for (size_t at = 0; at < node->launches.count; at++) {
        const hn_launch *launch = &node->launches.items[at];
        self->origin_ns = self->origin_ns ? self->origin_ns : launch->start_ns;
        cJSON *event = cJSON_CreateObject();
        cJSON_AddItemToArray(self->events, event);
        cJSON *args = cJSON_AddObjectToObject(event, "args");
        if (!cJSON_AddStringToObject(event, "name", launch->name) ||
            !cJSON_AddStringToObject(event, "ph", "X") ||
            !cJSON_AddNumberToObject(event, "pid", 1) ||
            !cJSON_AddNumberToObject(event, "tid", 1) ||
            !cJSON_AddNumberToObject(event, "ts",
                                     (double)(launch->start_ns - self->origin_ns) / 1e3) ||
            !cJSON_AddNumberToObject(event, "dur",
                                     (double)(launch->end_ns - launch->start_ns) / 1e3) ||
            !cJSON_AddStringToObject(args, "calls", calls) ||
            !cJSON_AddStringToObject(args, "key", info->key) ||
            !cJSON_AddStringToObject(args, "variant", info->variant) ||
            !cJSON_AddStringToObject(args, "knobs", info->knobs))
            return false;
    }
    return true;
}

/* False if out of memory. */
static bool visit_nodes(printer *self)
{
    for (size_t at = 0; at < self->graph->node_count; at++) {
        const hn_graph_node *node = self->graph->nodes[at];
        char calls[CALLS_BYTES];
        if (!node->runs)
            continue;
        list_calls(self->graph, at, calls);
        if (!self->events)
            print_node(self, node, calls);
        else if (!trace_node(self, node, calls))
            return false;
    }
    return true;
}

static hone_status print_trace(printer *self)
{
    if (!self->graph->is_profiled)
        return hn_fail(HONE_ERROR_ARGUMENT,
                       "hone_graph_print: a trace needs times; call hone_graph_profile first");
    cJSON *trace = cJSON_CreateObject();
    self->events = cJSON_AddArrayToObject(trace, "traceEvents");
    char *text = self->events && visit_nodes(self) ? cJSON_PrintUnformatted(trace) : NULL;
    cJSON_Delete(trace);
    if (!text)
        return hn_out_of_memory();
    self->write(self->user, text);
    cJSON_free(text);
    return HONE_OK;
}

hone_status hone_graph_print(hone_graph *graph, hone_graph_format format,
                             void (*write)(void *user, const char *text), void *user)
{
    if (!graph || !write)
        return hn_fail(HONE_ERROR_ARGUMENT, "hone_graph_print: the graph or write is NULL");
    if ((unsigned)format > HONE_GRAPH_TRACE)
        return hn_fail(HONE_ERROR_ARGUMENT,
                       "hone_graph_print: format is %d; it must be a hone_graph_format",
                       (int)format);
    printer self = {.graph = graph, .write = write, .user = user};
    hn_mutex_lock(&graph->lock);
    hone_status status = hn_refresh_graph(graph);
    if (status == HONE_OK && format == HONE_GRAPH_TRACE) {
        status = print_trace(&self);
    } else if (status == HONE_OK) {
        visit_nodes(&self);
        print(&self, "%" PRIu64 " calls in %" PRIu64 " launches, with %" PRIu64 " bytes\n",
              graph->info.calls, graph->info.launches, graph->info.memory_bytes);
    }
    hn_mutex_unlock(&graph->lock);
    return status;
}
