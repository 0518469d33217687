/* What the PTX primitives share. The matrix instructions work on f16, or on bf16 if DTYPE says so.
 * Elements travel as their 16 bits, two to a uint, with the first in the low half. */
#include "lib/subgroup.cl"
#include "lib/types.cl"

#if DTYPE == BF16
#define PTX_TYPE "bf16"
#else
#define PTX_TYPE "f16"
#endif

#define PTX_QUOTE_(text) #text
#define PTX_QUOTE(text) PTX_QUOTE_(text)

/* Hides a line from the driver's compiler, until the program is retargeted. */
#define SM90A "//SM90A "
/* The same for a directive, which retargeting moves to the kernel's header. */
#define SM90A_DIRECTIVE(text) __asm__ volatile(SM90A text)

/* The byte offset in a tile whose rows have `row_bytes` (32, 64 or 128), when 16-byte pieces are
 * permuted so that eight rows of a column lie in different banks. It is the pattern of tensor
 * copies and of wgmma, for tiles aligned to 1024 bytes. */
INLINE uint swizzled(uint row, uint byte_in_row, uint row_bytes)
{
    uint pieces = row_bytes / 16;
    uint shift = row * row_bytes / 128 % pieces;
    return row * row_bytes + (byte_in_row ^ (shift * 16));
}

#if HAS_PTX

INLINE uint shared_address(const local void *pointer)
{
    return (uint)(size_t)pointer;
}

/* Read from lane 0, so that the assembler knows that it is the same for the whole warp. */
INLINE uint warp_index(void)
{
    return subgroup_shuffle(0, (uint)get_local_id(0) / SUBGROUP_SIZE, 0);
}

/* Orders local memory accesses among the lanes of a warp. */
INLINE void warp_sync(void)
{
    __asm__ volatile("bar.warp.sync -1;" ::: "memory");
}

/* Within two units in the last place; results below 2^-126 become zero. */
INLINE float fast_exp2(float x)
{
    float power;
    __asm__("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(x));
    return power;
}

#else

INLINE uint warp_index(void)
{
    return (uint)get_local_id(0) / SUBGROUP_SIZE;
}

/* Here every warp of the group must get here. */
INLINE void warp_sync(void)
{
    barrier(CLK_LOCAL_MEM_FENCE);
}

INLINE float fast_exp2(float x)
{
#ifdef __AMDGCN__
    return native_exp2(x);
#else
    return exp2_or_zero(x);
#endif
}

#endif
