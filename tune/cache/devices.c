/* devices: one row for each device and driver in the cache, and for each of this machine's. */
#include "output.h"

#include "private.h"

#include <string.h>

static const char *text_of(const cJSON *row, const char *name)
{
    return cJSON_GetObjectItem(row, name)->valuestring;
}

static cJSON *add_row(cJSON *rows, const hone_cache_device *device)
{
    cJSON *row = cJSON_CreateObject();
    cJSON_AddStringToObject(row, "id", format_id(device->id).text);
    cJSON_AddStringToObject(row, "name", device->name);
    cJSON_AddStringToObject(row, "vendor", device->vendor);
    cJSON_AddStringToObject(row, "architecture", device->architecture);
    cJSON_AddStringToObject(row, "kind", device->kind == HONE_DEVICE_CPU ? "cpu" : "gpu");
    cJSON_AddNumberToObject(row, "compute_units", device->compute_units);
    cJSON_AddStringToObject(row, "driver", device->driver);
    cJSON_AddNumberToObject(row, "winners", 0);
    cJSON_AddNumberToObject(row, "trials", 0);
    cJSON_AddArrayToObject(row, "indices");
    cJSON_AddItemToArray(rows, row);
    return row;
}

/* A miss names no driver, and so matches any. */
static cJSON *row_for(cJSON *rows, const hone_cache_device *device)
{
    for (cJSON *row = rows->child; row; row = row->next)
        if (strcmp(text_of(row, "id"), format_id(device->id).text) == 0 &&
            (!device->driver[0] || strcmp(text_of(row, "driver"), device->driver) == 0))
            return row;
    return add_row(rows, device);
}

static void add_to(cJSON *row, const char *name, size_t amount)
{
    cJSON *number = cJSON_GetObjectItem(row, name);
    cJSON_SetNumberHelper(number, number->valuedouble + (double)amount);
}

static bool count_entry(void *rows, const hone_cache_entry *entry)
{
    cJSON *row = row_for(rows, entry->device);
    add_to(row, "winners", entry->winner != NULL);
    add_to(row, "trials", entry->trial_count);
    return true;
}

static bool count_miss(void *rows, const hone_cache_miss *miss)
{
    row_for(rows, miss->device);
    return true;
}

static void add_local_device(cJSON *rows, cl_device_id id, int index)
{
    cl_context context = clCreateContext(NULL, 1, &id, NULL, NULL, NULL);
    hn_device *opened = NULL;
    if (context && hn_device_open(context, id, &opened) == HONE_OK) {
        const hone_device_info *info = &opened->info;
        const hone_cache_device device = {
            .vendor = info->vendor,
            .architecture = info->architecture,
            .name = info->name,
            .driver = info->driver,
            .id = hn_device_id(info),
            .kind = info->kind,
            .compute_units = info->compute_units,
        };
        cJSON_AddItemToArray(cJSON_GetObjectItem(row_for(rows, &device), "indices"),
                             cJSON_CreateNumber(index));
        hn_device_close(opened);
    } else {
        hn_cli_error("this machine's device %d cannot be opened", index);
    }
    if (context)
        clReleaseContext(context);
}

/* A cache can be inspected on a machine with no OpenCL at all. */
static void add_local_devices(cJSON *rows)
{
    cl_device_id ids[HN_MAX_DEVICES];
    int count = 0;
    if (hn_list_devices(ids, &count) != HONE_OK) {
        hn_cli_error("%s", hone_last_error());
        return;
    }
    for (int index = 0; index < count; index++)
        add_local_device(rows, ids[index], index);
}

static void print_rows(const cJSON *rows)
{
    static const char *const headings[] = {"id",      "local index", "kind",   ">units", ">winners",
                                           ">trials", "name",        "driver", NULL};
    hn_table *table = hn_table_create(headings);
    for (const cJSON *row = rows->child; row; row = row->next) {
        const cJSON *indices = cJSON_GetObjectItem(row, "indices");
        char *listed = cJSON_PrintUnformatted(indices);
        hn_table_cell(table, "%s", text_of(row, "id"));
        if (indices->child)
            hn_table_cell(table, "%.*s", (int)strlen(listed) - 2, listed + 1);
        else
            hn_table_cell(table, "-");
        hn_table_cell(table, "%s", text_of(row, "kind"));
        hn_table_cell(table, "%.0f", cJSON_GetObjectItem(row, "compute_units")->valuedouble);
        hn_table_cell(table, "%.0f", cJSON_GetObjectItem(row, "winners")->valuedouble);
        hn_table_cell(table, "%.0f", cJSON_GetObjectItem(row, "trials")->valuedouble);
        hn_table_cell(table, "%s", text_of(row, "name"));
        hn_table_cell(table, "%s", text_of(row, "driver"));
        cJSON_free(listed);
    }
    finish_table(table);
}

int run_devices(const request *given)
{
    const hone_cache_filter *filter = &given->filter;
    cJSON *rows = cJSON_CreateArray();
    hone_status status = hone_cache_visit_entries(given->cache, filter, count_entry, rows);
    if (status == HONE_OK && !filter->op && !filter->device && !filter->id)
        add_local_devices(rows);
    if (status == HONE_OK)
        status = hone_cache_visit_misses(given->cache, filter, count_miss, rows);

    if (status == HONE_OK && given->json) {
        print_json(stdout, rows);
        return HN_EXIT_DONE;
    }
    if (status == HONE_OK)
        print_rows(rows);
    cJSON_Delete(rows);
    return exit_status(status);
}
