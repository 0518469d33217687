/* How the decoders read a block of quantised weights.
 *
 * The host defines BLOCK_WEIGHTS, BLOCK_BYTES, and BLOCK_ACCESS: whether a row's bytes are strided,
 * contiguous, or also start at a multiple of 16. The kernel may define:
 *
 *   CODE_WORDS     4 to decode sixteen weights at a time, in place of four
 *   LOCAL_BLOCKS   1 if it has copied the blocks to local memory, as they were aligned, with a word
 *                  to spare after them */
#include "lib/access.h"
#include "lib/bytes.cl"
#include "lib/types.cl"

#ifndef CODE_WORDS
#define CODE_WORDS 1
#endif
#ifndef LOCAL_BLOCKS
#define LOCAL_BLOCKS 0
#endif

/* A byte for each weight. */
typedef vector_of(uint, CODE_WORDS) codes;

/* In every format, a field is aligned as far as both its width and the block are. */
#define IS_ALIGNED_TO(bytes) (BLOCK_ACCESS == ACCESS_ALIGNED && BLOCK_BYTES % (bytes) == 0)

#if LOCAL_BLOCKS

/* Not one pointer, so that the compiler can follow the alignment. */
typedef struct {
    const local uchar *line; /* aligned to 16 bytes */
    uint start;
} raw_block;

#define FIELD(type, block, offset) (*(const local type *)((block).line + (block).start + (offset)))

/* The word that holds a byte. */
INLINE const local uint *word_around(raw_block block, uint offset)
{
    return (const local uint *)(block.line + (block.start + offset) / 4 * 4);
}

INLINE raw_block block_at(raw_block row, uint index)
{
    row.start += index * BLOCK_BYTES;
    return row;
}

INLINE uint byte_at(raw_block block, uint offset)
{
    return FIELD(uchar, block, offset);
}

INLINE uint word_at(raw_block block, uint offset)
{
    if (IS_ALIGNED_TO(4))
        return FIELD(uint, block, offset);
    const local uint *words = word_around(block, offset);
    return word_across(words[0], words[1], (block.start + offset) % 4);
}

#else

typedef struct {
    const global uchar *start;
    long stride;
} raw_block;

#define BYTE_STRIDE(block) (BLOCK_ACCESS == ACCESS_STRIDED ? (block).stride : 1)
#define FIELD(type, block, offset) (*(const global type *)((block).start + (offset)))

INLINE raw_block block_at(raw_block row, ulong index)
{
    row.start += index * BLOCK_BYTES * BYTE_STRIDE(row);
    return row;
}

INLINE uint byte_at(raw_block block, uint offset)
{
    return block.start[offset * BYTE_STRIDE(block)];
}

#endif

INLINE uint short_at(raw_block block, uint offset)
{
    if (IS_ALIGNED_TO(2))
        return FIELD(ushort, block, offset);
    return byte_at(block, offset) | byte_at(block, offset + 1) << 8;
}

INLINE float half_at(raw_block block, uint offset)
{
    return half_to_float(short_at(block, offset));
}

#if !LOCAL_BLOCKS
INLINE uint word_at(raw_block block, uint offset)
{
    if (IS_ALIGNED_TO(4))
        return FIELD(uint, block, offset);
    return short_at(block, offset) | short_at(block, offset + 2) << 16;
}
#endif

INLINE uint4 words_at(raw_block block, uint offset)
{
    if (IS_ALIGNED_TO(16))
        return FIELD(uint4, block, offset);
#if LOCAL_BLOCKS
    if (!IS_ALIGNED_TO(4)) {
        uint skew = (block.start + offset) % 4;
        const local uint *words = word_around(block, offset);
        return (uint4)(word_across(words[0], words[1], skew), word_across(words[1], words[2], skew),
                       word_across(words[2], words[3], skew),
                       word_across(words[3], words[4], skew));
    }
#elif HONE_CPU
    if (BLOCK_ACCESS != ACCESS_STRIDED)
        return as_uint4(read_any_as(U8, 16, block.start + offset));
#endif
    return (uint4)(word_at(block, offset), word_at(block, offset + 4), word_at(block, offset + 8),
                   word_at(block, offset + 12));
}

#if CODE_WORDS == 4
#define codes_at words_at
#define look_up_codes look_up_nibbles4
#define FIRST_OF_EACH_WORD ((uint4)(0, 4, 8, 12))
#else
#define codes_at word_at
#define look_up_codes look_up_nibbles
#define FIRST_OF_EACH_WORD 0
#endif

/* A constant `count` of bits from each byte. */
INLINE codes bits_of(codes bytes, uint first, uint count)
{
    return bytes >> first & ((1u << count) - 1) * 0x01010101u;
}

/* Bit i of `bits` becomes 16 in byte i. */
INLINE codes fifth_bits(uint bits)
{
    return ((codes)bits >> FIRST_OF_EACH_WORD & 15u) * 0x02040810u & 0x10101010u;
}
