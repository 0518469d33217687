/* Exchanges within a quad: the four lanes that hold one row of a matrix of mma.cl. */
#include "lib/ptx/mma.cl"

INLINE float quad_max(warp_exchange exchange, float value)
{
    value = fmax(value, subgroup_shuffle_xor_float(exchange, value, 1));
    return fmax(value, subgroup_shuffle_xor_float(exchange, value, 2));
}

INLINE float quad_sum(warp_exchange exchange, float value)
{
    value += subgroup_shuffle_xor_float(exchange, value, 1);
    return value + subgroup_shuffle_xor_float(exchange, value, 2);
}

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
