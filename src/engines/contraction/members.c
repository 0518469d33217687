#include "members.h"

#include "ops/common/sizes.h"

#include <stdlib.h>

enum { WIDEST_LOAD = 8 };

const char *const hn_prologue_names[] = {"none", "rms_norm", "layer_norm", NULL};

/* Only the sizes of the joined strides are looked at: kernels get each member's own. */
static void join(hn_matrix *all, const hn_matrix *one)
{
    all->layout = all->layout == one->layout ? all->layout : MATRIX_STRIDED;
    all->alignment = all->layout == MATRIX_STRIDED
                         ? MATRIX_UNALIGNED
                         : (hn_matrix_alignment)hn_min(all->alignment, one->alignment);
    all->strides.row = hn_max(llabs(all->strides.row), llabs(one->strides.row));
    all->strides.column = hn_max(llabs(all->strides.column), llabs(one->strides.column));
}

/* A norm's weight and bias are read as a is. */
static void read_beside(hn_matrix *a, const hone_tensor *factors)
{
    if (factors && factors->strides[0] != 1)
        a->layout = MATRIX_STRIDED;
    if (a->layout == MATRIX_STRIDED || (factors && factors->offset % WIDEST_LOAD != 0))
        a->alignment = MATRIX_UNALIGNED;
}

void hn_join_member(hn_product *product, const hn_product *member)
{
    product->members.formats[member->members.viewed] = member->format;
    product->n += product->members.is_gated ? 0 : member->n;
    join(&product->b, &member->b);
    join(&product->y, &member->y);
    join(&product->d, &member->d);
}

void hn_classify_shared_rows(hn_product *product)
{
    if (product->a.layout == MATRIX_COLUMN_MAJOR)
        product->a.layout = MATRIX_STRIDED;
    read_beside(&product->a, product->members.weight);
    read_beside(&product->a, product->members.bias);
}

void hn_bucket_members(hone_bucket *bucket, const hn_members *members)
{
    hone_bucket_int(bucket, members->is_gated ? "gated" : "members", members->count);
    if (members->with_d)
        hone_bucket_int(bucket, "d.members", members->with_d);
    if (members->weight)
        hone_bucket_word(bucket, "weight", hone_dtype_name(members->weight->dtype));
    if (members->bias)
        hone_bucket_word(bucket, "bias", hone_dtype_name(members->bias->dtype));
}
