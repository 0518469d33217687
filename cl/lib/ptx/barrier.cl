/* Hopper's barriers and the roles of warps. An mbarrier is an aligned ulong of local memory, named
 * by its shared_address. Its phase ends when all its arrivals and announced bytes have come. */
#include "lib/ptx/common.cl"

/* A failed try sleeps for a microsecond or two, so this is several seconds. */
#define MBARRIER_TRIES "0x200000"

INLINE void mbarrier_init(uint mbarrier, uint arrivals)
{
    __asm__ volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(mbarrier), "r"(arrivals)
                     : "memory");
}

/* Call it after mbarrier_init and before the barrier that publishes the mbarriers. */
INLINE void mbarrier_init_fence(void)
{
    __asm__ volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
}

INLINE void mbarrier_arrive(uint mbarrier)
{
    __asm__ volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(mbarrier) : "memory");
}

/* Arrives, and makes the phase also wait for tensor copies of so many bytes. */
INLINE void mbarrier_arrive_expecting(uint mbarrier, uint bytes)
{
    __asm__ volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;"
                     :
                     : "r"(mbarrier), "r"(bytes)
                     : "memory");
}

/* Arrives once this work-item's asynchronous copies so far have landed. */
INLINE void mbarrier_arrive_after_copies(uint mbarrier)
{
    __asm__ volatile("cp.async.mbarrier.arrive.noinc.shared::cta.b64 [%0];" ::"r"(mbarrier)
                     : "memory");
}

/* Waits for the end of the phase with this parity: 0 for the first. On a new mbarrier, parity 1
 * passes at once. A wait that never ends fails the launch instead of hanging the device. */
INLINE void mbarrier_wait(uint mbarrier, uint parity)
{
    __asm__ volatile("{\n"
                     ".reg .pred done, again;\n"
                     ".reg .u32 tries;\n"
                     "mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;\n"
                     "@done bra DONE;\n"
                     "mov.u32 tries, " MBARRIER_TRIES ";\n"
                     "RETRY:\n"
                     "mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;\n"
                     "@done bra DONE;\n"
                     "sub.u32 tries, tries, 1;\n"
                     "setp.ne.u32 again, tries, 0;\n"
                     "@again bra RETRY;\n"
                     "trap;\n"
                     "DONE:\n"
                     "}"
                     :
                     : "r"(mbarrier), "r"(parity)
                     : "memory");
}

/* A barrier among `items` work-items, in whole warps. Use names 1 to 15: barrier() has 0. */
INLINE void named_barrier_sync(uint name, uint items)
{
    __asm__ volatile("bar.sync %0, %1;" ::"r"(name), "r"(items) : "memory");
}

/* Counts towards a named barrier without waiting. */
INLINE void named_barrier_arrive(uint name, uint items)
{
    __asm__ volatile("bar.arrive %0, %1;" ::"r"(name), "r"(items) : "memory");
}

/* Makes this work-item's writes to local memory visible to wgmma and to tensor stores. */
INLINE void async_proxy_fence(void)
{
    __asm__ volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

/* True in one lane, always the same, of a warp that calls it together. Under this condition the
 * assembler issues tensor copies directly, and under `lane == 0` in a loop over lanes. */
INLINE bool elect_one(void)
{
    uint elected;
    __asm__ volatile("{ .reg .pred chosen; elect.sync _|chosen, -1; selp.u32 %0, 1, 0, chosen; }"
                     : "=r"(elected));
    return elected;
}

/* Every work-item starts with this many registers, a literal. Whole warpgroups then give some up or
 * take more, in multiples of 8, in the two branches of one `if`, and the total may not grow:
 * 168 for three warpgroups becomes 40 + 2 x 232, or 24 + 2 x 240. */
#define REGISTERS_AT_ENTRY(count) SM90A_DIRECTIVE(".maxnreg " PTX_QUOTE(count))
#define REGISTERS_SHRINK(count)                                                                    \
    __asm__ volatile(SM90A "setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(count))
#define REGISTERS_GROW(count)                                                                      \
    __asm__ volatile(SM90A "setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(count))
