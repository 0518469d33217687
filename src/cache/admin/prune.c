#include "cache/db/owner.h"
#include "handle.h"

#include "base/hash.h"
#include "problem/registry.h"

#define PRUNE_FLAGS                                                                                \
    (HONE_PRUNE_DRIVERS | HONE_PRUNE_KERNELS | HONE_PRUNE_BINARIES | HONE_PRUNE_MISSES |           \
     HONE_PRUNE_DAMAGED | HONE_PRUNE_DRY_RUN | HONE_PRUNE_SUPERSEDED)

/* Runs a deletion whose ?1 to ?3 are the selection, and whose ?4 on are the current row's columns.
 */
static void delete_like(hn_db *db, const hn_db_table *table, const char *sql,
                        const hn_cell *selection, sqlite3_stmt *current)
{
    enum { FIRST_FREE = 4 };
    sqlite3_stmt *deletion = hn_query(db, table, sql, selection);
    const int last = deletion ? sqlite3_bind_parameter_count(deletion) : 0;
    for (int at = FIRST_FREE; at <= last; at++)
        hn_db_check(
            db, sqlite3_bind_value(deletion, at, sqlite3_column_value(current, at - FIRST_FREE)));
    hn_query_next(db, deletion);
}

static void prune_damaged(hn_db *db, const hn_db_table *table)
{
    sqlite3_stmt *rows = hn_select_rows(db, table, HN_SELECT_ALL);
    while (hn_query_next(db, rows)) {
        hn_row row;
        if (hn_row_read(db, table, rows, &row))
            delete_like(db, table, "DELETE FROM {table} WHERE ?3 IS NULL AND {match}",
                        HN_SELECT_ALL, rows);
    }
    hn_query_change(db, table, "DELETE FROM {table} WHERE {orphaned}", NULL);
}

/* Removes records of one kind, given the row that tells which are old. */
typedef void (*removal)(hn_db *db, const hn_cell *selection, sqlite3_stmt *current);

/* ---- Drivers: ?4 is a device, ?5 the driver of its last trial, and ?6 that trial's date ---- */

#define TRIALS_OF_OLD_DRIVERS                                                                      \
    "trials WHERE {selected} AND driver <> ?5 AND key IN (SELECT id FROM keys WHERE device = ?4)"
/* A binary from after the last trial belongs to a newer driver, which has not been tuned yet. */
#define BINARIES_OF_OLD_DRIVERS                                                                    \
    "binaries WHERE {selected} AND device = ?4 AND driver <> ?5 AND date_ms <= ?6"

static void remove_old_drivers(hn_db *db, const hn_cell *selection, sqlite3_stmt *latest)
{
    delete_like(db, &hn_binaries, "DELETE FROM " BINARIES_OF_OLD_DRIVERS, selection, latest);
    delete_like(db, &hn_trials, "DELETE FROM " TRIALS_OF_OLD_DRIVERS, selection, latest);
}

static void remove_superseded_drivers(hn_db *db, const hn_cell *selection, sqlite3_stmt *latest)
{
    delete_like(db, &hn_trials,
                "DELETE FROM " TRIALS_OF_OLD_DRIVERS " AND key IN (SELECT key FROM searches"
                " JOIN trials USING (key, driver, problem, origin, variant, source, knobs)"
                " WHERE driver = ?5 AND status = 'passed')",
                selection, latest);
    delete_like(db, &hn_binaries,
                "DELETE FROM " BINARIES_OF_OLD_DRIVERS " AND (driver, source) NOT IN"
                " (SELECT driver, source FROM trials JOIN keys ON id = key WHERE device = ?4)",
                selection, latest);
}

static void prune_drivers(hn_db *db, const hn_cell *selection, removal remove_old)
{
    sqlite3_stmt *latest = hn_query(db, NULL,
                                    "SELECT device, driver, max(date_ms) AS last FROM trials"
                                    " JOIN keys ON id = key GROUP BY device ORDER BY last",
                                    NULL);
    while (hn_query_next(db, latest))
        remove_old(db, selection, latest);
}

/* ---- Kernels: ?4 to ?7 are these columns ---- */

enum { USED_SOURCE, USED_VARIANT, USED_OP, USED_REVISION };

static bool is_old_kernel(hn_db *db, const hn_registry *builtins, sqlite3_stmt *used,
                          bool is_latest)
{
    const hn_operator *op = hn_registry_find(builtins, hn_query_text(db, used, USED_OP));
    if (op && op->def.revision != sqlite3_column_int64(used, USED_REVISION))
        return true;

    /* A name with a prefix is an application's, whose current source is not known here. */
    const char *name = hn_query_text(db, used, USED_VARIANT);
    if (!op || strchr(name, '.'))
        return !is_latest;

    const hn_variant *variant = hn_find_variant(op, name);
    return !variant ||
           strcmp(hn_format_id(variant->hash).text, hn_query_text(db, used, USED_SOURCE)) != 0;
}

#define TRIALS_OF_KERNEL                                                                           \
    "trials WHERE {selected} AND source = ?4 AND variant = ?5"                                     \
    " AND key IN (SELECT id FROM keys WHERE op = ?6 AND revision = ?7)"

static void remove_old_kernel(hn_db *db, const hn_cell *selection, sqlite3_stmt *used)
{
    delete_like(db, &hn_binaries, "DELETE FROM binaries WHERE {selected} AND source = ?4",
                selection, used);
    delete_like(db, &hn_trials, "DELETE FROM " TRIALS_OF_KERNEL, selection, used);
}

/* Another release or application may still have the source. So it stays in a key until a later
 * search there has covered another source of the variant, and has found a winner. */
static void remove_superseded_kernel(hn_db *db, const hn_cell *selection, sqlite3_stmt *used)
{
    delete_like(db, &hn_trials,
                "DELETE FROM " TRIALS_OF_KERNEL " AND EXISTS (SELECT 1 FROM searches"
                " JOIN trials AS heir USING (key, driver)"
                " WHERE key = trials.key AND driver = trials.driver AND searches.variant <> ''"
                " AND heir.variant = ?5 AND heir.source <> ?4 AND instr(covered, heir.source)"
                " AND searches.date_ms > (SELECT max(date_ms) FROM trials AS old"
                " WHERE old.key = heir.key AND old.driver = heir.driver AND old.source = ?4))",
                selection, used);
    delete_like(db, &hn_binaries,
                "DELETE FROM binaries WHERE source = ?4"
                " AND NOT EXISTS (SELECT 1 FROM trials WHERE source = ?4)",
                selection, used);
}

static void prune_kernels(hn_db *db, const hn_cell *selection, removal remove_old)
{
    hn_registry *builtins = NULL;
    if (hn_registry_create(hn_builtin_operators, &builtins) != HONE_OK) {
        hn_db_check(db, SQLITE_NOMEM);
        return;
    }

    sqlite3_stmt *used =
        hn_query(db, NULL,
                 "SELECT source, variant, op, revision FROM trials JOIN keys ON id = key"
                 " GROUP BY source, variant, op, revision ORDER BY op, variant, max(date_ms) DESC",
                 NULL);
    uint64_t previous_variant = 0;
    while (hn_query_next(db, used)) {
        const uint64_t variant = hn_hash_text(hn_hash_text(0, hn_query_text(db, used, USED_OP)),
                                              hn_query_text(db, used, USED_VARIANT));
        if (is_old_kernel(db, builtins, used, variant != previous_variant))
            remove_old(db, selection, used);
        previous_variant = variant;
    }
    hn_registry_destroy(builtins);
}

/* ---- The whole ---- */

/* Removes what nothing refers to any more. */
static void tidy(hn_db *db)
{
    static const char *const deletions[] = {
        "DELETE FROM searches WHERE NOT EXISTS"
        " (SELECT 1 FROM trials WHERE key = searches.key AND driver = searches.driver)",
        "DELETE FROM problems WHERE NOT EXISTS"
        " (SELECT 1 FROM trials WHERE key = problems.key AND problem = id)",
        "DELETE FROM keys WHERE NOT EXISTS (SELECT 1 FROM trials WHERE key = keys.id)"
        " AND NOT EXISTS (SELECT 1 FROM misses WHERE key = keys.id)",
        "DELETE FROM devices WHERE NOT EXISTS (SELECT 1 FROM keys WHERE device = devices.id)"
        " AND NOT EXISTS (SELECT 1 FROM binaries WHERE device = devices.id)",
        "DELETE FROM claims WHERE expires_ms < ?",
        "DELETE FROM marks WHERE expires_ms < ? AND key NOT IN (SELECT id FROM keys)",
    };
    for (size_t at = 0; at < sizeof deletions / sizeof deletions[0]; at++)
        hn_query_change(db, NULL, deletions[at], HN_ARGS(hn_number(hn_date_ms())));
}

static hone_status prune(hn_db *db, const hn_cell *selection, uint32_t flags,
                         hone_cache_totals *removed)
{
    hn_db_begin(db, true);
    const hone_cache_totals before = hn_count_rows(db, HN_SELECT_ALL);
    for (int at = 0; (flags & HONE_PRUNE_DAMAGED) && at < HN_TABLE_COUNT; at++)
        prune_damaged(db, hn_db_tables[at]);
    if (flags & HONE_PRUNE_BINARIES)
        hn_query_change(db, &hn_binaries, "DELETE FROM binaries WHERE {selected}", selection);
    if ((flags & HONE_PRUNE_BINARIES) && hn_has_verdicts(db))
        hn_query_change(db, NULL, "DELETE FROM verdicts", NULL);
    if (flags & HONE_PRUNE_MISSES)
        hn_query_change(db, &hn_misses, "DELETE FROM misses WHERE {selected}", selection);
    if (flags & HONE_PRUNE_DRIVERS)
        prune_drivers(db, selection, remove_old_drivers);
    if (flags & HONE_PRUNE_KERNELS)
        prune_kernels(db, selection, remove_old_kernel);
    if (flags & HONE_PRUNE_SUPERSEDED) {
        prune_drivers(db, selection, remove_superseded_drivers);
        prune_kernels(db, selection, remove_superseded_kernel);
    }
    tidy(db);
    const hone_cache_totals after = hn_count_rows(db, HN_SELECT_ALL);
    HN_TRY(hn_db_conclude(db));

    hn_give_totals(removed, (hone_cache_totals){
                                .devices = before.devices - after.devices,
                                .keys = before.keys - after.keys,
                                .trials = before.trials - after.trials,
                                .searches = before.searches - after.searches,
                                .misses = before.misses - after.misses,
                                .binaries = before.binaries - after.binaries,
                                .binary_bytes = before.binary_bytes - after.binary_bytes,
                            });
    return HONE_OK;
}

static hone_status prune_a_copy(hn_db *db, const hn_cell *selection, uint32_t flags,
                                hone_cache_totals *removed)
{
    hn_db *copy = hn_db_copy(db);
    if (!copy)
        return hn_db_status(db);

    const hone_status status = prune(copy, selection, flags, removed);
    if (status != HONE_OK)
        hn_db_fail(db, copy->error, "%s", copy->message);
    hn_db_free(copy);
    return hn_db_status(db);
}

hone_status hone_cache_prune(hone_cache *cache, const hone_cache_filter *filter, uint32_t flags,
                             hone_cache_totals *removed)
{
    hn_selection selection;
    HN_TRY(hn_start_call(cache, filter, &selection));
    HN_TRY(hn_check_flags(flags, PRUNE_FLAGS));
    HN_TRY(hn_check_totals(removed));
    if (flags & HONE_PRUNE_DRY_RUN)
        return prune_a_copy(cache->db, selection.args, flags, removed);

    HN_TRY(hn_check_writable(cache));
    HN_TRY(prune(cache->db, selection.args, flags, removed));
    hn_db_shrink(cache->db);
    return HONE_OK;
}
