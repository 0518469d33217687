/* A rough model of tiled kernels on GPUs, which orders the starting points of tuning. */
#ifndef HN_CONTRACTION_TILE_MODEL_H
#define HN_CONTRACTION_TILE_MODEL_H

#include "contraction.h"

/* Outputs times parts. More would not fill a GPU better, and would cost much scratch. */
enum { PRODUCT_MOST_PARTIAL_SUMS = 1 << 24 };

#define PRODUCT_SPLITS 1, 2, 3, 4, 6, 8, 16, 22, 32, 64, 128
#define PRODUCT_SPLIT_KNOB HONE_HOST_KNOB("SPLIT", 1, PRODUCT_SPLITS)

typedef struct hn_tiling {
    int32_t m;
    int32_t n;
    int32_t k;
    int32_t group; /* work-items */
} hn_tiling;

typedef struct hn_starting_point {
    int32_t knobs[HONE_MAX_KNOBS];
    double efficiency; /* the share of the peak rate that it reaches on a full device */
} hn_starting_point;

typedef struct hn_tile_model {
    const hn_starting_point *points;
    int32_t count;
    int32_t split_knob; /* the last of the variant's knobs */
    hn_tiling (*tiling_of)(const int32_t *knobs);
} hn_tile_model;

/* As a variant's `suggest`: its starting points from the quickest, each with its best split. */
bool hn_suggest_tiling(const hn_tile_model *model, const hone_problem *problem,
                       const hone_device_info *device, int32_t rank, int32_t *knobs);

#endif
