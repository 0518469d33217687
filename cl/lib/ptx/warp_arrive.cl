/* One arrival at an mbarrier of barrier.cl for a whole warp. */
#include "lib/ptx/common.cl"

/* A branch on the lane could be merged with a loop's own. The assembler would then take the loop
 * for divergent, and pass every wgmma descriptor through vector registers. */
INLINE void mbarrier_arrive_for_warp(uint mbarrier)
{
    __asm__ volatile("{ .reg .pred first; setp.eq.u32 first, %1, 0; "
                     "@first mbarrier.arrive.shared::cta.b64 _, [%0]; }"
                     :
                     : "r"(mbarrier), "r"(lane_index())
                     : "memory");
}
