/* Reductions across the work-items of a group. */
#include "lib/types.cl"

#define WARP 32

#if HAS_PTX
/* The value of the lane whose number differs by `mask`. The whole warp must call it. */
INLINE uint shuffle_xor_uint(uint value, int mask)
{
    uint other;
    __asm__ volatile("shfl.sync.bfly.b32 %0, %1, %2, 31, -1;"
                     : "=r"(other)
                     : "r"(value), "r"(mask));
    return other;
}

INLINE float shuffle_xor(float value, int mask)
{
    return as_float(shuffle_xor_uint(as_uint(value), mask));
}
#endif

/* Unlike fmax, it keeps NaN. */
INLINE float max_or_nan(float a, float b)
{
#if HAS_PTX && HONE_NVIDIA_SM >= 80
    float larger;
    __asm__("max.NaN.f32 %0, %1, %2;" : "=f"(larger) : "f"(a), "f"(b));
    return larger;
#else
    return a > b || a != a ? a : b;
#endif
}

typedef enum { TEAM_SUM, TEAM_MAX } team_operation;

INLINE float team_combine(team_operation operation, float a, float b)
{
    return operation == TEAM_SUM ? a + b : max_or_nan(a, b);
}

/* Combines the values of each team of `team` consecutive work-items, a power of two, in a fixed
 * order, and gives the result to all of them. The whole one-dimensional group must call it, and on
 * NVIDIA must be whole warps. `exchange` has a float for each work-item, and is free afterwards. */
INLINE float team_reduce(team_operation operation, float value, int team, local float *exchange)
{
    int item = get_local_id(0);
#if HAS_PTX
#pragma unroll
    for (int mask = min(team, WARP) / 2; mask > 0; mask /= 2)
        value = team_combine(operation, value, shuffle_xor(value, mask));
    if (team <= WARP)
        return value;

    int warps = team / WARP;
    if (item % WARP == 0)
        exchange[item / WARP] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    value = exchange[item / team * warps + item % warps];
#pragma unroll
    for (int mask = warps / 2; mask > 0; mask /= 2)
        value = team_combine(operation, value, shuffle_xor(value, mask));
#else
    if (team == 1)
        return value;
    exchange[item] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int reach = team / 2; reach > 0; reach /= 2) {
        if (item % team < reach)
            exchange[item] = team_combine(operation, exchange[item], exchange[item + reach]);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    value = exchange[item - item % team];
#endif
    barrier(CLK_LOCAL_MEM_FENCE);
    return value;
}
