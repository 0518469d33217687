/* Loads of data that is read once, and so should not push everything else out of the cache. */
#include "lib/basics.cl"

#if HAS_PTX && HONE_NVIDIA_SM >= 80

/* The cache drops streamed data before any other. The usual policy is not
 * evict_normal, under which groups that load the same lines at once run much slower. */
INLINE ulong cache_policy(bool streamed)
{
    ulong drop_first;
    ulong normal;
    __asm__("createpolicy.fractional.L2::evict_first.b64 %0, 1.0;" : "=l"(drop_first));
    __asm__("createpolicy.fractional.L2::evict_unchanged.b64 %0, 1.0;" : "=l"(normal));
    return streamed ? drop_first : normal;
}

/* It starts here, and not just before its result is used. */
INLINE uint4 load_as_policy(ulong policy, const global void *source)
{
    uint x, y, z, w;
    __asm__ volatile("ld.global.nc.L1::no_allocate.L2::cache_hint.L2::128B.v4.b32 "
                     "{%0, %1, %2, %3}, [%4], %5;"
                     : "=r"(x), "=r"(y), "=r"(z), "=r"(w)
                     : "l"((ulong)source), "l"(policy));
    return (uint4)(x, y, z, w);
}

#else

#define cache_policy(streamed) 0ul
#define load_as_policy(policy, source) (*(const global uint4 *)(source))

#endif
