/* Graphs: record a model's calls once, and replay them at the cost of their launches.
 *
 *     cl_command_queue recorder = hone_graph_record(graph);
 *     hone_tensor t = hone_dense(hone_graph_temporary(graph), HONE_F32, 2, shape);
 *     hone_matmul(runtime, &a, &b, &t, recorder, 0, NULL, NULL);
 *     hone_add(runtime, &t, &bias, &y, recorder, 0, NULL, NULL);
 *     hone_graph_plan(graph, NULL);                        // fuses the two calls
 *     hone_graph_enqueue(graph, queue, 0, NULL, NULL);     // one launch
 *
 * Any thread may use a graph, but none should replay it while another is recording it. Errors name
 * a call by its place in the recording, from 0. docs/graphs.md has the rules of fusion, and of
 * chains, which run a row of small launches as one.
 */
#ifndef HONE_GRAPH_H
#define HONE_GRAPH_H

#include "hone.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct hone_graph hone_graph;

/* Destroy a graph before its runtime. Replays that are already enqueued still complete, and NULL is
 * ignored. */
HONE_API hone_status hone_graph_create(hone_runtime *runtime, hone_graph **graph);
HONE_API void hone_graph_destroy(hone_graph *graph);

/* ---- Recording ---- */

/* Starts a recording, in place of the last. Give the result to hone_run or a typed call as its
 * queue, with no events. The call is then checked and recorded, and its buffers are retained. The
 * result is no real queue: never give it to OpenCL. */
HONE_API cl_command_queue hone_graph_record(hone_graph *graph);

/* A buffer for values that only this recording's calls use. It is as large as their views need,
 * and keeps nothing between replays. It is no real buffer: never give it to OpenCL. */
HONE_API cl_mem hone_graph_temporary(hone_graph *graph);

/* ---- Planning and replaying ---- */

typedef struct hone_graph_options {
    size_t size;
    hone_mode mode;                  /* 0: the runtime's */
    hone_effort effort;              /* 0: the runtime's */
    double budget_seconds;           /* for tuning all the keys; 0: each gets the usual budget */
    hone_progress_function progress; /* its `fraction` is of the whole graph */
    void *progress_user;
    uint64_t flags; /* of HONE_GRAPH_* */
} hone_graph_options;

#define HONE_GRAPH_OPTIONS_INIT HONE_SIZED_(hone_graph_options)
#define HONE_GRAPH_UNFUSED 1U /* run each call as it was recorded */

/* Fuses the recorded calls, and looks up, tunes and builds their kernels as the mode says. It reads
 * and writes none of their buffers. `options` may be NULL. */
HONE_API hone_status hone_graph_plan(hone_graph *graph, const hone_graph_options *options);

/* Replays the latest recording, with events as in hone_run. It never builds, tunes or waits. A
 * graph's replays run one after another, on whatever queues.
 *
 * A later recording than the planned one may differ in buffers, offsets, shapes and attributes.
 * Where the planned kernels cannot run it, nothing is enqueued and the status is
 * HONE_ERROR_REPLAN: call hone_graph_plan, and try again. */
HONE_API hone_status hone_graph_enqueue(hone_graph *graph, cl_command_queue queue,
                                        cl_uint wait_count, const cl_event *wait_list,
                                        cl_event *event);

/* ---- Looking inside ---- */

/* Owned by the graph, and as of its latest plan or replay. */
typedef struct hone_graph_info {
    size_t size;
    uint64_t calls;
    uint64_t launches;     /* a library's call counts as one, and so does a chain */
    uint64_t memory_bytes; /* held for temporaries and scratch */
} hone_graph_info;

HONE_API const hone_graph_info *hone_graph_get_info(const hone_graph *graph);

/* Finishes the queue, and then replays once and waits, to time each launch for hone_graph_print. */
HONE_API hone_status hone_graph_profile(hone_graph *graph, cl_command_queue queue);

typedef enum hone_graph_format {
    HONE_GRAPH_TEXT = 0,
    HONE_GRAPH_TRACE = 1 /* Chrome's trace events, which Perfetto opens; needs a profile */
} hone_graph_format;

/* Says which calls each launch serves, and what it took if the graph was profiled since it last
 * changed. `write` gets the text in pieces, and must not use the graph. */
HONE_API hone_status hone_graph_print(hone_graph *graph, hone_graph_format format,
                                      void (*write)(void *user, const char *text), void *user);

#ifdef __cplusplus
}
#endif

#endif
