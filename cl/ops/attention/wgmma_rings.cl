/* The local memory of wgmma.cl: a ring of tiles for each of q, k and v, with its mbarriers.
 *
 * A tile is panels of 64 columns, as lib/ptx/wgmma.cl describes them. In a transposed v the panels
 * hold 64 keys each instead. Producers and consumers both count the tiles that have passed through
 * a ring, and that count gives the stage and the phase. */
#include "lib/ptx/barrier.cl"
#include "lib/ptx/warp_arrive.cl"
#include "ops/attention/order.cl"

#define ROW_BYTES 128
#define PANELS(elements) (((elements) + 63) / 64)

#define GROUP_ROWS (64 * CONSUMERS)
#define Q_PANEL_BYTES (GROUP_ROWS * ROW_BYTES)
#define K_PANEL_BYTES (KEY_TILE * ROW_BYTES)
#define V_PANEL_ROWS (V_TRANSPOSED ? VALUE_DEPTH : KEY_TILE)
#define V_PANEL_BYTES (V_PANEL_ROWS * ROW_BYTES)
#define V_PANELS PANELS(V_TRANSPOSED ? KEY_TILE : VALUE_DEPTH)

#define Q_BYTES (PANELS(DEPTH) * Q_PANEL_BYTES)
#define K_BYTES (PANELS(DEPTH) * K_PANEL_BYTES)
#define V_BYTES (V_PANELS * V_PANEL_BYTES)

enum { RING_Q, RING_K, RING_V, RINGS };

/* What the producer of k tells the consumers about a tile. */
typedef struct __attribute__((aligned(8))) {
    int first;
    int count_and_flags; /* four times the count, plus 2 if it is unmasked, and 1 on a query tile's
                            last */
} tile_note;

typedef struct {
    uchar queries[QUERY_STAGES * Q_BYTES];
    uchar keys[STAGES * K_BYTES];
    uchar values[STAGES * V_BYTES];
    uint map_drafts[RINGS][32];
    ulong full[RINGS][STAGES];
    ulong empty[RINGS][STAGES];
    tile_note notes[STAGES];
    int is_last; /* of the groups that share a split */
} shared_memory;

typedef struct {
    uint tiles, full, empty; /* shared addresses */
    uint tile_bytes;
    uint stages;
} ring;

INLINE ring ring_of(local shared_memory *memory, int which)
{
    ring result;
    result.tiles = shared_address(which == RING_Q   ? memory->queries
                                  : which == RING_K ? memory->keys
                                                    : memory->values);
    result.full = shared_address(memory->full[which]);
    result.empty = shared_address(memory->empty[which]);
    result.tile_bytes = which == RING_Q ? Q_BYTES : which == RING_K ? K_BYTES : V_BYTES;
    result.stages = which == RING_Q ? QUERY_STAGES : STAGES;
    return result;
}

INLINE uint tile_address(ring tiles, uint count)
{
    return tiles.tiles + count % tiles.stages * tiles.tile_bytes;
}

INLINE uint full_mbarrier(ring tiles, uint count)
{
    return tiles.full + count % tiles.stages * 8;
}

INLINE uint empty_mbarrier(ring tiles, uint count)
{
    return tiles.empty + count % tiles.stages * 8;
}

INLINE void init_ring(ring tiles)
{
    for (uint stage = 0; stage < tiles.stages; stage++) {
        mbarrier_init(full_mbarrier(tiles, stage), 1);
        mbarrier_init(empty_mbarrier(tiles, stage), 4 * CONSUMERS);
    }
}

INLINE void await_room(ring tiles, uint count)
{
    mbarrier_wait(empty_mbarrier(tiles, count), count / tiles.stages % 2 ^ 1);
}

INLINE void await_tile(ring tiles, uint count)
{
    mbarrier_wait(full_mbarrier(tiles, count), count / tiles.stages % 2);
}

/* Each consumer warp calls it. */
INLINE void release_tile(ring tiles, uint count)
{
    mbarrier_arrive_for_warp(empty_mbarrier(tiles, count));
}

/* ---- The order of work ---- */

/* The groups take their units back and forth, which evens out tiles of steadily changing length. */
INLINE uint unit_in_round(uint round)
{
    uint groups = get_num_groups(0);
    uint group = get_group_id(0);
    return round * groups + (round % 2 ? groups - 1 - group : group);
}

INLINE bool has_round(hn_attention_order order, uint round)
{
    return unit_in_round(round) < order.units;
}

INLINE query_tile tile_in_round(const attention *p, hn_attention_order order, uint round)
{
    return query_tile_of(p, order, unit_in_round(round), GROUP_ROWS);
}
