/* Builds the maps of tensor_copy.cl on the device. */
#include "lib/ptx/common.cl"

#define TENSOR_MAP_BYTES 128

#define TENSOR_MAP_SET(field, arguments, map, constraint, value)                                   \
    __asm__ volatile(SM90A "tensormap.replace.tile." field ".shared::cta.b1024." arguments ";"     \
                     :                                                                             \
                     : "r"(map), constraint(value)                                                 \
                     : "memory")
#define TENSOR_MAP_SET_AXIS(map, axis, extent, box)                                                \
    TENSOR_MAP_SET("global_dim", "b32 [%0], " #axis ", %1", map, "r", extent);                     \
    TENSOR_MAP_SET("box_dim", "b32 [%0], " #axis ", %1", map, "r", box);                           \
    TENSOR_MAP_SET("element_stride", "b32 [%0], " #axis ", %1", map, "r", 1)

/* One work-item describes a tensor in 128 bytes of local memory, aligned to 128. `base` and the
 * strides, which are in bytes, are multiples of 16; strides.x is ignored. box.x is 16, 32 or 64
 * and sets the swizzle; the box's other extents go up to 256. */
INLINE void tensor_map_describe(local uint *draft, const global void *base, uint4 extents,
                                ulong4 strides, uint4 box)
{
    uint map = shared_address(draft);
    for (int i = 0; i < TENSOR_MAP_BYTES / 16; i++)
        ((local uint4 *)draft)[i] = 0;
    TENSOR_MAP_SET("global_address", "b64 [%0], %1", map, "l", (ulong)base);
    TENSOR_MAP_SET("rank", "b32 [%0], %1", map, "n", 3);     /* less one */
    TENSOR_MAP_SET("elemtype", "b32 [%0], %1", map, "n", 1); /* 16-bit integers */
    if (box.x == 64)
        TENSOR_MAP_SET("swizzle_mode", "b32 [%0], %1", map, "n", 3);
    else if (box.x == 32)
        TENSOR_MAP_SET("swizzle_mode", "b32 [%0], %1", map, "n", 2);
    else
        TENSOR_MAP_SET("swizzle_mode", "b32 [%0], %1", map, "n", 1);
    TENSOR_MAP_SET_AXIS(map, 0, extents.x, box.x);
    TENSOR_MAP_SET_AXIS(map, 1, extents.y, box.y);
    TENSOR_MAP_SET_AXIS(map, 2, extents.z, box.z);
    TENSOR_MAP_SET_AXIS(map, 3, extents.w, box.w);
    TENSOR_MAP_SET("global_stride", "b64 [%0], 0, %1", map, "l", strides.y);
    TENSOR_MAP_SET("global_stride", "b64 [%0], 1, %1", map, "l", strides.z);
    TENSOR_MAP_SET("global_stride", "b64 [%0], 2, %1", map, "l", strides.w);
}

/* A whole warp, after warp_sync, copies a description to global memory aligned to 128 bytes. */
INLINE void tensor_map_publish(ulong map, const local uint *draft)
{
    __asm__ volatile(SM90A "tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic"
                           ".release.gpu.sync.aligned [%0], [%1], 128;"
                     :
                     : "l"(map), "r"(shared_address(draft))
                     : "memory");
}

/* Each group calls it on a published map before its first copy. */
INLINE void tensor_map_acquire(ulong map)
{
    __asm__ volatile(SM90A "fence.proxy.tensormap::generic.acquire.gpu [%0], 128;" ::"l"(map)
                     : "memory");
}
