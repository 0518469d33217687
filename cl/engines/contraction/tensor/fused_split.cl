/* Joins the parts of a split k without a second launch. Each warp leaves its TILE_SUMS sums a lane
 * in scratch and counts itself, and the last of those that share a strip adds them all, in order.
 * It has LOADED_FLOATS registers to read them into.
 *
 * The scratch is [strips, parts, TILE_SUMS / 4, lanes] of float4: as the registers are. */
#include "lib/counters.cl"
#include "lib/ptx/mma.cl"

#define SUM_QUADS (TILE_SUMS / 4)
#define PARTS_IN_FLIGHT (LOADED_FLOATS / TILE_SUMS)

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

INLINE void add_all_parts(meeting place, float *sums)
{
    clear_sums(sums);
#pragma unroll 1
    for (int first = 0; first < place.parts; first += PARTS_IN_FLIGHT) {
        float4 loaded[PARTS_IN_FLIGHT * SUM_QUADS];
        UNROLLED
        for (int i = 0; i < PARTS_IN_FLIGHT * SUM_QUADS; i++) {
            int part = min(first + i / SUM_QUADS, place.parts - 1);
            loaded[i] = take_over4(place.quads + (part * SUM_QUADS + i % SUM_QUADS) * 32);
        }
        UNROLLED
        for (int i = 0; i < PARTS_IN_FLIGHT * SUM_QUADS; i++) {
            float4 quad = first + i / SUM_QUADS < place.parts ? loaded[i] : 0.0f;
            float *four = sums + i % SUM_QUADS * 4;
            four[0] += quad.x;
            four[1] += quad.y;
            four[2] += quad.z;
            four[3] += quad.w;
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
    add_all_parts(place, sums);
    return true;
}
