/* Warp-wide matrix instructions, from compute capability 7.5, and for bf16 from 8.0.
 *
 * With row = lane / 4 and column = 2 (lane % 4), a lane holds the pair (row, column..column + 1)
 * of an 8 x 8 matrix. In D += A B, of 16 x 16 by 16 x 8:
 *   a[0..3]  are A's matrices at (0, 0), (8, 0), (0, 8) and (8, 8);
 *   b0, b1   are the matrices at k = 0 and k = 8 of B's transpose;
 *   d[0..1]  are the pair in D's upper matrix, and d[2..3] the pair in the lower one.
 *
 * Start the kernel with WARP_EXCHANGE(exchange, work-items in the group). It costs nothing on the
 * GPU. With HONE_EMULATED lanes talk through it, between barriers, so all warps of the group
 * must then make the same calls. It serves the functions of subgroup.cl too. */
#include "lib/copies.cl"
#include "lib/ptx/common.cl"

typedef lane_exchange warp_exchange;

#ifdef HONE_EMULATED
#include "lib/ptx/mma_emulated.cl"
#else
#define WARP_EXCHANGE(name, items) warp_exchange name = 0
#endif

#if HAS_PTX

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
#if HONE_NVIDIA_SM < 80
    __asm__ volatile("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 "
                     "{%0, %1, %2, %3}, {%4, %5}, {%8}, {%0, %1, %2, %3};"
                     "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 "
                     "{%0, %1, %2, %3}, {%6, %7}, {%9}, {%0, %1, %2, %3};"
#else
    __asm__ volatile("mma.sync.aligned.m16n8k16.row.col.f32." PTX_TYPE "." PTX_TYPE ".f32 "
                     "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
#endif
                     : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
                     : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
}

#endif
