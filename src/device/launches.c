#include "launches.h"

#include "base/error.h"
#include "chain/step.h"

#include <stdlib.h>

hone_status hn_next_launch(hn_launches *launches, hn_launch **next)
{
    if (launches->count == launches->room) {
        hn_launch *items = realloc(launches->items, (launches->room + 1) * sizeof *items);
        if (!items)
            return hn_out_of_memory();
        items[launches->room++] = (hn_launch){0};
        launches->items = items;
    }
    *next = &launches->items[launches->count++];
    return HONE_OK;
}

hone_status hn_add_launch(hn_launches *launches, const hn_program *program,
                          const hone_recipe *recipe, const hn_step *step,
                          const hn_memory slots[HN_SLOT_COUNT])
{
    hn_launch *launch;
    HN_TRY(hn_next_launch(launches, &launch));
    HN_TRY(hn_bind_step(program, recipe, step, slots, launch));
    if (launches->makes_steps)
        launch->step = hn_make_chain_step(program, recipe, step, slots);
    return HONE_OK;
}

hone_status hn_add_library_call(hn_launches *launches)
{
    hn_launch *launch;
    HN_TRY(hn_next_launch(launches, &launch));
    hn_unbind_launch(launch);
    launch->name = "library";
    return HONE_OK;
}

void hn_launches_clear(hn_launches *launches)
{
    for (size_t at = 0; at < launches->room; at++)
        hn_unbind_launch(&launches->items[at]);
    free(launches->items);
    *launches = (hn_launches){0};
}
