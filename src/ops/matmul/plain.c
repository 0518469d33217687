#include "launch.h"
#include "variants.h"

extern const char hn_cl_matmul_plain[];

static bool describe(void *user, const hone_problem *problem, const int32_t *knobs,
                     hone_recipe *recipe)
{
    hn_matmul product;
    hn_matmul_geometry(problem, &product);
    hone_define(recipe, "DTYPE", product.dtype);
    hn_matmul_launch_elements(recipe, &product, "matmul_plain");
    return true;
}

const hone_variant hn_matmul_plain = {
    .size = sizeof(hone_variant),
    .name = "plain",
    .source = hn_cl_matmul_plain,
    .describe = describe,
    .flags = HONE_VARIANT_BASELINE,
};
