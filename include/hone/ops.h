/* Typed calls of the built-in operators: thin wrappers over hone_run, which explains the last four
 * arguments. docs/operators.md defines each, with its operands and attributes by name.
 *
 * All take f32, f16 and bf16 with any strides and offsets, and accumulate in f32. An options
 * pointer may be NULL for the defaults.
 */
#ifndef HONE_OPS_H
#define HONE_OPS_H

#include "hone.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Reductions ---- */

/* A set of axes: HONE_AXIS(0) | HONE_AXIS(-1). An axis beyond any rank is rejected by the call. */
typedef uint32_t hone_axes;
#define HONE_AXIS(axis)                                                                            \
    ((hone_axes)1 << ((axis) >= -HONE_MAX_RANK && (axis) < HONE_MAX_RANK ? (axis) + HONE_MAX_RANK  \
                                                                         : 2 * HONE_MAX_RANK))
#define HONE_ALL_AXES ((hone_axes)0)

/* Reduced axes keep extent 1 in y. Sum, max and min also take i32, whose sum is i64. */
HONE_API hone_status hone_sum(hone_runtime *runtime, const hone_tensor *x, hone_axes axes,
                              const hone_tensor *y, cl_command_queue queue, cl_uint wait_count,
                              const cl_event *wait_list, cl_event *event);
HONE_API hone_status hone_mean(hone_runtime *runtime, const hone_tensor *x, hone_axes axes,
                               const hone_tensor *y, cl_command_queue queue, cl_uint wait_count,
                               const cl_event *wait_list, cl_event *event);
HONE_API hone_status hone_max(hone_runtime *runtime, const hone_tensor *x, hone_axes axes,
                              const hone_tensor *y, cl_command_queue queue, cl_uint wait_count,
                              const cl_event *wait_list, cl_event *event);
HONE_API hone_status hone_min(hone_runtime *runtime, const hone_tensor *x, hone_axes axes,
                              const hone_tensor *y, cl_command_queue queue, cl_uint wait_count,
                              const cl_event *wait_list, cl_event *event);

/* One axis, or HONE_ALL_AXES for the flat index. y is i64. NaN wins, and then the lowest index. */
HONE_API hone_status hone_argmax(hone_runtime *runtime, const hone_tensor *x, hone_axes axis,
                                 const hone_tensor *y, cl_command_queue queue, cl_uint wait_count,
                                 const cl_event *wait_list, cl_event *event);
HONE_API hone_status hone_argmin(hone_runtime *runtime, const hone_tensor *x, hone_axes axis,
                                 const hone_tensor *y, cl_command_queue queue, cl_uint wait_count,
                                 const cl_event *wait_list, cl_event *event);

/* ---- Memory-bound operators ---- */

/* Over exactly one axis, as HONE_AXIS(-1). y may be x. */
HONE_API hone_status hone_softmax(hone_runtime *runtime, const hone_tensor *x, hone_axes axis,
                                  const hone_tensor *y, cl_command_queue queue, cl_uint wait_count,
                                  const cl_event *wait_list, cl_event *event);
HONE_API hone_status hone_log_softmax(hone_runtime *runtime, const hone_tensor *x, hone_axes axis,
                                      const hone_tensor *y, cl_command_queue queue,
                                      cl_uint wait_count, const cl_event *wait_list,
                                      cl_event *event);

/* a and b broadcast. y may be either. */
HONE_API hone_status hone_add(hone_runtime *runtime, const hone_tensor *a, const hone_tensor *b,
                              const hone_tensor *y, cl_command_queue queue, cl_uint wait_count,
                              const cl_event *wait_list, cl_event *event);

/* The values of an expression's names s, t and u. Changing them costs no build and no tuning. */
typedef struct hone_map_options {
    size_t size;
    double s;
    double t;
    double u;
} hone_map_options;
#define HONE_MAP_OPTIONS_INIT HONE_SIZED_(hone_map_options)

/* y = an expression such as "silu(a) * b", where a to f are the inputs, in order. They broadcast,
 * and may have any types, integers too. y may be one of them. */
HONE_API hone_status hone_map(hone_runtime *runtime, const char *expression,
                              const hone_tensor *const *inputs, size_t input_count,
                              const hone_map_options *options, const hone_tensor *y,
                              cl_command_queue queue, cl_uint wait_count, const cl_event *wait_list,
                              cl_event *event);

/* The lists have an entry for each spatial axis of x, outermost first. */
typedef struct hone_pool_options {
    size_t size;
    int64_t kernel[3];
    int64_t stride[3]; /* 0: the kernel's */
    int64_t padding[3];
    int64_t divisor; /* of an average; 0: the window's size */
    int32_t ceil_mode;
    int32_t exclude_padding;    /* from the window's size: count_include_pad is false */
    int64_t dilation[3];        /* 0: 1 */
    const int64_t *padding_end; /* NULL: as `padding` */
} hone_pool_options;
#define HONE_POOL_OPTIONS_INIT HONE_SIZED_(hone_pool_options)

/* x is [N, C, 1 to 3 spatial axes]. The options are required. */
HONE_API hone_status hone_avg_pool(hone_runtime *runtime, const hone_tensor *x,
                                   const hone_pool_options *options, const hone_tensor *y,
                                   cl_command_queue queue, cl_uint wait_count,
                                   const cl_event *wait_list, cl_event *event);
/* NaN wins, and padding never does. */
HONE_API hone_status hone_max_pool(hone_runtime *runtime, const hone_tensor *x,
                                   const hone_pool_options *options, const hone_tensor *y,
                                   cl_command_queue queue, cl_uint wait_count,
                                   const cl_event *wait_list, cl_event *event);

/* y[s] = sparse[s] + gate[s] * coarse[s / block], on [B, H, S, D]. gate may be NULL, and y may be
 * sparse. */
HONE_API hone_status hone_vsa_combine(hone_runtime *runtime, const hone_tensor *coarse,
                                      const hone_tensor *sparse, const hone_tensor *gate,
                                      int64_t block, const hone_tensor *y, cl_command_queue queue,
                                      cl_uint wait_count, const cl_event *wait_list,
                                      cl_event *event);

/* ---- Norms ---- */

/* weight and bias may be NULL, and eps is usually 1e-5. Operands may differ in type. */

/* Over the last axis. y may be x. */
HONE_API hone_status hone_rms_norm(hone_runtime *runtime, const hone_tensor *x,
                                   const hone_tensor *weight, const hone_tensor *bias, double eps,
                                   const hone_tensor *y, cl_command_queue queue, cl_uint wait_count,
                                   const cl_event *wait_list, cl_event *event);
HONE_API hone_status hone_layer_norm(hone_runtime *runtime, const hone_tensor *x,
                                     const hone_tensor *weight, const hone_tensor *bias, double eps,
                                     const hone_tensor *y, cl_command_queue queue,
                                     cl_uint wait_count, const cl_event *wait_list,
                                     cl_event *event);
/* x is [N, C, ...], and weight and bias are [C]. */
HONE_API hone_status hone_group_norm(hone_runtime *runtime, const hone_tensor *x, int64_t groups,
                                     const hone_tensor *weight, const hone_tensor *bias, double eps,
                                     const hone_tensor *y, cl_command_queue queue,
                                     cl_uint wait_count, const cl_event *wait_list,
                                     cl_event *event);

/* ---- Positions and indices ---- */

typedef enum hone_rope_style {
    HONE_ROPE_HALVES = 0, /* column i is paired with i + dims / 2 */
    HONE_ROPE_PAIRS = 1   /* column 2 i with 2 i + 1 */
} hone_rope_style;

typedef struct hone_rope_options {
    size_t size;
    const hone_tensor *frequencies; /* f32 [dims / 2]; by default, base^(-2 i / dims) */
    int64_t dims;                   /* the columns to turn; 0: all */
    double base;                    /* 0: 10000 */
    double scale;                   /* 0: 1 */
    hone_rope_style style;
    uint32_t reserved;
} hone_rope_options;
#define HONE_ROPE_OPTIONS_INIT HONE_SIZED_(hone_rope_options)

/* Rotary position embedding of x [B, H, S, D]. positions is i32, and broadcasts to [B, S]. y may be
 * x. */
HONE_API hone_status hone_rope(hone_runtime *runtime, const hone_tensor *x,
                               const hone_tensor *positions, const hone_rope_options *options,
                               const hone_tensor *y, cl_command_queue queue, cl_uint wait_count,
                               const cl_event *wait_list, cl_event *event);

/* y[..., n, :] = x[..., rows[..., n], :], or zeros for a row out of range. rows is i32 or i64. */
HONE_API hone_status hone_gather(hone_runtime *runtime, const hone_tensor *x,
                                 const hone_tensor *rows, const hone_tensor *y,
                                 cl_command_queue queue, cl_uint wait_count,
                                 const cl_event *wait_list, cl_event *event);
/* ggml's block layouts, byte for byte. A quantised tensor is u8, and each row is whole blocks. */
typedef enum hone_format {
    HONE_FORMAT_NONE = 0, /* not quantised */
    HONE_FORMAT_Q4_0 = 1,
    HONE_FORMAT_Q4_1 = 2,
    HONE_FORMAT_Q5_0 = 3,
    HONE_FORMAT_Q5_1 = 4,
    HONE_FORMAT_Q8_0 = 5,
    HONE_FORMAT_Q2_K = 6,
    HONE_FORMAT_Q3_K = 7,
    HONE_FORMAT_Q4_K = 8,
    HONE_FORMAT_Q5_K = 9,
    HONE_FORMAT_Q6_K = 10,
    HONE_FORMAT_IQ4_NL = 11,
    HONE_FORMAT_MXFP4 = 12
} hone_format;

/* hone_gather from quantised rows, which it decodes. */
HONE_API hone_status hone_quantized_gather(hone_runtime *runtime, const hone_tensor *x,
                                           hone_format format, const hone_tensor *rows,
                                           const hone_tensor *y, cl_command_queue queue,
                                           cl_uint wait_count, const cl_event *wait_list,
                                           cl_event *event);

/* y[..., rows[..., n], :] = x[..., n, :]. A row out of range is skipped, and the rest of y is kept.
 */
HONE_API hone_status hone_scatter(hone_runtime *runtime, const hone_tensor *x,
                                  const hone_tensor *rows, const hone_tensor *y,
                                  cl_command_queue queue, cl_uint wait_count,
                                  const cl_event *wait_list, cl_event *event);

/* y is i32: the indices of the k highest values along the last axis, highest first. */
HONE_API hone_status hone_top_k(hone_runtime *runtime, const hone_tensor *x, int64_t k,
                                const hone_tensor *y, cl_command_queue queue, cl_uint wait_count,
                                const cl_event *wait_list, cl_event *event);

/* ---- Matrix products ---- */

/* y = a b, for a [..., M, K] and b [..., K, N]. Batch axes broadcast. */
HONE_API hone_status hone_matmul(hone_runtime *runtime, const hone_tensor *a, const hone_tensor *b,
                                 const hone_tensor *y, cl_command_queue queue, cl_uint wait_count,
                                 const cl_event *wait_list, cl_event *event);
/* y = alpha a b + beta c. c broadcasts, may be NULL or y, and is not read if beta is 0. */
HONE_API hone_status hone_addmm(hone_runtime *runtime, double alpha, const hone_tensor *a,
                                const hone_tensor *b, double beta, const hone_tensor *c,
                                const hone_tensor *y, cl_command_queue queue, cl_uint wait_count,
                                const cl_event *wait_list, cl_event *event);

/* How far a product may narrow its operands, to use faster hardware. */
typedef enum hone_precision {
    HONE_PRECISION_EXACT = 0,
    HONE_PRECISION_HALF = 1, /* an f32 operand may be rounded to 16 bits */
    HONE_PRECISION_INT8 = 2  /* that, or a may be quantised in blocks */
} hone_precision;

typedef struct hone_matmul_options {
    size_t size;
    const char *epilogue; /* an expression of x, the result so far, and of d and e */
    const hone_tensor *c; /* c, d and e broadcast to y */
    const hone_tensor *d;
    const hone_tensor *e;
    double alpha; /* 0: 1 */
    double beta;  /* 0: 1 */
    hone_precision precision;
    uint32_t reserved;
} hone_matmul_options;
#define HONE_MATMUL_OPTIONS_INIT HONE_SIZED_(hone_matmul_options)

/* y = epilogue(alpha a b + beta c), such as "gelu(x + d)", without storing what lies between. */
HONE_API hone_status hone_fused_matmul(hone_runtime *runtime, const hone_tensor *a,
                                       const hone_tensor *b, const hone_matmul_options *options,
                                       const hone_tensor *y, cl_command_queue queue,
                                       cl_uint wait_count, const cl_event *wait_list,
                                       cl_event *event);

typedef struct hone_weights_options {
    size_t size;
    const char *epilogue; /* these three are as in hone_matmul_options */
    const hone_tensor *d;
    const hone_tensor *e;
    hone_precision precision; /* quantised weights are fastest with HONE_PRECISION_INT8 */
    uint32_t reserved;
} hone_weights_options;
#define HONE_WEIGHTS_OPTIONS_INIT HONE_SIZED_(hone_weights_options)

/* y = a times the transpose of w, for a [..., M, K] and u8 w [..., N, the bytes of K weights]. */
HONE_API hone_status hone_quantized_matmul(hone_runtime *runtime, const hone_tensor *a,
                                           const hone_tensor *w, hone_format format,
                                           const hone_weights_options *options,
                                           const hone_tensor *y, cl_command_queue queue,
                                           cl_uint wait_count, const cl_event *wait_list,
                                           cl_event *event);

/* For a mixture of experts: y[t, u] = a[t, u] times the transpose of w[experts[t, u]]. a is
 * [T, U or 1, K], w is [E, N, K or its bytes] and experts is i32 [T, U]. An index out of range
 * gives zeros. */
HONE_API hone_status hone_indexed_matmul(hone_runtime *runtime, const hone_tensor *a,
                                         const hone_tensor *w, hone_format format,
                                         const hone_tensor *experts,
                                         const hone_weights_options *options, const hone_tensor *y,
                                         cl_command_queue queue, cl_uint wait_count,
                                         const cl_event *wait_list, cl_event *event);

/* ---- Convolution ---- */

/* The lists have an entry for each spatial axis of x, outermost first. */
typedef struct hone_conv_options {
    size_t size;
    int64_t stride[3];   /* 0: 1 */
    int64_t dilation[3]; /* 0: 1 */
    int64_t padding[3];
    const int64_t *padding_end; /* NULL: as `padding` */
    int64_t groups;             /* 0: 1 */
    const char *epilogue;       /* these three are as in hone_matmul_options */
    const hone_tensor *d;
    const hone_tensor *e;
} hone_conv_options;
#define HONE_CONV_OPTIONS_INIT HONE_SIZED_(hone_conv_options)

/* x is [N, C, 1 to 3 spatial axes], w is [K, C / groups, the window] and bias is [K], or NULL. */
HONE_API hone_status hone_conv(hone_runtime *runtime, const hone_tensor *x, const hone_tensor *w,
                               const hone_tensor *bias, const hone_conv_options *options,
                               const hone_tensor *y, cl_command_queue queue, cl_uint wait_count,
                               const cl_event *wait_list, cl_event *event);

/* ---- Attention ---- */

typedef enum hone_causal {
    HONE_CAUSAL_NONE = 0,
    HONE_CAUSAL_TOP_LEFT = 1,    /* query i sees keys 0 to i */
    HONE_CAUSAL_BOTTOM_RIGHT = 2 /* the last query sees every key, as when decoding */
} hone_causal;

typedef struct hone_attention_options {
    size_t size;
    const hone_tensor *mask; /* broadcasts to [B, H, Sq, Sk]; added, or u8, where 0 hides */
    double scale;            /* 0: 1 / sqrt(D) */
    hone_causal causal;
    uint32_t reserved;
    const hone_tensor
        *kv_lengths;          /* i32 [B]: only so many keys exist; the rest may hold anything */
    const hone_tensor *sinks; /* f32 [H]: one more score for each row, whose value is zero */
    int64_t window;           /* with causal, a query sees only its last so many keys; 0: all */
    double softcap;           /* a scaled score s becomes softcap tanh(s / softcap); 0: it stays */
    hone_precision precision; /* whether an f32 q may be rounded to the type of k */
    uint32_t reserved_too;
} hone_attention_options;
#define HONE_ATTENTION_OPTIONS_INIT HONE_SIZED_(hone_attention_options)

/* q is [B, H, Sq, D], k [B, Hk, Sk, D], v [B, Hk, Sk, Dv] and y [B, H, Sq, Dv]. */
HONE_API hone_status hone_attention(hone_runtime *runtime, const hone_tensor *q,
                                    const hone_tensor *k, const hone_tensor *v,
                                    const hone_attention_options *options, const hone_tensor *y,
                                    cl_command_queue queue, cl_uint wait_count,
                                    const cl_event *wait_list, cl_event *event);

typedef struct hone_block_sparse_options {
    size_t size;
    int64_t block;               /* tokens in a block; required */
    const hone_tensor *kv_sizes; /* i32 [Sk / block]: real rows in each block; by default, all */
    double scale;                /* 0: 1 / sqrt(D) */
} hone_block_sparse_options;
#define HONE_BLOCK_SPARSE_OPTIONS_INIT HONE_SIZED_(hone_block_sparse_options)

/* Each block of queries attends to the key blocks listed in i32 [B, H, Sq / block, topk]. */
HONE_API hone_status hone_block_sparse_attention(
    hone_runtime *runtime, const hone_tensor *q, const hone_tensor *k, const hone_tensor *v,
    const hone_tensor *blocks, const hone_block_sparse_options *options, const hone_tensor *y,
    cl_command_queue queue, cl_uint wait_count, const cl_event *wait_list, cl_event *event);

typedef struct hone_video_sparse_options {
    size_t size;
    int64_t block;               /* 64, 128 or 256; required */
    int64_t topk;                /* key blocks for each query block; required */
    const hone_tensor *gate;     /* like y; by default, 1 */
    const hone_tensor *q_sizes;  /* i32 [Sq / block]: real rows in each block; by default, all */
    const hone_tensor *kv_sizes; /* i32 [Sk / block] */
} hone_video_sparse_options;
#define HONE_VIDEO_SPARSE_OPTIONS_INIT HONE_SIZED_(hone_video_sparse_options)

HONE_API hone_status hone_video_sparse_attention(hone_runtime *runtime, const hone_tensor *q,
                                                 const hone_tensor *k, const hone_tensor *v,
                                                 const hone_video_sparse_options *options,
                                                 const hone_tensor *y, cl_command_queue queue,
                                                 cl_uint wait_count, const cl_event *wait_list,
                                                 cl_event *event);

#ifdef __cplusplus
}
#endif

#endif
