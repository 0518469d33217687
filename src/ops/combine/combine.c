/* y[s] = sparse[s] + gate[s] coarse[s / block], on [B, H, S, D]. */
#include "engines/map/map.h"
#include "ops/common/views.h"

#include <hone/ops.h>
#include <inttypes.h>
#include <math.h>

extern const hone_variant hn_combine_unfused;

enum { COARSE, SPARSE, GATE, Y };
enum { BLOCK };
enum { ROW_AXIS = 2, RANK = 4 };

static const hone_operand_def operands[] = {
    HN_VALUES("coarse", 0, HONE_FLOAT_TYPES),
    HN_VALUES("sparse", HONE_OPERAND_OVERWRITABLE, HONE_FLOAT_TYPES),
    HN_VALUES("gate", HONE_OPERAND_OPTIONAL, HONE_FLOAT_TYPES),
    HONE_OUTPUT("y", HONE_FLOAT_TYPES),
    HONE_END,
};

static const hone_attr_def attrs[] = {
    HONE_ATTR("block", HONE_ATTR_INT, HONE_ATTR_REQUIRED | HONE_ATTR_KEY_ROUNDED, 0),
    HONE_END,
};

static hone_status check(void *user, hone_problem *problem)
{
    const hone_tensor *sparse = hone_operand(problem, SPARSE);
    int64_t block = hone_attr_int(problem, BLOCK);
    if (sparse->rank != RANK)
        return hone_reject(problem, "sparse is %s; it must be [B, H, S, D]",
                           hone_shape_text(sparse).text);
    if (block < 1 || sparse->shape[ROW_AXIS] % block != 0)
        return hone_reject(problem,
                           "block is %" PRId64 " and sparse is %s; block must be positive and "
                           "divide the rows",
                           block, hone_shape_text(sparse).text);

    hone_tensor blocks = *sparse;
    blocks.shape[ROW_AXIS] /= block;
    hone_status status = hn_require_like(problem, "coarse", hone_operand(problem, COARSE),
                                         "sparse with one row a block", &blocks);
    if (status == HONE_OK)
        status = hn_require_like(problem, "gate", hone_operand(problem, GATE), "sparse", sparse);
    if (status != HONE_OK)
        return status;

    hone_tensor y = hone_dense(NULL, sparse->dtype, RANK, sparse->shape);
    return hone_expect_output(problem, Y, &y);
}

/* With the rows split into blocks, coarse is an ordinary broadcast input. */
static void view(const hone_problem *problem, hn_map *map)
{
    const hone_tensor *coarse = hone_operand(problem, COARSE);
    const hone_tensor *gate = hone_operand(problem, GATE);
    int64_t blocks = coarse->shape[ROW_AXIS];
    int64_t block = hone_attr_int(problem, BLOCK);

    map->formula = gate ? "a + b * c" : "a + b";
    map->count = gate ? 4 : 3;
    map->views[0] = hn_split_axis(hone_operand(problem, Y), ROW_AXIS, blocks, block);
    map->views[1] = hn_split_axis(hone_operand(problem, SPARSE), ROW_AXIS, blocks, block);
    if (gate)
        map->views[3] = hn_split_axis(gate, ROW_AXIS, blocks, block);

    hone_tensor *repeated = &map->views[2];
    *repeated = hn_split_axis(coarse, ROW_AXIS, blocks, 1);
    repeated->shape[ROW_AXIS + 1] = block;
    repeated->strides[ROW_AXIS + 1] = 0;
}

static bool reference(void *user, const hone_problem *problem, hone_data *data)
{
    int64_t index[HONE_MAX_RANK];
    while (hone_next_output(data, Y, index)) {
        int64_t block[RANK] = {index[0], index[1], index[2] / hone_attr_int(problem, BLOCK),
                               index[3]};
        double gate = hone_operand(problem, GATE) ? hone_read(data, GATE, index) : 1;
        double product = gate * hone_read(data, COARSE, block);
        double sum = hone_read(data, SPARSE, index) + product;
        hone_expect(data, sum, HONE_EPSILON * (fabs(product) + fabs(sum)));
    }
    return true;
}

static void example(void *user, hone_problem *problem, uint64_t seed)
{
    hone_dtype dtype = (hone_dtype)hone_draw(&seed, HONE_F32, HONE_BF16);
    int64_t block = hone_draw(&seed, 1, 12);
    int64_t shape[RANK];
    shape[0] = hone_draw(&seed, 1, 2);
    shape[1] = hone_draw(&seed, 1, 3);
    shape[2] = hone_draw(&seed, 1, 4);
    shape[3] = hone_draw(&seed, 0, 1) ? 8 * hone_draw(&seed, 1, 4) : hone_draw(&seed, 1, 30);
    hone_set_operand(problem, COARSE, dtype, RANK, shape);
    shape[ROW_AXIS] *= block;
    hone_set_operand(problem, SPARSE, dtype, RANK, shape);
    if (hone_draw(&seed, 0, 1))
        hone_set_operand(problem, GATE, dtype, RANK, shape);
    hone_set_attr(problem, hone_int("block", block));
}

static const hn_map_operator mapping = {view};
static const hone_variant *const variants[] = {HN_MAP_VARIANTS, &hn_combine_unfused, NULL};

const hone_operator hn_op_vsa_combine = {
    .size = sizeof(hone_operator),
    .name = "vsa_combine",
    .operands = operands,
    .attrs = attrs,
    .variants = variants,
    .check = check,
    .reference = reference,
    .bucket = hn_map_bucket,
    .example = example,
    .user = (void *)&mapping,
};

hone_status hone_vsa_combine(hone_runtime *runtime, const hone_tensor *coarse,
                             const hone_tensor *sparse, const hone_tensor *gate, int64_t block,
                             const hone_tensor *y, cl_command_queue queue, cl_uint wait_count,
                             const cl_event *wait_list, cl_event *event)
{
    const hone_tensor *tensors[] = {coarse, sparse, gate, y};
    hone_attr attr = hone_int("block", block);
    hone_call call = hone_make_call("vsa_combine", tensors, 4, &attr, 1);
    return hone_run(runtime, &call, queue, wait_count, wait_list, event);
}
