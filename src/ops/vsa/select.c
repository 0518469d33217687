/* select_blocks: the softmax of each row of scores, and the places of its highest ones. */
#include "../common/index.h"
#include "../common/launch.h"
#include "../common/sizes.h"
#include "problem/builtin.h"
#include "vsa.h"

#include <inttypes.h>

extern const char hn_cl_ops_vsa_select_team[];
extern const char hn_cl_ops_vsa_select_warp[];

enum { LONGEST_ROW = 1 << 24 }; /* kernels add counts as floats */

static const hone_operand_def operands[] = {
    HN_VALUES("scores", 0, HONE_TYPE(HONE_F32)),
    HONE_OPERAND("sizes", HONE_OPERAND_IN | HONE_OPERAND_OPTIONAL, HONE_TYPE(HONE_I32)),
    HONE_OUTPUT("blocks", HONE_TYPE(HONE_I32)),
    HONE_OUTPUT("weights", HONE_FLOAT_TYPES),
    HONE_END,
};

static const char *const type_names[] = {"f32", "f16", "bf16", NULL};
static const hone_dtype types[] = {HONE_F32, HONE_F16, HONE_BF16};

static const hone_attr_def attrs[] = {
    HONE_ATTR("topk", HONE_ATTR_INT, HONE_ATTR_REQUIRED | HONE_ATTR_KEY_NONE, 0),
    HONE_CHOICE_ATTR("weight_type", type_names, 0),
    HONE_END,
};

static int64_t row_length(const hone_tensor *tensor)
{
    return tensor->shape[tensor->rank - 1];
}

static hone_status check(void *user, hone_problem *problem)
{
    const hone_tensor *scores = hone_operand(problem, HN_SELECT_SCORES);
    int64_t topk = hone_attr_int(problem, HN_SELECT_TOPK);
    if (scores->rank < 2 || row_length(scores) > LONGEST_ROW)
        return hone_reject(problem, "scores is %s; it must be [..., rows, up to %d blocks]",
                           hone_shape_text(scores).text, LONGEST_ROW);
    if (topk < 1)
        return hone_reject(problem, "topk is %" PRId64 "; it must be positive", topk);
    hone_status status = hn_check_sizes(problem, "sizes", hone_operand(problem, HN_SELECT_SIZES),
                                        row_length(scores));
    if (status != HONE_OK)
        return status;

    hone_dtype dtype = types[hone_attr_int(problem, HN_SELECT_WEIGHT_TYPE)];
    hone_tensor weights = hone_dense(NULL, dtype, scores->rank, scores->shape);
    hone_tensor best = hone_slice(&weights, -1, 0, hn_min(topk, row_length(scores)));
    hone_tensor blocks = hone_dense(NULL, HONE_I32, scores->rank, best.shape);
    status = hone_expect_output(problem, HN_SELECT_BLOCKS, &blocks);
    return status == HONE_OK ? hone_expect_output(problem, HN_SELECT_WEIGHTS, &weights) : status;
}

static int64_t row_count(const hone_tensor *scores)
{
    return hone_element_count(scores) / hn_max(row_length(scores), 1);
}

static int64_t rounded_length(const hone_problem *problem)
{
    return hone_round_extent(row_length(hone_operand(problem, HN_SELECT_SCORES)), 4);
}

static bool is_wide(const hone_problem *problem)
{
    for (int operand = HN_SELECT_SCORES; operand <= HN_SELECT_WEIGHTS; operand++) {
        if (hone_operand(problem, operand) && hn_is_wide(hone_operand(problem, operand)))
            return true;
    }
    return false;
}

static void bucket(void *user, const hone_problem *problem, hone_bucket *bucket)
{
    const hone_tensor *scores = hone_operand(problem, HN_SELECT_SCORES);
    hone_bucket_extent(bucket, "rows", hone_round_extent(row_count(scores), 1));
    hone_bucket_extent(bucket, "blocks", rounded_length(problem));
    if (is_wide(problem))
        hone_bucket_int(bucket, "wide", 1);
}

static void work(void *user, const hone_problem *problem, hone_work *work)
{
    enum { RANK_BITS = 32 };
    work->operations =
        RANK_BITS * (double)hone_element_count(hone_operand(problem, HN_SELECT_SCORES));
}

enum { TEAM };

static const hone_knob team_knobs[] = {
    HONE_KNOB("TEAM", 1, 1, 32, 64, 128),
    HONE_END,
};

/* Launches a group for each row, with the arguments of SELECT_PARAMETERS. */
static void launch(hone_recipe *recipe, const hone_problem *problem, const char *kernel,
                   int64_t group)
{
    const hone_tensor *scores = hone_operand(problem, HN_SELECT_SCORES);
    const hone_tensor *sizes = hone_operand(problem, HN_SELECT_SIZES);
    const hone_tensor *blocks = hone_operand(problem, HN_SELECT_BLOCKS);
    const hone_tensor *weights = hone_operand(problem, HN_SELECT_WEIGHTS);
    hone_tensor views[] = {*scores, hn_sizes_along(sizes, scores, scores->rank - 1), *blocks,
                           *weights};
    hone_define(recipe, "DTYPE", weights->dtype);
    hone_define(recipe, "WIDE", is_wide(problem));
    hone_launch_1d(recipe, kernel, row_count(scores) * group, group);
    hone_arg_tensor(recipe, scores);
    hone_arg_tensor(recipe, sizes);
    hone_arg_tensor(recipe, blocks);
    hone_arg_tensor(recipe, weights);
    hone_arg_int(recipe, (int32_t)row_length(blocks));
    hn_arg_walk(recipe, views, HN_WALK_VIEWS, scores->rank);
}

static bool describe_warp(void *user, const hone_problem *problem, const int32_t *knobs,
                          hone_recipe *recipe)
{
    const int64_t most_per_lane = hn_has_few_registers(hone_recipe_device(recipe)) ? 12 : 64;
    int32_t lanes = hone_recipe_device(recipe)->subgroup_size;
    if (!lanes)
        return hone_refuse(recipe, "it needs sub-groups");
    int64_t per_lane = hone_ceil_div(rounded_length(problem), lanes);
    if (per_lane < 1 || per_lane > most_per_lane)
        return hone_refuse(recipe, "the row is empty, or does not fit in registers");
    hone_define(recipe, "PER_LANE", per_lane);
    launch(recipe, problem, "select_warp", lanes);
    return true;
}

static const hone_variant warp = {
    .size = sizeof(hone_variant),
    .name = "warp",
    .source = hn_cl_ops_vsa_select_warp,
    .describe = describe_warp,
};

static bool describe_team(void *user, const hone_problem *problem, const int32_t *knobs,
                          hone_recipe *recipe)
{
    int64_t members = knobs[TEAM];
    int64_t ranks = members > 1 ? row_length(hone_operand(problem, HN_SELECT_SCORES)) : 0;
    int64_t rank_bytes = (int64_t)sizeof(uint32_t) * hn_max(ranks, 1);
    if (members > 1 && hn_on_cpu(recipe))
        return hone_refuse(recipe, "teams are for GPUs");
    if (rank_bytes + members * (int64_t)sizeof(double) > hone_recipe_device(recipe)->local_bytes)
        return hone_refuse(recipe, "a row does not fit in local memory");
    launch(recipe, problem, "select_team", members);
    hone_arg_local(recipe, (size_t)rank_bytes);
    return true;
}

/* The last suggestion serves CPUs, and rows too long for local memory. */
static bool suggest_team(void *user, const hone_problem *problem, const hone_device_info *device,
                         int32_t rank, int32_t *knobs)
{
    enum { LONG_ROW = 1024 };
    bool is_long = row_length(hone_operand(problem, HN_SELECT_SCORES)) > LONG_ROW;
    knobs[TEAM] = rank > 0 ? 1 : (is_long ? 128 : 32);
    return rank <= 1;
}

static const hone_variant team = {
    .size = sizeof(hone_variant),
    .name = "team",
    .source = hn_cl_ops_vsa_select_team,
    .knobs = team_knobs,
    .describe = describe_team,
    .suggest = suggest_team,
};

static const hone_variant *const variants[] = {&warp, &team, NULL};

const hone_operator hn_op_select_blocks = {
    .size = sizeof(hone_operator),
    .name = "select_blocks",
    .operands = operands,
    .attrs = attrs,
    .variants = variants,
    .check = check,
    .reference = hn_select_reference,
    .bucket = bucket,
    .work = work,
    .generate = hn_select_generate,
    .example = hn_select_example,
};
