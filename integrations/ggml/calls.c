#include "calls.h"

bool gh_call(gh_translator *self, const char *op, const hone_tensor *y,
             const hone_tensor *const *operands, size_t operand_count, const hone_attr *attrs,
             size_t attr_count)
{
    const hone_call made = hone_make_call(op, operands, operand_count, attrs, attr_count);
    if (self->recorder)
        return hone_run(self->device->runtime, &made, self->recorder, 0, NULL, NULL) == HONE_OK;
    size_t output = operand_count - 1;
    while (operands[output] != y)
        output--;
    return hone_infer(self->device->runtime, &made, output, &(hone_tensor){0}) == HONE_OK;
}

bool gh_map(gh_translator *self, const char *expression, const hone_tensor *a, const hone_tensor *b,
            float s, float t, const hone_tensor *y)
{
    return gh_call(
        self, "map", y, OPERANDS(a, b, NULL, NULL, NULL, NULL, y),
        ATTRS(hone_text("expression", expression), hone_real("s", s), hone_real("t", t)));
}

/* Adds or drops leading axes of 1. */
static hone_tensor with_rank(hone_tensor all, int32_t rank)
{
    hone_tensor fitted = {all.buffer, all.dtype, rank, all.offset, {0}, {0}, {0}};
    for (int32_t axis = 0; axis < rank; axis++) {
        const int32_t from = axis + all.rank - rank;
        fitted.shape[axis] = from < 0 ? 1 : all.shape[from];
        fitted.strides[axis] = from < 0 ? 0 : all.strides[from];
    }
    return hone_element_count(&fitted) == hone_element_count(&all) ? fitted : (hone_tensor){0};
}

hone_tensor gh_view_at_rank(gh_translator *self, node *tensor, int32_t rank)
{
    return with_rank(gh_view(&self->values, tensor), rank);
}

void gh_split(hone_tensor *all, int ggml_axis, int64_t inner)
{
    const int32_t axis = all->rank - 1 - ggml_axis;
    if (axis < 0)
        return;
    for (int32_t at = all->rank++; at > axis; at--) {
        all->shape[at] = all->shape[at - 1];
        all->strides[at] = all->strides[at - 1];
    }
    all->shape[axis] /= inner;
    all->strides[axis] *= inner;
    all->shape[axis + 1] = inner;
}

void gh_tile(hone_tensor *pattern, hone_tensor *x, hone_tensor *y)
{
    for (int axis = MIN(pattern->rank, y->rank) - 1; axis >= 0; axis--) {
        const int64_t extent = pattern->shape[pattern->rank - 1 - axis];
        if (extent == 1 || extent == y->shape[y->rank - 1 - axis])
            continue;
        gh_split(pattern, axis, extent);
        gh_split(y, axis, extent);
        if (x)
            gh_split(x, axis, extent);
    }
}

hone_tensor gh_reshape(hone_tensor all, const hone_tensor *like)
{
    hone_tensor dense = hone_dense(all.buffer, all.dtype, like->rank, like->shape);
    dense.offset = all.offset;
    return dense;
}

hone_tensor gh_view_by_heads(gh_translator *self, node *by_tokens)
{
    const hone_tensor all = gh_view_at_rank(self, by_tokens, 4);
    return hone_transpose(&all, 1, 2);
}
