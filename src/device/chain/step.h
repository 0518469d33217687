/* A launch, as a chain needs to know it. */
#ifndef HN_CHAIN_STEP_H
#define HN_CHAIN_STEP_H

#include "device/launch.h"
#include "device/program_layout.h"
#include "layout.h"

typedef struct hn_step_word {
    uint64_t value;
    cl_mem buffer; /* whose address is added to it, or NULL */
} hn_step_word;

struct hn_chain_step {
    const hn_kernel *kernel;
    uint32_t items;
    uint32_t groups[3];
    uint32_t range_count;
    size_t word_count;
    hn_step_word words[]; /* as in its record, but for the header's counts */
};

/* As far as can be told before it is built. */
bool hn_may_be_chained(const hn_device *device, const hone_recipe *recipe);

/* For free(). NULL if the launch cannot be part of a chain, or when out of memory. */
hn_chain_step *hn_make_chain_step(const hn_program *program, const hone_recipe *recipe,
                                  const hn_step *step, const hn_memory slots[HN_SLOT_COUNT]);

/* Has the step fetch memory into the cache while it waits, if it has room for another range. */
void hn_prefetch(hn_chain_step *step, hn_memory start, size_t bytes);

static inline size_t hn_step_groups(const hn_chain_step *step)
{
    return (size_t)step->groups[0] * step->groups[1] * step->groups[2];
}

#endif
