/* Builds a recipe's program for an NVIDIA GPU without one: clang with libclc, and then ptxas. That
 * is not the driver's compiler, so its register counts are leads. */
#ifndef HONE_TESTS_ASSEMBLE_H
#define HONE_TESTS_ASSEMBLE_H

#include "problem/recipe.h"

enum { ASSEMBLY_LOG_BYTES = 16384 };

/* Compute capability 8.0, 8.6 or 9.0, with the limits of its best-known card. */
hone_device_info nvidia_device(int32_t sm);

/* Leaves kernel.cl, kernel.ptx and kernel.cubin in the folder. `log` has the tools' messages. */
bool assemble_recipe(const hone_recipe *recipe, const char *folder, char log[ASSEMBLY_LOG_BYTES]);
/* After that: replaces those files with the ones for a chain of its kernels. */
bool assemble_chain(const hone_recipe *recipe, const char *folder, char log[ASSEMBLY_LOG_BYTES]);

#endif
