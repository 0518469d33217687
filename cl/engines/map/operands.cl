/* What the map kernels share: y = EXPRESSION of the inputs a to f, and of the scalars s, t and u.
 *
 * The views have one shape, with stride 0 where an input broadcasts. Their offsets travel together
 * in a vector, y's first. Each has a type and an access, such as A_TYPE and A_ACCESS.
 *
 * INPUTS: how many there are.
 * EXACT: the expression is one input, whose values never become floats, which cannot hold them all.
 */
#include "lib/expression.cl"
#include "lib/fetch.cl"

/* FOR_INPUTS(X) repeats X for each input, with its name, its macros' prefix and its offset's lane.
 */
#define FOR_1_INPUTS(X) X(a, A, s1)
#define FOR_2_INPUTS(X) FOR_1_INPUTS(X) X(b, B, s2)
#define FOR_3_INPUTS(X) FOR_2_INPUTS(X) X(c, C, s3)
#define FOR_4_INPUTS(X) FOR_3_INPUTS(X) X(d, D, s4)
#define FOR_5_INPUTS(X) FOR_4_INPUTS(X) X(e, E, s5)
#define FOR_6_INPUTS(X) FOR_5_INPUTS(X) X(f, F, s6)
#define FOR_INPUTS PASTE(PASTE(FOR_, INPUTS), _INPUTS)

#if EXACT
#define VALUE element_of(Y_TYPE)
#define to_values(TYPE, N, elements) PASTE(convert_, vector_of(VALUE, N))(elements)
#define from_values(N, results) (results)
#else
#define VALUE float
#define to_values to_floats
#define from_values(N, results) from_floats(Y_TYPE, N, results)
#endif

/* Expanded here, before EXPRESSION pastes it into names. */
#define FORMULA(T) EXPRESSION(T)

typedef VALUE value;
typedef vector_of(VALUE, VECTOR) values;

typedef LANES_OF(VALUE, VECTOR) lanes;

#define POINTER(name, NAME, lane) const global element_of(NAME##_TYPE) * name;
typedef struct {
    global element_of(Y_TYPE) * y;
    FOR_INPUTS(POINTER)
    float4 scalars;
} operands;

#define PARAMETER(name, NAME, lane) const global element_of(NAME##_TYPE) * name, long name##_offset,
#define ARGUMENT(name, NAME, lane) name + name##_offset,
#define MAP_PARAMETERS                                                                             \
    global element_of(Y_TYPE) * y, long y_offset, FOR_INPUTS(PARAMETER) float4 scalars
#define MAP_ARGUMENTS                                                                              \
    {                                                                                              \
        y + y_offset, FOR_INPUTS(ARGUMENT) scalars                                                 \
    }

#define ONE_VALUE(name, NAME, lane) , value name
INLINE value apply_to_one(float4 scalars FOR_INPUTS(ONE_VALUE))
{
    float s = scalars.x, t = scalars.y, u = scalars.z;
    FORMULA(VALUE);
}

#define VECTOR_OF_VALUES(name, NAME, lane) , values name
INLINE values apply(float4 scalars FOR_INPUTS(VECTOR_OF_VALUES))
{
    float s = scalars.x, t = scalars.y, u = scalars.z;
    FORMULA(vector_of(VALUE, VECTOR));
}

/* One step along a row, as constants where the accesses tell. */
#define KNOW_STRIDE(name, NAME, lane) step.lane = known_stride(NAME##_ACCESS, step.lane);
INLINE positions row_step(const walk *path)
{
    positions step = walk_step(path, 0);
    KNOW_STRIDE(y, Y, s0)
    FOR_INPUTS(KNOW_STRIDE)
    return step;
}

/* fetch_a reads a vector of a, and so on. */
#define DEFINE_INPUT(name, NAME, lane)                                                             \
    DEFINE_FETCH_AS(fetch_##name, NAME##_TYPE, VECTOR, VALUE, to_values)
FOR_INPUTS(DEFINE_INPUT)

INLINE void put(global element_of(Y_TYPE) * to, position stride, values results)
{
    if (Y_ACCESS == ACCESS_ALIGNED) {
        write_packed(Y_TYPE, VECTOR, to, as_packed(Y_TYPE, VECTOR, from_values(VECTOR, results)));
    } else if (Y_ACCESS == ACCESS_UNALIGNED) {
        write_any_as(Y_TYPE, VECTOR, to, from_values(VECTOR, results));
    } else {
        lanes apart = {results};
#pragma unroll
        for (int at = 0; at < VECTOR; at++)
            to[at * stride] = from_values(1, apart.of[at]);
    }
}

#define FETCH(name, NAME, lane) , fetch_##name(NAME##_ACCESS, views.name + at.lane, step.lane)
INLINE values compute_vector(operands views, positions at, positions step)
{
    return apply(views.scalars FOR_INPUTS(FETCH));
}

#define READ_ONE(name, NAME, lane) , to_values(NAME##_TYPE, 1, views.name[at.lane])
INLINE void finish_element(operands views, positions at)
{
    value result = apply_to_one(views.scalars FOR_INPUTS(READ_ONE));
    views.y[at.s0] = from_values(1, result);
}
