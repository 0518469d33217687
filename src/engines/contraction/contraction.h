/* The contraction engine: y = epilogue(alpha a b + beta c, d, e), in each batch.
 *
 * An operator views its operands as matrices. The engine merges their batch axes, classifies their
 * layouts, and owns the tiles, the pipelines and the splits of k. Its kernels read a and b through
 * cl/engines/contraction/loader.cl, and finish every sum through epilogue.cl beside it.
 *
 *     geometry.c      that analysis, and the bucket
 *     launch.c        what the kernels are given, and splitting k
 *     members.c       several products of one a as one launch, with a norm before them
 *     tile_model.c    first guesses for the tiled variants
 *     tensor/         the variants for half-precision matrix units
 *     stream/         the variants that decode a quantised b on its way to the arithmetic
 *     the rest        a variant each
 */
#ifndef HN_CONTRACTION_H
#define HN_CONTRACTION_H

#include "ops/common/formats.h"
#include "ops/common/fused.h"
#include "ops/common/index.h"
#include "problem/builtin.h"

#include <hone/ops.h>

/* After stdint.h. */
#include "../../../cl/engines/contraction/product.h"
#include "../../../cl/engines/contraction/windowed.h"

/* c, d and e are the extras, which the epilogue reads. `experts` has only batch axes. */
enum {
    PRODUCT_A,
    PRODUCT_B,
    PRODUCT_Y,
    PRODUCT_C,
    PRODUCT_D,
    PRODUCT_E,
    PRODUCT_EXPERTS,
    PRODUCT_MATRICES
};
enum { PRODUCT_VECTOR_BYTES = 16 };

/* x, d and e. */
extern const char *const hn_epilogue_names[];
/* In the order of hone_precision. */
extern const char *const hn_precision_names[];
/* "none" and the norms' operators, in the order of NORM_NONE and those after it. */
extern const char *const hn_prologue_names[];

typedef enum hn_matrix_layout {
    MATRIX_ROW_MAJOR,    /* the column stride is 1 */
    MATRIX_COLUMN_MAJOR, /* the row stride is 1 */
    MATRIX_STRIDED
} hn_matrix_layout;

/* Of a matrix's contiguous lines, in every batch. */
typedef enum hn_matrix_alignment {
    MATRIX_UNALIGNED,
    MATRIX_ALIGNED_STARTS, /* each starts at a multiple of 16 bytes */
    MATRIX_WHOLE_VECTORS   /* and ends at one */
} hn_matrix_alignment;

typedef struct hn_matrix {
    const hone_tensor *tensor; /* for hone_arg_tensor; NULL for an extra that is not read */
    hn_matrix_strides strides;
    hn_matrix_layout layout;
    hn_matrix_alignment alignment;
    bool has_windows;
} hn_matrix;

/* What a is, if it is no matrix in memory. Its tensor then gives only its start, its shape and its
 * batch strides. */
typedef struct hn_windowing {
    int32_t axes; /* 0 if a is a matrix */
    bool taps_outer;
    hn_matrix_layout layout; /* of the terms that lie close together */
    bool is_aligned;         /* each tap's channels are whole, aligned vectors */
    hn_windows windows;
} hn_windowing;

/* Products of the same few rows, whose columns are taken one after another. The operator views one
 * at a time. They may differ in n, in strides and in b's format, but not in types. */
typedef struct hn_members {
    const hone_problem *problem;
    int viewed;
    /* The operator fills the next seven, unless it has no members. */
    int count;
    bool is_gated; /* all have one y, and each reads what the one before it wrote there, as d */
    int with_d;    /* a bit for each that has one; the others read 0 */
    int norm;      /* of a's rows: NORM_NONE, NORM_RMS or NORM_LAYER */
    float eps;
    const hone_tensor *weight, *bias;
    hone_format formats[HN_MEMBERS]; /* of those after the first */
} hn_members;

/* A product of a [m, k] and b [k, n] in its simplest form, which is all that variants look at.
 *
 * Batch axes are merged where the strides allow, and folded into m or n where they share b or a. A
 * column-major y is computed as its transpose, so `a` here may be the caller's b. */
typedef struct hn_product {
    /* The operator fills these, and each matrix's tensor. */
    float alpha;
    float beta;
    const hn_expression *epilogue; /* of hn_epilogue_names; may be NULL */
    hone_precision precision;
    hone_format format; /* of b, whose rows are then the bytes of its columns */
    /* With `experts`, each batch's index picks one of so many b, which lie this far apart. */
    int64_t expert_count;
    int64_t expert_stride;
    union {
        hn_matrix matrices[PRODUCT_MATRICES];
        struct {
            hn_matrix a, b, y, c, d, e, experts;
        };
    };
    hone_tensor views[PRODUCT_MATRICES]; /* room for tensors that are not operands as they came */

    hn_members members;
    hn_windowing windowing;
    const char *refusal; /* why no tiled variant can run it, or NULL */

    /* hn_product_analyse fills the rest. */
    int32_t batch_rank;
    int64_t m;
    int64_t n;
    int64_t k;
    int64_t batches;
    int64_t batch_shape[PRODUCT_BATCH_AXES]; /* innermost first; 1 past the batch rank */
} hn_product;

/* The `user` of an operator on this engine. */
typedef struct hn_contraction_operator {
    void (*view)(const hone_problem *problem, hn_product *product);
} hn_contraction_operator;

/* An operator's `bucket` and `variants`. The most specialised variant comes first: before tuning,
 * the first that accepts a problem serves it. */
void hn_product_bucket(void *user, const hone_problem *problem, hone_bucket *bucket);
extern const hone_variant hn_product_gemv, hn_product_wgmma, hn_product_mma, hn_product_cpu_skinny,
    hn_product_cpu, hn_product_dmma, hn_product_skinny, hn_product_tiled, hn_product_clblast,
    hn_product_plain, hn_product_matrix, hn_product_tiled_half;
/* They come last, since nothing is known of their speed on the GPUs that they are for. */
#define HN_UNTRIED_VARIANTS &hn_product_matrix, &hn_product_tiled_half
#if HN_HAS_CLBLAST
#define HN_LIBRARY_VARIANTS &hn_product_clblast,
#else
#define HN_LIBRARY_VARIANTS
#endif
#define HN_PRODUCT_VARIANTS                                                                        \
    &hn_product_gemv, &hn_product_wgmma, &hn_product_mma, &hn_product_cpu_skinny, &hn_product_cpu, \
        &hn_product_dmma, &hn_product_skinny, &hn_product_tiled,                                   \
        HN_LIBRARY_VARIANTS &hn_product_plain, HN_UNTRIED_VARIANTS

/* The same for an operator whose b may be quantised. */
extern const hone_variant hn_product_stream_int8, hn_product_stream_mma, hn_product_stream_wgmma,
    hn_product_cpu_stream, hn_product_stream;
#define HN_QUANTISED_VARIANTS                                                                      \
    &hn_product_stream_int8, &hn_product_stream_mma, &hn_product_stream_wgmma, &hn_product_wgmma,  \
        &hn_product_mma, &hn_product_cpu_stream, &hn_product_stream
/* Those that take windows. */
#define HN_WINDOW_VARIANTS &hn_product_wgmma, &hn_product_mma, &hn_product_cpu, &hn_product_tiled
/* For indexed_matmul, which it calls in turn. */
extern const hone_variant hn_product_sorted;

/* The 16-bit type in which tensor cores may multiply these types, or 0 if there is none. Quantised
 * weights count as f32. */
hone_dtype hn_half_type(hone_dtype a, hone_dtype b, hone_precision precision);

/* ---- For variants ---- */

/* With members, it gives one that stands for them all: as wide as they are together, and with the
 * least convenient of their layouts. Only the variants below can run that. */
void hn_product_analyse(const hone_problem *problem, hn_product *product);
void hn_analyse_member(const hone_problem *problem, int member, hn_product *product);
#define HN_MEMBER_VARIANTS                                                                         \
    &hn_product_gemv, &hn_product_stream_int8, &hn_product_cpu_stream, &hn_product_stream,         \
        &hn_product_cpu_skinny, &hn_product_skinny

/* Only b can be quantised, be picked by an index, or have members. */
static inline bool hn_product_can_transpose(const hn_product *product)
{
    return !product->format && !product->experts.tensor && !product->members.count;
}

/* Restates the product as y' = b' a'. */
void hn_product_transpose(hn_product *product);

/* As hn_product_analyse, transposed if that leaves fewer rows. False if there are over 16, or
 * if b is quantised. */
bool hn_product_analyse_skinny(const hone_problem *problem, hn_product *product);

/* How a kernel can read along a matrix's contiguous lines. */
static inline hn_access hn_line_access(const hn_matrix *matrix)
{
    if (matrix->layout == MATRIX_STRIDED)
        return matrix->tensor ? ACCESS_STRIDED : ACCESS_ABSENT;
    return matrix->alignment == MATRIX_WHOLE_VECTORS ? ACCESS_ALIGNED : ACCESS_UNALIGNED;
}

/* The same along its rows. */
static inline hn_access hn_row_access(const hn_matrix *matrix)
{
    return matrix->layout == MATRIX_COLUMN_MAJOR ? ACCESS_STRIDED : hn_line_access(matrix);
}

/* A bit if an extra is the same in all rows, as a bias is, and another if in all columns. The
 * bucket tells that of d and e, but not of c, whose keys are older. */
enum { SAME_IN_ROWS = 1, SAME_IN_COLUMNS = 2 };
static inline int hn_extra_repeats(const hn_product *product, int extra)
{
    const hn_matrix_strides *strides = &product->matrices[extra].strides;
    return extra == PRODUCT_C
               ? 0
               : (strides->row ? 0 : SAME_IN_ROWS) | (strides->column ? 0 : SAME_IN_COLUMNS);
}

#endif
