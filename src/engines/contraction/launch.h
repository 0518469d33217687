/* What the variants' recipes share: kernel arguments, the epilogue's defines, and splitting k. */
#ifndef HN_CONTRACTION_LAUNCH_H
#define HN_CONTRACTION_LAUNCH_H

#include "contraction.h"
#include "tile_model.h"

/* k is cut into parts, which different work-groups sum. */
typedef struct hn_split {
    int64_t parts;
    int64_t depth;    /* of each part but the last */
    hone_tensor sums; /* with several parts: f32 [parts, batches, m, n rounded up to 4] */
} hn_split;

/* Cuts k into about `parts` parts, each a multiple of `step` deep. A very long k gets more parts,
 * so that rounding errors grow as in a blocked sum. */
hn_split hn_product_cut(const hn_product *product, int64_t parts, int64_t step);
/* Adds the scratch for the parts, if there are several. */
void hn_product_add_sums(hone_recipe *recipe, const hn_product *product, hn_split *split);
/* Both of those. */
hn_split hn_product_split(hone_recipe *recipe, const hn_product *product, int64_t parts,
                          int64_t step);

/* Adds the launch that sums the parts and applies the epilogue, if there are several. The
 * source must include finish.cl. */
void hn_product_finish(hone_recipe *recipe, const hn_product *product, const hn_split *split);

/* Defines the loader of a or b: see loader.cl. With `k_inner`, `access` is along k. */
void hn_define_loader(hone_recipe *recipe, const hn_product *product, int operand, bool k_inner,
                      hn_access access);
/* Defines both, along their contiguous lines. One that has none is read along k. */
void hn_define_loaders(hone_recipe *recipe, const hn_product *product, hn_access finest);
/* Defines what epilogue.cl needs. */
void hn_define_epilogue(hone_recipe *recipe, const hn_product *product, hn_access finest);
/* `finest` above is ACCESS_ALIGNED, or else a coarser access that then stands for the finer ones,
 * so that more problems share a build. */

/* Adds the arguments that PRODUCT_PARAMETERS declares in product.cl. */
void hn_product_arguments(hone_recipe *recipe, const hn_product *product, const hn_split *split);
/* A kernel's first argument, no larger than hn_kernel_product, which the windows follow. */
void hn_arg_with_windows(hone_recipe *recipe, const hn_product *product, const void *argument,
                         size_t bytes);
/* Those of them that MATRIX_PARAMETERS declares. */
void hn_matrix_arguments(hone_recipe *recipe, const hn_product *product, const hn_split *split);

/* Refuses an empty k, extents or a count of work-groups beyond the kernels' 32-bit indices, and a
 * split of an output that needs none. Offsets into the operands always have 64 bits. */
bool hn_product_can_tile(hone_recipe *recipe, const hn_product *product, int64_t tile_m,
                         int64_t tile_n, int64_t parts);

/* All of the above for a kernel with a work-group for each task_at, and no other arguments. */
void hn_product_launch_tiles(hone_recipe *recipe, const hn_product *product, const char *kernel,
                             const hn_tiling *tiling, int64_t parts);

/* The same for a kernel with a work-item for each element of y, which takes any layouts. */
void hn_product_launch_elements(hone_recipe *recipe, const hn_product *product, const char *kernel);

/* In all batches. */
static inline int64_t hn_product_tiles(const hn_product *product, int64_t tile_m, int64_t tile_n)
{
    return product->batches * hone_ceil_div(product->m, tile_m) * hone_ceil_div(product->n, tile_n);
}

#endif
