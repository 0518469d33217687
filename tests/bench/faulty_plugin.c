/* test.copy, y = x, whose attribute makes it give a wrong result, end the process, or print its
 * buffers. */
#include <hone/extend.h>
#include <signal.h>

enum { X, Y };
enum { NONE, WRONG, DIES, TELLS };

static const char source[] =
    "kernel void copy(global const float *x, long x_at, global float *y, long y_at, float error)\n"
    "{\n"
    "    y[y_at + get_global_id(0)] = x[x_at + get_global_id(0)] + error;\n"
    "#if TELLS\n"
    "    if (get_global_id(0) == 0) printf(\"buffers %lx %lx\\n\", (ulong)x, (ulong)y);\n"
    "#endif\n"
    "}";

static bool describe(void *user, const hone_problem *problem, const int32_t *knobs,
                     hone_recipe *recipe)
{
    if (hone_attr_int(problem, 0) == DIES)
        raise(SIGKILL);
    hone_define(recipe, "TELLS", hone_attr_int(problem, 0) == TELLS);
    hone_launch_1d(recipe, "copy", hone_operand(problem, X)->shape[0], knobs[0]);
    hone_arg_tensor(recipe, hone_operand(problem, X));
    hone_arg_tensor(recipe, hone_operand(problem, Y));
    hone_arg_float(recipe, hone_attr_int(problem, 0) == WRONG ? 1 : 0);
    return true;
}

static bool reference(void *user, const hone_problem *problem, hone_data *data)
{
    int64_t index[HONE_MAX_RANK];
    while (hone_next_output(data, Y, index))
        hone_expect(data, hone_read(data, X, index), 0);
    return true;
}

static const hone_variant plain = {
    .size = sizeof(hone_variant),
    .name = "plain",
    .source = source,
    .knobs = (const hone_knob[]){HONE_HOST_KNOB("GROUP", 1, 1, 2), HONE_END},
    .describe = describe,
};

static const char *const faults[] = {"none", "wrong", "dies", "tells", NULL};

static const hone_operator copy = {
    .size = sizeof(hone_operator),
    .name = "test.copy",
    .operands = (const hone_operand_def[]){HONE_INPUT("x", HONE_TYPE(HONE_F32)),
                                           HONE_OUTPUT("y", HONE_TYPE(HONE_F32)), HONE_END},
    .attrs = (const hone_attr_def[]){HONE_CHOICE_ATTR("fault", faults, 0), HONE_END},
    .variants = (const hone_variant *const[]){&plain, NULL},
    .reference = reference,
};

hone_status hone_plugin_v1(hone_runtime *runtime)
{
    return hone_register_operator(runtime, &copy);
}
