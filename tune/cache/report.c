/* report: the page in report/, with the entries as JSON in the place of one of its lines. */
#include "output.h"

#include <string.h>

extern const char hn_report_page[];

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool write_entry(void *list, const hone_cache_entry *entry)
{
    cJSON *object = entry_json_with_trials(entry);
    cJSON_AddStringToObject(object, "family", entry->family);
    cJSON *extents = cJSON_AddArrayToObject(object, "extents");
    for (size_t at = 0; at < entry->extent_count; at++)
        cJSON_AddItemToArray(extents, cJSON_CreateNumber((double)entry->extents[at]));
    json_list_add(list, object);
    return true;
}

int run_report(const request *given)
{
    hn_output output;
    const int opened = open_output(given->operands[0], &output);
    if (opened != HN_CLI_CONTINUE)
        return opened;

    hone_status status = HONE_OK;
    for (const char *line = hn_report_page; *line;) {
        const size_t length = strcspn(line, "\n") + 1;
        if (starts_with(line, "@ENTRIES@")) {
            json_list list = {.stream = output.stream};
            status = hone_cache_visit_entries(given->cache, &given->filter, write_entry, &list);
            json_list_end(&list);
        } else if (!starts_with(line, "#line ")) { /* which embedding adds, for a compiler */
            (void)fwrite(line, 1, length, output.stream);
        }
        line += length;
    }
    return close_output(&output, status);
}
