/* What the elementwise kernels share: y = a + b, or y = a + b c if GATED.
 *
 * The four views have one shape, with stride 0 where an input broadcasts. Their offsets travel
 * together in a position4, in the order y, a, b, c. A row runs along y's innermost axis.
 * Y_ACCESS, A_ACCESS, B_ACCESS and C_ACCESS say how each view lies along a row.
 */
#include "lib/index.cl"
#include "lib/vectors.cl"

/* As hn_access. */
#define STRIDED 0
#define CONSTANT 1
#define UNALIGNED 2
#define ALIGNED 3
#define TURNED 4

#define TERM_PARAMETERS                                                                            \
    global element *y, long y_offset, const global element *a, long a_offset,                      \
        const global element *b, long b_offset, const global element *c, long c_offset
#define TERM_ARGUMENTS                                                                             \
    {                                                                                              \
        y + y_offset, a + a_offset, b + b_offset, c + c_offset                                     \
    }

typedef struct {
    global element *y;
    const global element *a;
    const global element *b;
    const global element *c;
} terms;

INLINE position known_stride(int access, position stride)
{
    if (access == STRIDED || access == TURNED)
        return stride;
    return access == CONSTANT ? 0 : 1;
}

/* One step along a row, as constants where the accesses tell. */
INLINE position4 row_step(const walk *path)
{
    position4 step = walk_step(path, 0);
    return (position4)(known_stride(Y_ACCESS, step.s0), known_stride(A_ACCESS, step.s1),
                       known_stride(B_ACCESS, step.s2), known_stride(C_ACCESS, step.s3));
}

INLINE floats fetch(int access, const global element *from, position stride)
{
    if (access == ALIGNED)
        return load_vector(from);
    if (access == UNALIGNED)
        return load_vector_any(from);
    if (access == CONSTANT)
        return load1(from);

    lanes values;
#pragma unroll
    for (int lane = 0; lane < VECTOR; lane++)
        values.of[lane] = load1(from + lane * stride);
    return values.all;
}

INLINE void put(global element *to, position stride, floats result)
{
    if (Y_ACCESS == ALIGNED) {
        store_vector(to, result);
    } else if (Y_ACCESS == UNALIGNED) {
        store_vector_any(to, result);
    } else {
        lanes values = {result};
#pragma unroll
        for (int lane = 0; lane < VECTOR; lane++)
            store1(to + lane * stride, values.of[lane]);
    }
}

INLINE floats compute_vector(terms views, position4 at, position4 step)
{
    floats a = fetch(A_ACCESS, views.a + at.s1, step.s1);
    floats b = fetch(B_ACCESS, views.b + at.s2, step.s2);
    return GATED ? a + b * fetch(C_ACCESS, views.c + at.s3, step.s3) : a + b;
}

INLINE void finish_element(terms views, position4 at)
{
    float a = load1(views.a + at.s1);
    float b = load1(views.b + at.s2);
    store1(views.y + at.s0, GATED ? a + b * load1(views.c + at.s3) : a + b);
}
