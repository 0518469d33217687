#include "step.h"

#include <stdlib.h>
#include <string.h>

/* A chain's groups are all as large as its largest, and each work-item has 128 registers. */
enum { MOST_ITEMS = 512, MOST_GROUPS_A_UNIT = 8, FRAME_LOCAL_BYTES = 8192 };

static bool has_plain_arguments(const hone_recipe *recipe, const hn_step *step)
{
    for (int at = step->first; at < step->first + step->count; at++)
        if (recipe->args[at].kind != HN_ARG_TENSOR && recipe->args[at].kind != HN_ARG_VALUE)
            return false;
    return true;
}

/* Only our own kernels are known to keep a warp's lanes together where they trade values. */
static bool fits(const hn_device *device, const hone_recipe *recipe, const hn_step *step)
{
    const hn_variant *variant = recipe->candidate->variant;
    if (!device->has_chains || !variant->builtin || variant->def.flags & HONE_VARIANT_SM90A ||
        step->kind != HN_STEP_LAUNCH || step->group[0] == 0 || step->group[0] > MOST_ITEMS)
        return false;
    double groups = 1;
    for (int axis = 0; axis < step->dimensions; axis++) {
        if (axis > 0 && step->group[axis] != 1)
            return false;
        groups *= (double)step->items[axis] / (double)step->group[axis];
    }
    return groups <= MOST_GROUPS_A_UNIT * device->info.compute_units &&
           has_plain_arguments(recipe, step);
}

bool hn_may_be_chained(const hn_device *device, const hone_recipe *recipe)
{
    for (int at = 0; at < recipe->step_count; at++)
        if (!fits(device, recipe, &recipe->steps[at]))
            return false;
    return recipe->step_count > 0;
}

/* Gives the number of words. `words` may be NULL. */
static size_t lay_out(const hone_recipe *recipe, const hn_step *step, const hn_memory *slots,
                      hn_step_word *words)
{
    size_t end = HN_HEADER_WORDS;
    for (int position = 0; position < step->count; position++) {
        const hn_arg *arg = &recipe->args[step->first + position];
        if (arg->kind == HN_ARG_TENSOR) {
            const hn_memory memory = arg->slot < 0 ? (hn_memory){NULL, 0} : slots[arg->slot];
            if (words) {
                words[end].buffer = memory.buffer;
                words[end + 1].value = (uint64_t)hn_tensor_offset(arg, memory);
            }
            end += 2;
            continue;
        }
        const size_t bytes = (size_t)arg->bytes, first = hn_place_argument(&end, bytes);
        for (size_t at = 0; words && at < bytes; at += sizeof(uint64_t))
            memcpy(&words[first + at / sizeof(uint64_t)].value, recipe->raw + arg->offset + at,
                   bytes - at < sizeof(uint64_t) ? bytes - at : sizeof(uint64_t));
    }
    return end;
}

hn_chain_step *hn_make_chain_step(const hn_program *program, const hone_recipe *recipe,
                                  const hn_step *step, const hn_memory slots[HN_SLOT_COUNT])
{
    const hn_device *device = program ? program->device : NULL;
    const hn_kernel *kernel;
    if (!device || !fits(device, recipe, step) ||
        hn_find_kernel(program, recipe, step, &kernel) != HONE_OK ||
        (int64_t)kernel->local_bytes + FRAME_LOCAL_BYTES > device->info.declared_local_bytes)
        return NULL;
    const size_t count = lay_out(recipe, step, slots, NULL);
    hn_chain_step *made = calloc(1, sizeof *made + count * sizeof made->words[0]);
    if (!made)
        return NULL;
    made->kernel = kernel;
    made->items = (uint32_t)step->group[0];
    for (int axis = 0; axis < 3; axis++)
        made->groups[axis] =
            axis < step->dimensions ? (uint32_t)(step->items[axis] / step->group[axis]) : 1;
    made->word_count = lay_out(recipe, step, slots, made->words);
    return made;
}

void hn_prefetch(hn_chain_step *step, hn_memory start, size_t bytes)
{
    if (step->range_count == HN_CHAIN_RANGES)
        return;
    hn_step_word *range = step->words + HN_COUNT_WORDS + 2 * step->range_count++;
    range[0] = (hn_step_word){(uint64_t)start.origin, start.buffer};
    range[1].value = bytes;
}
