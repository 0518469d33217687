/* Clusters: consecutive work-groups that run together and reach each other's local memory. A group
 * must not end while another may still write to it. */
#include "lib/ptx/common.cl"

/* In the kernel's body. `groups` is a literal, and divides the launch's number of groups. */
#define CLUSTER_SIZE(groups) SM90A_DIRECTIVE(".reqnctapercluster " PTX_QUOTE(groups) ", 1, 1")

/* A barrier among all work-items of the cluster. It publishes no writes but those before an
 * mbarrier_init_fence, which makes it much cheaper than one that does. */
INLINE void cluster_rendezvous(void)
{
    __asm__ volatile("barrier.cluster.arrive.relaxed;" ::: "memory");
    __asm__ volatile("barrier.cluster.wait;" ::: "memory");
}

/* The same place in the local memory of the group with this rank. */
INLINE uint cluster_address(uint address, uint rank)
{
    uint remote;
    __asm__("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(remote) : "r"(address), "r"(rank));
    return remote;
}

/* These take results of cluster_address. */
INLINE void cluster_mbarrier_arrive(uint mbarrier)
{
    __asm__ volatile("mbarrier.arrive.shared::cluster.b64 _, [%0];" ::"r"(mbarrier) : "memory");
}

/* Writes four floats, and counts 16 bytes on an mbarrier of the same group. */
INLINE void cluster_send(uint target, const float *values, uint mbarrier)
{
    __asm__ volatile("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.f32 "
                     "[%0], {%1, %2, %3, %4}, [%5];"
                     :
                     : "r"(target), "f"(values[0]), "f"(values[1]), "f"(values[2]), "f"(values[3]),
                       "r"(mbarrier)
                     : "memory");
}
