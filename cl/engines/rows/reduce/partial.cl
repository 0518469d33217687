/* What every reduction kernel shares: the arithmetic on partial results. An output's terms are the
 * elements of its line, and their number along it is what argmax gives. */
#include "engines/rows/problem.cl"

#define IS_SUM (FORMULA == ROWS_SUM)
#define IS_ARG (FORMULA == ROWS_ARGMAX || FORMULA == ROWS_ARGMIN)
#define SEEKS_LARGEST (FORMULA == ROWS_MAX || FORMULA == ROWS_ARGMAX)
#define IS_COMPENSATED (IS_SUM && DTYPE != I32)

#if DTYPE != I32
#define NUMBER float
#define LOWEST (-INFINITY)
#define HIGHEST INFINITY
#else
#define LOWEST INT_MIN
#define HIGHEST INT_MAX
#if IS_SUM
#define NUMBER long
#else
#define NUMBER int
#endif
#endif

#define NEUTRAL (IS_SUM ? 0 : SEEKS_LARGEST ? LOWEST : HIGHEST)

/* For scalars and vectors. NaN beats every number, and nothing beats NaN. */
#if SEEKS_LARGEST
#define BEATS(a, b) (!((a) <= (b)) && (b) == (b))
#else
#define BEATS(a, b) (!((a) >= (b)) && (b) == (b))
#endif

typedef NUMBER number;

#if IS_ARG || (IS_SUM && DTYPE == I32)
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
#if IS_SUM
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

#define REDUCE_PARAMETERS                                                                          \
    const global element *x, long x_offset, global result *y, long y_offset, rows_problem problem

INLINE void store_result(global result *y, const rows_problem *problem, position output,
                         partial all)
{
    y += line_offsets(problem, output).y;
#if IS_ARG
    *y = all.at;
#elif DTYPE == I32
    *y = all.value;
#elif IS_SUM
    *y = from_float1(problem->count == 1 ? all.value : rounded_quotient(all.value, problem->count));
#else
    *y = from_float1(all.value);
#endif
}

#define SCALAR_BATCH 8

/* One output's terms, from `first` on, `step` apart, read one element at a time. */
INLINE partial reduce_scalars(const global element *x, const rows_problem *problem, position first,
                              position step)
{
    position terms = problem->length;
    tally running = empty_tally();
    for (position start = first; start < terms; start += SCALAR_BATCH * step) {
        partial batch = no_terms();
#pragma unroll
        for (int i = 0; i < SCALAR_BATCH; i++) {
            position at = start + i * step;
            element bits = at < terms ? x[element_offsets(problem, at).x] : NEUTRAL_ELEMENT;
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
