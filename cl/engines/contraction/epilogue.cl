/* The epilogue, which every kernel applies to its sums: y = EXPRESSION of x = alpha sum + beta c,
 * and of d and e. With no EXPRESSION, y is x.
 *
 * c, d and e are the extras. One that is read has a type, such as C_TYPE; an access along y's rows;
 * and C_REPEATS, with 1 if it is the same in all rows and 2 if in all columns. Kernels fetch the
 * extras as suits their tiles, and FOR_EXTRAS(X) repeats X for those that are read.
 */
#include "lib/access.h"
#include "lib/types.cl"

#ifdef EXPRESSION
#include "lib/expression.cl"
#else
#define EXPRESSION(T) return x
#endif

#ifdef C_TYPE
#define FOR_C(X) X(c, C)
#else
#define FOR_C(X)
#endif
#ifdef D_TYPE
#define FOR_D(X) X(d, D)
#else
#define FOR_D(X)
#endif
#ifdef E_TYPE
#define FOR_E(X) X(e, E)
#else
#define FOR_E(X)
#endif
#define FOR_EXTRAS(X) FOR_C(X) FOR_D(X) FOR_E(X)

/* An extra's strides, as constants where they are known. */
#define ROW_STRIDE(p, name, NAME) (NAME##_REPEATS & 1 ? 0 : (p)->name.row)
#define COLUMN_STRIDE(p, name, NAME)                                                               \
    (NAME##_REPEATS & 2 ? 0 : NAME##_ACCESS == ACCESS_STRIDED ? (p)->name.column : 1)

/* Members have no c, so beta is free to hold their number. */
#ifdef MEMBERS
#define MEMBER_NAMES                                                                               \
    const float second = beta == 1, third = beta == 2;                                             \
    FOR_D(ZERO_IF_ABSENT)
#define ZERO_IF_ABSENT(name, NAME)                                                                 \
    if (!(MEMBERS_WITH_D >> (int)beta & 1))                                                        \
        name = 0;
#else
#define MEMBER_NAMES
#endif

/* Defines `floats_of(N) name(alpha, beta, sums, then each extra)`. As in BLAS, an alpha of 0
 * discards even NaN. */
#define DEFINE_EPILOGUE(name, N) DEFINE_EPILOGUE_OF(name, floats_of(N), PASTE(EXTRA_VALUES_, N))
#define DEFINE_EPILOGUE_OF(name, T, PARAMETER)                                                     \
    INLINE T name(float alpha, float beta, T sums FOR_EXTRAS(PARAMETER))                           \
    {                                                                                              \
        T x = alpha * (alpha == 0 ? (T)0 : sums) FOR_C(ADD_SCALED);                                \
        MEMBER_NAMES                                                                               \
        EXPRESSION(T);                                                                             \
    }
#define ADD_SCALED(name, NAME) +beta *name
#define EXTRA_VALUES_1(name, NAME) , float name
#define EXTRA_VALUES_2(name, NAME) , float2 name
#define EXTRA_VALUES_4(name, NAME) , float4 name
#define EXTRA_VALUES_8(name, NAME) , float8 name
#define EXTRA_VALUES_16(name, NAME) , float16 name

/* With EXPERTS, each batch has an index that picks its b from several. One out of range picks none,
 * and the batch's sums count as 0. */
#ifdef EXPERTS
#define IF_EXPERTS(...) __VA_ARGS__
#else
#define IF_EXPERTS(...)
#endif
#define EXPERT_PARAMETERS IF_EXPERTS(const global int *experts, long experts_offset, )

/* `sums` is null unless k is split, and then takes the place of y. The types of a and b are the
 * kernel's to give. */
#define EXTRA_PARAMETER(name, NAME) const global element_of(NAME##_TYPE) * name, long name##_offset,
#define MATRIX_PARAMETERS(a_element, b_element)                                                    \
    const global a_element *a, long a_offset, const global b_element *b, long b_offset,            \
        global element_of(Y_TYPE) * y, long y_offset,                                              \
        FOR_EXTRAS(EXTRA_PARAMETER) EXPERT_PARAMETERS global float *sums, long sums_offset

/* Where the epilogue reads and writes. */
#define EXTRA_POINTER(name, NAME) const global element_of(NAME##_TYPE) * name;
typedef struct {
    global element_of(Y_TYPE) * y;
    FOR_EXTRAS(EXTRA_POINTER)
    IF_EXPERTS(const global int *experts;)
    global float *sums;
    long has_no_b; /* not a bool, for the reason in a cursor */
} outputs;

#define ALPHA_OF(p, out) ((out).has_no_b ? 0 : (p)->alpha)

#define EXTRA_ARGUMENT(name, NAME) name + name##_offset,
#define OUTPUT_ARGUMENTS                                                                           \
    ((outputs){y + y_offset,                                                                       \
               FOR_EXTRAS(EXTRA_ARGUMENT) IF_EXPERTS(experts + experts_offset, ) sums +            \
                   sums_offset,                                                                    \
               false})

#ifdef EXPERTS
/* Once `out` is at its batch: returns the expert, or 0 in place of none. */
INLINE long choose_expert(outputs *out, long count)
{
    int expert = *out->experts;
    out->has_no_b = expert < 0 || expert >= count;
    return out->has_no_b ? 0 : expert;
}
#endif
