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

void hn_join_members(hn_product *product)
{
    hn_members *members = &product->members;
    members->formats[0] = product->format;
    for (int member = 1; member < members->count; member++) {
        hn_product own;
        hn_analyse_member(members->problem, member, &own);
        members->formats[member] = own.format;
        product->n += members->is_gated ? 0 : own.n;
        join(&product->b, &own.b);
        join(&product->y, &own.y);
        join(&product->d, &own.d);
    }
    if (product->a.layout == MATRIX_COLUMN_MAJOR)
        product->a.layout = MATRIX_STRIDED;
    read_beside(&product->a, members->weight);
    read_beside(&product->a, members->bias);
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

/* The first member's is defined as any product's. */
static void define_format(hone_recipe *recipe, bool is_third, hone_format format)
{
    static const char *const macros[][3] = {
        {"FORMAT_OF_1", "BLOCK_WEIGHTS_OF_1", "BLOCK_BYTES_OF_1"},
        {"FORMAT_OF_2", "BLOCK_WEIGHTS_OF_2", "BLOCK_BYTES_OF_2"},
    };
    hone_define(recipe, macros[is_third][0], format);
    hone_define(recipe, macros[is_third][1], hn_block_weights(format));
    hone_define(recipe, macros[is_third][2], hn_block_bytes(format));
}

void hn_describe_members(hone_recipe *recipe, const hn_members *members)
{
    hone_define(recipe, "MEMBERS", members->count);
    hone_define(recipe, "MEMBERS_WITH_D", members->with_d);
    hone_define(recipe, "NORM", members->norm);
    if (members->weight)
        hone_define(recipe, "WEIGHT_TYPE", members->weight->dtype);
    if (members->bias)
        hone_define(recipe, "BIAS_TYPE", members->bias->dtype);

    const hn_kernel_norm norm = {members->weight ? members->weight->strides[0] : 0,
                                 members->bias ? members->bias->strides[0] : 0, members->eps, 0};
    hone_arg_raw(recipe, &norm, sizeof norm);
    hone_arg_tensor(recipe, members->weight);
    hone_arg_tensor(recipe, members->bias);
    int64_t start = 0;
    for (int member = 0; member < members->count; member++) {
        hn_product own;
        hn_analyse_member(members->problem, member, &own);
        if (member > 0 && own.format)
            define_format(recipe, member == 2, own.format);
        const hn_kernel_member argument = {start,
                                           own.n,
                                           own.b.strides.row,
                                           own.b.strides.column,
                                           own.y.strides.row,
                                           own.y.strides.column,
                                           own.d.strides.row,
                                           own.d.strides.column};
        hone_arg_raw(recipe, &argument, sizeof argument);
        hone_arg_tensor(recipe, own.b.tensor);
        hone_arg_tensor(recipe, own.y.tensor);
        hone_arg_tensor(recipe, own.d.tensor);
        start += members->is_gated ? 0 : own.n;
    }
}
