/* What the tensor-core kernels are told of a product. For the host and for kernels. It is small,
 * and holds no plain divisors, because all that a kernel reads and computes before its first load
 * adds to its latency. */
#ifndef HN_CONTRACTION_TENSOR_TILING_H
#define HN_CONTRACTION_TENSOR_TILING_H

typedef struct hn_tensor_strides {
    int64_t outer_batch;
    int64_t inner_batch;
    int64_t row;
    int64_t column;
} hn_tensor_strides;

typedef struct hn_tensor_tiling {
    int32_t m, n, k;
    float alpha, beta;
    int32_t steps; /* of TILE_K, in one part of k */
    int32_t tiles; /* in all batches */
    int32_t full_bands;
    hn_divisor inner_batches, batch_tiles, band_tiles, band_height, last_band_height;
    hn_tensor_strides a, b, y, c, d, e, experts;
    int64_t expert_count;
    int64_t expert_stride; /* in b */
#ifdef WINDOWED
    hn_windows windows;
#endif
} hn_tensor_tiling;

/* Of one operand that is copied first. The strides are the source's. */
typedef struct hn_packing {
    hn_divisor line_vectors, lines, inner_batches;
    int64_t outer_stride, k_stride, inner_batch_stride, outer_batch_stride;
    int32_t length;
    uint32_t vectors; /* 0 if the operand is not packed */
} hn_packing;

/* A tile is stored as panels of swizzled rows: this is their width, for rows of so many elements.
 */
#define PANEL_WIDTH(elements) ((elements) % 64 == 0 ? 64 : (elements) % 32 == 0 ? 32 : 16)

#endif
