/* The variants that go through y in memory order. */
#include "map.h"
#include "ops/common/index.h"
#include "ops/common/launch.h"

extern const char hn_cl_engines_map_vector[], hn_cl_engines_map_rows[];

enum { PER_ITEM, GROUP };
enum { MOST_VECTORS_IN_GROUP = 4096 };

static const hone_knob vector_knobs[] = {
    HONE_KNOB("PER_ITEM", 1, 1, 2, 4, 8),
    HONE_HOST_KNOB("GROUP", 256, 64, 128, 256, 512, 1024),
    HONE_END,
};

static bool describe_vector(void *user, const hone_problem *problem, const int32_t *knobs,
                            hone_recipe *recipe)
{
    const hone_device_info *device = hone_recipe_device(recipe);
    if (knobs[PER_ITEM] * knobs[GROUP] > MOST_VECTORS_IN_GROUP)
        return hone_refuse(recipe, "the group's vectors would not fit in registers");
    hn_map map;
    hn_map_analyse(problem, &map);

    hn_map_replace_access(&map, ACCESS_TURNED, ACCESS_STRIDED);
    hone_define(recipe, "RANK", map.rank);

    int64_t vectors = map.elements / map.vector;
    int64_t leftovers = map.elements - vectors * map.vector;
    int64_t items = hone_ceil_div(vectors, knobs[PER_ITEM]);
    hn_map_launch(recipe, &map, "map_vector", items > leftovers ? items : leftovers,
                  hn_fit_group(device, knobs[GROUP]));
    hone_arg_long(recipe, vectors);
    hone_arg_int(recipe, (int32_t)leftovers);
    map.views[0].shape[map.rank - 1] /= map.vector;
    hn_arg_walk(recipe, map.views, map.count, map.rank);
    return true;
}

static bool suggest_vector(void *user, const hone_problem *problem, const hone_device_info *device,
                           int32_t rank, int32_t *knobs)
{
    enum { RESIDENT_ITEMS = 2048 };
    hn_map map;
    hn_map_analyse(problem, &map);
    hone_dtype dtype = map.views[0].dtype;

    /* Several loads in flight for each work-item pay only once the device is full. */
    bool full = map.elements / map.vector > (int64_t)device->compute_units * RESIDENT_ITEMS;
    bool narrow = map.vector * hone_dtype_size(dtype) < 8;
    knobs[PER_ITEM] = full ? (narrow ? 8 : 2) : 1;
    return rank == 0;
}

const hone_variant hn_map_vector = {
    .size = sizeof(hone_variant),
    .name = "vector",
    .source = hn_cl_engines_map_vector,
    .knobs = vector_knobs,
    .describe = describe_vector,
    .suggest = suggest_vector,
};

enum { SPAN };

static const hone_knob rows_knobs[] = {
    HONE_HOST_KNOB("SPAN", 32768, 2048, 8192, 32768, 131072, 524288),
    HONE_END,
};

static bool describe_rows(void *user, const hone_problem *problem, const int32_t *knobs,
                          hone_recipe *recipe)
{
    if (!hn_on_cpu(recipe))
        return hone_refuse(recipe, "for CPUs");

    hn_map map;
    hn_map_analyse(problem, &map);
    hn_map_replace_access(&map, ACCESS_TURNED, ACCESS_STRIDED);
    hn_map_replace_access(&map, ACCESS_ALIGNED, ACCESS_UNALIGNED);
    map.vector = hn_cpu_lanes(recipe);
    map.wide = true;

    hn_map_launch(recipe, &map, "map_rows", hone_ceil_div(map.elements, knobs[SPAN]), 1);
    hone_arg_long(recipe, map.elements);
    hone_arg_long(recipe, knobs[SPAN]);
    hn_arg_walk(recipe, map.views, map.count, map.rank);
    return true;
}

const hone_variant hn_map_rows = {
    .size = sizeof(hone_variant),
    .name = "rows",
    .source = hn_cl_engines_map_rows,
    .knobs = rows_knobs,
    .describe = describe_rows,
};
