/* What the pooling kernels for CPUs share. */
#include "ops/pool/geometry.cl"

#define WIDEST 4 /* vectors of sums in registers */
#define CACHE_LINE (64 / sizeof(element))
#define FETCH_AHEAD (64 * CACHE_LINE)

/* Adds `count` vectors to `sums`, or one element to `sum` if `count` is 0. */
INLINE void add_vectors(floats sums[WIDEST], float *sum, const global element *from, int count)
{
#pragma unroll
    for (int vector = 0; vector < count; vector++) {
        sums[vector] = add_vector(sums[vector], load_vector_any(from + vector * VECTOR));
#if HONE_CPU && defined(__x86_64__)
        /* A window hops between rows, which the processor's own prefetching does not follow. */
        if (vector * VECTOR % CACHE_LINE == 0)
            __builtin_prefetch((const void *)(size_t)(from + vector * VECTOR + FETCH_AHEAD));
#endif
    }
    if (count == 0)
        *sum = add_one(*sum, load1(from));
}
