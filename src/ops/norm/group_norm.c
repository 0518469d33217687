/* layer_norm over each group of channels of x [N, C, ...], with a weight and a bias for each
 * channel. */
#include "norm.h"

#include "base/error.h"
#include "ops/common/views.h"

#include <inttypes.h>

enum { GROUPS = EPS + 1 };
enum { CHANNEL_AXIS = 1 };

static const hone_attr_def attrs[] = {
    HN_NORM_EPS_ATTR,
    HONE_ATTR("groups", HONE_ATTR_INT, HONE_ATTR_REQUIRED | HONE_ATTR_KEY_NONE, 0),
    HONE_END,
};

hone_status hn_check_groups(const hone_problem *problem, int64_t groups)
{
    const hone_tensor *x = hone_operand(problem, X);
    if (x->rank <= CHANNEL_AXIS || x->rank == HONE_MAX_RANK)
        return hone_reject(problem, "x is %s; it must be [N, C] and up to %d more axes",
                           hone_shape_text(x).text, HONE_MAX_RANK - 3);
    if (groups < 1 || x->shape[CHANNEL_AXIS] % groups)
        return hone_reject(problem,
                           "groups is %" PRId64
                           " and x is %s; it must be positive, and divide x's %" PRId64 " channels",
                           groups, hone_shape_text(x).text, x->shape[CHANNEL_AXIS]);
    return HONE_OK;
}

static hone_status check(void *user, hone_problem *problem)
{
    HN_TRY(hn_check_groups(problem, hone_attr_int(problem, GROUPS)));
    return hn_norm_check(problem, CHANNEL_AXIS);
}

void hn_view_groups(hn_rows *rows, int64_t groups)
{
    for (hone_tensor *split = rows->views; split < rows->views + ROWS_VIEWS; split++)
        if (split->dtype)
            *split =
                hn_split_axis(split, CHANNEL_AXIS, groups, split->shape[CHANNEL_AXIS] / groups);
    rows->axes = ~0U << (CHANNEL_AXIS + 1);
}

static void view(const hone_problem *problem, hn_rows *rows)
{
    hn_norm_view(problem, CHANNEL_AXIS, rows);
    hn_view_groups(rows, hone_attr_int(problem, GROUPS));
}

static void example(void *user, hone_problem *problem, uint64_t seed)
{
    int64_t groups = hone_draw(&seed, 1, 4) << hone_draw(&seed, 0, 2);
    int64_t shape[] = {hone_draw(&seed, 1, 3), groups * hone_draw(&seed, 1, 4),
                       hone_draw(&seed, 1, 12) << hone_draw(&seed, 0, 3), hone_draw(&seed, 1, 8)};
    int32_t rank = (int32_t)hone_draw(&seed, 2, 4);
    hn_norm_example(problem, rank, shape, CHANNEL_AXIS, seed);
    hone_set_attr(problem, hone_int("groups", groups));
}

static const hn_rows_operator lines = {ROWS_STANDARDISE, view};

const hone_operator hn_op_group_norm = {
    .size = sizeof(hone_operator),
    .name = "group_norm",
    .operands = hn_norm_operands,
    .attrs = attrs,
    .variants = hn_normalise_variants,
    .check = check,
    .reference = hn_norm_reference,
    .bucket = hn_normalise_bucket,
    .generate = hn_norm_generate,
    .example = example,
    .user = (void *)&lines,
};

hone_status hone_group_norm(hone_runtime *runtime, const hone_tensor *x, int64_t groups,
                            const hone_tensor *weight, const hone_tensor *bias, double eps,
                            const hone_tensor *y, HN_QUEUE_PARAMETERS)
{
    const hone_tensor *tensors[] = {x, weight, bias, y};
    const hone_attr values[] = {hone_real("eps", eps), hone_int("groups", groups)};
    return HN_RUN("group_norm", tensors, values, 2);
}
