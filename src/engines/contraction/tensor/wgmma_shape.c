/* What follows from the wgmma variant's knobs: its warps, and how it shares out local memory. */
#include "ops/common/sizes.h"
#include "wgmma.h"

enum { MOST_STAGES = 12, WIDEST_BESIDE_EXTRAS = 128 };
/* Of the 227 KiB, one is lost to alignment and one holds the mbarriers. */
enum { LOCAL_BYTES = 225 * 1024 };

static int32_t stage_bytes(const int32_t *knobs)
{
    return TENSOR_ELEMENT_BYTES * (knobs[TILE_M] + knobs[TILE_N]) * TILE_K * knobs[SLICES];
}

/* Two strips of y for each warp come first, then stages, then more strips. */
static const char *share_local_memory(const int32_t *knobs, hn_wgmma_shape *shape)
{
    int32_t strip_width = PANEL_WIDTH(knobs[TILE_N]);
    int32_t strips = knobs[TILE_N] / strip_width;
    int32_t slot_bytes = shape->consumer_warps * WARP_ROWS * strip_width * TENSOR_ELEMENT_BYTES;
    int32_t most_stages =
        (LOCAL_BYTES - (int32_t)hn_min(strips, 2) * slot_bytes) / stage_bytes(knobs);
    shape->stages = (int32_t)hn_min(most_stages, MOST_STAGES) - knobs[SPARE_STAGES];
    int32_t ring_bytes = shape->stages * stage_bytes(knobs);
    shape->strip_slots = (int32_t)hn_min(strips, (LOCAL_BYTES - ring_bytes) / slot_bytes);
    if (shape->stages < 3)
        return "too few stages fit in local memory";
    if (knobs[SPARE_STAGES] &&
        (LOCAL_BYTES - ring_bytes - stage_bytes(knobs)) / slot_bytes >= strips)
        return "the strips of y need no more room";
    if (stage_bytes(knobs) / knobs[SLICES] + slot_bytes <
        WARPGROUP_ROWS * TILE_K * TENSOR_ELEMENT_BYTES)
        return "a warpgroup would read past the end of local memory";
    return NULL;
}

const char *hn_wgmma_apply(const int32_t *knobs, hn_product *product, hn_wgmma_shape *shape)
{
    if (knobs[TRANSPOSED]) {
        if (hn_row_access(&product->y) != ACCESS_ALIGNED || !hn_product_can_transpose(product))
            return "the transposed form needs an aligned y, and a plain b";
        for (int extra = PRODUCT_C; extra <= PRODUCT_E; extra++)
            if (product->matrices[extra].tensor && !hn_extra_repeats(product, extra))
                return "the transposed form would read c, d or e across its rows";
        hn_product_transpose(product);
    }
    if (knobs[TILE_N] > 16 && knobs[TILE_N] % 32 && !hn_lines_of_b(product).along_k)
        return "b's rows would be copied in many short pieces";
    if (knobs[FUSED] && (knobs[SPLIT] == 1 || knobs[TILE_N] > WIDEST_FUSED))
        return "only a split with narrow tiles can be fused";
    shape->consumer_warps = WARPGROUP_WARPS * (int32_t)hone_ceil_div(knobs[TILE_M], WARPGROUP_ROWS);
    /* Two warpgroups have 168 registers a work-item, too few for a wide tile's sums and extras. */
    shape->shares_registers = shape->consumer_warps > WARPGROUP_WARPS &&
                              knobs[TILE_N] > WIDEST_BESIDE_EXTRAS &&
                              (product->c.tensor || product->epilogue);
    if (shape->shares_registers && product->b.has_windows)
        return "the loaders would have too few registers for so many pixels";
    return share_local_memory(knobs, shape);
}
