/* Walking over a cache's entries and misses. Records are read first and visited afterwards, so that
 * a slow visitor keeps no writer waiting. */
#include "cache/store/entry.h"
#include "handle.h"

#include <stdlib.h>

enum { KEYS_PER_TRANSACTION = 64 };

static hone_status require_visitor(bool is_given)
{
    return is_given ? HONE_OK : hn_fail(HONE_ERROR_ARGUMENT, "the function to visit with is NULL");
}

/* ---- Entries ---- */

typedef struct id_list {
    hn_arena arena;
    uint64_t *ids;
    size_t count;
} id_list;

static hone_status list_keys(hn_db *db, const hn_selection *selection, id_list *list)
{
    hn_db_begin(db, false);
    sqlite3_stmt *keys = hn_query(
        db, &hn_keys, "SELECT id FROM keys WHERE {selected} ORDER BY op, device, magnitude, bucket",
        selection->args);
    while (hn_query_next(db, keys)) {
        uint64_t id = 0;
        if (!hn_parse_id(hn_query_text(db, keys, 0), &id))
            continue;

        list->ids = hn_arena_grow(&list->arena, list->ids, list->count, sizeof id);
        if (list->ids)
            list->ids[list->count++] = id;
        else
            hn_db_check(db, SQLITE_NOMEM);
    }
    return hn_db_conclude(db);
}

static hone_status read_batch(hn_db *db, const uint64_t *ids, size_t count, hn_entry **entries)
{
    hn_entry **end = entries;
    hn_db_begin(db, false);
    for (size_t at = 0; at < count && hn_db_ok(db); at++) {
        hn_entry_reader reader = {.id = ids[at]};
        hn_read_entries(db, &reader);
        const int64_t calls = hn_query_number(
            db, NULL, "SELECT total(count) FROM misses WHERE key = ?", HN_ARGS(hn_id(ids[at])));
        for (*end = hn_finish_entries(&reader); *end; end = &(*end)->next)
            (*end)->info.calls = calls > 0 ? (uint64_t)calls : 0;
        if (reader.out_of_memory)
            hn_db_check(db, SQLITE_NOMEM);
    }
    return hn_db_conclude(db);
}

hone_status hone_cache_visit_entries(hone_cache *cache, const hone_cache_filter *filter,
                                     hone_cache_entry_function visit, void *user)
{
    hn_selection selection;
    HN_TRY(hn_start_call(cache, filter, &selection));
    HN_TRY(require_visitor(visit != NULL));

    id_list list = {0};
    hone_status status = list_keys(cache->db, &selection, &list);
    bool going_on = true;
    for (size_t at = 0; at < list.count && status == HONE_OK && going_on;
         at += KEYS_PER_TRANSACTION) {
        const size_t left = list.count - at;
        hn_entry *entries = NULL;
        status = read_batch(cache->db, list.ids + at,
                            left < KEYS_PER_TRANSACTION ? left : KEYS_PER_TRANSACTION, &entries);
        for (const hn_entry *entry = entries; entry && status == HONE_OK && going_on;
             entry = entry->next)
            going_on = visit(user, &entry->info);
        hn_entries_free(entries);
    }
    hn_arena_free(&list.arena);
    return status;
}

/* ---- Misses ---- */

typedef struct miss_list {
    hn_arena arena;
    hone_cache_miss *misses;
    size_t count;
} miss_list;

static hone_cache_miss *start_miss(hn_db *db, miss_list *list, const hn_row *row)
{
    hone_cache_entry key;
    hone_cache_device *device = hn_arena_take(&list->arena, sizeof *device);
    if (!device || !hn_read_key(db, row->cells[MISS_KEY].number, &list->arena, &key, device))
        return NULL;

    hone_cache_miss *misses =
        hn_arena_grow(&list->arena, list->misses, list->count, sizeof *misses);
    if (!misses)
        return NULL;
    list->misses = misses;
    misses[list->count] = (hone_cache_miss){
        .size = sizeof *misses,
        .op = key.op,
        .bucket = key.bucket,
        .problem = hn_arena_text(&list->arena, row->cells[MISS_PROBLEM].text),
        .device = device,
        .id = key.id,
    };
    return &misses[list->count++];
}

/* A key has a row for each file that it was missed in. */
static void add_miss(hn_db *db, miss_list *list, const hn_row *row)
{
    hone_cache_miss *miss = list->count ? &list->misses[list->count - 1] : NULL;
    if (!miss || miss->id != row->cells[MISS_KEY].number)
        miss = start_miss(db, list, row);
    if (!miss)
        return;

    const int64_t date_ms = (int64_t)row->cells[MISS_DATE].number;
    miss->count += row->cells[MISS_COUNT].number;
    miss->date_ms = date_ms > miss->date_ms ? date_ms : miss->date_ms;
}

static hone_status list_misses(hn_db *db, const hn_selection *selection, miss_list *list)
{
    hn_db_begin(db, false);
    sqlite3_stmt *rows =
        hn_query(db, &hn_misses,
                 "SELECT {columns} FROM misses WHERE {selected} AND NOT EXISTS ("
                 " SELECT 1 FROM searches WHERE searches.key = misses.key AND origin = 'offline'"
                 " AND variant <> '' AND searches.date_ms > misses.date_ms) ORDER BY {identity}",
                 selection->args);
    hn_row row;
    while (hn_row_next(db, &hn_misses, rows, &row))
        add_miss(db, list, &row);
    if (list->arena.failed)
        hn_db_check(db, SQLITE_NOMEM);
    return hn_db_conclude(db);
}

static int by_frequency(const void *first, const void *second)
{
    const hone_cache_miss *one = first;
    const hone_cache_miss *other = second;
    if (one->count != other->count)
        return one->count > other->count ? -1 : 1;
    return (one->id > other->id) - (one->id < other->id);
}

hone_status hone_cache_visit_misses(hone_cache *cache, const hone_cache_filter *filter,
                                    hone_cache_miss_function visit, void *user)
{
    hn_selection selection;
    HN_TRY(hn_start_call(cache, filter, &selection));
    HN_TRY(require_visitor(visit != NULL));

    miss_list list = {0};
    const hone_status status = list_misses(cache->db, &selection, &list);
    if (status == HONE_OK && list.count > 0) {
        qsort(list.misses, list.count, sizeof *list.misses, by_frequency);
        size_t at = 0;
        while (at < list.count && visit(user, &list.misses[at]))
            at++;
    }
    hn_arena_free(&list.arena);
    return status;
}
