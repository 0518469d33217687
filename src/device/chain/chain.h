/* A chain is a row of small launches that runs as one, on NVIDIA's GPUs.
 *
 *     step.c     keeps what a launch would give its kernel
 *     linked.c   builds one program from the kernels of some steps
 *     link.c     translates each kernel's PTX for that
 *     frame.c    is the code around them, which keeps the steps in order
 *     chain.c    writes the table of a row of steps, and binds its launch
 *
 * The program depends only on the set of kernels, so any row of their steps can run on it. */
#ifndef HN_CHAIN_H
#define HN_CHAIN_H

#include "linked.h"

/* Steps in one launch. They end well within a display's watchdog, and the bound on a wait. */
enum { HN_MOST_CHAINED = 256 };

/* Binds as many of the steps as one launch has room for, and counts them in `taken`. The program
 * must be built, and have them all. `launch` is zeroed, or was bound before. */
hone_status hn_bind_chain(const hn_linked *linked, const hn_chain_step *const *steps, size_t count,
                          size_t *taken, hn_launch *launch);

#endif
