/* What the host and the attention kernels share. The structs are passed by value. */
#ifndef HN_ATTENTION_SHAPE_H
#define HN_ATTENTION_SHAPE_H

enum {
    HN_ATTENTION_MAX_DEPTH = 576,
    HN_ATTENTION_MAX_VALUE_DEPTH = 512,
    HN_SHARE_HEADER = 4 /* floats before the sums in a share: see merge.cl */
};

typedef struct hn_attention_strides {
    int64_t batch, head, row, column; /* 0 where the extent is 1 */
} hn_attention_strides;

typedef struct hn_attention_shape {
    hn_attention_strides q, k, v, y, mask, sinks;
    hn_attention_strides blocks; /* or those of the mask's summary */
    int64_t sizes_stride;        /* of kv_sizes, or of kv_lengths */
    int32_t batches;
    int32_t heads;
    int32_t group; /* query heads for each key head */
    int32_t queries;
    int32_t keys;
    int32_t depth;
    int32_t value_depth;
    int32_t diagonal; /* query i sees keys up to i + diagonal; `keys` if it sees all */
    int32_t block;    /* 0 if dense */
    int32_t topk;
    float scale;
    int32_t causal;     /* a hone_causal */
    int32_t window;     /* 0 if there is none */
    int32_t query_step; /* positions from one row to the next: 0 if the rows are really heads */
    float softcap;      /* 0 if there is none */
    int32_t unused;
} hn_attention_shape;

/* See order.cl. */
typedef struct hn_attention_order {
    int32_t tiles;   /* in a pack */
    int32_t packs;   /* in all batches */
    int32_t section; /* packs in a section */
    int32_t units;   /* tiles in all */
} hn_attention_order;

/* How a tensor can be moved 16 bytes at a time. The bucket holds this for q, k, v and y. */
typedef enum hn_attention_layout {
    HN_LAYOUT_SCATTERED,
    HN_LAYOUT_ROWS,      /* each row is contiguous, and a whole number of aligned 16-byte pieces */
    HN_LAYOUT_TRANSPOSED /* each column is contiguous and starts aligned; it may end anywhere */
} hn_attention_layout;

#endif
