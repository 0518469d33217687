/* A checked matmul problem in its simplest form, which is all that the variants look at. */
#ifndef HN_MATMUL_GEOMETRY_H
#define HN_MATMUL_GEOMETRY_H

#include <hone/extend.h>

enum { MATMUL_A, MATMUL_B, MATMUL_C, MATMUL_Y };
enum { MATMUL_ALPHA, MATMUL_BETA };
enum { MATMUL_BATCH_AXES = HONE_MAX_RANK - 2, MATMUL_VECTOR_BYTES = 16 };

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

/* In elements. The stride of an extent of 1 is 0, or 1 where the layout says so. */
typedef struct hn_matrix_strides {
    int64_t row;
    int64_t column;
    int64_t batch[MATMUL_BATCH_AXES]; /* 0 past the batch rank */
} hn_matrix_strides;

typedef struct hn_matrix {
    const hone_tensor *tensor; /* for hone_arg_tensor; NULL for a c that is not read */
    int operand;
    hn_matrix_strides strides;
    hn_matrix_layout layout;
    hn_matrix_alignment alignment;
} hn_matrix;

/* y [m, n] = alpha a [m, k] b [k, n] + beta c, in each batch.
 *
 * Batch axes are merged where the strides allow, and folded into m or n where they share b or a. A
 * column-major y is computed as its transpose, so `a` here may be the caller's b. */
typedef struct hn_matmul {
    hone_dtype dtype;
    int32_t batch_rank;
    int64_t m;
    int64_t n;
    int64_t k;
    int64_t batches;
    int64_t batch_shape[MATMUL_BATCH_AXES]; /* innermost first; 1 past the batch rank */
    float alpha;
    float beta; /* 0 if c is not read */
    hn_matrix a;
    hn_matrix b;
    hn_matrix c;
    hn_matrix y;
} hn_matmul;

void hn_matmul_geometry(const hone_problem *problem, hn_matmul *product);

/* Restates the product as y' = b' a'. */
void hn_matmul_transpose(hn_matmul *product);

/* As hn_matmul_geometry, transposed if that leaves fewer rows. False if there are over 16. */
bool hn_matmul_skinny_geometry(const hone_problem *problem, hn_matmul *product);

/* How a kernel can read a matrix's lines, as in matmul/quads.cl. */
enum { MATRIX_BY_VECTORS, MATRIX_BY_ELEMENTS, MATRIX_BY_STRIDES };

static inline int hn_matrix_access(const hn_matrix *matrix)
{
    if (matrix->layout == MATRIX_STRIDED)
        return MATRIX_BY_STRIDES;
    return matrix->alignment == MATRIX_WHOLE_VECTORS ? MATRIX_BY_VECTORS : MATRIX_BY_ELEMENTS;
}

/* Whether rows can be read or written as aligned 16-byte vectors. */
static inline bool hn_matrix_has_vector_rows(const hn_matrix *matrix)
{
    return matrix->layout == MATRIX_ROW_MAJOR && matrix->alignment == MATRIX_WHOLE_VECTORS;
}

#endif
