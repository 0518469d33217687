#include "conv.h"

#include "ops/common/launch.h"
#include "ops/common/matrix_unit.h"

extern const char hn_cl_ops_conv_pad[];

const int32_t hn_channels_last[] = {AXIS_N, AXIS_D, AXIS_H, AXIS_W, AXIS_C};
static const int32_t channels_first[] = {AXIS_N, AXIS_C, AXIS_D, AXIS_H, AXIS_W};

static void run_with_epilogue(hone_recipe *recipe, const hn_conv *conv, hone_call call)
{
    static const char *const unchanged[] = {"x", "d", "e"};
    hone_step_operator(recipe, &call);
    if (conv->epilogue)
        hn_step_expression(recipe, unchanged);
}

/* ---- product ---- */

/* matmul has its operands in the same order. */
static bool describe_product(void *user, const hone_problem *problem, const int32_t *knobs,
                             hone_recipe *recipe)
{
    hn_conv conv;
    hone_tensor matrices[CONV_OPERANDS];
    const hone_tensor *operands[CONV_OPERANDS] = {NULL};
    hn_conv_of(problem, &conv);
    if (!hn_conv_is_pointwise(&conv))
        return hone_refuse(recipe, "it is for 1 x 1, with no stride and no padding");
    for (int at = 0; at < CONV_OPERANDS; at++) {
        if (!conv.views[at].dtype)
            continue;
        if (at == CONV_W ? !hn_conv_filters(&conv, true, &matrices[at])
                         : !hn_conv_matrices(&conv, &conv.views[at], &matrices[at]))
            return hone_refuse(recipe, "an operand's pixels do not lie evenly");
        operands[at] = &matrices[at];
    }
    run_with_epilogue(recipe, &conv, hone_make_call("matmul", operands, CONV_OPERANDS, NULL, 0));
    return true;
}

const hone_variant hn_conv_product = {
    .size = sizeof(hone_variant),
    .name = "product",
    .describe = describe_product,
};

/* ---- reordered ---- */

enum { PIECE = 8, PAD_GROUP = 256 };

static hone_tensor scratch_like(hone_recipe *recipe, const hone_tensor *view, const int32_t *order)
{
    int64_t shape[CONV_RANK];
    for (int place = 0; place < CONV_RANK; place++)
        shape[place] = view->shape[order[place]];
    const hone_tensor dense = hone_scratch(recipe, view->dtype, CONV_RANK, shape);
    hone_tensor copy = dense;
    for (int place = 0; place < CONV_RANK; place++) {
        copy.shape[order[place]] = dense.shape[place];
        copy.strides[order[place]] = dense.strides[place];
    }
    return copy;
}

hone_tensor hn_conv_copy(hone_recipe *recipe, const hone_tensor *view, const int32_t *order)
{
    const hone_tensor copy = scratch_like(recipe, view, order);
    const hone_tensor *operands[] = {view, NULL, NULL, NULL, NULL, NULL, &copy};
    const hone_attr same = hone_text("expression", "a");
    const hone_call call = hone_make_call("map", operands, 7, &same, 1);
    hone_step_operator(recipe, &call);
    return copy;
}

/* A copy with the channels last, and zeros after them up to whole pieces. */
static hone_tensor copy_padded(hone_recipe *recipe, const hone_tensor *view)
{
    hone_tensor padded = *view;
    const int64_t pieces = hone_ceil_div(view->shape[AXIS_C], PIECE);
    padded.shape[AXIS_C] = pieces * PIECE;
    padded = scratch_like(recipe, &padded, hn_channels_last);
    const hn_conv_grid grid = {hn_make_divisor(pieces), hn_make_divisor(view->shape[AXIS_W]),
                               hn_make_divisor(view->shape[AXIS_H]),
                               hn_make_divisor(view->shape[AXIS_D]),
                               hone_element_count(&padded) / PIECE};
    hone_launch_1d(recipe, "conv_pad", grid.pieces,
                   hn_fit_group(hone_recipe_device(recipe), PAD_GROUP));
    hone_arg_raw(recipe, &grid, sizeof grid);
    hone_arg_raw(recipe, view->strides, sizeof(hn_conv_steps));
    hone_arg_int(recipe, (int32_t)view->shape[AXIS_C]);
    hone_arg_tensor(recipe, view);
    hone_arg_tensor(recipe, &padded);
    return padded;
}

/* Takes away the axes that hn_conv_of added. */
static hone_tensor with_rank(hone_tensor view, int32_t rank)
{
    for (int32_t axis = AXIS_D; axis < CONV_RANK; axis++) {
        view.shape[axis] = axis < rank ? view.shape[axis + CONV_RANK - rank] : 0;
        view.strides[axis] = axis < rank ? view.strides[axis + CONV_RANK - rank] : 0;
    }
    view.rank = rank;
    return view;
}

static void convolve(hone_recipe *recipe, const hone_problem *problem, const hn_conv *conv)
{
    const int32_t rank = hone_operand(problem, CONV_X)->rank, axes = rank - HN_FIRST_SPATIAL_AXIS;
    const hone_tensor x = with_rank(conv->x, rank), w = with_rank(conv->w, rank);
    const hone_tensor *operands[CONV_OPERANDS] = {&x, &w};
    for (int at = CONV_BIAS; at < CONV_OPERANDS; at++)
        operands[at] = hone_operand(problem, at);
    hone_attr attrs[] = {hone_ints("stride", 0, NULL), hone_ints("padding", 0, NULL),
                         hone_ints("padding_end", 0, NULL), hone_ints("dilation", 0, NULL),
                         hone_int("groups", conv->groups)};
    for (int32_t at = 0; at < axes; at++) {
        const hn_conv_axis *axis = &conv->axes[CONV_RANK - axes + at];
        const int64_t values[] = {axis->stride, axis->padding, axis->padding_end, axis->dilation};
        for (int attr = CONV_STRIDE; attr <= CONV_DILATION; attr++)
            attrs[attr].ints[attrs[attr].count++] = values[attr];
    }
    run_with_epilogue(recipe, conv,
                      hone_make_call("conv", operands, CONV_OPERANDS, attrs, CONV_GROUPS + 1));
}

/* Tensor cores need whole, aligned pieces of channels. Padding may not outgrow the operands. */
static bool can_align(const hn_conv *conv, const hone_device_info *device)
{
    const int64_t padded = hone_ceil_div(conv->channels, PIECE) * PIECE;
    const double inputs = (double)(hone_element_count(&conv->x) + hone_element_count(&conv->w));
    return hn_has_mma(device) && hn_half_type(conv->x.dtype, conv->w.dtype, HONE_PRECISION_EXACT) &&
           (conv->groups == 1 || padded == conv->channels) &&
           inputs * (double)(padded - conv->channels) <=
               (double)conv->channels * (double)hone_element_count(&conv->y) &&
           inputs * PIECE < INT32_MAX;
}

static bool describe_reordered(void *user, const hone_problem *problem, const int32_t *knobs,
                               hone_recipe *recipe)
{
    hn_conv conv;
    hone_tensor filters;
    hn_conv_of(problem, &conv);
    if (hone_element_count(&conv.w) == 0 || !hn_conv_is_narrow(&conv))
        return hone_refuse(recipe, "w is empty, or an operand needs 64-bit offsets");
    const bool aligns = can_align(&conv, hone_recipe_device(recipe));
    const bool is_last = aligns || hn_has_channels_last(&conv.x);
    const bool copies_x = aligns && (!hn_has_channels_last(&conv.x) ||
                                     hone_vector_width(&conv.x, AXIS_C, PIECE) < PIECE),
               copies_w = !hn_conv_filters(&conv, is_last, &filters);
    if ((!copies_x && !copies_w) || hn_conv_suits_tensor_cores(problem, hone_recipe_device(recipe)))
        return hone_refuse(recipe, "x and w are in order already");
    hone_define(recipe, "DTYPE", conv.x.dtype);
    if (aligns && conv.channels % PIECE != 0) {
        conv.x = copy_padded(recipe, &conv.x);
        conv.w = copy_padded(recipe, &conv.w);
    } else {
        conv.x = copies_x ? hn_conv_copy(recipe, &conv.x, hn_channels_last) : conv.x;
        conv.w = copies_w
                     ? hn_conv_copy(recipe, &conv.w, is_last ? hn_channels_last : channels_first)
                     : conv.w;
    }
    convolve(recipe, problem, &conv);
    return true;
}

const hone_variant hn_conv_reordered = {
    .size = sizeof(hone_variant),
    .name = "reordered",
    .source = hn_cl_ops_conv_pad,
    .describe = describe_reordered,
};
