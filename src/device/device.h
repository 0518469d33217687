/* An OpenCL device in the caller's context. All of this layer is thread-safe. */
#ifndef HN_DEVICE_H
#define HN_DEVICE_H

#include "base/device_name.h"
#include "query.h"
#include "side_queues.h"

#include <hone/extend.h>

enum { HN_MAX_DEVICES = 64 };

typedef struct hn_device {
    cl_context context;
    cl_device_id id;
    hone_device_info info;
    bool is_emulated; /* tests pose as a GPU with a matrix unit: builds define HONE_EMULATED */
    bool may_reset;   /* when a kernel runs long: only NVIDIA's driver says whether it would */
    bool has_chains;  /* its binaries are PTX, and that can order memory between groups */
    hn_side_queues *side_queues;
    char vendor[HN_DEVICE_TEXT_BYTES];
    char architecture[HN_DEVICE_TEXT_BYTES];
    char name[HN_DEVICE_TEXT_BYTES];
    char driver[HN_DEVICE_TEXT_BYTES];
} hn_device;

/* Retains the context. */
hone_status hn_device_open(cl_context context, cl_device_id id, hn_device **device);
void hn_device_close(hn_device *device);

/* Every device of every platform, in the order that indices count. With none, the error says what
 * to install. */
hone_status hn_list_devices(cl_device_id devices[HN_MAX_DEVICES], int *count);

#endif
