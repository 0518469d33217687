/* y = a + b, with broadcasting. */
#include "base/error.h"
#include "engines/map/map.h"
#include "ops/common/views.h"

#include <hone/ops.h>
#include <math.h>

enum { A, B, Y };

static const hone_operand_def operands[] = {
    HN_VALUES("a", HONE_OPERAND_OVERWRITABLE, HONE_FLOAT_TYPES),
    HN_VALUES("b", HONE_OPERAND_OVERWRITABLE, HONE_FLOAT_TYPES),
    HONE_OUTPUT("y", HONE_FLOAT_TYPES),
    HONE_END,
};

static hone_status check(void *user, hone_problem *problem)
{
    const hone_tensor *a = hone_operand(problem, A);
    const hone_tensor *b = hone_operand(problem, B);
    if (a->dtype != b->dtype)
        return hone_reject(problem, "a is %s and b is %s; they must have the same type",
                           hone_dtype_name(a->dtype), hone_dtype_name(b->dtype));

    hone_tensor y = *a;
    HN_TRY(hn_broadcast_shape(problem, "b", b, &y));
    y = hone_dense(NULL, a->dtype, y.rank, y.shape);
    return hone_expect_output(problem, Y, &y);
}

static void view(const hone_problem *problem, hn_map *map)
{
    const hone_tensor *y = hone_operand(problem, Y);
    map->formula = "a + b";
    map->count = 3;
    map->views[0] = *y;
    hone_broadcast(hone_operand(problem, A), y->rank, y->shape, &map->views[1]);
    hone_broadcast(hone_operand(problem, B), y->rank, y->shape, &map->views[2]);
}

static bool reference(void *user, const hone_problem *problem, hone_data *data)
{
    int64_t index[HONE_MAX_RANK];
    while (hone_next_output(data, Y, index)) {
        double sum = hn_read_broadcast(problem, data, A, Y, index) +
                     hn_read_broadcast(problem, data, B, Y, index);
        hone_expect(data, sum, HONE_EPSILON * fabs(sum));
    }
    return true;
}

static void example(void *user, hone_problem *problem, uint64_t seed)
{
    hone_dtype dtype = (hone_dtype)hone_draw(&seed, HONE_F32, HONE_BF16);
    int32_t rank = (int32_t)hone_draw(&seed, 1, 4);
    int64_t shapes[2][HONE_MAX_RANK];
    for (int32_t axis = 0; axis < rank; axis++) {
        int64_t extent = hone_draw(&seed, 1, axis + 2 < rank ? 3 : 40);
        extent = axis == rank - 1 && hone_draw(&seed, 0, 1) ? 8 * hone_ceil_div(extent, 8) : extent;
        shapes[A][axis] = hone_draw(&seed, 0, 7) ? extent : 1;
        shapes[B][axis] = hone_draw(&seed, 0, 3) ? extent : 1;
    }
    int32_t dropped = hone_draw(&seed, 0, 3) ? 0 : (int32_t)hone_draw(&seed, 0, rank);
    hone_set_operand(problem, A, dtype, rank, shapes[A]);
    hone_set_operand(problem, B, dtype, rank - dropped, shapes[B] + dropped);
}

static const hn_map_operator mapping = {view};
static const hone_variant *const variants[] = {HN_MAP_VARIANTS, NULL};

const hone_operator hn_op_add = {
    .size = sizeof(hone_operator),
    .name = "add",
    .operands = operands,
    .variants = variants,
    .check = check,
    .reference = reference,
    .bucket = hn_map_bucket,
    .example = example,
    .user = (void *)&mapping,
};

hone_status hone_add(hone_runtime *runtime, const hone_tensor *a, const hone_tensor *b,
                     const hone_tensor *y, cl_command_queue queue, cl_uint wait_count,
                     const cl_event *wait_list, cl_event *event)
{
    const hone_tensor *tensors[] = {a, b, y};
    hone_call call = hone_make_call("add", tensors, 3, NULL, 0);
    return hone_run(runtime, &call, queue, wait_count, wait_list, event);
}
