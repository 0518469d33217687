/* The double-precision matrix instruction, on operands that were floats.
 *
 * With row = lane / 4, a lane holds four of the sixteen terms of a row of A's upper half, of its
 * lower half, and of a column of B: the same four in each, by lane % 4. It holds D as in mma.cl. */
#include "lib/ptx/common.cl"

/* Emulated lanes talk through it, so all warps of the group must then make the same calls. */
typedef local uint *warp_exchange;

#ifdef HONE_EMULATE_PTX

/* The emulation tests indexing, and devices need not have doubles. */
typedef float wide;

#define DMMA_WORDS 12
#define DMMA_EXCHANGE(name, items) local uint name[(items)*DMMA_WORDS]

static float4 shared_terms(warp_exchange exchange, uint lane, int operand)
{
    return as_float4(vload4(operand, exchange + (warp_index() * 32 + lane) * DMMA_WORDS));
}

static void dmma_16x8x16(warp_exchange exchange, wide *d, const wide *upper, const wide *lower,
                         const wide *b)
{
    uint lane = lane_index();
    local uint *mine = exchange + get_local_id(0) * DMMA_WORDS;
    barrier(CLK_LOCAL_MEM_FENCE);
    vstore4(as_uint4(vload4(0, upper)), 0, mine);
    vstore4(as_uint4(vload4(0, lower)), 1, mine);
    vstore4(as_uint4(vload4(0, b)), 2, mine);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = 0; i < 4; i++)
        for (uint holder = 0; holder < 4; holder++)
            d[i] += dot(shared_terms(exchange, lane / 4 * 4 + holder, i / 2),
                        shared_terms(exchange, (lane % 4 * 2 + i % 2) * 4 + holder, 2));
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
    __asm__ volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
                     : "+d"(d[0]), "+d"(d[1])
                     : "d"(a), "d"(b));
}

INLINE void dmma_16x8x16(warp_exchange exchange, wide *d, const wide *upper, const wide *lower,
                         const wide *b)
{
#if HONE_NVIDIA_SM >= 90 && MMA_K == 16
    __asm__ volatile("mma.sync.aligned.m16n8k16.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, "
                     "{%4, %5, %6, %7, %8, %9, %10, %11}, {%12, %13, %14, %15}, {%0, %1, %2, %3};"
                     : "+d"(d[0]), "+d"(d[1]), "+d"(d[2]), "+d"(d[3])
                     : "d"(upper[0]), "d"(lower[0]), "d"(upper[1]), "d"(lower[1]), "d"(upper[2]),
                       "d"(lower[2]), "d"(upper[3]), "d"(lower[3]), "d"(b[0]), "d"(b[1]), "d"(b[2]),
                       "d"(b[3]));
#elif HONE_NVIDIA_SM >= 90 && MMA_K == 8
#pragma unroll
    for (int i = 0; i < 4; i += 2)
    __asm__ volatile("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, "
                     "{%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                     : "+d"(d[0]), "+d"(d[1]), "+d"(d[2]), "+d"(d[3])
                     : "d"(upper[i]), "d"(lower[i]), "d"(upper[i+1]), "d"(lower[i+1]), "d"(b[i]), "d"(b[i+1]));
#elif HONE_NVIDIA_SM >= 90
#pragma unroll
    for (int i = 0; i < 4; i++)
    __asm__ volatile("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, "
                     "{%4, %5}, {%6}, {%0, %1, %2, %3};"
                     : "+d"(d[0]), "+d"(d[1]), "+d"(d[2]), "+d"(d[3])
                     : "d"(upper[i]), "d"(lower[i]), "d"(b[i]));
#else
#pragma unroll
    for (int i = 0; i < 4; i++) {
        dmma_8x8x4(d, upper[i], b[i]);
        dmma_8x8x4(d + 2, lower[i], b[i]);
    }
#endif
}

#define COPY_OR_ZERO(form, bytes)                                                                  \
    __asm__ volatile("{ .reg .pred missing; setp.eq.u32 missing, %2, 0;\n"                         \
                     "cp.async." form " [%0], [%1], " bytes ", missing; }"                         \
                     :                                                                             \
                     : "r"(shared_address(target)), "l"((ulong)source), "r"((uint)exists)          \
                     : "memory")

/* Starts to copy one float or an aligned four, or zeros if the source does not exist. This takes far
 * fewer instructions than copy_async's count of bytes. */
INLINE void copy_floats_async(local float *target, const global float *source, int width,
                              bool exists)
{
    if (width == 4)
        COPY_OR_ZERO("cg.shared.global.L2::128B", "16");
    else
        COPY_OR_ZERO("ca.shared.global.L2::128B", "4");
}

/* Copies finish in groups. Others see a group after its copier has waited, and then a barrier. */
#define COMMIT_COPIES() __asm__ volatile("cp.async.commit_group;" ::: "memory")
#define AWAIT_COPIES(pending) __asm__ volatile("cp.async.wait_group %0;" ::"n"(pending) : "memory")

#endif
