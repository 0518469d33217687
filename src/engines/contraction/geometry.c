#include "members.h"

enum { SKINNY_ROWS = 16 };

const char *const hn_epilogue_names[] = {"x", "d", "e", NULL};
const char *const hn_precision_names[] = {"exact", "half", "int8", NULL};

hone_dtype hn_half_type(hone_dtype a, hone_dtype b, hone_precision precision)
{
    b = b == HONE_U8 ? HONE_F32 : b;
    if (a != HONE_F32 && b != HONE_F32)
        return a == b ? a : 0;
    if (precision == HONE_PRECISION_EXACT)
        return 0;
    /* Of the two, only bf16 has f32's range. */
    return a == HONE_F16 || b == HONE_F16 ? HONE_F16 : HONE_BF16;
}

/* `from_end` is 1 for the last axis. Broadcast axes have stride 0. */
static int64_t stride_from_end(const hone_tensor *tensor, int32_t from_end)
{
    if (!tensor || from_end > tensor->rank)
        return 0;
    int32_t axis = tensor->rank - from_end;
    return tensor->shape[axis] == 1 ? 0 : tensor->strides[axis];
}

/* Whether an axis carries on where one of `extent` steps ends. Products wrap rather than overflow,
 * and one that wraps is too large to be any view's stride. */
static bool continues(int64_t stride, int64_t inner_stride, int64_t extent)
{
    return (uint64_t)stride == (uint64_t)inner_stride * (uint64_t)extent;
}

/* Takes a batch axis into y's rows or columns, if `shared` stays and all others go on along it. */
static bool fold_axis(hn_product *product, int shared, int64_t extent, const int64_t *strides)
{
    int64_t *size = shared == PRODUCT_B ? &product->m : &product->n;
    int64_t *into[PRODUCT_MATRICES];
    if (product->windowing.axes)
        return false;
    if (product->experts.tensor && (shared == PRODUCT_A || strides[PRODUCT_EXPERTS] != 0))
        return false;
    for (int i = 0; i < PRODUCT_MATRICES; i++) {
        hn_matrix_strides *own = &product->matrices[i].strides;
        into[i] = shared == PRODUCT_B ? &own->row : &own->column;
        if (i == shared ? strides[i] != 0 : *size != 1 && !continues(strides[i], *into[i], *size))
            return false;
    }
    for (int i = 0; i < PRODUCT_MATRICES && *size == 1; i++)
        if (i != shared)
            *into[i] = strides[i];
    *size *= extent;
    return true;
}

static void add_batch_axis(hn_product *product, int32_t from_end)
{
    const hone_tensor *y = product->y.tensor;
    int64_t extent = y->shape[y->rank - from_end];
    if (extent == 1)
        return;

    hn_matrix *matrices = product->matrices;
    int64_t strides[PRODUCT_MATRICES];
    for (int i = 0; i < PRODUCT_MATRICES; i++)
        strides[i] = stride_from_end(matrices[i].tensor, from_end);
    if (fold_axis(product, PRODUCT_B, extent, strides) ||
        fold_axis(product, PRODUCT_A, extent, strides))
        return;

    product->batches *= extent;
    int32_t last = product->batch_rank - 1;
    bool merges = last >= 0;
    for (int i = 0; i < PRODUCT_MATRICES && merges; i++)
        merges = continues(strides[i], matrices[i].strides.batch[last], product->batch_shape[last]);
    if (merges) {
        product->batch_shape[last] *= extent;
        return;
    }
    for (int i = 0; i < PRODUCT_MATRICES; i++)
        matrices[i].strides.batch[last + 1] = strides[i];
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

static void classify(const hn_product *product, int64_t rows, int64_t columns, hn_matrix *matrix)
{
    hn_matrix_strides *strides = &matrix->strides;
    if (product->windowing.axes && matrix == &product->a) {
        matrix->has_windows = true;
        matrix->layout = product->windowing.layout;
        matrix->alignment = product->windowing.is_aligned ? MATRIX_WHOLE_VECTORS : MATRIX_UNALIGNED;
        return;
    }
    matrix->layout = matrix->tensor ? layout_of(strides, rows, columns) : MATRIX_STRIDED;
    bool is_quantised = product->format && matrix == &product->b;
    if (is_quantised)
        matrix->layout = strides->row == 1 ? MATRIX_COLUMN_MAJOR : MATRIX_STRIDED;
    if (!matrix->tensor || matrix->layout == MATRIX_STRIDED)
        return;

    bool row_major = matrix->layout == MATRIX_ROW_MAJOR;
    *(row_major ? &strides->column : &strides->row) = 1;
    int64_t starts = matrix->tensor->offset | (row_major ? strides->row : strides->column);
    for (int32_t axis = 0; axis < product->batch_rank; axis++)
        starts |= strides->batch[axis];
    starts |= matrix == &product->b ? product->expert_stride : 0;
    int64_t element_bytes = is_quantised ? 1 : matrix->tensor->dtype == HONE_F32 ? 4 : 2;
    int64_t within_vector = PRODUCT_VECTOR_BYTES / element_bytes - 1;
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

void hn_product_transpose(hn_product *product)
{
    hn_matrix a = product->a;
    product->a = product->b;
    product->b = a;
    int64_t m = product->m;
    product->m = product->n;
    product->n = m;
    for (int i = 0; i < PRODUCT_MATRICES; i++)
        transpose_matrix(&product->matrices[i]);
}

void hn_analyse_member(const hone_problem *problem, int member, hn_product *product)
{
    const hn_contraction_operator *op = hn_operator_user(problem);
    product->members = (hn_members){.problem = problem, .viewed = member};
    product->format = HONE_FORMAT_NONE;
    product->expert_count = product->expert_stride = 0;
    product->experts.tensor = NULL;
    product->windowing.axes = 0;
    product->refusal = NULL;
    op->view(problem, product);
    const hone_tensor *a = product->a.tensor, *y = product->y.tensor;
    product->m = y->shape[y->rank - 2];
    product->n = y->shape[y->rank - 1];
    product->k = product->experts.tensor && !product->expert_count ? 0 : a->shape[a->rank - 1];
    product->alpha = product->k > 0 ? product->alpha : 0;
    for (int i = 0; i < PRODUCT_MATRICES; i++) {
        bool is_read = i < PRODUCT_C || i == PRODUCT_EXPERTS ||
                       (i == PRODUCT_C ? product->beta != 0
                                       : product->epilogue &&
                                             hn_expression_uses(product->epilogue, i - PRODUCT_C));
        const hone_tensor *tensor = is_read ? product->matrices[i].tensor : NULL;
        product->matrices[i] = (hn_matrix){
            .tensor = tensor,
            .strides = {.row = stride_from_end(tensor, 2), .column = stride_from_end(tensor, 1)}};
    }

    product->batch_rank = 0;
    product->batches = 1;
    for (int axis = 0; axis < PRODUCT_BATCH_AXES; axis++)
        product->batch_shape[axis] = 1;
    for (int32_t from_end = 3; from_end <= y->rank; from_end++)
        add_batch_axis(product, from_end);

    for (int i = 0; i < PRODUCT_EXPERTS; i++)
        classify(product, i == PRODUCT_B ? product->k : product->m,
                 i == PRODUCT_A ? product->k : product->n, &product->matrices[i]);
    if (product->y.layout == MATRIX_COLUMN_MAJOR && hn_product_can_transpose(product))
        hn_product_transpose(product);
}

void hn_product_analyse(const hone_problem *problem, hn_product *product)
{
    hn_analyse_member(problem, 0, product);
    for (int member = 1; member < product->members.count; member++) {
        hn_product own;
        hn_analyse_member(problem, member, &own);
        hn_join_member(product, &own);
    }
    if (product->members.count)
        hn_classify_shared_rows(product);
}

bool hn_product_analyse_skinny(const hone_problem *problem, hn_product *product)
{
    hn_product_analyse(problem, product);
    /* Rounded, so that a whole bucket goes the same way. */
    if (product->n <= SKINNY_ROWS && hone_round_extent(product->n, 1) < product->m &&
        hn_product_can_transpose(product))
        hn_product_transpose(product);
    return product->m <= SKINNY_ROWS && !product->format;
}

static const char *matrix_class(const hn_matrix *matrix)
{
    static const char *const words[][3] = {
        [MATRIX_ROW_MAJOR] = {"rows-unaligned", "rows-ragged", "rows"},
        [MATRIX_COLUMN_MAJOR] = {"columns-unaligned", "columns-ragged", "columns"},
        [MATRIX_STRIDED] = {"strided"},
    };
    return matrix->tensor ? words[matrix->layout][matrix->alignment] : "none";
}

/* How tiles fill the device turns on m, n and the batches, so large ones get two steps an octave.
 */
static int64_t round_tiled_extent(int64_t extent, int64_t finer_above)
{
    return hone_round_extent(extent, extent > finer_above ? 2 : 1);
}

void hn_product_bucket(void *user, const hone_problem *problem, hone_bucket *bucket)
{
    static const struct {
        int matrix;
        const char *layout, *type, *repeats;
    } fields[] = {{PRODUCT_A, "a", "a.type", NULL},        {PRODUCT_B, "b", "b.type", NULL},
                  {PRODUCT_C, "c", "c.type", NULL},        {PRODUCT_Y, "y", NULL, NULL},
                  {PRODUCT_D, "d", "d.type", "d.repeats"}, {PRODUCT_E, "e", "e.type", "e.repeats"}};
    hn_product product;
    hn_product_analyse(problem, &product);
    hone_bucket_word(bucket, "type", hone_dtype_name(product.y.tensor->dtype));
    hone_bucket_extent(bucket, "batch", round_tiled_extent(product.batches, 2));
    hone_bucket_extent(bucket, "m", round_tiled_extent(product.m, 128));
    hone_bucket_extent(bucket, "n", round_tiled_extent(product.n, 128));
    hone_bucket_extent(bucket, "k", hone_round_extent(product.k, 1));
    for (int at = 0; at < PRODUCT_EXPERTS; at++) {
        const hn_matrix *matrix = &product.matrices[fields[at].matrix];
        if (matrix->tensor || !fields[at].repeats)
            hone_bucket_word(bucket, fields[at].layout, matrix_class(matrix));
        if (matrix->tensor && matrix->tensor->dtype != product.y.tensor->dtype)
            hone_bucket_word(bucket, fields[at].type, hone_dtype_name(matrix->tensor->dtype));
        if (matrix->tensor && fields[at].repeats)
            hone_bucket_int(bucket, fields[at].repeats,
                            hn_extra_repeats(&product, fields[at].matrix));
    }
    if (product.precision != HONE_PRECISION_EXACT)
        hone_bucket_word(bucket, "precision",
                         product.format ? hn_precision_names[product.precision] : "half");
    if (product.experts.tensor)
        hone_bucket_extent(bucket, "experts", hone_round_extent(product.expert_count, 1));
    if (product.members.count)
        hn_bucket_members(bucket, &product.members);
}
