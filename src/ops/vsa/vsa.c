/* video_sparse_attention: its checks and typed call. */
#include "vsa.h"
#include "../common/sizes.h"
#include "../common/views.h"
#include "problem/builtin.h"

#include <hone/ops.h>
#include <inttypes.h>
#include <math.h>

#define OPTIONAL_INPUT (HONE_OPERAND_IN | HONE_OPERAND_OPTIONAL)

static const hone_operand_def operands[] = {
    HONE_INPUT("q", HONE_FLOAT_TYPES),
    HONE_INPUT("k", HONE_FLOAT_TYPES),
    HN_FINITE_VALUES("v", 0, HONE_FLOAT_TYPES),
    HONE_OPERAND("gate", OPTIONAL_INPUT, HONE_FLOAT_TYPES),
    HONE_OPERAND("q_sizes", OPTIONAL_INPUT, HONE_TYPE(HONE_I32)),
    HONE_OPERAND("kv_sizes", OPTIONAL_INPUT, HONE_TYPE(HONE_I32)),
    HONE_OUTPUT("y", HONE_FLOAT_TYPES),
    HONE_END,
};

static const hone_attr_def attrs[] = {
    HONE_ATTR("block", HONE_ATTR_INT, HONE_ATTR_REQUIRED, 0),
    HONE_ATTR("topk", HONE_ATTR_INT, HONE_ATTR_REQUIRED | HONE_ATTR_KEY_ROUNDED, 0),
    HONE_END,
};

static hone_status check_blocks(const hone_problem *problem)
{
    int64_t block = hone_attr_int(problem, HN_VSA_BLOCK);
    int64_t topk = hone_attr_int(problem, HN_VSA_TOPK);
    int64_t queries = hone_operand(problem, HN_ATTENTION_Q)->shape[HN_AXIS_ROW];
    int64_t keys = hone_operand(problem, HN_ATTENTION_K)->shape[HN_AXIS_ROW];
    if (block != 64 && block != 128 && block != 256)
        return hone_reject(problem, "block is %" PRId64 "; it must be 64, 128 or 256", block);
    if (queries % block != 0 || keys % block != 0)
        return hone_reject(problem,
                           "q has %" PRId64 " rows and k has %" PRId64
                           "; both must be multiples of block, %" PRId64,
                           queries, keys, block);
    if (topk < 1)
        return hone_reject(problem, "topk is %" PRId64 "; it must be positive", topk);
    return HONE_OK;
}

static hone_status check(void *user, hone_problem *problem)
{
    hone_status status = hn_attention_check_tensors(problem, HN_VSA_Y);
    if (status == HONE_OK)
        status = check_blocks(problem);
    if (status != HONE_OK)
        return status;

    hn_vsa vsa = hn_vsa_of(problem);
    status = hn_check_sizes(problem, "q_sizes", vsa.q_sizes, vsa.query_blocks);
    if (status == HONE_OK)
        status = hn_check_sizes(problem, "kv_sizes", vsa.kv_sizes, vsa.key_blocks);
    return status == HONE_OK ? hn_require_like(problem, "gate", vsa.gate, "y", vsa.y) : status;
}

/* Each stage has a key of its own, which holds the layouts. */
static void bucket(void *user, const hone_problem *problem, hone_bucket *bucket)
{
    hn_vsa vsa = hn_vsa_of(problem);
    const int64_t *y = vsa.y->shape;
    hone_bucket_word(bucket, "dtype", hone_dtype_name(vsa.y->dtype));
    hone_bucket_extent(bucket, "heads", hone_round_extent(y[0] * y[1], 1));
    hone_bucket_extent(bucket, "queries", hone_round_extent(y[HN_AXIS_ROW], 1));
    hone_bucket_extent(bucket, "keys", hone_round_extent(vsa.k->shape[HN_AXIS_ROW], 1));
    hone_bucket_extent(bucket, "dv", hone_round_extent(y[HN_AXIS_COLUMN], 1));
    hone_bucket_int(bucket, "gate", vsa.gate != NULL);
    hone_bucket_int(bucket, "q_sizes", vsa.q_sizes != NULL);
    hone_bucket_int(bucket, "kv_sizes", vsa.kv_sizes != NULL);
}

/* The sparse stage's products. */
static void work(void *user, const hone_problem *problem, hone_work *work)
{
    hn_vsa vsa = hn_vsa_of(problem);
    double elements = (double)hone_element_count(vsa.q) + (double)hone_element_count(vsa.y);
    work->operations = 2 * elements * (double)(vsa.topk * vsa.block);
}

static const hone_variant *const variants[] = {&hn_vsa_stages, NULL};

const hone_operator hn_op_video_sparse_attention = {
    .size = sizeof(hone_operator),
    .name = "video_sparse_attention",
    .operands = operands,
    .attrs = attrs,
    .variants = variants,
    .check = check,
    .reference = hn_vsa_reference,
    .bucket = bucket,
    .work = work,
    .generate = hn_vsa_generate,
    .example = hn_vsa_example,
};

hone_status hone_video_sparse_attention(hone_runtime *runtime, const hone_tensor *q,
                                        const hone_tensor *k, const hone_tensor *v,
                                        const hone_video_sparse_options *options,
                                        const hone_tensor *y, cl_command_queue queue,
                                        cl_uint wait_count, const cl_event *wait_list,
                                        cl_event *event)
{
    hone_video_sparse_options given;
    const hone_status copied = hone_copy_sized(
        &given, sizeof given, options, HONE_SIZE_THROUGH(hone_video_sparse_options, kv_sizes),
        "hone_video_sparse_options");
    if (copied != HONE_OK)
        return copied;

    const hone_tensor *tensors[] = {q, k, v, given.gate, given.q_sizes, given.kv_sizes, y};
    const hone_attr values[] = {hone_int("block", given.block), hone_int("topk", given.topk)};
    hone_call call = hone_make_call("video_sparse_attention", tensors, 7, values, 2);
    return hone_run(runtime, &call, queue, wait_count, wait_list, event);
}
