/* What every softmax kernel shares: the problem, and the arithmetic of one line. */
#include "lib/decay.cl"
#include "lib/group.cl"
#include "lib/index.cl"

/* A line runs along the axis. Lines are numbered along `others`, whose views are x and y. */
typedef struct {
    long lines;
    long length;
    long x_stride;
    long y_stride;
    walk others;
} softmax_problem;

/* Below every peak but finite, so that a stretch of -inf adds nothing instead of NaN. */
#define NO_PEAK (-FLT_MAX)

/* Of some elements: the largest, and the sum of exp(element - peak), which is NaN if one is. */
typedef struct {
    float peak;
    float sum;
} spread;

INLINE spread make_spread(float peak, float sum)
{
    spread made = {peak, sum};
    return made;
}

INLINE spread no_spread(void)
{
    return make_spread(NO_PEAK, 0);
}

/* The sum as it would be from a peak at least as high. */
INLINE float sum_from(spread part, float peak)
{
    return part.sum * decay(part.peak - peak);
}

INLINE spread merge(spread a, spread b)
{
    float peak = fmax(a.peak, b.peak);
    return make_spread(peak, sum_from(a, peak) + sum_from(b, peak));
}

/* What `normalise` needs of a whole line's sum. */
INLINE float normaliser(float sum)
{
#if HAS_PTX
    /* The sum is at least 1, or else 0 or NaN, so these are good to two units. */
    float result;
    if (IS_LOG)
        __asm__("lg2.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(sum));
    else
        __asm__("rcp.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(sum));
    return IS_LOG ? result * M_LN2_F : result;
#else
    return IS_LOG ? log(sum) : 1 / sum;
#endif
}

INLINE float normalise(float x, float peak, float by)
{
    return IS_LOG ? (x - peak) - by : decay(x - peak) * by;
}

/* In x and y. OTHER_AXES is their number, or 0 if there are more than two. */
INLINE position4 line_offsets(const softmax_problem *problem, position line)
{
    return walk_offsets(&problem->others, 0, OTHER_AXES ? OTHER_AXES : problem->others.rank, line);
}

/* Kahan's method, which keeps the error of a long sum flat. For scalars and vectors. */
#define ADD_COMPENSATED(type, sum, excess, term)                                                   \
    do {                                                                                           \
        type step_ = (term) - (excess);                                                            \
        type next_ = (sum) + step_;                                                                \
        (excess) = (next_ - (sum)) - step_;                                                        \
        (sum) = next_;                                                                             \
    } while (0)
