#include "launch.h"
#include "variants.h"

extern const char hn_cl_matmul_plain[];

enum { GROUP = 64 };

static bool describe(void *user, const hone_problem *problem, const int32_t *knobs,
                     hone_recipe *recipe)
{
    hn_matmul product;
    hn_matmul_geometry(problem, &product);
    const hn_split whole = {.parts = 1, .depth = product.k};
    int64_t limit = hone_recipe_device(recipe)->max_items[0];
    hone_define(recipe, "DTYPE", product.dtype);
    hone_launch_1d(recipe, "matmul_plain", hn_matmul_tiles(&product, 1, 1),
                   limit < GROUP ? limit : GROUP);
    hn_matmul_arguments(recipe, &product, &whole);
    return true;
}

const hone_variant hn_matmul_plain = {
    .size = sizeof(hone_variant),
    .name = "plain",
    .source = hn_cl_matmul_plain,
    .describe = describe,
    .flags = HONE_VARIANT_BASELINE,
};
