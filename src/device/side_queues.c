#include "side_queues.h"

#include "base/error.h"
#include "os/thread.h"
#include "query.h"

#include <stdlib.h>

struct hn_side_queues {
    cl_context context;
    cl_device_id device;
    hn_mutex lock;
    hn_side_queue *first;
};

hone_status hn_side_queues_create(cl_context context, cl_device_id device, hn_side_queues **queues)
{
    *queues = malloc(sizeof **queues);
    if (!*queues)
        return hn_out_of_memory();
    **queues = (hn_side_queues){.context = context, .device = device};
    hn_mutex_init(&(*queues)->lock);
    return HONE_OK;
}

void hn_side_queues_destroy(hn_side_queues *queues)
{
    if (!queues)
        return;
    for (hn_side_queue *side = queues->first, *next; side; side = next) {
        next = side->next;
        if (side->last)
            clReleaseEvent(side->last);
        clReleaseCommandQueue(side->queue);
        free(side);
    }
    hn_mutex_destroy(&queues->lock);
    free(queues);
}

static bool is_idle(const hn_side_queue *side)
{
    cl_int state = side->last ? CL_QUEUED : CL_COMPLETE;
    if (side->last)
        clGetEventInfo(side->last, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL);
    return state <= CL_COMPLETE;
}

static hn_side_queue *take_idle(hn_side_queues *queues)
{
    hn_mutex_lock(&queues->lock);
    hn_side_queue **link = &queues->first;
    while (*link && !is_idle(*link))
        link = &(*link)->next;
    hn_side_queue *side = *link;
    if (side)
        *link = side->next;
    hn_mutex_unlock(&queues->lock);
    return side;
}

hone_status hn_side_queue_take(hn_side_queues *queues, hn_side_queue **side)
{
    *side = take_idle(queues);
    if (*side) {
        if ((*side)->last)
            clReleaseEvent((*side)->last);
        (*side)->last = NULL;
        return HONE_OK;
    }
    *side = calloc(1, sizeof **side);
    if (!*side)
        return hn_out_of_memory();
    cl_int code;
    (*side)->queue = clCreateCommandQueue(queues->context, queues->device, 0, &code);
    if (code != CL_SUCCESS)
        free(*side);
    return hn_cl(code, "clCreateCommandQueue");
}

void hn_side_queue_return(hn_side_queues *queues, hn_side_queue *side)
{
    hn_mutex_lock(&queues->lock);
    side->next = queues->first;
    queues->first = side;
    hn_mutex_unlock(&queues->lock);
}
