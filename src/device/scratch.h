/* Scratch buffers, kept between calls up to a cap, and safe to share among queues. */
#ifndef HN_SCRATCH_H
#define HN_SCRATCH_H

#include "device.h"

typedef struct hn_scratch_pool hn_scratch_pool;

typedef struct hn_scratch {
    cl_mem buffer;
    int64_t bytes;
    cl_mem counters; /* zeroed once, since every kernel that uses them leaves them so */
    /* An event is slow to make. So a run of calls on one in-order queue goes without, and keeps the
     * buffer to itself. */
    bool needs_event;
    /* If that was in order. Retained, so that a new queue cannot take its address. */
    cl_command_queue last_queue;
} hn_scratch;

hone_status hn_scratch_pool_create(const hn_device *device, int64_t cap_bytes,
                                   hn_scratch_pool **pool);
void hn_scratch_pool_destroy(hn_scratch_pool *pool);

/* A buffer that work enqueued next on `in_order` may use. That is NULL for an out-of-order queue,
 * which gets only buffers whose work has ended. It never waits. */
hone_status hn_scratch_take(hn_scratch_pool *pool, int64_t bytes, cl_command_queue in_order,
                            hn_scratch *scratch);
/* `in_order` and `last_use` are both NULL if it was not used. The pool retains what it keeps. */
void hn_scratch_return(hn_scratch_pool *pool, hn_scratch scratch, cl_command_queue in_order,
                       cl_event last_use);
/* For a buffer that work with no event may still be using. */
void hn_scratch_discard(hn_scratch_pool *pool, hn_scratch scratch);

/* HN_MAX_COUNTERS zeros; NULL on a device that has no use for them. */
hone_status hn_create_counters(const hn_device *device, cl_mem *counters);

int64_t hn_scratch_held_bytes(const hn_scratch_pool *pool);
int64_t hn_scratch_peak_bytes(const hn_scratch_pool *pool);

#endif
