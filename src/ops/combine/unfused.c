#include "../common/launch.h"
#include "combine.h"

extern const char hn_cl_combine_unfused[];

enum { GROUP = 256 };

static int32_t common_vector(const hn_terms *terms)
{
    for (int term = 0; term < terms->count; term++) {
        if (terms->access[term] != HN_ACCESS_ALIGNED)
            return 1;
    }
    /* A single row may end in part of a vector. */
    return terms->rank > 1 ? terms->vector : 1;
}

/* `second` is NULL for a pass with one input. */
static void launch_pass(hone_recipe *recipe, const char *kernel, const hn_terms *terms,
                        const hone_tensor *output, const hone_tensor *first,
                        const hone_tensor *second)
{
    hone_launch_1d(recipe, kernel, terms->elements / terms->vector,
                   hn_fit_group(hone_recipe_device(recipe), GROUP));
    hone_arg_tensor(recipe, output);
    hone_arg_tensor(recipe, first);
    if (second)
        hone_arg_tensor(recipe, second);
    hone_arg_long(recipe, terms->elements);
    hn_arg_walk(recipe, terms->views, terms->count, terms->rank);
}

static bool describe(void *user, const hone_problem *problem, const int32_t *knobs,
                     hone_recipe *recipe)
{
    hn_terms terms;
    hn_terms_analyse(&hn_combine_terms, problem, &terms);
    terms.vector = common_vector(&terms);
    const hone_tensor *views = terms.views;
    bool gated = terms.count == HN_TERM_LIMIT;
    hone_define(recipe, "DTYPE", views[HN_TERM_Y].dtype);
    hone_define(recipe, "VECTOR", terms.vector);
    hone_define(recipe, "WIDE", terms.wide);
    hone_define(recipe, "GATED", gated);

    hone_tensor addend = hone_scratch(recipe, views[HN_TERM_Y].dtype, 1, &terms.elements);
    launch_pass(recipe, "combine_expand", &terms, &addend, &views[HN_TERM_B], NULL);
    if (gated) {
        hone_tensor product = hone_scratch(recipe, HONE_F32, 1, &terms.elements);
        launch_pass(recipe, "combine_multiply", &terms, &product, &addend, &views[HN_TERM_C]);
        addend = product;
    }
    launch_pass(recipe, "combine_add", &terms, &views[HN_TERM_Y], &views[HN_TERM_A], &addend);
    return true;
}

const hone_variant hn_combine_unfused = {
    .size = sizeof(hone_variant),
    .name = "unfused",
    .source = hn_cl_combine_unfused,
    .describe = describe,
    .flags = HONE_VARIANT_BASELINE,
};
