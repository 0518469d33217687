/* VECTOR partial results side by side, for a CPU's vector unit. Positions have 32 bits. */
#include "engines/rows/reduce/partial.cl"

typedef vector_of(NUMBER, VECTOR) numbers;
typedef vector_of(int, VECTOR) ints;

typedef struct {
    numbers values;
#if IS_ARG
    ints at;
#elif IS_COMPENSATED
    numbers excess;
#endif
} bundle;

INLINE bundle make_bundle(numbers values, int at)
{
    bundle made;
    made.values = values;
#if IS_ARG
    made.at = at;
#elif IS_COMPENSATED
    made.excess = 0;
#endif
    return made;
}

INLINE bundle empty_bundle(void)
{
    return make_bundle((numbers)NEUTRAL, 0);
}

/* Every lane takes the position `at`. */
INLINE bundle load_bundle(const global element *from, int at)
{
#if DTYPE == I32
    return make_bundle(PASTE(convert_, vector_of(NUMBER, VECTOR))(read_any(VECTOR, from)), at);
#else
    return make_bundle(load_vector_any(from), at);
#endif
}

/* As extend. */
INLINE void extend_bundle(bundle *earlier, bundle later)
{
#if IS_SUM
    earlier->values += later.values;
#else
    ints wins = BEATS(later.values, earlier->values);
    earlier->values = wins ? later.values : earlier->values;
#endif
#if IS_ARG
    earlier->at = wins ? later.at : earlier->at;
#endif
}

/* As add_to_tally. */
INLINE void add_to_bundle(bundle *running, bundle later)
{
#if IS_COMPENSATED
    numbers step = later.values - running->excess;
    numbers sum = running->values + step;
    numbers excess = (sum - running->values) - step;
    running->excess = sum - sum == 0 ? excess : (numbers)0;
    running->values = sum;
#else
    extend_bundle(running, later);
#endif
}

/* `shift` is added to the lane's position. */
INLINE partial bundle_lane(const bundle *all, int lane, int shift)
{
    number value = ((const number *)&all->values)[lane];
#if IS_ARG
    return make_partial(value, ((const int *)&all->at)[lane] + shift);
#else
    return make_partial(value, 0);
#endif
}
