/* Joins kernels, as NVIDIA's PTX text, into one that runs a chain of their launches. */
#ifndef HN_CHAIN_LINK_H
#define HN_CHAIN_LINK_H

#include <hone/hone.h>

#define HN_CHAIN_KERNEL "chain"

typedef struct hn_ptx_kernel {
    const char *ptx; /* of its whole program */
    const char *name;
} hn_ptx_kernel;

/* HONE_ERROR_BUILD says what the kernel does that it could not do in a chain. */
hone_status hn_can_link(const hn_ptx_kernel *kernel);

/* Gives text for free(), and the words that each record must have. */
hone_status hn_link_ptx(const hn_ptx_kernel *kernels, int count, char **ptx, size_t *record_words);

#endif
