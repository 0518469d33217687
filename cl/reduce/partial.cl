/* What every reduction kernel shares: the problem, and the arithmetic on partial results. */
#include "lib/group.cl"
#include "lib/index.cl"

/* OPERATION, as hn_reduce_operation. A mean is a sum with a divisor. */
#define SUM 0
#define MAX 2
#define MIN 3
#define ARGMAX 4
#define ARGMIN 5

#define IS_ARG (OPERATION == ARGMAX || OPERATION == ARGMIN)
#define SEEKS_LARGEST (OPERATION == MAX || OPERATION == ARGMAX)
#define IS_COMPENSATED (OPERATION == SUM && DTYPE != I32)

/* Outputs are numbered along `kept`, whose views are x and y. The terms of each are numbered along
 * `reduced`, and that number is what argmax gives. */
typedef struct {
    long outputs;
    long terms;
    float count; /* what a sum is divided by */
    int padding;
    walk kept;
    walk reduced;
} reduction;

#if DTYPE != I32
#define NUMBER float
#define LOWEST (-INFINITY)
#define HIGHEST INFINITY
#else
#define LOWEST INT_MIN
#define HIGHEST INT_MAX
#if OPERATION == SUM
#define NUMBER long
#else
#define NUMBER int
#endif
#endif

#define NEUTRAL (OPERATION == SUM ? 0 : SEEKS_LARGEST ? LOWEST : HIGHEST)

/* For scalars and vectors. NaN beats every number, and nothing beats NaN. */
#if SEEKS_LARGEST
#define BEATS(a, b) (!((a) <= (b)) && (b) == (b))
#else
#define BEATS(a, b) (!((a) >= (b)) && (b) == (b))
#endif

typedef NUMBER number;

#if IS_ARG || (OPERATION == SUM && DTYPE == I32)
typedef long result;
#else
typedef element result;
#endif

typedef struct {
    number value;
#if IS_ARG
    position at;
#endif
} partial;

#define PARTIAL_WORDS (sizeof(partial) / sizeof(uint))

typedef union {
    partial whole;
    uint words[PARTIAL_WORDS];
} partial_words;

INLINE partial make_partial(number value, position at)
{
    partial made;
    made.value = value;
#if IS_ARG
    made.at = at;
#endif
    return made;
}

/* Its position survives only if every term is neutral too, and then 0 is the answer. */
INLINE partial no_terms(void)
{
    return make_partial(NEUTRAL, 0);
}

#if DTYPE == I32
#define NEUTRAL_ELEMENT NEUTRAL
#define term(bits, at) make_partial(bits, at)
#else
#define NEUTRAL_ELEMENT element_constant(NEUTRAL)
#define term(bits, at) make_partial(to_float1(bits), at)
#endif

/* All of `later`'s terms come after `earlier`'s. */
INLINE partial extend(partial earlier, partial later)
{
#if OPERATION == SUM
    return make_partial(earlier.value + later.value, 0);
#elif IS_ARG
    bool wins = BEATS(later.value, earlier.value);
    return make_partial(wins ? later.value : earlier.value, wins ? later.at : earlier.at);
#elif DTYPE == I32
    return make_partial(BEATS(later.value, earlier.value) ? later.value : earlier.value, 0);
#elif SEEKS_LARGEST
    return make_partial(max_or_nan(earlier.value, later.value), 0);
#else
    return make_partial(-max_or_nan(-earlier.value, -later.value), 0);
#endif
}

/* The terms may be in any order. */
INLINE partial merge(partial a, partial b)
{
#if IS_ARG
    bool wins = BEATS(b.value, a.value) || (!BEATS(a.value, b.value) && b.at < a.at);
    return make_partial(wins ? b.value : a.value, wins ? b.at : a.at);
#else
    return extend(a, b);
#endif
}

/* A partial result that takes any number of steps: Kahan's method keeps a sum's error flat. */
typedef struct {
    partial total;
    float excess;
} tally;

INLINE tally empty_tally(void)
{
    tally empty = {no_terms(), 0};
    return empty;
}

INLINE void add_to_tally(tally *running, partial later)
{
#if IS_COMPENSATED
    float step = later.value - running->excess;
    float sum = running->total.value + step;
    running->excess = fabs(sum) < INFINITY ? (sum - running->total.value) - step : 0;
    running->total.value = sum;
#else
    running->total = extend(running->total, later);
#endif
}

/* In x and y. IS_FLAT is 1 if one stride leads through all outputs. */
INLINE position4 output_offsets(const reduction *problem, position output)
{
    return walk_offsets(&problem->kept, 0, IS_FLAT ? 1 : problem->kept.rank, output);
}

INLINE position output_start(const reduction *problem, position output)
{
    return output_offsets(problem, output).x;
}

/* SCATTERED is 0 if one stride leads through all of an output's terms. */
INLINE position term_offset(const reduction *problem, position at)
{
    return walk_offsets(&problem->reduced, 0, SCATTERED ? problem->reduced.rank : 1, at).x;
}

INLINE void store_result(global result *y, const reduction *problem, position output, partial all)
{
    y += output_offsets(problem, output).y;
#if IS_ARG
    *y = all.at;
#elif DTYPE == I32
    *y = all.value;
#elif OPERATION == SUM
    *y = from_float1(problem->count == 1 ? all.value : rounded_quotient(all.value, problem->count));
#else
    *y = from_float1(all.value);
#endif
}

#define SCALAR_BATCH 8

/* One output's terms, from `first` on, `step` apart, read one element at a time. */
INLINE partial reduce_scalars(const global element *x, const reduction *problem, position first,
                              position step)
{
    position terms = problem->terms;
    tally running = empty_tally();
    for (position start = first; start < terms; start += SCALAR_BATCH * step) {
        partial batch = no_terms();
#pragma unroll
        for (int i = 0; i < SCALAR_BATCH; i++) {
            position at = start + i * step;
            element bits = at < terms ? x[term_offset(problem, at)] : NEUTRAL_ELEMENT;
            batch = extend(batch, term(bits, at));
        }
        add_to_tally(&running, batch);
    }
    return running.total;
}

/* Merges the rows of a table into its first, four at a time. The whole group calls it. */
INLINE void merge_rows(local partial *table, int rows, int width)
{
    barrier(CLK_LOCAL_MEM_FENCE);
    while (rows > 1) {
        int cells = rows * width;
        rows = (rows + 3) / 4;
        int reach = rows * width;
        for (int cell = get_local_id(0); cell < reach; cell += GROUP) {
            partial merged = table[cell];
#pragma unroll
            for (int part = 1; part < 4; part++) {
                if (cell + part * reach < cells)
                    merged = merge(merged, table[cell + part * reach]);
            }
            table[cell] = merged;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}
