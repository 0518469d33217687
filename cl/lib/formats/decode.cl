/* The decoders of ggml's block formats. The host defines FORMAT as a hone_format.
 *
 * Every format comes down to  weight = scale (code - CODE_ZERO) - minimum,  where a code is an
 * unsigned byte, and sixteen neighbours share a scale and a minimum. Two such sixteens share their
 * bytes, usually as the low and high nibbles. Together they are a *run*, and each is a *side* of
 * it. The sides lie SIDE_GAP weights apart. Decode both in one place, and they share their loads.
 *
 * A decoder gives the codes of a side from its weight `skip` on, which is a multiple of their
 * count. A block of 256 weights has eight runs, and one of 32 has only run 0. */
#include "lib/formats/blocks.cl"

#define Q4_0 1
#define Q4_1 2
#define Q5_0 3
#define Q5_1 4
#define Q8_0 5
#define Q2_K 6
#define Q3_K 7
#define Q4_K 8
#define Q5_K 9
#define Q6_K 10
#define IQ4_NL 11
#define MXFP4 12

/* A row for each: the code of zero, the bits in a code, whether it has a minimum, and the gap. */
#define FORMAT_1(column) column(8, 4, 0, 16)
#define FORMAT_2(column) column(0, 4, 1, 16)
#define FORMAT_3(column) column(16, 5, 0, 16)
#define FORMAT_4(column) column(0, 5, 1, 16)
#define FORMAT_5(column) column(128, 8, 0, 16)
#define FORMAT_6(column) column(0, 2, 1, 32)
#define FORMAT_7(column) column(4, 3, 0, 32)
#define FORMAT_8(column) column(0, 4, 1, 32)
#define FORMAT_9(column) column(0, 5, 1, 32)
#define FORMAT_10(column) column(32, 6, 0, 64)
#define FORMAT_11(column) column(128, 8, 0, 16)
#define FORMAT_12(column) column(12, 5, 0, 16)
#define COLUMN_ZERO(zero, bits, minimum, gap) zero
#define COLUMN_BITS(zero, bits, minimum, gap) bits
#define COLUMN_MINIMUM(zero, bits, minimum, gap) minimum
#define COLUMN_GAP(zero, bits, minimum, gap) gap

#define CODE_ZERO PASTE(FORMAT_, FORMAT)(COLUMN_ZERO)
#define CODE_BITS PASTE(FORMAT_, FORMAT)(COLUMN_BITS)
#define HAS_MINIMUM PASTE(FORMAT_, FORMAT)(COLUMN_MINIMUM)
#define SIDE_GAP PASTE(FORMAT_, FORMAT)(COLUMN_GAP)

typedef struct {
    codes values;
    float scale;
    float minimum;
} coded_weights;

INLINE codes nibbles_at(raw_block block, uint offset, uint side)
{
    return bits_of(codes_at(block, offset), 4 * side, 4);
}

/* q4_k and q5_k start with two halves, and then a 6-bit multiple of each for every 32 weights. */
INLINE coded_weights with_six_bit_scales(raw_block block, uint run, uint side, codes values)
{
    uint4 head = words_at(block, 0);
    uint low = join_halves(head.y, head.z, run / 2 % 2),
         high = join_halves(head.w, head.w >> 4, run / 2 % 2);
    /* The scales of both sides, and then their minimums. */
    float4 multiples = bytes_to_floats(
        run < 4 ? low & 0x3F3F3F3Fu : (high & 0x0F0F0F0Fu) | (low >> 2 & 0x30303030u), 0);
    float2 factors = unpack_halves(head.x) * (side ? multiples.yw : multiples.xz);
    return (coded_weights){values, factors.x, factors.y};
}

/* q2_k and q3_k keep four 32s in the same bytes. */
INLINE codes bit_pairs_at(raw_block block, uint offset, uint run, uint side)
{
    return bits_of(codes_at(block, offset + run / 4 * 32 + run % 2 * 16),
                   run / 2 % 2 * 4 + 2 * side, 2);
}

/* q3_k and q5_k keep the top bits of all eight. */
INLINE codes top_bits_at(raw_block block, uint offset, uint run, uint side)
{
    return bits_of(codes_at(block, offset + run % 2 * 16) >> run / 2 * 2, side, 1);
}

/* The codes for twice each value: 0, 1, 2, 3, 4, 6, 8, 12, and their negatives. */
INLINE codes doubled_fp4(codes bytes, uint side)
{
#if HAS_PTX || (HAS_AVX2 && CODE_WORDS == 4)
    return look_up_codes((uint4)(0x0F0E0D0C, 0x18141210, 0x090A0B0C, 0x00040608), bytes, side);
#else
    /* With no instruction for a table, arithmetic on all four bytes is quicker. */
    codes low = bits_of(bytes, 4 * side, 3), flips = bits_of(bytes, 4 * side + 3, 1) * 15;
    codes sizes = low + (low & bits_of(low, 2, 1) * 3) + ((low + 0x01010101u) >> 2 & 0x02020202u);
    return (sizes ^ flips) + 0x0C0C0C0Cu - flips;
#endif
}

INLINE coded_weights decode_side(raw_block block, uint run, uint side, uint skip)
{
#if FORMAT == Q4_0
    return (coded_weights){nibbles_at(block, 2 + skip, side), half_at(block, 0), 0};
#elif FORMAT == Q4_1
    return (coded_weights){nibbles_at(block, 4 + skip, side), half_at(block, 0),
                           -half_at(block, 2)};
#elif FORMAT == Q5_0
    codes top = fifth_bits(short_at(block, 2 + 2 * side) >> skip);
    return (coded_weights){nibbles_at(block, 6 + skip, side) | top, half_at(block, 0), 0};
#elif FORMAT == Q5_1
    codes top = fifth_bits(short_at(block, 4 + 2 * side) >> skip);
    return (coded_weights){nibbles_at(block, 8 + skip, side) | top, half_at(block, 0),
                           -half_at(block, 2)};
#elif FORMAT == Q8_0
    codes bytes = codes_at(block, 2 + 16 * side + skip);
    return (coded_weights){bytes ^ 0x80808080u, half_at(block, 0), 0};
#elif FORMAT == Q2_K
    uint multiples = byte_at(block, run / 2 * 4 + 2 * side + run % 2);
    return (coded_weights){bit_pairs_at(block, 16 + skip, run, side),
                           half_at(block, 80) * (multiples & 15),
                           half_at(block, 82) * (multiples >> 4)};
#elif FORMAT == Q3_K
    uint index = run / 2 * 4 + 2 * side + run % 2;
    int low = byte_at(block, 96 + index % 8) >> index / 8 * 4 & 15;
    int high = byte_at(block, 104 + index % 4) >> index / 4 * 2 & 3;
    codes top = top_bits_at(block, skip, run, side) << 2;
    return (coded_weights){bit_pairs_at(block, 32 + skip, run, side) | top,
                           half_at(block, 108) * (low + 16 * high - 32), 0};
#elif FORMAT == Q4_K
    return with_six_bit_scales(block, run, side, nibbles_at(block, 16 + 16 * run + skip, side));
#elif FORMAT == Q5_K
    codes top = top_bits_at(block, 16 + skip, run, side) << 4;
    return with_six_bit_scales(block, run, side,
                               nibbles_at(block, 48 + 16 * run + skip, side) | top);
#elif FORMAT == Q6_K
    codes pairs = codes_at(block, 128 + run / 4 * 32 + run % 2 * 16 + skip) >> run / 2 % 2 * 2;
    char multiple = byte_at(block, 192 + run / 4 * 8 + 4 * side + run % 4);
    codes top = (side ? pairs : pairs << 4) & 0x30303030u;
    return (coded_weights){nibbles_at(block, 16 * run + skip, side) | top,
                           half_at(block, 208) * multiple, 0};
#elif FORMAT == IQ4_NL
    /* -127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89 and 113. */
    const uint4 table = {0x3F2D1801, 0x766A5D4F, 0xA6998D81, 0xF1D9C5B5};
    return (coded_weights){look_up_codes(table, codes_at(block, 2 + skip), side), half_at(block, 0),
                           0};
#elif FORMAT == MXFP4
    uint exponent = byte_at(block, 0);
    return (coded_weights){doubled_fp4(codes_at(block, 1 + skip), side),
                           as_float(exponent < 2 ? 0x200000u << exponent : (exponent - 1) << 23),
                           0};
#endif
}

/* From here on, runs are counted along a whole row. */

#define BLOCK_RUNS (BLOCK_WEIGHTS / 32)

INLINE uint first_weight_of(uint run, uint side)
{
    return 32 * run + side * SIDE_GAP - 16 * run % SIDE_GAP;
}

INLINE coded_weights decode_run(raw_block row, uint run, uint side)
{
    return decode_side(block_at(row, run / BLOCK_RUNS), run % BLOCK_RUNS, side, 0);
}

#if CODE_WORDS == 1
/* The four weights from 4 `quad` on. */
INLINE float4 decode_quad(raw_block row, ulong quad)
{
    uint k = (uint)quad * 4 % BLOCK_WEIGHTS;
    uint run = k / (2 * SIDE_GAP) * (SIDE_GAP / 16) + k % SIDE_GAP / 16;
    coded_weights four =
        decode_side(block_at(row, quad / (BLOCK_WEIGHTS / 4)), run, k / SIDE_GAP % 2, k % 16);
    return four.scale * bytes_to_floats(four.values, CODE_ZERO) - four.minimum;
}
#endif
