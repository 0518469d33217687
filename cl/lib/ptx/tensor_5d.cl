/* A fifth, outermost axis for tensor_map.cl and tensor_copy.cl. The box has extent 1 along it. */
#include "lib/ptx/tensor_copy.cl"
#include "lib/ptx/tensor_map.cl"

/* After tensor_map_describe. */
INLINE void tensor_map_add_axis(local uint *draft, uint extent, ulong stride_bytes)
{
    uint map = shared_address(draft);
    TENSOR_MAP_SET("rank", "b32 [%0], %1", map, "n", 4); /* less one */
    TENSOR_MAP_SET_AXIS(map, 4, extent, 1);
    TENSOR_MAP_SET("global_stride", "b64 [%0], 3, %1", map, "l", stride_bytes);
}

INLINE void tensor_load_5d(uint target, ulong map, int4 at, int outermost, uint mbarrier)
{
    __asm__ volatile("cp.async.bulk.tensor.5d.shared::cluster.global.mbarrier::complete_tx::bytes "
                     "[%0], [%1, {%2, %3, %4, %5, %6}], [%7];"
                     :
                     : "r"(target), "l"(map), "r"(at.x), "r"(at.y), "r"(at.z), "r"(at.w),
                       "r"(outermost), "r"(mbarrier)
                     : "memory");
}

/* With a policy from cache_policy. */
INLINE void tensor_load_5d_as(ulong policy, uint target, ulong map, int4 at, int outermost,
                              uint mbarrier)
{
    __asm__ volatile("cp.async.bulk.tensor.5d.shared::cluster.global.mbarrier::complete_tx::bytes"
                     ".L2::cache_hint [%0], [%1, {%2, %3, %4, %5, %6}], [%7], %8;"
                     :
                     : "r"(target), "l"(map), "r"(at.x), "r"(at.y), "r"(at.z), "r"(at.w),
                       "r"(outermost), "r"(mbarrier), "l"(policy)
                     : "memory");
}
