/* Aligned copies of the operands that the tensor-core kernels cannot read in place. */
#ifndef HN_MATMUL_PACK_H
#define HN_MATMUL_PACK_H

#include "../geometry.h"

typedef struct hn_packed {
    hone_tensor a;
    hone_tensor b;
} hn_packed;

/* If a or b is less aligned than `needed`, adds a launch that copies it into `packed`, and makes
 * the product refer to that. False, with a refusal, if the copies would be too large. */
bool hn_pack_operands(hone_recipe *recipe, hn_matmul *product, hn_matrix_alignment needed,
                      hn_packed *packed);

#endif
