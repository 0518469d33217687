/* The two CPU variants. Their tiles are kernel arguments, evened out for each problem. */
#include "launch.h"

extern const char hn_cl_engines_contraction_cpu[];
extern const char hn_cl_engines_contraction_cpu_skinny[];

enum { FLOAT_BYTES = 4, ALIGNED_FLOATS = 16, LOCAL_MARGIN_BYTES = 1024 };

static int64_t round_up(int64_t value, int64_t multiple)
{
    return hone_ceil_div(value, multiple) * multiple;
}

/* The size, a multiple of `unit`, that cuts an extent into `pieces` as evenly as it can. */
static int64_t even_size(int64_t extent, int64_t pieces, int64_t unit)
{
    return hone_ceil_div(extent, pieces * unit) * unit;
}

/* Whether the last round of tasks leaves more than an eighth of the cores' time unused. */
static bool leaves_cores_idle(int64_t tasks, int64_t cores)
{
    return tasks < 8 * cores && 8 * tasks < 7 * round_up(tasks, cores);
}

/* Across a tile of four-lane vectors. NEON has 32 registers, and SSE 16. A CPU device is the host.
 */
#ifdef __aarch64__
enum { NARROW_VECTORS = 4 };
#else
enum { NARROW_VECTORS = 2 };
#endif

static int32_t native_lanes(const hone_device_info *device)
{
    return device->float_lanes >= 16 ? 16 : device->float_lanes >= 8 ? 8 : 4;
}

static void launch_alone(hone_recipe *recipe, const hn_product *product, const char *kernel,
                         int64_t tasks)
{
    const hn_split whole = {.parts = 1, .depth = product->k};
    hn_define_loaders(recipe, product, ACCESS_UNALIGNED);
    hn_define_epilogue(recipe, product, ACCESS_UNALIGNED);
    hone_launch_1d(recipe, kernel, tasks, 1);
    hn_product_arguments(recipe, product, &whole);
}

/* ---- Packed panels ---- */

enum { LANES, ROWS, VECTORS, TILE_K, TILE_M, TILE_N };
enum { SMALLEST_TILE = 32 };

static const hone_knob packed_knobs[] = {
    [LANES] = HONE_KNOB("LANES", 8, 4, 8, 16),
    [ROWS] = HONE_KNOB("ROWS", 6, 4, 6, 8),
    [VECTORS] = HONE_KNOB("VECTORS", 2, 2, 3, 4),
    [TILE_K] = HONE_KNOB("TILE_K", 128, 128, 256, 512),
    [TILE_M] = HONE_HOST_KNOB("TILE_M", 48, 48, 96, 192, 264, 384, 528, 1056),
    [TILE_N] = HONE_HOST_KNOB("TILE_N", 32, 32, 64, 96, 144, 192, 272, 384, 528),
    HONE_END,
};

typedef struct cpu_tile {
    int64_t m;
    int64_t n;
} cpu_tile;

/* Cuts the longer side further until the cores have even shares. */
static cpu_tile choose_tile(const hn_product *product, int64_t cores, const int32_t *knobs)
{
    int64_t down = hone_ceil_div(product->m, knobs[TILE_M]);
    int64_t across = hone_ceil_div(product->n, knobs[TILE_N]);
    while (leaves_cores_idle(product->batches * down * across, cores)) {
        bool taller = product->m * across > product->n * down;
        if (taller ? product->m <= down * SMALLEST_TILE : product->n <= across * SMALLEST_TILE)
            break;
        down += taller;
        across += !taller;
    }
    return (cpu_tile){.m = even_size(product->m, down, knobs[ROWS]),
                      .n = even_size(product->n, across, knobs[LANES] * knobs[VECTORS])};
}

static bool describe_packed(void *user, const hone_problem *problem, const int32_t *knobs,
                            hone_recipe *recipe)
{
    const hone_device_info *device = hone_recipe_device(recipe);
    if (device->kind != HONE_DEVICE_CPU)
        return hone_refuse(recipe, "it is for CPUs");
    if (knobs[LANES] * knobs[VECTORS] % 8 != 0 || (knobs[ROWS] + 1) * knobs[VECTORS] >= 32)
        return hone_refuse(recipe, "the register tile is too large, or not whole eights wide");
    hn_product product;
    hn_product_analyse(problem, &product);
    if (!hn_product_can_tile(recipe, &product, SMALLEST_TILE / 2, SMALLEST_TILE / 2, 1))
        return false;

    /* cpu_windowed.cl packs any windows, in the one form for each side. */
    if (product.windowing.axes)
        (product.a.has_windows ? &product.a : &product.b)->layout = MATRIX_ROW_MAJOR;
    cpu_tile tile = choose_tile(&product, device->compute_units, knobs);
    int64_t step = even_size(product.k, hone_ceil_div(product.k, knobs[TILE_K]), ALIGNED_FLOATS);
    int64_t panel_bytes = step * tile.n * FLOAT_BYTES;
    int64_t sum_bytes = (product.k > step ? tile.m : knobs[ROWS]) * tile.n * FLOAT_BYTES;
    if (panel_bytes + sum_bytes + LOCAL_MARGIN_BYTES > device->local_bytes)
        return hone_refuse(recipe, "the tile does not fit in local memory");

    launch_alone(recipe, &product, "matmul_cpu", hn_product_tiles(&product, tile.m, tile.n));
    hone_arg_int(recipe, (int32_t)tile.m);
    hone_arg_int(recipe, (int32_t)tile.n);
    hone_arg_int(recipe, (int32_t)step);
    hone_arg_local(recipe, (size_t)panel_bytes);
    hone_arg_local(recipe, (size_t)sum_bytes);
    return true;
}

/* One register tile serves all of these, so that they cost few builds. The later ones are for
 * devices with little local memory. */
static bool suggest_packed(void *user, const hone_problem *problem, const hone_device_info *device,
                           int32_t rank, int32_t *knobs)
{
    static const struct {
        int32_t k, m, n;
    } tiles[] = {{256, 264, 192}, {256, 528, 144}, {256, 384, 144}, {256, 192, 96}, {128, 48, 32}};
    if (rank >= (int32_t)(sizeof tiles / sizeof tiles[0]))
        return false;
    knobs[LANES] = native_lanes(device);
    knobs[VECTORS] = knobs[LANES] == 4 ? NARROW_VECTORS : 2;
    knobs[ROWS] = knobs[LANES] == 16 ? 8 : 6;
    knobs[TILE_K] = tiles[rank].k;
    knobs[TILE_M] = tiles[rank].m;
    knobs[TILE_N] = tiles[rank].n;
    return true;
}

const hone_variant hn_product_cpu = {
    .size = sizeof(hone_variant),
    .name = "cpu",
    .source = hn_cl_engines_contraction_cpu,
    .knobs = packed_knobs,
    .describe = describe_packed,
    .suggest = suggest_packed,
};

/* ---- Few rows ---- */

enum { STRIP_LANES, LINES, STRIP_N };
enum { LONGEST_SERIAL_SUM = 1 << 16 };

static const hone_knob skinny_knobs[] = {
    [STRIP_LANES] = HONE_KNOB("LANES", 8, 4, 8, 16),
    [LINES] = HONE_KNOB("LINES", 4, 4, 8),
    [STRIP_N] = HONE_HOST_KNOB("TILE_N", 256, 64, 256, 1024, 4096),
    HONE_END,
};

static bool describe_skinny(void *user, const hone_problem *problem, const int32_t *knobs,
                            hone_recipe *recipe)
{
    const hone_device_info *device = hone_recipe_device(recipe);
    hn_product product;
    if (device->kind != HONE_DEVICE_CPU || !hn_product_analyse_skinny(problem, &product))
        return hone_refuse(recipe, "it is for CPUs, and at most 16 rows or columns");
    bool k_inner = product.b.layout != MATRIX_ROW_MAJOR;
    if (product.b.layout == MATRIX_STRIDED || (k_inner && product.a.layout != MATRIX_ROW_MAJOR))
        return hone_refuse(recipe, "it needs contiguous lines");
    if (product.k > LONGEST_SERIAL_SUM)
        return hone_refuse(recipe, "k is too long for one running sum");
    if (!hn_product_can_tile(recipe, &product, product.m, ALIGNED_FLOATS, 1))
        return false;

    int64_t strips = hone_ceil_div(product.n, knobs[STRIP_N]);
    if (leaves_cores_idle(product.batches * strips, device->compute_units))
        strips = round_up(strips, hone_ceil_div(device->compute_units, product.batches));
    int64_t width = even_size(product.n, strips, ALIGNED_FLOATS);
    /* The margin keeps the rows in different sets of the cache. */
    int64_t stride = width + ALIGNED_FLOATS;
    int64_t sum_bytes = product.m * stride * FLOAT_BYTES;
    if (sum_bytes + LOCAL_MARGIN_BYTES > device->local_bytes)
        return hone_refuse(recipe, "the strip does not fit in local memory");

    hone_define(recipe, "ROWS", product.m == 1 ? 1 : k_inner && product.m > 4 ? 3 : 2);
    launch_alone(recipe, &product, "matmul_cpu_skinny",
                 hn_product_tiles(&product, product.m, width));
    hone_arg_int(recipe, (int32_t)width);
    hone_arg_int(recipe, (int32_t)stride);
    hone_arg_local(recipe, (size_t)sum_bytes);
    return true;
}

static bool suggest_skinny(void *user, const hone_problem *problem, const hone_device_info *device,
                           int32_t rank, int32_t *knobs)
{
    hn_product product;
    if (rank >= 2 || !hn_product_analyse_skinny(problem, &product))
        return false;
    bool k_inner = product.b.layout != MATRIX_ROW_MAJOR;
    knobs[STRIP_LANES] = native_lanes(device);
    knobs[LINES] = k_inner && product.m > 1 ? 4 : 8;
    knobs[STRIP_N] = k_inner || rank > 0 ? 256 : product.m > 4 ? 1024 : 4096;
    return true;
}

const hone_variant hn_product_cpu_skinny = {
    .size = sizeof(hone_variant),
    .name = "cpu_skinny",
    .source = hn_cl_engines_contraction_cpu_skinny,
    .knobs = skinny_knobs,
    .describe = describe_skinny,
    .suggest = suggest_skinny,
};
