#include "geometry.h"

enum { MATRICES = 4, SKINNY_ROWS = 16 };

/* `from_end` is 1 for the last axis. Broadcast axes have stride 0. */
static int64_t stride_from_end(const hone_tensor *tensor, int32_t from_end)
{
    if (!tensor || from_end > tensor->rank)
        return 0;
    int32_t axis = tensor->rank - from_end;
    return tensor->shape[axis] == 1 ? 0 : tensor->strides[axis];
}

static void start_matrix(const hone_tensor *tensor, int operand, hn_matrix *matrix)
{
    *matrix = (hn_matrix){.tensor = tensor, .operand = operand};
    matrix->strides.row = stride_from_end(tensor, 2);
    matrix->strides.column = stride_from_end(tensor, 1);
}

/* Whether an axis carries on where one of `extent` steps ends. Products wrap rather than overflow,
 * and one that wraps is too large to be any view's stride. */
static bool continues(int64_t stride, int64_t inner_stride, int64_t extent)
{
    return (uint64_t)stride == (uint64_t)inner_stride * (uint64_t)extent;
}

/* Takes an axis into a dimension of y, if three matrices go on along it. */
static bool fold_axis(int64_t extent, const int64_t *strides, int64_t *const *into, int64_t *size)
{
    for (int i = 0; i < MATRICES - 1; i++)
        if (*size != 1 && !continues(strides[i], *into[i], *size))
            return false;
    for (int i = 0; i < MATRICES - 1 && *size == 1; i++)
        *into[i] = strides[i];
    *size *= extent;
    return true;
}

static bool fold_into_matrix(hn_matmul *product, int64_t extent, const int64_t *strides)
{
    int64_t *const rows[] = {&product->a.strides.row, &product->c.strides.row,
                             &product->y.strides.row};
    int64_t *const columns[] = {&product->b.strides.column, &product->c.strides.column,
                                &product->y.strides.column};
    const int64_t with_a[] = {strides[MATMUL_A], strides[MATMUL_C], strides[MATMUL_Y]};
    const int64_t with_b[] = {strides[MATMUL_B], strides[MATMUL_C], strides[MATMUL_Y]};
    return (strides[MATMUL_B] == 0 && fold_axis(extent, with_a, rows, &product->m)) ||
           (strides[MATMUL_A] == 0 && fold_axis(extent, with_b, columns, &product->n));
}

static void add_batch_axis(hn_matmul *product, int32_t from_end)
{
    const hone_tensor *y = product->y.tensor;
    int64_t extent = y->shape[y->rank - from_end];
    if (extent == 1)
        return;

    hn_matrix *const matrices[MATRICES] = {&product->a, &product->b, &product->c, &product->y};
    int64_t strides[MATRICES];
    for (int i = 0; i < MATRICES; i++)
        strides[i] = stride_from_end(matrices[i]->tensor, from_end);
    if (fold_into_matrix(product, extent, strides))
        return;

    product->batches *= extent;
    int32_t last = product->batch_rank - 1;
    bool merges = last >= 0;
    for (int i = 0; i < MATRICES && merges; i++)
        merges =
            continues(strides[i], matrices[i]->strides.batch[last], product->batch_shape[last]);
    if (merges) {
        product->batch_shape[last] *= extent;
        return;
    }
    for (int i = 0; i < MATRICES; i++)
        matrices[i]->strides.batch[last + 1] = strides[i];
    product->batch_shape[last + 1] = extent;
    product->batch_rank++;
}

static hn_matrix_layout layout_of(const hn_matrix_strides *strides, int64_t rows, int64_t columns)
{
    if (strides->column == 1)
        return MATRIX_ROW_MAJOR;
    if (strides->row == 1)
        return MATRIX_COLUMN_MAJOR;
    if (columns == 1)
        return MATRIX_ROW_MAJOR;
    return rows == 1 ? MATRIX_COLUMN_MAJOR : MATRIX_STRIDED;
}

static void classify(const hn_matmul *product, int64_t rows, int64_t columns, hn_matrix *matrix)
{
    hn_matrix_strides *strides = &matrix->strides;
    matrix->layout = matrix->tensor ? layout_of(strides, rows, columns) : MATRIX_STRIDED;
    if (matrix->layout == MATRIX_STRIDED)
        return;

    bool row_major = matrix->layout == MATRIX_ROW_MAJOR;
    *(row_major ? &strides->column : &strides->row) = 1;
    int64_t starts = matrix->tensor->offset | (row_major ? strides->row : strides->column);
    for (int32_t axis = 0; axis < product->batch_rank; axis++)
        starts |= strides->batch[axis];
    int64_t within_vector = MATMUL_VECTOR_BYTES / (product->dtype == HONE_F32 ? 4 : 2) - 1;
    if ((starts & within_vector) != 0)
        return;
    bool whole = ((row_major ? columns : rows) & within_vector) == 0;
    matrix->alignment = whole ? MATRIX_WHOLE_VECTORS : MATRIX_ALIGNED_STARTS;
}

static void transpose_matrix(hn_matrix *matrix)
{
    int64_t row = matrix->strides.row;
    matrix->strides.row = matrix->strides.column;
    matrix->strides.column = row;
    if (matrix->layout != MATRIX_STRIDED)
        matrix->layout =
            matrix->layout == MATRIX_ROW_MAJOR ? MATRIX_COLUMN_MAJOR : MATRIX_ROW_MAJOR;
}

void hn_matmul_transpose(hn_matmul *product)
{
    hn_matrix a = product->a;
    product->a = product->b;
    product->b = a;
    int64_t m = product->m;
    product->m = product->n;
    product->n = m;
    transpose_matrix(&product->a);
    transpose_matrix(&product->b);
    transpose_matrix(&product->c);
    transpose_matrix(&product->y);
}

void hn_matmul_geometry(const hone_problem *problem, hn_matmul *product)
{
    const hone_tensor *a = hone_operand(problem, MATMUL_A);
    const hone_tensor *c = hone_operand(problem, MATMUL_C);
    const hone_tensor *y = hone_operand(problem, MATMUL_Y);
    product->dtype = y->dtype;
    product->m = y->shape[y->rank - 2];
    product->n = y->shape[y->rank - 1];
    product->k = a->shape[a->rank - 1];
    product->alpha = product->k > 0 ? (float)hone_attr_real(problem, MATMUL_ALPHA) : 0.0F;
    product->beta = c ? (float)hone_attr_real(problem, MATMUL_BETA) : 0.0F;
    start_matrix(a, MATMUL_A, &product->a);
    start_matrix(hone_operand(problem, MATMUL_B), MATMUL_B, &product->b);
    start_matrix(product->beta != 0 ? c : NULL, MATMUL_C, &product->c);
    start_matrix(y, MATMUL_Y, &product->y);

    product->batch_rank = 0;
    product->batches = 1;
    for (int axis = 0; axis < MATMUL_BATCH_AXES; axis++)
        product->batch_shape[axis] = 1;
    for (int32_t from_end = 3; from_end <= y->rank; from_end++)
        add_batch_axis(product, from_end);

    classify(product, product->m, product->k, &product->a);
    classify(product, product->k, product->n, &product->b);
    classify(product, product->m, product->n, &product->c);
    classify(product, product->m, product->n, &product->y);
    if (product->y.layout == MATRIX_COLUMN_MAJOR)
        hn_matmul_transpose(product);
}

bool hn_matmul_skinny_geometry(const hone_problem *problem, hn_matmul *product)
{
    hn_matmul_geometry(problem, product);
    /* Rounded, so that a whole bucket goes the same way. */
    if (product->n <= SKINNY_ROWS && hone_round_extent(product->n, 1) < product->m)
        hn_matmul_transpose(product);
    return product->m <= SKINNY_ROWS;
}
