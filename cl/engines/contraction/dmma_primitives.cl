/* The double-precision matrix instruction, and the asynchronous copies that feed it.
 *
 * A warp adds four terms at a time to BLOCKS_M x BLOCKS_N blocks of 8 x 8 sums. A lane gives term
 * lane % 4 of row lane / 4 of each block of a, and the same of each block of b's transpose. It
 * holds the sums of row lane / 4 in columns 2 (lane % 4) and the next, at SUM_PAIR. */
#include "lib/ptx/common.cl"

#define BLOCKS_M (WARP_M / 8)
#define BLOCKS_N (WARP_N / 8)
#define SUM_PAIR(down, across) (((down) / 2 * BLOCKS_N + (across)) * 4 + (down) % 2 * 2)

/* Emulated lanes talk through it, so all warps of the group must then make the same calls. */
typedef local float *warp_exchange;

#ifdef HONE_EMULATED

/* The emulation tests indexing, and devices need not have doubles. */
typedef float wide;

#define LANE_WORDS (BLOCKS_M + BLOCKS_N)
#define DMMA_EXCHANGE(name, items) local float name[(items)*LANE_WORDS]

static void multiply_blocks(warp_exchange exchange, const wide *a, const wide *b, wide *sums)
{
    uint lane = lane_index();
    local float *words = exchange + warp_index() * 32 * LANE_WORDS;
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLLED
    for (int i = 0; i < LANE_WORDS; i++)
        words[i * 32 + lane] = i < BLOCKS_M ? a[i] : b[i - BLOCKS_M];
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLLED
    for (int i = 0; i < BLOCKS_M * BLOCKS_N * 2; i++) {
        int down = i / 2 / BLOCKS_N;
        int across = i / 2 % BLOCKS_N;
        float4 row = vload4(down * 8 + lane / 4, words);
        float4 column = vload4((BLOCKS_M + across) * 8 + lane % 4 * 2 + i % 2, words);
        sums[SUM_PAIR(down, across) + i % 2] += dot(row, column);
    }
}

static void copy_floats_async(local float *target, const global float *source, int width,
                              bool exists)
{
    for (int i = 0; i < width; i++)
        target[i] = exists ? source[i] : 0.0f;
}

#define COMMIT_COPIES() ((void)0)
#define AWAIT_COPIES(pending) ((void)0)

#else

#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef double wide;

#define DMMA_EXCHANGE(name, items) warp_exchange name = 0

INLINE void dmma_8x8x4(wide *d, wide a, wide b)
{
    __asm__ volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 "
                     "{%0, %1}, {%2}, {%3}, {%0, %1};"
                     : "+d"(d[0]), "+d"(d[1])
                     : "d"(a), "d"(b));
}

INLINE void dmma_16x8x4(wide *d, wide upper, wide lower, wide b)
{
#if HONE_NVIDIA_SM >= 90
    __asm__ volatile("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 "
                     "{%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
                     : "+d"(d[0]), "+d"(d[1]), "+d"(d[2]), "+d"(d[3])
                     : "d"(upper), "d"(lower), "d"(b));
#else
    dmma_8x8x4(d, upper, b);
    dmma_8x8x4(d + 2, lower, b);
#endif
}

INLINE void multiply_blocks(warp_exchange exchange, const wide *a, const wide *b, wide *sums)
{
#pragma unroll
    for (int down = 0; down < BLOCKS_M; down += 2)
#pragma unroll
        for (int across = 0; across < BLOCKS_N; across++)
            dmma_16x8x4(sums + SUM_PAIR(down, across), a[down], a[down + 1], b[across]);
}

#define COPY_OR_ZERO(form, bytes)                                                                  \
    __asm__ volatile("{ .reg .pred missing; setp.eq.u32 missing, %2, 0;\n"                         \
                     "cp.async." form ".shared.global.L2::128B [%0], [%1], " bytes ", missing; }"  \
                     :                                                                             \
                     : "r"(shared_address(target)), "l"((ulong)source), "r"((uint)exists)          \
                     : "memory")

/* Starts to copy one float or an aligned four, or zeros if the source does not exist. This takes
 * far fewer instructions than a copy with a count of bytes. */
INLINE void copy_floats_async(local float *target, const global float *source, int width,
                              bool exists)
{
    if (width == 4)
        COPY_OR_ZERO("cg", "16");
    else
        COPY_OR_ZERO("ca", "4");
}

/* Copies finish in groups. Others see a group after its copier has waited, and then a barrier. */
#define COMMIT_COPIES() __asm__ volatile("cp.async.commit_group;" ::: "memory")
#define AWAIT_COPIES(pending) __asm__ volatile("cp.async.wait_group %0;" ::"n"(pending) : "memory")

#endif
