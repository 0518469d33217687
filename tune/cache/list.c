/* list, show and misses. */
#include "base/hash.h"
#include "common/shapes.h"
#include "output.h"

#include <stdlib.h>
#include <string.h>

enum { REASON_COLUMNS = 120 };

/* A table whose rows name their devices by number, under a legend, so that it fits a terminal. */
typedef struct listing {
    hn_table *table;
    uint64_t *devices;
    size_t device_count;
} listing;

static void add_device_cell(listing *list, const hone_cache_device *device)
{
    const uint64_t id = hn_hash_text(device->id, device->driver);
    size_t at = 0;
    while (at < list->device_count && list->devices[at] != id)
        at++;
    hn_table_cell(list->table, "%zu", at + 1);
    if (at < list->device_count)
        return;
    list->devices = grown(list->devices, list->device_count, sizeof id);
    list->devices[list->device_count++] = id;
    printf("device %zu: ", at + 1);
    hn_print_safe(stdout, device->name);
    printf("%s", *device->driver ? ", driver " : "");
    hn_print_safe(stdout, device->driver);
    printf("\n");
}

static void finish_listing(listing *list)
{
    finish_table(list->table);
    free(list->devices);
}

/* ---- list ---- */

static bool list_as_json(void *list, const hone_cache_entry *entry)
{
    if (entry->winner)
        json_list_add(list, entry_json(entry));
    return true;
}

static bool list_as_row(void *user, const hone_cache_entry *entry)
{
    listing *list = user;
    hn_table *table = list->table;
    const hone_cache_trial *winner = entry->winner;
    const uint32_t flags = winner ? winner->flags : 0;
    hn_table_cell(table, "%.*s", SHORT_ID_DIGITS, format_id(entry->id).text);
    add_device_cell(list, entry->device);
    hn_table_cell(table, "%s", entry->op);
    hn_table_cell(table, "%s",
                  entry->trial_count ? hn_problem_shapes(entry->trials[0]->problem, ' ').text : "");
    hn_table_cell(table, "%s", winner ? winner->variant : "(none passed)");
    hn_table_time(table, winner ? winner->median_us : 0);
    add_ratio_cell(table, gain_of(entry));
    hn_table_cell(table, "%s",
                  !winner                         ? "-"
                  : flags & HONE_TRIAL_BACKGROUND ? "background"
                  : flags & HONE_TRIAL_CUT_SHORT  ? "cut short"
                                                  : effort_name(winner->effort));
    return true;
}

int run_list(const request *given)
{
    if (given->json) {
        json_list list = {.stream = stdout};
        const hone_status status =
            hone_cache_visit_entries(given->cache, &given->filter, list_as_json, &list);
        json_list_end(&list);
        return exit_status(status);
    }

    static const char *const headings[] = {"id",    ">device", "operator", "shape", "winner",
                                           ">time", ">gain",   "effort",   NULL};
    listing list = {.table = hn_table_create(headings)};
    const hone_status status =
        hone_cache_visit_entries(given->cache, &given->filter, list_as_row, &list);
    finish_listing(&list);
    return exit_status(status);
}

/* ---- show ---- */

static void print_fact(const char *name, const char *value)
{
    printf("%-9s", name);
    hn_print_safe(stdout, value);
    printf("\n");
}

static void add_trial_row(hn_table *table, const hone_cache_entry *entry, size_t rank)
{
    const hone_cache_trial *trial = entry->trials[rank];
    const bool same_problem = !entry->winner || strcmp(trial->problem, entry->winner->problem) == 0;

    /* A build log is long: its first line stands for it here, and --json has it all. */
    const char *reason = why_it_lost(entry, trial);
    const size_t first_line = strcspn(reason, "\n");
    const int shown = first_line < REASON_COLUMNS ? (int)first_line : REASON_COLUMNS;

    hn_table_cell(table, "%zu", rank + 1);
    hn_table_cell(table, "%s", trial->variant);
    hn_table_cell(table, "%s", trial->knobs);
    /* Beside the winner's, a lower time from another round would mislead. --json has it. */
    const bool is_comparable =
        trial->status > HONE_TRIAL_DROPPED || relative_time(entry, trial) > 0 || !entry->winner;
    hn_table_time(table, is_comparable ? trial->median_us : 0);
    add_ratio_cell(table, relative_time(entry, trial));
    hn_table_cell(table, "%s%.*s%s%s%s", reason[0] ? "" : "winner", shown, reason,
                  reason[shown] ? "..." : "",
                  trial->flags & HONE_TRIAL_DEFAULT ? " (the default)" : "",
                  same_problem ? "" : " (on another problem)");
}

static bool show_as_text(void *shown, const hone_cache_entry *entry)
{
    if (++*(int *)shown > 1)
        printf("\n");
    print_fact("id", format_id(entry->id).text);
    print_fact("operator", entry->op);
    print_fact("bucket", entry->bucket);
    print_fact("device", entry->device->name);
    print_fact("driver", entry->device->driver);
    if (entry->winner) {
        print_fact("problem", entry->winner->problem);
        printf("%-9s%s%s, %.1f s\n", "effort", effort_name(entry->winner->effort),
               entry->winner->flags & HONE_TRIAL_CUT_SHORT ? ", cut short" : "", entry->seconds);
    }
    printf("\n");

    static const char *const headings[] = {">rank",     "variant", "knobs", ">time",
                                           ">relative", "outcome", NULL};
    hn_table *table = hn_table_create(headings);
    for (size_t rank = 0; rank < entry->trial_count; rank++)
        add_trial_row(table, entry, rank);
    finish_table(table);
    return true;
}

/* The latest driver's entry is the object, and holds the others. */
static bool show_as_json(void *user, const hone_cache_entry *entry)
{
    cJSON **latest = user;
    cJSON *object = entry_json_with_trials(entry);
    if (*latest) {
        cJSON_AddItemToArray(cJSON_GetObjectItem(*latest, "older_drivers"), object);
    } else {
        cJSON_AddArrayToObject(object, "older_drivers");
        *latest = object;
    }
    return true;
}

int run_show(const request *given)
{
    if (given->filter.id)
        return hn_cli_usage_error("show takes its ID without --id");

    hone_cache_filter filter = given->filter;
    filter.id = given->operands[0];
    id_text id;
    const int selected = select_one_key(given->cache, &filter, &id);
    if (selected != HN_CLI_CONTINUE)
        return selected;

    int shown = 0;
    if (!given->json)
        return exit_status(hone_cache_visit_entries(given->cache, &filter, show_as_text, &shown));

    cJSON *object = NULL;
    const hone_status status =
        hone_cache_visit_entries(given->cache, &filter, show_as_json, &object);
    if (object)
        print_json(stdout, object);
    return exit_status(status);
}

/* ---- misses and workload ---- */

/* A case's name holds its key's id, so that it is unique and the same from one day to the next. */
static bool add_case(json_list *list, const char *op, uint64_t id, const char *text)
{
    cJSON *problem = hn_json_parse(text, &(hn_fault){""});
    if (!cJSON_IsObject(problem)) {
        hn_cli_error("the key %s is left out: its problem is not readable", format_id(id).text);
        cJSON_Delete(problem);
        return true;
    }

    char name[128];
    (void)snprintf(name, sizeof name, "%.100s_%s", op, format_id(id).text);
    cJSON *test_case = cJSON_CreateObject();
    cJSON_AddStringToObject(test_case, "name", name);
    while (problem->child) {
        cJSON *field = cJSON_DetachItemViaPointer(problem, problem->child);
        cJSON_AddItemToObject(test_case, field->string, field);
    }
    cJSON_Delete(problem);
    json_list_add(list, test_case);
    return true;
}

static bool miss_as_case(void *list, const hone_cache_miss *miss)
{
    return add_case(list, miss->op, miss->id, miss->problem);
}

typedef struct case_list {
    json_list list;
    uint64_t last_id; /* a key's entries under several drivers come together */
} case_list;

static bool winner_as_case(void *user, const hone_cache_entry *entry)
{
    case_list *cases = user;
    if (!entry->winner || entry->id == cases->last_id)
        return true;
    cases->last_id = entry->id;
    return add_case(&cases->list, entry->op, entry->id, entry->winner->problem);
}

int run_workload(const request *given)
{
    case_list cases = {{.stream = stdout}, 0};
    printf("{\"version\": 1, \"cases\": ");
    const hone_status status =
        hone_cache_visit_entries(given->cache, &given->filter, winner_as_case, &cases);
    json_list_end(&cases.list);
    printf("}\n");
    return exit_status(status);
}

static bool miss_as_row(void *user, const hone_cache_miss *miss)
{
    listing *list = user;
    hn_table_cell(list->table, "%llu", (unsigned long long)miss->count);
    hn_table_cell(list->table, "%.*s", SHORT_ID_DIGITS, format_id(miss->id).text);
    add_device_cell(list, miss->device);
    hn_table_cell(list->table, "%s", miss->op);
    hn_table_cell(list->table, "%s", hn_problem_shapes(miss->problem, ' ').text);
    return true;
}

int run_misses(const request *given)
{
    hone_status status = HONE_OK;
    if (given->json) {
        json_list list = {.stream = stdout};
        printf("{\"version\": 1, \"cases\": ");
        status = hone_cache_visit_misses(given->cache, &given->filter, miss_as_case, &list);
        json_list_end(&list);
        printf("}\n");
    } else {
        static const char *const headings[] = {">count",   "id",    ">device",
                                               "operator", "shape", NULL};
        listing list = {.table = hn_table_create(headings)};
        status = hone_cache_visit_misses(given->cache, &given->filter, miss_as_row, &list);
        finish_listing(&list);
    }
    return exit_status(status);
}
