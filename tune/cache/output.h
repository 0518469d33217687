/* What the subcommands share: opening, failing, and the ways in which records are shown. */
#ifndef HN_TUNE_CACHE_OUTPUT_H
#define HN_TUNE_CACHE_OUTPUT_H

#include "base/json.h"
#include "commands.h"
#include "common/files.h"
#include "common/table.h"

/* Prints hone_last_error() unless the status is HONE_OK, and returns the exit status for it. */
int exit_status(hone_status status);
/* Ends the process if `memory` is NULL. */
void *needed(void *memory);
/* Makes room for one more item in an array that only this has grown. */
void *grown(void *items, size_t count, size_t item_bytes);

/* These return HN_CLI_CONTINUE, or the status to exit with. */

/* The default cache, when there is none yet, opens as an empty one. */
int open_existing(const char *path, uint32_t flags, hone_cache **cache);
/* Refuses to replace a cache. */
int open_output(const char *path, hn_output *output);
/* Sets the filter's id to the whole id of the one key that it selects. */
typedef struct id_text {
    char text[17];
} id_text;
int select_one_key(hone_cache *cache, hone_cache_filter *filter, id_text *id);

/* Returns the exit status. A file is left as it was unless `status` is HONE_OK. */
int close_output(hn_output *output, hone_status status);

enum { SHORT_ID_DIGITS = 8 }; /* in tables */
id_text format_id(uint64_t id);
const char *effort_name(hone_effort effort);
/* How many times as fast as the default the winner is; 0 if that is not known. */
double gain_of(const hone_cache_entry *entry);
/* A trial's time over the winner's; 0 if the two do not compare. */
double relative_time(const hone_cache_entry *entry, const hone_cache_trial *trial);
/* Why a trial is not the winner; "" for the winner. It lasts until the next call. */
const char *why_it_lost(const hone_cache_entry *entry, const hone_cache_trial *trial);

/* Prints and frees the table. */
void finish_table(hn_table *table);
void add_ratio_cell(hn_table *table, double ratio);

/* A JSON array that is printed as it grows, one item a line. Start with only `stream` set. */
typedef struct json_list {
    FILE *stream;
    size_t count;
} json_list;

/* Frees the item. */
void json_list_add(json_list *list, cJSON *item);
void json_list_end(json_list *list);
/* Prints and frees it. */
void print_json(FILE *stream, cJSON *json);

/* Adds each of "A=1,B=2" to the object. */
void add_knobs(cJSON *object, const char *knobs);
/* Null unless it is above zero. */
void add_measure(cJSON *object, const char *name, double value);
/* An entry as `list --json` prints it. */
cJSON *entry_json(const hone_cache_entry *entry);
/* The same with its trials, as `show --json` prints it. */
cJSON *entry_json_with_trials(const hone_cache_entry *entry);
cJSON *totals_json(const hone_cache_totals *totals);

#endif
