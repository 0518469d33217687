/* Private in-order queues, on which libraries run for callers whose own queues are out of order,
 * and chains upload their tables.
 * Each holds one call at a time, so that a call that waits blocks no other. Thread-safe. */
#ifndef HN_SIDE_QUEUES_H
#define HN_SIDE_QUEUES_H

#include <hone/hone.h>

typedef struct hn_side_queues hn_side_queues;

typedef struct hn_side_queue {
    struct hn_side_queue *next;
    cl_command_queue queue;
    cl_event last; /* of its latest call; may be NULL */
} hn_side_queue;

hone_status hn_side_queues_create(cl_context context, cl_device_id device, hn_side_queues **queues);
void hn_side_queues_destroy(hn_side_queues *queues);

hone_status hn_side_queue_take(hn_side_queues *queues, hn_side_queue **side);
/* Set its `last` first, if it was given work. */
void hn_side_queue_return(hn_side_queues *queues, hn_side_queue *side);

#endif
