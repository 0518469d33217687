/* What the translations of ggml's operators share: making calls, and reshaping views. */
#ifndef GH_CALLS_H
#define GH_CALLS_H

#include "translate.h"

#include <ggml-impl.h>

typedef const struct ggml_tensor node;

#define LIST(type, ...) (type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}) / sizeof(type)
#define OPERANDS(...) LIST(const hone_tensor *, __VA_ARGS__)
#define ATTRS(...) LIST(hone_attr, __VA_ARGS__)
#define NO_ATTRS NULL, 0

static inline float real_of(node *op, uint32_t parameter)
{
    return ggml_get_op_params_f32(op, parameter);
}

/* `y` is among the operands. */
bool gh_call(gh_translator *self, const char *op, const hone_tensor *y,
             const hone_tensor *const *operands, size_t operand_count, const hone_attr *attrs,
             size_t attr_count);
bool gh_map(gh_translator *self, const char *expression, const hone_tensor *a, const hone_tensor *b,
            float s, float t, const hone_tensor *y);
hone_tensor gh_view_at_rank(gh_translator *self, node *tensor, int32_t rank);
/* Makes two axes of one. It counts from the end, as ggml does, so splitting leaves the numbers of
 * the inner axes alone. */
void gh_split(hone_tensor *all, int ggml_axis, int64_t inner);
/* ggml repeats a short axis any whole number of times. This makes that a broadcast. `x` has the
 * shape of `y`, or is NULL. */
void gh_tile(hone_tensor *pattern, hone_tensor *x, hone_tensor *y);
/* A contiguous tensor, in another shape. */
hone_tensor gh_reshape(hone_tensor all, const hone_tensor *like);
hone_tensor gh_view_by_heads(gh_translator *self, node *by_tokens);

bool gh_rope(gh_translator *self, node *op);

#endif
