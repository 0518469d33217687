/* Tells the last of several work-groups that it is the last, so that it can merge what the others
 * wrote without a second launch. Nothing waits.
 *
 * A counter is a uint from the host's hn_counters. It is zero at launch, and the last group to
 * arrive makes it zero again, so exactly `groups` must arrive. OpenCL 1.2 cannot order memory
 * between groups, so this is only for devices with `ordered_groups`.
 */
#include "lib/basics.cl"

#define HAS_COUNTERS HONE_ORDERED_GROUPS

/* Write and read the uints that pass between groups. An emulation has only atomics to order them.
 */
#if HAS_COUNTERS && !HAS_PTX
#define hand_over(to, word) atomic_xchg(to, word)
#define take_over(from) atomic_or(from, 0u)
#else
#define hand_over(to, word) (*(to) = (word))
#define take_over(from) (*(from))
#endif

INLINE void hand_over4(global float4 *to, float4 values)
{
#if HAS_COUNTERS && !HAS_PTX
    for (int i = 0; i < 4; i++, values = values.yzwx)
        hand_over((global uint *)to + i, as_uint(values.x));
#else
    *to = values;
#endif
}

INLINE float4 take_over4(global float4 *from)
{
#if HAS_COUNTERS && !HAS_PTX
    global uint *words = (global uint *)from;
    return as_float4((uint4)(take_over(words), take_over(words + 1), take_over(words + 2),
                             take_over(words + 3)));
#else
    return *from;
#endif
}

#if HAS_COUNTERS

/* For one work-item of each of the `groups`, between two barriers that hold the group's writers.
 * It releases this group's writes, and acquires those of the groups before it. */
INLINE bool arrives_last(global uint *counter, uint groups)
{
    uint earlier;
#if HAS_PTX
    /* `inc` wraps to zero after its operand. */
    __asm__ volatile("atom.acq_rel.gpu.global.inc.u32 %0, [%1], %2;"
                     : "=r"(earlier)
                     : "l"(counter), "r"(groups - 1)
                     : "memory");
#else
    earlier = atomic_inc(counter);
    if (earlier == groups - 1)
        atomic_xchg(counter, 0u);
#endif
    return earlier == groups - 1;
}

/* The whole one-dimensional group calls it, after its writes. */
INLINE bool group_arrives_last(global uint *counter, uint groups, local int *verdict)
{
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    if (get_local_id(0) == 0)
        *verdict = arrives_last(counter, groups);
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    return *verdict;
}

#endif
