#include "baseline.h"

#include <math.h>
#include <string.h>

#include "common/table.h"

enum { MAX_BASELINE_BYTES = 64 << 20 };

static const char *text_of(const cJSON *object, const char *key, const char *fallback)
{
    const char *text = cJSON_GetStringValue(hn_json_get(object, key));
    return text ? text : fallback;
}

static bool read_time(const cJSON *record, const char *key, double *value, hn_fault *fault)
{
    const cJSON *number = hn_json_get(record, key);
    *value = cJSON_GetNumberValue(number);
    return (isfinite(*value) && *value >= 0) || hn_json_expected(number, "a time", fault) ||
           hn_fault_at(fault, "%s", key);
}

static bool read_timing(const cJSON *record, hn_timing *timing, hn_fault *fault)
{
    return read_time(record, "median_us", &timing->median_us, fault) &&
           read_time(record, "min_us", &timing->min_us, fault) &&
           read_time(record, "p90_us", &timing->p90_us, fault);
}

/* The case's record for the same choice if there is one, and otherwise its first. */
static const cJSON *find_record(const cJSON *baseline, const char *name, const char *choice)
{
    const cJSON *found = NULL;
    for (const cJSON *record = hn_json_get(baseline, "cases")->child; record; record = record->next)
        if (strcmp(text_of(record, "name", ""), name) == 0 &&
            (!found || strcmp(text_of(record, "choice", ""), choice) == 0))
            found = record;
    return found;
}

static bool check_baseline(const cJSON *baseline, const hn_report *report,
                           const hn_workload *workload, hn_fault *fault)
{
    const cJSON *cases = hn_json_get(baseline, "cases");
    const char *measured_on = text_of(baseline, "device", NULL);
    if (!cJSON_IsArray(cases) || !measured_on)
        return hn_fault_set(fault, "it lacks device or cases; give a file from --output-json");
    if (strcmp(measured_on, report->device->name) != 0)
        return hn_fault_set(fault, "it is from %s, and this is %s; compare runs on one device",
                            measured_on, report->device->name);
    if (cJSON_IsTrue(hn_json_get(baseline, "sustained")) != report->is_sustained)
        return hn_fault_set(fault, "only one of the two runs has --sustained");
    size_t position = 1;
    for (const cJSON *record = cases->child; record; record = record->next, position++) {
        hn_timing timing;
        if (!read_timing(record, &timing, fault))
            return hn_fault_at(fault, "case %zu", position);
    }
    for (size_t i = 0; i < workload->count; i++)
        if (find_record(baseline, workload->cases[i]->name, ""))
            return true;
    return hn_fault_set(fault, "it has none of these cases");
}

cJSON *hn_baseline_read(const char *path, const hn_report *report, const hn_workload *workload,
                        hn_fault *fault)
{
    cJSON *baseline = hn_json_read(path, MAX_BASELINE_BYTES, fault);
    if (!baseline || check_baseline(baseline, report, workload, fault))
        return baseline;
    hn_fault_at(fault, "%s", path);
    cJSON_Delete(baseline);
    return NULL;
}

bool hn_is_slower(const hn_timing *now, const hn_timing *before)
{
    return now->median_us > 1.05 * before->median_us && now->median_us > before->p90_us &&
           now->min_us > before->median_us;
}

static bool add_comparison(hn_table *table, const cJSON *record, const hn_result *result)
{
    hn_timing earlier = {0};
    hn_fault fault;
    const bool known = record && read_timing(record, &earlier, &fault);
    const bool slower = known && hn_is_slower(&result->timing, &earlier);
    const bool faster = known && hn_is_slower(&earlier, &result->timing);
    hn_table_cell(table, "%s", result->item->name);
    hn_table_time(table, known ? earlier.median_us : 0);
    hn_table_time(table, result->timing.median_us);
    if (known)
        hn_table_cell(table, "%+.1f%%", 100 * (result->timing.median_us / earlier.median_us - 1));
    else
        hn_table_cell(table, "-");
    hn_table_cell(table, "%s", !known ? "new" : slower ? "SLOWER" : faster ? "faster" : "same");
    return !slower;
}

bool hn_baseline_holds(const cJSON *baseline, const hn_report *report, FILE *stream)
{
    hn_table *table =
        hn_table_create((const char *const[]){"case", ">before", ">now", ">time", "verdict", NULL});
    bool holds = true;
    for (size_t i = 0; i < report->count; i++) {
        const hn_result *result = &report->results[i];
        const cJSON *record = find_record(baseline, result->item->name, result->choice->label);
        if (!result->error)
            holds = add_comparison(table, record, result) && holds;
    }
    fputc('\n', stream);
    holds = hn_table_print(table, stream) && holds;
    hn_table_free(table);
    return holds;
}
