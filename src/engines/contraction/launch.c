#include "launch.h"

#include "ops/common/launch.h"

#include <string.h>

enum { DEEPEST_PART = 1 << 16, FINISH_COLUMNS = 4, LARGEST_TEAM = 32, ITEMS_PER_UNIT = 1024 };

hn_split hn_product_cut(const hn_product *product, int64_t parts, int64_t step)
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

void hn_product_add_sums(hone_recipe *recipe, const hn_product *product, hn_split *split)
{
    int64_t columns = hone_ceil_div(product->n, FINISH_COLUMNS) * FINISH_COLUMNS;
    const int64_t shape[] = {split->parts, product->batches, product->m, columns};
    if (split->parts > 1)
        split->sums = hone_scratch(recipe, HONE_F32, 4, shape);
}

hn_split hn_product_split(hone_recipe *recipe, const hn_product *product, int64_t parts,
                          int64_t step)
{
    hn_split split = hn_product_cut(product, parts, step);
    hn_product_add_sums(recipe, product, &split);
    return split;
}

void hn_product_launch_elements(hone_recipe *recipe, const hn_product *product, const char *kernel)
{
    const hn_split whole = {.parts = 1, .depth = product->k};
    hn_define_loader(recipe, product, PRODUCT_A, true, ACCESS_STRIDED);
    hn_define_loader(recipe, product, PRODUCT_B, true, ACCESS_STRIDED);
    hn_define_epilogue(recipe, product, ACCESS_STRIDED);
    hone_launch_1d(recipe, kernel, hn_product_tiles(product, 1, 1),
                   hn_fit_group(hone_recipe_device(recipe), FINISH_GROUP));
    hn_product_arguments(recipe, product, &whole);
}

/* Until each member has one round of loads, or the device is full. */
static int64_t finishing_team(const hone_device_info *device, int64_t quads, int64_t parts)
{
    int64_t team = 1;
    while (team * FINISH_PARTS_AT_ONCE < parts &&
           quads * team < device->compute_units * ITEMS_PER_UNIT && team < LARGEST_TEAM &&
           2 * team <= hn_fit_group(device, FINISH_GROUP) && 2 * team <= device->max_items[1])
        team *= 2;
    return team;
}

void hn_product_finish(hone_recipe *recipe, const hn_product *product, const hn_split *split)
{
    if (split->parts == 1)
        return;
    const hone_device_info *device = hone_recipe_device(recipe);
    int64_t quads = hn_product_tiles(product, 1, FINISH_COLUMNS);
    int64_t team = finishing_team(device, quads, split->parts);
    hone_launch_2d(recipe, "matmul_finish", quads, team, hn_fit_group(device, FINISH_GROUP) / team,
                   team);
    hn_product_arguments(recipe, product, split);
}

static const struct {
    const char *type, *access, *form;
} macros[PRODUCT_EXPERTS] = {
    {"A_TYPE", "A_ACCESS", "A_K_INNER"}, {"B_TYPE", "B_ACCESS", "B_K_INNER"},
    {"Y_TYPE", "Y_ACCESS", NULL},        {"C_TYPE", "C_ACCESS", "C_REPEATS"},
    {"D_TYPE", "D_ACCESS", "D_REPEATS"}, {"E_TYPE", "E_ACCESS", "E_REPEATS"},
};

void hn_define_loader(hone_recipe *recipe, const hn_product *product, int operand, bool k_inner,
                      hn_access access)
{
    if (product->matrices[operand].has_windows) {
        hone_define(recipe, "WINDOWED", operand == PRODUCT_A ? WINDOWED_A : WINDOWED_B);
        hone_define(recipe, "WINDOW_AXES", product->windowing.axes);
        hone_define(recipe, "TAPS_OUTER", product->windowing.taps_outer);
    }
    hone_define(recipe, macros[operand].type, product->matrices[operand].tensor->dtype);
    hone_define(recipe, macros[operand].access, access);
    hone_define(recipe, macros[operand].form, k_inner);
    if (operand == PRODUCT_B && product->format)
        hn_define_format(recipe, product->format, access);
}

static hn_access at_most(hn_access access, hn_access finest)
{
    return access < finest ? access : finest;
}

void hn_define_loaders(hone_recipe *recipe, const hn_product *product, hn_access finest)
{
    hn_define_loader(recipe, product, PRODUCT_A, product->a.layout != MATRIX_COLUMN_MAJOR,
                     at_most(hn_line_access(&product->a), finest));
    hn_define_loader(recipe, product, PRODUCT_B, product->b.layout != MATRIX_ROW_MAJOR,
                     at_most(hn_line_access(&product->b), finest));
}

void hn_define_epilogue(hone_recipe *recipe, const hn_product *product, hn_access finest)
{
    for (int i = PRODUCT_Y; i < PRODUCT_EXPERTS; i++) {
        const hn_matrix *matrix = &product->matrices[i];
        if (!matrix->tensor)
            continue;
        hone_define(recipe, macros[i].type, matrix->tensor->dtype);
        hone_define(recipe, macros[i].access, at_most(hn_row_access(matrix), finest));
        if (i != PRODUCT_Y)
            hone_define(recipe, macros[i].form,
                        finest == ACCESS_STRIDED ? 0 : hn_extra_repeats(product, i));
    }
    if (product->experts.tensor)
        hone_define(recipe, "EXPERTS", 1);
    if (product->epilogue)
        hn_define_expression(recipe, product->epilogue);
}

void hn_arg_with_windows(hone_recipe *recipe, const hn_product *product, const void *argument,
                         size_t bytes)
{
    unsigned char both[sizeof(hn_kernel_product) + sizeof(hn_windows)];
    const size_t more = product->windowing.axes ? sizeof(hn_windows) : 0;
    memcpy(both, argument, bytes);
    memcpy(both + bytes, &product->windowing.windows, more);
    hone_arg_raw(recipe, both, bytes + more);
}

void hn_matrix_arguments(hone_recipe *recipe, const hn_product *product, const hn_split *split)
{
    /* Members have their own of all but a, and each buffer adds to a launch's cost. */
    for (int i = 0; i < PRODUCT_MATRICES; i++)
        if (product->matrices[i].tensor)
            hone_arg_tensor(recipe, product->members.count && i != PRODUCT_A
                                        ? NULL
                                        : product->matrices[i].tensor);
    hone_arg_tensor(recipe, split->parts > 1 ? &split->sums : NULL);
}

/* The first member's is defined as any product's. */
static void define_format(hone_recipe *recipe, bool is_third, hone_format format)
{
    static const char *const names[][3] = {
        {"FORMAT_OF_1", "BLOCK_WEIGHTS_OF_1", "BLOCK_BYTES_OF_1"},
        {"FORMAT_OF_2", "BLOCK_WEIGHTS_OF_2", "BLOCK_BYTES_OF_2"},
    };
    hone_define(recipe, names[is_third][0], format);
    hone_define(recipe, names[is_third][1], hn_block_weights(format));
    hone_define(recipe, names[is_third][2], hn_block_bytes(format));
}

/* The defines of members.cl, and its MEMBER_PARAMETERS. */
static void describe_members(hone_recipe *recipe, const hn_members *members)
{
    hone_define(recipe, "MEMBERS", members->count);
    hone_define(recipe, "MEMBERS_WITH_D", members->with_d);
    hone_define(recipe, "NORM", members->norm);
    if (members->weight)
        hone_define(recipe, "WEIGHT_TYPE", members->weight->dtype);
    if (members->bias)
        hone_define(recipe, "BIAS_TYPE", members->bias->dtype);

    const hn_kernel_norm norm = {members->weight ? members->weight->strides[0] : 0,
                                 members->bias ? members->bias->strides[0] : 0, members->eps, 0};
    hone_arg_raw(recipe, &norm, sizeof norm);
    hone_arg_tensor(recipe, members->weight);
    hone_arg_tensor(recipe, members->bias);
    int64_t start = 0;
    for (int member = 0; member < members->count; member++) {
        hn_product own;
        hn_analyse_member(members->problem, member, &own);
        if (member > 0 && own.format)
            define_format(recipe, member == 2, own.format);
        const hn_kernel_member argument = {start,
                                           own.n,
                                           own.b.strides.row,
                                           own.b.strides.column,
                                           own.y.strides.row,
                                           own.y.strides.column,
                                           own.d.strides.row,
                                           own.d.strides.column};
        hone_arg_raw(recipe, &argument, sizeof argument);
        hone_arg_tensor(recipe, own.b.tensor);
        hone_arg_tensor(recipe, own.y.tensor);
        hone_arg_tensor(recipe, own.d.tensor);
        start += members->is_gated ? 0 : own.n;
    }
}

void hn_product_arguments(hone_recipe *recipe, const hn_product *product, const hn_split *split)
{
    hn_kernel_product argument = {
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
        .d = product->d.strides,
        .e = product->e.strides,
        .y = product->y.strides,
        .experts = product->experts.strides,
        .expert_count = product->expert_count,
        .expert_stride = product->expert_stride,
    };
    memcpy(argument.batch_shape, product->batch_shape, sizeof argument.batch_shape);
    hn_arg_with_windows(recipe, product, &argument, sizeof argument);
    hn_matrix_arguments(recipe, product, split);
    if (product->members.count)
        describe_members(recipe, &product->members);
}

static bool fits_int(const hn_product *product, int64_t tile_m, int64_t tile_n, int64_t parts)
{
    const int64_t limit = INT32_MAX / 2;
    if (product->m > limit || product->n > limit || product->k > limit)
        return false;
    int64_t tiles = hn_product_tiles(product, tile_m, tile_n);
    return tiles <= limit && tiles * (parts + product->k / DEEPEST_PART) <= limit;
}

bool hn_product_can_tile(hone_recipe *recipe, const hn_product *product, int64_t tile_m,
                         int64_t tile_n, int64_t parts)
{
    if (product->refusal)
        return hone_refuse(recipe, product->refusal);
    if (product->k == 0 || !fits_int(product, tile_m, tile_n, parts))
        return hone_refuse(recipe, "k is 0, or a count does not fit 32 bits");
    if (product->members.count && (parts > 1 || product->k > DEEPEST_PART))
        return hone_refuse(recipe, "members cannot split k");
    if (parts > 1 && hn_product_tiles(product, 1, 1) > PRODUCT_MOST_PARTIAL_SUMS / parts)
        return hone_refuse(recipe, "the output is too large to gain from so many parts");
    return true;
}

void hn_product_launch_tiles(hone_recipe *recipe, const hn_product *product, const char *kernel,
                             const hn_tiling *tiling, int64_t parts)
{
    hn_split split = hn_product_split(recipe, product, parts, tiling->k);
    int64_t groups = hn_product_tiles(product, tiling->m, tiling->n) * split.parts;
    hn_define_epilogue(recipe, product, ACCESS_ALIGNED);
    hone_launch_1d(recipe, kernel, groups * tiling->group, tiling->group);
    hn_product_arguments(recipe, product, &split);
    hn_product_finish(recipe, product, &split);
}
