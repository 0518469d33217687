/* Which tile of queries each unit of work covers.
 *
 * With PACKED, the query heads that share a key head are one "pack", whose rows alternate between
 * the heads: a few queries then fill a tile, and read the keys once. Otherwise a pack is one head.
 *
 * Packs are taken a section at a time, so that the keys in use fit the cache. Causal tiles differ
 * in length, so sections run alternately up and down, and the last ends on its shortest tiles. */
#include "ops/attention/problem.cl"
#include "ops/attention/summary.cl"

typedef struct {
    int batch;
    int head; /* the pack's first */
    int first_row;
} query_tile;

typedef struct {
    int head;
    int query; /* may be beyond the last */
} query_place;

INLINE uint heads_in_pack(const attention *p)
{
    return PACKED ? p->shape.group : 1;
}

INLINE query_tile query_tile_of(const attention *p, hn_attention_order order, uint unit, int rows)
{
    uint section = unit / (uint)(order.section * order.tiles);
    uint first_pack = section * order.section;
    uint packs_left = order.packs - first_pack;
    uint packs_here = min(packs_left, (uint)order.section);
    uint within = unit - first_pack * order.tiles;
    uint rank = within / packs_here;
    uint pack = first_pack + within - rank * packs_here;
    bool downwards = (packs_left - 1) / order.section % 2 == 0;

    uint heads_before = pack * heads_in_pack(p);
    query_tile tile;
    tile.batch = heads_before / p->shape.heads;
    tile.head = heads_before - tile.batch * p->shape.heads;
    tile.first_row = (downwards ? order.tiles - 1 - rank : rank) * rows;
    return tile;
}

INLINE query_place place_of_row(const attention *p, query_tile tile, int row)
{
    uint packed = tile.first_row + row;
    query_place place = {tile.head + packed % heads_in_pack(p), packed / heads_in_pack(p)};
    return place;
}

/* For a tile of so many rows, and tiles of `width` keys. */
INLINE key_walk walk_keys_of(const attention *p, query_tile tile, int rows, int width)
{
    return walk_keys(p, tile.batch, tile.head, place_of_row(p, tile, 0).query,
                     place_of_row(p, tile, rows - 1).query, (uint)tile.first_row / rows, width);
}
