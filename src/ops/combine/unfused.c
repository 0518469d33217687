/* vsa_combine in three passes, as a baseline. */
#include "engines/map/map.h"
#include "ops/common/index.h"
#include "ops/common/launch.h"

extern const char hn_cl_ops_combine_unfused[];

enum { Y, SPARSE, COARSE, GATE }; /* the map's views */
enum { GROUP = 256 };

static int32_t common_vector(const hn_map *map)
{
    for (int at = 0; at < map->count; at++) {
        if (map->access[at] != ACCESS_ALIGNED)
            return 1;
    }
    /* A single row may end in part of a vector. */
    return map->rank > 1 ? map->vector : 1;
}

/* `second` is NULL for a pass with one input. */
static void launch_pass(hone_recipe *recipe, const char *kernel, const hn_map *map,
                        const hone_tensor *output, const hone_tensor *first,
                        const hone_tensor *second)
{
    hone_launch_1d(recipe, kernel, map->elements / map->vector,
                   hn_fit_group(hone_recipe_device(recipe), GROUP));
    hone_arg_tensor(recipe, output);
    hone_arg_tensor(recipe, first);
    if (second)
        hone_arg_tensor(recipe, second);
    hone_arg_long(recipe, map->elements);
    hn_arg_walk(recipe, map->views, map->count, map->rank);
}

static bool describe(void *user, const hone_problem *problem, const int32_t *knobs,
                     hone_recipe *recipe)
{
    hn_map map;
    hn_map_analyse(problem, &map);
    map.vector = common_vector(&map);
    const hone_tensor *views = map.views;
    bool gated = map.count > GATE;
    hone_define(recipe, "DTYPE", views[Y].dtype);
    hone_define(recipe, "VECTOR", map.vector);
    hone_define(recipe, "WIDE", map.wide);
    hone_define(recipe, "GATED", gated);

    hone_tensor addend = hone_scratch(recipe, views[Y].dtype, 1, &map.elements);
    launch_pass(recipe, "combine_expand", &map, &addend, &views[COARSE], NULL);
    if (gated) {
        hone_tensor product = hone_scratch(recipe, HONE_F32, 1, &map.elements);
        launch_pass(recipe, "combine_multiply", &map, &product, &addend, &views[GATE]);
        addend = product;
    }
    launch_pass(recipe, "combine_add", &map, &views[Y], &views[SPARSE], &addend);
    return true;
}

const hone_variant hn_combine_unfused = {
    .size = sizeof(hone_variant),
    .name = "unfused",
    .source = hn_cl_ops_combine_unfused,
    .describe = describe,
    .flags = HONE_VARIANT_BASELINE,
};
