#include "handle.h"

#include <stdarg.h>
#include <stdio.h>

typedef struct inspection {
    hn_db *db;
    hone_cache_damage_function report;
    void *user;
    unsigned long long fault_count;
} inspection;

HONE_PRINTF(2, 3) static void note_fault(inspection *check, const char *format, ...)
{
    char message[512];
    va_list values;
    va_start(values, format);
    (void)vsnprintf(message, sizeof message, format, values);
    va_end(values);

    /* A row can look unsound only because memory ran out while it was read. */
    if (check->db->error == SQLITE_NOMEM)
        return;
    check->fault_count++;
    if (check->report)
        check->report(check->user, message);
}

static void check_structure(inspection *check)
{
    sqlite3_stmt *findings = hn_query(check->db, NULL, "PRAGMA integrity_check", NULL);
    while (hn_query_next(check->db, findings)) {
        const char *finding = hn_query_text(check->db, findings, 0);
        if (strcmp(finding, "ok") != 0)
            note_fault(check, "structure: %s", finding);
    }
    /* These hold no results, but a runtime needs them. */
    hn_query(check->db, NULL, "SELECT key, driver, owner, expires_ms FROM claims", NULL);
    hn_query(check->db, NULL, "SELECT key, driver, variant, source, knobs, owner FROM marks", NULL);
}

static void check_table(inspection *check, const hn_db_table *table)
{
    hn_db *db = check->db;
    const char *first_column = table->columns[0].name;

    sqlite3_stmt *rows = hn_select_rows(db, table, HN_SELECT_ALL);
    while (hn_query_next(db, rows)) {
        hn_row row;
        const char *column = hn_row_read(db, table, rows, &row);
        if (column)
            note_fault(check, "%s: a record with %s %.16s has a bad %s", table->name, first_column,
                       hn_query_text(db, rows, 0), column);
    }

    sqlite3_stmt *orphans = hn_select_orphans(db, table);
    while (hn_query_next(db, orphans))
        note_fault(check, "%s: a record with %s %.16s " HN_ORPHAN_FAULT, table->name, first_column,
                   hn_query_text(db, orphans, 0));
}

hone_status hone_cache_verify(hone_cache *cache, hone_cache_damage_function report, void *user)
{
    hn_selection everything;
    HN_TRY(hn_start_call(cache, NULL, &everything));

    inspection check = {.db = cache->db, .report = report, .user = user};
    hn_db_begin(check.db, false);
    check_structure(&check);
    for (int at = 0; at < HN_TABLE_COUNT; at++)
        check_table(&check, hn_db_tables[at]);
    if (check.db->error == SQLITE_CORRUPT || check.db->error == SQLITE_ERROR)
        note_fault(&check, "structure: %s", check.db->message);
    HN_TRY(hn_db_conclude(check.db));

    if (check.fault_count > 0)
        return hn_fail(HONE_ERROR_CACHE, "cache %s: it has %llu fault%s", check.db->path,
                       check.fault_count, check.fault_count == 1 ? "" : "s");
    return HONE_OK;
}
