/* The producers of wgmma.cl: one lane of a warp for each of q, k and v keeps its ring full.
 *
 * With HOST_MAPS the host has described one head of each tensor to the copy engine. Otherwise the
 * warp does that first, which takes longer, but lets a tile start outside the tensor, and lets the
 * tensor end at its batch's length. The axes of such a map are column, row, head, batch and block.
 * A partly filled block is fetched from a negative row, so that its keys end the tile, and zeros
 * stand before them in place of the padding. */
#include "lib/ptx/tensor_5d.cl"
#include "ops/attention/wgmma_rings.cl"

#if HOST_MAPS
typedef struct {
    tensor_map of[RINGS];
} ring_maps;
#define MAP_PARAMETERS ring_maps maps
#else
#define MAP_PARAMETERS global uchar *maps, long maps_offset
#endif

typedef struct {
    const global void *start;
    hn_attention_strides strides;
    int heads, rows, columns;
    int block_rows; /* all of the rows, unless they are taken by block */
    int panels, panel_rows;
    bool transposed;
} tensor_source;

INLINE tensor_source source_of(const attention *p, int which)
{
    const hn_attention_shape *shape = &p->shape;
    int key_heads = shape->heads / shape->group;
    int keys = LENGTHS ? max(p->keys, 1) : p->keys; /* so that zeros stand in for the rest */
    int key_rows = SPARSE ? shape->block : keys;
    tensor_source q = {p->q,           shape->q,      shape->heads, shape->queries, shape->depth,
                       shape->queries, PANELS(DEPTH), GROUP_ROWS,   false};
    tensor_source k = {p->k,     shape->k,      key_heads, keys, shape->depth,
                       key_rows, PANELS(DEPTH), KEY_TILE,  false};
    tensor_source v = {p->v,     shape->v, key_heads,    keys,        shape->value_depth,
                       key_rows, V_PANELS, V_PANEL_ROWS, V_TRANSPOSED};
    if (which == RING_Q)
        return q;
    return which == RING_K ? k : v;
}

INLINE void describe_source(const attention *p, local uint *draft, tensor_source source)
{
    hn_attention_strides strides = source.strides;
    uint4 extents = {source.columns, source.block_rows, source.heads, p->shape.batches};
    ulong4 steps = {0, strides.row, strides.head, strides.batch};
    if (source.transposed) {
        extents.xy = extents.yx;
        steps.y = strides.column;
    }
    uint4 box = {64, source.panel_rows, 1, 1};
    uint blocks = source.rows / source.block_rows;
    tensor_map_describe(draft, source.start, extents, 2 * steps, box);
    tensor_map_add_axis(draft, blocks, blocks > 1 ? 2 * source.block_rows * strides.row : 0);
}

/* The whole warp calls it. Each group has its own maps, which saves a launch to set them up. */
INLINE ulong make_map(const attention *p, local shared_memory *memory, ulong maps, int which)
{
    if (HOST_MAPS)
        return maps + which * TENSOR_MAP_BYTES;
    uint group = SPLIT ? get_group_id(1) * get_num_groups(0) + get_group_id(0) : get_group_id(0);
    ulong map = maps + (group * RINGS + which) * TENSOR_MAP_BYTES;
    if (lane_index() == 0)
        describe_source(p, memory->map_drafts[which], source_of(p, which));
    warp_sync();
    tensor_map_publish(map, memory->map_drafts[which]);
    tensor_map_acquire(map);
    warp_sync();
    return map;
}

/* `at` is the row, head, batch and block of a tile's first row. */
INLINE int4 panel_corner(tensor_source source, int4 at, int panel)
{
    if (source.transposed)
        return (int4)(at.x + 64 * panel, 0, at.y, at.z);
    return (int4)(64 * panel, at.x, at.y, at.z);
}

/* With `is_read_once` a split asks the cache not to keep the tile. */
INLINE void fetch_tile(ring tiles, uint count, ulong map, tensor_source source, int4 at,
                       bool is_read_once)
{
    uint mbarrier = full_mbarrier(tiles, count);
    mbarrier_arrive_expecting(mbarrier, tiles.tile_bytes);
    UNROLLED
    for (int panel = 0; panel < source.panels; panel++) {
        uint target = tile_address(tiles, count) + panel * source.panel_rows * ROW_BYTES;
        int4 corner = panel_corner(source, at, panel);
        const global element *head =
            (const global element *)source.start + row_offset(source.strides, at.z, at.y, 0);
        if (HOST_MAPS)
            tensor_load(target, map, matrix_coordinates(head, at.x, 64 * panel), mbarrier,
                        cache_policy(SPLIT && is_read_once));
        else if (SPLIT)
            tensor_load_5d_as(cache_policy(is_read_once), target, map, corner, at.w, mbarrier);
        else
            tensor_load_5d(target, map, corner, at.w, mbarrier);
    }
}

INLINE void produce_queries(const attention *p, hn_attention_order order,
                            local shared_memory *memory, ulong map)
{
    ring tiles = ring_of(memory, RING_Q);
    for (uint round = 0; has_round(order, round); round++) {
        query_tile tile = tile_in_round(p, order, round);
        int4 at = {tile.first_row, tile.head, tile.batch, 0};
        await_room(tiles, round);
        fetch_tile(tiles, round, map, source_of(p, RING_Q), at, false);
    }
}

/* Where the consumers read the queries themselves, the whole warp asks the cache for the next. */
INLINE void prefetch_queries(const attention *p, hn_attention_order order,
                             local shared_memory *memory)
{
    for (uint round = 0; has_round(order, round); round++) {
        query_tile tile = tile_in_round(p, order, round);
        await_room(ring_of(memory, RING_Q), round);
        for (int row = tile.first_row + lane_index();
             row < min(tile.first_row + GROUP_ROWS, p->shape.queries); row += 32) {
            const global q_element *query = query_row(p, tile.batch, tile.head, row);
            for (int column = 0; column < p->shape.depth; column += 128 / sizeof(q_element))
                __asm__ volatile("prefetch.global.L2 [%0];" ::"l"((ulong)(query + column)));
        }
    }
}

/* An empty tile lies wholly outside the tensor, and so is all zeros, unless the map forbids that.
 */
INLINE int first_row_to_fetch(const attention *p, key_tile keys, int block)
{
    if (keys.count == 0)
        return HOST_MAPS ? 0 : -64 * PANELS(KEY_TILE);
    return SPARSE ? keys.first - block * p->shape.block + keys.count - KEY_TILE : keys.first;
}

/* Fetches one query tile's keys or values: at least one tile, which may be empty. */
INLINE void produce_walk(const attention *p, local shared_memory *memory, ulong map, int which,
                         query_tile tile, uint *count)
{
    ring tiles = ring_of(memory, which);
    int head = (uint)tile.head / p->shape.group;
    bool is_read_once = p->shape.group == 1 && p->shape.queries <= GROUP_ROWS;
    key_walk walk = walk_keys_of(p, tile, GROUP_ROWS, KEY_TILE);
    if (SPLIT)
        keep_share(&walk, get_group_id(1), get_num_groups(1), KEY_TILE);
    key_tile keys = next_key_tile(p, &walk, KEY_TILE);
    do {
        int4 at = {first_row_to_fetch(p, keys, walk.block), head, tile.batch, walk.block};
        key_tile next = next_key_tile(p, &walk, KEY_TILE);
        await_room(tiles, *count);
        if (which == RING_K)
            memory->notes[*count % STAGES] =
                (tile_note){keys.first, 4 * keys.count + 2 * keys.is_unmasked + (next.count == 0)};
        fetch_tile(tiles, *count, map, source_of(p, which), at, is_read_once);
        ++*count;
        keys = next;
    } while (keys.count > 0);
}

INLINE void produce(const attention *p, hn_attention_order order, local shared_memory *memory,
                    ulong maps, int which)
{
    ulong map = make_map(p, memory, maps, which);
    if (!elect_one())
        return;
    if (which == RING_Q) {
        produce_queries(p, order, memory, map);
        return;
    }
    uint count = 0;
    for (uint round = 0; has_round(order, round); round++)
        produce_walk(p, memory, map, which, tile_in_round(p, order, round), &count);
}
