/* A ring of STAGES in local memory, with an mbarrier for when each is filled and one for when it is
 * emptied. */
#include "lib/ptx/barrier.cl"

/* The stage that comes next, and the parity of the lap that it is on. */
typedef struct {
    uint stage;
    uint parity;
} ring_cursor;

INLINE void advance(ring_cursor *ring)
{
    ring->stage++;
    if (ring->stage == STAGES) {
        ring->stage = 0;
        ring->parity ^= 1;
    }
}

INLINE void init_mbarriers(local ulong *mbarriers, uint arrivals)
{
    UNROLLED
    for (int i = 0; i < STAGES; i++)
        mbarrier_init(shared_address(mbarriers + i), arrivals);
    mbarrier_init_fence();
}

INLINE uint previous_stage(ring_cursor ring)
{
    return ring.stage == 0 ? STAGES - 1 : ring.stage - 1;
}
