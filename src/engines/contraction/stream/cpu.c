/* A few rows by quantised weights, on a CPU: see stream/cpu.cl. */
#include "lines.h"
#include "ops/common/sizes.h"

extern const char hn_cl_engines_contraction_stream_cpu[];

enum { LANES, TILE_N };
enum { MOST_ROWS = 16, MOST_INT8_ROWS = 64, ALIGNED_FLOATS = 16, LOCAL_MARGIN_BYTES = 1024 };

static const hone_knob knob_list[] = {
    [LANES] = HONE_KNOB("LANES", 8, 4, 8, 16),
    [TILE_N] = HONE_HOST_KNOB("TILE_N", 256, 64, 256, 1024, 4096),
    HONE_END,
};

static bool describe(void *user, const hone_problem *problem, const int32_t *knobs,
                     hone_recipe *recipe)
{
    const hone_device_info *device = hone_recipe_device(recipe);
    hn_product product;
    if (device->kind != HONE_DEVICE_CPU)
        return hone_refuse(recipe, "it is for CPUs");
    if (!hn_stream_analyse(problem, recipe, &product))
        return false;
    bool int8 = product.precision == HONE_PRECISION_INT8;
    if (product.m > (int8 ? MOST_INT8_ROWS : MOST_ROWS))
        return hone_refuse(recipe, "packed panels are quicker for so many rows");
    int64_t rows = hn_min(hone_round_extent(product.m, 1), 4);
    if (!hn_product_can_tile(recipe, &product, rows, ALIGNED_FLOATS, 1))
        return false;

    /* As many strips for each core. */
    int64_t strips = hone_ceil_div(product.n, (int64_t)knobs[TILE_N] * device->compute_units) *
                     device->compute_units;
    int64_t width = hone_ceil_div(product.n, hn_max(strips, 1) * ALIGNED_FLOATS) * ALIGNED_FLOATS;
    int64_t term_bytes = rows * hone_ceil_div(product.k, 64) * 64 * (int8 ? 3 : 4);
    int64_t sum_bytes = rows * width * (int64_t)sizeof(float);
    if (term_bytes + sum_bytes + LOCAL_MARGIN_BYTES > device->local_bytes)
        return hone_refuse(recipe, "the rows do not fit in local memory");

    hone_define(recipe, "INT8", int8);
    hone_define(recipe, "ROWS", rows);
    hone_launch_1d(recipe, "matmul_cpu_stream", hn_product_tiles(&product, rows, hn_max(width, 1)),
                   1);
    hn_product_arguments(recipe, &product, &(hn_split){.parts = 1, .depth = product.k});
    hone_arg_int(recipe, (int32_t)width);
    hone_arg_local(recipe, (size_t)term_bytes);
    hone_arg_local(recipe, (size_t)sum_bytes);
    return true;
}

static bool suggest(void *user, const hone_problem *problem, const hone_device_info *device,
                    int32_t rank, int32_t *knobs)
{
    knobs[LANES] = device->float_lanes >= 16 && rank == 0 ? 16 : device->float_lanes >= 8 ? 8 : 4;
    return rank <= (device->float_lanes >= 16);
}

const hone_variant hn_product_cpu_stream = {
    .size = sizeof(hone_variant),
    .name = "cpu_stream",
    .source = hn_cl_engines_contraction_stream_cpu,
    .knobs = knob_list,
    .describe = describe,
    .suggest = suggest,
};
