/* Tells the last of several work-groups that it is the last, so that it can merge what the others
 * wrote without a second launch. Nothing waits. OpenCL 1.2 cannot order memory between groups, so
 * this is only for NVIDIA GPUs of compute capability 7.0 and up.
 *
 * The counter is 8 bytes of uninitialised scratch. Its upper 48 bits hold a stamp that differs from
 * launch to launch, and the first group to find something else there starts the count. The last
 * group wipes the stamp, so only a chance of 2^-48 makes leftovers pass for a count.
 */
#include "lib/types.cl"

#define HAS_TICKETS (HONE_NVIDIA_SM >= 70)
#define TICKET_BITS 16
#define TICKET_STAMP 0x7FA5C3D29B470000ul

#if HAS_TICKETS && HAS_PTX
INLINE ulong ticket_stamp(void)
{
    ulong launch;
    __asm__("mov.u64 %0, %%gridid;" : "=l"(launch));
    return TICKET_STAMP ^ launch << TICKET_BITS;
}

INLINE ulong ticket_peek(global ulong *counter)
{
    ulong seen;
    __asm__ volatile("ld.relaxed.gpu.global.u64 %0, [%1];" : "=l"(seen) : "l"(counter));
    return seen;
}

INLINE void ticket_replace(global ulong *counter, ulong seen, ulong value)
{
    __asm__ volatile("atom.relaxed.gpu.global.cas.b64 _, [%0], %1, %2;"
                     :
                     : "l"(counter), "l"(seen), "l"(value)
                     : "memory");
}

/* Releases this group's writes, and acquires those of the groups before it. */
INLINE ulong ticket_draw(global ulong *counter)
{
    ulong ticket;
    __asm__ volatile("atom.acq_rel.gpu.global.add.u64 %0, [%1], 1;"
                     : "=l"(ticket)
                     : "l"(counter)
                     : "memory");
    return ticket;
}

INLINE void ticket_wipe(global ulong *counter)
{
    __asm__ volatile("st.relaxed.gpu.global.u64 [%0], 0;" : : "l"(counter) : "memory");
}
#elif HAS_TICKETS
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#define ticket_stamp() TICKET_STAMP
#define ticket_peek(counter) atom_add(counter, 0ul)
#define ticket_replace(counter, seen, value) atom_cmpxchg(counter, seen, value)
#define ticket_draw(counter) atom_add(counter, 1ul)
#define ticket_wipe(counter) atom_xchg(counter, 0ul)
#endif

/* For what one group writes and another reads. An emulation has only atomics to order them. */
#if HAS_TICKETS && !HAS_PTX
#define hand_over(to, word) atomic_xchg(to, word)
#define take_over(from) atomic_or(from, 0u)
#else
#define hand_over(to, word) (*(to) = (word))
#define take_over(from) (*(from))
#endif

#if HAS_TICKETS
INLINE bool is_stamped(ulong count)
{
    return (count ^ ticket_stamp()) >> TICKET_BITS == 0;
}

/* Tries to start the count, and tells whether it had been started already. One work-item of one
 * group should call it early: nothing depends on that, but it saves the others the time. */
INLINE bool open_tickets(global ulong *counter)
{
    ulong seen = ticket_peek(counter);
    if (!is_stamped(seen))
        ticket_replace(counter, seen, ticket_stamp());
    return is_stamped(seen);
}

/* A draw before the count has started is void. Each group makes one at most, and only such a draw
 * can spoil an attempt to start, so the loop ends. */
INLINE int take_ticket(global ulong *counter)
{
    ulong ticket = ticket_draw(counter);
    if (!is_stamped(ticket)) {
        while (!open_tickets(counter))
            continue;
        ticket = ticket_draw(counter);
    }
    return ticket - ticket_stamp();
}

/* For one work-item of each of the `groups`, between two barriers that hold the group's writers. */
INLINE bool draws_last_ticket(global ulong *counter, int groups)
{
    bool is_last = take_ticket(counter) == groups - 1;
    if (is_last)
        ticket_wipe(counter);
    return is_last;
}

/* The whole group calls it, after its writes. */
INLINE bool is_last_group(global ulong *counter, int groups, local int *verdict)
{
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    if (get_local_id(0) == 0)
        *verdict = draws_last_ticket(counter, groups);
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    return *verdict;
}
#endif
