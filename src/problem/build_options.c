/* What a recipe's program is built from. */
#include "recipe.h"

#include "base/hash.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

uint64_t hn_build_hash(const hone_recipe *recipe)
{
    const hn_variant *variant = recipe->candidate->variant;
    uint64_t hash = variant->hash ^ variant->includes;
    for (int knob = 0; knob < variant->knob_count; knob++)
        if (!(variant->knobs[knob].flags & HONE_KNOB_HOST))
            hash = hn_hash_int(hash, (uint64_t)recipe->candidate->knobs[knob]);
    for (const hn_define *define = recipe->defines; define < recipe->defines + recipe->define_count;
         define++)
        hash =
            hn_hash_int(hash ^ hn_hash_int(0, hn_fold_word(define->name)), (uint64_t)define->value);
    for (int at = 0; recipe->has_own_defines && at < recipe->step_count; at++)
        if (recipe->steps[at].kind == HN_STEP_LAUNCH)
            hash = hn_hash_int(hash, recipe->steps[at].own_defines);
    if (recipe->has_expression)
        hash = hn_hash_int(hash, recipe->expression.hash);
    const hone_device_info *device = recipe->device;
    if (variant->knows_subgroups)
        hash = hn_hash_int(hash, (uint64_t)device->subgroup_size << 1 | device->ordered_groups);
    return hn_hash_int(hash, (uint64_t)device->nvidia_sm << 8 | device->kind);
}

static void append_define(char *options, const char *name, int64_t value)
{
    size_t length = strlen(options);
    snprintf(options + length, HN_OPTIONS_BYTES - length, " -D%s=%" PRId64, name, value);
}

void hn_build_options(const hone_recipe *recipe, const hn_step *launch,
                      char options[HN_OPTIONS_BYTES])
{
    const hn_variant *variant = recipe->candidate->variant;
    const char *own = variant->def.build_options;
    /* Without -w, compilers count their warnings on the application's standard error. */
    snprintf(options, HN_OPTIONS_BYTES, "-w %s%s",
             variant->checks_arguments ? "-cl-kernel-arg-info " : "", own ? own : "");
    append_define(options, "HONE_CPU", recipe->device->kind == HONE_DEVICE_CPU);
    append_define(options, "HONE_NVIDIA_SM", recipe->device->nvidia_sm);
    /* NVIDIA's own cache of programs would not notice a changed header either. */
    if (variant->includes)
        append_define(options, "HONE_INCLUDES", (int64_t)(variant->includes >> 1));
    if (variant->knows_subgroups) {
        append_define(options, "HONE_SUBGROUP_SIZE", recipe->device->subgroup_size);
        append_define(options, "HONE_ORDERED_GROUPS", recipe->device->ordered_groups);
    }
    for (int knob = 0; knob < variant->knob_count; knob++)
        if (!(variant->knobs[knob].flags & HONE_KNOB_HOST))
            append_define(options, variant->knobs[knob].name, recipe->candidate->knobs[knob]);
    for (const hn_define *define = recipe->defines; define < recipe->defines + recipe->define_count;
         define++)
        if (!define->is_own || launch == &recipe->steps[define->step - 1])
            append_define(options, define->name, define->value);
}

void hn_build_prelude(const hone_recipe *recipe, char prelude[HN_EXPRESSION_SOURCE_BYTES])
{
    prelude[0] = '\0';
    if (recipe->has_expression)
        hn_expression_source(&recipe->expression, prelude);
}
