/* Shuffles, votes and sums among the lanes of a sub-group: SUBGROUP_SIZE neighbouring work-items
 * of a one-dimensional group. NVIDIA calls it a warp.
 *
 *   device                        SUBGROUP_SIZE  HAS_SHUFFLES  through
 *   NVIDIA                        32             1             PTX
 *   AMD                           32 or 64       1             its compiler's builtins
 *   another with `subgroup_size`  that: 8 to 64  1             the sub-group extensions
 *   a test that emulates those    the same       0             local memory
 *   any other                     1              0             local memory
 *
 * Every lane must make each call. Start the kernel with LANE_EXCHANGE(exchange, work-items in the
 * group), or pass 0 for it under `#if HAS_SHUFFLES`. Local memory needs barriers, so without
 * shuffles the whole group must make the same calls.
 */
#include "lib/basics.cl"

#if HONE_NVIDIA_SM
#define SUBGROUP_SIZE 32
#elif defined(HONE_MATRIX_LANES)
#define SUBGROUP_SIZE HONE_MATRIX_LANES
#elif HONE_SUBGROUP_SIZE
#define SUBGROUP_SIZE HONE_SUBGROUP_SIZE
#else
#define SUBGROUP_SIZE 1
#endif

#if SUBGROUP_SIZE == 1 || defined(HONE_EMULATED)
#define HAS_SHUFFLES 0
#else
#define HAS_SHUFFLES 1
#endif

/* Left alone, Intel's compiler would choose a size for each kernel. */
#if HAS_SHUFFLES && !HAS_PTX && !defined(__AMDGCN__)
#undef kernel
#define kernel __kernel __attribute__((intel_reqd_sub_group_size(SUBGROUP_SIZE)))
#endif

/* Register arrays need unrolled loops, but an emulated one would build for minutes. */
#ifdef HONE_EMULATED
#define UNROLLED _Pragma("nounroll")
#else
#define UNROLLED _Pragma("unroll")
#endif

typedef local uint *lane_exchange;

/* It has a bit for each lane. */
#if SUBGROUP_SIZE > 32
typedef ulong lane_mask;
#else
typedef uint lane_mask;
#endif

#if HAS_SHUFFLES
#define LANE_EXCHANGE(name, items) lane_exchange name = 0
#else
#define LANE_EXCHANGE(name, items) local uint name[items]
#endif

INLINE uint lane_index(void)
{
    return (uint)get_local_id(0) % SUBGROUP_SIZE;
}

#if HAS_PTX

/* The value of that lane. */
INLINE uint subgroup_shuffle(lane_exchange exchange, uint value, uint lane)
{
    uint other;
    __asm__ volatile("shfl.sync.idx.b32 %0, %1, %2, 31, -1;" : "=r"(other) : "r"(value), "r"(lane));
    return other;
}

/* The value of the lane whose index differs in the bits of `mask`. */
INLINE uint subgroup_shuffle_xor(lane_exchange exchange, uint value, uint mask)
{
    uint other;
    __asm__ volatile("shfl.sync.bfly.b32 %0, %1, %2, 31, -1;"
                     : "=r"(other)
                     : "r"(value), "r"(mask));
    return other;
}

/* Without shuffles, it is also true if the condition holds in another sub-group, so that the whole
 * group takes the same branch. */
INLINE bool subgroup_any(lane_exchange exchange, bool condition)
{
    uint any;
    __asm__ volatile("{ .reg .pred vote; setp.ne.u32 vote, %1, 0; "
                     "vote.sync.any.pred vote, vote, -1; selp.u32 %0, 1, 0, vote; }"
                     : "=r"(any)
                     : "r"((uint)condition));
    return any;
}

/* Bit i is lane i's condition. */
INLINE lane_mask subgroup_ballot(lane_exchange exchange, bool condition)
{
    uint votes;
    __asm__ volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; vote.sync.ballot.b32 %0, p, -1; }"
                     : "=r"(votes)
                     : "r"((uint)condition));
    return votes;
}

INLINE uint subgroup_sum(lane_exchange exchange, uint value)
{
#if HONE_NVIDIA_SM >= 80
    __asm__ volatile("redux.sync.add.u32 %0, %0, -1;" : "+r"(value));
#else
#pragma unroll
    for (uint mask = SUBGROUP_SIZE / 2; mask > 0; mask /= 2)
        value += subgroup_shuffle_xor(exchange, value, mask);
#endif
    return value;
}

#elif HAS_SHUFFLES && defined(__AMDGCN__)

INLINE uint subgroup_shuffle(lane_exchange exchange, uint value, uint lane)
{
    return __builtin_amdgcn_ds_bpermute(4 * lane, value);
}

INLINE uint subgroup_shuffle_xor(lane_exchange exchange, uint value, uint mask)
{
    return subgroup_shuffle(exchange, value, lane_index() ^ mask);
}

INLINE lane_mask subgroup_ballot(lane_exchange exchange, bool condition)
{
    return __builtin_amdgcn_uicmp(condition, 0, 33); /* LLVM's number for "not equal" */
}

INLINE bool subgroup_any(lane_exchange exchange, bool condition)
{
    return subgroup_ballot(exchange, condition) != 0;
}

INLINE uint subgroup_sum(lane_exchange exchange, uint value)
{
#pragma unroll
    for (uint mask = SUBGROUP_SIZE / 2; mask > 0; mask /= 2)
        value += subgroup_shuffle_xor(exchange, value, mask);
    return value;
}

#else
#if HAS_SHUFFLES

/* Compilers declare these only from OpenCL C 2.0, and Hone's kernels are 1.2. */
uint __attribute__((overloadable, convergent)) sub_group_shuffle(uint value, uint lane);
uint __attribute__((overloadable, convergent)) sub_group_reduce_add(uint value);

INLINE uint subgroup_shuffle(lane_exchange exchange, uint value, uint lane)
{
    return sub_group_shuffle(value, lane);
}

INLINE uint subgroup_sum(lane_exchange exchange, uint value)
{
    return sub_group_reduce_add(value);
}

INLINE bool subgroup_any(lane_exchange exchange, bool condition)
{
    return subgroup_sum(exchange, condition) != 0;
}

#else

/* Returns the sub-group's values. */
static local uint *share_with_lanes(lane_exchange exchange, uint value)
{
    barrier(CLK_LOCAL_MEM_FENCE);
    exchange[get_local_id(0)] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    return exchange + get_local_id(0) - lane_index();
}

static uint subgroup_shuffle(lane_exchange exchange, uint value, uint lane)
{
    return share_with_lanes(exchange, value)[lane];
}

static uint subgroup_sum(lane_exchange exchange, uint value)
{
    const local uint *values = share_with_lanes(exchange, value);
    uint sum = 0;
    for (uint lane = 0; lane < SUBGROUP_SIZE; lane++)
        sum += values[lane];
    return sum;
}

static bool subgroup_any(lane_exchange exchange, bool condition)
{
    share_with_lanes(exchange, condition);
    uint found = 0;
    for (uint item = 0; item < get_local_size(0); item++)
        found |= exchange[item];
    return found;
}

#endif

INLINE uint subgroup_shuffle_xor(lane_exchange exchange, uint value, uint mask)
{
    return subgroup_shuffle(exchange, value, lane_index() ^ mask);
}

INLINE lane_mask subgroup_ballot(lane_exchange exchange, bool condition)
{
    lane_mask own = (lane_mask)condition << lane_index();
#if SUBGROUP_SIZE > 32
    return upsample(subgroup_sum(exchange, own >> 32), subgroup_sum(exchange, own));
#else
    return subgroup_sum(exchange, own);
#endif
}

#endif

INLINE float subgroup_shuffle_xor_float(lane_exchange exchange, float value, uint mask)
{
    return as_float(subgroup_shuffle_xor(exchange, as_uint(value), mask));
}

/* Defines `type name(exchange, value, lanes, spacing)`. It combines the values of `lanes` lanes
 * that lie `spacing` apart with `type merge(type, type)`, and gives each of them the result. Both
 * counts are powers of two, with a product of at most SUBGROUP_SIZE. The type is one or more 32-bit
 * words. Lanes get the same bits if merge(a, b) equals merge(b, a). */
#define DEFINE_SUBGROUP_REDUCE(name, type, merge)                                                  \
    INLINE type name(lane_exchange exchange, type value, int lanes, int spacing)                   \
    {                                                                                              \
        _Pragma("unroll") for (int mask = SUBGROUP_SIZE / 2; mask > 0; mask /= 2)                  \
        {                                                                                          \
            if (mask < spacing || mask >= lanes * spacing)                                         \
                continue;                                                                          \
            union {                                                                                \
                type whole;                                                                        \
                uint words[sizeof(type) / 4];                                                      \
            } other = {value};                                                                     \
            _Pragma("unroll") for (int word = 0; word < (int)sizeof(type) / 4; word++)             \
                other.words[word] = subgroup_shuffle_xor(exchange, other.words[word], mask);       \
            value = merge(value, other.whole);                                                     \
        }                                                                                          \
        return value;                                                                              \
    }

INLINE float add_floats(float a, float b)
{
    return a + b;
}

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

DEFINE_SUBGROUP_REDUCE(lanes_sum, float, add_floats)
DEFINE_SUBGROUP_REDUCE(lanes_max, float, max_or_nan)
