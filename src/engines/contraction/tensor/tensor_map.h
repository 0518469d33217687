/* Tensor maps for Hopper's copy engine, encoded on the host: see docs/nvidia.md. */
#ifndef HN_TENSOR_MAP_H
#define HN_TENSOR_MAP_H

#include "tiling.h"

typedef struct hn_tensor_map {
    uint32_t words[32];
} hn_tensor_map;

/* For any matrix of such lines, wherever it lies: kernels give its address with matrix_coordinates.
 * A box is `box_lines` lines of `box_length` elements, which is 16, 32 or 64 and sets the swizzle.
 */
hn_tensor_map hn_make_tensor_map(hn_lines lines, int32_t box_lines, int32_t box_length);

#endif
