/* One row by quantised or 16-bit lines, on NVIDIA's GPUs: see gemv/gemv.cl. */
#include "ops/common/sizes.h"
#include "stream/lines.h"

#include "../../../cl/engines/contraction/gemv/plan.h"
#include "ops/common/matrix_unit.h"

#include <string.h>

extern const char hn_cl_engines_contraction_gemv_gemv[];

enum { WARPS, LINES, STREAMED };
enum { LANES = 32, SHORT_K = 256, FEW_LINES = 1024, MOST_HELD_BYTES = 96 * 1024 };

static const hone_knob knob_list[] = {
    [WARPS] = HONE_KNOB("WARPS", 4, 4, 8, 16, 32),
    [LINES] = HONE_KNOB("LINES", 2, 1, 2, 4, 8),
    [STREAMED] = STREAMED_KNOB,
    HONE_END,
};

static int64_t most_k(const hn_product *product)
{
    return hn_max(hone_round_extent(product->k, 1), SHORT_K);
}

static int32_t gate_members(const hn_product *product)
{
    return product->members.is_gated ? 2 : 1;
}

static int64_t most_sums(const hone_device_info *device)
{
    return device->declared_local_bytes / 48;
}

static int32_t stage_pieces(const hn_product *product, const int32_t *knobs)
{
    return product->format ? knobs[LINES] * hn_line_pieces(product, GEMV_STEP) + 1 : 0;
}

static const char *problem_refusal(const hn_product *product, const hone_device_info *device)
{
    if (!hn_has_mma(device))
        return "it needs the warps of NVIDIA's compute capability 8.0";
    if (product->m != 1 || product->batches != 1 || hn_row_access(&product->a) != ACCESS_ALIGNED ||
        product->b.layout != MATRIX_COLUMN_MAJOR)
        return "it is for one aligned row, and lines along k";
    if (product->format
            ? product->precision != HONE_PRECISION_INT8
            : product->b.tensor->dtype == HONE_F32 || hn_line_access(&product->b) != ACCESS_ALIGNED)
        return "b must be of a 16-bit type and aligned, or quantised with the precision int8";
    if (product->members.is_gated && product->members.formats[1] != product->format)
        return "a gate's members must have one format";
    if (product->k <= SHORT_K && product->n > FEW_LINES)
        return "the lines are too short for a warp";
    return product->b.strides.column > INT32_MAX / 16 ? "the lines are too far apart" : NULL;
}

static const char *knob_refusal(const hn_product *product, const hone_device_info *device,
                                const int32_t *knobs)
{
    const int64_t k = most_k(product),
                  stage_bytes = 16 * knobs[WARPS] * stage_pieces(product, knobs);
    if (gate_members(product) * hone_ceil_div(k, GEMV_STEP) > knobs[WARPS])
        return "the warps do not span a line";
    if ((product->format ? stage_bytes : 2 * 2 * GEMV_STEP * knobs[WARPS] * knobs[LINES] * 3 / 4) >
        MOST_HELD_BYTES)
        return "the lines on their way do not fit in registers";
    const int64_t row_bytes = product->format ? k * 3 / 2 : 4 * k;
    if (row_bytes + stage_bytes + 4 * (most_sums(device) + 2 * LANES * knobs[WARPS]) >
        device->declared_local_bytes)
        return "the row and the lines do not fit in local memory";
    return NULL;
}

/* Each group gets about as many bytes, in as few whole rounds of the device as their sums allow.
 * Returns the number of groups. */
static int64_t share_lines(const hone_problem *problem, const hn_product *product,
                           const hone_device_info *device, int32_t warps, hn_gemv_plan *plan)
{
    const int64_t team_warps = plan->team_warps.value, gated = gate_members(product);
    const int count = product->members.count && gated == 1 ? product->members.count : 1;
    int64_t lines[HN_MEMBERS], line_bytes[HN_MEMBERS], bytes = 0, groups = 0;
    for (int member = 0; member < count; member++) {
        hn_product own;
        hn_analyse_member(problem, member, &own);
        lines[member] = own.n;
        line_bytes[member] = hn_row_extent(own.format, own.k);
        bytes += own.n * line_bytes[member];
    }
    const int64_t most_lines = hn_min(most_sums(device) / (gated * team_warps), LANES * warps);
    const int64_t rounds = hone_ceil_div(product->n, most_lines * device->compute_units);
    /* A member's last group may be nearly empty. */
    const int64_t group_bytes =
        hone_ceil_div(bytes, hn_max(rounds * device->compute_units - (count - 1), 1));
    for (int member = 0; member < count; member++) {
        const int64_t each = hn_min(hone_ceil_div(group_bytes, line_bytes[member]), most_lines);
        plan->shares[member] =
            (hn_gemv_share){(int32_t)groups, (int32_t)each,
                            (int32_t)hone_ceil_div(each, warps / (gated * team_warps))};
        groups += hone_ceil_div(lines[member], each);
    }
    return groups;
}

static bool describe(void *user, const hone_problem *problem, const int32_t *knobs,
                     hone_recipe *recipe)
{
    const hone_device_info *device = hone_recipe_device(recipe);
    hn_product product;
    hn_product_analyse(problem, &product);
    const char *reason = problem_refusal(&product, device);
    if (reason || (reason = knob_refusal(&product, device, knobs)))
        return hone_refuse(recipe, reason);
    if (!hn_product_can_tile(recipe, &product, 1, 1, 1))
        return false;

    hn_gemv_plan plan = {.team_warps = hn_make_divisor(hone_ceil_div(product.k, GEMV_STEP)),
                         .streamed = knobs[STREAMED]};
    const int64_t groups = share_lines(problem, &product, device, knobs[WARPS], &plan),
                  items = LANES * knobs[WARPS];
    hn_define_loaders(recipe, &product, ACCESS_ALIGNED);
    hn_define_epilogue(recipe, &product, ACCESS_STRIDED);
    hone_define(recipe, "GATED", product.members.is_gated);
    hone_define(recipe, "MOST_K", most_k(&product));
    hone_define(recipe, "MOST_SUMS", most_sums(device));
    hone_define(recipe, "CLAIMED_BYTES", device->declared_local_bytes * 33 / 64);
    hone_define(recipe, "STAGE_PIECES", stage_pieces(&product, knobs));
    hone_launch_1d(recipe, "matmul_gemv", groups * items, items);
    hn_product_arguments(recipe, &product, &(hn_split){.parts = 1, .depth = product.k});
    hone_arg_raw(recipe, &plan, sizeof plan);
    return true;
}

static bool suggest(void *user, const hone_problem *problem, const hone_device_info *device,
                    int32_t rank, int32_t *knobs)
{
    static const int32_t choices[][STREAMED] = {{32, 2}, {16, 4}, {16, 2}, {16, 8}, {32, 4},
                                                {16, 1}, {8, 4},  {8, 2},  {32, 1}, {8, 1}};
    hn_product product;
    hn_product_analyse(problem, &product);
    if (problem_refusal(&product, device))
        return false;
    /* The largest group has too few registers for the code of several members. */
    const bool has_several = product.members.count > gate_members(&product);
    for (size_t i = has_several; i < sizeof choices / sizeof choices[0]; i++) {
        if (knob_refusal(&product, device, choices[i]) || rank-- > 0)
            continue;
        memcpy(knobs, choices[i], sizeof choices[i]);
        return true;
    }
    return false;
}

const hone_variant hn_product_gemv = {
    .size = sizeof(hone_variant),
    .name = "gemv",
    .source = hn_cl_engines_contraction_gemv_gemv,
    .knobs = knob_list,
    .describe = describe,
    .suggest = suggest,
};
