/* Opening, counting and merging caches. */
#include "handle.h"

#include "cache/db/location.h"
#include "os/file.h"

#include <errno.h>
#include <stddef.h>
#include <stdlib.h>

/* Someone is waiting for these calls to finish, and would rather not have to repeat them. */
#define LOCK_PATIENCE_SECONDS 10.0

/* The first release's sizes. */
#define OLDEST_FILTER_BYTES (offsetof(hone_cache_filter, id) + sizeof(const char *))
#define OLDEST_TOTALS_BYTES (offsetof(hone_cache_totals, binary_bytes) + sizeof(uint64_t))

const char *hone_trial_status_name(hone_trial_status status)
{
    const bool known = status >= HONE_TRIAL_PASSED && status <= HONE_TRIAL_HUNG;
    return known ? hn_status_words[status - HONE_TRIAL_PASSED] : "unknown";
}

/* ---- Arguments and outcomes ---- */

hone_status hn_start_call(const hone_cache *cache, const hone_cache_filter *filter,
                          hn_selection *selection)
{
    if (!cache)
        return hn_fail(HONE_ERROR_ARGUMENT, "the cache is NULL; open one with hone_cache_open");

    hone_cache_filter own;
    HN_TRY(hone_copy_sized(&own, sizeof own, filter, OLDEST_FILTER_BYTES, "hone_cache_filter"));
    *selection = (hn_selection){{hn_text(own.op), hn_text(own.device), hn_text(own.id)}};
    /* Every call waits afresh for a lock. */
    cache->db->reads_locked = false;
    cache->db->writes_locked = false;
    return HONE_OK;
}

hone_status hn_check_flags(uint32_t flags, uint32_t allowed)
{
    if (flags & ~allowed)
        return hn_fail(HONE_ERROR_ARGUMENT, "the flags 0x%x are not among this call's, 0x%x",
                       flags & ~allowed, allowed);
    return HONE_OK;
}

hone_status hn_check_totals(const hone_cache_totals *totals)
{
    if (totals && totals->size < OLDEST_TOTALS_BYTES)
        return hn_fail(HONE_ERROR_ARGUMENT,
                       "hone_cache_totals: size is %zu; set it to sizeof(hone_cache_totals)",
                       totals->size);
    return HONE_OK;
}

hone_status hn_check_writable(const hone_cache *cache)
{
    if (cache->db->access == HN_ACCESS_READ)
        return hn_fail(HONE_ERROR_ARGUMENT, "cache %s: it was opened without HONE_CACHE_WRITE",
                       cache->db->path);
    return HONE_OK;
}

void hn_give_totals(hone_cache_totals *theirs, hone_cache_totals ours)
{
    if (!theirs)
        return;

    ours.size = theirs->size;
    memcpy(theirs, &ours, ours.size < sizeof ours ? ours.size : sizeof ours);
}

hone_status hn_db_status(const hn_db *db)
{
    if (hn_db_ok(db))
        return HONE_OK;
    if (db->error == SQLITE_NOMEM)
        return hn_out_of_memory();
    return hn_fail(HONE_ERROR_CACHE, "cache %s: %s", db->path, db->message);
}

hone_status hn_db_conclude(hn_db *db)
{
    hn_db_end(db);
    return hn_db_status(db);
}

/* ---- Opening ---- */

static hone_status choose_access(const char *path, uint32_t flags, hn_db_access *access_wanted)
{
    HN_TRY(hn_check_flags(flags, HONE_CACHE_WRITE | HONE_CACHE_CREATE));
    if (!path)
        return hn_fail(HONE_ERROR_ARGUMENT, HN_NO_LOCATION);

    const bool creates = (flags & HONE_CACHE_CREATE) || strcmp(path, HONE_CACHE_IN_MEMORY) == 0;
    if (!creates && hn_inspect_file(path).error == ENOENT)
        return hn_fail(HONE_ERROR_ARGUMENT, "cache %s: there is no such file", path);

    *access_wanted = flags & HONE_CACHE_WRITE ? HN_ACCESS_WRITE : HN_ACCESS_READ;
    if (creates)
        *access_wanted = HN_ACCESS_CREATE;
    return HONE_OK;
}

hone_status hone_cache_open(const char *path, uint32_t flags, hone_cache **cache)
{
    if (!cache)
        return hn_fail(HONE_ERROR_ARGUMENT, "hone_cache_open: the place for the handle is NULL");
    *cache = NULL;

    char space[HN_PATH_BYTES];
    const char *location = hn_cache_location(path, space);
    hn_db_access access_wanted = HN_ACCESS_READ;
    HN_TRY(choose_access(location, flags, &access_wanted));

    hone_cache *opened = malloc(sizeof *opened);
    hn_db *db = opened ? hn_db_new(location, access_wanted, LOCK_PATIENCE_SECONDS) : NULL;
    if (!db) {
        free(opened);
        return hn_out_of_memory();
    }
    opened->db = db;
    db->works_in_bulk = true;
    hn_db_begin(db, false);
    const hone_status status = hn_db_conclude(db);
    if (status == HONE_OK)
        *cache = opened;
    else
        hone_cache_close(opened);
    return status;
}

void hone_cache_close(hone_cache *cache)
{
    if (cache)
        hn_db_free(cache->db);
    free(cache);
}

const char *hone_cache_path(const hone_cache *cache)
{
    return cache ? cache->db->path : "";
}

/* ---- Counting ---- */

hone_cache_totals hn_count_rows(hn_db *db, const hn_cell *selection)
{
    hone_cache_totals totals = HONE_CACHE_TOTALS_INIT;
    for (int at = 0; at < HN_TABLE_COUNT; at++) {
        const hn_db_table *table = hn_db_tables[at];
        const int64_t rows =
            hn_query_number(db, table, "SELECT count(*) FROM {table} WHERE {selected}", selection);
        hn_totals_add(&totals, table, (uint64_t)rows, 0);
    }
    totals.binary_bytes = (uint64_t)hn_query_number(
        db, &hn_binaries, "SELECT sum(length(data)) FROM binaries WHERE {selected}", selection);
    return totals;
}

hone_status hone_cache_count(hone_cache *cache, const hone_cache_filter *filter,
                             hone_cache_totals *totals)
{
    hn_selection selection;
    HN_TRY(hn_start_call(cache, filter, &selection));
    HN_TRY(hn_check_totals(totals));

    hn_db_begin(cache->db, false);
    const hone_cache_totals counted = hn_count_rows(cache->db, selection.args);
    HN_TRY(hn_db_conclude(cache->db));
    hn_give_totals(totals, counted);
    return HONE_OK;
}

/* ---- Merging ---- */

static hone_status merge_files(hn_db *into, hn_db *from, const hn_selection *selection,
                               bool with_binaries, hone_cache_totals *added)
{
    hn_db_begin(into, true);
    hn_db_begin(from, false);
    hn_merge(into, from, selection->args, with_binaries, added);

    /* The source lets go first, since it may be the same file under another name. */
    if (hn_db_end(from))
        return hn_db_conclude(into);

    hn_db_fail(into, SQLITE_ABORT, "the merge was abandoned");
    hn_db_end(into);
    return hn_db_status(from);
}

hone_status hone_cache_merge(hone_cache *cache, hone_cache *from, const hone_cache_filter *filter,
                             uint32_t flags, hone_cache_totals *added)
{
    hn_selection selection;
    HN_TRY(hn_start_call(cache, NULL, &selection));
    HN_TRY(hn_start_call(from, filter, &selection));
    HN_TRY(hn_check_flags(flags, HONE_CACHE_WITH_BINARIES));
    HN_TRY(hn_check_totals(added));
    HN_TRY(hn_check_writable(cache));

    hone_cache_totals totals = HONE_CACHE_TOTALS_INIT;
    if (from != cache)
        HN_TRY(merge_files(cache->db, from->db, &selection, flags != 0, &totals));
    hn_give_totals(added, totals);
    return HONE_OK;
}
