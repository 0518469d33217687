/* How a and b reach the tensor-core kernels. The copy engines take only aligned 16-bit lines. Any
 * other operand goes through its loader: into an aligned copy first, or directly into the tiles. */
#ifndef HN_CONTRACTION_PACK_H
#define HN_CONTRACTION_PACK_H

#include "../contraction.h"

typedef struct hn_packed {
    hone_tensor a;
    hone_tensor b;
    bool is_direct[2];
    bool gathers; /* the one direct operand is of aligned windows: see tensor/windows.cl */
} hn_packed;

#define TENSOR_DIRECT_KNOB HONE_HOST_KNOB("DIRECT", 0, 0, 1)

/* Defines DTYPE and the loaders. If a or b has another type or is less aligned than `needed`, and
 * unless `direct`, adds a launch that copies it into `packed`, and makes the product refer to that.
 * False, with a refusal, if the copies would be too large. */
bool hn_pack_operands(hone_recipe *recipe, hn_product *product, hn_matrix_alignment needed,
                      bool direct, hn_packed *packed);

#endif
