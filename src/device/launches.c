#include "launches.h"

#include "base/error.h"

#include <stdlib.h>

static hone_status make_room(hn_launches *launches)
{
    if (launches->count < launches->room)
        return HONE_OK;
    hn_launch *items = realloc(launches->items, (launches->room + 1) * sizeof *items);
    if (!items)
        return hn_out_of_memory();
    items[launches->room++] = (hn_launch){0};
    launches->items = items;
    return HONE_OK;
}

hone_status hn_add_launch(hn_launches *launches, const hn_program *program,
                          const hone_recipe *recipe, const hn_step *step,
                          const hn_memory slots[HN_SLOT_COUNT])
{
    HN_TRY(make_room(launches));
    return hn_bind_step(program, recipe, step, slots, &launches->items[launches->count++]);
}

hone_status hn_add_library_call(hn_launches *launches)
{
    HN_TRY(make_room(launches));
    hn_launch *launch = &launches->items[launches->count++];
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
