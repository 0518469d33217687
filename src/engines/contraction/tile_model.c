#include "tile_model.h"

#include <math.h>
#include <string.h>

enum { MOST_POINTS = 16 };

/* In cycles of a compute unit that does 128 multiply-adds in each. */
static const double products_per_cycle = 128;
static const double start_cycles = 2000;
static const double finish_launch_cycles = 9000;
static const double item_cycles = 3; /* to find its place, and to start and end its loop */
static const double output_cycles = 0.25;
static const double partial_sum_cycles = 0.4;
/* Work-items on a compute unit, below which it idles in proportion. */
static const double items_to_fill = 128;

static double estimated_cycles(const hn_product *product, const hone_device_info *device,
                               const hn_tiling *tiling, double efficiency, int32_t parts)
{
    double tiles = (double)product->batches * ceil((double)product->m / tiling->m) *
                   ceil((double)product->n / tiling->n);
    double groups_per_unit = ceil(tiles * parts / device->compute_units);
    double depth = ceil((double)product->k / (parts * tiling->k)) * tiling->k;
    double outputs = groups_per_unit * tiling->m * tiling->n;
    double items = groups_per_unit * tiling->group;
    double busy = items > items_to_fill ? 1 : 0.8 * items / items_to_fill;

    double cycles = start_cycles + items * item_cycles + outputs * output_cycles +
                    outputs * depth / (products_per_cycle * efficiency * busy);
    return parts > 1 ? cycles + finish_launch_cycles + outputs * partial_sum_cycles : cycles;
}

typedef struct estimate {
    double cycles;
    int32_t parts;
} estimate;

static estimate best_split(const hn_tile_model *model, int32_t point, const hn_product *product,
                           const hone_device_info *device)
{
    static const int32_t splits[] = {PRODUCT_SPLITS};
    hn_tiling tiling = model->tiling_of(model->points[point].knobs);
    double efficiency = model->points[point].efficiency;
    int64_t outputs = product->batches * product->m * product->n;
    estimate best = {.cycles = INFINITY, .parts = 1};
    for (size_t i = 0; i < sizeof splits / sizeof splits[0]; i++) {
        if (splits[i] > 1 && outputs > PRODUCT_MOST_PARTIAL_SUMS / splits[i])
            break;
        double cycles = estimated_cycles(product, device, &tiling, efficiency, splits[i]);
        if (cycles < best.cycles)
            best = (estimate){.cycles = cycles, .parts = splits[i]};
    }
    return best;
}

bool hn_suggest_tiling(const hn_tile_model *model, const hone_problem *problem,
                       const hone_device_info *device, int32_t rank, int32_t *knobs)
{
    hn_product product;
    hn_product_analyse(problem, &product);
    estimate estimates[MOST_POINTS];
    int32_t count = model->count < MOST_POINTS ? model->count : MOST_POINTS;
    for (int32_t point = 0; point < count; point++)
        estimates[point] = best_split(model, point, &product, device);

    for (int32_t point = 0; point < count; point++) {
        double cycles = estimates[point].cycles;
        int32_t ahead = 0;
        for (int32_t other = 0; other < count; other++)
            ahead += other < point ? estimates[other].cycles <= cycles
                                   : estimates[other].cycles < cycles;
        if (ahead == rank) {
            memcpy(knobs, model->points[point].knobs, model->split_knob * sizeof *knobs);
            knobs[model->split_knob] = estimates[point].parts;
            return true;
        }
    }
    return false;
}
