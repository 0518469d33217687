/* What the CPU kernels share: their vectors, and the epilogue for a row of sums. */
#include "matmul/product.cl"

typedef PASTE(float, LANES) lanes;
#define load_lanes PASTE(PASTE(load, LANES), _any)
#define store_lanes PASTE(PASTE(store, LANES), _any)
#define read_lanes PASTE(vload, LANES)

#define LINE_ELEMENTS (64 / (int)sizeof(element))

/* y = alpha sums + beta c, for `count` neighbours in a row. */
static void finish_row(const product *p, const matrices *at, int row, int column, int count,
                       const local float *sums)
{
    int done = 0;
    if (p->y.column == 1 && (p->beta == 0 || p->c.column == 1)) {
        const global element *c = at->c + row * p->c.row + column;
        global element *y = at->y + row * p->y.row + column;
        for (; done + LANES <= count; done += LANES) {
            lanes result = p->alpha * read_lanes(0, sums + done);
            if (p->beta != 0)
                result += p->beta * load_lanes(c + done);
            store_lanes(y + done, result);
        }
    }
    for (; done < count; done++)
        finish_element(p, at, row, column + done, sums[done]);
}
