/* The inside of a program, for the files that build it and launch its kernels. */
#ifndef HN_PROGRAM_LAYOUT_H
#define HN_PROGRAM_LAYOUT_H

#include "os/thread.h"
#include "program.h"

#include <stdatomic.h>

enum { HN_KERNEL_NAME_BYTES = 256 };

typedef struct hn_kernel {
    hn_program *part;
    cl_kernel handle;
    uint64_t zero_offsets; /* a bit for each of the handle's arguments that is known to be one */
    cl_uint arg_count;
    hn_arg_kind *takes; /* for each parameter, or NULL */
    size_t max_group;
    cl_ulong local_bytes;
    atomic_int is_linkable; /* into a chain: 1 or -1, or 0 until that is known */
    char name[HN_KERNEL_NAME_BYTES];
} hn_kernel;

/* A program is a list of parts: one build for each set of defines that its launches have. */
struct hn_program {
    hn_program *next;
    bool has_parts;       /* its binary has a length before each part's */
    uint64_t own_defines; /* as in hn_step */
    const hn_device *device;
    cl_program handle;
    hn_mutex launching; /* a kernel's arguments are shared by the threads that use it */
    cl_sampler samplers[HN_SAMPLERS]; /* made when first needed, under that lock */
    size_t source_bytes;
    cl_uint kernel_count;
    hn_kernel *kernels;
};

/* For free(). A NUL follows it. */
hone_status hn_fetch_binary(const hn_device *device, cl_program handle, void **binary,
                            size_t *size);
hone_status hn_find_kernel(const hn_program *program, const hone_recipe *recipe,
                           const hn_step *step, const hn_kernel **found);

#endif
