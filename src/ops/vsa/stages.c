/* Video sparse attention as a chain of operators. Every temporary has one row for each block. */
#include "../common/index.h"
#include "../common/launch.h"
#include "../common/sizes.h"
#include "vsa.h"

extern const char hn_cl_ops_vsa_padding[];

enum { MOST_PASSES = 4, PADDING_GROUP = 256 };

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

static void step(hone_recipe *recipe, const char *op, const hone_tensor *const *tensors,
                 size_t tensor_count, const hone_attr *attrs, size_t attr_count)
{
    hone_call call = hone_make_call(op, tensors, tensor_count, attrs, attr_count);
    hone_step_operator(recipe, &call);
}

/* Dense [B, H, blocks, columns]. */
static hone_tensor block_scratch(hone_recipe *recipe, const hn_vsa *vsa, const hone_tensor *rows,
                                 hone_dtype dtype, int64_t columns)
{
    int64_t shape[] = {rows->shape[0], rows->shape[1], rows->shape[2] / vsa->block, columns};
    return hone_scratch(recipe, dtype, 4, shape);
}

/* Views such a temporary as a matrix for each key head, with that head's query heads stacked. */
static hone_tensor as_matrices(const hn_vsa *vsa, const hone_tensor *scratch)
{
    int64_t key_heads = vsa->k->shape[HN_AXIS_HEAD];
    int64_t shape[] = {scratch->shape[0] * key_heads,
                       scratch->shape[1] / key_heads * scratch->shape[2], scratch->shape[3]};
    hone_tensor matrices = hone_dense(scratch->buffer, scratch->dtype, 3, shape);
    matrices.offset = scratch->offset;
    return matrices;
}

static hone_tensor average_blocks(hone_recipe *recipe, const hn_vsa *vsa, const hone_tensor *x,
                                  const hone_tensor *sizes, hone_dtype dtype)
{
    hone_tensor means = block_scratch(recipe, vsa, x, dtype, x->shape[HN_AXIS_COLUMN]);
    const hone_tensor *tensors[] = {x, sizes, &means};
    hone_attr attrs[] = {hone_int("block", vsa->block), hone_bool("to_f32", dtype == HONE_F32)};
    step(recipe, "block_mean", tensors, COUNT_OF(tensors), attrs, COUNT_OF(attrs));
    return as_matrices(vsa, &means);
}

/* The coarse stage's tensors, as matrices. `scores` and `weights` hold one pass's rows. */
typedef struct coarse_stage {
    hone_tensor queries, keys, values, scores, weights, blocks, output;
} coarse_stage;

static void attend_coarsely(hone_recipe *recipe, const hn_vsa *vsa, const coarse_stage *stage,
                            int64_t first_row)
{
    int64_t rows = stage->scores.shape[1];
    hone_tensor queries = hone_slice(&stage->queries, 1, first_row, rows);
    hone_tensor blocks = hone_slice(&stage->blocks, 1, first_row, rows);
    hone_tensor output = hone_slice(&stage->output, 1, first_row, rows);
    hone_tensor keys = hone_transpose(&stage->keys, 1, 2);

    const hone_tensor *scoring[] = {&queries, &keys, NULL, &stage->scores};
    hone_attr alpha = hone_real("alpha", vsa->scale);
    step(recipe, "matmul", scoring, COUNT_OF(scoring), &alpha, 1);

    const hone_tensor *selecting[] = {&stage->scores, vsa->kv_sizes, &blocks, &stage->weights};
    hone_attr attrs[] = {hone_int("topk", hn_max(vsa->topk, 1)),
                         hone_choice("weight_type", hone_dtype_name(vsa->y->dtype))};
    step(recipe, "select_blocks", selecting, COUNT_OF(selecting), attrs, COUNT_OF(attrs));

    const hone_tensor *weighing[] = {&stage->weights, &stage->values, NULL, &output};
    step(recipe, "matmul", weighing, COUNT_OF(weighing), NULL, 0);
}

/* The scores grow with the square of the length, so long problems make a part at a time. */
static int64_t pass_count(const hn_vsa *vsa)
{
    int64_t score_bytes = vsa->key_blocks * (int64_t)sizeof(float);
    int64_t output_bytes =
        vsa->block * vsa->y->shape[HN_AXIS_COLUMN] * (int64_t)hone_dtype_size(vsa->y->dtype);
    return hn_clamp(hone_ceil_div(8 * score_bytes, output_bytes), 1, MOST_PASSES);
}

static void run_coarse_stage(hone_recipe *recipe, const hn_vsa *vsa, const hone_tensor *blocks,
                             const hone_tensor *coarse)
{
    /* Means rounded to 16 bits would reorder the scores, so those of q and k stay in f32. */
    coarse_stage stage = {.blocks = as_matrices(vsa, blocks), .output = as_matrices(vsa, coarse)};
    stage.values = average_blocks(recipe, vsa, vsa->v, vsa->kv_sizes, vsa->v->dtype);
    stage.keys = average_blocks(recipe, vsa, vsa->k, vsa->kv_sizes, HONE_F32);
    stage.queries = average_blocks(recipe, vsa, vsa->q, vsa->q_sizes, HONE_F32);

    int64_t all_rows = stage.queries.shape[1];
    int64_t rows = hone_ceil_div(all_rows, pass_count(vsa));
    int64_t shape[] = {stage.queries.shape[0], rows, vsa->key_blocks};
    stage.scores = hone_scratch(recipe, HONE_F32, 3, shape);

    /* Tensor cores want aligned rows. */
    shape[2] = hone_ceil_div(vsa->key_blocks, 8) * 8;
    hone_tensor padded = hone_scratch(recipe, vsa->y->dtype, 3, shape);
    stage.weights = hone_slice(&padded, 2, 0, vsa->key_blocks);

    /* The last pass overlaps the one before, so that all have one shape and one key. */
    for (int64_t first = 0; first < all_rows; first += rows)
        attend_coarsely(recipe, vsa, &stage, hn_min(first, all_rows - rows));
}

static void zero_padding(hone_recipe *recipe, const hn_vsa *vsa)
{
    const hone_tensor *y = vsa->y;
    hone_tensor views[] = {*y, hn_sizes_along(vsa->q_sizes, y, HN_AXIS_ROW)};
    views[0].shape[HN_AXIS_ROW] = vsa->query_blocks;
    views[0].strides[HN_AXIS_ROW] *= vsa->query_blocks > 1 ? vsa->block : 0;
    int64_t group = hn_fit_group(hone_recipe_device(recipe), PADDING_GROUP);

    hone_define(recipe, "DTYPE", y->dtype);
    hone_define(recipe, "WIDE", 1);
    hone_launch_1d(recipe, "zero_padding", y->shape[0] * y->shape[1] * vsa->query_blocks * group,
                   group);
    hone_arg_tensor(recipe, y);
    hone_arg_tensor(recipe, vsa->q_sizes);
    hone_arg_long(recipe, y->strides[HN_AXIS_ROW]);
    hone_arg_long(recipe, y->strides[HN_AXIS_COLUMN]);
    hone_arg_int(recipe, (int32_t)vsa->block);
    hn_arg_divisor(recipe, y->shape[HN_AXIS_COLUMN]);
    hn_arg_walk(recipe, views, COUNT_OF(views), 3);
}

static bool describe(void *user, const hone_problem *problem, const int32_t *knobs,
                     hone_recipe *recipe)
{
    hn_vsa vsa = hn_vsa_of(problem);
    if (hone_element_count(vsa.y) == 0)
        return true;

    hone_tensor blocks = block_scratch(recipe, &vsa, vsa.y, HONE_I32, vsa.topk);
    hone_tensor coarse =
        block_scratch(recipe, &vsa, vsa.y, vsa.y->dtype, vsa.y->shape[HN_AXIS_COLUMN]);
    run_coarse_stage(recipe, &vsa, &blocks, &coarse);

    hone_attr block = hone_int("block", vsa.block);
    const hone_tensor *sparse[] = {vsa.q, vsa.k, vsa.v, &blocks, vsa.kv_sizes, vsa.y};
    step(recipe, "block_sparse_attention", sparse, COUNT_OF(sparse), &block, 1);
    const hone_tensor *combined[] = {&coarse, vsa.y, vsa.gate, vsa.y};
    step(recipe, "vsa_combine", combined, COUNT_OF(combined), &block, 1);
    if (vsa.q_sizes)
        zero_padding(recipe, &vsa);
    return true;
}

const hone_variant hn_vsa_stages = {
    .size = sizeof(hone_variant),
    .name = "stages",
    .source = hn_cl_ops_vsa_padding,
    .describe = describe,
};
