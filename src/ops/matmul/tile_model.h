/* A rough model of tiled kernels on GPUs, which orders the starting points of tuning. */
#ifndef HN_MATMUL_TILE_MODEL_H
#define HN_MATMUL_TILE_MODEL_H

#include "geometry.h"

enum { MATMUL_MAX_TILINGS = 32 };

#define MATMUL_SPLITS 1, 2, 3, 4, 5, 6, 8, 11, 16, 22, 32, 64, 128
#define MATMUL_SPLIT_KNOB HONE_HOST_KNOB("SPLIT", 1, MATMUL_SPLITS)

typedef struct hn_tiling {
    int32_t m;
    int32_t n;
    int32_t k;
    int32_t group;     /* work-items */
    double efficiency; /* the share of the peak rate that a full device reaches */
} hn_tiling;

typedef struct hn_tiling_choice {
    int32_t tiling;
    int32_t parts; /* one of MATMUL_SPLITS */
} hn_tiling_choice;

/* The tiling that should take place `rank`, from 0, each with its best split of k. */
hn_tiling_choice hn_rank_tilings(const hn_matmul *product, const hone_device_info *device,
                                 const hn_tiling *tilings, int32_t count, int32_t rank);

#endif
