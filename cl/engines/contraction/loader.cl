/* The loader: how kernels read the terms of a and b, whatever their types and layouts.
 *
 * The operands are treated alike: each has an outer axis (m or n) and k. A kernel keeps a `cursor`
 * on a term, moves it, and reads floats from there along the operand's lines. It never makes an
 * address itself, so an operand need not be a matrix in memory.
 *
 * A_TYPE, A_K_INNER (whether lines run along k) and A_ACCESS (along them) describe a. So for b.
 * With FORMAT, b's lines are quantised, and reads of several terms start at a multiple of four.
 * With NORM, a's terms are normalised as they are read.
 * With WINDOWED, one operand is made of an image's windows: see windowed.cl.
 */
#include "engines/contraction/windowed.cl"
#include "lib/access.h"
#include "lib/types.cl"

#ifdef FORMAT
#include "lib/formats/decode.cl"
#endif

/* A kernel that sets CODE_WORDS decodes b itself. */
#if defined(FORMAT) && CODE_WORDS == 1
#define DECODES(how) (!(how).is_a)
#define decoded_quad(from) decode_quad((raw_block){(from).at, (from).k_stride}, (ulong)(from).k / 4)
#else
#define DECODES(how) false
#define decoded_quad(from) ((float4)0.0f)
#endif

/* All constants. */
typedef struct {
    bool is_a;
    bool k_inner;
    hn_access access;
} loader;

#define A_LOADER ((loader){true, A_K_INNER, A_ACCESS})
#define B_LOADER ((loader){false, B_K_INNER, B_ACCESS})

#if NORM
typedef struct {
    long is_known;
    float4 means, scales; /* of each row */
    const global uchar *weight, *bias;
    long weight_stride, bias_stride;
} row_norms;
#endif

typedef struct {
    const global uchar *at;
    long outer_stride; /* in bytes */
    long k_stride;
    long k;            /* in a quantised line, `at` stays on its start */
    long is_quantised; /* Intel's compiler would keep a bool's padding in memory */
#if NORM
    int row;
    row_norms norms;
#endif
#ifdef WINDOWED
    const hn_windows *windows;
    int has_windows; /* then `at` stays on the image's start */
    int outer;
#endif
} cursor;

INLINE int term_bytes(loader how)
{
    return how.is_a ? bytes_of(A_TYPE) : bytes_of(B_TYPE);
}

/* On a matrix's first term. The strides are in elements. */
INLINE cursor first_term(loader how, const global void *matrix, long outer_stride, long k_stride)
{
    bool has_lines = how.access != ACCESS_STRIDED;
    cursor first = {(const global uchar *)matrix,
                    (has_lines && !how.k_inner ? 1 : outer_stride) * term_bytes(how),
                    (has_lines && how.k_inner ? 1 : k_stride) * term_bytes(how), 0, DECODES(how)};
    return first;
}

/* For a kernel whose arguments `p` may have windows. */
#ifdef WINDOWED
#define HAS_WINDOWS(how) (WINDOWED == ((how).is_a ? WINDOWED_A : WINDOWED_B))
#define first_of_operand(how, p, ...) in_windows(how, &(p)->windows, first_term(how, __VA_ARGS__))
INLINE cursor in_windows(loader how, const hn_windows *windows, cursor first)
{
    first.windows = windows;
    first.has_windows = HAS_WINDOWS(how);
    return first;
}

/* Where a term lies, unless it is padding. */
INLINE bool find_in_image(loader how, cursor from, const global uchar **at)
{
    image_place pixel = place_of_pixel(from.windows, from.outer);
    image_place tap = place_of_tap(from.windows, from.k);
    *at = from.at + (long)(pixel.offset + tap.offset) * term_bytes(how);
    return is_in_image(from.windows, pixel, tap);
}

/* NVIDIA's compiler copies a kernel's arguments to the stack if an array holds their address. So a
 * cursor leaves its windows behind to go into one, and takes them from another to be used. */
INLINE cursor with_windows_of(cursor from, cursor other)
{
    from.windows = other.windows;
    return from;
}
#define without_windows(from) with_windows_of(from, (cursor){0})
#else
#define first_of_operand(how, p, ...) first_term(how, __VA_ARGS__)
#define with_windows_of(from, other) (from)
#define without_windows(from) (from)
#endif

INLINE cursor moved(cursor from, long outer, long k)
{
#ifdef WINDOWED
    if (from.has_windows) {
        from.outer += outer;
        from.k += k;
        return from;
    }
#endif
    from.at += outer * from.outer_stride + (from.is_quantised ? 0 : k * from.k_stride);
#if NORM
    from.row += outer;
    from.k += k;
#else
    from.k += from.is_quantised ? k : 0;
#endif
    return from;
}

INLINE cursor along_line(loader how, cursor from, long count)
{
    return how.k_inner ? moved(from, 0, count) : moved(from, count, 0);
}

INLINE float lane_of(float4 quad, int lane)
{
    float2 pair = lane & 2 ? quad.zw : quad.xy;
    return lane & 1 ? pair.y : pair.x;
}

#define DECODE_1(from) lane_of(decoded_quad(from), (from).k % 4)
#define DECODE_4(from) decoded_quad(from)
#define DECODE_8(from) (float8)(DECODE_4(from), DECODE_4(moved(from, 0, 4)))
#define DECODE_16(from) (float16)(DECODE_8(from), DECODE_8(moved(from, 0, 8)))

#define READ_FACTORS(load, N, from, name, TYPE)                                                    \
    load(TYPE, N,                                                                                  \
         (const global element_of(TYPE) *)(from).norms.name +                                      \
             (from).k * (A_ACCESS == ACCESS_STRIDED ? (from).norms.name##_stride : 1))
#ifdef WEIGHT_TYPE
#define WEIGHTED(load, N, from, terms) (terms) * READ_FACTORS(load, N, from, weight, WEIGHT_TYPE)
#else
#define WEIGHTED(load, N, from, terms) (terms)
#endif
#ifdef BIAS_TYPE
#define BIASED(load, N, from, terms) ((terms) + READ_FACTORS(load, N, from, bias, BIAS_TYPE))
#else
#define BIASED(load, N, from, terms) (terms)
#endif

#define READ_RAW_A(load, N, from) load(A_TYPE, N, (const global element_of(A_TYPE) *)(from).at)
#if NORM
#define READ_A(load, N, from)                                                                      \
    ((from).norms.is_known                                                                         \
         ? BIASED(load, N, from,                                                                   \
                  WEIGHTED(load, N, from,                                                          \
                           (READ_RAW_A(load, N, from) - lane_of((from).norms.means, (from).row)) * \
                               lane_of((from).norms.scales, (from).row)))                          \
         : READ_RAW_A(load, N, from))
#else
#define READ_A READ_RAW_A
#endif

#define READ_TERMS(load, how, N, from)                                                             \
    ((how).is_a     ? READ_A(load, N, from)                                                        \
     : DECODES(how) ? PASTE(DECODE_, N)(from)                                                      \
                    : load(B_TYPE, N, (const global element_of(B_TYPE) *)(from).at))

/* Returns zeros for padding, and otherwise leaves the cursor on the terms' address. */
#ifdef WINDOWED
#define LOOK_UP(how, from)                                                                         \
    if (HAS_WINDOWS(how) && !find_in_image(how, from, &(from).at))                                 \
    return 0.0f
#else
#define LOOK_UP(how, from)
#endif

INLINE float load_term(loader how, cursor from)
{
    LOOK_UP(how, from);
    return READ_TERMS(load_as, how, 1, from);
}

/* N terms that all exist, from a line that is contiguous in memory. */
#define load_terms(how, N, from) READ_TERMS(load_any_as, how, N, from)

/* Four terms of a line. Those from `count` on are not read, and are zero. If the line is aligned,
 * the first must be a multiple of four along it. */
INLINE float4 load_quad(loader how, cursor from, int count)
{
    if (how.access == ACCESS_ALIGNED || DECODES(how)) {
        LOOK_UP(how, from);
        return count > 0 ? READ_TERMS(load_as, how, 4, from) : 0.0f;
    }
    float4 quad;
    quad.x = count > 0 ? load_term(how, from) : 0.0f;
    quad.y = count > 1 ? load_term(how, along_line(how, from, 1)) : 0.0f;
    quad.z = count > 2 ? load_term(how, along_line(how, from, 2)) : 0.0f;
    quad.w = count > 3 ? load_term(how, along_line(how, from, 3)) : 0.0f;
    return quad;
}

/* The same for eight. */
INLINE float8 load_octet(loader how, cursor from, int count)
{
    if (DECODES(how))
        from.k &= -8; /* it is already, and now the compiler knows that both quads share a scale */
    if (DECODES(how) || (how.access == ACCESS_ALIGNED && term_bytes(how) == 2)) {
        LOOK_UP(how, from);
        return count > 0 ? READ_TERMS(load_as, how, 8, from) : 0.0f;
    }
    return (float8)(load_quad(how, from, count),
                    load_quad(how, along_line(how, from, 4), count - 4));
}

/* A constant 4 or 8 aligned terms of b, in at most 16 bytes, that are read only once. The cache
 * gives their lines up first, so that b does not push out everything else. */
INLINE float8 stream_b(cursor from, int count)
{
#if HAS_PTX && HONE_NVIDIA_SM >= 80 && !defined(FORMAT)
#define LOAD_ONCE(shape)                                                                           \
    "{ .reg .b64 policy; createpolicy.fractional.L2::evict_first.b64 policy, 1.0;\n"               \
    "ld.global.nc.L1::no_allocate.L2::cache_hint.L2::256B." shape ", policy; }"
    uint x, y, z = 0, w = 0;
    if (count * bytes_of(B_TYPE) == 16)
        __asm__(LOAD_ONCE("v4.b32 {%0, %1, %2, %3}, [%4]")
                : "=r"(x), "=r"(y), "=r"(z), "=r"(w)
                : "l"(from.at));
    else
        __asm__(LOAD_ONCE("v2.b32 {%0, %1}, [%2]") : "=r"(x), "=r"(y) : "l"(from.at));
#if B_TYPE == F32
    return (float8)(as_float4((uint4)(x, y, z, w)), (float4)0.0f);
#else
    return unpack(B_TYPE, 8, (uint4)(x, y, z, w));
#endif
#else
    return count == 8 ? load_octet(B_LOADER, from, 8)
                      : (float8)(load_quad(B_LOADER, from, 4), (float4)0.0f);
#endif
}

/* For CPUs: asks for the cache line of a term that need not exist. */
INLINE void prefetch_term(cursor at)
{
    fetch_soon(at.at);
}
