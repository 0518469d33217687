/* What the CPU kernels share: their vectors, and the epilogue for a row of sums. */
#define WIDE 1
#include "engines/contraction/product.cl"
#include "lib/fetch.cl"

typedef floats_of(LANES) lanes;
#define load_lanes(how, from) load_terms(how, LANES, from)
#define LINE_TERMS(how) (64 / term_bytes(how)) /* in a cache line */

DEFINE_EPILOGUE(epilogue_of_lanes, LANES)

#define DEFINE_EXTRA(name, NAME) DEFINE_FETCH(fetch_##name, NAME##_TYPE, LANES)
FOR_EXTRAS(DEFINE_EXTRA)

/* For `count` neighbours in a row. */
#define EXTRA_LANES(name, NAME)                                                                    \
    , fetch_##name(NAME##_REPEATS & 2 ? ACCESS_CONSTANT : NAME##_ACCESS, EXTRA_AT(name, NAME),     \
                   p->name.column)
static void finish_row(const product *p, const matrices *at, long row, long column, int count,
                       const local float *sums)
{
    for (; Y_ACCESS != ACCESS_STRIDED && count >= LANES;
         count -= LANES, column += LANES, sums += LANES)
        store_any_as(Y_TYPE, LANES, at->out.y + row * p->y.row + column,
                     epilogue_of_lanes(p->alpha, p->beta,
                                       PASTE(vload, LANES)(0, sums) FOR_EXTRAS(EXTRA_LANES)));
    for (int i = 0; i < count; i++)
        finish_element(p, at, row, column + i, sums[i]);
}
