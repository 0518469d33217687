/* The end of a kernel whose work-items each hold QUADS quads: four neighbouring sums of a row. */
#include "engines/contraction/quad_epilogue.cl"

/* Loads of extras that are in flight together. None can pass a store to y, which may be one. */
#define COUNT_EXTRA(name, NAME) +1
#define QUADS_AT_ONCE                                                                              \
    (QUADS % 8 == 0 && 0 FOR_EXTRAS(COUNT_EXTRA) <= 1 ? 8 : QUADS % 4 == 0 ? 4 : QUADS)

INLINE void store_quad(const product *p, const matrices *at, int row, int column, float4 quad)
{
    if (p->parts > 1)
        store_part4(p, at, row, column, quad);
    else
        finish4(p, at, row, column, quad);
}

INLINE void finish_some_quads(const product *p, const matrices *at, const int2 *places,
                              const float4 *quads)
{
    quad_extras extras[QUADS_AT_ONCE];
#pragma unroll
    for (int i = 0; i < QUADS_AT_ONCE; i++)
        extras[i] = load_extras(p, at, places[i].x, places[i].y);
#pragma unroll
    for (int i = 0; i < QUADS_AT_ONCE; i++)
        finish_quad(p, at, places[i].x, places[i].y, quads[i], extras[i]);
}

/* A place is (row, column). */
INLINE void finish_quads(const product *p, const matrices *at, const int2 *places,
                         const float4 *quads)
{
#pragma unroll
    for (int first = 0; first < QUADS; first += QUADS_AT_ONCE)
        finish_some_quads(p, at, places + first, quads + first);
}

/* Finishes the quads, or keeps them as a part of a split k. */
INLINE void store_quads(const product *p, const matrices *at, const int2 *places,
                        const float4 *quads)
{
    if (p->parts > 1) {
#pragma unroll
        for (int i = 0; i < QUADS; i++)
            store_part4(p, at, places[i].x, places[i].y, quads[i]);
        return;
    }
    finish_quads(p, at, places, quads);
}
