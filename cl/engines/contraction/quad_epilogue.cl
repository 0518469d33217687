/* The epilogue for a quad: four neighbours in a row, from a column that is a multiple of 4. */
#include "engines/contraction/product.cl"

DEFINE_EPILOGUE(epilogue4, 4)

#define EXTRA_QUAD(name, NAME) float4 name;
typedef struct {
    FOR_EXTRAS(EXTRA_QUAD)
    int unused; /* a struct may not be empty */
} quad_extras;

/* What lies outside y is not read. */
#define LOAD_QUAD(name, NAME)                                                                      \
    LANES_OF(float, 4) name = {(float4)0};                                                         \
    if (NAME##_ACCESS == ACCESS_ALIGNED && count > 0)                                              \
        name.all = load_as(NAME##_TYPE, 4, EXTRA_AT(name, NAME));                                  \
    _Pragma("unroll") for (int i = 0; i < 4;                                                       \
                           i++) if (NAME##_ACCESS != ACCESS_ALIGNED && count > i) name.of[i] =     \
        load_as(NAME##_TYPE, 1, EXTRA_AT(name, NAME) + i * COLUMN_STRIDE(p, name, NAME));          \
    extras.name = name.all;
INLINE quad_extras load_extras(const product *p, const matrices *at, int row, int column)
{
    int count = row < (int)p->m ? (int)p->n - column : 0;
    quad_extras extras;
    FOR_EXTRAS(LOAD_QUAD)
    return extras;
}

#define FROM_EXTRAS(name, NAME) , extras.name
INLINE void finish_quad(const product *p, const matrices *at, int row, int column, float4 sum,
                        quad_extras extras)
{
    float4 result = epilogue4(ALPHA_OF(p, at->out), p->beta, sum FOR_EXTRAS(FROM_EXTRAS));
    if (row >= (int)p->m || column >= (int)p->n)
        return;
    global element_of(Y_TYPE) *line = at->out.y + row * p->y.row;
    if (Y_ACCESS == ACCESS_ALIGNED) {
        store_as(Y_TYPE, 4, line + column, result);
        return;
    }
#pragma unroll
    for (int i = 0; i < 4; i++)
        if (column + i < (int)p->n)
            store_as(Y_TYPE, 1, line + (column + i) * p->y.column, lane_of(result, i));
}

INLINE void finish4(const product *p, const matrices *at, int row, int column, float4 sum)
{
    finish_quad(p, at, row, column, sum, load_extras(p, at, row, column));
}

/* One part's share of the sum, for matmul_finish. */
INLINE void store_part4(const product *p, const matrices *at, int row, int column, float4 sum)
{
    if (row < (int)p->m && column < (int)p->n)
        *(global float4 *)(at->out.sums + row * sums_row_stride(p) + column) = sum;
}
