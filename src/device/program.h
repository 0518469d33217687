/* A built program and its kernels. */
#ifndef HN_PROGRAM_H
#define HN_PROGRAM_H

#include "device.h"
#include "problem/recipe.h"

typedef struct hn_program hn_program;

/* HONE_ERROR_BUILD has the compiler's log. */
hone_status hn_program_build(const hn_device *device, const hone_recipe *recipe,
                             hn_program **program);
/* Check the binary's checksum first: drivers abort on damaged ones. */
hone_status hn_program_load(const hn_device *device, const hone_recipe *recipe, const void *binary,
                            size_t size, hn_program **program);
/* The caller frees it. Fetch it after a launch: PoCL finishes compiling only then. */
hone_status hn_program_binary(hn_program *program, void **binary, size_t *size);
/* How long that may take. */
double hn_program_binary_seconds(const hn_program *program);
void hn_program_destroy(hn_program *program);

/* HONE_ERROR_BUILD if a launch names no kernel of the program, has the wrong number of arguments,
 * or needs more work-items or local memory than the built kernel allows. */
hone_status hn_program_accepts(const hn_program *program, const hone_recipe *recipe);

/* A kernel's own limit on its groups, if a launch passes one; otherwise 0. */
int32_t hn_program_group_limit(const hn_program *program, const hone_recipe *recipe);

/* Where a slot's tensors are: their offsets count from `origin` bytes into the buffer. */
typedef struct hn_memory {
    cl_mem buffer;
    int64_t origin;
} hn_memory;

hone_status hn_program_launch(hn_program *program, const hone_recipe *recipe, const hn_step *step,
                              const hn_memory slots[HN_SLOT_COUNT], cl_command_queue queue,
                              cl_uint wait_count, const cl_event *wait_list, cl_event *event);

/* A launch with a kernel of its own, whose arguments are set. */
typedef struct hn_launch {
    cl_kernel kernel;
    const char *name; /* the program's own copy */
    cl_uint dimensions;
    size_t items[3];
    size_t group[3];
    cl_ulong start_ns; /* for whoever times it */
    cl_ulong end_ns;
} hn_launch;

/* `launch` is zeroed, or was bound before. */
hone_status hn_program_bind(const hn_program *program, const hone_recipe *recipe,
                            const hn_step *step, const hn_memory slots[HN_SLOT_COUNT],
                            hn_launch *launch);
hone_status hn_enqueue_launch(const hn_launch *launch, cl_command_queue queue, cl_uint wait_count,
                              const cl_event *wait_list, cl_event *event);

#endif
