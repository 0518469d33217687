/* Hopper's copy engine: one work-item moves a box of a four-dimensional tensor of 16-bit elements
 * between global and local memory. A `map` is the address of the tensor's 128-byte description.
 * Coordinates go from the innermost axis outwards. Outside the tensor, loads give zeros and stores
 * do nothing. In local memory the box is swizzled, and aligned to 1024 bytes. */
#include "lib/ptx/common.cl"
#include "lib/streaming.cl"

/* The whole box counts on the mbarrier, zeros included. */
INLINE void tensor_load(uint target, ulong map, int4 at, uint mbarrier, ulong policy)
{
    __asm__ volatile("cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes"
                     ".L2::cache_hint [%0], [%1, {%2, %3, %4, %5}], [%6], %7;"
                     :
                     : "r"(target), "l"(map), "r"(at.x), "r"(at.y), "r"(at.z), "r"(at.w),
                       "r"(mbarrier), "l"(policy)
                     : "memory");
}

/* The same for plain bytes, a multiple of 16, which need no map. */
INLINE void bulk_load(uint target, const global void *source, uint bytes, uint mbarrier)
{
    __asm__ volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes "
                     "[%0], [%1], %2, [%3];"
                     :
                     : "r"(target), "l"((ulong)source), "r"(bytes), "r"(mbarrier)
                     : "memory");
}

/* The writers of `source` call async_proxy_fence, and then meet the caller at a barrier. */
INLINE void tensor_store(ulong map, int4 at, uint source)
{
    __asm__ volatile("cp.async.bulk.tensor.4d.global.shared::cta.bulk_group "
                     "[%0, {%1, %2, %3, %4}], [%5];"
                     :
                     : "l"(map), "r"(at.x), "r"(at.y), "r"(at.z), "r"(at.w), "r"(source)
                     : "memory");
}

INLINE void tensor_store_commit(void)
{
    __asm__ volatile("cp.async.bulk.commit_group;" ::: "memory");
}

/* Waits until at most `pending` of this work-item's groups of stores still read local memory. */
#define TENSOR_STORE_WAIT(pending)                                                                 \
    __asm__ volatile("cp.async.bulk.wait_group.read %0;" ::"n"(pending) : "memory")

INLINE void tensor_map_prefetch(ulong map)
{
    __asm__ volatile("prefetch.tensormap [%0];" ::"l"(map) : "memory");
}

/* A map that the host has encoded, and passed by value. */
typedef struct {
    uint words[32];
} __attribute__((aligned(64))) tensor_map;

/* `&argument` would give the address of a private copy, which the copy engine cannot read. */
#define FIRST_ARGUMENT_ADDRESS(address, kernel_name)                                               \
    __asm__("mov.u64 %0, " #kernel_name "_param_0; cvta.param.u64 %0, %0;" : "=l"(address))

/* The host knows no addresses. So its maps start at address 0, and their two outer axes, with
 * strides of 16 bytes and 1 GiB, lead to the matrix. A box must start inside it: for one that
 * lies wholly outside, the launch can fail. */
INLINE int4 matrix_coordinates(const global void *matrix, int row, int column)
{
    ulong address = (ulong)matrix;
    return (int4)(column, row, (uint)address % (1 << 30) / 16, (int)(address >> 30));
}
