/* One key's trials in the T4 format for autotuning results, version 1.0.0. */
#include "output.h"

#include <string.h>
#include <time.h>

static const char *invalidity_of(const hone_cache_trial *trial)
{
    switch (trial->status) {
    case HONE_TRIAL_PASSED:
        return trial->flags & HONE_TRIAL_BARRED ? "correctness" : "correct";
    case HONE_TRIAL_WRONG:
        return "correctness";
    case HONE_TRIAL_BUILD_FAILED:
        return "compile";
    case HONE_TRIAL_DROPPED:
    case HONE_TRIAL_HUNG:
        return "timeout";
    default:
        return "runtime";
    }
}

static void add_timestamp(cJSON *result, int64_t date_ms)
{
    const time_t seconds = (time_t)(date_ms / 1000);
    const struct tm *parts = gmtime(&seconds);
    char text[64];
    if (parts && strftime(text, sizeof text, "%Y-%m-%d %H:%M:%S+00:00", parts))
        cJSON_AddStringToObject(result, "timestamp", text);
}

static cJSON *result_of(const hone_cache_trial *trial)
{
    cJSON *result = cJSON_CreateObject();
    add_timestamp(result, trial->date_ms);
    cJSON *configuration = cJSON_AddObjectToObject(result, "configuration");
    cJSON_AddStringToObject(configuration, "variant", trial->variant);
    add_knobs(configuration, trial->knobs);

    const char *invalidity = invalidity_of(trial);
    cJSON_AddStringToObject(result, "invalidity", invalidity);
    cJSON_AddNumberToObject(result, "correctness", strcmp(invalidity, "correct") == 0);
    cJSON_AddItemToArray(cJSON_AddArrayToObject(result, "objectives"), cJSON_CreateString("time"));

    cJSON *runtimes = cJSON_AddArrayToObject(cJSON_AddObjectToObject(result, "times"), "runtimes");
    cJSON *measurements = cJSON_AddArrayToObject(result, "measurements");
    if (trial->median_us > 0) {
        const double milliseconds = trial->median_us / 1000;
        cJSON_AddItemToArray(runtimes, cJSON_CreateNumber(milliseconds));
        cJSON *median = cJSON_CreateObject();
        cJSON_AddStringToObject(median, "name", "time");
        cJSON_AddNumberToObject(median, "value", milliseconds);
        cJSON_AddStringToObject(median, "unit", "ms");
        cJSON_AddItemToArray(measurements, median);
    }
    return result;
}

/* Under the latest driver, and on one problem: the format has no place for a second. */
static bool write_results(void *stream, const hone_cache_entry *entry)
{
    const hone_cache_trial *best = entry->winner;
    if (!best && entry->trial_count > 0)
        best = entry->trials[0];

    cJSON *root = cJSON_CreateObject();
    cJSON_AddStringToObject(root, "schema_version", "1.0.0");
    cJSON *metadata = cJSON_AddObjectToObject(root, "metadata");
    cJSON_AddStringToObject(metadata, "timeunit", "milliseconds");
    cJSON_AddStringToObject(metadata, "op", entry->op);
    cJSON_AddStringToObject(metadata, "bucket", entry->bucket);
    cJSON_AddStringToObject(metadata, "problem", best ? best->problem : "");
    cJSON_AddStringToObject(metadata, "device", entry->device->name);
    cJSON_AddStringToObject(metadata, "driver", entry->device->driver);

    cJSON *results = cJSON_AddArrayToObject(root, "results");
    for (size_t at = 0; best && at < entry->trial_count; at++) {
        const hone_cache_trial *trial = entry->trials[at];
        const bool is_old = trial->flags & ~best->flags & HONE_TRIAL_OLD_KERNEL;
        if (!is_old && strcmp(trial->problem, best->problem) == 0)
            cJSON_AddItemToArray(results, result_of(trial));
    }
    print_json(stream, root);
    return false;
}

int run_export_t4(const request *given)
{
    if (given->binaries)
        return hn_cli_usage_error("the T4 format has no place for --binaries");

    hone_cache_filter filter = given->filter;
    id_text id;
    hn_output output;
    int status = select_one_key(given->cache, &filter, &id);
    if (status == HN_CLI_CONTINUE)
        status = open_output(given->operands[0], &output);
    if (status != HN_CLI_CONTINUE)
        return status;
    return close_output(
        &output, hone_cache_visit_entries(given->cache, &filter, write_results, output.stream));
}
