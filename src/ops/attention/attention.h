/* What the dense and block-sparse attention operators share with their variants. A variant serves
 * both: its kernel walks a list of key tiles, and cl/ops/attention/problem.cl makes that list. */
#ifndef HN_OPS_ATTENTION_H
#define HN_OPS_ATTENTION_H

#include <hone/extend.h>
#include <hone/ops.h>

#include "../../../cl/ops/attention/shape.h"

/* Kernels count positions in 32 bits, and add two of them. Offsets are 64 bits wide. */
#define HN_ATTENTION_MAX_COUNT 1000000000

/* The dense operator has a mask where the sparse one has its blocks. */
enum {
    HN_ATTENTION_Q,
    HN_ATTENTION_K,
    HN_ATTENTION_V,
    HN_ATTENTION_MASK,
    HN_ATTENTION_BLOCKS = HN_ATTENTION_MASK,
    HN_ATTENTION_SIZES,
    HN_ATTENTION_DENSE_Y = HN_ATTENTION_MASK + 1,
    HN_ATTENTION_SPARSE_Y = HN_ATTENTION_SIZES + 1,
    HN_ATTENTION_LENGTHS = HN_ATTENTION_DENSE_Y + 1,
    HN_ATTENTION_SINKS
};
enum {
    HN_ATTENTION_SCALE,
    HN_ATTENTION_CAUSAL,
    HN_ATTENTION_PRECISION,
    HN_ATTENTION_WINDOW,
    HN_ATTENTION_SOFTCAP,
    HN_ATTENTION_BLOCK = HN_ATTENTION_CAUSAL
};
/* The limit on both head sizes, but in the dense operator. */
enum { HN_ATTENTION_MAX_SPARSE_DEPTH = 256 };
enum { HN_AXIS_BATCH, HN_AXIS_HEAD, HN_AXIS_ROW, HN_AXIS_COLUMN };

/* A checked problem of either operator. Absent tensors are NULL. */
typedef struct hn_attention {
    const hone_tensor *q, *k, *v, *y, *mask, *blocks, *sizes, *lengths, *sinks;
    const hone_tensor *summary; /* of the mask, in scratch: see hn_attention_summarise */
    int y_operand;
    hone_precision precision;
    hn_attention_shape shape;
} hn_attention;

/* A run of consecutive keys. */
typedef struct hn_key_range {
    int64_t first, count;
} hn_key_range;

/* A value, and the error that a kernel may leave in it. */
typedef struct hn_estimate {
    double value, error;
} hn_estimate;

/* ---- operators.c ---- */

/* For `check`: the rules of the sparse operators for q, k and v, and the y that follows. */
hone_status hn_attention_check_tensors(hone_problem *problem, int y_operand);

/* ---- problem.c ---- */

hn_attention hn_attention_of(const hone_problem *problem);
hn_attention_layout hn_attention_layout_of(const hone_tensor *tensor);
/* The keys that one aligned load of a mask can take: 8, 2 or 1. It is 0 if they are not contiguous.
 */
int32_t hn_attention_mask_width(const hn_attention *attention);
/* A head size as the bucket holds it, and so as kernels may be built for: a multiple of 16. */
int32_t hn_attention_padded(int32_t depth);
/* Whether tensor cores may take q and the weights in the type of k and v. */
bool hn_attention_may_narrow(const hn_attention *attention);
/* Whether it pays to summarise the mask first: several heads share it, and it is large. */
bool hn_attention_wants_summary(const hn_attention *attention);
/* Defines what problem.cl needs. */
void hn_attention_define(hone_recipe *recipe, const hn_attention *attention);
/* Adds the arguments that ATTENTION_PARAMETERS declares. */
void hn_attention_arguments(hone_recipe *recipe, const hn_attention *attention);

/* ---- reference.c ---- */

/* A query's keys are hn_attention_range_count ranges, some of which may be empty. `row` is the
 * query's batch, head and position. */
int64_t hn_attention_range_count(const hn_attention *attention);
hn_key_range hn_attention_range(const hn_attention *attention, const hone_data *data,
                                const int64_t *row, int64_t entry);
/* The real keys of a block, which must exist. */
int64_t hn_attention_block_size(const hn_attention *attention, const hone_data *data,
                                int64_t block);
/* One row of y over the given keys, and the error allowed in each of its elements. */
void hn_attention_row(const hn_attention *attention, const hone_data *data, const int64_t *row,
                      const hn_key_range *ranges, int64_t range_count, hn_estimate *results);
bool hn_attention_reference(void *user, const hone_problem *problem, hone_data *data);

/* ---- inputs.c ---- */

void hn_attention_generate(void *user, const hone_problem *problem, hone_data *data, uint64_t seed);
void hn_attention_dense_example(void *user, hone_problem *problem, uint64_t seed);
void hn_attention_sparse_example(void *user, hone_problem *problem, uint64_t seed);

/* ---- Variants ---- */

extern const hone_variant hn_attention_decode;
extern const hone_variant hn_attention_mma_split;
extern const hone_variant hn_attention_wgmma;
extern const hone_variant hn_attention_mma;
extern const hone_variant hn_attention_split;
extern const hone_variant hn_attention_cpu;
extern const hone_variant hn_attention_tiled;
extern const hone_variant hn_attention_plain;
extern const hone_variant hn_attention_matrix;

#endif
