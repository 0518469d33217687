/* The operands of a normalisation: y = normalised x * weight + bias. The last two are given only if
 * HAS_FACTORS, and either may then still be absent. */
#include "engines/rows/normalise/summary.cl"
#include "lib/fetch.cl"

#if HAS_FACTORS
#define FOR_FACTORS(X) X(weight, WEIGHT, z, *=) X(bias, BIAS, w, +=)
#else
#define FOR_FACTORS(X)
#endif

#define POINTER(name, NAME, lane, apply) const global element_of(NAME##_TYPE) * name;
typedef struct {
    const global element *x;
    global element_of(Y_TYPE) * y;
    FOR_FACTORS(POINTER)
} operands;

#define PARAMETER(name, NAME, lane, apply)                                                         \
    const global element_of(NAME##_TYPE) * name, long name##_offset,
#define ARGUMENT(name, NAME, lane, apply) name + name##_offset,
#define NORMALISE_PARAMETERS                                                                       \
    const global element *x, long x_offset, global element_of(Y_TYPE) * y, long y_offset,          \
        FOR_FACTORS(PARAMETER) rows_problem problem
#define NORMALISE_ARGUMENTS                                                                        \
    {                                                                                              \
        x + x_offset, y + y_offset, FOR_FACTORS(ARGUMENT)                                          \
    }

#define ADVANCE(name, NAME, lane, apply) views.name += offsets.lane;
INLINE operands advanced(operands views, position4 offsets)
{
    views.x += offsets.x;
    views.y += offsets.y;
    FOR_FACTORS(ADVANCE)
    return views;
}

#define WEIGH_ONE(name, NAME, lane, apply)                                                         \
    if (NAME##_ACCESS != ACCESS_ABSENT)                                                            \
        value apply load_as(NAME##_TYPE, 1, at.name);
INLINE float weigh_one(operands at, float value)
{
    FOR_FACTORS(WEIGH_ONE)
    return value;
}

#define DEFINE_FACTOR(name, NAME, lane, apply) DEFINE_FETCH(fetch_##name, NAME##_TYPE, VECTOR)
FOR_FACTORS(DEFINE_FACTOR)

/* `step` leads from one lane to the next. */
#define WEIGH(name, NAME, lane, apply)                                                             \
    if (NAME##_ACCESS != ACCESS_ABSENT)                                                            \
        values apply fetch_##name(NAME##_ACCESS, at.name, step.lane);
INLINE floats weigh(operands at, position4 step, floats values)
{
    FOR_FACTORS(WEIGH)
    return values;
}

/* One step along the lines if `along`, and otherwise across them. */
INLINE position4 lane_step(const rows_problem *problem, bool along)
{
    return walk_step(along ? &problem->along : &problem->kept, 0);
}
