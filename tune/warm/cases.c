#include "cases.h"

#include "base/json.h"
#include "common/case_data.h"
#include "common/shapes.h"
#include "private.h"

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
        asprintf(&text, "{\"version\": 1, \"cases\": [{\"name\": \"-\", %s]}", problem + 1);
    if (length < 0)
        return hn_fault_set(fault, "out of memory");
    /* Read apart, so that a failure leaves no half-made case behind. */
    hn_workload one = {0};
    const bool read =
        hn_workload_parse(&one, runtime, "a stored problem", text, (size_t)length, NULL, fault) &&
        (hn_workload_take(workload, &one) || hn_fault_set(fault, "out of memory"));
    if (read)
        (void)snprintf(workload->cases[workload->count - 1]->name, HN_CASE_NAME_SIZE, "%s", name);
    hn_workload_free(&one);
    free(text);
    return read;
}

static void read_stored(hn_workload *workload, hone_runtime *runtime, const char *op, uint64_t id,
                        const char *problem)
{
    char name[HN_CASE_NAME_SIZE];
    (void)snprintf(name, sizeof name, "%.64s_%s_%04" PRIx64, op,
                   hn_problem_shapes(problem, '_').text, id >> 48);
    hn_fault fault;
    if (!hn_registry_find(hn_runtime_registry(runtime), op))
        hn_cli_error(
            "warning: skipping %s: its operator is not loaded; --manifest or --plugin loads one",
            name);
    else if (!warm_read_problem(workload, runtime, name, problem, &fault))
        hn_cli_error("warning: skipping %s: %s", name, fault.text);
}

typedef struct miss_reader {
    hn_workload *workload;
    hone_runtime *runtime;
    size_t of_other_devices;
    uint64_t last_id;
} miss_reader;

static bool read_miss(void *user, const hone_cache_miss *miss)
{
    miss_reader *reader = user;
    if (hn_is_same_device(miss->device, hone_runtime_device(reader->runtime)))
        read_stored(reader->workload, reader->runtime, miss->op, miss->id, miss->problem);
    else
        reader->of_other_devices++;
    return true;
}

static bool read_if_cut_short(void *user, const hone_cache_entry *entry)
{
    miss_reader *reader = user;
    if (entry->id != reader->last_id && entry->calls > 0 && entry->winner &&
        (entry->winner->flags & HONE_TRIAL_CUT_SHORT) &&
        hn_is_same_device(entry->device, hone_runtime_device(reader->runtime)))
        read_stored(reader->workload, reader->runtime, entry->op, entry->id,
                    entry->winner->problem);
    reader->last_id = entry->id;
    return true;
}

bool warm_read_misses(hn_workload *workload, hone_runtime *runtime, const char *cache_path,
                      bool resumes, hn_fault *fault)
{
    hone_cache *cache = NULL;
    miss_reader reader = {workload, runtime, 0, 0};
    const bool read =
        hone_cache_open(cache_path, 0, &cache) == HONE_OK &&
        hone_cache_visit_misses(cache, NULL, read_miss, &reader) == HONE_OK &&
        (!resumes || hone_cache_visit_entries(cache, NULL, read_if_cut_short, &reader) == HONE_OK);
    if (!read)
        hn_fault_set(fault, "--misses: %s", hone_last_error());
    if (reader.of_other_devices > 0)
        hn_cli_error("leaving the misses of devices other than %s: %zu",
                     hone_runtime_device(runtime)->name, reader.of_other_devices);
    hone_cache_close(cache);
    return read;
}

typedef struct stale_reader {
    hn_workload *workload;
    hone_runtime *runtime;
    hone_cache *cache;
    uint64_t last_id; /* a key's entries under several drivers come together */
    /* Of the entry in hand: */
    const hn_operator *op;
    int64_t tuned_ms;
    bool is_current;
} stale_reader;

/* Looks for a search with today's kernels and driver that is no older than the entry in hand. */
static bool find_current_trial(void *user, const hone_cache_entry *entry)
{
    stale_reader *reader = user;
    if (strcmp(entry->device->driver, hone_runtime_device(reader->runtime)->driver) != 0)
        return true;
    for (size_t at = 0; at < entry->trial_count && !reader->is_current; at++) {
        const hone_cache_trial *trial = entry->trials[at];
        const hn_variant *variant = hn_find_variant(reader->op, trial->variant);
        reader->is_current = trial->status == HONE_TRIAL_PASSED && trial->effort && variant &&
                             variant->hash == trial->source && trial->date_ms >= reader->tuned_ms;
    }
    return false;
}

static bool read_if_stale(void *user, const hone_cache_entry *entry)
{
    stale_reader *reader = user;
    const hone_device_info *device = hone_runtime_device(reader->runtime);
    const hone_cache_trial *winner = entry->winner;
    if (!winner || !hn_is_same_device(entry->device, device) || entry->id == reader->last_id)
        return true;
    reader->last_id = entry->id;
    reader->op = hn_registry_find(hn_runtime_registry(reader->runtime), entry->op);
    hone_problem problem;
    if (!reader->op || !hn_problem_from_json(reader->op, winner->problem, &problem)) {
        hn_cli_error("warning: leaving a key of %s: %s", entry->op,
                     reader->op ? "its problem is no longer valid"
                                : "its manifest or plugin is not loaded");
        return true;
    }
    if (!hn_find_variant(reader->op, winner->variant) && strchr(winner->variant, '.')) {
        hn_cli_error("warning: leaving a key of %s: the plugin of its winner, %s, is not loaded",
                     entry->op, winner->variant);
        return true;
    }

    hn_key key;
    char id[17];
    hn_make_key(&problem, &key);
    const uint64_t todays_id = hn_stored_key_id(&key, device);
    (void)snprintf(id, sizeof id, "%016" PRIx64, todays_id);
    const bool is_same_key =
        todays_id == entry->id && strcmp(entry->device->driver, device->driver) == 0;
    const hone_cache_filter filter = {.size = sizeof filter, .id = id};
    reader->tuned_ms = is_same_key ? winner->date_ms : 0;
    reader->is_current = false;
    (void)hone_cache_visit_entries(reader->cache, &filter, find_current_trial, reader);

    if (!reader->is_current)
        read_stored(reader->workload, reader->runtime, entry->op, entry->id, winner->problem);
    return true;
}

bool warm_read_stale(hn_workload *workload, hone_runtime *runtime, const char *cache_path,
                     hn_fault *fault)
{
    stale_reader reader = {.workload = workload, .runtime = runtime};
    const bool read =
        hone_cache_open(cache_path, 0, &reader.cache) == HONE_OK &&
        hone_cache_visit_entries(reader.cache, NULL, read_if_stale, &reader) == HONE_OK;
    if (!read)
        hn_fault_set(fault, "--stale: %s", hone_last_error());
    hone_cache_close(reader.cache);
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

char *warm_problem_text(const hn_case *item, const hone_problem *problem)
{
    char *text = hn_problem_to_json(problem);
    if (!text || !hn_case_has_files(item))
        return text;
    cJSON *json = hn_json_parse(text, &(hn_fault){""});
    free(text);
    bool whole = json != NULL;
    for (size_t i = 0; whole && i < item->call.operand_count; i++) {
        cJSON *tensor = cJSON_GetObjectItemCaseSensitive(hn_json_get(json, "tensors"),
                                                         item->op->operands[i].name);
        whole = !item->files[i] || cJSON_AddStringToObject(tensor, "file", item->files[i]);
    }
    text = whole ? cJSON_PrintUnformatted(json) : NULL;
    cJSON_Delete(json);
    return text;
}
