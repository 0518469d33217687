/* Many single rows that share a few experts, sorted into tiles: see sorted.cl. The product of the
 * tiles is an indexed_matmul of its own, in which the rows of a tile share one index. */
#include "launch.h"
#include "ops/common/launch.h"
#include "ops/common/sizes.h"

extern const char hn_cl_engines_contraction_sorted[];

enum { TILE_ROWS };
enum { FEWEST_ROWS = 16, MOST_ROWS = 1 << 24, SORT_GROUP = 256, MOVE_GROUP = 256, PADDING = 8 };

static const hone_knob knob_list[] = {
    [TILE_ROWS] = HONE_HOST_KNOB("TILE_ROWS", 8, 4, 8, 16, 32, 64, 128, 256),
    HONE_END,
};

static int64_t rows_for_each_expert(const hn_product *product)
{
    return hone_round_extent(product->batches, 1) /
           hone_round_extent(hn_max(product->expert_count, 1), 1);
}

/* Its rows are padded, to start aligned. */
static hone_tensor add_tiles(hone_recipe *recipe, hone_dtype dtype, int64_t tiles, int64_t rows,
                             int64_t columns)
{
    const int64_t extents[] = {tiles, rows, hone_ceil_div(columns, PADDING) * PADDING};
    hone_tensor sorted = hone_scratch(recipe, dtype, 3, extents);
    sorted.shape[2] = columns;
    return sorted;
}

static void multiply_tiles(hone_recipe *recipe, const hone_problem *problem,
                           const hn_product *product, const hone_tensor *a, hone_tensor experts,
                           const hone_tensor *y)
{
    experts.shape[1] = a->shape[1];
    experts.strides[1] = 0;
    const hone_tensor *operands[] = {a, hone_operand(problem, PRODUCT_B), &experts, y};
    const hone_attr attrs[] = {hone_choice("format", hn_format_names[product->format]),
                               hone_choice("precision", hn_precision_names[product->precision])};
    const hone_call call = hone_make_call("indexed_matmul", operands, 4, attrs, 2);
    hone_step_operator(recipe, &call);
}

static void launch(hone_recipe *recipe, const hn_product *product, const char *kernel,
                   int64_t items, int64_t group)
{
    hone_launch_1d(recipe, kernel, items, group);
    hn_product_arguments(recipe, product, &(hn_split){.parts = 1, .depth = product->k});
}

static bool describe(void *user, const hone_problem *problem, const int32_t *knobs,
                     hone_recipe *recipe)
{
    const hone_device_info *device = hone_recipe_device(recipe);
    hn_product product;
    hn_product_analyse(problem, &product);
    int64_t rows = knobs[TILE_ROWS];
    if (product.m > 1 || product.batches <= FEWEST_ROWS || rows_for_each_expert(&product) < 2)
        return hone_refuse(recipe, "it is for many rows with their own indices, and fewer experts");
    if (rows > 4 * rows_for_each_expert(&product))
        return hone_refuse(recipe, "most of each tile would be empty");
    if (product.batches > MOST_ROWS || product.expert_count * 8 > device->local_bytes)
        return hone_refuse(recipe, "there are too many rows or experts for one group to sort");
    if (!hn_product_can_tile(recipe, &product, 1, product.n + 1, 1))
        return false;

    /* Each expert's last tile may hold a single row. */
    int64_t tiles = (product.batches + product.expert_count * (rows - 1)) / rows;
    hone_tensor experts = hone_scratch(recipe, HONE_I32, 2, (int64_t[]){tiles, 1});
    hone_tensor slot_rows = hone_scratch(recipe, HONE_I32, 1, (int64_t[]){tiles * rows});
    hone_tensor row_slots = hone_scratch(recipe, HONE_I32, 1, &product.batches);
    hone_tensor a = add_tiles(recipe, product.a.tensor->dtype, tiles, rows, product.k);
    hone_tensor y = add_tiles(recipe, HONE_F32, tiles, rows, product.n);
    hn_define_loader(recipe, &product, PRODUCT_A, true, hn_row_access(&product.a));
    hn_define_loader(recipe, &product, PRODUCT_B, true, ACCESS_STRIDED);
    hn_define_epilogue(recipe, &product, ACCESS_ALIGNED);

    int32_t sorters = hn_fit_group(device, hn_on_cpu(recipe) ? 1 : SORT_GROUP);
    launch(recipe, &product, "matmul_sort", sorters, sorters);
    hone_arg_int(recipe, (int32_t)tiles);
    hone_arg_int(recipe, (int32_t)rows);
    hone_arg_tensor(recipe, &experts);
    hone_arg_tensor(recipe, &slot_rows);
    hone_arg_tensor(recipe, &row_slots);
    hone_arg_local(recipe, (size_t)product.expert_count * sizeof(int32_t));

    int32_t group = hn_fit_group(device, MOVE_GROUP);
    launch(recipe, &product, "matmul_fill_slots", tiles * rows * a.strides[1] / 4, group);
    hone_arg_int(recipe, (int32_t)(tiles * rows));
    hone_arg_tensor(recipe, &slot_rows);
    hone_arg_tensor(recipe, &a);
    multiply_tiles(recipe, problem, &product, &a, experts, &y);
    launch(recipe, &product, "matmul_empty_slots", product.batches * y.strides[1] / 4, group);
    hone_arg_tensor(recipe, &row_slots);
    hone_arg_tensor(recipe, &y);
    return true;
}

/* Tiles of an expert's mean share, and then of twice and of half that. */
static bool suggest(void *user, const hone_problem *problem, const hone_device_info *device,
                    int32_t rank, int32_t *knobs)
{
    hn_product product;
    hn_product_analyse(problem, &product);
    int64_t halves = rank == 0 ? 2 : rank == 1 ? 4 : 1;
    knobs[TILE_ROWS] = (int32_t)hn_clamp(rows_for_each_expert(&product) * halves / 2, 4, 256);
    return rank <= 2;
}

const hone_variant hn_product_sorted = {
    .size = sizeof(hone_variant),
    .name = "sorted",
    .source = hn_cl_engines_contraction_sorted,
    .knobs = knob_list,
    .describe = describe,
    .suggest = suggest,
};
