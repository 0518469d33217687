/* What the CPU kernels share: their vectors, and the epilogue for a row of sums. */
#define WIDE 1
#include "engines/contraction/product.cl"
#include "lib/fetch.cl"

typedef floats_of(LANES) lanes;
#define load_lanes(how, from) load_terms(how, LANES, from)
#define LINE_TERMS(how) (64 / term_bytes(how)) /* in a cache line */

INLINE float add_lanes(lanes vector)
{
#if LANES == 16
    float4 quad = vector.lo.lo + vector.lo.hi + (vector.hi.lo + vector.hi.hi);
#elif LANES == 8
    float4 quad = vector.lo + vector.hi;
#else
    float4 quad = vector;
#endif
    return quad.x + quad.y + (quad.z + quad.w);
}

DEFINE_EPILOGUE(epilogue_of_lanes, LANES)

#define DEFINE_EXTRA(name, NAME) DEFINE_FETCH(fetch_##name, NAME##_TYPE, LANES)
FOR_EXTRAS(DEFINE_EXTRA)

/* For `count` neighbours in a row. */
#define EXTRA_LANES(name, NAME)                                                                    \
    , fetch_##name(NAME##_REPEATS & 2 ? ACCESS_CONSTANT : NAME##_ACCESS, EXTRA_AT(name, NAME),     \
                   p->name.column)
/* Each member needs its own copy, for its own part of the epilogue. */
#ifdef MEMBERS
#define FINISH_LINKAGE INLINE
#else
#define FINISH_LINKAGE static
#endif
FINISH_LINKAGE void finish_row(const product *p, const matrices *at, long row, long column,
                               int count, const local float *sums)
{
    for (; Y_ACCESS != ACCESS_STRIDED && count >= LANES;
         count -= LANES, column += LANES, sums += LANES)
        store_any_as(Y_TYPE, LANES, at->out.y + row * p->y.row + column,
                     epilogue_of_lanes(ALPHA_OF(p, at->out), p->beta,
                                       PASTE(vload, LANES)(0, sums) FOR_EXTRAS(EXTRA_LANES)));
    for (int i = 0; i < count; i++)
        finish_element(p, at, row, column + i, sums[i]);
}
