#include "tile_model.h"

#include <math.h>

/* In cycles of a compute unit that does 128 multiply-adds in each. */
static const double products_per_cycle = 128;
static const double start_cycles = 2000;
static const double finish_launch_cycles = 9000;
static const double output_cycles = 0.25;
static const double partial_sum_cycles = 0.4;
/* Work-items on a compute unit, below which it idles in proportion. */
static const double items_to_fill = 128;

static double estimated_cycles(const hn_matmul *product, const hone_device_info *device,
                               const hn_tiling *tiling, int32_t parts)
{
    double tiles = (double)product->batches * ceil((double)product->m / tiling->m) *
                   ceil((double)product->n / tiling->n);
    double groups_per_unit = ceil(tiles * parts / device->compute_units);
    double depth = ceil((double)product->k / (parts * tiling->k)) * tiling->k;
    double outputs = groups_per_unit * tiling->m * tiling->n;
    double items = groups_per_unit * tiling->group;
    double busy = items > items_to_fill ? 1 : 0.8 * items / items_to_fill;

    double cycles = start_cycles + outputs * output_cycles +
                    outputs * depth / (products_per_cycle * tiling->efficiency * busy);
    return parts > 1 ? cycles + finish_launch_cycles + outputs * partial_sum_cycles : cycles;
}

static double best_split(const hn_matmul *product, const hone_device_info *device,
                         const hn_tiling *tiling, int32_t *parts)
{
    static const int32_t splits[] = {MATMUL_SPLITS};
    double best = INFINITY;
    *parts = 1;
    for (size_t i = 0; i < sizeof splits / sizeof splits[0]; i++) {
        double cycles = estimated_cycles(product, device, tiling, splits[i]);
        if (cycles < best) {
            best = cycles;
            *parts = splits[i];
        }
    }
    return best;
}

hn_tiling_choice hn_rank_tilings(const hn_matmul *product, const hone_device_info *device,
                                 const hn_tiling *tilings, int32_t count, int32_t rank)
{
    double cycles[MATMUL_MAX_TILINGS];
    int32_t parts[MATMUL_MAX_TILINGS];
    for (int32_t i = 0; i < count; i++)
        cycles[i] = best_split(product, device, &tilings[i], &parts[i]);

    for (int32_t i = 0; i < count; i++) {
        int32_t ahead = 0;
        for (int32_t other = 0; other < count; other++)
            ahead += cycles[other] < cycles[i] || (cycles[other] == cycles[i] && other < i);
        if (ahead == rank)
            return (hn_tiling_choice){.tiling = i, .parts = parts[i]};
    }
    return (hn_tiling_choice){.parts = 1};
}
