/* Each probe is a variant of one operator, y = x, and so is checked and timed like any case. */
#include "ceiling.h"

#include <stdio.h>
#include <stdlib.h>

#include "private.h"
#include "run.h"

extern const char hn_cl_bench_ceiling[];

enum { X, Y };
enum { ROUNDS = 4096, CHAINS = 12, GROUP = 256, WARP = 32, CPU_COPY_STRIP = 16384 };

typedef enum probe_kind { COPY, FMA, MMA, WGMMA, PROBE_COUNT } probe_kind;

typedef struct probe {
    const char *name;
    probe_kind kind;
} probe;

static probe probes[PROBE_COUNT] = {{"copy", COPY}, {"fma", FMA}, {"mma", MMA}, {"wgmma", WGMMA}};

static int lanes(const hone_device_info *device)
{
    const bool is_vector =
        device->float_lanes == 4 || device->float_lanes == 8 || device->float_lanes == 16;
    return device->kind == HONE_DEVICE_CPU && is_vector ? device->float_lanes : 1;
}

static int64_t elements_per_item(probe_kind kind, const hone_device_info *device)
{
    if (kind != COPY)
        return 1;
    return device->kind == HONE_DEVICE_CPU ? CPU_COPY_STRIP : 4;
}

static double operations_per_element(probe_kind kind, const hone_device_info *device)
{
    if (kind == FMA)
        return 2.0 * ROUNDS * CHAINS * lanes(device);
    if (kind == MMA)
        return 2.0 * ROUNDS * CHAINS * 16 * 8 * 16 / WARP;
    return 2.0 * ROUNDS * 64 * 256 * 16 / (4 * WARP);
}

static bool describe(void *user, const hone_problem *problem, const int32_t *knobs,
                     hone_recipe *recipe)
{
    const probe_kind kind = ((const probe *)user)->kind;
    const hone_device_info *device = hone_recipe_device(recipe);
    const int64_t per_item = elements_per_item(kind, device);
    const int64_t gpu_group = device->max_group < GROUP ? device->max_group : GROUP;
    hone_define(recipe, "PROBE", kind);
    hone_define(recipe, "DTYPE", HONE_F16);
    hone_define(recipe, "PER_ITEM", per_item);
    hone_define(recipe, "ROUNDS", ROUNDS);
    hone_define(recipe, "CHAINS", CHAINS);
    hone_define(recipe, "LANES", lanes(device));
    hone_launch_1d(recipe, "probe", hone_operand(problem, X)->shape[0] / per_item,
                   device->kind == HONE_DEVICE_CPU ? 1 : gpu_group);
    hone_arg_tensor(recipe, hone_operand(problem, X));
    hone_arg_tensor(recipe, hone_operand(problem, Y));
    return true;
}

static bool reference(void *user, const hone_problem *problem, hone_data *data)
{
    int64_t index[HONE_MAX_RANK];
    while (hone_next_output(data, Y, index))
        hone_expect(data, hone_read(data, X, index), 0);
    return true;
}

#define PROBE_VARIANT(kind, variant_name, variant_flags)                                           \
    &(const hone_variant)                                                                          \
    {                                                                                              \
        .size = sizeof(hone_variant), .name = (variant_name), .source = hn_cl_bench_ceiling,       \
        .describe = describe, .user = &probes[kind], .flags = (variant_flags)                      \
    }

static const hone_operator ceiling_operator = {
    .size = sizeof(hone_operator),
    .name = "bench.ceiling",
    .operands = (const hone_operand_def[]){HONE_INPUT("x", HONE_TYPE(HONE_F32)),
                                           HONE_OUTPUT("y", HONE_TYPE(HONE_F32)), HONE_END},
    .variants =
        (const hone_variant *const[]){PROBE_VARIANT(COPY, "copy", 0), PROBE_VARIANT(FMA, "fma", 0),
                                      PROBE_VARIANT(MMA, "mma", 0),
                                      PROBE_VARIANT(WGMMA, "wgmma", HONE_VARIANT_SM90A), NULL},
    .reference = reference,
};

static int64_t element_count(probe_kind kind, const hone_device_info *device)
{
    const bool is_cpu = device->kind == HONE_DEVICE_CPU;
    if (kind != COPY)
        return (int64_t)device->compute_units * (is_cpu ? 1024 : kind == FMA ? 8192 : 512);
    int64_t bytes = is_cpu ? 1 << 28 : 1 << 30;
    while (bytes > device->max_buffer_bytes / 2 || bytes > device->memory_bytes / 8)
        bytes /= 2;
    return bytes / (int64_t)sizeof(float);
}

/* Gives GB/s for the copy, and otherwise TFLOP/s. */
static hone_status measure_rate(hone_runtime *runtime, hn_stopwatch *stopwatch, probe_kind kind,
                                double *rate)
{
    const hone_device_info *device = hone_runtime_device(runtime);
    const int64_t count = element_count(kind, device);
    hn_case item = {.name = "ceiling", .op = &ceiling_operator, .dtype = HONE_F32};
    for (int i = X; i <= Y; i++) {
        item.tensors[i] = hone_dense(NULL, HONE_F32, 1, &count);
        item.operands[i] = &item.tensors[i];
    }
    item.call = hone_make_call(ceiling_operator.name, item.operands, 2, NULL, 0);

    hn_bench_choice choice = {.variant = probes[kind].name};
    snprintf(choice.label, sizeof choice.label, "%s", choice.variant);
    const hn_runner runner = {
        .runtime = runtime, .stopwatch = stopwatch, .choices = &choice, .choice_count = 1};
    hn_result result;
    if (hn_run_case(&runner, &item, &result) != HN_EXIT_DONE) {
        free(result.error);
        return hn_fail(HONE_ERROR_NO_CANDIDATE, "the %s probe failed", choice.variant);
    }
    const double elements_per_us = (double)count / result.timing.median_us;
    *rate = kind == COPY ? elements_per_us * 2 * sizeof(float) / 1e3
                         : elements_per_us * operations_per_element(kind, device) / 1e6;
    return HONE_OK;
}

static hone_status measure_all(hone_runtime *runtime, hn_stopwatch *stopwatch, hn_ceiling *ceiling)
{
    HN_TRY(hone_register_operator(runtime, &ceiling_operator));
    HN_TRY(measure_rate(runtime, stopwatch, COPY, &ceiling->copy_gb_per_s));
    HN_TRY(measure_rate(runtime, stopwatch, FMA, &ceiling->f32_tflop_per_s));

    /* Without tensor cores, the narrow types are computed in f32. */
    const int32_t sm = hone_runtime_device(runtime)->nvidia_sm;
    ceiling->half_tflop_per_s = ceiling->f32_tflop_per_s;
    if (sm == 90 && measure_rate(runtime, stopwatch, WGMMA, &ceiling->half_tflop_per_s) == HONE_OK)
        return HONE_OK;
    return sm >= 80 ? measure_rate(runtime, stopwatch, MMA, &ceiling->half_tflop_per_s) : HONE_OK;
}

hone_status hn_measure_ceiling(const hn_session *session, hn_stopwatch *stopwatch,
                               hn_ceiling *ceiling)
{
    hone_options options = HONE_OPTIONS_INIT;
    options.cache_path = HONE_CACHE_IN_MEMORY;
    options.mode = HONE_MODE_CACHED;
    hone_runtime *runtime = NULL;
    HN_TRY(hone_create(session->context, session->device, &options, &runtime));
    hn_ceiling measured = {0};
    const hone_status status = measure_all(runtime, stopwatch, &measured);
    hone_destroy(runtime);
    if (status == HONE_OK)
        *ceiling = measured;
    return status;
}
