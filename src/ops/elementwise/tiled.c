/* The variants for transposed inputs. */
#include "../common/launch.h"
#include "variants.h"

/* Launches a group for each tile, with the arguments that both kernels begin with. */
static void launch_tiles(hone_recipe *recipe, const char *kernel, const hn_terms *terms,
                         int32_t side, int32_t group)
{
    const hone_tensor *y = &terms->views[HN_TERM_Y];
    int64_t tile_columns = hone_ceil_div(y->shape[y->rank - 1], side);
    int64_t tile_rows = hone_ceil_div(y->shape[y->rank - 2], side);
    int64_t tiles = tile_columns * tile_rows;
    for (int32_t axis = 0; axis < y->rank - 2; axis++)
        tiles *= y->shape[axis];

    hn_terms_define(recipe, terms);
    hone_launch_1d(recipe, kernel, tiles * group, group);
    hn_arg_terms(recipe, terms);
    hn_arg_divisor(recipe, tile_columns);
    hn_arg_divisor(recipe, tile_rows);
    hn_arg_walk(recipe, terms->views, terms->count, terms->rank);
}

enum { SQUARES };

const hone_knob hn_elementwise_squares_knobs[] = {
    HONE_HOST_KNOB("SQUARES", 8, 4, 8, 16, 32),
    HONE_END,
};

bool hn_elementwise_describe_squares(void *source, const hone_problem *problem,
                                     const int32_t *knobs, hone_recipe *recipe)
{
    enum { CPU_VECTOR = 8, LARGEST_GROUP = 256 };
    const hone_device_info *device = hone_recipe_device(recipe);
    hn_terms terms;
    hn_terms_analyse(source, problem, &terms);
    if (!terms.turned)
        return hone_refuse(recipe, "no input is transposed");

    int32_t group = 1;
    if (hn_on_cpu(recipe)) {
        hn_terms_forget_alignment(&terms);
        terms.vector = CPU_VECTOR;
    } else if (terms.views[HN_TERM_Y].dtype == HONE_F32) {
        return hone_refuse(recipe, "on GPUs, shared is quicker for f32");
    } else if (terms.vector >= 4 && terms.turned_aligned) {
        int32_t squares = knobs[SQUARES] * knobs[SQUARES];
        group = hn_fit_group(device, squares < LARGEST_GROUP ? squares : LARGEST_GROUP);
    } else {
        return hone_refuse(recipe, "needs aligned vectors of 4");
    }
    launch_tiles(recipe, "elementwise_squares", &terms, knobs[SQUARES] * terms.vector, group);
    hn_arg_divisor(recipe, knobs[SQUARES]);
    return true;
}

bool hn_elementwise_suggest_squares(void *source, const hone_problem *problem,
                                    const hone_device_info *device, int32_t rank, int32_t *knobs)
{
    knobs[SQUARES] = device->kind == HONE_DEVICE_CPU ? 16 : 8;
    return rank == 0;
}

enum { SIDE, LINES };

const hone_knob hn_elementwise_shared_knobs[] = {
    HONE_KNOB("SIDE", 32, 32, 64),
    HONE_KNOB("LINES", 4, 4, 8),
    HONE_END,
};

bool hn_elementwise_describe_shared(void *source, const hone_problem *problem, const int32_t *knobs,
                                    hone_recipe *recipe)
{
    if (hn_on_cpu(recipe))
        return hone_refuse(recipe, "for GPUs");

    hn_terms terms;
    hn_terms_analyse(source, problem, &terms);
    if (!terms.turned)
        return hone_refuse(recipe, "no input is transposed");

    hn_terms_forget_alignment(&terms);
    terms.vector = 1;
    launch_tiles(recipe, "elementwise_shared", &terms, knobs[SIDE], knobs[SIDE] * knobs[LINES]);
    return true;
}
