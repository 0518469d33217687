/* The variants for transposed inputs. */
#include "map.h"
#include "ops/common/index.h"
#include "ops/common/launch.h"

extern const char hn_cl_engines_map_squares[], hn_cl_engines_map_shared[];

/* Launches a group for each tile, with the arguments that both kernels begin with. */
static void launch_tiles(hone_recipe *recipe, const char *kernel, const hn_map *map, int32_t side,
                         int32_t group)
{
    const hone_tensor *y = &map->views[0];
    int64_t tile_columns = hone_ceil_div(y->shape[y->rank - 1], side);
    int64_t tile_rows = hone_ceil_div(y->shape[y->rank - 2], side);
    int64_t tiles = tile_columns * tile_rows;
    for (int32_t axis = 0; axis < y->rank - 2; axis++)
        tiles *= y->shape[axis];

    hn_map_launch(recipe, map, kernel, tiles * group, group);
    hn_arg_divisor(recipe, tile_columns);
    hn_arg_divisor(recipe, tile_rows);
    hn_arg_walk(recipe, map->views, map->count, map->rank);
}

enum { SQUARES };

static const hone_knob squares_knobs[] = {
    HONE_HOST_KNOB("SQUARES", 8, 4, 8, 16, 32),
    HONE_END,
};

static bool describe_squares(void *user, const hone_problem *problem, const int32_t *knobs,
                             hone_recipe *recipe)
{
    enum { WIDEST_SQUARE = 8, LARGEST_GROUP = 256 };
    const hone_device_info *device = hone_recipe_device(recipe);
    hn_map map;
    hn_map_analyse(problem, &map);
    if (!map.turned)
        return hone_refuse(recipe, "no input is transposed");

    int32_t group = 1;
    if (hn_on_cpu(recipe)) {
        hn_map_replace_access(&map, ACCESS_ALIGNED, ACCESS_UNALIGNED);
        map.vector = WIDEST_SQUARE;
    } else if (hone_dtype_size(map.views[0].dtype) >= sizeof(float)) {
        return hone_refuse(recipe, "on GPUs, shared is quicker for wide types");
    } else if (map.vector >= 4 && map.turned_aligned) {
        map.vector = map.vector < WIDEST_SQUARE ? map.vector : WIDEST_SQUARE;
        int32_t squares = knobs[SQUARES] * knobs[SQUARES];
        group = hn_fit_group(device, squares < LARGEST_GROUP ? squares : LARGEST_GROUP);
    } else {
        return hone_refuse(recipe, "needs aligned vectors of 4");
    }
    launch_tiles(recipe, "map_squares", &map, knobs[SQUARES] * map.vector, group);
    hn_arg_divisor(recipe, knobs[SQUARES]);
    return true;
}

static bool suggest_squares(void *user, const hone_problem *problem, const hone_device_info *device,
                            int32_t rank, int32_t *knobs)
{
    knobs[SQUARES] = device->kind == HONE_DEVICE_CPU ? 16 : 8;
    return rank == 0;
}

const hone_variant hn_map_squares = {
    .size = sizeof(hone_variant),
    .name = "squares",
    .source = hn_cl_engines_map_squares,
    .knobs = squares_knobs,
    .describe = describe_squares,
    .suggest = suggest_squares,
};

enum { SIDE, LINES };

static const hone_knob shared_knobs[] = {
    HONE_KNOB("SIDE", 32, 32, 64),
    HONE_KNOB("LINES", 4, 4, 8),
    HONE_END,
};

static bool describe_shared(void *user, const hone_problem *problem, const int32_t *knobs,
                            hone_recipe *recipe)
{
    if (hn_on_cpu(recipe))
        return hone_refuse(recipe, "for GPUs");

    hn_map map;
    hn_map_analyse(problem, &map);
    if (!map.turned)
        return hone_refuse(recipe, "no input is transposed");

    hn_map_replace_access(&map, ACCESS_ALIGNED, ACCESS_UNALIGNED);
    map.vector = 1;
    launch_tiles(recipe, "map_shared", &map, knobs[SIDE], knobs[SIDE] * knobs[LINES]);
    return true;
}

const hone_variant hn_map_shared = {
    .size = sizeof(hone_variant),
    .name = "shared",
    .source = hn_cl_engines_map_shared,
    .knobs = shared_knobs,
    .describe = describe_shared,
};
