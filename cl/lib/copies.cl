/* Copies from global to local memory. They are asynchronous from NVIDIA's compute capability 8.0.
 * Elsewhere they finish at once, so an emulation notices a missing barrier, but not a missing wait.
 */
#include "lib/ptx/common.cl"

#if HAS_PTX
/* A load that starts here, and not just before its result is used. */
INLINE uint4 load_early(const global void *source)
{
    uint x, y, z, w;
    __asm__ volatile("ld.global.nc.L2::128B.v4.b32 {%0, %1, %2, %3}, [%4];"
                     : "=r"(x), "=r"(y), "=r"(z), "=r"(w)
                     : "l"((ulong)source));
    return (uint4)(x, y, z, w);
}
#else
#define load_early(source) (*(const global uint4 *)(source))
#endif

#if HAS_PTX && HONE_NVIDIA_SM >= 80

/* Starts to fill 16 bytes: the first `bytes`, an even number, from `source`, and the rest with
 * zeros. Both addresses are multiples of 16. */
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

/* Closes a group of this work-item's copies, which may be empty. */
INLINE void copy_commit(void)
{
    __asm__ volatile("cp.async.commit_group;" ::: "memory");
}

/* Waits until at most `pending` groups, a constant expression, are unfinished. Other work-items
 * see the data after a barrier. */
#define COPY_WAIT(pending) __asm__ volatile("cp.async.wait_group %0;" ::"n"(pending) : "memory")

#else

INLINE void copy_async(local void *target, const global void *source, uint bytes)
{
    if (bytes % 16 == 0) {
        *(local uint4 *)target = bytes ? *(const global uint4 *)source : 0;
        return;
    }
#pragma unroll
    for (uint i = 0; i < 8; i++)
        ((local ushort *)target)[i] = 2 * i < bytes ? ((const global ushort *)source)[i] : 0;
}

#define copy_async_cached copy_async
#define copy_commit() ((void)0)
#define COPY_WAIT(pending) ((void)0)

#endif
