/* The rows engine: some axes of x make a line, and each line is either reduced to one value, or
 * normalised by its own statistics and then scaled by a weight and a bias.
 *
 * An operator names a formula of cl/engines/rows/problem.h, and says which axes make a line. The
 * engine merges the axes, finds whether lines or their neighbours run along memory, and chooses
 * vectors.
 *
 *     layout.c          that analysis, the buckets, and what all kernels are given
 *     line.c            a normalised line's right values, for references
 *     reduce.c          the variants that reduce
 *     normalise.c       the variants that normalise, for CPUs and for any device
 *     normalise_gpu.c   those for GPUs
 */
#ifndef HN_ROWS_H
#define HN_ROWS_H

#include "ops/common/index.h"
#include "ops/common/sizes.h"
#include "problem/builtin.h"

/* After index.h. */
#include "../../../cl/engines/rows/problem.h"

enum { ROWS_X, ROWS_Y, ROWS_WEIGHT, ROWS_BIAS, ROWS_VIEWS };

typedef struct hn_rows_axis {
    int64_t extent;
    int64_t strides[ROWS_VIEWS];
} hn_rows_axis;

/* Innermost first, and as few as possible but at least one. */
typedef struct hn_rows_axes {
    int32_t count;
    hn_rows_axis at[HONE_MAX_RANK];
} hn_rows_axes;

typedef struct hn_rows {
    /* The operator fills these. The views have one rank, and stride 0 where they broadcast. */
    hone_tensor views[ROWS_VIEWS]; /* one that is absent has type 0 */
    uint32_t axes;                 /* a bit for each axis of a line */
    float eps;
    int formula;                     /* starts as the operator's own */
    const hn_expression *expression; /* may stay NULL: see cl/engines/rows/normalise/operands.cl */
    float scalars[4];

    /* hn_rows_analyse fills the rest. */
    hone_dtype dtype; /* of x */
    hn_rows_axes along, kept;
    int64_t lines;
    int64_t length;
    int64_t longest; /* length in the bucket */
    int64_t inner;   /* the extent of the axis that runs along memory */
    bool is_rows;    /* that is an axis of a line */
    bool contiguous; /* its stride is 1 in x, and in a normalised y */
    bool has_ends;   /* some row may start or end inside a vector, and the kernel aligns it */
    bool wide;
    int32_t vector; /* elements in the widest aligned access */
} hn_rows;

/* The `user` of an operator on this engine. */
typedef struct hn_rows_operator {
    int formula;
    void (*view)(const hone_problem *problem, hn_rows *rows);
} hn_rows_operator;

static inline int hn_rows_formula(const void *user)
{
    return ((const hn_rows_operator *)user)->formula;
}

static inline bool hn_rows_adds(int formula)
{
    return formula == ROWS_SUM || formula == ROWS_MEAN;
}

static inline bool hn_rows_is_arg(int formula)
{
    return formula == ROWS_ARGMAX || formula == ROWS_ARGMIN;
}

/* An operator's `bucket` and `variants`. */
void hn_reduce_bucket(void *user, const hone_problem *problem, hone_bucket *bucket);
extern const hone_variant *const hn_reduce_variants[];
void hn_normalise_bucket(void *user, const hone_problem *problem, hone_bucket *bucket);
extern const hone_variant *const hn_normalise_variants[];

/* ---- For variants ---- */

enum { ROWS_PACKET_BYTES = 16, ROWS_CPU_VECTOR = 16, ROWS_CPU_TASK_ELEMENTS = 1 << 16 };

extern const hone_variant hn_normalise_held, hn_normalise_online;

void hn_rows_analyse(const hone_problem *problem, hn_rows *rows);
/* Makes the defines of problem.cl, and those of the weight and the bias for vectors of `vector`. */
void hn_rows_define(hone_recipe *recipe, const hn_rows *rows, int32_t vector);
/* Starts a launch of tiles x splits groups, with the views and the problem as arguments. */
void hn_rows_launch(hone_recipe *recipe, const char *kernel, const hn_rows *rows, int64_t tiles,
                    int64_t splits, int64_t group);

static inline int64_t hn_rows_packet_bytes(const hn_rows *rows)
{
    return rows->vector * (int64_t)hone_dtype_size(rows->dtype);
}

/* Suggestions use only what the bucket holds, so that a key makes one build. */
static inline double hn_rows_bytes_in_bucket(const hn_rows *rows)
{
    return (double)rows->longest * (double)hn_power_of_two_above(rows->lines) *
           (double)hone_dtype_size(rows->dtype);
}

/* Whether to ask the cache not to keep x. Past a size, that costs more than the cache can save. */
static inline bool hn_rows_is_worth_streaming(const hn_rows *rows, const hone_device_info *device)
{
    return device->nvidia_sm && hn_rows_bytes_in_bucket(rows) <= 0x1p28;
}

#endif
