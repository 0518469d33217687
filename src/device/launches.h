/* Launches that are kept, to be enqueued many times. */
#ifndef HN_LAUNCHES_H
#define HN_LAUNCHES_H

#include "launch.h"

/* Set `count` to 0 to fill it again: the kernels are reused. */
typedef struct hn_launches {
    hn_launch *items;
    size_t count;
    size_t room;
    bool makes_steps; /* for chains */
} hn_launches;

/* Adds one that is zeroed, or was bound before. */
hone_status hn_next_launch(hn_launches *launches, hn_launch **next);
hone_status hn_add_launch(hn_launches *launches, const hn_program *program,
                          const hone_recipe *recipe, const hn_step *step,
                          const hn_memory slots[HN_SLOT_COUNT]);
/* A library's launches cannot be kept. This adds one with no kernel, to hold their place. */
hone_status hn_add_library_call(hn_launches *launches);
void hn_launches_clear(hn_launches *launches);

#endif
