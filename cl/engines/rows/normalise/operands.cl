/* The operands of a normalisation: y = normalised x * weight + bias. The last two are given only if
 * HAS_FACTORS, and either may then still be absent.
 *
 * With an EXPRESSION, those two are its d and e instead. It is applied twice: to x before that is
 * normalised, with `after` 0, and then to the result, with `after` 1. */
#include "engines/rows/normalise/summary.cl"
#include "lib/fetch.cl"

#if HAS_FACTORS
#define FOR_FACTORS(X) X(weight, WEIGHT, z, *=) X(bias, BIAS, w, +=)
#else
#define FOR_FACTORS(X)
#endif

#ifdef EXPRESSION
#include "lib/expression.cl"
#define IF_EXPRESSION(...) __VA_ARGS__
#define WEIGHS 1
#else
#define IF_EXPRESSION(...)
#define WEIGHS HAS_FACTORS
#endif

#define POINTER(name, NAME, lane, apply) const global element_of(NAME##_TYPE) * name;
typedef struct {
    const global element *x;
    global element_of(Y_TYPE) * y;
    FOR_FACTORS(POINTER)
    IF_EXPRESSION(float4 scalars;)
} operands;

#define PARAMETER(name, NAME, lane, apply)                                                         \
    const global element_of(NAME##_TYPE) * name, long name##_offset,
#define ARGUMENT(name, NAME, lane, apply) name + name##_offset,
#define NORMALISE_PARAMETERS                                                                       \
    const global element *x, long x_offset, global element_of(Y_TYPE) * y, long y_offset,          \
        FOR_FACTORS(PARAMETER) IF_EXPRESSION(float4 scalars, ) rows_problem problem
#define NORMALISE_ARGUMENTS                                                                        \
    {                                                                                              \
        x + x_offset, y + y_offset, FOR_FACTORS(ARGUMENT) IF_EXPRESSION(scalars)                   \
    }

#define ADVANCE(name, NAME, lane, apply) views.name += offsets.lane;
INLINE operands advanced(operands views, position4 offsets)
{
    views.x += offsets.x;
    views.y += offsets.y;
    FOR_FACTORS(ADVANCE)
    return views;
}

#define DEFINE_FACTOR(name, NAME, lane, apply) DEFINE_FETCH(fetch_##name, NAME##_TYPE, VECTOR)
FOR_FACTORS(DEFINE_FACTOR)

/* Each has an element's form, and a vector's, whose `step` leads from one lane to the next.
 * `prepare` comes before normalising, and `weigh` after it. */
#ifdef EXPRESSION

#define DEFINE_MAP(name, T, READ)                                                                  \
    INLINE T name(operands at, position4 step, float after, T x)                                   \
    {                                                                                              \
        T weight = 0, bias = 0;                                                                    \
        FOR_FACTORS(READ)                                                                          \
        T d = weight, e = bias, s = at.scalars.x, t = at.scalars.y, u = at.scalars.z;              \
        EXPRESSION(T);                                                                             \
    }
#define READ_ONE(name, NAME, lane, apply)                                                          \
    if (NAME##_ACCESS != ACCESS_ABSENT)                                                            \
        name = load_as(NAME##_TYPE, 1, at.name);
#define READ_LANES(name, NAME, lane, apply)                                                        \
    if (NAME##_ACCESS != ACCESS_ABSENT)                                                            \
        name = fetch_##name(NAME##_ACCESS, at.name, step.lane);
DEFINE_MAP(map_one, float, READ_ONE)
DEFINE_MAP(map_lanes, floats_of(VECTOR), READ_LANES)

#define prepare_one(at, value) map_one(at, 0, 0, value)
#define prepare(at, step, values) map_lanes(at, step, 0, values)
#define weigh_one(at, value) map_one(at, 0, 1, value)
#define weigh(at, step, values) map_lanes(at, step, 1, values)

#else

#define prepare_one(at, value) (value)

#define WEIGH_ONE(name, NAME, lane, apply)                                                         \
    if (NAME##_ACCESS != ACCESS_ABSENT)                                                            \
        value apply load_as(NAME##_TYPE, 1, at.name);
INLINE float weigh_one(operands at, float value)
{
    FOR_FACTORS(WEIGH_ONE)
    return value;
}

#define WEIGH(name, NAME, lane, apply)                                                             \
    if (NAME##_ACCESS != ACCESS_ABSENT)                                                            \
        values apply fetch_##name(NAME##_ACCESS, at.name, step.lane);
INLINE floats weigh(operands at, position4 step, floats values)
{
    FOR_FACTORS(WEIGH)
    return values;
}

#endif

/* One step along the lines if `along`, and otherwise across them. */
INLINE position4 lane_step(const rows_problem *problem, bool along)
{
    return walk_step(along ? &problem->along : &problem->kept, 0);
}
