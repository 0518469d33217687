/* Results in the format of PyTorch's benchmark dashboard. */
#include "report.h"

typedef struct metric {
    const char *name;
    const char *unit;
    double value;
} metric;

static const char *long_dtype_name(hone_dtype dtype)
{
    return dtype == HONE_F32 ? "float32" : dtype == HONE_F16 ? "float16" : "bfloat16";
}

static void describe_config(const hn_case *item, char *text, size_t size)
{
    if (item->sweep_point[0])
        snprintf(text, size, "%s", item->sweep_point);
    else
        hn_describe_inputs(item, text, size);
}

static bool add_benchmark(cJSON *record, const hone_device_info *device, const hn_case *item,
                          const char *name)
{
    char config[HN_LABEL_SIZE];
    describe_config(item, config, sizeof config);
    const char *mode = hn_case_has_tag(item, "backward") ? "training" : "inference";
    const char *kind = device->kind == HONE_DEVICE_CPU ? "cpu" : "gpu";

    cJSON *benchmark = cJSON_AddObjectToObject(record, "benchmark");
    const bool named = cJSON_AddStringToObject(benchmark, "name", name) &&
                       cJSON_AddStringToObject(benchmark, "mode", mode) &&
                       cJSON_AddStringToObject(benchmark, "dtype", long_dtype_name(item->dtype));
    cJSON *extra = cJSON_AddObjectToObject(benchmark, "extra_info");
    return named && cJSON_AddStringToObject(extra, "input_config", config) &&
           cJSON_AddStringToObject(extra, "device", kind) &&
           cJSON_AddStringToObject(extra, "arch", device->name) &&
           cJSON_AddStringToObject(extra, "operator_name", item->op->name);
}

static bool add_model(cJSON *record, const hn_case *item)
{
    cJSON *model = cJSON_AddObjectToObject(record, "model");
    return cJSON_AddStringToObject(model, "name", item->name) &&
           cJSON_AddStringToObject(model, "type", "micro-benchmark") &&
           hn_add_item(model, "origins", cJSON_CreateStringArray((const char *const[]){"hone"}, 1));
}

static bool add_metric(cJSON *record, const metric *measured)
{
    cJSON *object = cJSON_AddObjectToObject(record, "metric");
    return cJSON_AddStringToObject(object, "name", measured->name) &&
           cJSON_AddStringToObject(object, "unit", measured->unit) &&
           hn_add_item(object, "benchmark_values", cJSON_CreateDoubleArray(&measured->value, 1)) &&
           cJSON_AddNullToObject(object, "target_value");
}

static bool add_case(cJSON *records, const hone_device_info *device, const hn_result *result,
                     const char *name)
{
    const metric metrics[] = {
        {"latency", "us", result->timing.median_us},
        {"peak memory", "KB", (double)(result->operand_bytes + result->scratch_bytes) / 1024},
    };
    for (size_t i = 0; i < sizeof metrics / sizeof *metrics; i++) {
        cJSON *record = hn_add_object(records);
        if (!add_benchmark(record, device, result->item, name) ||
            !add_model(record, result->item) || !add_metric(record, &metrics[i]))
            return false;
    }
    return true;
}

cJSON *hn_dashboard_json(const hn_report *report, const char *benchmark_name)
{
    cJSON *records = cJSON_CreateArray();
    bool complete = true;
    for (size_t i = 0; i < report->count && complete; i++) {
        const hn_result *result = &report->results[i];
        /* The format has room for one choice a case. */
        if (!result->error && result->choice == report->results[0].choice)
            complete = add_case(records, report->device, result, benchmark_name);
    }
    return hn_finish_json(records, complete);
}
