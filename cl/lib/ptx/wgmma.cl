/* Hopper's warpgroup product D (+)= A B, of 64 x 16 by 16 x N, where N is a multiple of 16 up to
 * 256.
 *
 * A warpgroup is four warps, from a multiple of four. Warp w holds rows 16w to 16w + 15 of D, and
 * of A when that is in registers, laid out as in mma.cl: d[4j..4j + 3] are in columns 8j to 8j + 7.
 *
 * An operand in local memory is one or more panels, each aligned to 1024 bytes: swizzled rows of
 * 32, 64 or 128 bytes, as a tensor copy writes them. Rows run along k, or in a transposed operand
 * along m or n. One product reads, from its descriptor's address:
 *   plain       64 or N rows, 32 bytes of each; the next k is 32 bytes on, or in the next panel
 *   transposed  16 rows of as many panels as m or n needs; the next k is 16 rows on
 *
 * The order is wgmma_fence, products, wgmma_commit, WGMMA_WAIT, wgmma_pin. Nothing else may touch
 * the registers in between: the assembler would then warn, and run the products one at a time. */
#include "lib/ptx/common.cl"
#include "lib/ptx/wgmma_operands.cl"

/* `panel_bytes` is the distance between panels, which only transposed operands use. */
INLINE ulong wgmma_descriptor(uint address, uint row_bytes, uint panel_bytes)
{
    uint swizzle = row_bytes == 128 ? 1 : row_bytes == 64 ? 2 : 3;
    uint low = (address & 0x3FFFF) / 16 | panel_bytes / 16 << 16;
    uint high = 8 * row_bytes / 16 | swizzle << 30;
    return upsample(high, low);
}

INLINE ulong wgmma_advance(ulong descriptor, uint bytes)
{
    return upsample((uint)(descriptor >> 32), (uint)descriptor + bytes / 16);
}

/* Before the first product, and after other instructions have written its registers. */
INLINE void wgmma_fence(void)
{
    __asm__ volatile(SM90A "wgmma.fence.sync.aligned;" ::: "memory");
}

INLINE void wgmma_commit(void)
{
    __asm__ volatile(SM90A "wgmma.commit_group.sync.aligned;" ::: "memory");
}

/* Waits until at most `pending` committed groups, a constant expression, are unfinished. */
#define WGMMA_WAIT(pending)                                                                        \
    __asm__ volatile(SM90A "wgmma.wait_group.sync.aligned %0;" ::"n"(pending) : "memory")

/* Keeps the compiler from moving work on these registers across a wait or a fence. */
INLINE void wgmma_pin(float *d, int count)
{
    UNROLLED
    for (int i = 0; i < count; i++)
        __asm__ volatile("" : "+f"(d[i])::"memory");
}

INLINE void wgmma_pin_words(uint *words, int count)
{
    UNROLLED
    for (int i = 0; i < count; i++)
        __asm__ volatile("" : "+r"(words[i]));
}

/* These two are macros because the shape is part of the instruction. `n` expands to a literal, the
 * transposed flags are constant expressions, and D is overwritten unless `add` is true. */

/* `a` and `b` are descriptors. */
#define WGMMA_SHARED(n, d, a, a_transposed, b, b_transposed, add)                                  \
    __asm__ volatile(WGMMA_FOR(WGMMA_NEXT_, n)(WGMMA_SHARED_TEXT)                                  \
                     : WGMMA_FOR(WGMMA_OUTPUTS_, n)(d)                                             \
                     : "r"((uint)(add)), "l"(a), "l"(b), "n"(a_transposed), "n"(b_transposed))

/* `a` points to four uints. */
#define WGMMA_REGISTERS(n, d, a, b, b_transposed, add)                                             \
    __asm__ volatile(WGMMA_FOR(WGMMA_NEXT_, n)(WGMMA_REGISTERS_TEXT)                               \
                     : WGMMA_FOR(WGMMA_OUTPUTS_, n)(d)                                             \
                     : "r"((uint)(add)), "r"((a)[0]), "r"((a)[1]), "r"((a)[2]), "r"((a)[3]),       \
                       "l"(b), "n"(b_transposed))

#define WGMMA_FOR(name, n) name##n

// clang-format off
#define WGMMA_START(n, add) \
    SM90A "{ .reg .pred add; setp.ne.u32 add, " add ", 0; wgmma.mma_async.sync.aligned.m64n" #n \
    "k16.f32." PTX_TYPE "." PTX_TYPE " {" WGMMA_LIST_##n "}, "
#define WGMMA_SHARED_TEXT(n, add, a, b, a_transposed, b_transposed, unused, spare) \
    WGMMA_START(n, add) a ", " b ", add, 1, 1, " a_transposed ", " b_transposed "; }"
#define WGMMA_REGISTERS_TEXT(n, add, a0, a1, a2, a3, b, b_transposed) \
    WGMMA_START(n, add) "{" a0 "," a1 "," a2 "," a3 "}, " b ", add, 1, 1, " b_transposed "; }"
// clang-format on

/* The reverse of load_matrices in mma.cl: lanes 8i to 8i + 7 point to the rows of matrix i. */
INLINE void store_matrices(local void *row, const uint *matrices)
{
    __asm__ volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};"
                     :
                     : "r"(shared_address(row)), "r"(matrices[0]), "r"(matrices[1]),
                       "r"(matrices[2]), "r"(matrices[3])
                     : "memory");
}

/* The same, with each matrix transposed. */
INLINE void store_matrices_transposed(local void *row, const uint *matrices)
{
    __asm__ volatile("stmatrix.sync.aligned.m8n8.x4.trans.shared.b16 [%0], {%1, %2, %3, %4};"
                     :
                     : "r"(shared_address(row)), "r"(matrices[0]), "r"(matrices[1]),
                       "r"(matrices[2]), "r"(matrices[3])
                     : "memory");
}
