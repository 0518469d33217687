#include "axpy.h"

#include <math.h>
#include <stdlib.h>

static const char source[] =
    "kernel void scale(global const float *x, long x_at, global float *y, long y_at, long length,\n"
    "                  float factor)\n"
    "{\n"
    "    long at = get_global_id(0);\n"
    "    if (at < length)\n"
    "        y[y_at + at] = factor * x[x_at + at];\n"
    "}\n";

static void launch(hone_recipe *recipe, const hone_tensor *from, const hone_tensor *to,
                   double factor, int32_t group)
{
    hone_launch_1d(recipe, "scale", hone_element_count(from), group);
    hone_arg_tensor(recipe, from);
    hone_arg_tensor(recipe, to);
    hone_arg_long(recipe, hone_element_count(from));
    hone_arg_float(recipe, (float)factor);
}

static bool describe_direct(void *user, const hone_problem *problem, const int32_t *knobs,
                            hone_recipe *recipe)
{
    const hone_tensor *x = hone_operand(problem, AXPY_X);
    if (hone_element_count(x) % 2)
        return hone_refuse(recipe, "the length is odd");
    launch(recipe, x, hone_operand(problem, AXPY_Y), hone_attr_real(problem, 0), knobs[0]);
    return true;
}

static bool describe_staged(void *user, const hone_problem *problem, const int32_t *knobs,
                            hone_recipe *recipe)
{
    const hone_tensor *x = hone_operand(problem, AXPY_X);
    hone_tensor stage = hone_scratch(recipe, HONE_F32, x->rank, x->shape);
    launch(recipe, x, &stage, hone_attr_real(problem, 0), knobs[0]);
    launch(recipe, &stage, hone_operand(problem, AXPY_Y), 1, knobs[0]);
    return true;
}

static bool reference(void *user, const hone_problem *problem, hone_data *data)
{
    int64_t index[HONE_MAX_RANK];
    while (hone_next_output(data, AXPY_Y, index)) {
        double value = hone_attr_real(problem, 0) * hone_read(data, AXPY_X, index);
        hone_expect(data, value, 2 * HONE_EPSILON * fabs(value));
    }
    return true;
}

static void bucket(void *user, const hone_problem *problem, hone_bucket *bucket)
{
    hone_bucket_extent(bucket, "length",
                       hone_round_extent(hone_element_count(hone_operand(problem, AXPY_X)), 1));
}

static const hone_knob knobs[] = {HONE_HOST_KNOB("GROUP", 32, 32, 64), HONE_END};

const hone_variant test_axpy_direct = {.size = sizeof(hone_variant),
                                       .name = "direct",
                                       .source = source,
                                       .knobs = knobs,
                                       .describe = describe_direct};
const hone_variant test_axpy_staged = {.size = sizeof(hone_variant),
                                       .name = "staged",
                                       .source = source,
                                       .knobs = knobs,
                                       .describe = describe_staged};

static const hone_operand_def operands[] = {
    HONE_OPERAND("x", HONE_OPERAND_IN | HONE_OPERAND_OVERWRITABLE, HONE_TYPE(HONE_F32)),
    HONE_OUTPUT("y", HONE_TYPE(HONE_F32)), HONE_END};
static const hone_attr_def attrs[] = {HONE_ATTR("factor", HONE_ATTR_REAL, HONE_ATTR_KEY_NONE, 1),
                                      HONE_END};
static const hone_variant *const variants[] = {&test_axpy_direct, &test_axpy_staged, NULL};

const hone_operator test_axpy = {.size = sizeof(hone_operator),
                                 .name = "test.axpy",
                                 .operands = operands,
                                 .attrs = attrs,
                                 .variants = variants,
                                 .reference = reference,
                                 .bucket = bucket};

hone_runtime *axpy_runtime(hone_mode mode, const char *cache_path)
{
    hone_runtime *runtime = test_runtime(mode, cache_path);
    assert_ok(hone_register_operator(runtime, &test_axpy));
    return runtime;
}

void axpy_open(axpy_call *call, int64_t length, double factor)
{
    double *values = malloc((length + 1) * sizeof *values);
    for (int64_t at = 0; at < length; at++)
        values[at] = (double)at;
    call->x = test_upload(hone_dense(NULL, HONE_F32, 1, &length), values);
    call->y = test_upload(hone_dense(NULL, HONE_F32, 1, &length), NULL);
    free(values);
    call->operands[AXPY_X] = &call->x;
    call->operands[AXPY_Y] = &call->y;
    call->factor = hone_real("factor", factor);
    call->call = hone_make_call("test.axpy", call->operands, 2, &call->factor, 1);
}

void axpy_close(const axpy_call *call)
{
    test_release(&call->x);
    test_release(&call->y);
}

hone_status axpy_run(hone_runtime *runtime, const axpy_call *call)
{
    return hone_run(runtime, &call->call, test_opencl()->queue, 0, NULL, NULL);
}

bool axpy_holds(const axpy_call *call, double factor)
{
    const hone_tensor *y = call->operands[AXPY_Y];
    float *values = malloc(hone_buffer_bytes(y));
    bool holds =
        values && clEnqueueReadBuffer(test_opencl()->queue, y->buffer, CL_TRUE, 0,
                                      hone_buffer_bytes(y), values, 0, NULL, NULL) == CL_SUCCESS;
    for (int64_t at = 0; holds && at < y->shape[0]; at++)
        holds = values[y->offset + at] == factor * (double)at;
    free(values);
    return holds;
}
