#include "launch.h"

extern const char hn_cl_engines_contraction_plain[];

static bool describe(void *user, const hone_problem *problem, const int32_t *knobs,
                     hone_recipe *recipe)
{
    hn_product product;
    hn_product_analyse(problem, &product);
    hn_product_launch_elements(recipe, &product, "matmul_plain");
    return true;
}

const hone_variant hn_product_plain = {
    .size = sizeof(hone_variant),
    .name = "plain",
    .source = hn_cl_engines_contraction_plain,
    .describe = describe,
    .flags = HONE_VARIANT_BASELINE,
};
