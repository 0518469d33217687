/* Warp-wide matrix instructions and asynchronous copies, from compute capability 8.0.
 *
 * With row = lane / 4 and column = 2 (lane % 4), a lane holds the pair (row, column..column + 1)
 * of an 8 x 8 matrix. In D += A B, of 16 x 16 by 16 x 8:
 *   a[0..3]  are A's matrices at (0, 0), (8, 0), (0, 8) and (8, 8);
 *   b0, b1   are the matrices at k = 0 and k = 8 of B's transpose;
 *   d[0..1]  are the pair in D's upper matrix, and d[2..3] the pair in the lower one.
 *
 * Start the kernel with WARP_EXCHANGE(exchange, work-items in the group). It costs nothing on the
 * GPU. With HONE_EMULATE_PTX lanes talk through it, between barriers, so all warps of the group
 * must then make the same calls. It serves the functions of subgroup.cl too. */
#include "lib/ptx/common.cl"

typedef lane_exchange warp_exchange;

#ifdef HONE_EMULATE_PTX
#include "lib/ptx/mma_emulated.cl"
#else

#define WARP_EXCHANGE(name, items) warp_exchange name = 0

/* Loads four 8 x 8 matrices. Lanes 8i to 8i + 7 each point to a 16-byte row of matrix i. */
INLINE void load_matrices(warp_exchange exchange, uint *matrices, const local void *row)
{
    __asm__ volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(matrices[0]), "=r"(matrices[1]), "=r"(matrices[2]), "=r"(matrices[3])
                     : "r"(shared_address(row))
                     : "memory");
}

/* The same, with each matrix transposed. */
INLINE void load_matrices_transposed(warp_exchange exchange, uint *matrices, const local void *row)
{
    __asm__ volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(matrices[0]), "=r"(matrices[1]), "=r"(matrices[2]), "=r"(matrices[3])
                     : "r"(shared_address(row))
                     : "memory");
}

INLINE void mma_16x8x16(warp_exchange exchange, float *d, const uint *a, uint b0, uint b1)
{
    __asm__ volatile("mma.sync.aligned.m16n8k16.row.col.f32." PTX_TYPE "." PTX_TYPE ".f32 "
                     "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                     : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
                     : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
}

/* Starts to fill 16 bytes: the first `bytes` from `source`, and the rest with zeros. Both addresses
 * are multiples of 16. */
INLINE void copy_async(local void *target, const global void *source, uint bytes)
{
    __asm__ volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;"
                     :
                     : "r"(shared_address(target)), "l"((ulong)source), "r"(bytes)
                     : "memory");
}

/* The same, through the first-level cache. */
INLINE void copy_async_cached(local void *target, const global void *source, uint bytes)
{
    __asm__ volatile("cp.async.ca.shared.global.L2::128B [%0], [%1], 16, %2;"
                     :
                     : "r"(shared_address(target)), "l"((ulong)source), "r"(bytes)
                     : "memory");
}

/* A load that starts here, and not just before its result is used. */
INLINE uint4 load_early(const global void *source)
{
    uint x, y, z, w;
    __asm__ volatile("ld.global.nc.L2::128B.v4.b32 {%0, %1, %2, %3}, [%4];"
                     : "=r"(x), "=r"(y), "=r"(z), "=r"(w)
                     : "l"((ulong)source));
    return (uint4)(x, y, z, w);
}

/* Closes a group of this work-item's copies, which may be empty. */
INLINE void copy_commit(void)
{
    __asm__ volatile("cp.async.commit_group;" ::: "memory");
}

/* Waits until at most `pending` groups, a constant expression, are unfinished. Other work-items
 * see the data after a barrier. */
#define COPY_WAIT(pending) __asm__ volatile("cp.async.wait_group %0;" ::"n"(pending) : "memory")

#endif
