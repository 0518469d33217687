#include "report.h"

#include "common/json_file.h"
#include "common/table.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Of the cases that share a key, only the first was tuned. */
static const char *status_name(const warm_row *row, const warm_task *task)
{
    if (task->result.outcome == WARM_FAILED)
        return "failed";
    if (task->result.outcome == WARM_PENDING)
        return "listed";
    return task->result.outcome == WARM_TUNED && task->name == row->name ? "tuned" : "cached";
}

static void add_cells(hn_table *table, const warm_plan *plan, const warm_row *row)
{
    const warm_task *task = &plan->tasks[row->task];
    const warm_result *result = &task->result;
    if (plan->device_count > 1)
        hn_table_cell(table, "%d", task->device->index);
    hn_table_cell(table, "%s", row->name);
    hn_table_cell(table, "%s", result->is_cut_short ? "cut short" : status_name(row, task));
    hn_table_cell(table, "%s", *result->variant ? result->variant : "-");
    hn_table_time(table, result->median_us);
    hn_table_time(table, result->default_us);
    if (result->median_us > 0 && result->default_us > 0)
        hn_table_cell(table, "%.2fx", fmax(1, result->default_us / result->median_us));
    else
        hn_table_cell(table, "-");
    hn_table_cell(table, "%08" PRIx64, task->id >> 32);
}

bool warm_print_cases(const warm_plan *plan, FILE *stream)
{
    static const char *const headings[] = {">device",  "case",  "status", "winner", ">time",
                                           ">default", ">gain", "key",    NULL};
    hn_table *table = hn_table_create(plan->device_count > 1 ? headings : headings + 1);
    size_t count = 0;
    for (const warm_row *row = plan->rows; row < plan->rows + plan->row_count; row++) {
        if (!*plan->tasks[row->task].order.variant) {
            add_cells(table, plan, row);
            count++;
        }
    }
    const bool printed = count == 0 || hn_table_print(table, stream);
    hn_table_free(table);
    return printed;
}

bool warm_print_table(const warm_plan *plan, const warm_totals *totals, double seconds)
{
    for (int i = 0; i < plan->device_count; i++) {
        printf("device %d: ", plan->devices[i].index);
        hn_print_safe(stdout, plan->devices[i].name);
        putchar('\n');
    }
    const bool printed =
        plan->row_count == 0 ? puts("nothing to tune") >= 0 : warm_print_cases(plan, stdout);
    printf("%" PRIu64 " trials and %" PRIu64 " source builds in %.1f s\n", totals->trials,
           totals->source_builds, seconds);
    return printed;
}

static bool add_time(cJSON *json, const char *name, double microseconds)
{
    return microseconds > 0 ? cJSON_AddNumberToObject(json, name, microseconds) != NULL
                            : cJSON_AddNullToObject(json, name) != NULL;
}

static bool add_case(cJSON *cases, const warm_row *row, const warm_task *task)
{
    const warm_result *result = &task->result;
    const bool failed = result->outcome == WARM_FAILED;
    char id[24];
    (void)snprintf(id, sizeof id, "%016" PRIx64, task->id);
    cJSON *json = cJSON_CreateObject();
    return cJSON_AddItemToArray(cases, json) && cJSON_AddStringToObject(json, "name", row->name) &&
           cJSON_AddStringToObject(json, "key", id) &&
           cJSON_AddStringToObject(json, "op", task->op) &&
           cJSON_AddStringToObject(json, "bucket", task->bucket) &&
           cJSON_AddStringToObject(json, "device", task->device->name) &&
           cJSON_AddStringToObject(json, "status", status_name(row, task)) &&
           (!*result->variant ? cJSON_AddNullToObject(json, "variant")
                              : cJSON_AddStringToObject(json, "variant", result->variant)) &&
           hn_json_add_knobs(cJSON_AddObjectToObject(json, "knobs"), result->knobs) &&
           add_time(json, "median_us", result->median_us) &&
           add_time(json, "default_us", result->default_us) &&
           cJSON_AddBoolToObject(json, "cut_short", result->is_cut_short) &&
           cJSON_AddNumberToObject(json, "rejected", (double)result->rejected) &&
           cJSON_AddNumberToObject(json, "seconds",
                                   task->name == row->name ? result->seconds : 0) &&
           (!failed || cJSON_AddStringToObject(json, "error", result->reason));
}

bool warm_print_json(const warm_plan *plan, const warm_totals *totals, double seconds)
{
    cJSON *json = cJSON_CreateObject();
    bool whole = cJSON_AddNumberToObject(json, "trials", (double)totals->trials) &&
                 cJSON_AddNumberToObject(json, "source_builds", (double)totals->source_builds) &&
                 cJSON_AddNumberToObject(json, "seconds", seconds);
    cJSON *cases = cJSON_AddArrayToObject(json, "cases");
    for (size_t i = 0; whole && cases && i < plan->row_count; i++)
        whole = add_case(cases, &plan->rows[i], &plan->tasks[plan->rows[i].task]);

    hn_fault fault;
    whole = whole && cases && hn_json_write("-", json, &fault);
    cJSON_Delete(json);
    return whole;
}
