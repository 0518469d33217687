/* Enqueues a graph's launches, after its last replay. */
#include "graph.h"

#include "base/error.h"

#include <stdlib.h>

static hone_status enqueue_launch(const hone_graph *graph, const hn_graph_node *node,
                                  const hn_launch *launch, const hn_submission *submission)
{
    if (hn_is_bound(launch))
        return hn_enqueue_launch(launch, submission->queue, submission->wait_count,
                                 submission->wait_list, submission->last);
    const hn_device *device = graph->runtime->device;
    const hone_problem *problem = &node->runs->problem;
    hone_recipe recipe;
    int64_t scratch_bytes;
    HN_TRY(hn_prepare(device, &node->plan->executable, problem, &recipe, &scratch_bytes));
    return hn_execute(device, &node->plan->executable, problem, &recipe, node->slots, submission);
}

/* Gives an event for what was enqueued, even after a failure. `events` may be NULL, or receives
 * each launch's, and then none is chained. */
static hone_status enqueue_launches(const hone_graph *graph, hn_submission next, cl_event *events,
                                    cl_event *latest)
{
    hone_status status = HONE_OK;
    uint64_t done = 0;
    size_t chains = 0;
    for (size_t at = 0; at < graph->node_count && status == HONE_OK; at++) {
        const hn_graph_node *node = graph->nodes[at];
        for (size_t count = 0; count < node->launches.count; count++) {
            const hn_launch *launch = &node->launches.items[count];
            if (launch->chain && graph->is_chained && !events) {
                if (launch->chain == chains)
                    continue;
                launch = &graph->chains.items[chains++];
            }
            cl_event event = NULL;
            bool wants_event = next.out_of_order || events || done + 1 == graph->info.launches;
            next.last = wants_event ? &event : NULL;
            status = enqueue_launch(graph, node, launch, &next);
            if (status != HONE_OK) {
                hn_blame_call(status, at);
                break;
            }
            if (events && clRetainEvent(event) == CL_SUCCESS)
                events[done] = event;
            hn_hand_over(*latest, NULL);
            *latest = event;
            done++;
            next.wait_count = next.out_of_order;
            next.wait_list = next.out_of_order ? latest : NULL;
        }
    }
    if (*latest)
        return status;
    cl_int code = clEnqueueMarkerWithWaitList(next.queue, next.wait_count, next.wait_list, latest);
    return status == HONE_OK ? hn_cl(code, "clEnqueueMarkerWithWaitList") : status;
}

/* Replays share the temporaries. One that has ended, even badly, holds up no other. */
static bool must_wait(const hone_graph *graph, const hn_submission *submission)
{
    cl_int state = CL_QUEUED;
    if (!graph->last_replay ||
        (graph->last_queue == submission->queue && !submission->out_of_order))
        return false;
    clGetEventInfo(graph->last_replay, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state,
                   NULL);
    return state > CL_COMPLETE;
}

static hone_status replay(hone_graph *graph, hn_submission submission, cl_event *events)
{
    cl_event *longer = NULL;
    if (must_wait(graph, &submission)) {
        HN_TRY(hn_cl(clFlush(graph->last_queue), "clFlush"));
        longer = calloc((size_t)submission.wait_count + 1, sizeof(cl_event));
        if (!longer)
            return hn_out_of_memory();
        for (cl_uint at = 0; at < submission.wait_count; at++)
            longer[at] = submission.wait_list[at];
        longer[submission.wait_count++] = graph->last_replay;
        submission.wait_list = longer;
    }
    cl_event done = NULL;
    hone_status status = enqueue_launches(graph, submission, events, &done);
    free(longer);
    if (!done)
        return status;

    clRetainCommandQueue(submission.queue);
    if (graph->last_replay) {
        clReleaseEvent(graph->last_replay);
        clReleaseCommandQueue(graph->last_queue);
    }
    graph->last_replay = done;
    graph->last_queue = submission.queue;
    if (status == HONE_OK && submission.last) {
        clRetainEvent(done);
        *submission.last = done;
    }
    return status;
}

hone_status hone_graph_enqueue(hone_graph *graph, cl_command_queue queue, cl_uint wait_count,
                               const cl_event *wait_list, cl_event *event)
{
    hn_submission submission = {.queue = queue,
                                .wait_count = wait_count,
                                .wait_list = wait_count ? wait_list : NULL,
                                .last = event};
    if (!graph)
        return hn_fail(HONE_ERROR_ARGUMENT, "the graph is NULL");
    HN_TRY(hn_check_submission(graph->runtime, "hone_graph_enqueue", &submission));
    hn_mutex_lock(&graph->lock);
    hone_status status = hn_refresh_graph(graph);
    if (status == HONE_OK)
        status = replay(graph, submission, NULL);
    hn_mutex_unlock(&graph->lock);
    return status;
}

/* ---- Profiling ---- */

static hone_status read_clock(cl_event event, cl_profiling_info which, cl_ulong *time)
{
    return hn_cl(clGetEventProfilingInfo(event, which, sizeof *time, time, NULL),
                 "clGetEventProfilingInfo");
}

/* A library's event is a marker after its work, which began when the launch before it ended. */
static hone_status read_times(const hone_graph *graph, const cl_event *events)
{
    cl_ulong end = 0;
    for (size_t at = 0; at < graph->node_count; at++) {
        const hn_launches *launches = &graph->nodes[at]->launches;
        for (size_t count = 0; count < launches->count; count++, events++) {
            hn_launch *launch = &launches->items[count];
            launch->start_ns = end;
            if (hn_is_bound(launch) || !end)
                HN_TRY(read_clock(*events,
                                  hn_is_bound(launch) ? CL_PROFILING_COMMAND_START
                                                      : CL_PROFILING_COMMAND_QUEUED,
                                  &launch->start_ns));
            HN_TRY(read_clock(*events, CL_PROFILING_COMMAND_END, &end));
            launch->end_ns = end > launch->start_ns ? end : launch->start_ns;
        }
    }
    return HONE_OK;
}

static hone_status profile(hone_graph *graph, cl_command_queue queue)
{
    HN_TRY(hn_refresh_graph(graph));
    size_t count = 0;
    for (size_t at = 0; at < graph->node_count; at++)
        count += graph->nodes[at]->launches.count;
    cl_event *events = calloc(count + 1, sizeof(cl_event));
    if (!events)
        return hn_out_of_memory();
    hone_status status = replay(graph, (hn_submission){.queue = queue}, events);
    if (status == HONE_OK)
        status = hn_cl(clFinish(queue), "clFinish");
    if (status == HONE_OK)
        status = read_times(graph, events);
    graph->is_profiled = status == HONE_OK;
    for (size_t at = 0; at < count; at++)
        hn_hand_over(events[at], NULL);
    free(events);
    return status;
}

hone_status hone_graph_profile(hone_graph *graph, cl_command_queue queue)
{
    if (!graph)
        return hn_fail(HONE_ERROR_ARGUMENT, "the graph is NULL");
    HN_TRY(hn_check_submission(graph->runtime, "hone_graph_profile",
                               &(hn_submission){.queue = queue}));
    HN_TRY(hn_cl(clFinish(queue), "clFinish"));

    const hn_device *device = graph->runtime->device;
    cl_int code;
    cl_command_queue timed =
        clCreateCommandQueue(device->context, device->id, CL_QUEUE_PROFILING_ENABLE, &code);
    HN_TRY(hn_cl(code, "clCreateCommandQueue"));
    hn_mutex_lock(&graph->lock);
    hone_status status = profile(graph, timed);
    hn_mutex_unlock(&graph->lock);
    clReleaseCommandQueue(timed);
    return status;
}
