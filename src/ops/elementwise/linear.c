/* The variants that go through y in memory order. */
#include "../common/launch.h"
#include "variants.h"

enum { PER_ITEM, GROUP };
enum { MOST_VECTORS_IN_GROUP = 4096 };

const hone_knob hn_elementwise_vector_knobs[] = {
    HONE_KNOB("PER_ITEM", 1, 1, 2, 4, 8),
    HONE_HOST_KNOB("GROUP", 256, 64, 128, 256, 512, 1024),
    HONE_END,
};

bool hn_elementwise_describe_vector(void *source, const hone_problem *problem, const int32_t *knobs,
                                    hone_recipe *recipe)
{
    const hone_device_info *device = hone_recipe_device(recipe);
    if (knobs[PER_ITEM] * knobs[GROUP] > MOST_VECTORS_IN_GROUP)
        return hone_refuse(recipe, "the group's vectors would not fit in registers");
    hn_terms terms;
    hn_terms_analyse(source, problem, &terms);

    hn_terms_forget_turns(&terms);
    hn_terms_define(recipe, &terms);
    hone_define(recipe, "RANK", terms.rank);

    int64_t vectors = terms.elements / terms.vector;
    int64_t leftovers = terms.elements - vectors * terms.vector;
    int64_t items = hone_ceil_div(vectors, knobs[PER_ITEM]);
    hone_launch_1d(recipe, "elementwise_vector", items > leftovers ? items : leftovers,
                   hn_fit_group(device, knobs[GROUP]));
    hn_arg_terms(recipe, &terms);
    hone_arg_long(recipe, vectors);
    hone_arg_int(recipe, (int32_t)leftovers);
    terms.views[HN_TERM_Y].shape[terms.rank - 1] /= terms.vector;
    hn_arg_walk(recipe, terms.views, terms.count, terms.rank);
    return true;
}

bool hn_elementwise_suggest_vector(void *source, const hone_problem *problem,
                                   const hone_device_info *device, int32_t rank, int32_t *knobs)
{
    enum { RESIDENT_ITEMS = 2048 };
    hn_terms terms;
    hn_terms_analyse(source, problem, &terms);
    hone_dtype dtype = terms.views[HN_TERM_Y].dtype;

    /* Several loads in flight for each work-item pay only once the device is full. */
    bool full = terms.elements / terms.vector > (int64_t)device->compute_units * RESIDENT_ITEMS;
    bool narrow = terms.vector * hone_dtype_size(dtype) < 8;
    knobs[PER_ITEM] = full ? (narrow ? 8 : 2) : 1;
    return rank == 0;
}

enum { SPAN };

const hone_knob hn_elementwise_rows_knobs[] = {
    HONE_HOST_KNOB("SPAN", 32768, 2048, 8192, 32768, 131072, 524288),
    HONE_END,
};

bool hn_elementwise_describe_rows(void *source, const hone_problem *problem, const int32_t *knobs,
                                  hone_recipe *recipe)
{
    if (!hn_on_cpu(recipe))
        return hone_refuse(recipe, "for CPUs");

    hn_terms terms;
    hn_terms_analyse(source, problem, &terms);
    hn_terms_forget_turns(&terms);
    hn_terms_forget_alignment(&terms);
    terms.vector = hn_cpu_lanes(recipe);
    terms.wide = true;
    hn_terms_define(recipe, &terms);

    hone_launch_1d(recipe, "elementwise_rows", hone_ceil_div(terms.elements, knobs[SPAN]), 1);
    hn_arg_terms(recipe, &terms);
    hone_arg_long(recipe, terms.elements);
    hone_arg_long(recipe, knobs[SPAN]);
    hn_arg_walk(recipe, terms.views, terms.count, terms.rank);
    return true;
}
