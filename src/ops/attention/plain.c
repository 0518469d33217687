/* The variant that accepts every problem on every device. */
#include "attention.h"

extern const char hn_cl_ops_attention_plain[];

enum { GROUP = 32 };

static bool describe(void *user, const hone_problem *problem, const int32_t *knobs,
                     hone_recipe *recipe)
{
    const hn_attention attention = hn_attention_of(problem);
    const hn_attention_shape *shape = &attention.shape;
    const int64_t rows = (int64_t)shape->batches * shape->heads * shape->queries;
    const int32_t limit = hone_recipe_device(recipe)->max_group;

    hn_attention_define(recipe, &attention);
    hone_launch_1d(recipe, "attention_plain", rows, GROUP < limit ? GROUP : limit);
    hn_attention_arguments(recipe, &attention);
    return true;
}

const hone_variant hn_attention_plain = {
    .size = sizeof(hone_variant),
    .name = "plain",
    .source = hn_cl_ops_attention_plain,
    .describe = describe,
    .flags = HONE_VARIANT_BASELINE,
};
