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

#endif
