/* A recipe's launches, fills and copies on real buffers: enqueued at once, or bound for later. */
#ifndef HN_LAUNCH_H
#define HN_LAUNCH_H

#include "program.h"

/* Where a slot's tensors are: their offsets count from `origin` bytes into the buffer. */
typedef struct hn_memory {
    cl_mem buffer;
    int64_t origin;
} hn_memory;

/* In elements, from the start of the buffer. */
static inline int64_t hn_tensor_offset(const hn_arg *arg, hn_memory memory)
{
    return arg->offset + (memory.origin ? memory.origin / arg->element_size : 0);
}

hone_status hn_program_launch(const hn_program *program, const hone_recipe *recipe,
                              const hn_step *step, const hn_memory slots[HN_SLOT_COUNT],
                              cl_command_queue queue, cl_uint wait_count, const cl_event *wait_list,
                              cl_event *event);

/* A copy, or with no `from` a fill. Places are in bytes. */
typedef struct hn_transfer {
    hn_memory to;
    hn_memory from;
    size_t bytes;
    size_t pattern_bytes;
    uint64_t pattern;
} hn_transfer;

typedef struct hn_chain_step hn_chain_step;

/* A launch with a kernel of its own, whose arguments are set; or else a transfer. */
typedef struct hn_launch {
    cl_kernel kernel;
    const char *name; /* the program's own copy */
    cl_uint dimensions;
    size_t items[3];
    size_t group[3];
    cl_ulong start_ns; /* for whoever times it */
    cl_ulong end_ns;
    cl_mem *own_buffers; /* such as its plain pointers' sub-buffers, up to a NULL; or NULL */
    hn_transfer transfer;
    hn_chain_step *step; /* NULL unless it was asked for, and can be part of a chain */
    size_t chain;        /* for whoever chains it: the one that runs it, from 1 */
} hn_launch;

static inline bool hn_is_bound(const hn_launch *launch)
{
    return launch->kernel || launch->transfer.bytes;
}

/* `launch` is zeroed, or was bound before. */
hone_status hn_bind_step(const hn_program *program, const hone_recipe *recipe, const hn_step *step,
                         const hn_memory slots[HN_SLOT_COUNT], hn_launch *launch);
/* Leaves it zeroed. */
void hn_unbind_launch(hn_launch *launch);
hone_status hn_enqueue_launch(const hn_launch *launch, cl_command_queue queue, cl_uint wait_count,
                              const cl_event *wait_list, cl_event *event);

#endif
