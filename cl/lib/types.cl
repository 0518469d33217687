/* Element types, and loads and stores that convert to and from float.
 *
 * Each operand has its own TYPE: a macro that holds its hone_dtype. With N elements, from 1 to 16:
 *
 *     load_as(TYPE, N, p), store_as(TYPE, N, p, floats)   p is aligned to all N: one access
 *     load_any_as, store_any_as                           p is aligned to one element
 *     read_packed(TYPE, N, p), write_packed               aligned, and with no conversion
 *     unpack(TYPE, N, bits), pack(TYPE, N, floats)        from and to that form
 *
 * A float becomes an integer by dropping its fraction. It saturates, and NaN gives 0.
 * A kernel with one main type may define DTYPE, for the short names at the end of this file.
 */
#include "lib/halves.cl"

/* As hone_dtype. */
#define F32 1
#define F16 2
#define BF16 3
#define I32 4
#define I64 5
#define I8 6
#define U8 7
#define I16 8
#define U16 9
#define U32 10

/* A row for each type: what it is in memory, its size, and its kind of conversion. */
#define TYPE_1(column) column(float, 4, FLOAT)
#define TYPE_2(column) column(ushort, 2, HALF)
#define TYPE_3(column) column(ushort, 2, BFLOAT)
#define TYPE_4(column) column(int, 4, INTEGER)
#define TYPE_5(column) column(long, 8, INTEGER)
#define TYPE_6(column) column(char, 1, INTEGER)
#define TYPE_7(column) column(uchar, 1, INTEGER)
#define TYPE_8(column) column(short, 2, INTEGER)
#define TYPE_9(column) column(ushort, 2, INTEGER)
#define TYPE_10(column) column(uint, 4, INTEGER)
#define COLUMN_ELEMENT(element, bytes, kind) element
#define COLUMN_BYTES(element, bytes, kind) bytes
#define COLUMN_KIND(element, bytes, kind) kind

/* A type without a row fails to build. */
#define element_of(TYPE) PASTE(TYPE_, TYPE)(COLUMN_ELEMENT)
#define bytes_of(TYPE) PASTE(TYPE_, TYPE)(COLUMN_BYTES)
#define kind_of(TYPE) PASTE(TYPE_, TYPE)(COLUMN_KIND)
#define elements_of(TYPE, N) vector_of(element_of(TYPE), N)
#define is_float_type(TYPE) ((TYPE) <= BF16)

#define to_floats(TYPE, N, elements) PASTE(FROM_, kind_of(TYPE))(N, elements)
#define FROM_FLOAT(N, elements) (elements)
#define FROM_HALF(N, elements) vector_of(half_to_float, N)(elements)
#define FROM_BFLOAT(N, elements) vector_of(bfloat_to_float, N)(elements)
#define FROM_INTEGER(N, elements) vector_of(convert_float, N)(elements)

#define from_floats(TYPE, N, values) PASTE(TO_, kind_of(TYPE))(TYPE, N, (floats_of(N))(values))
#define TO_FLOAT(TYPE, N, values) (values)
#define TO_HALF(TYPE, N, values) vector_of(float_to_half, N)(values)
#define TO_BFLOAT(TYPE, N, values) vector_of(float_to_bfloat, N)(values)
#define TO_INTEGER(TYPE, N, values)                                                                \
    PASTE(PASTE(convert_, elements_of(TYPE, N)), _sat)(NO_NAN(N, values))

/* Saturating should turn NaN into 0, but on Intel's runtime for CPUs it does not always. */
#if HONE_CPU
#define NO_NAN(N, values) PASTE(hn_zero_for_nan, N)(values)
#define DEFINE_NO_NAN(N)                                                                           \
    INLINE floats_of(N) hn_zero_for_nan##N(floats_of(N) values)                                    \
    {                                                                                              \
        return values == values ? values : 0.0f;                                                   \
    }
DEFINE_NO_NAN(1)
DEFINE_NO_NAN(2)
DEFINE_NO_NAN(4)
DEFINE_NO_NAN(8)
DEFINE_NO_NAN(16)
#else
#define NO_NAN(N, values) (values)
#endif

/* NVIDIA's compiler splits an access to a vector of ushort, but keeps one to words whole. */
#if HAS_PTX
#define packed_of(TYPE, N) PASTE(PACKED_, bytes_of(TYPE))(element_of(TYPE), N)
#define PACKED_1(scalar, N) PASTE(WORDS_OF_BYTES_, N)(scalar)
#define PACKED_2(scalar, N) PASTE(WORDS_OF_SHORTS_, N)(scalar)
#define PACKED_4 vector_of
#define PACKED_8 vector_of
#define WORDS_OF_BYTES_1(scalar) scalar
#define WORDS_OF_BYTES_2(scalar) ushort
#define WORDS_OF_BYTES_4(scalar) uint
#define WORDS_OF_BYTES_8(scalar) uint2
#define WORDS_OF_BYTES_16(scalar) uint4
#define WORDS_OF_SHORTS_1(scalar) scalar
#define WORDS_OF_SHORTS_2(scalar) uint
#define WORDS_OF_SHORTS_4(scalar) uint2
#define WORDS_OF_SHORTS_8(scalar) uint4
#define WORDS_OF_SHORTS_16(scalar) uint8
#else
#define packed_of elements_of
#endif

#define as_elements(TYPE, N, bits) PASTE(as_, elements_of(TYPE, N))(bits)
#define as_packed(TYPE, N, elements) PASTE(as_, packed_of(TYPE, N))(elements)
#define unpack(TYPE, N, bits) to_floats(TYPE, N, as_elements(TYPE, N, bits))
#define pack(TYPE, N, values) as_packed(TYPE, N, from_floats(TYPE, N, values))
#define read_packed(TYPE, N, from) (*(const global packed_of(TYPE, N) *)(from))
#define write_packed(TYPE, N, to, bits) (*(global packed_of(TYPE, N) *)(to) = (bits))
#define load_as(TYPE, N, from) unpack(TYPE, N, read_packed(TYPE, N, from))
#define store_as(TYPE, N, to, values) write_packed(TYPE, N, to, pack(TYPE, N, values))

/* read_any_as and write_any_as move elements as they are, as vload8 and vstore8 do. PoCL's work
 * element by element, and the compiler often fails to put the pieces together. */
#if HONE_CPU && defined(__clang__)
#define UNALIGNED_VECTOR(TYPE, N)                                                                  \
    struct __attribute__((packed, aligned(bytes_of(TYPE)))) {                                      \
        elements_of(TYPE, N) all;                                                                  \
    }
#define read_any_as(TYPE, N, from) (((const global UNALIGNED_VECTOR(TYPE, N) *)(from))->all)
#define write_any_as(TYPE, N, to, elements)                                                        \
    (((global UNALIGNED_VECTOR(TYPE, N) *)(to))->all = (elements))
#else
#define read_any_as(TYPE, N, from) PASTE(VLOAD_, N)(0, from)
#define write_any_as(TYPE, N, to, elements) PASTE(VSTORE_, N)(elements, 0, to)
#define VLOAD_1(zero, from) (*(from))
#define VSTORE_1(element, zero, to) (*(to) = (element))
#define VLOAD_2 vload2
#define VSTORE_2 vstore2
#define VLOAD_4 vload4
#define VSTORE_4 vstore4
#define VLOAD_8 vload8
#define VSTORE_8 vstore8
#define VLOAD_16 vload16
#define VSTORE_16 vstore16
#endif

#define load_any_as(TYPE, N, from) to_floats(TYPE, N, read_any_as(TYPE, N, from))
#define store_any_as(TYPE, N, to, values) write_any_as(TYPE, N, to, from_floats(TYPE, N, values))

/* With VECTOR defined as 1, 2, 4, 8 or 16. */
#ifdef VECTOR
typedef floats_of(VECTOR) floats;
#endif

/* Short names for DTYPE: `element`, element8, to_float8, from_float8, load8, load8_any, and so on.
 */
#ifdef DTYPE

#if DTYPE < F32 || DTYPE > U32
#error "DTYPE is not a type that kernels know"
#endif

#define ELEMENT element_of(DTYPE)
#define UNIT4 packed_of(DTYPE, 4)
typedef ELEMENT element;
typedef float float1;

#define SHORT_NAMES(N)                                                                             \
    typedef elements_of(DTYPE, N) element##N;                                                      \
    INLINE floats_of(N) to_float##N(element##N elements)                                           \
    {                                                                                              \
        return to_floats(DTYPE, N, elements);                                                      \
    }                                                                                              \
    INLINE element##N from_float##N(floats_of(N) values)                                           \
    {                                                                                              \
        return from_floats(DTYPE, N, values);                                                      \
    }                                                                                              \
    INLINE floats_of(N) load##N(const global element *from)                                        \
    {                                                                                              \
        return load_as(DTYPE, N, from);                                                            \
    }                                                                                              \
    INLINE void store##N(global element *to, floats_of(N) values)                                  \
    {                                                                                              \
        store_as(DTYPE, N, to, values);                                                            \
    }                                                                                              \
    INLINE floats_of(N) load##N##_any(const global element *from)                                  \
    {                                                                                              \
        return load_any_as(DTYPE, N, from);                                                        \
    }                                                                                              \
    INLINE void store##N##_any(global element *to, floats_of(N) values)                            \
    {                                                                                              \
        store_any_as(DTYPE, N, to, values);                                                        \
    }

SHORT_NAMES(1)
SHORT_NAMES(2)
SHORT_NAMES(4)
SHORT_NAMES(8)
SHORT_NAMES(16)

#define read_any(N, from) read_any_as(DTYPE, N, from)
#define write_any(N, to, elements) write_any_as(DTYPE, N, to, elements)
#define load_vector PASTE(load, VECTOR)
#define store_vector PASTE(store, VECTOR)
#define load_vector_any PASTE(load_vector, _any)
#define store_vector_any PASTE(store_vector, _any)

#if DTYPE == F16
#define unpack_pair unpack_halves
#define pack_pair pack_halves
#elif DTYPE == BF16
#define unpack_pair unpack_bfloats
#define pack_pair pack_bfloats
#endif

/* For zero and the infinities. Unlike from_float1, it is worked out by the compiler. */
INLINE element element_constant(float value)
{
#if DTYPE == F16
    return value == 0 ? 0 : value > 0 ? 0x7C00 : 0xFC00;
#elif DTYPE == BF16
    return as_uint(value) >> 16;
#else
    return (element)value;
#endif
}

#endif
