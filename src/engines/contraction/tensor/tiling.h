/* What the recipes of the tensor-core variants share. */
#ifndef HN_TENSOR_TILING_H
#define HN_TENSOR_TILING_H

#include "../launch.h"

#include "../../../../cl/engines/contraction/tensor/tiling.h"

enum { TENSOR_ELEMENT_BYTES = 2, TENSOR_BATCH_AXES = 2, TENSOR_LANES = 32 };

/* An operand as the kernels read it: lines of consecutive elements. */
typedef struct hn_lines {
    bool along_k;
    int64_t count;
    int64_t length;
    int64_t pitch;
} hn_lines;

/* A strided operand counts as lying along k, which is how it is packed. */
hn_lines hn_lines_of_a(const hn_product *product);
hn_lines hn_lines_of_b(const hn_product *product);

/* What the tensor cores multiply; 0 if they cannot. */
static inline hone_dtype hn_tensor_type(const hn_product *product)
{
    return hn_half_type(product->a.tensor->dtype, product->b.tensor->dtype, product->precision);
}

/* Why these kernels cannot compute the product, or NULL. */
const char *hn_tensor_refusal(const hn_product *product);

typedef struct hn_tiles {
    int32_t m;
    int32_t n;
    int32_t k;
    int32_t band_rows; /* of y, that are walked column by column */
} hn_tiles;

/* Adds the defines that the kernels share, and the arguments that TILING_PARAMETERS declares. */
void hn_tensor_arguments(hone_recipe *recipe, const hn_product *product, hn_tiles tiles,
                         const hn_split *split);

#endif
