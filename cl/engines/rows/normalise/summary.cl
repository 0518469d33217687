/* The formulas that normalise a line. Each finds a centre c, and the sum s of a term of x - c:
 *
 *     formula        centre     term         result
 *     softmax        max x      exp(x - c)   exp(x - c) / s
 *     log_softmax    max x      exp(x - c)   x - c - log s
 *     rms            0          x^2          x / sqrt(s / length + eps)
 *     standardise    mean x     (x - c)^2    (x - c) / sqrt(s / length + eps)
 *
 * A `summary` has those two for some of a line's elements. Summaries merge in two steps: `pool`
 * combines their bases, which gives the common centre, and `sum_from` moves each sum to it.
 */
#include "engines/rows/problem.cl"
#include "lib/decay.cl"

#define IS_LOG (FORMULA == ROWS_LOG_SOFTMAX)
#define IS_SOFTMAX (FORMULA == ROWS_SOFTMAX || IS_LOG)
#define HAS_MEAN (FORMULA == ROWS_STANDARDISE)
#define HAS_CENTRE (FORMULA != ROWS_RMS)

/* What is read in place of an element beyond the line. */
#define FILLER (IS_SOFTMAX ? -INFINITY : 0.0f)
/* A softmax's is finite, so that a stretch of -inf adds nothing instead of NaN. */
#define NO_CENTRE (IS_SOFTMAX ? -FLT_MAX : 0.0f)

typedef struct {
    float centre;
    float sum;
#if HAS_MEAN
    float count;
#endif
} summary;

#if HAS_MEAN

typedef float2 basis; /* the elements' total, and their number */

#define basis_of(x, count) (basis)((x) * (count), count)
#define basis_in(part) basis_of((part).centre, (part).count)
#define pool(a, b) ((a) + (b))

/* Its sum is still to be added. */
INLINE summary summary_of(basis all)
{
    summary made = {rounded_quotient(all.x, fmax(all.y, 1)), 0, all.y};
    return made;
}

INLINE float sum_from(summary part, float centre)
{
    return part.sum + part.count * (part.centre - centre) * (part.centre - centre);
}

#else

typedef float basis;

#define basis_of(x, count) (x)
#define basis_in(part) ((part).centre)
#define pool(a, b) (HAS_CENTRE ? fmax(a, b) : 0)

INLINE summary summary_of(basis all)
{
    summary made = {HAS_CENTRE ? all : 0, 0};
    return made;
}

INLINE float sum_from(summary part, float centre)
{
    return IS_SOFTMAX ? part.sum * decay(part.centre - centre) : part.sum;
}

#endif

INLINE summary no_summary(void)
{
    summary none = {NO_CENTRE};
    return none;
}

INLINE summary merge(summary a, summary b)
{
    summary all = summary_of(pool(basis_in(a), basis_in(b)));
    all.sum = sum_from(a, all.centre) + sum_from(b, all.centre);
    return all;
}

INLINE float term(float x, float centre, bool present)
{
    float distance = HAS_MEAN && !present ? 0 : x - centre;
    return IS_SOFTMAX ? decay(distance) : distance * distance;
}

/* What `normalise` needs of a whole line's sum. */
INLINE float normaliser(float sum, const rows_problem *problem)
{
    if (!IS_SOFTMAX)
        return rsqrt(sum / problem->count + problem->eps);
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

/* For scalars and vectors. `exponential` is decay, or decay_lanes. */
#define NORMALISE(exponential, distance, by)                                                       \
    (IS_LOG ? (distance) - (by) : IS_SOFTMAX ? exponential(distance) * (by) : (distance) * (by))
#define normalise(x, centre, by) NORMALISE(decay, (x) - (centre), by)

/* Kahan's method, which keeps the error of a long sum flat. For scalars and vectors. */
#define ADD_COMPENSATED(type, sum, excess, term)                                                   \
    do {                                                                                           \
        type step_ = (term) - (excess);                                                            \
        type next_ = (sum) + step_;                                                                \
        (excess) = next_ - next_ == 0 ? (next_ - (sum)) - step_ : (type)0;                         \
        (sum) = next_;                                                                             \
    } while (0)
