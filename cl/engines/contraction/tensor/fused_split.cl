/* Joins the parts of a split k without a second launch. Each warp of wgmma.cl leaves its sums in
 * scratch and counts itself, and the last of those that share 16 rows adds them all, in order.
 *
 * The scratch is [tiles, warps, parts, TILE_SUMS / 4, lanes] of float4: as the registers are. */
#include "lib/counters.cl"

#define QUADS (TILE_SUMS / 4)
#define LOADED_FLOATS (CONSUMER_WARPS == 4 ? 128 : 64)
#define PARTS_IN_FLIGHT (LOADED_FLOATS / TILE_SUMS)

typedef struct {
    global float4 *quads; /* this lane's first, of the first part */
    global uint *counter;
} meeting;

INLINE meeting meeting_of(global float *parts, global uint *counter, uint tile, uint warp)
{
    long strip = (long)tile * CONSUMER_WARPS + warp;
    global float4 *quads = (global float4 *)parts + strip * get_num_groups(1) * QUADS * 32;
    return (meeting){quads + lane_index(), counter + strip};
}

INLINE void clear_sums(float *sums)
{
    UNROLLED
    for (int i = 0; i < TILE_SUMS; i++)
        sums[i] = 0;
}

INLINE void add_all_parts(meeting place, float *sums)
{
    int count = get_num_groups(1);
    clear_sums(sums);
#pragma unroll 1
    for (int first = 0; first < count; first += PARTS_IN_FLIGHT) {
        float4 loaded[PARTS_IN_FLIGHT * QUADS];
        UNROLLED
        for (int i = 0; i < PARTS_IN_FLIGHT * QUADS; i++)
            loaded[i] = place.quads[(min(first + i / QUADS, count - 1) * QUADS + i % QUADS) * 32];
        UNROLLED
        for (int i = 0; i < PARTS_IN_FLIGHT * QUADS; i++) {
            float4 quad = first + i / QUADS < count ? loaded[i] : 0.0f;
            float *four = sums + i % QUADS * 4;
            four[0] += quad.x;
            four[1] += quad.y;
            four[2] += quad.z;
            four[3] += quad.w;
        }
    }
}

/* True in the last warp to arrive, whose sums are then those of all k. */
INLINE bool join_parts(meeting place, float *sums)
{
    global float4 *own = place.quads + get_group_id(1) * QUADS * 32;
    UNROLLED
    for (int i = 0; i < QUADS; i++)
        own[32 * i] = (float4)(sums[4 * i], sums[4 * i + 1], sums[4 * i + 2], sums[4 * i + 3]);
    warp_sync();
    bool is_last = lane_index() == 0 && arrives_last(place.counter, get_num_groups(1));
    warp_sync();
    if (!subgroup_any(0, is_last))
        return false;
    add_all_parts(place, sums);
    return true;
}
