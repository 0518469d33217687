#include "cases.h"

#include "runtime/internal.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char BUILT_IN[] =
    "{\"version\": 1, \"cases\": ["
    "{\"name\": \"sum_rows\", \"op\": \"sum\", \"tags\": [\"short\"],"
    " \"tensors\": {\"x\": [1024, 1024]}, \"attrs\": {\"axis\": 1}},"
    "{\"name\": \"sum_columns\", \"op\": \"sum\", \"tags\": [\"short\"],"
    " \"tensors\": {\"x\": [1024, 1024]}, \"attrs\": {\"axis\": 0}},"
    "{\"name\": \"softmax_rows\", \"op\": \"softmax\", \"tags\": [\"short\"],"
    " \"tensors\": {\"x\": [1024, 1024]}},"
    "{\"name\": \"matmul_square\", \"op\": \"matmul\", \"tags\": [\"short\"],"
    " \"tensors\": {\"a\": [512, 512], \"b\": [512, 512]}}]}";

bool warm_read_built_in(hn_workload *workload, hone_runtime *runtime, const hn_filter *filter,
                        hn_fault *fault)
{
    return hn_workload_parse(workload, runtime, "the built-in set", BUILT_IN, strlen(BUILT_IN),
                             filter, fault);
}

bool warm_read_problem(hn_workload *workload, hone_runtime *runtime, const char *name,
                       const char *problem, hn_fault *fault)
{
    if (*problem != '{')
        return hn_fault_set(fault, "%s: a stored problem must be a JSON object", name);
    char *text = NULL;
    const int length =
        asprintf(&text, "{\"version\": 1, \"cases\": [{\"name\": \"%s\", %s]}", name, problem + 1);
    if (length < 0)
        return hn_fault_set(fault, "out of memory");
    const bool read =
        hn_workload_parse(workload, runtime, "a stored problem", text, (size_t)length, NULL, fault);
    free(text);
    return read;
}

typedef struct miss_reader {
    hn_workload *workload;
    hone_runtime *runtime;
    size_t of_other_devices;
} miss_reader;

static bool read_miss(void *user, const hone_cache_miss *miss)
{
    miss_reader *reader = user;
    const hone_device_info *device = hone_runtime_device(reader->runtime);
    if (strcmp(miss->device->name, device->name) != 0 ||
        miss->device->compute_units != device->compute_units) {
        reader->of_other_devices++;
        return true;
    }

    char name[HN_CASE_NAME_SIZE];
    (void)snprintf(name, sizeof name, "miss_%016" PRIx64, miss->id);
    hn_fault fault;
    if (!warm_read_problem(reader->workload, reader->runtime, name, miss->problem, &fault))
        hn_cli_error("warning: leaving a miss of %s: %s", miss->op, fault.text);
    return true;
}

bool warm_read_misses(hn_workload *workload, hone_runtime *runtime, const char *cache_path,
                      hn_fault *fault)
{
    hone_cache *cache = NULL;
    miss_reader reader = {workload, runtime, 0};
    const bool read = hone_cache_open(cache_path, 0, &cache) == HONE_OK &&
                      hone_cache_visit_misses(cache, NULL, read_miss, &reader) == HONE_OK;
    if (!read)
        hn_fault_set(fault, "--misses: %s", hone_last_error());
    if (reader.of_other_devices > 0)
        hn_cli_error("leaving the misses of devices other than %s: %zu",
                     hone_runtime_device(runtime)->name, reader.of_other_devices);
    hone_cache_close(cache);
    return read;
}

bool warm_case_problem(const hone_runtime *runtime, const hn_case *item, hone_problem *problem,
                       hn_fault *fault)
{
    const hn_operator *op = NULL;
    if (hn_call_operator(hn_runtime_registry(runtime), &item->call, &op) != HONE_OK ||
        hn_problem_init(problem, op, &item->call, NULL) != HONE_OK)
        return hn_fault_set(fault, "%s: %s", item->name, hone_last_error());
    return true;
}
