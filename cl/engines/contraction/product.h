/* What the portable and CPU kernels are told of a product. For the host and for kernels. */
#ifndef HN_CONTRACTION_PRODUCT_H
#define HN_CONTRACTION_PRODUCT_H

#define PRODUCT_BATCH_AXES 6

/* In elements. The stride of an extent of 1 is 0, or 1 where the layout says so. */
typedef struct hn_matrix_strides {
    int64_t row;
    int64_t column;
    int64_t batch[PRODUCT_BATCH_AXES]; /* 0 past the batch rank */
} hn_matrix_strides;

typedef struct hn_kernel_product {
    int64_t m, n, k;
    int64_t batches;
    int64_t parts;
    int64_t part_depth;
    float alpha, beta;
    int64_t batch_rank;
    int64_t batch_shape[PRODUCT_BATCH_AXES]; /* innermost first */
    hn_matrix_strides a, b, y, c, d, e, experts;
    int64_t expert_count;
    int64_t expert_stride; /* in b */
#ifdef WINDOWED
    hn_windows windows;
#endif
} hn_kernel_product;

/* One of several products that share a. Its columns count from `start` among those of all. */
typedef struct hn_kernel_member {
    int64_t start, n;
    int64_t b_row, b_column, y_row, y_column, d_row, d_column;
} hn_kernel_member;

/* Of a's rows, before such products. They have at most NORM_ROWS. */
#define NORM_NONE 0
#define NORM_RMS 1
#define NORM_LAYER 2
#define NORM_ROWS 4

typedef struct hn_kernel_norm {
    int64_t weight_stride, bias_stride;
    float eps, unused;
} hn_kernel_norm;

/* Of the launch that adds up the parts of a split k. */
#define FINISH_GROUP 128
#define FINISH_PARTS_AT_ONCE 4

#endif
