#include "tiling.h"

hn_lines hn_lines_of_a(const hn_product *product)
{
    const hn_matrix *a = &product->a;
    if (a->layout == MATRIX_COLUMN_MAJOR)
        return (hn_lines){false, product->k, product->m, a->strides.column};
    return (hn_lines){true, product->m, product->k, a->strides.row};
}

hn_lines hn_lines_of_b(const hn_product *product)
{
    const hn_matrix *b = &product->b;
    if (b->layout == MATRIX_ROW_MAJOR)
        return (hn_lines){false, product->k, product->n, b->strides.row};
    return (hn_lines){true, product->n, product->k, b->strides.column};
}

const char *hn_tensor_refusal(const hn_product *product)
{
    if (!hn_tensor_type(product))
        return "tensor cores would round the inputs";
    if (product->k == 0 || product->m == 0 || product->n == 0 || product->batches == 0)
        return "an operand is empty";
    if (product->batch_rank > TENSOR_BATCH_AXES)
        return "more than two batch axes remain after merging";
    return NULL;
}

static hn_tensor_strides strides_of(const hn_matrix *matrix)
{
    const hn_matrix_strides *strides = &matrix->strides;
    return (hn_tensor_strides){strides->batch[1], strides->batch[0], strides->row, strides->column};
}

void hn_tensor_arguments(hone_recipe *recipe, const hn_product *product, hn_tiles tiles,
                         const hn_split *split)
{
    int64_t down = hone_ceil_div(product->m, tiles.m);
    int64_t across = hone_ceil_div(product->n, tiles.n);
    /* Bands are of nearly one height: a thin last one would read all of b for little work. */
    int64_t bands = hone_ceil_div(down, hone_ceil_div(tiles.band_rows, tiles.m));
    int64_t band_height = hone_ceil_div(down, bands);
    hn_tensor_tiling tiling = {
        .m = (int32_t)product->m,
        .n = (int32_t)product->n,
        .k = (int32_t)product->k,
        .alpha = product->alpha,
        .beta = product->beta,
        .steps = (int32_t)hone_ceil_div(split->depth, tiles.k),
        .tiles = (int32_t)(product->batches * down * across),
        .full_bands = (int32_t)(down / band_height),
        .inner_batches = hn_make_divisor(product->batch_shape[0]),
        .batch_tiles = hn_make_divisor(down * across),
        .band_tiles = hn_make_divisor(band_height * across),
        .band_height = hn_make_divisor(band_height),
        .last_band_height = hn_make_divisor(down % band_height),
        .a = strides_of(&product->a),
        .b = strides_of(&product->b),
        .c = strides_of(&product->c),
        .d = strides_of(&product->d),
        .e = strides_of(&product->e),
        .y = strides_of(&product->y),
        .experts = strides_of(&product->experts),
        .expert_count = product->expert_count,
        .expert_stride = product->expert_stride,
    };
    hn_define_epilogue(recipe, product, ACCESS_ALIGNED);
    hone_define(recipe, "SPLITS_K", split->parts > 1);
    _Static_assert(sizeof tiling <= sizeof(hn_kernel_product), "see hn_arg_with_windows");
    hn_arg_with_windows(recipe, product, &tiling, sizeof tiling);
    hn_matrix_arguments(recipe, product, split);
}
