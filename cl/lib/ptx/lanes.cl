/* Exchanges within a quad: the four lanes that hold one row of a matrix of mma.cl. */
#include "lib/ptx/mma.cl"

/* The lower lane's `high` changes places with the upper lane's `low`. */
INLINE void trade_words(warp_exchange exchange, uint *low, uint *high, uint distance)
{
    bool upper = lane_index() & distance;
    uint received = subgroup_shuffle_xor(exchange, upper ? *low : *high, distance);
    *low = upper ? received : *low;
    *high = upper ? *high : received;
}

/* Among four lanes that lie `spacing` apart, word i of lane j becomes word j of lane i. */
INLINE void transpose_words(warp_exchange exchange, uint *words, uint spacing)
{
    trade_words(exchange, &words[0], &words[1], spacing);
    trade_words(exchange, &words[2], &words[3], spacing);
    trade_words(exchange, &words[0], &words[2], 2 * spacing);
    trade_words(exchange, &words[1], &words[3], 2 * spacing);
}

INLINE void quad_transpose(warp_exchange exchange, uint *words)
{
    transpose_words(exchange, words, 1);
}
