/* diff: how the winners change from one cache to another. */
#include "output.h"

#include <stdlib.h>
#include <string.h>

#define DEFAULT_THRESHOLD_PERCENT 5.0

/* A key's winner under its latest driver. */
typedef struct winner {
    uint64_t id;
    double cost;
    double median_us;
    char *op;
    char *bucket;
    char *device;
    char *variant;
    char *knobs;
} winner;

typedef struct winner_list {
    winner *items;
    size_t count;
} winner_list;

/* In the order in which they are shown. */
typedef enum change_kind { SLOWER, CHANGED, FASTER, REMOVED, ADDED, SAME } change_kind;

static const char *const change_names[] = {"slower", "changed", "faster", "removed", "added"};

typedef struct change {
    change_kind kind;
    const winner *before; /* either may be NULL */
    const winner *after;
    const winner *either;
    double ratio; /* of the times for each unit of work, after to before; 0 if unknown */
} change;

typedef struct change_list {
    change *items;
    size_t count;
    size_t counts[SAME + 1];
} change_list;

/* ---- Winners ---- */

static bool collect(void *user, const hone_cache_entry *entry)
{
    winner_list *list = user;
    if (!entry->winner || (list->count > 0 && list->items[list->count - 1].id == entry->id))
        return true;

    list->items = grown(list->items, list->count, sizeof *list->items);
    list->items[list->count++] = (winner){
        .id = entry->id,
        .cost = entry->winner->cost,
        .median_us = entry->winner->median_us,
        .op = needed(strdup(entry->op)),
        .bucket = needed(strdup(entry->bucket)),
        .device = needed(strdup(entry->device->name)),
        .variant = needed(strdup(entry->winner->variant)),
        .knobs = needed(strdup(entry->winner->knobs)),
    };
    return true;
}

static int by_id(const void *first, const void *second)
{
    const uint64_t one = ((const winner *)first)->id;
    const uint64_t other = ((const winner *)second)->id;
    return (one > other) - (one < other);
}

static hone_status read_winners(hone_cache *cache, const request *given, winner_list *list)
{
    const hone_status status = hone_cache_visit_entries(cache, &given->filter, collect, list);
    if (list->count > 0)
        qsort(list->items, list->count, sizeof *list->items, by_id);
    return status;
}

static const winner *find(const winner_list *list, const winner *key)
{
    return list->count ? bsearch(key, list->items, list->count, sizeof *key, by_id) : NULL;
}

static void free_winners(winner_list *list)
{
    for (size_t at = 0; at < list->count; at++) {
        free(list->items[at].op);
        free(list->items[at].bucket);
        free(list->items[at].device);
        free(list->items[at].variant);
        free(list->items[at].knobs);
    }
    free(list->items);
}

/* ---- Changes ---- */

static change compare(const winner *before, const winner *after, double threshold)
{
    if (!before || !after)
        return (change){before ? REMOVED : ADDED, before, after, before ? before : after, 0};

    change found = {SAME, before, after, after, before->cost > 0 ? after->cost / before->cost : 0};
    if (found.ratio > threshold)
        found.kind = SLOWER;
    else if (found.ratio > 0 && found.ratio < 1 / threshold)
        found.kind = FASTER;
    else if (strcmp(before->variant, after->variant) != 0 ||
             strcmp(before->knobs, after->knobs) != 0)
        found.kind = CHANGED;
    return found;
}

static void add_change(change_list *list, change found)
{
    list->counts[found.kind]++;
    if (found.kind == SAME)
        return;
    list->items = grown(list->items, list->count, sizeof found);
    list->items[list->count++] = found;
}

static int worst_first(const void *first, const void *second)
{
    const change *one = first;
    const change *other = second;
    if (one->kind != other->kind)
        return one->kind < other->kind ? -1 : 1;
    if (one->ratio != other->ratio)
        return one->ratio > other->ratio ? -1 : 1;
    return by_id(one->either, other->either);
}

static change_list find_changes(const winner_list *before, const winner_list *after, double percent)
{
    const double threshold = 1 + (percent > 0 ? percent : DEFAULT_THRESHOLD_PERCENT) / 100;
    change_list list = {0};
    for (size_t at = 0; at < before->count; at++)
        add_change(&list, compare(&before->items[at], find(after, &before->items[at]), threshold));
    for (size_t at = 0; at < after->count; at++)
        if (!find(before, &after->items[at]))
            add_change(&list, compare(NULL, &after->items[at], threshold));
    if (list.count > 0)
        qsort(list.items, list.count, sizeof *list.items, worst_first);
    return list;
}

/* ---- Printing ---- */

static cJSON *side_json(const winner *side)
{
    if (!side)
        return cJSON_CreateNull();

    cJSON *object = cJSON_CreateObject();
    cJSON_AddStringToObject(object, "variant", side->variant);
    add_knobs(cJSON_AddObjectToObject(object, "knobs"), side->knobs);
    add_measure(object, "median_us", side->median_us);
    return object;
}

static void print_as_json(const change_list *changes)
{
    json_list list = {.stream = stdout};
    for (size_t at = 0; at < changes->count; at++) {
        const change *item = &changes->items[at];
        cJSON *object = cJSON_CreateObject();
        cJSON_AddStringToObject(object, "change", change_names[item->kind]);
        cJSON_AddStringToObject(object, "id", format_id(item->either->id).text);
        cJSON_AddStringToObject(object, "op", item->either->op);
        cJSON_AddStringToObject(object, "bucket", item->either->bucket);
        cJSON_AddStringToObject(object, "device", item->either->device);
        cJSON_AddItemToObject(object, "before", side_json(item->before));
        cJSON_AddItemToObject(object, "after", side_json(item->after));
        add_measure(object, "relative_time", item->ratio);
        json_list_add(&list, object);
    }
    json_list_end(&list);
}

static void add_side_cells(hn_table *table, const winner *side)
{
    hn_table_time(table, side ? side->median_us : 0);
    hn_table_cell(table, "%s%s%s", side ? side->variant : "-", side && side->knobs[0] ? " " : "",
                  side ? side->knobs : "");
}

static void print_as_text(const change_list *changes)
{
    static const char *const headings[] = {"change", ">relative", "id", "operator", ">before",
                                           "",       ">after",    "",   "bucket",   NULL};
    hn_table *table = changes->count ? hn_table_create(headings) : NULL;
    for (size_t at = 0; at < changes->count; at++) {
        const change *item = &changes->items[at];
        hn_table_cell(table, "%s", change_names[item->kind]);
        add_ratio_cell(table, item->ratio);
        hn_table_cell(table, "%.*s", SHORT_ID_DIGITS, format_id(item->either->id).text);
        hn_table_cell(table, "%s", item->either->op);
        add_side_cells(table, item->before);
        add_side_cells(table, item->after);
        hn_table_cell(table, "%s", item->either->bucket);
    }
    if (changes->count)
        finish_table(table);

    for (int kind = 0; kind < SAME; kind++)
        printf("%zu %s, ", changes->counts[kind], change_names[kind]);
    printf("%zu the same\n", changes->counts[SAME]);
}

int run_diff(const request *given)
{
    hone_cache *other = NULL;
    const int opened = open_existing(given->operands[0], 0, &other);
    if (opened != HN_CLI_CONTINUE)
        return opened;

    winner_list before = {0};
    winner_list after = {0};
    hone_status status = read_winners(given->cache, given, &before);
    if (status == HONE_OK)
        status = read_winners(other, given, &after);
    if (status == HONE_OK) {
        change_list changes = find_changes(&before, &after, given->threshold_percent);
        (given->json ? print_as_json : print_as_text)(&changes);
        free(changes.items);
    }
    free_winners(&before);
    free_winners(&after);
    hone_cache_close(other);
    return exit_status(status);
}
