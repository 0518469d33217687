/* The knobs of the wgmma variant, for its recipe and for its first guesses. */
#ifndef HN_CONTRACTION_WGMMA_H
#define HN_CONTRACTION_WGMMA_H

#include "tiling.h"

enum {
    TILE_M,
    TILE_N,
    SLICES,
    TRANSPOSED,
    SPLIT,
    SPARE_STAGES,
    STREAMED,
    BAND_ROWS,
    FUSED,
    DIRECT
};
enum { STREAMED_A = 1, STREAMED_B = 2, A_STAYS = 4, B_STAYS = 8 };
enum { TILE_K = 64, WARP_ROWS = 16, WARPGROUP_WARPS = 4, WARPGROUP_ROWS = 64, WIDEST_FUSED = 128 };

#define WGMMA_SPLITS 1, 2, 3, 4, 8, 16, 32, 64, 128

/* What follows from the knobs. */
typedef struct hn_wgmma_shape {
    int32_t consumer_warps;
    int32_t stages;
    int32_t strip_slots;
    bool shares_registers;
} hn_wgmma_shape;

/* Transposes the product if the knobs say so. Returns why they do not suit it, or NULL. */
const char *hn_wgmma_apply(const int32_t *knobs, hn_product *product, hn_wgmma_shape *shape);

bool hn_wgmma_suggest(void *user, const hone_problem *problem, const hone_device_info *device,
                      int32_t rank, int32_t *knobs);

#endif
