#include "output.h"

#include "common/json_file.h"
#include "os/file.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double TIE = 0.01; /* as in the finals */

int exit_status(hone_status status)
{
    if (status == HONE_OK)
        return HN_EXIT_DONE;
    hn_cli_error("%s", hone_last_error());
    return status == HONE_ERROR_ARGUMENT ? HN_EXIT_USAGE : HN_EXIT_FAILED;
}

void *needed(void *memory)
{
    if (!memory) {
        hn_cli_error("out of memory");
        exit(HN_EXIT_FAILED);
    }
    return memory;
}

void *grown(void *items, size_t count, size_t item_bytes)
{
    const bool is_full = (count & (count - 1)) == 0;
    return is_full ? needed(realloc(items, (count ? 2 * count : 1) * item_bytes)) : items;
}

/* ---- Files ---- */

int open_existing(const char *path, uint32_t flags, hone_cache **cache)
{
    hone_status status = hone_cache_open(path, flags, cache);
    if (status == HONE_ERROR_ARGUMENT && !path) {
        hn_cli_error("%s, so nothing has been tuned yet", hone_last_error());
        status = hone_cache_open(HONE_CACHE_IN_MEMORY, 0, cache);
    }
    if (status == HONE_OK)
        return HN_CLI_CONTINUE;
    hn_cli_error("%s", hone_last_error());
    return HN_EXIT_USAGE;
}

static bool is_database(const char *path)
{
    static const char magic[] = "SQLite format 3";
    FILE *file = hn_inspect_file(path).is_regular ? hn_open_file(path, "rb") : NULL;
    if (!file)
        return false;

    char start[sizeof magic];
    const bool matches =
        fread(start, sizeof start, 1, file) == 1 && memcmp(start, magic, sizeof magic) == 0;
    (void)fclose(file);
    return matches;
}

int open_output(const char *path, hn_output *output)
{
    if (is_database(path))
        return hn_cli_usage_error("%s is a database, and will not be overwritten; name the cache "
                                  "to read with --cache",
                                  path);
    hn_fault fault;
    if (hn_output_open(output, path, &fault))
        return HN_CLI_CONTINUE;
    hn_cli_error("%s", fault.text);
    return HN_EXIT_USAGE;
}

int close_output(hn_output *output, hone_status status)
{
    if (status != HONE_OK) {
        if (output->temporary)
            (void)remove(output->temporary);
        free(output->temporary);
        return exit_status(status);
    }
    hn_fault fault;
    if (hn_output_close(output, &fault))
        return HN_EXIT_DONE;
    hn_cli_error("%s", fault.text);
    return HN_EXIT_FAILED;
}

/* ---- Keys ---- */

typedef struct first_keys {
    uint64_t ids[2];
    int count;
} first_keys;

static bool note_key(void *user, const hone_cache_entry *entry)
{
    first_keys *found = user;
    if (found->count == 0 || found->ids[0] != entry->id)
        found->ids[found->count++] = entry->id;
    return found->count < 2;
}

int select_one_key(hone_cache *cache, hone_cache_filter *filter, id_text *id)
{
    first_keys found = {0};
    const hone_status status = hone_cache_visit_entries(cache, filter, note_key, &found);
    if (status != HONE_OK)
        return exit_status(status);

    const char *start = filter->id ? filter->id : "";
    if (found.count == 1) {
        *id = format_id(found.ids[0]);
        filter->id = id->text;
        return HN_CLI_CONTINUE;
    }
    if (found.count == 0)
        hn_cli_error("no key with trials has the id '%s...'; tune-cache list shows the ids", start);
    else
        hn_cli_error("one key is needed, but several match, such as %s and %s; give %s",
                     format_id(found.ids[0]).text, format_id(found.ids[1]).text,
                     filter->id ? "more of the id" : "--id");
    return HN_EXIT_USAGE;
}

id_text format_id(uint64_t id)
{
    id_text result;
    (void)snprintf(result.text, sizeof result.text, "%016" PRIx64, id);
    return result;
}

const char *effort_name(hone_effort effort)
{
    static const char *const names[] = {"unfinished", "quick", "normal", "exhaustive"};
    return effort <= HONE_EFFORT_EXHAUSTIVE ? names[effort] : "unknown";
}

double gain_of(const hone_cache_entry *entry)
{
    if (!entry->baseline || entry->winner->median_us <= 0)
        return 0;
    /* A default that seems faster tied, or was timed in another round. */
    return fmax(1, entry->baseline->median_us / entry->winner->median_us);
}

double relative_time(const hone_cache_entry *entry, const hone_cache_trial *trial)
{
    const double ratio =
        entry->winner && entry->winner->cost > 0 ? trial->cost / entry->winner->cost : 0;
    return ratio < 1 - TIE ? 0 : ratio;
}

static const char *why_it_ranks_lower(const hone_cache_trial *winner, const hone_cache_trial *trial)
{
    if (trial->flags & HONE_TRIAL_BARRED)
        return "was wrong, crashed or hung in another trial";
    if (trial->flags & HONE_TRIAL_OLD_KERNEL)
        return "its kernel has changed since";
    if (!winner || trial->cost > (1 + TIE) * winner->cost)
        return "slower";
    if (trial->cost >= (1 - TIE) * winner->cost)
        return "a tie";
    if (trial->flags & ~winner->flags & HONE_TRIAL_BACKGROUND)
        return "timed in the background";
    if (trial->effort < winner->effort)
        return trial->effort ? "from a search of less effort" : "from an unfinished search";
    return "timed in another round";
}

const char *why_it_lost(const hone_cache_entry *entry, const hone_cache_trial *trial)
{
    static const char *const failures[] = {
        [HONE_TRIAL_DROPPED] = "too slow to check",
        [HONE_TRIAL_WRONG] = "wrong result",
        [HONE_TRIAL_BUILD_FAILED] = "did not build",
        [HONE_TRIAL_RUN_FAILED] = "did not run",
        [HONE_TRIAL_CRASHED] = "crashed",
        [HONE_TRIAL_HUNG] = "hung",
    };
    static char text[2048];
    if (trial == entry->winner)
        return "";

    const bool passed = trial->status == HONE_TRIAL_PASSED;
    (void)snprintf(text, sizeof text, "%s%s%s",
                   passed ? why_it_ranks_lower(entry->winner, trial) : failures[trial->status],
                   trial->reason[0] ? ": " : "", trial->reason);
    return text;
}

/* ---- Tables ---- */

void finish_table(hn_table *table)
{
    if (!hn_table_print(table, stdout))
        needed(NULL);
    hn_table_free(table);
}

void add_ratio_cell(hn_table *table, double ratio)
{
    if (ratio > 0)
        hn_table_cell(table, "%.2fx", ratio);
    else
        hn_table_cell(table, "-");
}

/* ---- JSON ---- */

/* With < escaped, the text can also stand inside an HTML script element. A byte that is not UTF-8
 * would make the whole text unreadable, and is replaced. */
static void print_json_text(FILE *stream, char *text)
{
    const char *plain = needed(text);
    for (const char *at = plain; *at;) {
        const size_t length = *at == '<' ? 0 : hn_utf8_length(at);
        if (length == 0) {
            (void)fwrite(plain, 1, (size_t)(at - plain), stream);
            (void)fputs(*at == '<' ? "\\u003c" : "\\ufffd", stream);
            plain = at + 1;
        }
        at += length ? length : 1;
    }
    (void)fputs(plain, stream);
    cJSON_free(text);
}

void json_list_add(json_list *list, cJSON *item)
{
    (void)fputs(list->count++ ? ",\n  " : "[\n  ", list->stream);
    print_json_text(list->stream, cJSON_PrintUnformatted(item));
    cJSON_Delete(item);
}

void json_list_end(json_list *list)
{
    (void)fputs(list->count ? "\n]\n" : "[]\n", list->stream);
}

void print_json(FILE *stream, cJSON *json)
{
    print_json_text(stream, cJSON_Print(json));
    (void)fputc('\n', stream);
    cJSON_Delete(json);
}

void add_knobs(cJSON *object, const char *knobs)
{
    needed(hn_json_add_knobs(object, knobs) ? object : NULL);
}

void add_measure(cJSON *object, const char *name, double value)
{
    cJSON_AddItemToObject(object, name, value > 0 ? cJSON_CreateNumber(value) : cJSON_CreateNull());
}

static void add_candidate(cJSON *object, const hone_cache_trial *trial)
{
    cJSON_AddItemToObject(object, "variant",
                          trial ? cJSON_CreateString(trial->variant) : cJSON_CreateNull());
    add_knobs(cJSON_AddObjectToObject(object, "knobs"), trial ? trial->knobs : "");
    add_measure(object, "median_us", trial ? trial->median_us : 0);
    cJSON_AddStringToObject(object, "effort", effort_name(trial ? trial->effort : 0));
    cJSON_AddBoolToObject(object, "cut_short", trial && (trial->flags & HONE_TRIAL_CUT_SHORT));
    cJSON_AddBoolToObject(object, "background", trial && (trial->flags & HONE_TRIAL_BACKGROUND));
}

cJSON *entry_json(const hone_cache_entry *entry)
{
    cJSON *object = cJSON_CreateObject();
    cJSON_AddStringToObject(object, "id", format_id(entry->id).text);
    cJSON_AddStringToObject(object, "op", entry->op);
    cJSON_AddStringToObject(object, "bucket", entry->bucket);
    cJSON_AddStringToObject(object, "device", entry->device->name);
    cJSON_AddStringToObject(object, "driver", entry->device->driver);
    add_candidate(object, entry->winner);
    add_measure(object, "default_us", entry->baseline ? entry->baseline->median_us : 0);
    cJSON_AddNumberToObject(object, "calls", (double)entry->calls);
    return object;
}

static cJSON *trial_json(const hone_cache_entry *entry, const hone_cache_trial *trial)
{
    cJSON *object = cJSON_CreateObject();
    add_candidate(object, trial);
    cJSON_AddStringToObject(object, "status", hone_trial_status_name(trial->status));
    cJSON_AddStringToObject(object, "reason", why_it_lost(entry, trial));
    cJSON_AddBoolToObject(object, "default", (trial->flags & HONE_TRIAL_DEFAULT) != 0);
    cJSON_AddNumberToObject(object, "samples", trial->samples);
    const double best = entry->winner ? entry->winner->cost : 0;
    add_measure(object, "relative_time", best > 0 ? trial->cost / best : 0);
    return object;
}

cJSON *entry_json_with_trials(const hone_cache_entry *entry)
{
    cJSON *object = entry_json(entry);
    const hone_cache_trial *winner = entry->winner;
    cJSON *problem = winner ? hn_json_parse(winner->problem, &(hn_fault){""}) : NULL;
    cJSON_AddItemToObject(object, "problem", problem ? problem : cJSON_CreateNull());
    add_measure(object, "operations", winner ? winner->operations : 0);
    add_measure(object, "bytes", winner ? winner->bytes : 0);
    cJSON_AddNumberToObject(object, "tuning_seconds", entry->seconds);

    cJSON *trials = cJSON_AddArrayToObject(object, "trials");
    for (size_t at = 0; at < entry->trial_count; at++)
        cJSON_AddItemToArray(trials, trial_json(entry, entry->trials[at]));
    return object;
}

cJSON *totals_json(const hone_cache_totals *totals)
{
    cJSON *object = cJSON_CreateObject();
    cJSON_AddNumberToObject(object, "devices", (double)totals->devices);
    cJSON_AddNumberToObject(object, "keys", (double)totals->keys);
    cJSON_AddNumberToObject(object, "trials", (double)totals->trials);
    cJSON_AddNumberToObject(object, "searches", (double)totals->searches);
    cJSON_AddNumberToObject(object, "misses", (double)totals->misses);
    cJSON_AddNumberToObject(object, "binaries", (double)totals->binaries);
    cJSON_AddNumberToObject(object, "binary_bytes", (double)totals->binary_bytes);
    return object;
}
