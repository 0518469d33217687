/* What rope's kernel is given. For the host and for kernels. */
#ifndef HN_ROPE_SHAPE_H
#define HN_ROPE_SHAPE_H

typedef struct hn_rope_shape {
    hn_divisor parts;  /* work-items in a row: those that turn, and then those that copy */
    hn_divisor tokens; /* S */
    hn_divisor blocks; /* of heads */
    int64_t items;
    int64_t heads;
    int64_t dims;
    int64_t x_strides[4];
    int64_t y_strides[4];
    int64_t position_strides[2];
    int64_t frequency_stride;
    float log_step[2]; /* log2 of the ratio of neighbouring frequencies, and its rounding error */
    float scale;
    int32_t block_heads;
} hn_rope_shape;

/* Of a member of fused_rope. */
typedef struct hn_rope_rows {
    int64_t count;      /* of y's rows; -1 if it does not scatter */
    int64_t strides[3]; /* of `rows`, as [B, H, S] */
} hn_rope_rows;

#endif
