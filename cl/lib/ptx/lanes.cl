/* Exchanges among the lanes of a warp, under the rules of mma.cl. */
#include "lib/ptx/mma.cl"

#ifndef HONE_EMULATE_PTX

/* The value of the lane whose index differs in the bits of `distance`. */
INLINE uint swap_lanes(warp_exchange exchange, uint value, uint distance)
{
    uint other;
    __asm__ volatile("shfl.sync.bfly.b32 %0, %1, %2, 31, -1;"
                     : "=r"(other)
                     : "r"(value), "r"(distance));
    return other;
}

/* Emulated, it is also true if the condition holds in another warp. */
INLINE bool in_any_lane(warp_exchange exchange, bool condition)
{
    uint any;
    __asm__ volatile("{ .reg .pred vote; setp.ne.u32 vote, %1, 0; "
                     "vote.sync.any.pred vote, vote, -1; selp.u32 %0, 1, 0, vote; }"
                     : "=r"(any)
                     : "r"((uint)condition));
    return any;
}

#else

static uint swap_lanes(warp_exchange exchange, uint value, uint distance)
{
    barrier(CLK_LOCAL_MEM_FENCE);
    *words_of_lane(exchange, lane_index()) = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    return *words_of_lane(exchange, lane_index() ^ distance);
}

static bool in_any_lane(warp_exchange exchange, bool condition)
{
    barrier(CLK_LOCAL_MEM_FENCE);
    *words_of_lane(exchange, lane_index()) = condition;
    barrier(CLK_LOCAL_MEM_FENCE);
    uint found = 0;
    for (uint item = 0; item < get_local_size(0); item++)
        found |= exchange[item * EXCHANGE_WORDS];
    return found;
}

#endif

/* A quad is the four lanes that hold one row of a matrix. */

INLINE float quad_max(warp_exchange exchange, float value)
{
    value = fmax(value, as_float(swap_lanes(exchange, as_uint(value), 1)));
    return fmax(value, as_float(swap_lanes(exchange, as_uint(value), 2)));
}

INLINE float quad_sum(warp_exchange exchange, float value)
{
    value += as_float(swap_lanes(exchange, as_uint(value), 1));
    return value + as_float(swap_lanes(exchange, as_uint(value), 2));
}

/* The lower lane's `high` changes places with the upper lane's `low`. */
INLINE void trade_words(warp_exchange exchange, uint *low, uint *high, uint distance)
{
    bool upper = lane_index() & distance;
    uint received = swap_lanes(exchange, upper ? *low : *high, distance);
    *low = upper ? received : *low;
    *high = upper ? *high : received;
}

/* Word i of the quad's lane j becomes word j of its lane i. */
INLINE void quad_transpose(warp_exchange exchange, uint *words)
{
    trade_words(exchange, &words[0], &words[1], 1);
    trade_words(exchange, &words[2], &words[3], 1);
    trade_words(exchange, &words[0], &words[2], 2);
    trade_words(exchange, &words[1], &words[3], 2);
}
