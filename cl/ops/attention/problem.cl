/* What every attention kernel starts from: the operands, and each query's list of key tiles.
 *
 *   y[i] = sum over visible keys j of softmax(scale q[i].k[j] + mask[i, j]) v[j], or 0 without any
 *
 * A dense query sees the keys up to i + diagonal. With SPARSE it sees the real keys of its block's
 * listed blocks. Either way a kernel calls next_key_tile until the tile is empty.
 *
 * The host defines DTYPE, SPARSE, and MASK_DTYPE (0 without a mask). */
#include "lib/types.cl"
#include "ops/attention/shape.h"

/* Start a running maximum here rather than at -infinity, so that a hidden score's weight is
 * exp(-infinity) = 0 even before any key has been seen. */
#define LOWEST_SCORE (-FLT_MAX)

#if MASK_DTYPE
#define MASK_TYPE MASK_DTYPE
#else
#define MASK_TYPE F32
#endif

typedef element_of(MASK_TYPE) mask_element;

typedef struct {
    const global element *q, *k, *v;
    global element *y;
    const global mask_element *mask;
    const global int *blocks, *sizes;
    hn_attention_shape shape;
} attention;

/* kernel void name(ATTENTION_PARAMETERS) { const attention problem = ATTENTION_FROM_PARAMETERS; */
#define ATTENTION_PARAMETERS                                                                       \
    const global element *restrict q, long q_offset, const global element *restrict k,             \
        long k_offset, const global element *restrict v, long v_offset,                            \
        global element *restrict y, long y_offset, const global mask_element *restrict mask,       \
        long mask_offset, const global int *restrict blocks, long blocks_offset,                   \
        const global int *restrict sizes, long sizes_offset, hn_attention_shape shape
#define ATTENTION_FROM_PARAMETERS                                                                  \
    {                                                                                              \
        q + q_offset, k + k_offset, v + v_offset, y + y_offset, mask + mask_offset,                \
            blocks + blocks_offset, sizes ? sizes + sizes_offset : sizes, shape                    \
    }

INLINE long row_offset(hn_attention_strides strides, int batch, int head, int row)
{
    return batch * strides.batch + head * strides.head + row * strides.row;
}

/* `head` is always a query's head. */
INLINE const global element *query_row(const attention *p, int batch, int head, int row)
{
    return p->q + row_offset(p->shape.q, batch, head, row);
}

INLINE const global element *keys_of(const attention *p, int batch, int head)
{
    return p->k + row_offset(p->shape.k, batch, head / p->shape.group, 0);
}

INLINE const global element *values_of(const attention *p, int batch, int head)
{
    return p->v + row_offset(p->shape.v, batch, head / p->shape.group, 0);
}

INLINE global element *output_row(const attention *p, int batch, int head, int row)
{
    return p->y + row_offset(p->shape.y, batch, head, row);
}

INLINE const global mask_element *mask_row(const attention *p, int batch, int head, int row)
{
    return p->mask + row_offset(p->shape.mask, batch, head, row);
}

INLINE float read_mask(const global mask_element *row, long offset)
{
    return load_as(MASK_TYPE, 1, row + offset);
}

/* A mask of -infinity hides its key, even if the score is NaN or infinite. */
INLINE float masked(float score, const global mask_element *row, long offset)
{
    float bias = read_mask(row, offset);
    return bias == -INFINITY ? bias : score + bias;
}

/* What to multiply a row's weighted sum by. A row that saw no key gives zeros. */
INLINE float normaliser(float total_weight)
{
    return total_weight == 0 ? 0 : 1 / total_weight;
}

/* ---- The list of key tiles ---- */

/* The keys from `first` on. Those beyond `count` may be NaN or outside the tensor: give them no
 * weight, and do not multiply their values by it either. */
typedef struct {
    int first;
    int count;
} key_tile;

typedef struct {
    int next, end; /* what is left of the current run of keys */
    int block;     /* the one that holds this run */
    int entries_left;
    const global int *entry;
} key_walk;

/* The keys that some query up to `last_query` sees. With SPARSE, they are those of its block. */
INLINE key_walk walk_keys(const attention *p, int batch, int head, int last_query)
{
    key_walk walk = {0, 0, 0, 0, 0};
    int query = min(last_query, p->shape.queries - 1);
#if SPARSE
    walk.entry = p->blocks + row_offset(p->shape.blocks, batch, head, query / p->shape.block);
    walk.entries_left = p->shape.topk;
#else
    walk.end = clamp(query + p->shape.diagonal + 1, 0, p->shape.keys);
#endif
    return walk;
}

/* Keeps one of `parts` even shares of a new dense walk, in whole tiles. */
INLINE void keep_share(key_walk *walk, int part, int parts, int width)
{
    int share = (walk->end + parts * width - 1) / (parts * width) * width;
    walk->next = min(part * share, walk->end);
    walk->end = min(walk->next + share, walk->end);
}

INLINE void enter_next_block(const attention *p, key_walk *walk)
{
    int block = *walk->entry;
    walk->entry += p->shape.blocks.column;
    walk->entries_left--;
    if (block < 0 || (long)block * p->shape.block >= p->shape.keys)
        return;

    int size = p->sizes ? p->sizes[block * p->shape.sizes_stride] : p->shape.block;
    walk->block = block;
    walk->next = block * p->shape.block;
    walk->end = walk->next + clamp(size, 0, p->shape.block);
}

/* Up to `width` keys of one block. The count is 0 only when the walk is over, and stays so. */
INLINE key_tile next_key_tile(const attention *p, key_walk *walk, int width)
{
#if SPARSE
    while (walk->next == walk->end && walk->entries_left > 0)
        enter_next_block(p, walk);
#endif
    key_tile tile = {walk->next, min(width, walk->end - walk->next)};
    walk->next += tile.count;
    return tile;
}

/* How many of a tile's keys, from its first on, a query sees. It may be negative. */
INLINE int visible_keys(const attention *p, key_tile tile, int query)
{
    return SPARSE ? tile.count : min(tile.count, query + p->shape.diagonal + 1 - tile.first);
}
