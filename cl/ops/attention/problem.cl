/* What every attention kernel starts from: the operands, and each query's list of key tiles.
 *
 *   y[i] = sum over visible keys j of softmax(cap(scale q[i].k[j]) + mask[i, j]) v[j], or 0 if none
 *
 * A dense query sees the keys up to i + diagonal. With SPARSE it sees the real keys of its block's
 * listed blocks. Either way a kernel calls enter_batch, and next_key_tile until the tile is empty.
 *
 * The host defines DTYPE, of k and v; Q_TYPE and Y_TYPE; MASK_DTYPE, which is 0 without a mask;
 * MASK_WIDTH, the keys that one aligned load of it may take; and as 0 or 1, SPARSE, LENGTHS,
 * WINDOWED, CAPPED, SINKS and SUMMARISED. */
#include "lib/decay.cl"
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
typedef element_of(Q_TYPE) q_element;
typedef element_of(Y_TYPE) y_element;

typedef struct {
    hn_attention_shape shape;
    int keys; /* that exist in this batch */
    const global q_element *q;
    const global element *k, *v;
    global y_element *y;
    const global mask_element *mask;
    const global int *blocks, *sizes, *lengths;
    const global uchar *summary;
    const global float *sinks;
} attention;

/* An operand that is absent takes no arguments. */
#define OPERAND_IF(flag, type, name) PASTE(OPERAND_, flag)(type, name)
#define OPERAND_0(type, name)
#define OPERAND_1(type, name) global type *restrict name, long name##_offset,
#define POINTER_IF(flag, name) PASTE(POINTER_, flag)(name)
#define POINTER_0(name) 0
#define POINTER_1(name) name + name##_offset /* which is 0 if the pointer is */

/* kernel void name(ATTENTION_PARAMETERS) { attention problem = ATTENTION_FROM_PARAMETERS; */
// clang-format off
#define ATTENTION_PARAMETERS \
    OPERAND_1(const q_element, q) OPERAND_1(const element, k) OPERAND_1(const element, v) \
    OPERAND_1(y_element, y) OPERAND_1(const mask_element, mask) \
    OPERAND_IF(SPARSE, const int, blocks) OPERAND_IF(SPARSE, const int, sizes) \
    OPERAND_IF(LENGTHS, const int, lengths) OPERAND_IF(SUMMARISED, uchar, summary) \
    OPERAND_IF(SINKS, const float, sinks) hn_attention_shape shape
#define ATTENTION_FROM_PARAMETERS \
    {shape, shape.keys, POINTER_1(q), POINTER_1(k), POINTER_1(v), POINTER_1(y), POINTER_1(mask), \
     POINTER_IF(SPARSE, blocks), POINTER_IF(SPARSE, sizes), POINTER_IF(LENGTHS, lengths), \
     POINTER_IF(SUMMARISED, summary), POINTER_IF(SINKS, sinks)}
// clang-format on

/* With LENGTHS, a work-item keeps to one batch. */
INLINE void enter_batch(attention *p, int batch)
{
#if LENGTHS
    const int bottom_right = 2;
    p->keys = clamp(p->lengths[batch * p->shape.sizes_stride], 0, p->shape.keys);
    p->shape.diagonal -= p->shape.causal == bottom_right ? p->shape.keys - p->keys : 0;
#endif
}

INLINE long row_offset(hn_attention_strides strides, int batch, int head, int row)
{
    return batch * strides.batch + head * strides.head + row * strides.row;
}

/* `head` is always a query's head. */
INLINE const global q_element *query_row(const attention *p, int batch, int head, int row)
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

INLINE global y_element *output_row(const attention *p, int batch, int head, int row)
{
    return p->y + row_offset(p->shape.y, batch, head, row);
}

INLINE const global mask_element *mask_row(const attention *p, int batch, int head, int row)
{
    return p->mask + row_offset(p->shape.mask, batch, head, row);
}

/* Four columns of a query, as floats. Zeros stand in for those from `depth` on. */
INLINE float4 read_query_quad(const attention *p, const global q_element *row, int column,
                              int depth, bool aligned)
{
    if (aligned)
        return column < depth ? load_as(Q_TYPE, 4, row + column) : 0;
    LANES_OF(float, 4) quad;
#pragma unroll
    for (int i = 0; i < 4; i++)
        quad.of[i] =
            column + i < depth ? load_as(Q_TYPE, 1, row + (column + i) * p->shape.q.column) : 0;
    return quad.all;
}

#if HAS_PTX
/* The library's has a branch, and the hardware's is too coarse. */
INLINE float quick_tanh(float x)
{
    float square = x * x;
    float series = ((62.0f / 2835 * square - 17.0f / 315) * square + 2.0f / 15) * square - 1.0f / 3;
    return square < 0.0625f ? x + x * square * series : 1 - 2 * native_recip(decay(2 * x) + 1);
}
#else
#define quick_tanh tanh
#endif

/* From a product of q and k, or a vector of them. */
#if CAPPED
#define score_of(p, product)                                                                       \
    ((p)->shape.softcap * quick_tanh((product) * ((p)->shape.scale / (p)->shape.softcap)))
#else
#define score_of(p, product) ((product) * (p)->shape.scale)
#endif

/* What N aligned elements of the mask add to their scores. */
#if MASK_TYPE == U8
#define read_biases(N, from)                                                                       \
    (load_as(U8, N, from) == 0 ? (floats_of(N))(-INFINITY) : (floats_of(N))0)
#else
#define read_biases(N, from) load_as(MASK_TYPE, N, from)
#endif

INLINE float bias_of(mask_element entry)
{
    return MASK_TYPE == U8 ? (entry != 0 ? 0 : -INFINITY) : to_floats(MASK_TYPE, 1, entry);
}

INLINE float read_mask(const global mask_element *row, long offset)
{
    return read_biases(1, row + offset);
}

/* A mask of -infinity hides its key, even if the score is NaN or infinite. */
INLINE float masked(float score, const global mask_element *row, long offset)
{
    float bias = read_mask(row, offset);
    return bias == -INFINITY ? bias : score + bias;
}

/* What to multiply a row's weighted sum by, if its weights are exp(score - highest). A row that saw
 * no key gives zeros. The query may be beyond the last. */
INLINE float normaliser(const attention *p, int head, int query, float highest, float total)
{
    float sink = 0;
#if SINKS
    query = min(query, p->shape.queries - 1);
    sink = decay(fmin(p->sinks[row_offset(p->shape.sinks, 0, head, query)] - highest, 100));
#endif
#if HAS_PTX
    return total == 0 ? 0 : native_recip(total + sink);
#else
    return total == 0 ? 0 : 1 / (total + sink);
#endif
}

/* ---- The list of key tiles ---- */

/* The keys from `first` on. Those beyond `count` may be NaN or outside the tensor: give them no
 * weight, and do not multiply their values by it either. */
typedef struct {
    int first;
    int count;
    bool is_unmasked; /* the mask is known to add nothing to any of them */
} key_tile;

/* An entry of the mask's summary is a byte, with these bits. */
enum { SHOWS_SOME = 1, CHANGES_SOME = 2 };

typedef struct {
    int next, end; /* what is left of the current run of keys */
    int block;     /* the one that holds this run */
    int entries_left;
    const global int *entry;
    const global ulong *summary; /* the row of this tile of queries */
} key_walk;

/* The key after the last that a dense query sees, if there were enough. */
INLINE int end_of_keys(const attention *p, int query)
{
    return query * (WINDOWED ? p->shape.query_step : 1) + p->shape.diagonal + 1;
}

/* The keys that a tile's queries see, from a multiple of `width`. With SPARSE, they are those of
 * its block. `number` counts the tiles of queries. */
INLINE key_walk walk_keys(const attention *p, int batch, int head, int first_query, int last_query,
                          int number, int width)
{
    key_walk walk = {0, 0, 0, 0, 0, 0};
    int query = min(last_query, p->shape.queries - 1);
#if SPARSE
    walk.entry = p->blocks + row_offset(p->shape.blocks, batch, head, query / p->shape.block);
    walk.entries_left = p->shape.topk;
#else
    walk.end = clamp(end_of_keys(p, query), 0, p->keys);
    if (WINDOWED)
        walk.next =
            min(max(end_of_keys(p, first_query) - p->shape.window, 0) / width * width, walk.end);
    if (SUMMARISED)
        walk.summary =
            (const global ulong *)(p->summary + row_offset(p->shape.blocks, batch, 0, number));
#endif
    return walk;
}

/* Keeps one of `parts` even shares of a new dense walk, in whole tiles. */
INLINE void keep_share(key_walk *walk, int part, int parts, int width)
{
    int share = (walk->end - walk->next + parts * width - 1) / (parts * width) * width;
    walk->next = min(walk->next + part * share, walk->end);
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

/* Returns the entry of the tile where it stops. It reads eight at a time, since each read is waited
 * for. Those past the last tile hold anything. */
INLINE uint skip_hidden_tiles(key_walk *walk, int width)
{
    while (walk->next < walk->end) {
        uint number = (uint)walk->next / width;
        ulong entries = walk->summary[number / 8] >> number % 8 * 8;
        ulong shown = entries & SHOWS_SOME * 0x0101010101010101ul;
        uint hidden = shown ? (uint)popcount((shown - 1) & ~shown) / 8 : 8 - number % 8;
        walk->next = min(walk->next + (int)hidden * width, walk->end);
        if (shown && walk->next < walk->end)
            return (uint)(entries >> 8 * hidden);
    }
    return CHANGES_SOME;
}

/* Up to `width` keys of one block. The count is 0 only when the walk is over, and stays so. */
INLINE key_tile next_key_tile(const attention *p, key_walk *walk, int width)
{
#if SPARSE
    while (walk->next == walk->end && walk->entries_left > 0)
        enter_next_block(p, walk);
#endif
    bool is_unmasked = SUMMARISED && !(skip_hidden_tiles(walk, width) & CHANGES_SOME);
    key_tile tile = {walk->next, min(width, walk->end - walk->next), is_unmasked};
    walk->next += tile.count;
    return tile;
}

/* How many of a tile's keys, from its first on, a query sees. It may be negative. */
INLINE int visible_keys(const attention *p, key_tile tile, int query)
{
    return SPARSE ? tile.count : min(tile.count, end_of_keys(p, query) - tile.first);
}

/* How many of those lie before its window. */
INLINE int expired_keys(const attention *p, key_tile tile, int query)
{
    return WINDOWED ? max(end_of_keys(p, query) - p->shape.window, 0) - tile.first : 0;
}

INLINE bool sees_key(const attention *p, key_tile tile, int query, int place)
{
    return place < visible_keys(p, tile, query) &&
           (!WINDOWED || place >= expired_keys(p, tile, query));
}
