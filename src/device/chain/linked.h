/* The program that runs chains of some kernels. */
#ifndef HN_CHAIN_LINKED_H
#define HN_CHAIN_LINKED_H

#include "step.h"

enum { HN_MAX_LINKED = 16 };

/* A zeroed one is empty. */
typedef struct hn_kernel_set {
    const hn_kernel *kernels[HN_MAX_LINKED];
    uint32_t count;
    uint32_t items; /* of the largest group */
} hn_kernel_set;

/* False if the set is full, or the step's kernel does what it could not in a chain. */
bool hn_add_to_set(hn_kernel_set *set, const hn_chain_step *step);
/* Its kernel's place in the set, or -1 if the set's program cannot run the step. */
int hn_place_in_set(const hn_kernel_set *set, const hn_chain_step *step);

typedef struct hn_linked {
    hn_kernel_set set;
    size_t record_words;
    char *ptx;
    uint64_t hash;      /* of that */
    cl_program program; /* NULL until it is built */
} hn_linked;

/* The set has a kernel. Linking takes milliseconds, and building may take seconds. */
hone_status hn_link(const hn_kernel_set *set, hn_linked *linked);
hone_status hn_build_linked(hn_linked *linked);
void hn_free_linked(hn_linked *linked);

#endif
