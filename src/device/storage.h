/* What OpenCL says of the buffers and the queue that a caller gives. */
#ifndef HN_STORAGE_H
#define HN_STORAGE_H

#include "device.h"
#include "problem/problem.h"

/* The message of an error follows the operand's name. `access` is of HONE_OPERAND_IN and _OUT. */
hone_status hn_inspect_buffer(const hn_device *device, cl_mem buffer, uint32_t access,
                              hn_storage *storage);
hone_status hn_inspect_queue(const hn_device *device, cl_command_queue queue, bool *out_of_order);

#endif
