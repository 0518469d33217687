/* Quantised lines as the left operand of the tensor cores, which so compute y's transpose.
 *
 * A warp's *strip* is 16 lines. A lane has lines lane / 4 and eight further on. Of each 256 terms
 * it owns runs 2 (lane % 4) and the next, and decodes them into its own registers. That gives the
 * terms to the tensor cores in another order than k's, and a must follow it: a *slice* is 64 terms,
 * a side from each of four lanes, and word i of those sides goes into the slice's product i.
 *
 * The including file defines STRIPS for each warp. */
#include "engines/contraction/stream/lines.cl"
#include "lib/ptx/lanes.cl"

#define STRIP_SUMS (TILE_M / 2)
#define TILE_SUMS (STRIPS * STRIP_SUMS)
#define QUADS (TILE_SUMS / 4)
#define LOADED_FLOATS 64

#include "engines/contraction/store_quads.cl"
#include "engines/contraction/tensor/fused_split.cl"

INLINE uint run_of_slice(uint slice, uint lane)
{
    return slice / 4 * 8 + lane % 4 * 2 + slice / 2 % 2;
}

/* The first of the sixteen terms that a lane brings to a slice. */
INLINE uint first_term_of(uint slice, uint lane)
{
    return first_weight_of(run_of_slice(slice, lane), slice % 2);
}

/* ---- Decoding ---- */

/* Codes count from the middle of their range. Rounding a scale and a minimum would otherwise move
 * all of a block's weights the same way, and a sum of positive terms would add that up. */
#define CODE_CENTRE (HAS_MINIMUM ? 1 << (CODE_BITS - 1) : CODE_ZERO)

#if HAS_PTX

INLINE uint fma_pairs(uint a, uint b, uint c)
{
    uint result;
    __asm__("fma.rn." PTX_TYPE "x2 %0, %1, %2, %3;" : "=r"(result) : "r"(a), "r"(b), "r"(c));
    return result;
}

/* Bytes 2 `which` and the next, less CODE_CENTRE, exactly. A byte becomes the last digits of 1024
 * in f16, or of 128 in bf16. That has room for seven bits, and an eighth picks what is taken away.
 */
INLINE uint pair_of_codes(uint word, uint which)
{
    const uint both = 0x10001, picks = which ? 0x4342 : 0x4140;
#if DTYPE == F16
    uint raised = pick_bytes(word, 0x64, picks), less = (0xE400 + CODE_CENTRE) * both;
#elif CODE_BITS < 8
    uint raised = pick_bytes(word, 0x43, picks), less = (0xC300 + CODE_CENTRE) * both;
#else
    uint raised = pick_bytes(word & 0x7F7F7F7F, 0x43, picks);
    uint less = pick_bytes(~word & 0x80808080, 0xC3, picks);
#endif
    return fma_pairs(raised, (DTYPE == F16 ? 0x3C00 : 0x3F80) * both, less);
}

#else

INLINE uint fma_pairs(uint a, uint b, uint c)
{
    float2 result = unpack_pair(a) * unpack_pair(b) + unpack_pair(c);
    return pack_pair(result.x, result.y);
}

INLINE uint pair_of_codes(uint word, uint which)
{
    float4 values = bytes_to_floats(word >> 16 * which, CODE_CENTRE);
    return pack_pair(values.x, values.y);
}

#endif

/* A lane's part of a slice, in both of its lines. The factors are pairs of DTYPE. */
typedef struct {
    uint4 codes[2];
    uint scale[2];
    uint shift[2];
} strip_side;

/* For an even slice and the next, in a strip of the warp whose first line is `first`. */
INLINE void decode_sides(const product *p, const line_reader *reader, const local line_tile *tile,
                         uint first, uint strip, uint step, uint slice, strip_side *sides)
{
    uint run = run_of_slice(slice, lane_index());
    bool exists = BLOCK_WEIGHTS == STEP || step * (STEP / 32) + run < (uint)p->k / 32;
    UNROLLED
    for (uint i = 0; i < 4; i++) {
        uint line = i / 2, side = i % 2;
        raw_block bytes =
            staged_line(reader, tile, first + lane_index() / 4, 16 * strip + 8 * line, step);
        coded_weights coded = decode_run(bytes, run, side);
        sides[side].codes[line] = coded.values;
        sides[side].scale[line] = exists ? pack_pair(coded.scale, coded.scale) : 0;
        float shift = coded.scale * CODE_CENTRE - coded.minimum;
        sides[side].shift[line] = exists && HAS_MINIMUM ? pack_pair(shift, shift) : 0;
    }
}

/* The left operands of a slice's four products. */
INLINE void make_operands(const strip_side *side, uint *operands)
{
    UNROLLED
    for (uint line = 0; line < 2; line++) {
        LANES_OF(uint, 4) words = {side->codes[line]};
        UNROLLED
        for (uint pair = 0; pair < 8; pair++)
            operands[2 * pair + line] = fma_pairs(pair_of_codes(words.of[pair / 2], pair % 2),
                                                  side->scale[line], side->shift[line]);
    }
}

/* ---- The end of a tile ---- */

/* Four lanes trade their sums, so that each has four neighbours in a row of y. */
INLINE void make_quads(warp_exchange exchange, float *sums)
{
    UNROLLED
    for (int first = 0; first < TILE_SUMS; first += 4) {
        uint words[4];
        UNROLLED
        for (int i = 0; i < 4; i++)
            words[i] = as_uint(sums[first + i]);
        transpose_words(exchange, words, 4);
        UNROLLED
        for (int i = 0; i < 4; i++)
            sums[first + i] = as_float(words[i]);
    }
}

/* `column` is that of the warp's first line. */
INLINE void finish_tile(warp_exchange exchange, const product *p, const matrices *at,
                        tile_task task, int column, global float *parts, global uint *counters,
                        float *sums)
{
    make_quads(exchange, sums);
#if SPLITS_K
    uint down = ((uint)p->m + TILE_M - 1) / TILE_M, across = ((uint)p->n + TILE_N - 1) / TILE_N;
    uint warp = (task.batch * down + task.row / TILE_M) * across * (TILE_N / (16 * STRIPS)) +
                column / (16 * STRIPS);
    if (!join_parts(exchange, meeting_of(parts, counters, warp, task.part, p->parts), sums))
        return;
#endif
    int lane = lane_index();
    int2 corner =
        (int2)(task.row + lane % 4 * 2 + lane / 4 % 2, column + lane / 16 * 4 + lane / 8 % 2 * 8);
    int2 places[QUADS];
    float4 quads[QUADS];
    UNROLLED
    for (int i = 0; i < QUADS; i++) {
        places[i] = corner + (int2)(i % (TILE_M / 8) * 8, i / (TILE_M / 8) * 16);
        quads[i] = (float4)(sums[4 * i], sums[4 * i + 1], sums[4 * i + 2], sums[4 * i + 3]);
    }
    finish_quads(p, at, places, quads);
}
