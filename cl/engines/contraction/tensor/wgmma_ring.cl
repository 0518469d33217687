/* The wgmma kernel's ring of stages in local memory, and the warps that fill it. */
#include "engines/contraction/tensor/ring.cl"
#include "engines/contraction/tensor/tiling.cl"
#include "lib/ptx/tensor_copy.cl"

/* A tile of fewer than 64 rows still takes a warpgroup. Its other rows multiply whatever follows
 * in local memory, and are dropped. */
#define CONSUMER_WARPS ((TILE_M + 63) / 64 * 4)

/* The warps after them take a and b by turns. A direct operand has two, and any other has one. But
 * all four gather windows, and each of their work-items arrives for itself. */
#define LOADER_WARPS (A_DIRECT || B_DIRECT || SHARES_REGISTERS ? 4 : 2)
#define GATHERING_ITEMS 128
#define FILL_ARRIVALS (GATHERS ? GATHERING_ITEMS + 1 : 2 + A_DIRECT + B_DIRECT)

typedef struct {
    uchar slices[STAGES][SLICES][SLICE_BYTES]; /* each is a's tile, then b's */
    uchar strips[CONSUMER_WARPS][STRIP_SLOTS][32 * STRIP_WIDTH];
    ulong filled[STAGES];
    ulong emptied[STAGES];
} workspace;

INLINE int first_slice(const tiling *p)
{
    return SPLITS_K ? (int)get_group_id(1) * p->steps : 0;
}

/* They go SLICES to a stage while enough are left, and then one to a stage. */
INLINE int slice_count(const tiling *p)
{
    return SPLITS_K ? min(p->steps, (p->k + TILE_K - 1) / TILE_K - first_slice(p)) : p->steps;
}

/* One operand, as its loader sees it. */
typedef struct {
    tile_form form;
    uint place_in_slice; /* in bytes */
    ulong map;
    ulong policy;
    int extent; /* m or n */
    const global element *matrix;
    int first; /* row of a, or column of b */
    bool is_in_ring;
} tile_source;

INLINE void load_slice(uint target, const tile_source *from, int k, uint filled)
{
    tile_form form = from->form;
    UNROLLED
    for (uint panel = 0; panel < form.panels; panel++) {
        /* No box may lie wholly outside its matrix. What stands in for one reaches no output. */
        int index = from->first + panel * form.width;
        index = index < from->extent ? index : from->first;
        int4 at = form.along_k ? matrix_coordinates(from->matrix, from->first, k)
                               : matrix_coordinates(from->matrix, k, index);
        tensor_load(target + panel * panel_bytes(form), from->map, at, filled, from->policy);
    }
}

INLINE tile_source source_of(const tiling *p, bool is_a, ulong map, bool streamed)
{
    return (tile_source){is_a ? A_FORM : B_FORM, is_a ? 0 : A_BYTES, map, cache_policy(streamed),
                         is_a ? p->m : p->n};
}

INLINE void start_stage(local workspace *space, ring_cursor ring, const tile_source *from,
                        int slice, int count)
{
    uint target = shared_address(space->slices[ring.stage]) + from->place_in_slice;
    uint filled = shared_address(&space->filled[ring.stage]);
    if (from->is_in_ring) {
        mbarrier_arrive(filled);
    } else {
        mbarrier_arrive_expecting(filled, count * from->form.panels * panel_bytes(from->form));
        UNROLLED
        for (int i = 0; i < count; i++)
            load_slice(target + i * SLICE_BYTES, from, (slice + i) * TILE_K, filled);
    }
}

INLINE void fill_stage(local workspace *space, ring_cursor *ring, const tile_source *from,
                       int slice, int count)
{
    mbarrier_wait(shared_address(&space->emptied[ring->stage]), ring->parity ^ 1);
    start_stage(space, *ring, from, slice, count);
    advance(ring);
}

/* Run by one work-item for a, and by one for b. An operand that stays is loaded for one lap only:
 * all groups would otherwise queue for the same few lines of the cache. */
INLINE void load_operand(local workspace *space, const tiling *p, bool is_a, ulong map,
                         const global element *operand, outputs out, bool streamed, bool stays)
{
    tile_source from = source_of(p, is_a, map, streamed);
    ring_cursor ring = {0, 0};
    int end = first_slice(p) + slice_count(p);
    for (uint tile = get_group_id(0); tile < p->tiles; tile += (uint)get_num_groups(0)) {
        tile_place place = place_of_tile(p, tile);
        from.matrix = operand + operand_offset(p, is_a, out, place);
        from.first = is_a ? place.row : place.column;
        from.is_in_ring |= stays && ring.parity == 1;
        int slice = first_slice(p);
#pragma unroll 1
        for (; slice + SLICES <= end; slice += SLICES)
            fill_stage(space, &ring, &from, slice, SLICES);
#pragma unroll 1
        for (; SLICES > 1 && slice < end; slice++)
            fill_stage(space, &ring, &from, slice, 1);
    }
}

/* Run by two whole warps, of which this is work-item `item`. */
INLINE void load_directly(local workspace *space, const tiling *p, loader how,
                          const global void *operand, outputs out, uint item)
{
    ring_cursor ring = {0, 0};
    int end = first_slice(p) + slice_count(p);
    for (uint tile = get_group_id(0); tile < p->tiles; tile += (uint)get_num_groups(0)) {
        tile_place place = place_of_tile(p, tile);
        long offset = operand_offset(p, how.is_a, out, place) * term_bytes(how);
        int first = how.is_a ? place.row : place.column;
        cursor corner =
            moved(first_of_matrix(how, (const global uchar *)operand + offset, p), first, 0);
        for (int slice = first_slice(p); slice < end; advance(&ring)) {
            int count = slice + SLICES <= end ? SLICES : 1;
            mbarrier_wait(shared_address(&space->emptied[ring.stage]), ring.parity ^ 1);
            /* Slices past the count are left as zeros, so that all loads can be in flight at once.
             */
            UNROLLED
            for (int i = 0; i < SLICES; i++) {
                int k = (slice + i) * TILE_K;
                int2 left = (int2)((how.is_a ? p->m : p->n) - first, i < count ? p->k - k : 0);
                load_tile(how, how.is_a ? A_FORM : B_FORM, moved(corner, 0, k), left,
                          space->slices[ring.stage][i] + (how.is_a ? 0 : A_BYTES), item, 64);
            }
            async_proxy_fence();
            warp_sync();
            if (lane_index() == 0)
                mbarrier_arrive(shared_address(&space->filled[ring.stage]));
            slice += count;
        }
    }
}

#if GATHERS
#include "engines/contraction/tensor/windows.cl"

INLINE void gather_stage(local workspace *space, ring_cursor *ring, const tiling *p, uint warp,
                         window_reader *windows, const tile_source *filters, int slice, int count)
{
    mbarrier_wait(shared_address(&space->emptied[ring->stage]), ring->parity ^ 1);
    if ((warp + slice / SLICES) % LOADER_WARPS == 0 && elect_one())
        start_stage(space, *ring, filters, slice, count);
    UNROLLED
    for (int i = 0; i < count; i++)
        gather_slice(windows, p, space->slices[ring->stage][i]);
    mbarrier_arrive_after_copies(shared_address(&space->filled[ring->stage]));
    advance(ring);
}

/* Run by all the loading warps. They take turns to load the filters too, through `map`. */
INLINE void gather_windows(local workspace *space, const tiling *p, uint warp,
                           const global element *images, const global element *filters, ulong map,
                           outputs out)
{
    tile_source from = source_of(p, !WINDOWS_ARE_A, map, false);
    ring_cursor ring = {0, 0};
    int end = first_slice(p) + slice_count(p);
    for (uint tile = get_group_id(0); tile < p->tiles; tile += (uint)get_num_groups(0)) {
        tile_place place = place_of_tile(p, tile);
        from.matrix = filters + operand_offset(p, !WINDOWS_ARE_A, out, place);
        from.first = WINDOWS_ARE_A ? place.column : place.row;
        window_reader windows;
        find_windows(&windows, p, images + operand_offset(p, WINDOWS_ARE_A, out, place), place,
                     first_slice(p) * TILE_K, p->k);
        int slice = first_slice(p);
#pragma unroll 1
        for (; slice + SLICES <= end; slice += SLICES)
            gather_stage(space, &ring, p, warp, &windows, &from, slice, SLICES);
#pragma unroll 1
        for (; SLICES > 1 && slice < end; slice++)
            gather_stage(space, &ring, p, warp, &windows, &from, slice, 1);
    }
    /* A work-item may not end before its copies do. */
    copy_commit();
    COPY_WAIT(0);
}
#endif
