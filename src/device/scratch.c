#include "scratch.h"
#include "os/thread.h"

#include "base/error.h"
#include "problem/builtin.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { MAX_KEPT = 16, SMALLEST_BYTES = 4096 };

typedef struct kept_buffer {
    hn_scratch scratch;
    cl_event last_use;
} kept_buffer;

struct hn_scratch_pool {
    const hn_device *device;
    int64_t cap_bytes;
    hn_mutex lock;
    atomic_int_least64_t held_bytes; /* kept, or taken and not yet returned */
    atomic_int_least64_t peak_bytes;
    cl_command_queue last_taker; /* only compared */
    int count;
    kept_buffer kept[MAX_KEPT]; /* the longest unused first */
};

hone_status hn_scratch_pool_create(const hn_device *device, int64_t cap_bytes,
                                   hn_scratch_pool **pool)
{
    *pool = calloc(1, sizeof **pool);
    if (!*pool)
        return hn_out_of_memory();
    (*pool)->device = device;
    (*pool)->cap_bytes = cap_bytes;
    hn_mutex_init(&(*pool)->lock);
    return HONE_OK;
}

static hn_scratch remove_kept(hn_scratch_pool *pool, int position)
{
    kept_buffer removed = pool->kept[position];
    pool->count--;
    for (int at = position; at < pool->count; at++)
        pool->kept[at] = pool->kept[at + 1];
    if (removed.last_use)
        clReleaseEvent(removed.last_use);
    return removed.scratch;
}

/* OpenCL frees a released buffer only once the work that uses it has ended. */
void hn_scratch_discard(hn_scratch_pool *pool, hn_scratch scratch)
{
    pool->held_bytes -= scratch.bytes;
    clReleaseMemObject(scratch.buffer);
    if (scratch.counters)
        clReleaseMemObject(scratch.counters);
    if (scratch.last_queue)
        clReleaseCommandQueue(scratch.last_queue);
}

void hn_scratch_pool_destroy(hn_scratch_pool *pool)
{
    if (!pool)
        return;
    while (pool->count > 0)
        hn_scratch_discard(pool, remove_kept(pool, 0));
    hn_mutex_destroy(&pool->lock);
    free(pool);
}

static bool is_free(const kept_buffer *kept, cl_command_queue in_order)
{
    if (in_order && kept->scratch.last_queue == in_order)
        return true;
    if (!kept->last_use)
        return !kept->scratch.last_queue;
    cl_int state;
    return clGetEventInfo(kept->last_use, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state,
                          NULL) == CL_SUCCESS &&
           state == CL_COMPLETE;
}

static bool take_kept(hn_scratch_pool *pool, int64_t bytes, cl_command_queue in_order,
                      hn_scratch *scratch)
{
    for (int at = pool->count - 1; at >= 0; at--) {
        if (pool->kept[at].scratch.bytes >= bytes && is_free(&pool->kept[at], in_order)) {
            *scratch = remove_kept(pool, at);
            return true;
        }
    }
    /* The larger buffer that is about to be made replaces the free ones. */
    for (int at = pool->count - 1; at >= 0; at--)
        if (is_free(&pool->kept[at], in_order))
            hn_scratch_discard(pool, remove_kept(pool, at));
    return false;
}

hone_status hn_create_counters(const hn_device *device, cl_mem *counters)
{
    static cl_uint zeros[HN_MAX_COUNTERS];
    cl_int code = CL_SUCCESS;
    *counters = NULL;
    if (device->info.ordered_groups)
        *counters = clCreateBuffer(device->context, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR,
                                   sizeof zeros, zeros, &code);
    return hn_cl(code, "clCreateBuffer");
}

hone_status hn_scratch_take(hn_scratch_pool *pool, int64_t bytes, cl_command_queue in_order,
                            hn_scratch *scratch)
{
    hn_mutex_lock(&pool->lock);
    bool found = take_kept(pool, bytes, in_order, scratch);
    scratch->needs_event = !in_order || pool->last_taker != in_order;
    pool->last_taker = in_order;
    hn_mutex_unlock(&pool->lock);
    if (found)
        return HONE_OK;

    /* Rounded, so that a growing problem does not allocate on every call. */
    int64_t rounded = bytes < SMALLEST_BYTES ? SMALLEST_BYTES : hone_round_extent(bytes, 4);
    scratch->bytes = rounded <= pool->device->info.max_buffer_bytes ? rounded : bytes;
    scratch->last_queue = NULL;
    cl_int code;
    scratch->buffer = clCreateBuffer(pool->device->context, CL_MEM_READ_WRITE,
                                     (size_t)scratch->bytes, NULL, &code);
    HN_TRY(hn_cl(code, "clCreateBuffer"));
    hone_status status = hn_create_counters(pool->device, &scratch->counters);
    if (status != HONE_OK) {
        clReleaseMemObject(scratch->buffer);
        return status;
    }

    hn_mutex_lock(&pool->lock);
    pool->held_bytes += scratch->bytes;
    if (pool->held_bytes > pool->peak_bytes)
        pool->peak_bytes = pool->held_bytes;
    hn_mutex_unlock(&pool->lock);
    return HONE_OK;
}

void hn_scratch_return(hn_scratch_pool *pool, hn_scratch scratch, cl_command_queue in_order,
                       cl_event last_use)
{
    if (scratch.bytes > pool->cap_bytes) {
        hn_scratch_discard(pool, scratch);
        return;
    }
    if (in_order && in_order != scratch.last_queue)
        clRetainCommandQueue(in_order);
    if (scratch.last_queue && in_order != scratch.last_queue)
        clReleaseCommandQueue(scratch.last_queue);
    scratch.last_queue = in_order;
    if (last_use)
        clRetainEvent(last_use);
    hn_mutex_lock(&pool->lock);
    while (pool->count == MAX_KEPT || (pool->count > 0 && pool->held_bytes > pool->cap_bytes))
        hn_scratch_discard(pool, remove_kept(pool, 0));
    pool->kept[pool->count++] = (kept_buffer){scratch, last_use};
    hn_mutex_unlock(&pool->lock);
}

int64_t hn_scratch_held_bytes(const hn_scratch_pool *pool)
{
    return pool->held_bytes;
}

int64_t hn_scratch_peak_bytes(const hn_scratch_pool *pool)
{
    return pool->peak_bytes;
}
