#include "terms.h"

enum {
    VECTOR_BYTES = 16,
    SHORTEST_TURNED_AXIS = 8 /* below it, most of a tile would be empty */
};

/* The axis on which an input is contiguous, if that is not the row's. Otherwise -1. */
static int32_t turned_axis(const hone_tensor *view)
{
    int32_t last = view->rank - 1;
    if (view->strides[last] <= 1 || view->shape[last] < SHORTEST_TURNED_AXIS)
        return -1;
    for (int32_t axis = last - 1; axis >= 0; axis--) {
        if (view->strides[axis] == 1 && view->shape[axis] >= SHORTEST_TURNED_AXIS)
            return axis;
    }
    return -1;
}

static void bring_turned_axis_inward(hn_terms *terms)
{
    int32_t axis = -1;
    for (int term = HN_TERM_A; term < terms->count && axis < 0; term++)
        axis = turned_axis(&terms->views[term]);
    if (axis < 0)
        return;
    for (int term = 0; term < terms->count; term++)
        terms->views[term] = hone_transpose(&terms->views[term], axis, -2);
}

/* True if every line along the axis starts at a multiple of `width`, a power of two. */
static bool lines_are_aligned(const hone_tensor *view, int32_t along, int32_t width)
{
    int64_t bits = view->offset;
    for (int32_t axis = 0; axis < view->rank; axis++)
        bits |= axis == along ? 0 : view->strides[axis];
    return (bits & (width - 1)) == 0;
}

static hn_access classify(const hone_tensor *view, int32_t vector)
{
    int32_t last = view->rank - 1;
    if (view->strides[last] == 0)
        return HN_ACCESS_CONSTANT;
    if (view->strides[last] > 1)
        return last > 0 && turned_axis(view) == last - 1 ? HN_ACCESS_TURNED : HN_ACCESS_STRIDED;
    return lines_are_aligned(view, last, vector) ? HN_ACCESS_ALIGNED : HN_ACCESS_UNALIGNED;
}

static int32_t widest_vector(const hone_tensor *y)
{
    int32_t limit = VECTOR_BYTES / (int32_t)hone_dtype_size(y->dtype);
    /* A single row may end in part of a vector. */
    if (y->rank == 1 && y->strides[0] == 1 && lines_are_aligned(y, 0, limit))
        return limit;
    return hone_vector_width(y, y->rank - 1, limit);
}

void hn_terms_analyse(const hn_term_source *source, const hone_problem *problem, hn_terms *terms)
{
    source->view(problem, terms);
    hone_collapse(terms->views, terms->count);
    bring_turned_axis_inward(terms);

    const hone_tensor *y = &terms->views[HN_TERM_Y];
    terms->rank = y->rank;
    terms->elements = hone_element_count(y);
    terms->row_length = y->shape[y->rank - 1];
    terms->vector = widest_vector(y);
    terms->turned = false;
    terms->turned_aligned = true;
    terms->wide = false;
    terms->access[HN_TERM_C] = HN_ACCESS_STRIDED;
    for (int term = 0; term < terms->count; term++) {
        const hone_tensor *view = &terms->views[term];
        terms->access[term] = classify(view, terms->vector);
        terms->wide |= hn_is_wide(view);
        if (terms->access[term] == HN_ACCESS_TURNED) {
            terms->turned = true;
            terms->turned_aligned &= lines_are_aligned(view, y->rank - 2, terms->vector);
        }
    }
}

void hn_terms_bucket(void *source, const hone_problem *problem, hone_bucket *bucket)
{
    static const char *const names[] = {"y", "a", "b", "c"};
    static const char *const words[] = {"strided", "constant", "unaligned", "aligned", "turned"};
    hn_terms terms;
    hn_terms_analyse(source, problem, &terms);

    hone_bucket_word(bucket, "dtype", hone_dtype_name(terms.views[HN_TERM_Y].dtype));
    hone_bucket_extent(bucket, "elements", hone_round_extent(terms.elements, 1));
    hone_bucket_extent(bucket, "row", hone_round_extent(terms.row_length, 1));
    hone_bucket_int(bucket, "rank", terms.rank);
    hone_bucket_int(bucket, "vector", terms.vector);
    for (int term = 0; term < terms.count && term < HN_TERM_LIMIT; term++)
        hone_bucket_word(bucket, names[term], words[terms.access[term]]);
    if (!terms.turned_aligned)
        hone_bucket_word(bucket, "turned", "unaligned");
    if (terms.wide)
        hone_bucket_int(bucket, "wide", 1);
}

void hn_terms_define(hone_recipe *recipe, const hn_terms *terms)
{
    hone_define(recipe, "DTYPE", terms->views[HN_TERM_Y].dtype);
    hone_define(recipe, "VECTOR", terms->vector);
    hone_define(recipe, "WIDE", terms->wide);
    hone_define(recipe, "GATED", terms->count == HN_TERM_LIMIT);
    hone_define(recipe, "Y_ACCESS", terms->access[HN_TERM_Y]);
    hone_define(recipe, "A_ACCESS", terms->access[HN_TERM_A]);
    hone_define(recipe, "B_ACCESS", terms->access[HN_TERM_B]);
    hone_define(recipe, "C_ACCESS", terms->access[HN_TERM_C]);
}

void hn_arg_terms(hone_recipe *recipe, const hn_terms *terms)
{
    for (int term = 0; term < HN_TERM_LIMIT; term++)
        hone_arg_tensor(recipe, term < terms->count ? &terms->views[term] : NULL);
}

static void replace_access(hn_terms *terms, hn_access from, hn_access to)
{
    for (int term = 0; term < terms->count; term++) {
        if (terms->access[term] == from)
            terms->access[term] = to;
    }
}

void hn_terms_forget_alignment(hn_terms *terms)
{
    replace_access(terms, HN_ACCESS_ALIGNED, HN_ACCESS_UNALIGNED);
}

void hn_terms_forget_turns(hn_terms *terms)
{
    replace_access(terms, HN_ACCESS_TURNED, HN_ACCESS_STRIDED);
}
