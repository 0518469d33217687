/* y = an expression of a to f, which broadcast, and of the scalars s, t and u. */
#include "engines/map/map.h"
#include "base/element.h"
#include "base/error.h"
#include "ops/common/views.h"

#include <hone/ops.h>
#include <math.h>

enum { A, Y = HN_MAP_INPUTS };
enum { EXPRESSION, S };

#define NUMBER_TYPES (HONE_TYPE(HONE_BYTES) - HONE_TYPE(HONE_F32))
#define INPUT(name, flags) HN_VALUES(name, HONE_OPERAND_OVERWRITABLE | (flags), NUMBER_TYPES)

static const hone_operand_def operands[] = {
    INPUT("a", 0),
    INPUT("b", HONE_OPERAND_OPTIONAL),
    INPUT("c", HONE_OPERAND_OPTIONAL),
    INPUT("d", HONE_OPERAND_OPTIONAL),
    INPUT("e", HONE_OPERAND_OPTIONAL),
    INPUT("f", HONE_OPERAND_OPTIONAL),
    HONE_OUTPUT("y", NUMBER_TYPES),
    HONE_END,
};

static const hone_attr_def attrs[] = {
    HN_EXPRESSION_ATTR("expression", hn_map_names, HONE_ATTR_REQUIRED),
    HONE_ATTR("s", HONE_ATTR_REAL, HONE_ATTR_KEY_NONE, 0),
    HONE_ATTR("t", HONE_ATTR_REAL, HONE_ATTR_KEY_NONE, 0),
    HONE_ATTR("u", HONE_ATTR_REAL, HONE_ATTR_KEY_NONE, 0),
    HONE_END,
};

static hone_status check(void *user, hone_problem *problem)
{
    const hn_expression *expression = hn_attr_expression(problem, EXPRESSION);
    hone_tensor y = {.rank = 0};
    for (int name = 0; hn_map_names[name]; name++) {
        const hone_tensor *input = name < HN_MAP_INPUTS ? hone_operand(problem, name) : NULL;
        bool given =
            name < HN_MAP_INPUTS ? input != NULL : hone_has_attr(problem, S + name - HN_MAP_INPUTS);
        if (!given && hn_expression_uses(expression, name))
            return hn_reject_missing_name(problem, EXPRESSION, name);
        if (input)
            HN_TRY(hn_broadcast_shape(problem, hn_map_names[name], input, &y));
    }
    y = hone_dense(NULL, hn_output_type(problem, Y, hone_operand(problem, A)->dtype), y.rank,
                   y.shape);
    return hone_expect_output(problem, Y, &y);
}

static void view(const hone_problem *problem, hn_map *map)
{
    const hone_tensor *y = hone_operand(problem, Y);
    map->expression = hn_attr_expression(problem, EXPRESSION);
    map->views[0] = *y;
    map->count = 2;
    for (int input = 0; input < HN_MAP_INPUTS; input++)
        map->count = hn_expression_uses(map->expression, input) ? input + 2 : map->count;

    /* One element of `a` stands for an input that is not used. */
    hone_tensor unused = *hone_operand(problem, A);
    unused.rank = 0;
    for (int input = 0; input + 1 < map->count; input++) {
        bool used = hn_expression_uses(map->expression, input);
        hone_broadcast(used ? hone_operand(problem, input) : &unused, y->rank, y->shape,
                       &map->views[1 + input]);
    }
    for (int scalar = 0; scalar < HN_MAP_SCALARS; scalar++)
        map->scalars[scalar] = (float)hone_attr_real(problem, S + scalar);
}

/* What an integer type keeps of a float: it drops the fraction, and saturates. */
static double saturated(double value, hone_dtype dtype)
{
    int64_t stored;
    hn_store_element(&stored, dtype, 0, isnan(value) ? 0 : trunc(value));
    return hn_load_element(&stored, dtype, 0);
}

/* What it keeps of another integer: the low bits. */
static double wrapped(double value, hone_dtype dtype)
{
    double least = saturated(-INFINITY, dtype);
    double period = ldexp(1, 8 * (int)hone_dtype_size(dtype));
    return dtype == HONE_I64 ? value : value - period * floor((value - least) / period);
}

static hn_bounded as_integer(hn_bounded x, hone_dtype dtype)
{
    double value = saturated(x.value, dtype);
    if (isinf(x.error))
        return (hn_bounded){value, INFINITY};
    double error = fmax(saturated(x.value + x.error, dtype) - value,
                        value - saturated(x.value - x.error, dtype));
    /* A double cannot hold i64's largest value. */
    return (hn_bounded){value, error + floor(fabs(value) * 0x1p-52)};
}

static bool reference(void *user, const hone_problem *problem, hone_data *data)
{
    const hn_expression *expression = hn_attr_expression(problem, EXPRESSION);
    hone_dtype dtype = hone_operand(problem, Y)->dtype;
    int copied = hn_expression_only_name(expression);
    bool exact = copied >= 0 && copied < HN_MAP_INPUTS &&
                 hn_map_copies_exactly(hone_operand(problem, copied)->dtype, dtype);
    hn_bounded values[HN_MAP_INPUTS + HN_MAP_SCALARS] = {{0}};
    for (int scalar = 0; scalar < HN_MAP_SCALARS; scalar++)
        values[HN_MAP_INPUTS + scalar].value = hone_attr_real(problem, S + scalar);

    int64_t index[HONE_MAX_RANK];
    while (hone_next_output(data, Y, index)) {
        for (int input = 0; input < HN_MAP_INPUTS; input++)
            if (hn_expression_uses(expression, input))
                values[input].value = hn_read_broadcast(problem, data, input, Y, index);
        hn_bounded y = exact ? values[copied] : hn_evaluate(expression, values);
        if (!hn_dtype_is_float(dtype))
            y = exact ? (hn_bounded){wrapped(y.value, dtype), 0} : as_integer(y, dtype);
        hone_expect(data, y.value, y.error);
    }
    return true;
}

/* A copy of integers gets the whole range that a double holds. A cast to one gets whole parts. */
static void generate(void *user, const hone_problem *problem, hone_data *data, uint64_t seed)
{
    bool copies = hn_expression_only_name(hn_attr_expression(problem, EXPRESSION)) >= 0;
    bool to_integer = !hn_dtype_is_float(hone_operand(problem, Y)->dtype);
    for (int input = 0; input < HN_MAP_INPUTS; input++) {
        const hone_tensor *x = hone_operand(problem, input);
        if (!x)
            continue;
        double reach = !to_integer ? 4 : copies && !hn_dtype_is_float(x->dtype) ? 0x1p52 : 100;
        if (hn_dtype_is_float(x->dtype))
            hone_fill_uniform(data, input, -reach, reach);
        else
            hone_fill_uniform(data, input, saturated(-fmax(reach, 100), x->dtype),
                              saturated(fmax(reach, 100), x->dtype));
    }
}

static void example(void *user, hone_problem *problem, uint64_t seed)
{
    static const struct {
        const char *text;
        int inputs;
    } expressions[] = {
        {"a", 1},
        {"silu(a) * b", 2},
        {"gelu(a + s * b)", 2},
        {"c > 0 ? a : max(a, t)", 3},
        {"relu(a * b + c) - d * e / (2 + abs(f))", 6},
    };
    int64_t drawn = hone_draw(&seed, 0, sizeof expressions / sizeof expressions[0] - 1);
    hone_dtype usual = (hone_dtype)hone_draw(&seed, HONE_F32, HONE_BF16);
    bool mixed = hone_draw(&seed, 0, 1);
    int32_t rank = (int32_t)hone_draw(&seed, 1, 3);
    int64_t full[HONE_MAX_RANK];
    for (int32_t axis = 0; axis < rank; axis++)
        full[axis] = hone_draw(&seed, 1, axis + 2 < rank ? 3 : 40);
    if (hone_draw(&seed, 0, 1))
        full[rank - 1] = 8 * hone_ceil_div(full[rank - 1], 8);

    for (int operand = A; operand <= Y; operand++) {
        int64_t shape[HONE_MAX_RANK];
        for (int32_t axis = 0; axis < rank; axis++)
            shape[axis] = operand == A || operand == Y || hone_draw(&seed, 0, 3) ? full[axis] : 1;
        if (operand < expressions[drawn].inputs || operand == Y)
            hone_set_operand(problem, operand,
                             mixed ? (hone_dtype)hone_draw(&seed, HONE_F32, HONE_U32) : usual, rank,
                             shape);
    }
    hone_set_attr(problem, hone_text("expression", expressions[drawn].text));
    hone_set_attr(problem, hone_real("s", 0.3));
    hone_set_attr(problem, hone_real("t", -0.5));
}

static const hn_map_operator mapping = {view};
static const hone_variant *const variants[] = {HN_MAP_VARIANTS, NULL};

const hone_operator hn_op_map = {
    .size = sizeof(hone_operator),
    .name = "map",
    .operands = operands,
    .attrs = attrs,
    .variants = variants,
    .check = check,
    .reference = reference,
    .bucket = hn_map_bucket,
    .generate = generate,
    .example = example,
    .user = (void *)&mapping,
};

hone_status hone_map(hone_runtime *runtime, const char *expression,
                     const hone_tensor *const *inputs, size_t input_count,
                     const hone_map_options *options, const hone_tensor *y, cl_command_queue queue,
                     cl_uint wait_count, const cl_event *wait_list, cl_event *event)
{
    hone_map_options given;
    HN_TRY(hone_copy_sized(&given, sizeof given, options, HONE_SIZE_THROUGH(hone_map_options, u),
                           "hone_map_options"));
    if (!inputs || input_count < 1 || input_count > HN_MAP_INPUTS)
        return hone_reject(NULL, "map: the call has %zu inputs; it takes 1 to %d",
                           inputs ? input_count : 0, HN_MAP_INPUTS);
    const hone_tensor *tensors[] = {[Y] = y};
    for (size_t input = 0; input < input_count; input++)
        tensors[input] = inputs[input];
    const hone_attr values[] = {hone_text("expression", expression), hone_real("s", given.s),
                                hone_real("t", given.t), hone_real("u", given.u)};
    hone_call call =
        hone_make_call("map", tensors, Y + 1, values, options ? S + HN_MAP_SCALARS : S);
    return hone_run(runtime, &call, queue, wait_count, wait_list, event);
}
