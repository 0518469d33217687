#include "lines.h"

#include "ops/common/sizes.h"

enum { MOST_TILE_LINES = 512, PIECE_BYTES = 16 };

bool hn_stream_analyse(const hone_problem *problem, hone_recipe *recipe, hn_product *product)
{
    hn_product_analyse(problem, product);
    if (!product->format || product->b.layout == MATRIX_STRIDED)
        return hone_refuse(recipe, "it is for quantised weights in contiguous rows");
    if (product->b.strides.column > INT32_MAX / MOST_TILE_LINES ||
        product->k > INT32_MAX / MOST_TILE_LINES)
        return hone_refuse(recipe, "the offsets within a tile do not fit 32 bits");
    hn_access finest =
        hone_recipe_device(recipe)->kind == HONE_DEVICE_CPU ? ACCESS_UNALIGNED : ACCESS_ALIGNED;
    hn_access of_a = hn_row_access(&product->a), of_b = hn_line_access(&product->b);
    hn_define_loader(recipe, product, PRODUCT_A, true, of_a < finest ? of_a : finest);
    hn_define_loader(recipe, product, PRODUCT_B, true, of_b);
    hn_define_epilogue(recipe, product, finest);
    return true;
}

static int32_t pieces_in(const hn_product *product, hone_format format, int32_t step)
{
    int32_t bytes = (int32_t)hn_row_extent(format, step);
    bool is_skewed = hn_line_access(&product->b) != ACCESS_ALIGNED || bytes % PIECE_BYTES != 0;
    return (bytes + (is_skewed ? 2 * (PIECE_BYTES - 1) : 0)) / PIECE_BYTES | 1;
}

int32_t hn_line_pieces(const hn_product *product, int32_t step)
{
    int64_t most = pieces_in(product, product->format, step);
    for (int member = 1; member < product->members.count; member++)
        most = hn_max(most, pieces_in(product, product->members.formats[member], step));
    return (int32_t)most;
}

void hn_stream_launch(hone_recipe *recipe, const hn_product *product, const char *kernel,
                      const hn_tiling *tiling, const hn_split *split)
{
    const int64_t items[] = {hone_ceil_div(product->n, tiling->n) * tiling->group,
                             hone_ceil_div(product->m, tiling->m) * split->parts, product->batches};
    hone_launch(recipe, kernel, 3, items, (int64_t[]){tiling->group, 1, 1});
    hn_product_arguments(recipe, product, split);
}
