/* Words as four bytes each, the first in the low bits. */
#include "lib/basics.cl"

#if HONE_CPU && defined(__clang__) && defined(__AVX2__)
#define HAS_AVX2 1
#else
#define HAS_AVX2 0
#endif

/* The word that starts `bytes` bytes, 0 to 3, into `low`. */
INLINE uint word_across(uint low, uint high, uint bytes)
{
    return (uint)(upsample(high, low) >> 8 * bytes);
}

#if HAS_PTX
/* Each of the four low nibbles of `picks` is the number of a byte: 0 to 3 in a, or 4 to 7 in b. */
INLINE uint pick_bytes(uint a, uint b, uint picks)
{
    uint word;
    __asm__("prmt.b32 %0, %1, %2, %3;" : "=r"(word) : "r"(a), "r"(b), "r"(picks));
    return word;
}
#endif

/* The low halves of two words, or with `upper` their high halves, as one word. */
INLINE uint join_halves(uint a, uint b, uint upper)
{
#if HAS_PTX
    return pick_bytes(a, b, upper ? 0x7632 : 0x5410);
#else
    return (a >> 16 * upper & 0xFFFF) | b >> 16 * upper << 16;
#endif
}

/* Replaces each byte with the entry of a constant table of 16 that its low nibble names, or with
 * `upper` its high one. */
INLINE uint look_up_nibbles(uint4 table, uint word, uint upper)
{
#if HAS_PTX
    /* All eight at once, so that the calls for both nibbles share the work. A pick with its top bit
     * set gives the byte's sign, and so a zero where all entries are small. */
    bool is_small = ((table.x | table.y | table.z | table.w) & 0x80808080) == 0;
    uint lows = is_small ? word : word & 0x77777777, highs = is_small ? word ^ 0x88888888 : lows;
    uint halves = (word >> 1 & 0x44444444) | 0x32103210, fours[2];
#pragma unroll
    for (int i = 0; i < 2; i++) {
        uint low = pick_bytes(table.x, table.y, lows >> 16 * i);
        uint high = pick_bytes(table.z, table.w, highs >> 16 * i);
        fours[i] = is_small ? low + high : pick_bytes(low, high, halves >> 16 * i);
    }
    return pick_bytes(fours[0], fours[1], upper ? 0x7531 : 0x6420);
#else
    uint found = 0;
#pragma unroll
    for (int i = 0; i < 32; i += 8) {
        uint nibble = word >> (i + 4 * upper);
        uint2 eight = nibble & 8 ? table.zw : table.xy;
        found |= ((nibble & 4 ? eight.y : eight.x) >> nibble % 4 * 8 & 0xFF) << i;
    }
    return found;
#endif
}

INLINE uint4 look_up_nibbles4(uint4 table, uint4 words, uint upper)
{
#if HAS_AVX2
    return as_uint4(
        __builtin_ia32_pshufb128(as_char16(table), as_char16(words >> 4 * upper & 0x0F0F0F0Fu)));
#else
    return (uint4)(look_up_nibbles(table, words.x, upper), look_up_nibbles(table, words.y, upper),
                   look_up_nibbles(table, words.z, upper), look_up_nibbles(table, words.w, upper));
#endif
}

/* Each byte, less a constant. Many GPUs convert slowly, so there a byte becomes some digits of a
 * power of two. */
INLINE float4 bytes_to_floats(uint word, float less)
{
#if HAS_PTX
    const uint power = as_uint(0x1p23f);
    return as_float4((uint4)(pick_bytes(word, power, 0x7440), pick_bytes(word, power, 0x7441),
                             pick_bytes(word, power, 0x7442), pick_bytes(word, power, 0x7443))) -
           (0x1p23f + less);
#elif HONE_CPU || defined(__AMDGCN__)
    return convert_float4(as_uchar4(word)) - less;
#else
    const float4 powers = {0x1p23f, 0x1p15f, 0x1p23f, 0x1p15f};
    uint4 bytes = (uint4)(word, word, word >> 16, word >> 16) & (uint4)(0xFF, 0xFF00, 0xFF, 0xFF00);
    return as_float4(bytes | as_uint4(powers)) - (powers + less);
#endif
}

/* Compilers declare it only from OpenCL C 3.0. */
#if defined(cl_khr_integer_dot_product) && !HAS_PTX
int __attribute__((overloadable, const)) dot_4x8packed_us_int(uint a, uint b);
#endif

/* Adds the dot product of four unsigned bytes and four signed ones. */
INLINE int add_dot(int sum, uint unsigned_bytes, uint signed_bytes)
{
#if HAS_PTX && HONE_NVIDIA_SM >= 61
    __asm__("dp4a.u32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(unsigned_bytes), "r"(signed_bytes));
    return sum;
#elif defined(__AMDGCN__) && HAS_BUILTIN(__builtin_amdgcn_sudot4)
    return __builtin_amdgcn_sudot4(false, unsigned_bytes, true, signed_bytes, sum, false);
#elif defined(__AMDGCN__) && HAS_BUILTIN(__builtin_amdgcn_sdot4)
    /* It would count the top bits as -128. Most formats' are known to be clear. */
    uint tops = unsigned_bytes & 0x80808080;
    sum = __builtin_amdgcn_sdot4(unsigned_bytes ^ tops, signed_bytes, sum, false);
    if (__builtin_constant_p(tops) && tops == 0)
        return sum;
    return sum - __builtin_amdgcn_sdot4(tops, signed_bytes, 0, false);
#elif defined(cl_khr_integer_dot_product)
    return sum + dot_4x8packed_us_int(unsigned_bytes, signed_bytes);
#else
    int4 terms = convert_int4(as_uchar4(unsigned_bytes)) * convert_int4(as_char4(signed_bytes));
    return sum + terms.x + terms.y + terms.z + terms.w;
#endif
}
