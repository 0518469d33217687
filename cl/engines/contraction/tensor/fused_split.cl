/* Joins the parts of a split k without a second launch. Each warp leaves its TILE_SUMS sums a lane
 * in scratch and counts itself, and the last of those that share a strip adds them all, in order.
 * It has LOADED_FLOATS registers to read them into.
 *
 * The scratch is [strips, parts, TILE_SUMS / 4, lanes] of float4: as the registers are. */
#include "lib/counters.cl"
#include "lib/ptx/mma.cl"

#define SUM_QUADS (TILE_SUMS / 4)
#define QUADS_IN_FLIGHT (TILE_SUMS < LOADED_FLOATS ? SUM_QUADS : LOADED_FLOATS / 4)
#define PARTS_IN_FLIGHT (LOADED_FLOATS / 4 / QUADS_IN_FLIGHT)

typedef struct {
    global float4 *quads; /* this lane's first, of the first part */
    global uint *counter;
    int part, parts;
} meeting;

INLINE meeting meeting_of(global float *scratch, global uint *counters, long strip, int part,
                          int parts)
{
    global float4 *quads = (global float4 *)scratch + strip * parts * SUM_QUADS * 32;
    return (meeting){quads + lane_index(), counters + strip, part, parts};
}

INLINE void clear_sums(float *sums)
{
    UNROLLED
    for (int i = 0; i < TILE_SUMS; i++)
        sums[i] = 0;
}

/* For the QUADS_IN_FLIGHT quads from a constant one on, as far as there are any. */
INLINE void add_all_parts(meeting place, int first_quad, float *sums)
{
#pragma unroll 1
    for (int first = 0; first < place.parts; first += PARTS_IN_FLIGHT) {
        float4 loaded[PARTS_IN_FLIGHT * QUADS_IN_FLIGHT];
        UNROLLED
        for (int i = 0; i < PARTS_IN_FLIGHT * QUADS_IN_FLIGHT; i++) {
            int part = min(first + i / QUADS_IN_FLIGHT, place.parts - 1);
            int quad = min(first_quad + i % QUADS_IN_FLIGHT, SUM_QUADS - 1);
            loaded[i] = take_over4(place.quads + (part * SUM_QUADS + quad) * 32);
        }
        UNROLLED
        for (int i = 0; i < PARTS_IN_FLIGHT * QUADS_IN_FLIGHT; i++) {
            int quad = first_quad + i % QUADS_IN_FLIGHT;
            if (quad >= SUM_QUADS)
                continue;
            float4 four = first + i / QUADS_IN_FLIGHT < place.parts ? loaded[i] : 0.0f;
            sums[4 * quad] += four.x;
            sums[4 * quad + 1] += four.y;
            sums[4 * quad + 2] += four.z;
            sums[4 * quad + 3] += four.w;
        }
    }
}

/* True in the last warp to arrive, whose sums are then those of all k. */
INLINE bool join_parts(warp_exchange exchange, meeting place, float *sums)
{
    global float4 *own = place.quads + place.part * SUM_QUADS * 32;
    UNROLLED
    for (int i = 0; i < SUM_QUADS; i++)
        hand_over4(own + 32 * i,
                   (float4)(sums[4 * i], sums[4 * i + 1], sums[4 * i + 2], sums[4 * i + 3]));
    warp_sync();
    bool is_last = lane_index() == 0 && arrives_last(place.counter, place.parts);
    warp_sync();
    if (!subgroup_ballot(exchange, is_last))
        return false;
    clear_sums(sums);
    UNROLLED
    for (int quad = 0; quad < SUM_QUADS; quad += QUADS_IN_FLIGHT)
        add_all_parts(place, quad, sums);
    return true;
}
