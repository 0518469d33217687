#include "rows.h"

/* Longer rows are aligned by the kernel, so their alignment makes fewer keys. Their lengths are
 * told apart more finely when they are normalised: a tighter fit saves registers. */
enum { SHORT_ROW = 128, PACKETS_WORTH_ALIGNING = 4, FINE_STEPS = 2, AS_NUMBERED = -1 };

static bool normalises(const hn_rows *rows)
{
    return rows->formula >= ROWS_SOFTMAX;
}

/* How far apart neighbours are in a view. An axis that goes nowhere ranks last. */
static int64_t distance(const hn_rows_axis *axis, int view)
{
    if (axis->extent <= 1)
        return INT64_MAX;
    return axis->strides[view] == 0 ? INT64_MAX - 1 : axis->strides[view];
}

/* Unsigned arithmetic, here and below, since the other extents of an empty view may overflow. */
static bool continues(const hn_rows_axis *inner, const hn_rows_axis *outer)
{
    bool all = true;
    for (int view = 0; view < ROWS_VIEWS; view++)
        all &= (uint64_t)outer->strides[view] ==
               (uint64_t)inner->extent * (uint64_t)inner->strides[view];
    return all;
}

/* Collapses the axes in `mask`, in the order that a view has them in memory. It is hone_collapse
 * without the copying, since this runs twice on every call. Returns the product of the extents. */
static int64_t gather_axes(const hn_rows *rows, uint32_t mask, int order, hn_rows_axes *axes)
{
    const hone_tensor *x = &rows->views[ROWS_X];
    bool y_stays = mask == rows->axes && !normalises(rows);
    uint64_t positions = 1;
    int32_t count = 0;
    axes->at[0] = (hn_rows_axis){1, {1, 1}};
    for (int32_t axis = x->rank - 1; axis >= 0; axis--) {
        if (!(mask >> axis & 1) || x->shape[axis] == 1)
            continue;
        hn_rows_axis next = {x->shape[axis], {x->strides[axis]}};
        for (int view = ROWS_Y; view < ROWS_VIEWS && !y_stays; view++)
            next.strides[view] = rows->views[view].dtype ? rows->views[view].strides[axis] : 0;
        int32_t place = count++;
        for (; order != AS_NUMBERED && place > 0 &&
               distance(&axes->at[place - 1], order) > distance(&next, order);
             place--)
            axes->at[place] = axes->at[place - 1];
        axes->at[place] = next;
        positions *= (uint64_t)next.extent;
    }

    hn_rows_axis *last = axes->at;
    for (const hn_rows_axis *next = last + 1; next < axes->at + count; next++) {
        if (continues(last, next))
            last->extent = (int64_t)((uint64_t)last->extent * (uint64_t)next->extent);
        else
            *++last = *next;
    }
    axes->count = (int32_t)(last - axes->at) + 1;
    return (int64_t)positions;
}

static const hn_rows_axis *inner_axis(const hn_rows *rows)
{
    return rows->is_rows ? rows->along.at : rows->kept.at;
}

/* The largest power of two, up to `limit`, that divides every offset at which a run of the inner
 * axis starts in a view. With `relative`, it divides their distances from x's instead. */
static int32_t alignment(const hn_rows *rows, int view, bool relative, int64_t limit)
{
    int64_t bits = limit | (rows->views[view].offset - relative * rows->views[ROWS_X].offset);
    const hn_rows_axes *const both[] = {&rows->along, &rows->kept};
    for (int side = 0; side < 2; side++)
        for (const hn_rows_axis *axis = both[side]->at; axis < both[side]->at + both[side]->count;
             axis++)
            if (axis != inner_axis(rows) && axis->extent > 1)
                bits |= axis->strides[view] - relative * axis->strides[ROWS_X];
    return (int32_t)(bits & -bits);
}

static void choose_vector(hn_rows *rows)
{
    size_t size = hone_dtype_size(rows->dtype);
    if (normalises(rows) && hone_dtype_size(rows->views[ROWS_Y].dtype) > size)
        size = hone_dtype_size(rows->views[ROWS_Y].dtype);
    int32_t widest = rows->contiguous ? ROWS_PACKET_BYTES / (int32_t)size : 1;
    if (normalises(rows))
        widest = alignment(rows, ROWS_Y, true, widest);
    int32_t aligned = alignment(rows, ROWS_X, false, widest | rows->inner);

    int64_t shortest = normalises(rows) ? SHORT_ROW : PACKETS_WORTH_ALIGNING * widest;
    rows->has_ends =
        rows->is_rows && rows->along.count == 1 && rows->length > shortest && aligned < widest;
    rows->vector = rows->has_ends ? widest : aligned;
}

void hn_rows_analyse(const hone_problem *problem, hn_rows *rows)
{
    const hn_rows_operator *op = hn_operator_user(problem);
    rows->views[ROWS_WEIGHT].dtype = rows->views[ROWS_BIAS].dtype = 0;
    rows->eps = 0;
    rows->formula = op->formula;
    rows->expression = NULL;
    op->view(problem, rows);
    rows->dtype = rows->views[ROWS_X].dtype;

    /* Where the layouts differ, y decides: caches gather scattered reads better than writes. A flat
     * index counts in the order of the axes, whatever their order in memory. */
    int order = normalises(rows) ? ROWS_Y : ROWS_X;
    rows->lines = gather_axes(rows, ~rows->axes, order, &rows->kept);
    rows->length = gather_axes(rows, rows->axes,
                               hn_rows_is_arg(rows->formula) ? AS_NUMBERED : order, &rows->along);
    rows->is_rows =
        distance(rows->along.at, order) - normalises(rows) < distance(rows->kept.at, order);
    const hn_rows_axis *inner = inner_axis(rows);
    rows->inner = inner->extent;
    rows->contiguous = inner->strides[ROWS_X] == 1 && inner->strides[order] == 1;

    bool is_fine = normalises(rows) && !(rows->is_rows && rows->length <= SHORT_ROW);
    rows->longest = hone_round_extent(rows->length, is_fine ? FINE_STEPS : 1);
    rows->wide = false;
    for (int view = 0; view < ROWS_VIEWS; view++)
        rows->wide |= rows->views[view].dtype && hn_is_wide(&rows->views[view]);
    choose_vector(rows);
}

/* Their number where kernels have shorter code for it. Otherwise 0. */
static int32_t known_count(const hn_rows *rows, const hn_rows_axes *axes)
{
    return axes->count <= (normalises(rows) ? 2 : 1) ? axes->count : 0;
}

/* Of the weight or the bias. */
static hn_access access_of(const hn_rows *rows, int view, int32_t vector)
{
    int64_t stride = inner_axis(rows)->strides[view];
    if (!rows->views[view].dtype)
        return ACCESS_ABSENT;
    if (stride > 1 || !rows->contiguous)
        return ACCESS_STRIDED;
    if (stride == 0)
        return ACCESS_CONSTANT;
    bool is_aligned =
        vector == rows->vector && !rows->has_ends && alignment(rows, view, false, vector) == vector;
    return is_aligned ? ACCESS_ALIGNED : ACCESS_UNALIGNED;
}

void hn_reduce_bucket(void *user, const hone_problem *problem, hone_bucket *bucket)
{
    static const char *const layouts[2][2] = {{"columns", "broken_columns"},
                                              {"rows", "broken_rows"}};
    hn_rows rows;
    hn_rows_analyse(problem, &rows);
    hone_bucket_word(bucket, "dtype", hone_dtype_name(rows.dtype));
    hone_bucket_word(bucket, "layout", layouts[rows.is_rows][rows.along.count > 1]);
    hone_bucket_extent(bucket, "outputs", hone_round_extent(rows.lines, 1));
    hone_bucket_extent(bucket, "terms", rows.longest);
    hone_bucket_extent(bucket, "inner", hone_round_extent(rows.inner, 1));
    hone_bucket_int(bucket, "vector", rows.contiguous ? rows.vector : 0);
    hone_bucket_int(bucket, "flat", rows.kept.count == 1);
    if (rows.wide)
        hone_bucket_int(bucket, "wide", 1);
}

/* Each view's names in the bucket and in kernels. */
static const struct {
    const char *access_field, *type_field, *access_macro, *type_macro;
} names[ROWS_VIEWS] = {
    [ROWS_Y] = {NULL, "y.type", NULL, "Y_TYPE"},
    [ROWS_WEIGHT] = {"weight", "weight.type", "WEIGHT_ACCESS", "WEIGHT_TYPE"},
    [ROWS_BIAS] = {"bias", "bias.type", "BIAS_ACCESS", "BIAS_TYPE"},
};

void hn_normalise_bucket(void *user, const hone_problem *problem, hone_bucket *bucket)
{
    hn_rows rows;
    hn_rows_analyse(problem, &rows);
    hone_bucket_word(bucket, "dtype", hone_dtype_name(rows.dtype));
    hone_bucket_word(bucket, "layout", rows.is_rows ? "rows" : "columns");
    hone_bucket_extent(bucket, "lines", hone_round_extent(rows.lines, 1));
    hone_bucket_extent(bucket, "length", rows.longest);
    hone_bucket_int(bucket, "vector", rows.contiguous ? rows.vector : 0);
    if ((!rows.is_rows || rows.along.count > 1) && rows.inner < SHORT_ROW)
        hone_bucket_extent(bucket, "inner", hone_round_extent(rows.inner, 1));
    hone_bucket_int(bucket, "axes", known_count(&rows, &rows.kept));
    if (rows.along.count > 1)
        hone_bucket_int(bucket, "line_axes", known_count(&rows, &rows.along));
    if (rows.has_ends)
        hone_bucket_int(bucket, "ragged", 1);
    if (rows.wide)
        hone_bucket_int(bucket, "wide", 1);
    for (int view = ROWS_Y; view < ROWS_VIEWS; view++) {
        hone_dtype dtype = rows.views[view].dtype;
        if (dtype && view != ROWS_Y)
            hone_bucket_word(bucket, names[view].access_field,
                             hn_access_name(access_of(&rows, view, rows.vector)));
        if (dtype && dtype != rows.dtype)
            hone_bucket_word(bucket, names[view].type_field, hone_dtype_name(dtype));
    }
}

static bool has_factors(const hn_rows *rows)
{
    return rows->views[ROWS_WEIGHT].dtype || rows->views[ROWS_BIAS].dtype;
}

void hn_rows_define(hone_recipe *recipe, const hn_rows *rows, int32_t vector)
{
    /* A mean is a sum with a divisor, and shares its build. */
    hone_define(recipe, "FORMULA", rows->formula == ROWS_MEAN ? ROWS_SUM : rows->formula);
    hone_define(recipe, "DTYPE", rows->dtype);
    hone_define(recipe, "VECTOR", vector);
    hone_define(recipe, "KEPT_AXES", known_count(rows, &rows->kept));
    hone_define(recipe, "ALONG_AXES", known_count(rows, &rows->along));
    hone_define(recipe, "WIDE", rows->wide);
    if (!normalises(rows))
        return;
    hone_define(recipe, "Y_TYPE", rows->views[ROWS_Y].dtype);
    if (rows->expression)
        hn_define_expression(recipe, rows->expression);
    hone_define(recipe, "HAS_FACTORS", has_factors(rows));
    for (int view = ROWS_WEIGHT; view < ROWS_VIEWS && has_factors(rows); view++) {
        hone_dtype dtype = rows->views[view].dtype;
        hone_define(recipe, names[view].type_macro, dtype ? dtype : HONE_F32);
        hone_define(recipe, names[view].access_macro, access_of(rows, view, vector));
    }
}

static void fill_walk(hn_walk *walk, const hn_rows_axes *axes)
{
    walk->rank = axes->count;
    for (int32_t axis = 0; axis < axes->count; axis++) {
        walk->axes[axis].extent = hn_make_divisor(axes->at[axis].extent);
        for (int view = 0; view < ROWS_VIEWS; view++)
            walk->axes[axis].strides[view] = axes->at[axis].strides[view];
    }
}

void hn_rows_launch(hone_recipe *recipe, const char *kernel, const hn_rows *rows, int64_t tiles,
                    int64_t splits, int64_t group)
{
    hn_rows_problem problem = {.lines = rows->lines,
                               .length = rows->length,
                               .count = rows->formula == ROWS_SUM ? 1 : (float)rows->length,
                               .eps = rows->eps};
    fill_walk(&problem.along, &rows->along);
    fill_walk(&problem.kept, &rows->kept);
    hone_launch_2d(recipe, kernel, tiles * group, splits, group, 1);
    for (int view = 0; view < (has_factors(rows) ? ROWS_VIEWS : ROWS_WEIGHT); view++)
        hone_arg_tensor(recipe, rows->views[view].dtype ? &rows->views[view] : NULL);
    if (rows->expression)
        hone_arg_raw(recipe, rows->scalars, sizeof rows->scalars);
    hone_arg_raw(recipe, &problem, sizeof problem);
}
