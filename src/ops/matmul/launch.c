#include "launch.h"

#include <string.h>

enum { DEEPEST_PART = 1 << 16, ITEM_GROUP = 128, FINISH_COLUMNS = 4 };
enum { PARTS_AT_ONCE = 4, LARGEST_TEAM = 32, ITEMS_PER_UNIT = 1024 };
enum { C_UNREAD, C_BY_ELEMENTS, C_BY_VECTORS };

/* As `product` in matmul/product.cl. */
typedef struct kernel_product {
    int64_t m;
    int64_t n;
    int64_t k;
    int64_t batches;
    int64_t parts;
    int64_t part_depth;
    float alpha;
    float beta;
    int64_t batch_rank;
    int64_t batch_shape[MATMUL_BATCH_AXES];
    hn_matrix_strides a;
    hn_matrix_strides b;
    hn_matrix_strides c;
    hn_matrix_strides y;
} kernel_product;

hn_split hn_matmul_cut(const hn_matmul *product, int64_t parts, int64_t step)
{
    hn_split split = {.parts = 1, .depth = product->k};
    if (product->k > parts * DEEPEST_PART)
        parts = hone_ceil_div(product->k, DEEPEST_PART);
    if (parts == 1 || product->k <= step)
        return split;

    split.depth = hone_ceil_div(product->k, parts * step) * step;
    split.parts = hone_ceil_div(product->k, split.depth);
    return split;
}

void hn_matmul_add_sums(hone_recipe *recipe, const hn_matmul *product, hn_split *split)
{
    int64_t columns = hone_ceil_div(product->n, FINISH_COLUMNS) * FINISH_COLUMNS;
    const int64_t shape[] = {split->parts, product->batches, product->m, columns};
    if (split->parts > 1)
        split->sums = hone_scratch(recipe, HONE_F32, 4, shape);
}

hn_split hn_matmul_split(hone_recipe *recipe, const hn_matmul *product, int64_t parts, int64_t step)
{
    hn_split split = hn_matmul_cut(product, parts, step);
    hn_matmul_add_sums(recipe, product, &split);
    return split;
}

static int64_t item_group(const hone_device_info *device)
{
    int64_t group = ITEM_GROUP;
    while (group > device->max_group || group > device->max_items[0])
        group /= 2;
    return group;
}

void hn_matmul_launch_elements(hone_recipe *recipe, const hn_matmul *product, const char *kernel)
{
    const hn_split whole = {.parts = 1, .depth = product->k};
    hone_launch_1d(recipe, kernel, hn_matmul_tiles(product, 1, 1),
                   item_group(hone_recipe_device(recipe)));
    hn_matmul_arguments(recipe, product, &whole);
}

/* Until each member has one round of loads, or the device is full. */
static int64_t finishing_team(const hone_device_info *device, int64_t quads, int64_t parts)
{
    int64_t team = 1;
    while (team * PARTS_AT_ONCE < parts && quads * team < device->compute_units * ITEMS_PER_UNIT &&
           team < LARGEST_TEAM && 2 * team <= item_group(device) &&
           2 * team <= device->max_items[1])
        team *= 2;
    return team;
}

void hn_matmul_finish(hone_recipe *recipe, const hn_matmul *product, const hn_split *split)
{
    if (split->parts == 1)
        return;
    const hone_device_info *device = hone_recipe_device(recipe);
    int64_t quads = hn_matmul_tiles(product, 1, FINISH_COLUMNS);
    int64_t team = finishing_team(device, quads, split->parts);
    hone_launch_2d(recipe, "matmul_finish", quads, team, item_group(device) / team, team);
    hn_matmul_arguments(recipe, product, split);
}

void hn_matmul_define_epilogue(hone_recipe *recipe, const hn_matmul *product)
{
    int c_access = hn_matrix_has_vector_rows(&product->c) ? C_BY_VECTORS : C_BY_ELEMENTS;
    hone_define(recipe, "DTYPE", product->dtype);
    hone_define(recipe, "C_ACCESS", product->c.tensor ? c_access : C_UNREAD);
    hone_define(recipe, "Y_VECTORS", hn_matrix_has_vector_rows(&product->y));
}

void hn_matmul_arguments(hone_recipe *recipe, const hn_matmul *product, const hn_split *split)
{
    kernel_product argument = {
        .m = product->m,
        .n = product->n,
        .k = product->k,
        .batches = product->batches,
        .parts = split->parts,
        .part_depth = split->depth,
        .alpha = product->alpha,
        .beta = product->beta,
        .batch_rank = product->batch_rank,
        .a = product->a.strides,
        .b = product->b.strides,
        .c = product->c.strides,
        .y = product->y.strides,
    };
    memcpy(argument.batch_shape, product->batch_shape, sizeof argument.batch_shape);
    hone_arg_raw(recipe, &argument, sizeof argument);
    hone_arg_tensor(recipe, product->a.tensor);
    hone_arg_tensor(recipe, product->b.tensor);
    hone_arg_tensor(recipe, product->c.tensor);
    hone_arg_tensor(recipe, product->y.tensor);
    hone_arg_tensor(recipe, split->parts > 1 ? &split->sums : NULL);
}

static bool fits_int(const hn_matmul *product, int64_t tile_m, int64_t tile_n, int64_t parts)
{
    const int64_t limit = INT32_MAX / 2;
    if (product->m > limit || product->n > limit || product->k > limit)
        return false;
    int64_t tiles = hn_matmul_tiles(product, tile_m, tile_n);
    return tiles <= limit && tiles * (parts + product->k / DEEPEST_PART) <= limit;
}

bool hn_matmul_can_tile(hone_recipe *recipe, const hn_matmul *product, int64_t tile_m,
                        int64_t tile_n, int64_t parts)
{
    if (product->k == 0 || !fits_int(product, tile_m, tile_n, parts))
        return hone_refuse(recipe, "k is 0, or a count does not fit 32 bits");
    if (parts > 1 && hn_matmul_tiles(product, 1, 1) > MATMUL_MOST_PARTIAL_SUMS / parts)
        return hone_refuse(recipe, "the output is too large to gain from so many parts");
    return true;
}

void hn_matmul_launch_tiles(hone_recipe *recipe, const hn_matmul *product, const char *kernel,
                            const hn_tiling *tiling, int64_t parts)
{
    hn_split split = hn_matmul_split(recipe, product, parts, tiling->k);
    int64_t groups = hn_matmul_tiles(product, tiling->m, tiling->n) * split.parts;
    hn_matmul_define_epilogue(recipe, product);
    hone_launch_1d(recipe, kernel, groups * tiling->group, tiling->group);
    hn_matmul_arguments(recipe, product, &split);
    hn_matmul_finish(recipe, product, &split);
}
