#include "variants.h"

#include "ops/common/index.h"
#include "ops/common/launch.h"
#include "ops/common/sizes.h"

#include <math.h>

extern const char hn_cl_ops_top_k_counting[], hn_cl_ops_top_k_merging[], hn_cl_ops_top_k_plain[];

typedef struct selection {
    hone_tensor views[2]; /* of x and y, without their last axis */
    int64_t lines;
    int64_t length;
    int64_t k;
    bool wide;
} selection;

static selection analyse(const hone_problem *problem)
{
    const hone_tensor *x = hone_operand(problem, X), *y = hone_operand(problem, Y);
    selection all = {{*x, *y}, .length = x->shape[x->rank - 1], .k = hone_attr_int(problem, K)};
    all.views[X].rank = all.views[Y].rank = x->rank - 1;
    all.lines = hone_element_count(&all.views[X]);
    /* Merging launches up to twice as many work-items as x has elements. */
    all.wide = hn_is_wide(x) || hn_is_wide(y) || hone_element_count(x) >> 29;
    return all;
}

void hn_top_k_bucket(void *user, const hone_problem *problem, hone_bucket *bucket)
{
    selection all = analyse(problem);
    hone_bucket_word(bucket, "dtype", hone_dtype_name(all.views[X].dtype));
    hone_bucket_extent(bucket, "lines", hone_round_extent(all.lines, 1));
    hone_bucket_extent(bucket, "length", hone_round_extent(all.length, 1));
    hone_bucket_int(bucket, "contiguous", all.views[X].strides[all.views[X].rank] == 1);
    if (all.wide)
        hone_bucket_int(bucket, "wide", 1);
}

static selection define_selection(hone_recipe *recipe, const hone_problem *problem)
{
    selection all = analyse(problem);
    hone_define(recipe, "DTYPE", all.views[X].dtype);
    hone_define(recipe, "WIDE", all.wide);
    return all;
}

/* With TOP_K_PARAMETERS. */
static void launch(hone_recipe *recipe, const char *kernel, const selection *all, int64_t items,
                   int32_t group)
{
    int32_t last = all->views[X].rank;
    hone_launch_1d(recipe, kernel, items, hn_fit_group(hone_recipe_device(recipe), group));
    hone_arg_tensor(recipe, &all->views[X]);
    hone_arg_tensor(recipe, &all->views[Y]);
    hone_arg_long(recipe, all->lines);
    hone_arg_int(recipe, (int32_t)all->length);
    hone_arg_int(recipe, (int32_t)all->k);
    hone_arg_long(recipe, all->views[X].strides[last]);
    hone_arg_long(recipe, all->views[Y].strides[last]);
    hn_arg_walk(recipe, all->views, 2, last);
}

enum { COUNTING_GROUP };
static const hone_knob counting_knobs[] = {HONE_HOST_KNOB("GROUP", 128, 64, 128, 256), HONE_END};

static bool describe_counting(void *user, const hone_problem *problem, const int32_t *knobs,
                              hone_recipe *recipe)
{
    enum { LONGEST_COUNTED = 256, ALWAYS_COUNTED = 32, FEW_LINES = 256 };
    selection all = define_selection(recipe, problem);
    if (hn_on_cpu(recipe) ||
        all.length > (all.lines > FEW_LINES ? ALWAYS_COUNTED : LONGEST_COUNTED))
        return hone_refuse(recipe, "it is for GPUs, and lines that are short or few");
    launch(recipe, "top_k_counting", &all, all.lines * all.length, knobs[COUNTING_GROUP]);
    hn_arg_divisor(recipe, all.length);
    return true;
}

enum { CHUNK, DEPTH, FAN };
enum { SORTING_GROUP = 512, MERGING_GROUP = 128, MOST_MERGES = 6 };

static const hone_knob merging_knobs[] = {
    HONE_KNOB("CHUNK", 1024, 64, 128, 256, 512, 1024, 2048),
    HONE_HOST_KNOB("DEPTH", 1, 1, 4, 8, 16, 32, 64),
    HONE_HOST_KNOB("FAN", 8, 4, 8, 16, 32),
    HONE_END,
};

static hone_tensor make_runs(hone_recipe *recipe, const selection *all, int64_t span)
{
    return hone_scratch(
        recipe, HONE_I64, 3,
        (int64_t[]){all->lines, hone_ceil_div(all->length, span), hn_min(all->k, span)});
}

static bool describe_merging(void *user, const hone_problem *problem, const int32_t *knobs,
                             hone_recipe *recipe)
{
    const hone_device_info *device = hone_recipe_device(recipe);
    selection all = define_selection(recipe, problem);
    int64_t span = knobs[CHUNK] * knobs[DEPTH];
    if (hn_on_cpu(recipe))
        return hone_refuse(recipe, "it is for GPUs");
    if (knobs[CHUNK] * (int64_t)sizeof(int64_t) > device->declared_local_bytes ||
        span >= 2 * hn_power_of_two_above(all.length))
        return hone_refuse(recipe, "CHUNK is too large for local memory or for the line");

    if (knobs[DEPTH] > 1 && all.k * knobs[DEPTH] > knobs[CHUNK])
        return hone_refuse(recipe, "the first k slots do not fit in a chunk");
    if (log2((double)all.length / (double)span) > MOST_MERGES * log2(knobs[FAN]))
        return hone_refuse(recipe, "the line needs too many merges");

    int32_t group = hn_fit_group(device, (int32_t)hn_min(knobs[CHUNK] / 2, SORTING_GROUP));
    int64_t runs = hone_ceil_div(all.length, span);
    hone_tensor sorted = runs > 1 ? make_runs(recipe, &all, span) : all.views[Y];
    hone_define(recipe, "GROUP", group);
    hone_define(recipe, "IS_DEEP", knobs[DEPTH] > 1);
    launch(recipe, "top_k_sort", &all, all.lines * runs * group, group);
    hn_arg_divisor(recipe, runs);
    hone_arg_int(recipe, knobs[DEPTH]);
    hone_arg_tensor(recipe, runs > 1 ? &sorted : NULL);

    for (; runs > 1; runs = hone_ceil_div(runs, knobs[FAN]), span *= knobs[FAN]) {
        bool is_last = runs <= knobs[FAN];
        launch(recipe, "top_k_merge", &all, hone_element_count(&sorted), MERGING_GROUP);
        hn_arg_divisor(recipe, runs);
        hn_arg_divisor(recipe, hn_min(all.k, span));
        hone_arg_long(recipe, span);
        hone_arg_int(recipe, knobs[FAN]);
        hone_arg_tensor(recipe, &sorted);
        if (!is_last)
            sorted = make_runs(recipe, &all, span * knobs[FAN]);
        hone_arg_tensor(recipe, is_last ? NULL : &sorted);
    }
    return true;
}

static bool suggest_merging(void *user, const hone_problem *problem, const hone_device_info *device,
                            int32_t rank, int32_t *knobs)
{
    selection all = analyse(problem);
    int64_t length = hn_power_of_two_above(all.length), k = hn_power_of_two_above(all.k);
    /* A small chunk is quick to sort, and deep slots leave few runs to merge. */
    knobs[CHUNK] = (int32_t)hn_clamp(hn_min(length / 4, 16 * k) >> rank, 64, 1024);
    int64_t depth = hn_min(hn_min(knobs[CHUNK] / k, length / knobs[CHUNK]), 64);
    knobs[DEPTH] = depth < 4 ? 1 : (int32_t)depth;
    if (depth < 4)
        knobs[CHUNK] = (int32_t)hn_clamp(length >> rank, 64, 1024);
    knobs[FAN] = length / knobs[CHUNK] / knobs[DEPTH] > 8 ? 16 : 8;
    return rank < 2;
}

static bool describe_plain(void *user, const hone_problem *problem, const int32_t *knobs,
                           hone_recipe *recipe)
{
    selection all = define_selection(recipe, problem);
    hone_tensor heaps = hone_scratch(recipe, HONE_I64, 2, (int64_t[]){all.lines, all.k});
    launch(recipe, "top_k_plain", &all, all.lines, hn_on_cpu(recipe) ? 4 : 64);
    hone_arg_tensor(recipe, &heaps);
    return true;
}

#define VARIANT(kernel, ...)                                                                       \
    &(const hone_variant)                                                                          \
    {                                                                                              \
        .size = sizeof(hone_variant), .name = #kernel, .source = hn_cl_ops_top_k_##kernel,         \
        .describe = describe_##kernel, __VA_ARGS__                                                 \
    }

const hone_variant *const hn_top_k_variants[] = {
    VARIANT(counting, .knobs = counting_knobs),
    VARIANT(merging, .knobs = merging_knobs, .suggest = suggest_merging),
    VARIANT(plain, .flags = HONE_VARIANT_BASELINE),
    NULL,
};
