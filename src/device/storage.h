/* What OpenCL says of the buffers and the queue that a caller gives. */
#ifndef HN_STORAGE_H
#define HN_STORAGE_H

#include "device.h"
#include "problem/problem.h"

/* A graph's recorder and temporaries stand in for a queue and buffers. Their handles are odd, as no
 * object's address is. */
static inline void *hn_stand_in(uintptr_t even)
{
    return (void *)(even | 1); // NOLINT(performance-no-int-to-ptr): it is never followed
}

static inline bool hn_is_stand_in(const void *handle)
{
    return (uintptr_t)handle & 1;
}

static inline cl_channel_order hn_channel_order(uint32_t channels)
{
    return channels == 4 ? CL_RGBA : channels == 2 ? CL_RG : CL_R;
}

/* The message of an error follows the operand's name. `access` is of HONE_OPERAND_*. */
hone_status hn_inspect_buffer(const hn_device *device, cl_mem buffer, uint32_t access,
                              hn_storage *storage);
hone_status hn_inspect_queue(const hn_device *device, cl_command_queue queue, bool *out_of_order);

#endif
